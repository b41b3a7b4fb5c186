"""Time in libraries is charged to the user's code, and is a finding where it can be avoided."""
import re

import pytest
from otf2 import Paradigm

from cpus import PINNED, needs_two_cpus
from device_traces import MS, made_up_run
from harness import PROGRAMS, line_of
from reports import analysis, by, faults, report

approx = pytest.approx


def library(run, context, *names, binary="/lib/libc.so.6"):
    for name in names:
        region = run.define.region(name, description=binary, paradigm=Paradigm.SAMPLING)
        context = run.define.calling_context(region, None, context)
    return context


def call(run, context, name, line):
    """A function that begins at the tens of the line."""
    region = run.define.region(name, description="/src/app", source_file="/src/a.c",
                               begin_line_number=line // 10 * 10, paradigm=Paradigm.SAMPLING)
    return run.define.calling_context(region, run.define.source_code_location("/src/a.c", line),
                                      context)


def take_samples(run, *parts):
    time = 0
    for context, count in parts:
        for _ in range(count):
            time += MS
            run.sample(run.thread, context, time)


def write_calls(box):
    with made_up_run(box.folder / "trace") as run:
        main = call(run, library(run, run.root, "__libc_start_main"), "main", 11)
        solve = call(run, main, "solve", 21)
        again = call(run, call(run, solve, "split", 31), "solve", 22)
        compare = call(run, library(run, call(run, main, "order", 41), "qsort"), "compare", 51)
        take_samples(run, (solve, 100), (library(run, solve, "exp", "exp_fma"), 400),
                     (library(run, solve, "memcpy"), 100), (again, 200), (compare, 150),
                     (library(run, run.root, "_dl_start", binary="/lib/ld-linux.so.2"), 50))


def test_functions_and_lines_include_their_libraries(box):
    write_calls(box)
    found = analysis(box)
    assert [(row["name"], row["self_time"], row["total_time"], row["library_time"], row["callee"])
            for row in found["own_functions"]] == [
        ("solve", 0.8, 0.8, 0.5, "exp"), ("compare", 0.15, 0.15, 0, None),
        ("_dl_start", 0.05, 0.05, 0, None), ("main", 0, 0.95, 0, None), ("split", 0, 0.2, 0, None),
        ("order", 0, 0.15, 0, None)]
    assert [(row["line"], row["time"]) for row in found["own_lines"]] == [
        (21, 0.6), (22, 0.2), (51, 0.15)]
    assert [(row["depth"], row["name"], row["total_time"]) for row in found["call_tree"]] == [
        (0, "main", 0.95), (1, "solve", 0.8), (2, "split", 0.2), (3, "solve", 0.2),
        (1, "order", 0.15), (2, "compare", 0.15), (0, "_dl_start", 0.05)]


def test_the_text_shows_libraries_on_request(box):
    write_calls(box)
    text = report(box)
    assert "a.c:21  solve > exp\n" in text and "exp_fma" not in text and "--libraries" in text
    assert text.partition("Call tree, by total\n")[2].splitlines()[:5] == [
        "   950 ms  95.0%  main", "   800 ms  80.0%    solve",
        "   200 ms  20.0%      split > solve", "   150 ms  15.0%    order > compare",
        "  50.0 ms   5.0%  _dl_start"]
    assert re.search(r"400 ms +40.0% +400 ms +exp_fma", report(box, "--libraries"))


def test_a_deep_and_wide_tree_stays_short(box):
    with made_up_run(box.folder / "trace") as run:
        context = run.root
        for depth in range(50):
            context = call(run, context, f"level{depth}", 10 * depth + 11)
        take_samples(run, (call(run, context, "hot", 1001), 400),
                     *[(call(run, context, f"leaf{i}", 10 * i + 2001), 20) for i in range(30)])
    assert report(box).partition("Call tree, by total\n")[2].split("\n\n")[0].splitlines() == [
        "   1.00 s 100.0%  level0 > ... > level47 > level48 > level49", "   400 ms  40.0%    hot"]


@pytest.mark.parametrize("kind, marks", [("formatted_io", ["formatted_io"]),
                                         ("allocator", ["allocator", "free"])])
def test_avoidable_time_in_the_c_library(box, launch, kind, marks):
    program = box.compile("library_time")
    assert launch.start(program, kind).wait().status == 0
    [finding] = faults(analysis(box))
    assert finding["kind"] == kind
    assert finding["line"] in [line_of("library_time.c", mark) for mark in marks]
    assert box.run(box.launcher, "-q", "-o", "fixed", program, kind, "fixed").status == 0
    assert faults(analysis(box, trace="fixed")) == []


def test_fortran_output_is_a_finding_only_if_it_is_formatted(box, launch):
    program = box.compile("library_time_fortran", compiler="gfortran")
    assert launch.start(program).wait().status == 0
    found = analysis(box)
    line = line_of("library_time_fortran.f90", "formatted_io")
    first = found["findings"][0]
    assert (first["kind"], first["line"]) == ("formatted_io", line)
    assert first["cost"] > 0.7 * found["cpu_time"]
    hottest = found["own_lines"][0]
    assert (hottest["function"], hottest["line"]) == ("output::save", line)
    assert "gfortran" in hottest["callee"] and "+0x" not in hottest["callee"]
    assert "printf" not in report(box)
    assert box.run(box.launcher, "-q", "-o", "fixed", program, "fixed").status == 0
    assert "formatted_io" not in by("kind", analysis(box, trace="fixed")["findings"])


def test_a_stripped_program_gets_the_same_finding(box, launch):
    assert launch.start(box.compile("library_time", "-s"), "formatted_io").wait().status == 0
    [finding] = faults(analysis(box))
    assert (finding["kind"], finding["line"]) == ("formatted_io", 0)
    assert finding["function"].startswith("library_time+0x")


def test_allocation_within_formatting_counts_once(box):
    with made_up_run(box.folder / "trace") as run:
        run.on_cpu(run.thread, 0, 0)
        main = call(run, run.root, "main", 11)
        take_samples(run, (library(run, main, "asprintf", "malloc"), 500),
                     (library(run, main, "malloc"), 90), (call(run, main, "free", 21), 410))
    assert [(row["kind"], row["cost"]) for row in faults(analysis(box))] == [("formatted_io", 0.5)]


@needs_two_cpus
def test_many_small_imbalances_are_one_finding(box, launch):
    program = box.compile("small_imbalances")
    assert launch.start(program, env=PINNED).wait().status == 0
    [finding] = faults(analysis(box))
    assert (finding["kind"], finding["cost"]) == ("load_imbalance", approx(0.3, rel=0.2))
    assert finding["places"] >= 28 and finding["file"].endswith("small_imbalances.c")
    assert box.run(box.launcher, "-q", "-o", "fixed", program, 10, env=PINNED).status == 0
    assert faults(analysis(box, trace="fixed")) == []


def test_a_comparison_survives_an_edit(box):
    source = """#include "work.h"
        int main(void)
        {
        #pragma omp parallel num_threads(1)
            BURN_MS(FIRST);
        #pragma omp parallel num_threads(1)
            BURN_MS(20);
        }
        """
    # Two lines more put the first region on the line that the second one had.
    for name, first, shift in ("before", 200, ""), ("trace", 50, "\n\n"):
        (box.folder / "edited.c").write_text(shift + source)
        (box.folder / "work.h").write_text((PROGRAMS / "work.h").read_text())
        assert box.run("gcc", "-O1", "-g", "-fopenmp", f"-DFIRST={first}", "edited.c").status == 0
        assert box.run(box.launcher, "-q", "-o", name, "./a.out").status == 0
    baseline = analysis(box, "--baseline", "before")["baseline"]
    assert {(row["baseline_name"][-2:], row["name"][-2:]) for row in baseline["regions"]} == {
        (":4", ":6"), (":6", ":8")}
    for row in baseline["regions"]:
        assert row["speedup"] == approx(row["baseline_time"] / row["time"], rel=1e-3)
    main = by("name", baseline["own_functions"])["main"]
    assert main["baseline_total_time"] - main["total_time"] == approx(0.15, rel=0.2)
    text = report(box, "--baseline", "before")
    assert "by total CPU time" in text and "by wall-clock time" in text
