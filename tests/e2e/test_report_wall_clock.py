"""The report opens with parts that add up to the run's wall-clock time."""
import re

import pytest

from cpus import PINNED, needs_two_cpus
from device_traces import MS, at_line, made_up_run
from reports import analysis, report

approx = pytest.approx


def parts(box, *arguments):
    found = analysis(box, *arguments)
    assert sum(found["wall_clock"].values()) == approx(found["duration"] - found["paused"])
    shares = re.findall(r"([\d.]+)%", report(box, *arguments).split("\n\n")[1])
    assert sum(map(float, shares)) == approx(100)
    return {name: time for name, time in found["wall_clock"].items() if time > 1e-6}


def compute(run, thread, start, end):
    for time in range(start, end):
        thread.calling_context_sample((time + 1) * MS, run.context(at_line(3)), 1, run.timers[0])


def add_thread(run, tid):
    thread = run.trace.event_writer(f"app ({tid})", group=run.process)
    thread.calling_context_enter(0, run.root, 2)
    return thread


def test_one_thread(box):
    with made_up_run(box.folder / "trace") as run:
        compute(run, run.thread, 0, 333)
        run.visit(run.thread, run.state("<blocked>"), 333 * MS, 666 * MS)
        run.visit(run.thread, run.state("<preempted>"), 666 * MS, 800 * MS)
        run.sample(run.thread, run.context(at_line(3)), 1000 * MS - 1)
    assert parts(box) == approx({"computing": 0.334, "blocked": 0.333, "preempted": 0.134,
                                 "kernel": 0.199}, abs=1e-3)
    assert parts(box, "--from", "0.4", "--to", "1")["blocked"] == approx(0.266)


def test_threads_share_each_moment_and_idle_ones_take_nothing(box):
    with made_up_run(box.folder / "trace") as run:
        second, idle = add_thread(run, 8), add_thread(run, 9)
        compute(run, run.thread, 0, 800)
        run.visit(run.thread, run.state("<blocked>"), 800 * MS, 1000 * MS)
        run.visit(second, run.state("<preempted>"), 0, 400 * MS)
        run.visit(second, run.state("<blocked>"), 400 * MS, 1000 * MS)
        run.visit(idle, run.state("<blocked>"), 0, 1000 * MS)
        for thread in second, idle:
            thread.calling_context_leave(1000 * MS, run.root)
    assert parts(box) == approx({"computing": 0.6, "preempted": 0.2, "blocked": 0.2})


def test_it_is_unknown_without_scheduling(box, launch):
    launch(box.compile("uneven_events"), options={"no-process-recording": True})
    assert set(analysis(box)["wall_clock"].values()) == {None}
    assert "Wall-clock time" not in report(box)


def test_a_shell_that_sleeps_is_blocked(box, launch):
    launch("sh", "-c", "sleep 0.3; sleep 0.3 | cat")
    assert parts(box)["blocked"] == approx(0.6, abs=0.1)


def test_reading_is_io_and_page_faults_are_the_kernels(box, launch):
    result = launch.start(box.compile("cpu_shares")).wait()
    own = {name: int(time) / 1e6 for name, time in map(str.split, result.stdout.splitlines())}
    found = parts(box)
    assert [found[name] for name in ("computing", "io", "kernel")] == approx(
        [own["mix"] + own["stir"], own["load"], own["fill"]], abs=0.2)


@needs_two_cpus
@pytest.mark.parametrize("compiler", ["gcc", "clang"])
@pytest.mark.parametrize("policy", ["active", "passive"])
def test_a_wait_at_a_barrier_is_openmps(box, launch, compiler, policy):
    program = box.compile("small_imbalances", compiler=compiler)
    assert launch.start(program, env={**PINNED, "OMP_WAIT_POLICY": policy}).wait().status == 0
    found = parts(box)
    # One thread waits for 20 of each region's 30 ms, and has half of that time.
    disturbed = found.get("preempted", 0)
    assert found["openmp"] == approx(0.3, abs=0.05 + 2 * disturbed)
    assert found["computing"] == approx(0.6, abs=0.05 + disturbed)
