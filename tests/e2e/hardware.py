"""A machine of stand-in files, which commands see in a private mount namespace."""
import ctypes
import os
import select
import shutil
import subprocess
from collections import defaultdict

import otf2
import pytest

from harness import TIMEOUT, Recorder

IN_ACCESS = 1
CPUS = "sys/devices/system/cpu"
MOUNT = f"""set -e
for name in null zero urandom; do mount --bind /dev/$name machine/dev/$name; done
for part in dev sys/class sys/bus/event_source/devices proc/cpuinfo {CPUS}/online \\
    {CPUS}/cpu0/topology {CPUS}/cpu1/topology; do mount --rbind machine/$part /$part; done
exec "$@"
"""


class Machine:
    """Has two packages of one CPU each, and at first no device. Serves as a Recorder's box."""

    def __init__(self, box):
        self._box = box
        self.launcher, self.library, self.folder = box.launcher, box.library, box.folder
        self.compile, self.trace = box.compile, box.trace
        for folder in "sys/class/hwmon", "sys/class/i2c-adapter", "sys/bus/event_source/devices":
            self.path(folder).mkdir(parents=True)
        self.put({"dev/null": "", "dev/zero": "", "dev/urandom": "", f"{CPUS}/online": "0-1"})
        for cpu in 0, 1:
            self.put({"physical_package_id": cpu, "core_id": 0}, f"{CPUS}/cpu{cpu}/topology")
        self.set_processor("GenuineIntel", 6, 0x55)
        self._prefix = ["unshare", "-m" if box.run("id", "-u").stdout == "0\n" else "-Urm",
                        "sh", "-c", MOUNT, "sh"]
        if box.user or os.geteuid():
            # Root of the namespace could read any file of the user's own.
            self._prefix += ["setpriv", "--bounding-set=-all"]
        if box.run(*self._prefix, "true").status:
            pytest.skip("needs two CPUs, and a user who can make a mount namespace")

    def path(self, name):
        return self.folder / "machine" / name

    def set_processor(self, vendor, family, model):
        self.put({"proc/cpuinfo": f"vendor_id\t: {vendor}\ncpu family\t: {family}\n"
                                  f"model\t\t: {model}\nmodel name\t: 7 cores"})

    def put(self, files, folder=""):
        """A reader sees the old contents or the new."""
        for name, value in files.items():
            path = self.path(folder) / name
            path.parent.mkdir(parents=True, exist_ok=True)
            self.path("new").write_bytes(value if type(value) is bytes else f"{value}\n".encode())
            self.path("new").rename(path)

    def put_and_await_reading(self, name, value):
        libc = ctypes.CDLL(None)
        self.put({name: value})
        watch = libc.inotify_init1(os.O_CLOEXEC)
        assert libc.inotify_add_watch(watch, bytes(self.path(name)), IN_ACCESS) > 0
        assert select.select([watch], [], [], TIMEOUT)[0], "timed out"
        os.close(watch)

    def put_registers(self, device, values):
        """The writer takes no LD_PRELOAD, so a copy of it is linked to programs/registers.c."""
        if not (copy := self.folder / "bin").exists():
            copy.mkdir()
            (self.folder / "lib").symlink_to(self.library.parent)
            for name in "lo2s-run", "lo2s-writer":
                shutil.copy(self.launcher.with_name(name), copy)
            subprocess.run(["patchelf", "--add-needed", self.compile("registers"),
                            copy / "lo2s-writer"], check=True)
            self.launcher = copy / "lo2s-run"
        if not self.path(device).exists():
            self.put({device: ""})
        self.put({str(number): value for number, value in values.items()}, f"{device}.registers")

    def start(self, *command, env=None, **popen):
        variables = [f"{name}={value}" for name, value in (env or {}).items()]
        return self._box.start(*self._prefix, "env", *variables, *command, **popen)

    def run(self, *command, **keywords):
        return self.start(*command, **keywords).wait()

    def recorder(self, mode="launcher"):
        return Recorder(self, mode)

    def refusal(self, *options):
        """The one error with which lo2s-run stops before the program."""
        result = self.run(self.launcher, *options, "-o", "trace", "echo", "ran")
        assert (result.status, result.stdout) == (125, "")
        assert not (self.folder / "trace").exists()
        return result.error_line()


def scoped_series(trace):
    """The values of each metric instance, by its member's name and its system tree node."""
    series = defaultdict(list)
    with otf2.reader.open(trace.anchor) as reader:
        for _, event in reader.events:
            if isinstance(getattr(event, "metric", None), otf2.definitions.MetricInstance):
                [member], node = event.metric.members, event.metric.scope
                part = "machine" if node.parent is None else node.name
                if node.class_name == "core":
                    part = f"{node.parent.name} {part}"
                series[member.name, part] += event.values
    return dict(series)


def last_values(trace):
    return {key: values[-1] for key, values in scoped_series(trace).items()}


def members(trace):
    return {member.name: member for member in trace.definitions.metric_members}
