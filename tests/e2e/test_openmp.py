"""OpenMP, through OMPT and through the wrappers of libgomp."""
import re
import shutil
import signal
import subprocess
from collections import Counter

import pytest
from otf2 import RegionRole, events

from harness import PROGRAMS, line_of
from reports import analysis, by

# Spinning threads would take for ever on a loaded machine.
TWO_THREADS = {"OMP_NUM_THREADS": 2, "OMP_CANCELLATION": "true", "OMP_WAIT_POLICY": "passive"}
both_runtimes = pytest.mark.parametrize("compiler", ["gcc", "clang"])


def construct(name):
    return name.partition(" @")[0].removeprefix("!$omp ")


def counts_in(trace, function):
    return Counter(construct(region.name) for thread in trace.threads for region in thread.instances
                   if region.name.startswith(("!$omp", "omp_")) and function in region.stack.names)


def all_events(trace, kind):
    return [event for thread in trace.threads for event in thread.others if isinstance(event, kind)]


def assert_tasks_and_locks_pair_up(trace, tasks, acquisitions):
    def task(event):
        return event.thread_team, event.creating_thread, event.generation_number

    def acquisition(event):
        return event.lock_id, event.acquisition_order

    created = Counter(map(task, all_events(trace, events.ThreadTaskCreate)))
    assert len(created) == created.total() == tasks
    assert Counter(map(task, all_events(trace, events.ThreadTaskComplete))) == created
    assert set(created) <= set(map(task, all_events(trace, events.ThreadTaskSwitch)))
    acquired = Counter(map(acquisition, all_events(trace, events.ThreadAcquireLock)))
    assert len(acquired) == acquired.total() == acquisitions
    assert Counter(map(acquisition, all_events(trace, events.ThreadReleaseLock))) == acquired


def system_library(compiler, name):
    return subprocess.check_output([compiler, f"-print-file-name={name}"], text=True).strip()


@both_runtimes
def test_every_construct_in_c(box, record, compiler):
    program = box.compile("omp_constructs", "-O2", "-latomic", compiler=compiler)
    result = record(program, env=TWO_THREADS)
    trace, clang = result.trace, compiler == "clang"
    assert result.stdout == "done\n"
    assert trace.properties["LO2S::LOST_EVENTS"] == "0"

    def expect(function, expected):
        counts = counts_in(trace, function)
        assert {name: counts[name] for name in expected} == expected, function

    expect("loops", {"parallel": 50, "for": 50, "implicit barrier": 150 if clang else 50})
    expect("schedules", {"parallel": 6, "for": 8, "implicit barrier": 8})
    expect("static_loop", {"parallel": 2, "for": 2 if clang else 0, "implicit barrier": 2})
    expect("sections", {"parallel": 2, "sections": 2, "implicit barrier": 2})
    expect("singles", {"single": 2, "master": int(clang), "barrier": 2, "implicit barrier": 8})
    expect("exclusion", {"critical": 12, "critical sblock": 12, "for": 2, "ordered": 10,
                         "ordered sblock": 10})
    expect("wide_atomic", {"atomic": 0 if clang else 2})
    expect("locks", {"omp_set_lock": 2, "omp_set_nest_lock": 4, "barrier": 6})
    expect("tasks", {"taskwait": 1, "taskgroup": 1, "end taskgroup": 1})
    expect("task_data", {"task": 10, "taskloop": 2, "taskwait": 1})
    expect("task_reduction", {"task": 2})
    expect("nested", {"parallel": 2 + 4 + 4})
    expect("cancellation", {"parallel": 2, "cancel": 1})

    # The last member is that of the team which the task outside any region gets.
    totals = sum((thread.event_counts for thread in trace.threads), Counter())
    assert totals["ThreadFork"] == totals["ThreadJoin"] == 45
    assert totals["ThreadTeamBegin"] == totals["ThreadTeamEnd"] == 86 + 1
    assert_tasks_and_locks_pair_up(trace, tasks=19, acquisitions=27 if clang else 29)
    dependences = all_events(trace, events.ParameterUnsignedInt)
    assert [event.parameter.name for event in dependences] == ["depend(out)", *["depend(in)"] * 2]
    assert len({event.value for event in dependences}) == 1

    def named(name, mark):
        full_name = f"{name} @omp_constructs.c:{line_of('omp_constructs.c', mark)}"
        return [region for region in trace.regions(full_name) if region.name == full_name]

    for name, mark, role, count in [
        ("!$omp parallel", "loops", RegionRole.PARALLEL, 50),
        ("!$omp for", "dynamic", RegionRole.LOOP, 50),
        ("!$omp barrier", "barrier", RegionRole.BARRIER, 2),
        ("!$omp critical", "critical", RegionRole.CRITICAL, 6),
        ("omp_set_lock", "lock", RegionRole.WRAPPER, 2),
        # It is left while its child runs, and entered again.
        ("!$omp task", "parent", RegionRole.TASK, 2),
    ]:
        assert [region.role for region in named(name, mark)] == [role] * count, name
    [outer] = {region.name for region in named("!$omp parallel", "outer")}
    inner = named("!$omp parallel", "inner")
    assert [outer in region.stack.names for region in inner] == [True] * 4


def test_every_construct_in_fortran(box, record):
    result = record(box.compile("omp_fortran", "-O2", "-fopenmp", compiler="gfortran"),
                    env=TWO_THREADS)
    trace = result.trace
    assert result.stdout == "done\n"
    loops = f"!$omp parallel @omp_fortran.f90:{line_of('omp_fortran.f90', 'loops')}"
    assert [region.name for region in trace.regions(loops)].count(loops) == 50
    assert counts_in(trace, "parts::loops") == {"parallel": 50, "for": 50, "implicit barrier": 50}
    assert counts_in(trace, "parts::sharing") == {
        "parallel": 2, "sections": 2, "single": 1, "barrier": 2, "implicit barrier": 8}
    assert counts_in(trace, "parts::exclusion") == {
        "parallel": 2, "critical": 2, "critical sblock": 2, "atomic": 2, "for": 2, "ordered": 10,
        "ordered sblock": 10, "omp_set_lock": 2, "omp_set_nest_lock": 2, "implicit barrier": 4}
    assert counts_in(trace, "parts::tasks") == {
        "parallel": 2, "single": 1, "task": 7, "taskwait": 1, "taskgroup": 1, "end taskgroup": 1,
        "taskloop": 1, "implicit barrier": 4}
    assert counts_in(trace, "parts::nested") == {"parallel": 6, "cancel": 2, "implicit barrier": 6}
    assert_tasks_and_locks_pair_up(trace, tasks=7, acquisitions=18)


@both_runtimes
def test_waiting_time_and_call_paths(box, record, compiler):
    result = record(box.compile("omp_paths", "-O2", compiler=compiler), env=TWO_THREADS)
    trace = result.trace
    first, second = (thread.regions("!$omp implicit barrier")[-1] for thread in trace.threads)
    # 200 ms on an idle machine. The program says by how much the second thread came later.
    late_by = float(result.stdout)
    assert late_by > 0.05
    assert first.duration - second.duration == pytest.approx(late_by, abs=0.03)
    assert first.start + first.duration == pytest.approx(second.start + second.duration)

    parallel = f"!$omp parallel @omp_paths.c:{line_of('omp_paths.c', 'solve')}"
    for thread, ms in zip(trace.threads, (1, 3)):
        callers = Counter(region.stack.names[-3] for region in thread.regions(parallel))
        assert callers == {"often": 50, "once": 1}
        samples = [stack for stack in thread.samples if stack.has("kernel")]
        callers = Counter(caller for stack in samples for caller in ("often", "once")
                          if stack.has("main", caller, "solve", parallel, "solve", "kernel"))
        assert callers.total() == len(samples), samples[0].names
        assert callers["once"] > 50 * ms and callers["often"] > 25 * ms


@both_runtimes
def test_a_million_regions_and_tasks(box, launch, compiler):
    # Spinning briefly is quick on an idle machine, and bearable on a loaded one.
    spinning = {"GOMP_SPINCOUNT": 3000, "KMP_USE_YIELD": 1}
    trace = launch(box.compile("omp_many", "-O2", compiler=compiler), 1000000, env=spinning,
                   options={"detail": "full"}, timeout=600).trace
    assert trace.properties["LO2S::LOST_EVENTS"] == "0"
    assert trace.counts["forks"] == 1000001
    assert trace.counts["completed_tasks"] == 1000000


def test_numpy_on_openblas(box, record):
    script = ("import numpy, zlib; a = numpy.random.default_rng(1).random((400, 400));"
              "print(zlib.crc32((a @ a @ a).tobytes()))")
    [folder] = re.findall(r"(\S+)/libblas.so.3\n", subprocess.check_output(
        ["dpkg", "-L", "libopenblas0-openmp"], text=True))
    env = TWO_THREADS | {"LD_LIBRARY_PATH": folder}
    plain = box.run("python3", "-c", script, env=env)
    result = record("python3", "-c", script, env=env)
    assert plain.status == 0 and result.stdout == plain.stdout
    for thread in result.trace.threads:
        regions = thread.regions("!$omp parallel")
        assert len([region for region in regions if region.stack.has("cblas_dgemm")]) == 2
    assert len(result.trace.threads) == 2


def test_gcc_code_on_llvm_runtime_is_recorded_once(box, record):
    (box.folder / "libgomp.so.1").symlink_to(system_library("clang", "libomp.so.5"))
    trace = record(box.compile("omp_paths"), env=TWO_THREADS | {"LD_LIBRARY_PATH": "."}).trace
    assert trace.counts["forks"] == 51
    assert len(trace.regions("!$omp parallel @omp_paths.c:")) == 102


def build_for(box, runtime, *arguments):
    """The program and its environment. "gcc on llvm" is gcc's code on LLVM's runtime."""
    if runtime == "gcc on llvm":
        (box.folder / "libgomp.so.1").symlink_to(system_library("clang", "libomp.so.5"))
    program = box.compile(*arguments, compiler=runtime.split()[0])
    return program, TWO_THREADS | {"LD_LIBRARY_PATH": "."}


@pytest.mark.parametrize("runtime", ["gcc", "clang", "gcc on llvm"])
def test_regions_whose_fork_is_a_tail_call(box, launch, runtime):
    program, env = build_for(box, runtime, "omp_region_lines", "-O2")
    regions = launch(program, env=env).trace.threads[0].regions("!$omp parallel")
    assert Counter(region.name for region in regions) == {
        f"!$omp parallel @omp_region_lines.c:{line_of('omp_region_lines.c', mark)}": count
        for mark, count in {"scale": 11, "add": 10, "each": 1, "maybe": 3}.items()}


@pytest.mark.parametrize("runtime", ["gcc", "clang", "gcc on llvm"])
def test_loops_tell_a_dynamic_schedule(box, launch, runtime):
    program, env = build_for(box, runtime, "omp_schedules")
    trace = launch(program, env=env).trace
    found = {}
    for context in trace.definitions.calling_contexts:
        loop = context.region
        if loop.name.startswith("!$omp for"):
            while not context.region.name.startswith(("dynamic_", "static_")):
                context = context.parent
            found.setdefault(context.region.name, set()).add(loop.description)
    assert len(found) == 7
    assert found == {name: {"dynamic schedule" if "dynamic" in name else ""} for name in found}


@both_runtimes
def test_a_crash_inside_a_region_loses_nothing(box, launch, compiler):
    trace = launch(box.compile("omp_crash", compiler=compiler), env=TWO_THREADS,
                   status=-signal.SIGABRT).trace
    assert trace.properties["LO2S::LOST_EVENTS"] == "0"
    started = [thread for thread in trace.threads if thread.regions("!$omp parallel")]
    assert trace.threads[0] in started
    [team] = {event.thread_team for event in all_events(trace, events.ThreadTeamBegin)}
    assert set(team.group.members) == {thread.location for thread in started}


@pytest.mark.parametrize("runtime", ["gcc", "clang"])
def test_regions_after_a_hard_pause_are_recorded_or_counted(box, launch, runtime):
    program, env = build_for(box, runtime, "omp_hard_pause")
    result = launch(program, env=env)
    assert result.stdout == "40\n"
    lost = 10 if runtime == "clang" else 0
    assert result.trace.counts["forks"] == 20 - lost
    assert result.trace.properties["LO2S::LOST_EVENTS"] == str(lost)
    assert ("after a hard pause" in result.stderr) == bool(lost)
    assert "serial_code" not in by("kind", analysis(box)["findings"])


def test_regions_of_a_runtime_that_starts_no_tool_are_counted(box, record):
    program = box.compile("parallel", compiler="clang")
    forks = record(program, options={"output-trace": "whole"}).trace.counts["forks"]
    result = record(program, env={"OMP_TOOL": "disabled"})
    assert int(result.trace.properties["LO2S::LOST_EVENTS"]) == forks > 0
    assert "OMP_TOOL=disabled" in result.stderr


@both_runtimes
def test_many_locks_held_at_once(box, launch, compiler):
    trace = launch(box.compile("omp_held_locks", compiler=compiler)).trace
    assert_tasks_and_locks_pair_up(trace, tasks=0, acquisitions=5000)


def test_one_binary_with_the_calls_of_both_compilers(box, launch):
    subprocess.run(["gcc", "-fopenmp", "-c", "-Dcount_ranks=count_with_gcc", "-Dmain=unused",
                    PROGRAMS / "omp_two_runtimes.c", "-o", "gcc.o"], cwd=box.folder, check=True)
    program = box.compile("omp_two_runtimes", box.folder / "gcc.o", "-Wl,-z,now",
                          system_library("gcc", "libgomp.so"), compiler="clang")
    plain = box.run(program, env=TWO_THREADS)
    result = launch(program, env=TWO_THREADS)
    assert plain.stdout.endswith(" 3\n") and result.stdout == plain.stdout
    assert result.trace.counts["forks"] == 2


def test_barriers_that_are_told_their_kind(box, record):
    versions = box.folder / "versions.map"
    versions.write_text("GOMP_6.0.2 { GOMP_barrier*_ext; };")
    trace = record(box.compile("omp_barrier_kinds", f"-Wl,--version-script={versions}")).trace
    # One implicit barrier closes the region.
    assert counts_in(trace, "main") == {"parallel": 1, "barrier": 2, "implicit barrier": 5}


def test_calls_of_old_compilers(box, record):
    trace = record(box.compile("omp_old_abi"), env=TWO_THREADS).trace
    assert counts_in(trace, "main") == {"parallel": 4, "for": 2, "implicit barrier": 4}


@pytest.mark.parametrize("plugins", [
    ["./bundled.so"],
    ["./system.so", "./bundled.so"],
    ["./bundled.so", "./system.so"],
    ["-g", "./system.so", "./bundled.so"],
    ["./system.so", "-g", "./bundled.so", "./again.so"],
], ids=" ".join)
def test_runtimes_that_libraries_bring(box, launch, plugins):
    program = box.compile("omp_plugins")
    for name in "system.so", "bundled.so", "again.so":
        shutil.copy(program.with_name("libomp_plugins.so"), box.folder / name)
    bundled = "libgomp-a34b3233.so.1"
    shutil.copy(system_library("gcc", "libgomp.so.1"), box.folder / bundled)
    for arguments in (["--set-soname", bundled, bundled],
                      ["--replace-needed", "libgomp.so.1", bundled, "bundled.so"]):
        subprocess.run(["patchelf", *arguments], cwd=box.folder, check=True)
    env = TWO_THREADS | {"LD_LIBRARY_PATH": "."}
    plain = box.run(program, *plugins, env=env)
    trace = launch(program, *plugins, env=env).trace
    assert plain.status == 0
    runs = len(plugins) - plugins.count("-g")
    assert counts_in(trace, "ranks_seen")["critical"] == 2 * runs


@pytest.mark.parametrize("openmp", [True, False])
@pytest.mark.parametrize("variable", ["OMP_TOOL_LIBRARIES", "LD_PRELOAD"])
def test_the_users_own_tool_keeps_working(box, launch, variable, openmp):
    tool = box.compile("omp_tool", compiler="clang")
    value = f"/nowhere.so:{tool}" if variable == "OMP_TOOL_LIBRARIES" else tool
    result = launch(box.compile("parallel", compiler="clang"), env={variable: value},
                    options={"no-openmp": not openmp or None})
    assert result.stdout == "12 members, 3 threads\n"
    assert len(result.trace.regions("!$omp parallel")) == (12 if openmp else 0)


@both_runtimes
def test_no_openmp(box, record, compiler):
    trace = record(box.compile("parallel", compiler=compiler), options={"no-openmp": True}).trace
    assert len(trace.threads) == 3
    assert not trace.regions("!$omp")


@both_runtimes
def test_parallel_regions_and_barriers(box, record, compiler):
    trace = record(box.compile("parallel", compiler=compiler)).trace
    parallel = f"!$omp parallel @parallel.c:{line_of('parallel.c', 'parallel')}"
    barrier = f"!$omp barrier @parallel.c:{line_of('parallel.c', 'barrier')}"
    main, *workers = trace.threads
    assert len(workers) == 2
    for thread in trace.threads:
        assert [region.role for region in thread.regions(parallel)] == [RegionRole.PARALLEL] * 4
        assert [region.role for region in thread.regions(barrier)] == [RegionRole.BARRIER] * 4
        assert all(parallel in region.stack.names for region in thread.regions(barrier))
        assert sum(region.role == RegionRole.IMPLICIT_BARRIER for region in thread.instances) == 4
        assert thread.event_counts["ThreadTeamBegin"] == thread.event_counts["ThreadTeamEnd"] == 4
    assert main.event_counts["ThreadFork"] == main.event_counts["ThreadJoin"] == 4

    # The main thread straggles for 200 ms in all.
    assert all(worker.time_in(barrier) > 0.1 for worker in workers)
    stacks = trace.samples_in("straggle")
    assert stacks and all(stack.has("main", parallel, "main", "straggle") for stack in stacks)


def test_a_barrier_keeps_its_line_when_llvms_runtime_loses_it(box, launch):
    assert launch.start(box.compile("omp_after_critical", compiler="clang")).wait().status == 0
    definitions = subprocess.check_output(["otf2-print", "-G", box.folder / "trace/traces.otf2"],
                                          text=True)
    assert set(re.findall(r'"!\$omp (barrier|critical) @omp_after_critical.c:(\d+)"',
                          definitions)) == {
        (name, str(line_of("omp_after_critical.c", name))) for name in ("barrier", "critical")}
