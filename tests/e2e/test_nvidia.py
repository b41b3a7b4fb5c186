"""--accel nvidia: against stand-ins for the driver and CUPTI, and on a GPU where there is one."""
import re
import signal
import subprocess
import warnings
from pathlib import Path

import pytest

from devices import activities, check_row
from hardware import Machine
from harness import PROGRAMS, ROOT, line_of
from host import has_nvidia_gpu, needs_library
from runs import lost

SUBJECT = "--accel nvidia"
OPTIONS = {"accel": "nvidia"}
ONLY_AT_EXIT = {"readout-interval": 3600_000}
WHOLE = [("CUDA device 0 stream 7", "whole", 10, 20, None)]
SKIPPED = 77


@pytest.fixture(scope="session")
def toolkit(pytestconfig):
    """The paths that CMake has found."""
    needs_library("cupti")
    cache = (Path(pytestconfig.getoption("build_dir")) / "CMakeCache.txt").read_text()
    found = dict(re.findall(r"^(CU(?:DA|PTI)_\w+):\w*PATH=(.*)", cache, re.M))
    return found | {"flags": [f"-I{ROOT}", f"-I{found['CUPTI_INCLUDE_DIR']}",
                              f"-I{found['CUDA_INCLUDE_DIR']}"]}


@pytest.fixture(scope="session")
def stand_ins(toolkit, public_folder):
    """Holds driver/libcuda.so.1 and cupti/libcupti.so.13."""
    folder, sources = public_folder / "cuda", ROOT / "tests/stand_ins/cuda"
    driver = folder / "driver/libcuda.so.1"
    for library, inputs in ((driver, [sources / "driver.c"]),
                            (folder / "cupti/libcupti.so.13", [*sources.glob("cupti*.c"), driver])):
        library.parent.mkdir(parents=True)
        subprocess.run(["gcc", "-O1", "-g", "-D_GNU_SOURCE", "-shared", "-fPIC", "-pthread",
                        f"-Wl,-soname,{library.name}", *toolkit["flags"], *inputs, "-o", library],
                       check=True)
    return folder


class Node(Machine):
    """Has one GPU, and the stand-ins on its library path."""

    def __init__(self, box, toolkit, stand_ins):
        super().__init__(box)
        self.put({"dev/nvidia0": ""})
        self.driver, self.cupti = stand_ins / "driver", stand_ins / "cupti"
        self.env = {"LD_LIBRARY_PATH": f"{self.driver}:{self.cupti}"}
        self.program = self.compile("cuda_replay", *toolkit["flags"],
                                    str(self.driver / "libcuda.so.1"))

    def start(self, *command, env=None, **popen):
        return super().start(*command, env=self.env | (env or {}), **popen)

    def replay(self, scenario, mode="launcher", options=None, **keywords):
        result = self.recorder(mode)(self.program, scenario, options=OPTIONS | (options or {}),
                                     **keywords)
        return result, activities(result.trace, int(result.stdout))


@pytest.fixture
def node(box, toolkit, stand_ins):
    return Node(box, toolkit, stand_ins)


def calls(thread):
    return [each.name for each in thread.regions("cu")]


@pytest.mark.parametrize("mode", ["preload", "launcher"])
def test_the_trace_holds_what_cupti_reports(node, mode):
    result, found = node.replay("mixed", mode)
    copies = ["copy", "copy host to device", "copy device to host", "copy host to device",
              "copy device to host", *["copy within device"] * 4, "copy within host",
              "copy between devices"]
    transfers = {10 * direction: name for direction, name in enumerate(copies)}
    transfers |= {200: "copy between devices", 300: "fill"}
    assert found == [
        ("CUDA device 0 stream 7", "scale(float*, int)", 1000, 2000, None),
        ("CUDA device 0 stream 7", "node_a", 3000, 4000, None),
        ("CUDA device 0 stream 7", "node_b", 4000, 4500, None),
        ("CUDA device 0 stream 8", "from_thread", 1500, 2500, None),
        *[("CUDA device 1 stream 3", name, at, at + 5, 1000 + at)
          for at, name in transfers.items()]]
    assert {stream.process.system_tree_parent.name for stream in result.trace.streams} == {
        "Stand-in 59 at 0000:3B:00.0", "Stand-in 60 at 0000:3C:00.0"}
    assert lost(result.trace) == 0 and SUBJECT not in result.stderr


def test_each_activity_hangs_below_its_outermost_call(node):
    trace = node.replay("mixed")[0].trace
    assert [calls(thread) for thread in trace.threads if calls(thread)] == [
        ["cudaLaunchKernel", "cudaGraphLaunch", *["cudaMemcpy"] * 11, "cudaMemcpyPeer",
         "cudaMemset", "cudaDeviceSynchronize"], ["cuLaunchKernel"]]
    by_correlation = {call.attributes["correlation"]: call for call in trace.regions("cu")}
    for stream in trace.streams:
        for each in stream.instances:
            assert each.stack[:-1] == by_correlation[each.attributes["correlation"]].stack
    stack = trace.streams[0].instances[0].stack
    assert stack.names[-5:-1] == ["main", "mixed", "launch", "cudaLaunchKernel"]
    assert stack.frame("mixed").line == line_of("cuda_replay.c", "launch")


@pytest.mark.parametrize("options", [ONLY_AT_EXIT, {"readout-interval": 1}])
def test_two_threads_fill_several_buffers(node, options):
    result, found = node.replay("many", options=options)
    assert found == [(f"CUDA device 0 stream {stream}", "k", 10 * i, 10 * i + 7, None)
                     for stream in (1, 2) for i in range(2000)]
    assert len(result.trace.regions("cudaLaunchKernel")) == 4000 and lost(result.trace) == 0


@pytest.mark.parametrize("scenario, count, causes", [
    ("lossy", 5 + 1, ["dropped records", "without sound times"]),
    ("unreadable", 2, ["the last activity of the devices is missing"])])
def test_losses_are_counted(node, scenario, count, causes):
    result, found = node.replay(scenario)
    assert (found, lost(result.trace)) == (WHOLE, count)
    assert all(cause in result.stderr for cause in causes)


def test_a_kill_loses_only_what_the_last_flush_left(node):
    result, found = node.replay("killed", status=-signal.SIGKILL)
    assert (found, lost(result.trace)) == (WHOLE, 2)


@pytest.mark.parametrize("scenario, status", [
    ("reset", -signal.SIGKILL), ("forks", 0), ("main_leaves", 0)])
def test_activity_arrives_once_however_the_process_goes_on(node, scenario, status):
    result, found = node.replay(scenario, options=ONLY_AT_EXIT, status=status)
    assert (found, lost(result.trace)) == (WHOLE, 0)


def test_the_flushing_threads_of_two_vendors_let_the_program_end(node, toolkit):
    node.put({"dev/kfd": "", "rocm/lib/librocprofiler-sdk.so": ""})
    node.path("dev/kfd").chmod(0o666)
    node.program = node.compile("cuda_replay", *toolkit["flags"], "-rdynamic",
                                str(node.driver / "libcuda.so.1"), str(PROGRAMS / "hip_at_start.c"),
                                str(ROOT / "tests/stand_ins/rocprofiler.c"))
    result, found = node.replay("main_leaves", options={"accel": "nvidia,amd"},
                                env={"ROCM_PATH": node.path("rocm")})
    assert (found, lost(result.trace)) == (WHOLE, 0)
    assert len(result.trace.regions("hipDeviceSynchronize")) == 1


@pytest.mark.parametrize("scenario, env, count, cause", [
    ("subscribes", {}, 0, "MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED; it serves one tool at a time"),
    ("takes_over", {}, 1, "switch off the program's own profiler"),
    ("mixed", {"REFUSED_KIND": 10}, 0, "a process is not recorded, as CUPTI answers")])
def test_without_cupti_the_program_runs_on_and_the_summary_says_why(node, scenario, env, count,
                                                                    cause):
    result, found = node.replay(scenario, env=env)
    assert (found, lost(result.trace)) == ([], count)
    assert cause in result.stderr


def test_a_fatal_error_of_cupti_is_reported(node, toolkit):
    if "STATE_FATAL" not in Path(toolkit["CUPTI_INCLUDE_DIR"], "cupti_callbacks.h").read_text():
        pytest.skip("needs a CUPTI that tells of fatal errors")
    result, found = node.replay("fatal", options=ONLY_AT_EXIT)
    assert (found, lost(result.trace)) == ([], 1)
    assert "the recording of the devices ended early" in result.stderr


def test_a_refused_kind_leaves_the_others(node):
    result, found = node.replay("mixed", env={"REFUSED_KIND": 2})
    assert len(found) == 16 and "fills are not recorded" in result.stderr


def test_the_programs_own_cupti_is_preferred_and_its_version_checked(node):
    own = node.folder / "libcupti-1a2b3c.so.14"
    own.write_bytes((node.cupti / "libcupti.so.13").read_bytes())
    subprocess.run(["patchelf", "--set-soname", own.name, own], check=True)
    script = f'LD_PRELOAD="$LD_PRELOAD:{own}" DRIVER_VERSION=9000 exec "$0" mixed'
    trace = node.recorder()("sh", "-c", script, node.program, options=OPTIONS).trace
    assert len(activities(trace)) == 17
    result = node.recorder()("sh", "-c", f"CUPTI_VERSION=140000 {script}", node.program,
                             options=OPTIONS | {"output-trace": "newer"})
    assert not result.trace.streams and "version 140000 are unknown" in result.stderr


def test_the_library_is_inert_in_a_process_that_is_not_recorded(node):
    library = node.library.with_name("liblo2s_cupti.so")
    result = node.run(node.program, "mixed", env={"CUDA_INJECTION64_PATH": library})
    assert (result.status, result.stdout, result.stderr) == (0, "0\n", "")
    exported = subprocess.check_output(["nm", "-D", "--defined-only", library], text=True)
    assert exported.split()[2:] == ["InitializeInjection"]
    assert "libcu" not in subprocess.check_output(["ldd", library], text=True)


def assert_refused(machine, cause):
    is_usable, remark = check_row(machine, SUBJECT)
    assert not is_usable and cause in remark
    assert f"cannot use {SUBJECT}: {remark}" in machine.refusal("--accel", "nvidia")


@pytest.mark.parametrize("env, cause", [
    ({"LD_LIBRARY_PATH": "broken"}, "there is no NVIDIA driver"),
    ({"DRIVER_VERSION": 0}, "take the toolkit's stubs out"),
    ({"DRIVER_VERSION": 10020}, "there is no libcupti for a driver of CUDA 10"),
    ({"CUPTI_VERSION": 17}, "version 17 are unknown"),
    ({"CUDA_INJECTION64_PATH": "/other.so"}, "loads another tool")])
def test_the_error_and_check_name_what_is_missing(node, env, cause):
    assert check_row(node, SUBJECT) == (True, "")
    node.put({"broken/libcuda.so.1": ""})
    (node.folder / "broken").symlink_to(node.path("broken"))
    node.env |= env
    assert_refused(node, cause)


def test_without_a_device_or_the_feature(box):
    if list(Path("/proc/driver/nvidia/gpus").glob("*")):
        pytest.skip("needs a machine without a GPU")
    is_built = "+cupti" in box.run(box.launcher, "-V").stdout
    assert_refused(Machine(box), "no NVIDIA device" if is_built else "built without CUPTI")


def test_the_real_cupti_is_found_and_has_every_function(node):
    """It cannot work with the stand-in for the driver."""
    node.env = {"LD_LIBRARY_PATH": node.driver}
    result, found = node.replay("mixed")
    assert not found and "a process is not recorded, as CUPTI answers CUPTI_ERROR" in result.stderr


def test_the_choice_among_the_real_cuptis_functions(box, toolkit):
    library = Path(toolkit["CUPTI_LIBRARY"])
    program = box.compile("cuda_call_roles", *toolkit["flags"], str(library),
                          f"-Wl,-rpath,{library.parent}",
                          str(ROOT / "preload/gpu/nvidia/call_roles.c"))
    roles = dict(map(str.split, box.run(program).stdout.splitlines()))
    expected = {
        "launch": "cudaLaunchKernel cudaLaunchKernelExC cudaLaunchCooperativeKernel "
                  "cudaGraphLaunch cuLaunchKernel cuLaunchKernelEx cuGraphLaunch",
        "transfer": "cudaMemcpy cudaMemcpyAsync cudaMemcpyToSymbol cudaMemcpyPeer cudaMemset2D "
                    "cuMemcpyHtoD cuMemsetD8Async",
        "other": "cudaMalloc cudaMallocManaged cudaFree cudaHostAlloc cudaDeviceSynchronize "
                 "cudaStreamSynchronize cudaLaunchHostFunc cuMemAlloc cuMemFree cuCtxSynchronize",
        "reset": "cudaDeviceReset cuCtxDestroy",
        "ignored": "cudaGetLastError cudaSetDevice cudaEventRecord cudaStreamQuery cuInit "
                   "cudaGraphAddMemcpyNode cuMemGetAllocationGranularity cuCtxGetCurrent"}
    for role, names in expected.items():
        assert {name: roles[name] for name in names.split()} == dict.fromkeys(names.split(), role)


def test_on_a_gpu(launch, toolkit):
    box, program = launch.box, launch.box.folder / "cuda_real"
    if not has_nvidia_gpu():
        pytest.skip("needs an NVIDIA GPU")
    nvcc = Path(toolkit["CUDA_INCLUDE_DIR"]).with_name("bin") / "nvcc"
    if not nvcc.exists() and not (nvcc := Path(toolkit["CUDA_NVCC"])).exists():
        pytest.skip("needs nvcc")
    subprocess.run([nvcc, "-g", "-arch=native", PROGRAMS / "cuda_real.cu", "-o", program],
                   check=True)
    plain = box.run(program)
    if plain.status == SKIPPED:
        pytest.skip(plain.stdout.strip())
    result = launch(program, options=OPTIONS)
    *event_times, per_launch = map(float, result.stdout.split())
    done = sorted((each for stream in result.trace.streams for each in stream.instances),
                  key=lambda each: each.start)
    assert lost(result.trace) == 0
    moves = [each for each in done if {"cudaMemset", "cudaMemcpy"} & {*each.stack.names}]
    assert [(each.name, each.attributes.get("bytes")) for each in moves] == [
        ("fill", 1 << 20), ("copy host to device", 1 << 19), ("copy within device", 1 << 18),
        ("copy device to host", 1 << 17)]
    assert sum(each.name == "nothing()" for each in done) == 10001

    kernels = [each for each in done if each.name == "spin(long long)"][1:]
    calls = {call.attributes["correlation"]: call for call in result.trace.regions("cu")}
    waits = result.trace.regions("cudaEventSynchronize")
    for kernel, wait in zip(kernels, waits, strict=True):
        [caller] = [frame for frame in kernel.stack if frame.name.startswith("time_kernel")]
        assert caller.line == line_of("cuda_real.cu", "launch")
        assert calls[kernel.attributes["correlation"]].start - 1e-3 < kernel.start
        assert kernel.start + kernel.duration < wait.start + wait.duration + 1e-3
    # The events also span any delay of the launching thread, so only the best need be close.
    shares = [kernel.duration / time for kernel, time in zip(kernels, event_times, strict=True)]
    assert 0.95 < max(shares) < 1.01
    # Under pytest -n, only a warning of a test that passes reaches the terminal.
    warnings.warn(f"kernel times are {', '.join(f'{share:.4f}' for share in shares)} of the "
                  f"events'; a launch takes {per_launch * 1e6:.2f} us recorded and "
                  f"{float(plain.stdout.split()[-1]) * 1e6:.2f} us plain")
