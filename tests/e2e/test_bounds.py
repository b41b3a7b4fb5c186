"""Neither the disk nor the memory that lo2s takes grows without a limit."""
import json
import os
import resource
import subprocess

import pytest

from harness import Recorder, wait_until
from reports import analysis, faults
from runs import Run, exit_status, lost, recover, writes
from small_disk import SmallDisk
from traces import run_check

MIB = 1 << 20


def test_the_program_has_room_for_its_own_output(box, record):
    disk = SmallDisk(box, "16m")
    result = Recorder(disk, record.mode).start(
        "dd", "if=/dev/zero", "of=disk/data", "bs=16", "count=500000", "status=none",
        options={"output-trace": "disk/trace", "no-convert": True}).wait()
    assert result.status == 0 and "No space left" not in result.stderr
    assert disk.size_of("data") == 8_000_000
    assert disk.size_of("trace/spool") < 16 * MIB // 10 + 64 * 1024


def test_a_rank_leaves_room_for_the_others(box, launch):
    sizes = {}
    for ranks in 1, 2:
        disk = SmallDisk(box, "4m", f"disk{ranks}")
        run = Run(Recorder(disk, "launcher"), env={"PMI_SIZE": ranks},
                  options={"output-trace": f"disk{ranks}/trace", "no-convert": True})
        run.do("write 100000")
        run.end()
        sizes[ranks] = disk.size_of("trace/spool")
    assert sizes[2] < 0.6 * sizes[1]


def test_recording_resumes_when_there_is_room(box, record):
    disk = SmallDisk(box, "32m")
    assert disk.start("fallocate", "-l", "31M", "disk/ballast").wait().status == 0
    run = Run(Recorder(disk, record.mode), options={"output-trace": "disk/trace"})
    run.do("write 30000")
    wait_until(lambda: "is short of room" in run.job.errors())
    size = disk.size_of("trace/spool")
    assert disk.start("rm", "disk/ballast").wait().status == 0
    wait_until(lambda: disk.size_of("trace/spool") > size)
    run.do("burn 100")
    assert run.end().stderr.count("is short of room") == 1
    disk.move_out()
    trace = box.trace()
    [gap] = trace.regions("<not recorded>")
    assert gap.duration > 0 and len(trace.samples_in("burn")) > 50
    assert "LO2S::RECOVERED" not in trace.properties and "damaged" not in trace.properties[
        "LO2S::NOTES"]
    # A call is four events, and the gap may begin and end within one.
    assert lost(trace) >= 4 * (30000 - writes(trace) - 2) > 0 and writes(trace) > 1000
    assert all(each["kind"] == "tiny_io" for each in faults(analysis(box)))


def test_a_gap_may_last_to_the_end(box, record):
    disk = SmallDisk(box, "1m")
    result = disk.record(record, "write 50000", {"no-convert": True})
    assert result.stderr.count("disk/trace is short of room") == 1
    disk.move_out()
    trace = recover(box).trace
    assert exit_status(trace) == "7" and writes(trace) > 1000
    assert lost(trace) >= 4 * (50000 - writes(trace) - 1) > 0
    assert len(trace.regions("<not recorded>")) == 1


def test_a_trace_that_would_fill_the_disk_is_not_written(box, record):
    disk = SmallDisk(box, "4m")
    run = Run(Recorder(disk, record.mode), options={"output-trace": "disk/trace"})
    run.do("write 8000")
    wait_until(lambda: disk.size_of("trace/spool") > 100_000)
    assert disk.start("fallocate", "-l", "3300K", "disk/results").wait().status == 0
    result = run.end()
    assert "over half of the free space" in result.stderr
    assert "--recover disk/trace" in result.stderr
    disk.move_out()
    assert writes(recover(box).trace) > 4000


def limit(kind, size):
    return lambda: resource.setrlimit(kind, (size, size))


def test_call_paths_are_cut_past_their_limit(box, launch, checker):
    """Whole, they would take several times this memory."""
    small = dict(preexec_fn=limit(resource.RLIMIT_DATA, 700 * MIB))
    names = "a", "b", "c"
    for name in names:
        result = launch.start(box.compile("many_paths"), 2000, 1500 if name == "a" else 400,
                              options={"output-trace": name}, **small).wait()
        assert result.status == 0 and "later new paths are <truncated>" in result.stderr
    programs = box.launcher.parent
    assert box.run(programs / "lo2s-merge", "-o", "merged", *names, **small).status == 0
    samples = {}
    for name in *names, "merged":
        counts = dict(map(str.split, run_check(checker, box.folder / name / "traces.otf2")
                          .splitlines()))
        samples[name] = int(counts["samples"])
    assert samples.pop("merged") == sum(samples.values())
    found = json.loads(box.run(programs / "lo2s-report", "-f", "json", "merged", **small).stdout)
    assert "1,500,000 different frames" in " ".join(found["notes"])
    assert found["functions"][0]["name"] == "descend"
    assert found["functions"][0]["self_samples"] > 0.8 * sum(samples.values())


def test_a_small_stack_limit(box, record):
    trace = record(box.compile("inlined"), preexec_fn=limit(resource.RLIMIT_STACK, 128 << 10)).trace
    assert len(trace.samples_in("main", "outer", "middle", "inner")) > 100
    for form in "text", "html":
        assert box.run(box.launcher.with_name("lo2s-report"), "-f", form, "trace",
                       preexec_fn=limit(resource.RLIMIT_STACK, 128 << 10)).status == 0


@pytest.mark.parametrize("file", ["traces/0.evt", "traces.def"])
@pytest.mark.parametrize("command", [["lo2s-report"], ["lo2s-report", "-f", "perfetto"],
                                     ["lo2s-merge", "-o", "merged"]], ids=" ".join)
def test_zeros_in_a_trace_are_an_error(box, launch, file, command):
    names = " ".join(f"file_with_a_long_name_{i}" for i in range(500))
    script = f"touch {names}; exec dd if=/dev/zero of=/dev/null bs=1 count=30000 status=none"
    assert launch.start("sh", "-c", script).wait().status == 0
    path = box.folder / "trace" / file
    whole = path.read_bytes()
    # OTF2 reads the last chunk again and again if the zeros begin between two records.
    for start in range(len(whole) - 5000, len(whole) - 4988):
        path.write_bytes(whole[:start] + bytes(4096) + whole[start + 4096:])
        result = box.run(box.launcher.with_name(command[0]), *command[1:], "trace", timeout=20,
                         stdout=subprocess.DEVNULL)
        assert result.status == 1 and "damaged" in result.error_line()


@pytest.mark.parametrize("variables, own_buffers", [({}, 1), ({"PMI_RANK": "0"}, 2)])
def test_threads_that_share_a_cpu_inherit_their_events(box, record, variables, own_buffers):
    """A switch between threads with events of their own costs several times more."""
    cpu = min(os.sched_getaffinity(0))
    result = record("taskset", "-c", str(cpu), box.compile("ping_pong"), "1000", env=variables,
                    options={"verbose": 2, "mmap-pages": 16})
    assert result.stderr.count("has a perf buffer of") == own_buffers
