"""What lo2s-report and lo2s-merge make of accelerators. The page's test is with the others."""
import json

import otf2
import pytest

from device_traces import (GPU, MIB, MS, SAXPY, SECOND, US, at_line, made_up_run, through_stubs,
                           write_pipeline)
from harness import ROOT, line_of
from reports import analysis, by, report
from traces import run_check


def rows(table, *keys):
    return [tuple(row[key] for key in keys) for row in table]


def findings(box):
    return rows(analysis(box)["findings"], "kind", "line", "cost")


@pytest.fixture
def pipeline(box):
    write_pipeline(box.folder / "trace")
    return box


def test_device_use_counts_overlaps_once(pipeline):
    gpu, sampled = analysis(pipeline)["accelerators"]["devices"]
    assert gpu == dict(name=GPU, host="node", processes=1, streams=2, time=1, share=0.46, busy=0.46,
                       kernel_time=0.35, transfer_time=0.16, kernels=3, transfers=3, gaps=2,
                       gap_time=0.35, longest_gap=0.2, samples=0)
    assert (sampled["name"], sampled["samples"], sampled["share"]) == ("VE 0", 4, None)


def test_tables_lead_to_the_users_lines(pipeline):
    tables = analysis(pipeline)["accelerators"]
    assert rows(tables["kernels"], "name", "count", "time", "mean", "longest", "function",
                "line") == [(SAXPY, 2, 0.3, 0.15, 0.2, "step", 20),
                            ("reduce", 1, 0.1, 0.1, 0.1, "", 0)]
    assert rows(tables["kernel_lines"], "line", "time") == [(20, 0.2), (0, 0.1), (21, 0.1)]
    assert rows(tables["transfers"], "name", "bytes", "time", "bandwidth", "line") == [
        ("copy host to device", 100 * MIB, 0.1, 1000 * MIB, 10),
        ("copy device to host", MIB, 0.05, 20 * MIB, 30), ("fill", 0, 0.01, None, 0)]
    assert rows(tables["gaps"], "name", "line", "time") == [(SAXPY, 21, 0.2), ("fill", 0, 0.15)]
    assert rows(tables["calls"], "name", "line", "time") == [
        ("cudaMemcpy", 30, 0.15), ("cudaMemcpy", 10, 0.01), ("cudaLaunchKernel", 21, 0.002),
        ("cudaLaunchKernel", 20, 0.001)]
    assert rows(tables["functions"], "name", "samples", "time", "line") == [
        ("solve", 3, 0.015, 4), ("pack", 1, 0.005, 9)]


def test_devices_stay_out_of_the_hosts_figures(pipeline):
    found = analysis(pipeline)
    assert rows(found["threads"], "name", "samples") == [("app (7)", 10)]
    assert (found["samples"], found["sample_event"], found["cpu_time"]) == (10, "cpu-clock", 0.01)
    assert rows(found["functions"], "name") == [("main",)]
    assert found["findings"] == []
    of_thread = analysis(pipeline, "--thread", 7)["accelerators"]
    assert (of_thread["devices"], len(of_thread["calls"])) == ([], 4)


def test_text(pipeline):
    lines = [" ".join(line.split()) for line in report(pipeline).splitlines()]
    for line in (f"46.0% 350 ms 160 ms 350 ms {GPU}", "4 samples VE 0",
                 "300 ms 2 150 ms 200 ms ns::saxpy<float> app.cu:20",
                 "100 ms 1 100 ms 100 ms reduce", "50.0 ms 1 1.00 MiB 20.0 MiB app.cu:30 main",
                 "150 ms 1 150 ms 150 ms cudaMemcpy app.cu:30", "15.0 ms 75.0% 3 solve ve.c:4"):
        assert line in lines


def test_one_sample_is_singular(pipeline):
    assert " 1 sample   VE 0\n" in report(pipeline, "--from", 0.512)


def test_a_window_cuts_activities_but_not_their_bandwidth(pipeline):
    tables = analysis(pipeline, "--from", 0.19, "--to", 0.8)["accelerators"]
    assert rows(tables["devices"][:1], "time", "busy", "gap_time") == [(0.61, 0.36, 0.2)]
    assert rows(tables["transfers"], "time", "bandwidth") == [(0.05, 20 * MIB), (0.01, None)]


def test_without_lines_the_function_is_named(box):
    with made_up_run(box.folder / "trace") as run:
        call = run.call("cudaLaunchKernel", through_stubs(0))
        run.visit(run.stream("stream 7"), run.kernel(SAXPY, call), 0, MS)
    assert rows(analysis(box)["accelerators"]["kernels"], "function", "line") == [("step", 0)]


def test_processes_share_a_device(box):
    with made_up_run(box.folder / "trace") as run:
        other = run.stream("stream 7", group="CUDA device 1", creator=run.add_process("other"))
        run.visit(run.stream("stream 7"), run.kernel("k", run.root), 0, 200 * MS)
        run.visit(other, run.kernel("k", run.root), 100 * MS, 300 * MS)
    assert rows(analysis(box)["accelerators"]["devices"], "processes", "busy") == [(2, 0.3)]


@pytest.mark.parametrize("computes, line", [(True, 12), (False, 20)])
def test_an_idle_device_leads_to_the_hosts_work_or_else_the_launch(box, computes, line):
    with made_up_run(box.folder / "trace") as run:
        stream = run.stream("stream 7")
        kernel = run.kernel(SAXPY, run.call("cudaLaunchKernel", through_stubs(20)))
        for start in 0, 300:
            run.visit(stream, kernel, start * MS, (start + 100) * MS)
        run.visit(stream, kernel, 500 * MS, 510 * MS)
        for time in range(101 if computes else 511, 1000):
            run.sample(run.thread, run.context(at_line(12 if time < 300 else 13)), time * MS + 1)
    assert findings(box) == [("idle_device", line, 0.3)]


def test_preemption_does_not_hide_the_work_that_a_device_waits_for(box):
    with made_up_run(box.folder / "trace") as run:
        stream = run.stream("stream 7")
        kernel = run.kernel(SAXPY, run.call("cudaLaunchKernel", through_stubs(20)))
        for start in 0, 900:
            run.visit(stream, kernel, start * MS, (start + 100) * MS)
        run.sample(run.thread, run.context(at_line(11)), 99 * MS)
        run.visit(run.thread, run.state("<preempted>"), 110 * MS, 700 * MS)
        for time in range(701, 900):
            run.sample(run.thread, run.context(at_line(12)), time * MS)
    assert findings(box) == [("idle_device", 12, 0.8)]


@pytest.mark.parametrize("kernel_start, expected", [(400, [("heavy_transfers", 10, 0.4)]),
                                                    (100, [])])
def test_transfers_count_unless_kernels_hide_them(box, kernel_start, expected):
    with made_up_run(box.folder / "trace") as run:
        copy = run.transfer("copy host to device", run.call("cudaMemcpy", at_line(10)))
        run.visit(run.stream("stream 7"), copy, 0, 400 * MS, MIB)
        run.visit(run.stream("stream 8"), run.kernel("k", run.root), kernel_start * MS,
                  (kernel_start + 200) * MS)
    assert findings(box) == expected


@pytest.mark.parametrize("count, length, expected", [
    (2001, 2 * US, [("tiny_kernels", 20, 0.1)]), (2001, 60 * US, []),
    (1, 600 * MS, [("dominant_kernel", 20, 0.6)]), (1, 400 * MS, [])])
def test_kernels_too_small_or_dominant(box, count, length, expected):
    with made_up_run(box.folder / "trace") as run:
        stream = run.stream("stream 7")
        kernel = run.kernel(SAXPY, run.call("cudaLaunchKernel", through_stubs(20)))
        for start in range(0, count * (length + 50 * US), length + 50 * US):
            run.visit(stream, kernel, start, start + length)
    assert findings(box) == expected


def test_scorep_streams(box):
    with otf2.writer.open(str(box.folder / "trace"), timer_resolution=SECOND) as trace:
        define = trace.definitions
        node = define.system_tree_node("n1", class_name="node")
        process = define.location_group("MPI Rank 2", system_tree_parent=node)
        context = define.location_group(
            "CUDA Context 1", location_group_type=otf2.LocationGroupType.ACCELERATOR,
            system_tree_parent=define.system_tree_node("CUDA Device 0", parent=node),
            creating_location_group=process)
        thread = trace.event_writer("Master thread", group=process)
        stream = trace.event_writer_from_location(define.location(
            "CUDA[0:7]", type=otf2.LocationType.ACCELERATOR_STREAM, group=context))
        for writer, name, role, start, end in [
                (thread, "cudaDeviceSynchronize", otf2.RegionRole.WRAPPER, 0, 1000),
                (stream, "COMPUTE IDLE", otf2.RegionRole.ARTIFICIAL, 0, 700),
                (stream, "k", otf2.RegionRole.FUNCTION, 700, 1000)]:
            region = define.region(name, region_role=role, paradigm=otf2.Paradigm.CUDA)
            writer.enter(start * MS, region)
            writer.leave(end * MS, region)
    found = analysis(box, "--rank", 2)
    tables = found["accelerators"]
    assert rows(tables["devices"], "name", "host", "share") == [("CUDA Device 0", "n1", 0.3)]
    assert rows(tables["kernels"] + tables["calls"], "name", "time") == [
        ("k", 0.3), ("cudaDeviceSynchronize", 1)]
    assert rows(found["functions"], "name") == [("cudaDeviceSynchronize",)]


def test_folded_counts_device_time_in_the_hosts_samples(pipeline):
    counts = dict(line.rsplit(" ", 1) for line in report(pipeline, "-f", "folded").splitlines())
    stubs = ";".join(frame[0] for frame in through_stubs(0))
    assert counts == {"main": "10", f"[{GPU}];{stubs};cudaLaunchKernel;{SAXPY}": "300",
                      f"[{GPU}];reduce": "100", f"[{GPU}];fill": "10",
                      f"[{GPU}];main;cudaMemcpy;copy host to device": "100",
                      f"[{GPU}];main;cudaMemcpy;copy device to host": "50",
                      "[VE 0];solve": "15", "[VE 0];pack": "5"}


def test_a_streams_slices_are_its_activities_alone(pipeline):
    events = json.loads(report(pipeline, "-f", "perfetto"))["traceEvents"]
    [stream] = [event["tid"] for event in events
                if event["ph"] == "M" and event["args"]["name"] == "CUDA device 0 stream 8"]
    assert [(event.get("name"), event["ts"] / 1000, event["args"].get("bytes"))
            for event in events if event["tid"] == stream and event["ph"] != "M"] == [
        ("copy host to device", 100, 100 * MIB), (None, 200, None),
        ("copy device to host", 700, MIB), (None, 750, None), ("fill", 900, None),
        (None, 910, None)]
    report(pipeline, "-f", "otf2-regions", "-o", "plain")
    assert (analysis(pipeline, trace="plain")["accelerators"]["devices"][0]
            == analysis(pipeline)["accelerators"]["devices"][0])


def test_a_merge_keeps_each_hosts_devices(box):
    for rank, host in enumerate(("a", "a", "b")):
        write_pipeline(box.folder / f"rank{rank}", host=host, rank=rank)
    result = box.run(box.launcher.with_name("lo2s-merge"), "-o", "trace", "rank0", "rank1", "rank2")
    assert result.status == 0, result.stderr
    with otf2.reader.open(str(box.folder / "trace/traces.otf2")) as reader:
        defined = reader.definitions
        assert [(group.name, group.creating_location_group.name)
                for group in defined.location_groups
                if group.location_group_type == otf2.LocationGroupType.ACCELERATOR] == [
            pair for rank in range(3) for pair in (
                (f"rank {rank}: CUDA device 0", f"rank {rank}: app"), ("VE 0", "system"))]
    assert run_check("otf2-print", "-G", box.folder / "trace/traces.otf2").count(
        "Domain: ACCELERATOR_DEVICE") == 4
    found = analysis(box)
    tables = found["accelerators"]
    assert rows(tables["devices"], "host", "name", "busy", "kernels", "samples") == [
        ("a", GPU, 0.46, 6, 0), ("a", "VE 0", 0, 0, 8), ("b", GPU, 0.46, 3, 0),
        ("b", "VE 0", 0, 0, 4)]
    assert tables["transfers"][0]["bytes"] == 300 * MIB
    assert (found["cpu_time"], tables["functions"][0]["time"]) == (0.03, 0.045)
    assert rows(found["ranks"], "rank", "threads") == [(0, 1), (1, 1), (2, 1)]
    assert rows(analysis(box, "--rank", 1)["accelerators"]["devices"], "host", "kernels") == [
        ("a", 3)]
    assert f"{GPU} on b" in report(box)


def replay(launch, scenario):
    launch(launch.box.compile("device_replay", f"-I{ROOT}"), scenario, options={"accel": "openmp"})


def test_a_recording_before_and_after_a_merge(box, launch):
    replay(launch, "mixed")
    found = analysis(box)
    tables = found["accelerators"]
    assert len(found["threads"]) == 1
    assert rows(tables["devices"], "name", "busy", "kernels", "transfers") == [
        ("OpenMP device 0", 5e-6, 4, 0), ("Replayer at slot 3", 1e-8, 0, 1)]
    assert by("name", tables["kernels"])["early"]["line"] == line_of("device_replay.c", "submit")
    assert rows(tables["calls"], "name", "count", "function") == [("submit", 2, "launch")]
    assert box.run(box.launcher.with_name("lo2s-merge"), "-o", "merged", "trace").status == 0
    assert [[each.attributes for each in stream.instances] for stream in box.trace().streams] == [
        [each.attributes for each in stream.instances] for stream in box.trace("merged").streams]


def test_a_pause_is_no_gap(box):
    with made_up_run(box.folder / "trace") as run:
        run.visit(run.thread, run.state("<paused>"), 150 * MS, 750 * MS)
        stream = run.stream("stream 7")
        for start in 0, 800:
            run.visit(stream, run.kernel("k", run.root), start * MS, (start + 100) * MS)
    assert rows(analysis(box)["accelerators"]["devices"], "time", "share", "gap_time") == [
        (0.4, 0.5, 0.1)]
