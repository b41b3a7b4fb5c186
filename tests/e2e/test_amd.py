"""--accel amd, against a stand-in for rocprofiler-sdk, and on a GPU where there is one."""
import os
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

from devices import activities, check_row
from hardware import Machine
from harness import PROGRAMS, ROOT, line_of
from host import has_amd_gpu, has_file
from runs import lost

OPTIONS = {"accel": "amd"}
NO_FLUSH = {"readout-interval": 1_000_000}


@pytest.fixture(scope="session")
def rocm(public_folder):
    """Builds a ROCm folder that holds the stand-in of a version."""
    def build(version):
        folder = public_folder / f"rocm{version}"
        if not folder.exists():
            (folder / "lib").mkdir(parents=True)
            subprocess.run(["gcc", "-O1", "-g", "-shared", "-fPIC", f"-DVERSION={version}",
                            ROOT / "tests/stand_ins/rocprofiler.c", "-o",
                            folder / "lib/librocprofiler-sdk.so"], check=True)
        return folder
    return build


@pytest.fixture
def machine(box):
    machine = Machine(box)
    machine.put({"dev/kfd": ""})
    machine.path("dev/kfd").chmod(0o666)
    return machine


@pytest.fixture
def program(box, rocm):
    return box.compile("hip_replay", f"-L{rocm(10000)}/lib", "-lrocprofiler-sdk")


@pytest.fixture
def replay(machine, program, rocm):
    """Returns the result, and the activities with times in milliseconds."""
    def run(scenario, mode="launcher", version=10000, options=None, env=None, **keywords):
        env = {"LD_LIBRARY_PATH": rocm(version) / "lib", **(env or {})}
        result = machine.recorder(mode)(program, scenario, options=OPTIONS | (options or {}),
                                        env=env, **keywords)
        return result, [(each.stream, each.name, round(each.start / 1e6, 1),
                         round(each.end / 1e6, 1), each.bytes)
                        for each in activities(result.trace, int(result.stdout))]
    return run


@pytest.mark.parametrize("mode", ["preload", "launcher"])
@pytest.mark.parametrize("version", [500, 10000])
def test_the_trace_holds_what_was_replayed(replay, mode, version):
    result, found = replay("mixed", mode, version, NO_FLUSH)
    assert found == [
        ("AMD device 0 queue 0", "copy within device", 4, 5, 4 << 30),
        ("AMD device 0 queue 0", "copy between devices", 8, 9, 8 << 30),
        ("AMD device 0 queue 0", "copy within host", 12, 13, 12 << 30),
        ("AMD device 0 queue 1", "plain", 10, 12, None),
        ("AMD device 0 queue 1", "saxpy(float*)", 20, 22, None),
        ("AMD device 0 queue 1, lane 2", "saxpy(float*)", 11, 13, None),
        ("AMD device 1 queue 0", "copy host to device", 2, 3, 2 << 30),
        ("AMD device 1 queue 0", "copy device to host", 30, 31, 30 << 30),
        ("AMD device 1 queue 5", "<unnamed>", 5, 7, None)]
    trace = result.trace
    assert lost(trace) == 3 + 2 + 1
    assert "last activity" not in result.stderr
    assert {stream.process.name: stream.process.system_tree_parent.name
            for stream in trace.streams} == {"AMD device 0": "Instinct A at 0001:c1:01.1",
                                             "AMD device 1": "Instinct B at 0002:c2:02.2"}
    calls = trace.regions("hip")
    assert {call.name for call in calls} == {"hipLaunchKernel", "hipMemcpy", "hipMemsetAsync",
                                             "hipDeviceSynchronize"}
    assert len(calls) == 11
    kernel = trace.streams[1].instances[1]
    assert kernel.stack[:-1] == calls[0].stack
    assert kernel.stack.names[-5:-1] == ["main", "mixed", "kernel", "hipLaunchKernel"]
    assert kernel.stack.frame("mixed").line == line_of("hip_replay.c", "late launch")


def test_a_kill_loses_only_what_came_after_the_last_flush(replay):
    result, found = replay("killed", status=-signal.SIGKILL)
    assert found == [("AMD device 0 queue 1", "saxpy(float*)", 1, 3, None)]
    assert lost(result.trace) == 1 and "last activity" in result.stderr


def test_a_child_reports_its_own_activity_only(replay):
    result, found = replay("forks", options=NO_FLUSH)
    assert [each[0] for each in found] == ["AMD device 0 queue 1", "AMD device 1 queue 1"]
    assert lost(result.trace) == 0


@pytest.mark.parametrize("mode", ["preload", "launcher"])
def test_the_flushing_thread_takes_no_signal_and_ends_with_the_last_thread(replay, mode):
    assert len(replay("undisturbed", mode)[1]) == 3


def test_a_flush_that_hangs_does_not_hold_up_the_exit(replay):
    result, found = replay("hangs")
    assert found == [("AMD device 0 queue 1", "saxpy(float*)", 1, 3, None)]
    assert lost(result.trace) == 1 and "last activity" in result.stderr


@pytest.mark.parametrize("version, failing, words", [
    (400, "", "rocprofiler-sdk 0.4 is unknown"), (20100, "", "rocprofiler-sdk 2.1 is unknown"),
    (10000, "query_available_agents", "refuses to list the devices (status 16)"),
    (10000, "configure_buffer_tracing_service", "refuses to trace kernels"),
    (10000, "start_context", "refuses to start")])
def test_a_failure_leaves_the_program_unharmed(replay, version, failing, words):
    result, found = replay("mixed", version=version, env={"SDK_FAILS": f"rocprofiler_{failing}"})
    assert not found and words in result.stderr


def test_activity_is_recorded_without_the_calls(replay):
    result, found = replay(
        "mixed", env={"SDK_FAILS": "rocprofiler_iterate_callback_tracing_kind_operations"})
    assert len(found) == 9 and not result.trace.regions("hip")
    assert "the calls of HIP are missing" in result.stderr


def test_the_tool_stands_alone_and_is_idle_outside_a_run(box, program, rocm):
    tool = box.library.with_name("liblo2s_rocprofiler.so")
    assert box.run("nm", "-Dj", "--defined-only", tool).stdout == "rocprofiler_configure\n"
    assert all(name.startswith(("libc.", "libdl.", "libpthread."))
               for name in box.run("patchelf", "--print-needed", tool).stdout.split())
    result = box.run(program, "mixed",
                     env={"LD_LIBRARY_PATH": rocm(10000) / "lib", "ROCP_TOOL_LIBRARIES": tool})
    assert (result.status, result.stderr) == (0, "")


@pytest.mark.parametrize("mode", ["preload", "launcher"])
def test_beside_another_tool(replay, mode):
    assert len(replay("mixed", mode, env={"ROCP_TOOL_LIBRARIES": "libother.so"})[1]) == 9


@pytest.mark.parametrize("mode, words", [(None, "there is no /dev/kfd"), (0, "join its group"),
                                         (0o666, "librocprofiler-sdk.so is neither")])
def test_the_error_and_the_check_name_what_is_missing(machine, mode, words):
    if mode is None:
        machine.path("dev/kfd").unlink()
    else:
        machine.path("dev/kfd").chmod(mode)
    if mode and has_file("/opt/rocm*"):
        pytest.skip("needs a machine without ROCm")
    available, remark = check_row(machine, "--accel amd")
    assert not available and words in remark
    assert machine.refusal("--accel", "amd") == f"lo2s: error: cannot use --accel amd: {remark}\n"


def test_the_library_is_found_by_rocm_path(machine, rocm):
    assert check_row(machine, "--accel amd", env={"ROCM_PATH": rocm(10000)})[0]


def test_on_a_real_gpu(launch):
    env = {name: os.environ[name] for name in ("ROCM_PATH", "LD_LIBRARY_PATH")
           if name in os.environ}
    if not has_amd_gpu():
        pytest.skip("needs an AMD GPU")
    compiler = shutil.which("hipcc") or shutil.which(
        Path(env.get("ROCM_PATH", "/opt/rocm")) / "bin/hipcc")
    if not compiler:
        pytest.skip("needs hipcc")
    program = launch.box.folder / "saxpy"
    subprocess.run([compiler, "-O1", "-g", PROGRAMS / "hip_saxpy.hip", "-o", program], check=True)
    result = launch(program, options=OPTIONS, env=env)
    kernels = [each for stream in result.trace.streams for each in stream.regions("saxpy")]
    assert len(kernels) == 10 and all("main" in each.stack.names for each in kernels)
    assert 0 < sum(each.duration for each in kernels) * 1e3 <= float(result.stdout) * 1.05
    assert len(result.trace.regions("hipMemcpy")) == 2
    assert lost(result.trace) == 0
