"""Time in the kernel goes to the line that causes it, and slow machine code is found."""
import re

import otf2
import pytest

from device_traces import MS, made_up_run
from harness import line_of
from reports import analysis, by, faults

approx = pytest.approx
ROLES = ["user", pytest.param("root", marks=pytest.mark.as_root)]


def first_finding(box, trace="trace"):
    finding = faults(analysis(box, trace=trace))[0]
    return finding["kind"], finding["line"]


@pytest.mark.parametrize("role", ROLES)
def test_refault(box, launch, role):
    [thread] = launch(box.compile("refault")).trace.threads
    line = line_of("refault.c", "touch")
    assert first_finding(box) == ("page_faults", line)
    samples = thread.regions("<sampled page fault>")
    # 1,500 steps, each with 16 arrays of 96,000 bytes less what malloc keeps.
    assert sum(sample.attributes["period"] for sample in samples) == approx(510_000, rel=0.2)
    assert sum(sample.stack.has("main", "step") for sample in samples) > 0.98 * len(samples)
    found = analysis(box)
    assert found["own_lines"][0]["line"] == line
    assert by("name", found["own_functions"])["step"]["self_time"] > 0.8 * found["cpu_time"]


def test_with_its_advice_no_fault_is_sampled(box, launch):
    trace = launch(box.compile("refault"), env={"MALLOC_TRIM_THRESHOLD_": 100000000000,
                                                "MALLOC_MMAP_MAX_": 0}).trace
    assert trace.regions("<sampled page fault>") == []
    assert "page_faults" not in by("kind", analysis(box)["findings"])


def test_faults_of_a_task_with_inherited_events(box, launch):
    launch("bash", "-c", f"for i in $(seq $((2 * $(nproc --all) + 6))); do (:); done;"
           f"{box.compile('refault')}; :")
    assert first_finding(box) == ("page_faults", line_of("refault.c", "touch"))


def test_new_memory_has_its_line_but_is_no_finding(box, launch):
    launch(box.compile("advice_system"), "first_touch", "before")
    found = analysis(box)
    assert faults(found) == []
    assert by("line", found["own_lines"])[line_of("advice_system.c", "first")]["callee"] == (
        "<page faults>")


@pytest.mark.parametrize("role", ROLES)
@pytest.mark.parametrize("case, kind, mark", [
    ("system_calls", "system_calls", "call"), ("mapped_file", "page_faults", "mapped"),
])
def test_other_causes(box, launch, role, case, kind, mark):
    launch(box.compile("advice_system"), case, "before")
    finding = by("kind", analysis(box)["findings"])[kind]
    assert finding["line"] == line_of("advice_system.c", mark)
    assert ("sched_getaffinity" if mark == "call" else "mapped.out") in finding["evidence"]


def test_a_fault_in_a_new_mapping_has_its_file(box, launch):
    trace = launch(box.compile("late_mapping")).trace
    events = box.run("otf2-print", trace.anchor).stdout
    in_file = ["mapped.out" in fault for fault in re.findall(r'\("page".*', events)]
    # The two kinds take turns, each with two samples.
    assert in_file and abs(in_file.count(True) - in_file.count(False)) <= 4, in_file


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
@pytest.mark.parametrize("case, flag, kind, advice", [
    ("checksum", "-O0", "unoptimized", "-O2"), ("polynomial", "-O1", "scalar_loop", "restrict"),
    ("dot", "-O1", "scalar_loop", "reduction"), ("divide", "-O1", "scalar_loop", "reciprocal"),
])
def test_slow_code(box, launch, compiler, case, flag, kind, advice):
    launch(box.compile("advice_loops", flag, compiler=compiler), case, "before")
    [finding] = faults(analysis(box))
    assert (finding["kind"], finding["function"]) == (kind, case)
    assert abs(finding["line"] - line_of("advice_loops.c", case)) <= 1
    assert advice in finding["advice"]


@pytest.mark.parametrize("case, flags", [
    ("recurrence", ["-O2"]), ("gather", ["-O2"]), ("polynomial", ["-O3"]),
    ("in_memory", ["-O2", "-fno-omit-frame-pointer", "-mno-omit-leaf-frame-pointer"]),
])
def test_code_that_no_flag_helps(box, launch, case, flags):
    launch(box.compile("advice_loops", *flags), case, "before")
    assert faults(analysis(box)) == []


@pytest.mark.parametrize("program, arguments, flags, kind", [
    ("advice_loops", ["checksum", "before"], ["-O0"], "unoptimized"),
    ("advice_loops", ["dot", "before"], ["-O2"], "scalar_loop"), ("refault", [], [], "page_faults"),
])
def test_stripped_programs_and_merged_traces(box, launch, program, arguments, flags, kind):
    launch(box.compile(program, *flags, "-s"), *arguments)
    assert box.run(box.launcher.with_name("lo2s-merge"), "-o", "merged", "trace").status == 0
    for trace in "trace", "merged":
        finding = faults(analysis(box, trace=trace))[0]
        assert finding["kind"] == kind and finding["function"].startswith(f"{program}+0x")


@pytest.mark.parametrize("instructions, misses, cost", [(300, 9, 0.8), (300, 1, 0), (900, 9, 0)])
def test_memory_bound(box, instructions, misses, cost):
    """Counts are for 1,000 cycles."""
    with made_up_run(box.folder / "trace") as run:
        run.on_cpu(run.thread, 0, 0)
        for time in range(1, 1001):
            run.sample(run.thread, run.frames([("sweep", "/src/app.c", 9)]), time * MS)
        counters = run.define.metric_class([
            run.define.metric_member(name, metric_mode=otf2.MetricMode.ACCUMULATED_START, unit="#")
            for name in ("cycles:u", "instructions:u", "cache-misses:u")])
        run.trace.event_writer_from_location(run.define.location(
            "metrics for thread 7", type=otf2.LocationType.METRIC, group=run.process)).metric(
            1000 * MS + 1, counters, [1e9, instructions * 1e6, misses * 1e6])
    assert [(each["kind"], each["line"], each["cost"]) for each in analysis(box)["findings"]] == [
        ("memory_bound", 9, approx(cost, abs=0.01))] * bool(cost)
