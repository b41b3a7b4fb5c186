"""When a run records and ends, where its trace goes, and that runs stay apart."""
import os
import time
from pathlib import Path

import pytest

from harness import Recorder, process_state, wait_until
from runs import Run, exit_status, lost, processes, recover, writes

# The shell ends at once and leaves the program to read the job's input.
IN_BACKGROUND = ["sh", "-c", 'exec 3<&0; "$@" <&3 & exit 3', "sh"]


def length(trace):
    clock = trace.definitions.clock_properties
    return clock.trace_length / clock.timer_resolution


@pytest.mark.parametrize("wrapper", [[], ["setsid"]], ids=["child", "daemon"])
def test_wait_children(box, record, wrapper):
    run = Run(record, *IN_BACKGROUND, *wrapper, box.compile("obedient"),
              options={"wait-children": True})
    wait_until(lambda: "sh" not in processes(box).values())
    run.do("write 100")
    assert os.listdir(box.folder / "trace") == ["spool"]
    run.job.process.stdin.close()
    result = run.job.wait() if record.mode == "launcher" else run.wait()
    assert result.status == 3 and "still running" not in result.stderr
    assert (writes(box.trace()), exit_status(box.trace())) == (100, "3")


def test_survivors_run_on_and_are_counted(box, record):
    run = Run(record, *IN_BACKGROUND, box.compile("obedient"))
    result = run.job.wait()
    assert "1 process is still running" in result.stderr and "--wait-children" in result.stderr
    run.do("write 100000")
    assert process_state(run.pid) in "RS" and writes(box.trace()) == 0
    run.job.process.stdin.close()
    wait_until(lambda: not processes(box))
    assert run.job.wait().stderr == result.stderr


def test_no_convert(box, record):
    run = Run(record, options={"no-convert": True})
    run.do("write 100")
    assert "lo2s-run --recover trace" in run.end().stderr
    assert os.listdir(box.folder / "trace") == ["spool"]
    result = recover(box)
    assert "waiting" not in result.stderr and "LO2S::RECOVERED" not in result.trace.properties
    assert (writes(result.trace), lost(result.trace), exit_status(result.trace)) == (100, 0, "7")
    assert "already complete" in recover(box).stderr


def test_recovery_goes_on_after_a_bad_folder(box, launch):
    launch.start("true", options={"no-convert": True}).wait()
    result = box.run(box.launcher, "--recover", "absent", "trace")
    assert result.status == 125 and "cannot open absent" in result.stderr
    assert exit_status(box.trace()) == "0"


def test_delay(box, record):
    def recorded_with_time_to_spare(delay):
        started = time.monotonic()
        run = Run(record, options={"delay": delay, "output-trace": delay})
        ready = time.monotonic()
        run.do("write 100")
        run.do("burn 30")
        early = time.monotonic() - started < delay
        time.sleep(max(0, ready + delay * 1.01 - time.monotonic()))
        run.do("write 10")
        run.end()
        return early and time.monotonic() - started

    delay = 0.5
    while not (elapsed := recorded_with_time_to_spare(delay)):
        delay *= 2
    trace = box.trace(str(delay))
    assert writes(trace) == 10 and not trace.samples_in("burn") and lost(trace) == 0
    assert length(trace) <= (elapsed - delay) * 1.01


def test_a_program_that_ends_before_the_delay(record):
    result = record("true", options={"delay": "1h"})
    assert "ended before --delay" in result.stderr and not result.trace.samples


def test_duration(box, record):
    def recorded_with_time_to_spare(duration):
        started = time.monotonic()
        run = Run(record, options={"duration": duration, "output-trace": duration})
        ready = time.monotonic()
        run.do("write 10")
        early = time.monotonic() - started < duration
        time.sleep(max(0, ready + duration * 1.01 - time.monotonic()))
        run.do("write 100000")
        run.do("burn 30")
        run.end()
        return early

    duration = 0.3
    while not recorded_with_time_to_spare(duration):
        duration *= 2
    trace = box.trace(str(duration))
    assert writes(trace) == 10 and not trace.samples_in("burn")
    assert (lost(trace), exit_status(trace)) == (0, "7")


@pytest.mark.parametrize("link", ["latest", "latest/", "links/latest"])
def test_the_link_follows_the_newest_trace(box, record, link):
    for name in "first", "second":
        record("true", options={"output-trace": name, "output-link": link})
        assert (box.folder / link).resolve() == box.folder / name
    assert sorted(os.listdir(box.folder)) == sorted(["first", "second", Path(link).parts[0]])


def test_the_link_replaces_no_file(box, record):
    (box.folder / "latest").write_text("mine")
    assert "left alone" in record("true", options={"output-link": "latest"}).stderr
    assert (box.folder / "latest").read_text() == "mine"


def test_simultaneous_runs_stay_apart(box):
    options = {"output-link": "latest"}
    runs = [Run(Recorder(box, mode), options=options) for mode in ["preload", "launcher"] * 2]
    for count, run in enumerate(runs, 1):
        run.do(f"write {count}")
    for run in runs:
        run.job.process.stdin.close()
    for run in runs:
        run.job.wait()
    names = ["trace", "trace_1", "trace_2", "trace_3"]
    assert sorted(os.listdir(box.folder)) == ["latest", *names]
    for count, (run, name) in enumerate(zip(runs, names), 1):
        trace = box.trace(name)
        assert ([thread.tid for thread in trace.threads], writes(trace)) == ([run.pid], count)


def test_a_nested_run_stays_apart(box, record):
    script = '"$0" -o inner "$1"; status=$?; echo x >outer.txt; exit $status'
    run = Run(record, "sh", "-c", script, box.launcher, box.compile("obedient"))
    run.do("write 100")
    run.do("burn 100")
    run.end()
    inner, outer = box.trace("inner"), box.trace()
    assert [thread.tid for thread in inner.threads] == [run.pid]
    assert (writes(inner), writes(outer)) == (100, 0)
    assert inner.samples_in("burn") and outer.samples_in("burn")
    path = str(box.folder / "outer.txt")
    assert path in outer.files and path not in inner.files


def test_a_preload_within_a_run_joins_it(box, record):
    run = Run(record, "env", f"LD_PRELOAD={box.library}", "LO2S_OUTPUT_TRACE=inner",
              box.compile("obedient"))
    run.do("write 100")
    run.end()
    assert os.listdir(box.folder) == ["trace"] and writes(box.trace()) == 100


def test_nothing_is_left_behind(box, record):
    def named_sockets():
        rows = map(str.split, Path("/proc/net/unix").read_text().splitlines()[1:])
        return {f"socket:[{row[6]}]": row[7] for row in rows if len(row) > 7}

    run = Run(record, env={"TMPDIR": box.folder, "XDG_RUNTIME_DIR": box.folder})
    held = {Path(os.path.realpath(fd)).name for fd in Path(f"/proc/{run.writer}/fd").iterdir()}
    sockets = {name for socket, name in named_sockets().items() if socket in held}
    assert sockets
    run.end()
    if record.mode == "preload":
        wait_until(lambda: not processes(box))
    assert not processes(box) and not sockets & set(named_sockets().values())
    assert not any(os.path.lexists(name) for name in sockets)
    assert os.listdir(box.folder) == ["trace"]
    assert sorted(os.listdir(box.folder / "trace")) == ["traces", "traces.def", "traces.otf2"]
