"""lo2s.h: user regions, user metrics and pauses."""
import subprocess

import otf2
import pytest

from harness import PROGRAMS
from reports import analysis, by, report

BUILDS = [("gcc", "-pie", "-fPIE"), ("gcc", "-no-pie", "-fno-pie"), ("clang", "-pie", "-fPIE"),
          ("clang", "-no-pie", "-fno-pie")]
LANGUAGES = [("api_cxx", "g++"), ("api_fortran", "gfortran")]


def paths_to_opens(trace, file):
    """The regions that are open around each call, without the frames between them."""
    regions = {region.name for thread in trace.threads for region in thread.instances}
    return [[name for name in call.stack.names[:-1] if name in regions]
            for call in trace.regions("open") if call.attributes["path"].endswith("/" + file)]


def writes_to(trace, folder, file):
    use = trace.files.get(str(folder / file))
    return use.writes if use else 0


@pytest.mark.parametrize("build", BUILDS, ids=" ".join)
def test_regions_and_metrics_need_no_linking(box, record, build):
    program = box.compile("api_calls", *build[1:], compiler=build[0])
    assert box.run(program, "plain").stdout == "-1 -1 -1\n"
    result = record(program, "plain")
    assert result.stdout == "0 0 -1\n"
    [thread] = result.trace.threads
    assert [step.stack.names for step in thread.regions("step")] == [["outer", "step"]] * 3
    assert thread.metrics["residual"] == [0, 0.5, 1]
    assert any(stack.has("outer", "step") and "main" in stack.names for stack in thread.samples)


def test_the_headers_are_clean_in_old_and_new_standards(pytestconfig):
    for compiler, language, standard in (("gcc", "c", "c89"), ("clang", "c", "c17"),
                                         ("g++", "c++", "c++98"), ("clang", "c++", "c++20")):
        subprocess.run([compiler, "-x", language, f"-std={standard}", "-pedantic", "-Wall",
                        "-Wextra", "-Wconversion", "-Werror", "-fsyntax-only",
                        f"-I{pytestconfig.getoption('build_dir')}/include", "-"],
                       input=b"#include <lo2s_muse.h>\n", cwd=PROGRAMS.parents[1], check=True)


@pytest.mark.parametrize("name, compiler", LANGUAGES)
def test_cxx_and_fortran(box, record, name, compiler):
    program = box.compile(name, "-no-pie", "-fno-pie", compiler=compiler)
    result = record(program, options={"kernel-metric": "busy_time"})
    assert result.stdout == "1 1 1 busy_time\n"
    [thread] = result.trace.threads
    assert [region.name for region in thread.regions("solve")] == ["solve"]
    assert thread.metrics["residual"] == [0.25] and len(thread.regions("<paused>")) == 1


@pytest.mark.parametrize("name, compiler", LANGUAGES)
def test_a_static_program_links_and_the_calls_do_nothing(box, name, compiler):
    assert box.run(box.compile(name, "-static", compiler=compiler)).stdout == "-1 -1 0 none\n"


def test_careless_calls_leave_a_valid_trace_that_says_so(box, launch):
    result = launch(box.compile("api_calls"), "careless")
    [thread] = result.trace.threads
    names = [region.name for region in thread.instances if region.role == otf2.RegionRole.CODE]
    assert names[:6] == ["<unnamed>", "<unnamed>", "ä" * 127, "<blocked>", "thread", "CPU"]
    assert len(set(names)) == 16384 + 1
    assert paths_to_opens(result.trace, "after") == [["<other regions>"]]
    assert thread.metrics["CPU (user)"] == [7] and thread.metrics["name 1000"] == [1000]
    too_deep, dropped = 301 - 256, 2000 + 6 - 1024
    assert int(result.trace.properties["LO2S::LOST_EVENTS"]) >= too_deep + dropped
    for words in "had no open region", "<other regions>", "256 deep", "1024 names":
        assert words in " ".join(result.stderr.split())
    assert by("name", analysis(box)["user_regions"])["name 0"]["instances"] == 256


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_regions_stay_within_openmp_constructs(box, launch, compiler):
    trace = launch(box.compile("api_openmp", compiler=compiler), "regions").trace
    assert paths_to_opens(trace, "inside") == [["outside"]]
    assert paths_to_opens(trace, "after") == [[]]
    assert len(trace.regions("balanced")) == len(trace.regions("left open")) == 2
    assert all("balanced" not in region.stack.names for region in trace.regions("left open"))
    [child], [parent] = paths_to_opens(trace, "child"), paths_to_opens(trace, "parent")
    assert "in a task" not in child and parent[-1] == "in a task"


def test_a_pause_hides_the_process_and_keeps_its_state(box, record):
    trace = record(box.compile("api_calls"), "pauses").trace
    main = trace.threads[0]
    assert [region.stack.names for region in main.regions("<paused>")] == [["around", "<paused>"]]
    assert not trace.samples_in("hidden_work") and "hidden" not in main.metrics
    assert trace.samples_in("shown_work")[0].has("around", "begins in the pause")
    assert [writes_to(trace, box.folder, name) for name in ("hidden", "shown")] == [0, 3]
    assert [(each.offset, each.moved) for call in main.regions("write") for each in call.operations
            if each.file.endswith("/kept")] == [(6, 3)]
    [gap], [ended] = main.regions("<paused>"), trace.regions("ends in the pause")
    assert gap.start < ended.start + ended.duration < gap.start + gap.duration
    assert trace.properties["LO2S::LOST_EVENTS"] == "0"

    found = analysis(box)
    assert found["paused"] == pytest.approx(gap.duration)
    assert found["cpu_time"] < 0.25
    around = by("name", found["user_regions"])["around"]
    assert around["time"] == pytest.approx(main.time_in("around") - gap.duration)
    assert "Paused for" in report(box)


def test_start_paused_waits_for_the_program(box, record):
    trace = record(box.compile("api_calls"), "pauses", options={"start-paused": True}).trace
    assert trace.threads[0].instances[0].name == "<paused>"
    assert not trace.regions("ends in the pause") and not trace.regions("pipe")
    assert [writes_to(trace, box.folder, name) for name in ("hidden", "shown")] == [0, 3]


def test_a_run_that_is_never_resumed_says_so(launch):
    result = launch("sh", "-c", "ls; ls", options={"start-paused": True})
    assert {region.name for region in result.trace.regions("")} == {"<paused>"}
    assert not result.trace.samples and "the whole run is paused" in result.stderr


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_teams_outlive_a_pause(box, launch, compiler):
    trace = launch(box.compile("api_openmp", compiler=compiler), "pauses").trace
    assert [len(thread.regions("!$omp parallel")) for thread in trace.threads] == [2, 2]
    assert [path[-1][:14] for path in paths_to_opens(trace, "shown")] == ["!$omp parallel"] * 2
    assert not writes_to(trace, box.folder, "hidden")
    found = analysis(box)
    assert found["paused"] >= 0.3
    assert found["openmp"]["barrier_wait"] <= 2 * (found["duration"] - found["paused"])


def test_omp_control_tool(box, record):
    trace = record(box.compile("api_openmp", compiler="clang"), "control").trace
    assert [writes_to(trace, box.folder, name) for name in ("hidden", "shown")] == [0, 4]
    assert [len(thread.regions("<paused>")) for thread in trace.threads] == [2, 2]


def test_the_report_lists_user_regions(box, launch):
    [thread] = launch(box.compile("api_calls"), "plain").trace.threads
    outer, step = analysis(box)["user_regions"]
    assert (outer["name"], step["name"], step["instances"], step["threads"]) == (
        "outer", "step", 3, 1)
    assert step["time"] == pytest.approx(thread.time_in("step"))
    assert outer["self_time"] == pytest.approx(outer["time"] - step["time"])
    assert 0.05 < step["running"] <= step["time"]
    assert "User regions" in report(box)
