"""Other places than this machine where the tests' commands can run: see scripts/test-platforms.

The tests themselves stay here, and find each file under the same path.
"""
import os
import select
import shlex
import shutil
import subprocess
import tarfile
import tempfile
from io import BytesIO
from pathlib import Path

import pytest

from harness import ROOT, TIMEOUT, Job, Machine

PLATFORMS = ROOT / "build-platforms"
GUEST_TIMEOUT = 3 * TIMEOUT
# glibc has had these in itself since 2.34.
OLD_LIBRARIES = ["-Wl,--as-needed", "-ldl", "-lrt", "-lutil"]
DISK_SIZE = 1 << 30


def skip_without(root, program):
    if "/" not in str(program) and not any(os.path.lexists(root / folder / program)
                                           for folder in ("bin", "usr/bin")):
        pytest.skip(f"needs {program}")


class Root(Machine):
    """Another system's files on this kernel. The script has mounted /tmp and the source there."""

    def __init__(self, name):
        self.root = PLATFORMS / name

    def enter(self, folder):
        os.chroot(self.root)
        os.chdir(folder)

    def compile(self, command, folder):
        skip_without(self.root, command[0])
        subprocess.run([*command, *OLD_LIBRARIES], check=True,
                       preexec_fn=lambda: self.enter(folder))

    def start(self, command, cwd, user=None, group=None, extra_groups=None, preexec_fn=None,
              **popen):
        def prepare():
            self.enter(cwd)
            if user:
                os.setgroups(extra_groups)
                os.setgid(group)
                os.setuid(user)
            if preexec_fn:
                preexec_fn()
        skip_without(self.root, command[0])
        return Job(command, preexec_fn=prepare, **popen)


class Sysroot(Root):
    """One without a compiler of its own."""

    def compile(self, command, folder):
        if command[0] != "gcc":
            pytest.skip(f"needs {command[0]}")
        libraries = self.root / "usr/lib64"
        headers = subprocess.check_output(["gcc", "-print-file-name=include"], text=True).strip()
        super(Root, self).compile(
            [*command, f"--sysroot={self.root}", f"-B{libraries}", f"-L{self.root}/lib64",
             "-nostdinc", "-isystem", headers, "-isystem", self.root / "usr/include",
             *OLD_LIBRARIES], folder)


class Guest(Machine):
    """A kernel under QEMU, which runs one command at a time. Its reports are made here.

    Before and after each command, the test's folder crosses a disk as a tar file.
    """

    def __init__(self, architecture, kernel, hardware, compiler_flags=()):
        self.architecture, self.kernel, self.hardware = architecture, kernel, hardware
        self.compiler_flags = compiler_flags

    def boot(self, public_folder):
        self.root = PLATFORMS / f"guest-{self.architecture}"
        self.folder, self.sent = public_folder, set()
        self.disk = tempfile.NamedTemporaryFile(buffering=0)
        self.disk.truncate(DISK_SIZE)
        kernel = PLATFORMS / self.kernel
        console = "ttyS0" if self.architecture == "x86_64" else "ttyAMA0"
        self.qemu = subprocess.Popen(
            [f"qemu-system-{self.architecture}", *self.hardware.split(), "-m", "3G", "-nodefaults",
             "-display", "none", "-serial", "stdio", "-no-reboot",
             "-kernel", self.own_kernel or kernel / "kernel", "-initrd", kernel / "initrd",
             "-append", f"console={console} quiet panic=-1",
             "-drive", f"file={self.disk.name},format=raw,if=virtio,cache=unsafe"],
            stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0)
        self.await_prompt()
        [archive] = PLATFORMS.glob(f"lo2s-*-{self.architecture}.tar.gz")
        self.as_root(f"mkdir -p {self.folder}; tar -xzf {archive} --strip-components=1 "
                     f"-C {self.folder}", archive)

    def close(self):
        self.qemu.kill()
        self.qemu.wait()
        self.disk.close()

    def copy_of(self, file):
        [unpacked] = PLATFORMS.glob(f"lo2s-*-{self.architecture}")
        return unpacked / file.relative_to(self.folder)

    def await_prompt(self):
        seen = b""
        while b"guest is ready" not in seen:
            assert select.select([self.qemu.stdout], [], [], GUEST_TIMEOUT)[0], seen
            part = self.qemu.stdout.read(4096)
            assert part, seen
            seen += part
        print(seen.decode(errors="replace").replace("guest is ready", "").strip(), end="")

    def as_root(self, script, *files):
        """Copies the files there, and runs the shell script."""
        self.disk.seek(0)
        with tarfile.open(fileobj=self.disk, mode="w") as parcel:
            entry = tarfile.TarInfo("job")
            entry.size = len(script.encode())
            parcel.addfile(entry, BytesIO(script.encode()))
            for file in files:
                parcel.add(file)
        self.qemu.stdin.write(b"\n")
        self.await_prompt()

    def compile(self, command, folder):
        name, *arguments = command
        triple = f"{self.architecture}-linux-gnu"
        compiler = [f"{triple}-{name}"]
        if name.startswith("clang"):
            libraries = self.root / "usr/lib"
            compiler = [name, f"--target={triple}", f"-L{libraries}/llvm-14/lib"]
        super().compile([*compiler, *self.compiler_flags, *arguments], folder)

    def start(self, command, cwd, env, user=0, group=0, extra_groups=None, **popen):
        if Path(command[0]).name in ("lo2s-report", "otf2-print"):
            return Job(command, cwd=cwd, env=env, **popen)
        if popen:
            pytest.skip(f"a guest offers no {', '.join(popen)}")
        skip_without(self.root, command[0])
        programs = {file for file in self.folder.glob("program*/*")} - self.sent
        self.sent |= programs
        words = ["setpriv", f"--reuid={user}", f"--regid={group}", "--clear-groups", "env", "-i",
                 *(f"{name}={value}" for name, value in env.items()), *map(str, command)]
        self.as_root(f"cd {cwd}; ({shlex.join(words)} >/output 2>/errors) </dev/null\n"
                     f"echo $? >/status; cd /; tar -cf /dev/vda status output errors .{cwd}\n"
                     f"rm -rf {cwd}", *programs, cwd)
        return self.fetch_job(cwd)

    def fetch_job(self, cwd):
        """One that repeats here what the command has printed and returned."""
        for entry in cwd.iterdir():
            shutil.rmtree(entry) if entry.is_dir() and not entry.is_symlink() else entry.unlink()
        self.disk.seek(0)
        with tarfile.open(fileobj=self.disk) as parcel:
            status, output, errors, *files = parcel.getmembers()
            status = int(parcel.extractfile(status).read())
            parcel.extractall("/", files, numeric_owner=True)
            parcel.extractall(self.folder, [output, errors])
        ending = f"ulimit -c 0; kill -{status - 128} $$" if status > 128 else f"exit {status}"
        job = Job(["sh", "-c", f"cat output; cat errors >&2; {ending}"], cwd=self.folder)
        job.process.wait()
        return job


MACHINES = {
    "this": Machine,
    "glibc-2.28": lambda: Sysroot("oldest"),
    "bullseye": lambda: Root("bullseye"),
    "trixie": lambda: Root("trixie"),
    "linux-5.10": lambda: Guest("x86_64", "linux-5.10", "-cpu max -smp 2"),
    "arm": lambda: Guest("aarch64", "linux-arm", "-M virt -cpu cortex-a72 -smp 2"),
    # Only with one CPU does QEMU count instructions.
    "arm-pmu": lambda: Guest("aarch64", "linux-arm",
                             "-M virt -cpu cortex-a72 -smp 1 -icount shift=0,sleep=off"),
    "arm-signing": lambda: Guest("aarch64", "linux-arm-16k",
                                 "-M virt -cpu max,pauth-impdef=on -smp 2",
                                 ("-mbranch-protection=standard",)),
}
