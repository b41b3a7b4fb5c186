"""What all accelerators share, from their records to the trace. A test program makes them up."""
import json
import signal

import otf2
import pytest

from devices import activities
from harness import ROOT, line_of
from runs import lost

OPTIONS = {"accel": "openmp"}


def replay(record, scenario, options=None, **keywords):
    program = record.box.compile("device_replay", f"-I{ROOT}")
    result = record(program, scenario, options=OPTIONS | (options or {}), **keywords)
    return result, activities(result.trace, int(result.stdout))


def test_activity_keeps_its_times_and_overlaps_get_lanes(record):
    result, found = replay(record, "mixed")
    assert found == [("OpenMP device 0 stream 7", "early", 1000, 5000, None),
                     ("OpenMP device 0 stream 7", "late", 5000, 6000, None),
                     ("OpenMP device 0 stream 7, lane 2", "beside", 2000, 3000, None),
                     ("OpenMP device 0 stream 8", "other", 2000, 2000, None),
                     ("OpenMP device 3 stream 0", "copy device to host", 10, 20, 4096)]
    assert lost(result.trace) == 0
    assert "1 process, 1 thread" in result.stderr
    assert "4 kernels and 1 transfer on devices" in result.stderr


def test_a_device_is_a_group_of_its_process(launch):
    trace = replay(launch, "mixed")[0].trace
    groups = {stream.process.name: stream.process for stream in trace.streams}
    assert {name: group.system_tree_parent.name for name, group in groups.items()} == {
        "OpenMP device 0": "OpenMP device 0", "OpenMP device 3": "Replayer at slot 3"}
    for group in groups.values():
        assert group.location_group_type == otf2.LocationGroupType.ACCELERATOR
        assert group.creating_location_group == trace.threads[0].process
        assert group.system_tree_parent.class_name == "accelerator"


def test_a_forked_child_shares_its_parents_device(launch):
    result, found = replay(launch, "forked")
    assert [each.name for each in found] == ["of the parent", "of the child"]
    parent, child = (stream.process for stream in result.trace.streams)
    assert parent.creating_location_group != child.creating_location_group
    assert parent.system_tree_parent == child.system_tree_parent
    assert child.system_tree_parent.name == "Replayer"


def test_activity_hangs_below_the_call_that_launched_it(launch):
    trace = replay(launch, "mixed")[0].trace
    calls = trace.regions("submit")
    for call, kernel, mark in zip(calls, trace.streams[0].instances, ("first", "second"),
                                  strict=True):
        assert kernel.stack[:-1] == call.stack
        assert kernel.attributes["correlation"] == call.attributes["correlation"]
        assert call.stack.names[-4:] == ["main", "mixed", "launch", "submit"]
        assert call.stack.frame("mixed").line == line_of("device_replay.c", f"{mark} launch")
    inside = trace.samples_in("submit", "launch", "burn")
    assert len(inside) > 20
    assert all(stack.names.count("main") == 1 for stack in inside)


def test_activity_far_out_of_order_is_sorted(launch):
    result, found = replay(launch, "shuffled")
    assert found == [("OpenMP device 0 stream 0", "k", 10 * i, 10 * i + 7, None)
                     for i in range(40001)]
    assert lost(result.trace) == 0


def test_every_loss_is_counted(launch):
    result, found = replay(launch, "lossy")
    assert sorted(each.name for each in found) == ["piled"] * 64 + ["whole"]
    assert lost(result.trace) == 5 + 3 + 2
    for cause in "dropped records", "without sound times", "more than 64 activities overlapped":
        assert cause in result.stderr


def test_launches_that_a_kill_leaves_in_buffers_are_counted(launch):
    result, found = replay(launch, "killed", status=-signal.SIGKILL)
    assert [each.name for each in found] == ["delivered"] * 2
    assert lost(result.trace) == 3


def test_a_pause_goes_by_the_launch_or_else_by_the_start(launch):
    assert [each.name for each in replay(launch, "paused")[1]] == [
        "before", "launched before", "after"]


def test_streams_past_the_limit_share_a_location(launch):
    program = launch.box.compile("device_replay", f"-I{ROOT}")
    trace = launch(program, "many_streams", options=OPTIONS).trace
    names = [location.name for location in trace.definitions.locations]
    assert len(names) == 1 + 1024 + 1
    assert names[-1] == "OpenMP device 0 other streams"
    assert trace.counts["regions"] >= 1030 and lost(trace) == 0


@pytest.mark.as_root
def test_beside_system_mode(record):
    assert len(replay(record, "mixed", {"all-cpus": True})[1]) == 5


def test_the_port_is_closed_without_the_option(record):
    result = record(record.box.compile("device_replay", f"-I{ROOT}"), "mixed", status=3)
    assert not result.trace.streams


def test_a_run_without_activity_says_so(record):
    assert "--accel openmp: no activity of a device" in record("true", options=OPTIONS).stderr


@pytest.mark.parametrize("flags, env", [
    (["--accel", "OpenMP", "--accel=amd"], {}), (["--accel", " amd , openmp,"], {}),
    ([], {"LO2S_ACCEL": "AMD,openmp\r"}), (["--accel=amd,openmp"], {"LO2S_ACCEL": "nec"})])
def test_ways_to_name_accelerators(box, flags, env):
    result = box.run(box.launcher, "--dump-config", *flags, env=env)
    assert json.loads(result.stdout)["accel"] == ["amd", "openmp"]


@pytest.mark.parametrize("arguments, advice", [
    (["--accel", "nvida", "true"], "did you mean nvidia?"),
    (["--accel", "cuda", "true"], "give one of nvidia, amd, nec, openmp"),
    (["--accel", "openmp", "-a"], "let lo2s-run start that"),
    (["--accel", "openmp", "-p", "1"], "let lo2s-run start that")])
def test_refusals(box, arguments, advice):
    result = box.run(box.launcher, *arguments)
    assert result.status == 125 and advice in result.error_line()
