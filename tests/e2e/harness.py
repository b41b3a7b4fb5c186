"""Builds test programs and runs commands as an ordinary user."""
import os
import platform
import re
import shlex
import shutil
import signal
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from traces import Trace

ROOT = Path(__file__).resolve().parents[2]
PROGRAMS = ROOT / "tests/programs"
TIMEOUT = int(os.environ.get("E2E_TIMEOUT", 120))


def line_of(source, mark):
    """The line of a file in tests/programs that ends in `// mark: MARK`."""
    lines = (PROGRAMS / source).read_text().splitlines()
    [number] = [n for n, line in enumerate(lines, 1) if line.endswith(f" mark: {mark}")]
    return number


def wait_until(condition):
    """Returns the condition's first true value."""
    deadline = time.monotonic() + TIMEOUT
    while not (value := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.01)
    return value


def process_state(pid):
    """The letter that ps shows, or None if the process is gone."""
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0]
    except (FileNotFoundError, ProcessLookupError):
        return None


class Machine:
    """Where programs are compiled and run. machines.py has others than this one."""

    architecture = platform.machine()

    def boot(self, public_folder):
        pass

    def close(self):
        pass

    def copy_of(self, file):
        """The file here that equals an installed one there."""
        return file

    def compile(self, command, folder):
        subprocess.run(command, cwd=folder, check=True)

    def start(self, command, **popen):
        return Job(command, **popen)


class Installation:
    """A copy of the build, and the compiled test programs, where every user can reach them."""

    def __init__(self, build, folder, machine=Machine()):
        self.folder, self.machine = folder, machine
        for part in "bin", "lib":
            shutil.copytree(build / part, folder / part, symlinks=True)
        self.launcher = folder / "bin/lo2s-run"
        self.library = folder / "lib/liblo2s_preload.so"
        self._programs = {}

    def compile(self, name, *flags, compiler="gcc"):
        """Builds tests/programs/NAME.c, .cpp or .f90, and NAME.lib.c as libNAME.so beside it."""
        key = (name, flags, compiler)
        if key in self._programs:
            return self._programs[key]
        folder = self.folder / f"program{len(self._programs)}"
        folder.mkdir(exist_ok=True)
        [source] = [file for suffix in ("c", "cpp", "f90")
                    for file in PROGRAMS.glob(f"{name}.{suffix}")]
        library = PROGRAMS / f"{name}.lib.c"
        steps = [(library, f"lib{name}.so", ["-shared", "-fPIC"])] if library.exists() else []
        steps.append((source, name, ["-L.", "-Wl,-rpath,$ORIGIN"] if steps else []))
        for file, output, linking in steps:
            own = shlex.split(" ".join(re.findall(r"^// build:(.*)", file.read_text(), re.M)))
            self.machine.compile([compiler, "-O1", "-g", "-pthread", "-fno-optimize-sibling-calls",
                                  file, "-o", output, *linking, *own, *flags], folder)
        self._programs[key] = folder / name
        return folder / name


@dataclass
class Result:
    status: int  # Negative for a signal.
    output: bytes
    stderr: str
    trace: Trace | None = None

    @property
    def stdout(self):
        return self.output.decode()

    def error_line(self):
        """Asserts that standard error is a single error of ours."""
        assert re.fullmatch(r"lo2s: error: .*\n", self.stderr), self.stderr
        return self.stderr


class Job:
    """A command in a process group of its own.

    Its output goes to files. Reading pipes to their end would also wait for the writer, and hide a
    command that returns before its trace is complete.
    """

    def __init__(self, command, **popen):
        self._output, self._errors = (tempfile.TemporaryFile("a+b") for _ in range(2))
        streams = dict(stdin=subprocess.DEVNULL, stdout=self._output, stderr=self._errors)
        self.process = subprocess.Popen(list(map(str, command)), process_group=0,
                                        **streams | popen)
        self.pid = self.process.pid

    @staticmethod
    def _read(file):
        return os.pread(file.fileno(), os.fstat(file.fileno()).st_size, 0)

    def errors(self):
        return self._read(self._errors).decode(errors="replace")

    def first_line(self):
        wait_until(lambda: b"\n" in self._read(self._output) or self.process.poll() is not None)
        return self._read(self._output).decode().partition("\n")[0]

    def child_named(self, name):
        def find():
            children = Path(f"/proc/{self.pid}/task/{self.pid}/children").read_text().split()
            return [int(pid) for pid in children
                    if Path(f"/proc/{pid}/comm").read_text() == name + "\n"]
        return wait_until(find)[0]

    def wait(self, timeout=TIMEOUT):
        status = self.process.wait(timeout)
        errors = self.errors()
        print(errors, end="")
        return Result(status, self._read(self._output), errors)

    def close(self):
        if self.process.poll() is None:
            os.killpg(self.pid, signal.SIGKILL)
            self.process.wait()
        self._output.close()
        self._errors.close()


class Sandbox:
    """One test's working folder, and its commands. Their environment is small and fixed."""

    def __init__(self, installation, checker, folder, user):
        self.folder, self.user, self._checker = folder, user, checker
        self.launcher, self.library = installation.launcher, installation.library
        self.compile, self.machine = installation.compile, installation.machine
        self._jobs = []
        if user:
            os.chown(folder, user.pw_uid, user.pw_gid)

    def start(self, *command, env=None, **popen):
        if self.user:
            popen |= dict(user=self.user.pw_uid, group=self.user.pw_gid, extra_groups=[])
        variables = {"PATH": "/usr/bin:/bin", "HOME": self.folder, "LC_ALL": "C", **(env or {})}
        env = {name: str(value) for name, value in variables.items()}
        self._jobs.append(self.machine.start(command, cwd=self.folder, env=env, **popen))
        return self._jobs[-1]

    def run(self, *command, timeout=TIMEOUT, **keywords):
        return self.start(*command, **keywords).wait(timeout)

    def trace(self, name="trace"):
        return Trace(self.folder / name, self._checker)

    def close(self):
        for job in self._jobs:
            job.close()


class Recorder:
    """Records in one of the two modes, "preload" or "launcher".

    `options` maps long options to values, such as {"frequency": 500, "no-openmp": True}. They
    become flags for the launcher and variables for the bare library.
    """

    def __init__(self, box, mode):
        self.box, self.mode = box, mode

    def start(self, *command, options=None, env=None, **popen):
        options = {"output-trace": "trace", **(options or {})}
        options = {name: value for name, value in options.items() if value is not None}
        if self.mode == "launcher":
            flags = [f"--{name}" if value is True else f"--{name}={value}"
                     for name, value in options.items()]
            return self.box.start(self.box.launcher, *flags, "--", *command, env=env, **popen)
        variables = {"LO2S_" + name.upper().replace("-", "_"): value
                     for name, value in options.items()}
        variables["LD_PRELOAD"] = self.box.library
        return self.box.start(*command, env=variables | (env or {}), **popen)

    def __call__(self, *command, status=0, timeout=TIMEOUT, **keywords):
        """Runs the command, expects its status, and checks its trace at once."""
        result = self.start(*command, **keywords).wait(timeout)
        assert result.status == status, result.stderr
        result.trace = self.box.trace((keywords.get("options") or {}).get("output-trace", "trace"))
        return result
