"""Time is on the code that spent it, and adds up to what the kernel has accounted."""
import re

import pytest

from cpus import CPUS, ON_BOTH, PINNED, keep_busy, needs_two_cpus
from device_traces import MS, at_line, made_up_run
from harness import line_of
from reports import analysis, by, faults, report

approx = pytest.approx


@pytest.mark.parametrize("is_loaded", [False, True], ids=["idle", "loaded"])
@pytest.mark.parametrize("user", ["ordinary", pytest.param("root", marks=pytest.mark.as_root)])
def test_shares_equal_those_of_the_programs_own_clock(box, launch, user, is_loaded):
    keep_busy(box, CPUS if is_loaded else [])
    result = launch.start(*ON_BOTH, box.compile("cpu_shares")).wait()
    own = {name: int(time) / 1e6 for name, time in map(str.split, result.stdout.splitlines())}
    found = analysis(box)
    totals = {name: by("name", found["functions"])[name]["total_time"] for name in own}
    # Without samples in the kernel, nothing says which function has caused a page fault.
    totals["fill"] += sum(row["time"] for row in found["call_paths"] if row["path"] == ["<kernel>"])
    for name, time in own.items():
        assert totals[name] / found["cpu_time"] == approx(time / sum(own.values()), abs=0.05), name


def test_kernel_time_is_under_the_call_that_spent_it(box, launch):
    launch.start(box.compile("cpu_shares"), options={"no-kernel": True}).wait()
    found = analysis(box)
    [path] = [row for row in found["call_paths"] if row["path"][-2:] == ["read", "<kernel>"]
              and "load" in row["path"]]
    assert path["time"] > 0.8 * by("name", found["functions"])["load"]["total_time"]
    line = next(row for row in found["lines"] if row["function"] == "<kernel>")
    assert (line["line"], line["time"]) == (line_of("cpu_shares.c", "read"), approx(path["time"]))


def test_a_sample_stands_for_its_period(box):
    with made_up_run(box.folder / "trace") as run:
        run.visit(run.thread, run.state("<blocked>"), 0, 900 * MS)
        for time in range(910, 1001, 10):
            run.sample(run.thread, run.context(at_line(3)), time * MS)
    found = analysis(box)
    assert {row["name"]: row["self_time"] for row in found["functions"]} == {
        "main": 0.01, "<kernel>": 0.09}
    assert found["cpu_time"] == 0.1


def test_equal_times_by_default(box, launch):
    launch(box.compile("uneven_events"))
    found = analysis(box)
    functions = by("name", found["functions"])
    assert (found["sample_event"], found["measure"]) == ("cpu-clock", "cpu_time")
    assert functions["busy"]["total_time"] == approx(functions["stalled"]["total_time"], rel=0.3)


def test_another_event_gives_counts_and_no_times(box, launch):
    launch(box.compile("uneven_events"), options={"event": "page-faults", "count": 7})
    found = analysis(box)
    functions = by("name", found["functions"])
    assert functions["busy"]["total_count"] == approx(150 * 30, abs=14)
    assert functions["stalled"]["total_count"] == approx(150 * 2, abs=14)
    assert found["measure"] == "events" and found["cpu_time"] > 0.55
    assert {row["self_time"] for row in found["functions"]} == {None}
    assert {row["time"] for row in found["lines"] + found["call_paths"]} == {None}
    tables = re.search("Functions, by count of page-faults\n(.*)Threads", report(box), re.S)[1]
    assert "busy" in tables and not re.search(r"\d [mu]?s ", tables)


def test_a_frequency_does_not_make_an_event_a_clock(box, launch):
    launch(box.compile("uneven_events"), options={"event": "page-faults", "frequency": 1000})
    found = analysis(box)
    assert (found["measure"], found["count"]) == ("samples", found["samples"])
    assert "Functions, by samples of page-faults" in report(box)


def accounted_time(box, record, script, **keywords):
    """bash's `times` prints what getrusage gives for itself and for its children."""
    result = record.start("bash", "-c", f"{script}; times", **keywords).wait()
    assert result.status == 0
    return sum(60 * int(minutes) + float(seconds)
               for minutes, seconds in re.findall(r"(\d+)m([\d.]+)s", result.stdout))


def test_total_of_short_processes(box, record):
    time = accounted_time(box, record, "for i in $(seq 1000); do /bin/true; done")
    found = analysis(box)
    assert found["cpu_time"] == approx(time, rel=0.05)
    assert sum(row["self_time"] for row in found["functions"]) == approx(time, rel=0.05)


def test_total_of_threads_that_mostly_switch(box, record):
    time = accounted_time(box, record, f"taskset -c {CPUS[0]} {box.compile('ping_pong')} 150000")
    assert analysis(box)["cpu_time"] == approx(time, rel=0.05)


@pytest.mark.parametrize("options", [{}, {"no-instruction-sampling": True}])
def test_sleep_is_no_cpu_time(box, launch, options):
    time = accounted_time(box, launch, "for i in 1 2 3 4 5 6 7 8; do sleep 0.3 & done; wait",
                          options=options)
    found = analysis(box)
    assert found["cpu_time"] == approx(time, abs=0.02)
    assert "<blocked>" not in by("name", found["functions"])


@needs_two_cpus
@pytest.mark.parametrize("compiler", ["gcc", "clang"])
@pytest.mark.parametrize("takers", ["all", "first"])
def test_the_cost_of_recording_is_no_wait_and_no_imbalance(box, launch, compiler, takers):
    assert launch.start(box.compile("own_locks", compiler=compiler), takers,
                        env=PINNED).wait().status == 0
    found = analysis(box)
    assert found["openmp"]["lock_wait"] == 0
    assert "lock_contention" not in by("kind", found["findings"])
    # LLVM's runtime takes longer over a lock once there is a tool, and that is not our library.
    assert faults(found) == [] or (compiler, takers) == ("clang", "first")
    [path] = [row for row in found["call_paths"] if "<tracer>" in row["path"]]
    assert path["path"] == ["<tracer>"] and 0 < path["time"] <= found["tracer"]["cpu_time"]


def test_a_large_cost_of_recording_is_stated(box):
    with made_up_run(box.folder / "trace") as run:
        main = run.context(at_line(3))
        for time in range(1, 100):
            run.sample(run.thread, main if time % 3 else run.state("<tracer>", main), time * MS)
    found = analysis(box)
    assert (found["tracer"]["cpu_time"], found["tracer"]["is_large"]) == (0.033, True)
    assert by("name", found["functions"])["main"]["total_time"] == 0.066
    assert "Recording took 33.3% of the threads' time" in report(box)


@needs_two_cpus
@pytest.mark.parametrize("in_script", [False, True])
def test_a_pause_counts_in_no_share(box, launch, in_script):
    command = [box.compile("long_pause"), "2"]
    launch(*["sh", "-c", '"$@"; true', "sh"] * in_script, *command, env=PINNED,
           options={"start-paused": True})
    found = analysis(box)
    [finding] = faults(found)
    assert (finding["kind"], found["paused"] > 2) == ("load_imbalance", True)
    assert finding["share"] == approx(finding["cost"] / (found["duration"] - found["paused"]))
    assert finding["cost"] == approx(0.05, abs=0.01)
