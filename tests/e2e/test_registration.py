"""New processes find the writer from any namespace, and do not wait for one that is stuck."""
import os
import re
import select
import signal
import socket

import pytest

from harness import TIMEOUT, process_state, wait_until
from runs import Run, lost

NEW_NETWORK = "unshare", "--map-root-user", "--net"


def need(box, *unshare):
    if box.run(*unshare, "true").status:
        pytest.skip("this machine forbids the namespace")


def stop(pid):
    os.kill(pid, signal.SIGSTOP)
    wait_until(lambda: process_state(pid) == "T")


def await_lowered_stall_flag(session):
    for address in f"\0{session}.stall", f"/dev/shm/.lo2s-{session.replace('/', '-')}.stall":
        with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as flag:
            flag.connect(address)
            assert select.select([], [flag], [], TIMEOUT)[1], "timed out"


@pytest.mark.parametrize("prefix", [(), NEW_NETWORK], ids=["same network", "new network"])
def test_a_stopped_writer_is_waited_for_once(box, record, prefix):
    """Two seconds for each of these processes would be far beyond the harness's timeout."""
    need(box, *prefix)
    script = """echo $LO2S_SESSION >session; echo $$; read order
                while [ $((i += 1)) -le 400 ]; do /bin/echo $i; done >missed; echo; read order
                /bin/echo again >recorded; exit 7"""
    run = Run(record, *prefix, "sh", "-c", script)
    writer = run.writer
    stop(writer)
    try:
        run.do("loop")
    finally:
        os.kill(writer, signal.SIGCONT)
    await_lowered_stall_flag((box.folder / "session").read_text().strip())
    result = run.end()
    trace = box.trace()
    assert len((box.folder / "missed").read_text().split()) == 400
    assert re.search(r"\b400\b.*started while the writer did not answer", result.stderr)
    assert lost(trace) >= 400
    assert "static" not in result.stderr and "did not reach" not in result.stderr
    assert trace.files[str(box.folder / "recorded")].bytes_written == len("again\n")


def test_exec_in_a_new_network_namespace(box, record):
    need(box, *NEW_NETWORK)
    script = f"{box.compile('parallel')} && /bin/echo text >out"
    trace = record(*NEW_NETWORK, "sh", "-c", script).trace
    assert len(trace.regions("!$omp parallel")) == 12
    assert trace.files[str(box.folder / "out")].bytes_written == 5
    assert lost(trace) == 0


def test_a_process_with_no_way_to_the_writer_is_counted(box, launch):
    need(box, *NEW_NETWORK, "--mount")
    result = launch(*NEW_NETWORK, "--mount", "sh", "-c",
                    "mount -t tmpfs none /dev/shm && exec /bin/echo text")
    assert result.stdout == "text\n"
    assert lost(result.trace) == 1
    assert "did not reach the writer" in result.stderr and "static" not in result.stderr


def test_listing_a_programs_libraries_loses_nothing(launch):
    assert "did not reach" not in launch("ldd", "/bin/true").stderr


def test_no_socket_file_is_left(box):
    """The next run removes those of a writer that was killed."""
    unshare = "unshare", "--map-root-user", "--mount"
    need(box, *unshare)
    kill_writer = "for pid in $(cat /proc/$PPID/task/$PPID/children); do " \
                  "grep -qx lo2s-writer /proc/$pid/comm && kill -KILL $pid; done"
    result = box.run(*unshare, "sh", "-c", """mount -t tmpfs none /dev/shm || exit
        "$0" -o killed sh -c "$1"; ls -A /dev/shm | wc -l
        "$0" -o failed --metric-plugins missing true; ls -A /dev/shm | wc -l
        "$0" -o whole true; ls -A /dev/shm | wc -l""", box.launcher, kill_writer)
    assert result.stdout.split() == ["2", "0", "0"]


@pytest.mark.parametrize("how", ["setns", "syscall"])
@pytest.mark.parametrize("offset", [100000, -5])
def test_times_after_entering_a_time_namespace(box, launch, how, offset):
    if box.run("unshare", "--map-root-user", "--time", "--fork", "true").status:
        pytest.skip("needs a time namespace")
    trace = launch("unshare", "--map-root-user", box.compile("shifted_clock"), how, offset,
                   options={"clockid": "monotonic"}).trace
    writes = trace.regions("write")[-4:]
    assert all(write.duration > 0 for write in writes)
    assert trace.threads[0].time_in("<blocked>") > 0.14
    assert trace.files[str(box.folder / "after.dat")].bytes_written == 3
