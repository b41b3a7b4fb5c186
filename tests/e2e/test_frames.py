"""Whole stacks past each kind of frame. scripts/test-platforms also runs this on Arm."""
import pytest

from harness import line_of
from reports import analysis, by

PATHS = [("main", "large_frame", "burn", "leaf"), ("main", "variable_frame", "burn", "leaf"),
         ("main", "interrupted", "handler", "burn", "leaf"),
         ("main", "through_libc", "compare", "burn", "leaf"), ("hold", "burn", "leaf")]
NAMES = sum(PATHS, ())


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
@pytest.mark.parametrize("pointer", ["-fomit-frame-pointer", "-fno-omit-frame-pointer"])
def test_every_sample_and_wait_has_its_callers(box, launch, compiler, pointer):
    trace = launch(box.compile("frame_kinds", pointer, compiler=compiler)).trace
    own = [tuple(filter(NAMES.count, stack.names)) for stack in trace.samples_in("leaf")]
    counts = [own.count(path) for path in PATHS]
    assert min(counts) >= 50 and sum(counts) == len(own), set(own)
    assert not any(stack.has("<truncated>") for stack in trace.samples_in("burn"))
    in_call = [stack for stack in trace.samples if "fileno" in stack[-1].name]
    assert len(in_call) >= 20 and all(stack.has("main", "through_plt") for stack in in_call)
    assert not [stack for stack in trace.samples_in("through_plt")
                if stack[-1].name.startswith("frame_kinds+")]

    waits = by("reason", reversed(analysis(box)["blocked"]))
    assert waits["sleep"]["line"] == line_of("frame_kinds.c", "sleep")
    assert waits["lock"]["line"] == line_of("frame_kinds.c", "lock")


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_the_body_of_a_parallel_region_has_its_functions_name(box, launch, compiler):
    program = box.compile("omp_paths", "-O2", compiler=compiler)
    samples = launch(program, env={"OMP_WAIT_POLICY": "passive"}).trace.samples_in("kernel")
    parallel = f"!$omp parallel @omp_paths.c:{line_of('omp_paths.c', 'solve')}"
    assert len(samples) >= 50
    assert all(stack.has("solve", parallel, "solve", "kernel") for stack in samples)


def test_the_dynamic_linker_has_its_callers(box, launch):
    """With this variable, each call through the PLT looks its function up again."""
    program = box.compile("lazy_calls")
    samples = launch(program, env={"LD_BIND_NOT": "1"}, options={"frequency": 4000}).trace.samples
    binding = [stack for stack in samples if stack.has("call_often")]
    assert len([stack for stack in binding if stack[-1].name != "call_often"]) > len(samples) / 2
    assert {tuple(name for name in stack.names if name in ("_start", "main", "call_often"))
            for stack in binding} == {("_start", "main", "call_often")}


def longest_wait(trace):
    return max(trace.threads[0].instances, key=lambda wait: wait.duration).stack


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_a_wait_in_a_leaf_has_its_own_callers_and_no_earlier_ones(box, launch, compiler):
    stack = longest_wait(launch(box.compile("wait_in_leaf", compiler=compiler)).trace)
    assert stack.has("_start") and stack.has("main", "outer"), stack.names
    assert not stack.has("earlier")


def test_a_thread_that_waits_in_clone_is_not_the_new_one(box, launch):
    stack = longest_wait(launch(box.compile("slow_spawn")).trace)
    # On Arm, nothing leads to the frame of the function that calls clone; see docs/platforms.md.
    is_marked = box.machine.architecture == "aarch64" and stack.has("<truncated>")
    assert is_marked or (stack.has("_start") and stack.has("main")), stack.names
