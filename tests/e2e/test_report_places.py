"""A finding names the user's own line, and the text shows names that can be read and told apart."""
import shutil
import subprocess

import pytest
from otf2 import Paradigm, RegionRole

from device_traces import MS, made_up_run
from harness import PROGRAMS, line_of
from reports import analysis, by, faults, report


@pytest.mark.parametrize("compiler", ["g++", "clang++"])
def test_the_line_lies_past_inlined_headers(box, launch, compiler):
    launch.start(box.compile("stream_line", compiler=compiler)).wait()
    [finding] = faults(analysis(box))
    assert (finding["file"], finding["line"], finding["function"]) == (
        str(PROGRAMS / "stream_line.cpp"), line_of("stream_line.cpp", "line"), "main")


@pytest.mark.parametrize("folder", ["io", "math", "sysdeps"])
def test_a_folder_may_be_named_like_one_of_libc(box, launch, folder):
    (box.folder / folder).mkdir()
    for name in "two_files.c", "work.h":
        shutil.copy(PROGRAMS / name, box.folder / folder)
    subprocess.run(["gcc", "-O1", "-g", f"-fdebug-prefix-map={box.folder}=.",
                    f"{folder}/two_files.c", "-o", "app"], cwd=box.folder, check=True)
    launch.start("./app").wait()
    [finding] = faults(analysis(box))
    assert (finding["file"], finding["line"]) == (f"{folder}/two_files.c",
                                                  line_of("two_files.c", "write"))


@pytest.mark.parametrize("flags, options", [(["-g0"], {}), ([], {"dwarf": "none"})])
def test_without_lines_the_programs_function_is_named(box, launch, flags, options):
    launch.start(box.compile("stream_line", *flags, compiler="g++"), options=options).wait()
    [finding] = faults(analysis(box))
    assert (finding["function"], finding["line"]) == ("main", 0)
    assert "with -g" not in report(box)


def test_a_finding_agrees_with_the_table_of_files(box, launch):
    launch.start(box.compile("two_files")).wait()
    found = analysis(box)
    [finding] = faults(found)
    assert finding["evidence"].startswith("50,001 calls of write")
    assert finding["evidence"].endswith(" on " + found["files"][0]["path"])
    assert finding["cost"] <= sum(file["time"] for file in found["files"])


def rows_of(box, *paths):
    with made_up_run(box.folder / "trace") as run:
        for time, path in enumerate(paths, 1):
            run.sample(run.thread, run.frames(path), time * MS)
    return [" ".join(line.split()) for line in report(box).splitlines()]


def test_functions_of_one_name_stay_apart(box):
    rows = rows_of(box, *([("solve", file, line)] for file, line in [
        ("/src/fluid/step.c", 3), ("/src/solid/step.c", 3), ("/src/solid/step.c", 9)]))
    for place in "fluid/step.c:3", "solid/step.c:3", "solid/step.c:9":
        assert f"1.00 ms 33.3% 1.00 ms solve {place}" in rows
        assert f"1.00 ms 33.3% {place} solve" in rows


def test_a_long_name_loses_its_parameters_first(box):
    name = "LAMMPS_NS::PairLJCut::compute(int, int, std::vector<double> const&)"
    assert "1.00 ms 100.0% 1.00 ms LAMMPS_NS::PairLJCut::compute pair_lj_cut.cpp:66" in rows_of(
        box, [(name, "/src/pair_lj_cut.cpp", 66)])


def test_a_file_is_never_cut(box):
    file = "a_file_with_a_name_that_is_longer_than_its_column.f90"
    assert f"update_halo {file}:93" in rows_of(box, [("update_halo", f"/src/{file}", 93)])


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_tasks_outside_a_team_are_counted(box, launch, compiler):
    launch(box.compile("lone_tasks", compiler=compiler))
    assert analysis(box)["openmp"]["tasks"] == 7


def test_a_call_without_a_stack_is_no_caller_of_the_samples_in_it(box):
    with made_up_run(box.folder / "trace") as run:
        call = run.system_call("write")
        run.thread.calling_context_enter(0, call, 2)
        run.sample(run.thread, run.frames([("main", "/src/a.c", 3)], call), MS)
        run.thread.calling_context_leave(MS, call)
    assert report(box, "-f", "folded") == "main 1\n"
    assert list(by("name", analysis(box)["functions"])) == ["main"]


def test_a_call_path_keeps_the_user_regions_above_main(box):
    with made_up_run(box.folder / "trace") as run:
        for start, name in (0, "setup"), (2 * MS, "solve"):
            region = run.define.region(name, region_role=RegionRole.CODE, paradigm=Paradigm.USER)
            phase = run.define.calling_context(region, None, run.root)
            startup = run.define.region("__libc_start_main", description="/lib/libc.so.6",
                                        paradigm=Paradigm.SAMPLING)
            caller = run.define.calling_context(startup, None, phase)
            run.thread.calling_context_enter(start, phase, 2)
            run.sample(run.thread, run.frames([("main", "/src/a.c", 3)], caller), start + MS)
            run.thread.calling_context_leave(start + MS, phase)
    rows = report(box, "--libraries").partition("Call paths")[2]
    assert "  setup > main\n" in rows and "  solve > main\n" in rows
