"""Call paths start at the thread's start, and hold no frame of the tracer."""
from collections import Counter

import pytest
from otf2 import RegionRole

from harness import line_of

both_runtimes = pytest.mark.parametrize("compiler", ["gcc", "clang"])


@both_runtimes
@pytest.mark.as_root
def test_the_tracers_work_is_one_region(box, launch, compiler):
    trace = launch(box.compile("tracer_work", compiler=compiler),
                   options={"frequency": 20000}).trace
    regions = list(trace.definitions.regions)
    assert not [region.name for region in regions if "liblo2s" in region.description]
    assert not {"run_task", "run_member", "omp_emit"} & {region.name for region in regions}
    assert [region.region_role for region in regions
            if region.name == "<tracer>"] == [RegionRole.ARTIFICIAL]
    own = trace.samples_in("<tracer>")
    assert all(stack.names.index("<tracer>") == len(stack) - 1 for stack in own)
    assert any(stack.has("lock_often") for stack in own)
    # What a wrapper forwards to is the program's.
    for function in "under_wrappers", "read_zeros":
        stacks = trace.samples_in(function)
        assert sum(stack.has("<tracer>") for stack in stacks) < len(stacks) / 4


def names_of(stack):
    """Without the places of constructs."""
    return [name.partition(" @")[0] for name in stack.names]


def paths_below(function, stacks):
    """What follows the function's first frame, for each stack that has one."""
    paths = [names_of(stack) for stack in stacks if stack.has(function)]
    return {tuple(path[path.index(function) + 1:]) for path in paths}


@both_runtimes
@pytest.mark.parametrize("in_team", [False, True])
@pytest.mark.as_root
def test_calls_and_constructs_hang_below_their_paths(box, launch, compiler, in_team):
    trace = launch(box.compile("construct_paths", compiler=compiler), *["team"] * in_team,
                   env={"OMP_WAIT_POLICY": "passive"}).trace
    regions = [region.stack for thread in trace.threads for region in thread.instances
               if not region.name.startswith("<")]
    for stack in regions + trace.samples_in("steps"):
        names = names_of(stack)
        assert names.count("steps") <= 1 and names.count("_start") <= 1, names
        if "steps" in names:
            assert names[0] == "_start" and ("!$omp parallel" in names) == in_team, names
    burning = paths_below("steps", [stack for stack in trace.samples if stack.names[-1] == "burn"])
    # In a team, a task may run wherever a thread waits.
    in_tasks = {path for path in burning if "!$omp task" in path}
    assert in_team or {path[:2] for path in in_tasks} == {("solve", "!$omp task")}
    assert burning - in_tasks == {
        ("crit", "!$omp critical", "!$omp critical sblock", "crit", "burn"),
        ("loop", "!$omp for", "loop", "burn"),
        ("once", "!$omp single", "once", "burn"),
        ("after", "burn")}
    assert paths_below("steps", [region.stack for region in trace.regions("write")]) == {
        ("crit", "!$omp critical", "!$omp critical sblock", "crit", "write")}
    assert paths_below("solve", [region.stack for region in trace.regions("!$omp taskwait")]) == {
        ("!$omp taskwait",)}

    reads = [region.stack for region in trace.regions("read") if region.stack.has("load")]
    line = line_of("construct_paths.c", "read")
    assert {(stack[-2].name, stack[-2].line, stack[-1].line) for stack in reads} == {
        ("load", line, line)}
    in_reads = trace.samples_in("steps", "load", "read")
    assert len(in_reads) > 5 and all(stack.names.count("load") == 1 for stack in in_reads)


def test_a_hot_call_has_its_path_from_the_first_time_on(box, record):
    trace = record(box.compile("frequent_paths"), "hot").trace
    writes = [region.stack for region in trace.regions("write")]
    assert Counter((stack.names[0], *stack.names[-4:]) for stack in writes) == {
        ("_start", "main", caller, "save", "write"): 10000 for caller in ("left", "right")}


def contexts_of(trace, name):
    return [context for context in trace.definitions.calling_contexts
            if context.region.name.partition(" @")[0] == name]


@pytest.mark.parametrize("mode, calls", [("deep", 5001), ("search", 200000)])
def test_too_many_paths_give_way_to_the_site_of_the_call(box, launch, mode, calls):
    result = launch(box.compile("frequent_paths"), mode, options={"frequency": 1})
    trace = result.trace
    assert trace.properties["LO2S::LOST_EVENTS"] == "0"
    assert f"{calls + 1} I/O calls" in result.stderr
    writes = [context for context in contexts_of(trace, "write")
              if context.region.region_role == RegionRole.FILE_IO]
    assert len(writes) < 2000
    assert {(write.parent.region.name, write.source_code_location.line_number)
            for write in writes} == {("save", line_of("frequent_paths.c", "write"))}
    assert "<truncated>" in {write.parent.parent.region.name for write in writes}


def test_a_hot_fork_enters_a_full_cache(box, launch):
    """Outside the cache, most of its forks would exceed the budget for copies and be cut."""
    trace = launch(box.compile("many_forks"), options={"frequency": 1}).trace
    assert trace.counts["forks"] == 3400
    # The first ones may be cut, until the path has proved hot.
    forks = trace.regions("!$omp parallel")[-2800:]
    assert [fork.stack[-3].name for fork in forks] == ["descend"] * 2800


@both_runtimes
def test_tasks_in_a_recursion_add_no_paths(box, launch, compiler):
    trace = launch(box.compile("frequent_paths", compiler=compiler), "tasks",
                   env={"OMP_WAIT_POLICY": "passive"}).trace
    waits = contexts_of(trace, "!$omp taskwait")
    assert len(contexts_of(trace, "!$omp task")) < 20 and len(waits) < 40
    assert "split" in {wait.parent.region.name for wait in waits}


def test_a_stream_leads_up_to_the_users_line(box, launch):
    trace = launch(box.compile("io_stream_line", "-O2", compiler="g++")).trace
    lines = Counter(region.stack.frame("main").line for region in trace.regions("write"))
    assert lines == {line_of("io_stream_line.cpp", "flush"): 1000}
