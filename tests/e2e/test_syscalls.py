"""-s: system calls as regions."""
import errno
import os
import signal
import subprocess

import otf2
import pytest

from harness import process_state, wait_until
from reports import analysis, by, report
from runs import lost
from tracefs import record, refusal, with_tracefs

pytestmark = pytest.mark.as_root
GETPGID = {"x86_64": 121, "aarch64": 155}


def calls(thread, name):
    return [call for call in thread.instances
            if call.name == name and call.role == otf2.RegionRole.FUNCTION]


@pytest.mark.parametrize("mode", ["launcher", "preload", "system"])
def test_calls_lie_on_their_threads_inside_the_io_calls(box, mode):
    program, getpgid = box.compile("system_calls"), GETPGID[box.machine.architecture]
    if mode == "preload":
        box.run(*with_tracefs(box), "env", f"LD_PRELOAD={box.library}", "LO2S_OUTPUT_TRACE=trace",
                f"LO2S_SYSCALL=fsync,{getpgid}", program)
    else:
        record(box, *["-a"] * (mode == "system"), "-s", " FSYNC", "-s", getpgid, program)
    threads = [thread for thread in box.trace().threads if "system_calls" in thread.location.name]
    assert sorted(len(calls(thread, "getpgid")) for thread in threads) == [2, 3, 5]
    syncs = [call for thread in threads for call in calls(thread, "fsync")]
    assert [call.stack.names[-2:] for call in syncs] == [["fsync", "fsync"]] * 11
    assert [call.attributes for call in syncs if call.attributes] == [{"errno": errno.EBADF}]
    assert not any(calls(thread, "openat") for thread in threads)
    assert box.trace().files[str(box.folder / "data")].opens == 1


def test_all_calls_reach_the_report(box):
    record(box, "-s", "all", box.compile("system_calls"))
    found = by("name", analysis(box)["syscalls"])
    assert [found[name]["calls"] for name in ("getpgid", "fsync", "exit_group")] == [10, 11, 2]
    assert (found["fsync"]["failures"], found["getpgid"]["failures"]) == (1, 0)
    assert 0 < found["fsync"]["longest"] < found["fsync"]["time"]
    assert "System calls" in report(box)


@pytest.mark.parametrize("chosen, expected", [
    ("all", {"getpid": 2, "mkdir": 1, "exit": 1}), ("getpid", {"getpid": 2}), (39, {"getpid": 2})])
def test_a_32_bit_programs_calls_have_their_names(box, chosen, expected):
    program = box.compile("calls_32")
    if box.run("env", program).status:
        pytest.skip("this kernel runs no 32-bit programs")
    record(box, "-s", chosen, program)
    assert {row["name"]: row["calls"] for row in analysis(box)["syscalls"]} == expected


def test_a_static_programs_calls_count_once(box):
    trace = record(box, "-s", "fsync", box.compile("system_calls", "-static")).trace
    found = by("name", analysis(box)["syscalls"])["fsync"]
    assert (found["calls"], found["failures"]) == (11, 1)
    assert len(trace.regions("fsync")) in (11, 22)


def test_attaching_covers_a_running_process(box):
    job = box.start(box.compile("system_calls"), 100, stdin=subprocess.PIPE)
    run = box.start(*with_tracefs(box), "sh", "-c", 'exec "$@" 2>&1', "sh", box.launcher,
                    "-o", "trace", "-s", "getpgid", "-p", job.first_line())
    assert "recording process" in run.first_line()
    job.process.stdin.close()
    assert run.wait().status == 0
    assert len(box.trace().regions("getpgid")) == 100


def test_system_mode_has_other_processes_calls_on_the_cpus(box):
    os.mkfifo(box.folder / "go")
    os.mkfifo(box.folder / "done")
    box.start("sh", "-c", f"exec {box.compile('system_calls')} 100 <go >done")
    trace = record(box, "-a", "-s", "getpgid,ppoll", "sh", "-c", "true >go; cat done").trace
    on_cpus = [call for cpu in trace.threads if cpu.location.name.startswith("samples for cpu")
               for call in cpu.instances if len(call.stack) == 3]
    ours = [call for call in on_cpus if "system_calls" in call.stack.names[1]]
    assert len(ours) >= 100 and {call.name for call in ours} == {"getpgid"}
    assert not any("lo2s-writer" in call.stack.names[1] for call in on_cpus)


def test_what_does_not_fit_is_counted(box):
    run = box.start(*with_tracefs(box), box.launcher, "-o", "trace", "-s", "getpgid", "-m", 4,
                    "--no-instruction-sampling", "--no-process-recording",
                    box.compile("system_calls"), 5000, stdin=subprocess.PIPE)
    pid, writer = int(run.first_line()), run.child_named("lo2s-writer")
    os.kill(writer, signal.SIGSTOP)
    wait_until(lambda: process_state(writer) == "T")
    run.process.stdin.close()
    wait_until(lambda: process_state(pid) in ("Z", None))
    os.kill(writer, signal.SIGCONT)
    assert "system calls did not fit their buffer; raise -m" in run.wait().stderr
    trace = box.trace()
    kept, dropped = len(trace.regions("getpgid")), lost(trace)
    assert kept < 5000 and kept + dropped / 2 == pytest.approx(5000, abs=os.cpu_count())


@pytest.mark.parametrize("word, advice", [("fsinc", "did you mean 'fsync'?"),
                                          ("99999", "a number below 4096")])
def test_an_unknown_call_is_refused(box, word, advice):
    assert advice in refusal(box, [], "-s", word)
