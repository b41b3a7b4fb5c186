"""The I/O of processes that the library is not in."""
import os
import pwd
import subprocess

import pytest

from harness import wait_until
from host import may_load_bpf, succeeds
from traces import File

DD = "dd if=/dev/zero of=data bs=1000 count=50"


@pytest.fixture
def bpf(box):
    if not may_load_bpf(box):
        pytest.skip("may not load BPF programs, or the kernel does not suit them")


def written(trace, path):
    file = trace.files[str(path)]
    return file.writes, file.bytes_written


@pytest.mark.as_root
def test_static_busybox(box, launch, bpf):
    result = launch("busybox", *DD.split())
    assert written(result.trace, box.folder / "data") == (50, 50000)
    assert result.trace.files["/dev/zero"].bytes_read == 50000
    assert "no I/O record" not in result.stderr
    assert result.trace.properties["LO2S::LOST_EVENTS"] == "0"


@pytest.mark.as_root
def test_paths_start_at_a_root_that_is_a_mount_point(box, launch, bpf):
    if not succeeds("unshare", "-m", "true"):
        pytest.skip("may not make a mount namespace")
    script = "mkdir jail && mount -t tmpfs none jail && cp $(command -v busybox) jail && " \
             "exec /usr/sbin/chroot jail /busybox dd if=busybox of=data bs=1000 count=50"
    assert written(launch("unshare", "-m", "sh", "-c", script).trace, "/data") == (50, 50000)


@pytest.mark.as_root
@pytest.mark.parametrize("command", [f"busybox {DD}", f"env -i {DD}", DD,
                                     f"busybox sh -c '/bin/{DD}; exit'"])
def test_each_call_is_recorded_once(box, record, bpf, command):
    trace = record("sh", "-c", f"echo before >shell; {command}; echo after >>shell").trace
    assert written(trace, box.folder / "data") == (50, 50000)
    assert written(trace, box.folder / "shell") == (2, 13)


@pytest.mark.as_root
def test_events_equal_the_librarys(box, launch, bpf):
    trace = launch(box.compile("file_io", "-static")).trace
    assert trace.files[str(box.folder / "data")] == File(2, 2, 4, 10, 10000, 10000)
    writes = trace.regions("write")[:10]
    assert [write.attributes["offset"] for write in writes] == list(range(0, 10000, 1000))
    # Arm has no system call open.
    name = {"x86_64": "open", "aarch64": "openat"}[box.machine.architecture]
    [failed] = [call for call in trace.regions(name) if "errno" in call.attributes]
    assert failed.attributes == {"errno": 2, "path": str(box.folder / "absent")}


@pytest.mark.as_root
def test_as_another_user(box, launch, bpf):
    user = pwd.getpwnam("nobody")
    os.chown(box.folder, user.pw_uid, user.pw_gid)
    trace = launch("busybox", *DD.split(), options={"as-user": "nobody"}).trace
    assert written(trace, box.folder / "data") == (50, 50000)
    assert (box.folder / "data").stat().st_uid == user.pw_uid


@pytest.mark.as_root
def test_attached(box, bpf):
    shell = box.start("sh", "-c", f"exec 3>early; echo ready; read line; echo late >&3; {DD}; exit",
                      stdin=subprocess.PIPE)
    assert shell.first_line() == "ready"
    errors = box.folder / "errors"
    with errors.open("w") as file:
        job = box.start(box.launcher, "-o", "trace", "-p", shell.pid, stderr=file)
    wait_until(lambda: "recording process" in errors.read_text())
    shell.process.communicate(b"\n")
    job.wait()
    trace = box.trace()
    assert written(trace, box.folder / "early") == (1, 5)
    assert written(trace, box.folder / "data") == (50, 50000)


@pytest.mark.as_root
def test_no_posix_io(launch, bpf):
    result = launch("busybox", *DD.split(), options={"no-posix-io": True})
    assert result.trace.files == {} and "no I/O record" not in result.stderr


def test_unrecorded_processes_are_named(box, record):
    if may_load_bpf(box):
        pytest.skip("this user may load BPF programs")
    # Long enough for the writer to see it, as it is found from outside.
    result = record("sh", "-c", f"busybox sleep 0.2; {DD}; exit")
    assert "1 process has no I/O record (busybox)" in result.stderr
    assert "sudo lo2s-run -u" in result.trace.properties["LO2S::NOTES"]
    assert written(result.trace, box.folder / "data") == (50, 50000)


def test_recorded_processes_are_not(record):
    assert "no I/O record" not in record("sh", "-c", f"{DD}; (true); sh -c true; exit").stderr
