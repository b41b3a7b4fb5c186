"""OpenMP offload, on LLVM 19's real runtime. Its devices are the host's processors."""
import shutil
from pathlib import Path

import pytest

from devices import activities, check_row
from harness import PROGRAMS, line_of
from runs import lost

OPTIONS = {"accel": "openmp"}
OUTPUT = "2 1\n"


@pytest.fixture(scope="session")
def runtime(pytestconfig, public_folder):
    """Its packages conflict with the default clang's, so scripts/test only unpacks them."""
    for root in Path(pytestconfig.getoption("build_dir")) / "llvm-19", Path("/"):
        folder = root / "usr/lib/llvm-19/lib"
        if (folder / "libomptarget.so").exists() and shutil.which("clang-19"):
            return folder if root == Path("/") else Path(
                shutil.copytree(folder, public_folder / "llvm-19", symlinks=True))
    pytest.skip("needs clang-19 and its libomptarget; scripts/test provides them")


def build(box, runtime, *flags):
    return box.compile("omp_offload", "-fopenmp-targets=x86_64-pc-linux-gnu", f"-L{runtime}",
                       f"-I{runtime}/clang/19/include", f"-Wl,-rpath,{runtime}", *flags,
                       compiler="clang-19")


def named(construct, mark):
    return f"!$omp {construct} @omp_offload.c:{line_of('omp_offload.c', mark)}"


def work_of(trace):
    return [(each.stream, each.name, each.bytes) for each in activities(trace)]


EXPECTED = [
    ("OpenMP device 0 stream 0", "copy host to device", 8000),
    *[("OpenMP device 0 stream 0", named("target", "kernel"), None)] * 3,
    ("OpenMP device 0 stream 0", "copy device to host", 80),
    ("OpenMP device 0 stream 0", "copy device to host", 4000),
    ("OpenMP device 1 stream 0", "copy host to device", 4),
    ("OpenMP device 1 stream 0", named("target", "nowait"), None),
    ("OpenMP device 1 stream 0", "copy device to host", 4),
    ("OpenMP device 2 stream 0", "copy host to device", 64)]


@pytest.mark.parametrize("flags", [("-O0",), ("-O2", "-Wl,-z,now")])
def test_kernels_and_copies(box, record, runtime, flags):
    result = record(build(box, runtime, *flags), options=OPTIONS)
    assert result.stdout == OUTPUT
    assert work_of(result.trace) == EXPECTED
    assert result.trace.streams[1].time_in("!$omp target") >= 0.05
    assert lost(result.trace) == 0 and "--accel" not in result.stderr


def test_each_activity_lies_in_the_call_that_caused_it(box, launch, runtime):
    trace = launch(build(box, runtime, "-O0"), options=OPTIONS).trace
    calls = {call.attributes["correlation"]: call
             for call in trace.regions("!$omp target") + trace.regions("omp_target")}
    assert [calls[number].name for number in sorted(calls)] == [
        named("target enter data", "enter"), *[named("target", "kernel")] * 3,
        named("target update", "update"), named("target exit data", "exit"),
        named("target", "nowait"), "omp_target_alloc", "omp_target_memcpy", "omp_target_free"]
    for activity in (each for stream in trace.streams for each in stream.instances):
        call = calls[activity.attributes["correlation"]]
        assert activity.stack[:-1] == call.stack
        assert call.start < activity.start
        assert activity.start + activity.duration < call.start + call.duration
    kernel = trace.streams[0].regions("!$omp target")[0].stack
    assert kernel.has("main", "solve")
    assert kernel[-1][1:] == (str(PROGRAMS / "omp_offload.c"), line_of("omp_offload.c", "kernel"))
    copy = trace.streams[2].instances[0].stack
    assert copy.frame("copy_by_hand").line == line_of("omp_offload.c", "memcpy")


def test_hidden_helpers_are_no_team_of_the_program(box, launch, runtime):
    trace = launch(build(box, runtime, "-O0"), options=OPTIONS).trace
    assert {each.name for each in trace.regions("!$omp parallel")} == {
        named("parallel", "parallel")}
    assert trace.counts["forks"] == 1
    assert all("!$omp parallel" in " ".join(each.stack.names)
               for each in trace.regions("!$omp implicit barrier"))


def test_a_program_without_lines_and_without_other_openmp(box, launch, runtime):
    result = launch(build(box, runtime, "-g0"), options=OPTIONS | {"no-openmp": True})
    assert [name for _, name, _ in work_of(result.trace)] == [
        name.partition(" @")[0] for _, name, _ in EXPECTED]
    assert result.trace.counts["forks"] == 0


def test_nothing_without_the_option(box, launch, runtime):
    result = launch(build(box, runtime, "-O0"), env={"LD_LIBRARY_PATH": runtime})
    assert result.stdout == OUTPUT
    assert not result.trace.streams and not result.trace.regions("!$omp target")


@pytest.mark.parametrize("older", [False, True])
def test_the_programs_own_tool_loses_nothing(box, launch, runtime, older):
    tool = box.compile("omp_target_tool", *["-DOLDER"] * older, compiler="clang")
    result = launch(build(box, runtime, "-O0"), options=OPTIONS,
                    env={"OMP_TOOL_LIBRARIES": tool})
    assert result.stdout == OUTPUT + "7 constructs\n"
    assert work_of(result.trace) == ([] if older else EXPECTED)
    assert ("own OMPT tool takes the target callbacks" in result.stderr) == older


def test_a_runtime_that_does_not_report(box, launch):
    assert check_row(box, "--accel openmp") == (True, "")
    result = launch(box.compile("parallel"), options=OPTIONS)
    assert "--accel openmp: no activity of a device was recorded; that takes" in result.stderr
