"""lo2s-merge: real ranks under Open MPI, and made-up traces whose clocks are known exactly."""
import os
import resource
import shutil
import subprocess
from collections import Counter

import _otf2
import otf2
import pytest

from device_traces import made_up_run
from host import has_library
from reports import analysis

MS, SECOND, HOUR = 10**6, 10**9, 3600 * 10**9
EPOCH = 1_700_000_000 * SECOND
BARRIER = 435 * SECOND


def program(box, name="lo2s-merge"):
    return box.launcher.with_name(name)


def merge(box, *inputs, output="merged", launcher=(), **keywords):
    result = box.run(*launcher, program(box), "-o", output, *inputs, **keywords)
    assert result.status == 0, result.stderr
    return box.trace(output)


def mpirun(box, ranks):
    if not shutil.which("mpirun") or not has_library("mpi"):
        pytest.skip("needs Open MPI, and a build with it")
    settings = dict(btl="self,vader", pml="ob1", oob_tcp_if_include="lo", plm="isolated",
                    mpi_yield_when_idle="1")
    return ["env", f"LD_PRELOAD={box.compile('loopback_only')}", "mpirun", "--allow-run-as-root",
            "--oversubscribe", "--bind-to", "none", "-n", ranks,
            *(word for setting in settings.items() for word in ("--mca", *setting)),
            "env", "-u", "LD_PRELOAD"]


def record_ranks(box, ranks, *wrapper):
    result = box.run(*mpirun(box, ranks), *wrapper, box.launcher, "-o", "rank{RANK}",
                     box.compile("merge_barrier", compiler="mpicc"))
    assert result.status == 0, result.stderr
    return [f"rank{rank}" for rank in range(ranks)]


def make_up(box, name, rank=None, host="node", offset=0, drift=0.0, step=0, creator="lo2s 0",
            extra=None, **properties):
    """Ten minutes of one thread, which enters `barrier` at the true time BARRIER."""
    def own(time):
        return SECOND + offset + time + round(drift * time * time / (600 * SECOND))
    pairs = [f"{own(time)}:{EPOCH + time - (step if time < 500 * SECOND else 0)}"
             for time in range(0, 601 * SECOND, 10 * SECOND)]
    properties = {"CLOCK_PAIRS": " ".join(pairs), "UNAME::NODENAME": host, "RANK": rank,
                  "LOST_EVENTS": 0, "EXIT_STATUS": 0, **properties}
    with otf2.writer.open(str(box.folder / name), timer_resolution=SECOND) as trace:
        _otf2.Archive_SetCreator(trace.handle, creator)
        for key, value in properties.items():
            if value is not None:
                _otf2.Archive_SetProperty(trace.handle, f"LO2S::{key}", str(value), True)
        define = trace.definitions
        machine = define.system_tree_node(host, class_name="machine")
        node = define.system_tree_node("app (7)", class_name="process", parent=machine)
        process = define.location_group("app", system_tree_parent=node)
        writer = trace.event_writer("app (7)", group=process)
        root = define.calling_context(define.region("thread"), None, None)
        barrier = define.calling_context(define.region("barrier"), None, root)
        groups = [define.group("", group_type=kind, paradigm=otf2.Paradigm.PTHREAD,
                               members=list(define.locations))
                  for kind in (otf2.GroupType.COMM_LOCATIONS, otf2.GroupType.COMM_GROUP)]
        threads = define.comm("app", groups[1])
        writer.thread_begin(own(0), threads, 0)
        writer.calling_context_enter(own(0), root, 2)
        writer.calling_context_enter(own(BARRIER), barrier, 2)
        writer.calling_context_leave(own(BARRIER + SECOND), barrier)
        if extra:
            extra(define, writer, own(BARRIER + SECOND))
        writer.calling_context_leave(own(600 * SECOND), root)
        writer.thread_end(own(600 * SECOND), threads, 0)
    return name


def ranks_of(trace):
    return {item.location_group.name: item.value
            for item in trace.definitions.location_group_properties if item.name == "LO2S::RANK"}


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*")
            if path.suffix in (".evt", ".def")}


def start_of(trace):
    return trace.definitions.clock_properties.global_offset


def test_ranks_add_up_and_mpi_agrees(box):
    names = record_ranks(box, 3)
    inputs, merged = [box.trace(name) for name in names], merge(box, *reversed(names))
    assert merged.counts["events"] == sum(trace.counts["events"] for trace in inputs)
    assert merged.samples and merged.regions("!$omp parallel")
    threads = [thread for trace in inputs for thread in trace.threads]

    def summary(threads):
        return {thread.location.name: (thread.samples, thread.event_counts, thread.metrics,
                                       [(visit.stack, visit.attributes, visit.operations)
                                        for visit in thread.instances]) for thread in threads}
    assert summary(merged.threads) == summary(threads)
    assert merged.files[str(box.folder / "common.dat")].bytes_written == 1 + 2 + 3
    assert Counter(file.name for file in merged.definitions.io_files).most_common(1)[0][1] == 1
    assert [region.name for region in merged.definitions.regions].count("thread") == 1
    assert sorted(ranks_of(merged).values()) == [0, 1, 2]
    assert all(name.startswith(f"rank {rank}: ") for name, rank in ranks_of(merged).items())
    assert "LO2S::RANK" not in merged.properties

    def instructions(*traces):
        return {(item.calling_context.region.name, item.value)
                for trace in traces for item in trace.definitions.calling_context_properties}
    assert instructions(merged) == instructions(*inputs)

    together = merge(box, *names, output="together", launcher=mpirun(box, 2))
    assert contents(together.folder) == contents(merged.folder)
    assert together.properties == merged.properties


def test_ranks_in_time_namespaces_meet_at_their_barrier(box):
    unshare = "unshare --user --map-current-user --time --fork --monotonic"
    if box.run(*unshare.split(), "3600", "true").status:
        pytest.skip("needs user and time namespaces")
    names = record_ranks(box, 2, "sh", "-c",
                         f'exec {unshare} $((OMPI_COMM_WORLD_RANK * 10800)) "$@"', "sh")
    merged = merge(box, *names)

    def times(name):
        return [visit.start for visit in merged.regions("open")
                if visit.attributes.get("path", "").endswith(name)]
    before, after = times("before-barrier"), times("after-barrier")
    assert len(before) == len(after) == 2
    # No rank leaves before the last has come, however busy the machine is.
    assert max(before) < min(after) + 0.001


@pytest.mark.as_root
def test_system_mode_and_scoped_metrics(box, launch):
    options = {"all-cpus": True, "system-event": "context-switches"}
    for name in "a", "b":
        result = launch.start("sleep", "0.1", options=options | {"output-trace": name}).wait()
        assert result.status == 0, result.stderr
    inputs, merged = [box.trace("a"), box.trace("b")], merge(box, "a", "b")
    assert merged.counts["events"] == sum(trace.counts["events"] for trace in inputs)

    def scopes(*traces):
        return [(metric.recorder.name.removesuffix(" #2"), metric.scope.name,
                 metric.members[0].name)
                for trace in traces for metric in trace.definitions.metrics
                if isinstance(metric, otf2.definitions.MetricInstance)]
    assert scopes(merged) == scopes(*inputs) != []
    names = [location.name for location in merged.definitions.locations]
    assert len(set(names)) == len(names)
    assert len([node for node in merged.definitions.system_tree_nodes
                if node.class_name == "cpu"]) == len({scope for _, scope, _ in scopes(merged)})


def test_shifted_drifting_and_stepping_clocks_line_up(box):
    merged = merge(box, make_up(box, "a", 0, "one"),
                   make_up(box, "b", 1, "two", offset=5 * HOUR, drift=1e-4),
                   make_up(box, "c", 2, "two", offset=900 * HOUR, drift=-1e-4),
                   make_up(box, "d", 3, "three", offset=HOUR, drift=2e-5, step=HOUR),
                   make_up(box, "e", 4, "four", step=-30 * SECOND))
    times = [start_of(merged) - EPOCH + visit.start * SECOND for visit in merged.regions("barrier")]
    assert times == pytest.approx([BARRIER] * 5, abs=MS / 4)
    assert merged.properties["LO2S::NOTES"].startswith("ranks 3-4: the wall clock was set")
    nodes = list(merged.definitions.system_tree_nodes)
    [root] = [node for node in nodes if node.parent is None]
    assert [(node.name, node.class_name) for node in nodes if node.parent == root] == [
        (host, "machine") for host in ("one", "two", "three", "four")]


def test_a_merged_trace_merges_again(box):
    make_up(box, "a", 0, LOST_EVENTS=3, STOLEN_TIME=7, NOTES="lost some\nno symbols")
    make_up(box, "b", 1, offset=HOUR, LOST_EVENTS=4, NOTES="no symbols", EXIT_STATUS="signal 9")
    make_up(box, "c", 2, "other", offset=2 * HOUR, drift=1e-4, LOST_EVENTS=5, RECOVERED="true",
            STOLEN_TIME=2)
    merge(box, "a", "b", output="ab")
    twice, once = merge(box, "ab", "c", output="twice"), merge(box, "a", "b", "c")
    for trace in twice, once:
        assert trace.properties["LO2S::LOST_EVENTS"] == "12"
        assert trace.properties["LO2S::STOLEN_TIME"] == "7"
        assert trace.properties["LO2S::EXIT_STATUS"] == "signal 9"
        assert trace.properties["LO2S::MERGED"] == "3"
        assert sorted(trace.properties["LO2S::NOTES"].splitlines()) == [
            "rank 0: lost some", "rank 2: recording was interrupted", "ranks 0-1: no symbols"]
        assert ranks_of(trace) == {f"rank {rank}: app": rank for rank in range(3)}
        assert len(trace.definitions.system_tree_nodes) == 1 + 2 + 3
        assert [visit.start for visit in trace.regions("barrier")] == pytest.approx(
            [BARRIER / SECOND] * 3, abs=1e-4)
    assert "hold the same run" in box.run(program(box), "-o", "x", "ab", "b").error_line()


def test_the_ranks_within_a_nodes_trace_are_named(box):
    def set_rank(define, *_):
        [process] = define.location_groups
        define.location_group_property(process, "LO2S::RANK", otf2.Type.UINT64, 6)
    merged = merge(box, make_up(box, "a", extra=set_rank, NOTES="no symbols"))
    assert ranks_of(merged) == ranks_of(merge(box, "merged", output="again")) == {"rank 6: app": 6}
    assert merged.properties["LO2S::NOTES"] == "node: no symbols"


def test_plain_enter_and_leave_are_copied(box):
    """lo2s writes none itself, so the checker of traces would refuse them."""
    def visit(name):
        def write(define, writer, time):
            writer.enter(time, define.region(name))
            writer.leave(time + SECOND, define.region(name))
        return write
    inputs = [make_up(box, name, rank, offset=rank * HOUR, extra=visit(name))
              for rank, name in enumerate("ab")]
    assert box.run(program(box), "-o", "merged", *inputs).status == 0
    with otf2.reader.open(str(box.folder / "merged/traces.otf2")) as trace:
        found = {(location.group.name, type(event).__name__, event.region.name, event.time - EPOCH)
                 for location, event in trace.events
                 if isinstance(event, (otf2.events.Enter, otf2.events.Leave))}
    assert found == {(f"rank {rank}: app", kind, name, BARRIER + seconds * SECOND)
                     for rank, name in enumerate("ab")
                     for kind, seconds in (("Enter", 1), ("Leave", 2))}


def test_more_inputs_than_descriptors(box):
    names = [make_up(box, f"in{rank}", rank, offset=rank) for rank in range(40)]
    merged = merge(box, *names,
                   preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (16, 16)))
    assert len(ranks_of(merged)) == 40 and merged.counts["events"] == 40 * 6


def cut(box, name):
    make_up(box, "bad", 1, offset=1)
    os.truncate(box.folder / "bad" / name, 30)


def unknown_event(_, writer, time):
    writer.mpi_request_test(time, 1)


BAD_INPUTS = {
    "cannot open": lambda box: None,
    "0.evt' is cut short": lambda box: cut(box, "traces/0.evt"),
    "traces.def' is cut short": lambda box: cut(box, "traces.def"),
    "unfinished": lambda box: (box.folder / "bad/spool").mkdir(parents=True),
    "the same run": lambda box: shutil.copytree(box.folder / "good", box.folder / "bad"),
    "another tool": lambda box: make_up(box, "bad", creator="Score-P 8"),
    "CLOCK_PAIRS": lambda box: make_up(box, "bad", CLOCK_PAIRS="1:x"),
    "unknown kind of event": lambda box: make_up(box, "bad", offset=1, extra=unknown_event),
    "unknown kind of definition": lambda box: make_up(
        box, "bad", offset=1, extra=lambda define, *_: define.cart_dimension("x", 2)),
}


@pytest.mark.parametrize("message", BAD_INPUTS)
def test_a_bad_input_leaves_nothing(box, message):
    make_up(box, "good", 0)
    BAD_INPUTS[message](box)
    result = box.run(program(box), "-o", "merged", "good", "bad")
    assert result.status == 1 and message in result.error_line()
    assert not (box.folder / "merged").exists()


def test_one_failing_process_stops_all(box):
    make_up(box, "good", 0)
    make_up(box, "bad", 1, offset=1, extra=unknown_event)
    result = box.run(*mpirun(box, 3), program(box), "-o", "merged", "good", "bad")
    assert result.status and result.stderr.count("lo2s: error") == 1
    assert "unknown kind of event" in result.stderr and not (box.folder / "merged").exists()


def test_an_output_that_exists_or_is_full(box):
    before = contents(box.folder / make_up(box, "a"))
    assert "'a' exists" in box.run(program(box), "-o", "a", "a").error_line()
    assert contents(box.folder / "a") == before
    make_up(box, "big", extra=lambda define, *_: define.region("long" * 5000))
    result = box.run(program(box), "-o", "merged", "big",
                     preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096)))
    assert "cannot write 'merged'" in result.error_line()
    assert not (box.folder / "merged").exists()


def test_the_folder_of_a_killed_merge_is_used_again(box):
    make_up(box, "a")
    assert box.run("mkdir", "-p", "merged/merging/traces", "merged/traces").status == 0
    assert box.run("touch", "merged/merging/traces/0.evt", "merged/notes").status == 0
    assert "'merged' exists" in box.run(program(box), "-o", "merged", "a").error_line()
    (box.folder / "merged/notes").unlink()
    assert "'merged' exists" in box.run("flock", "merged", program(box), "-o", "merged",
                                        "a").error_line()
    assert merge(box, "a").counts["events"] == 6


def test_locations_of_nodes_are_named_by_their_hosts(box):
    for rank, host in enumerate(["n1", "n2"]):
        with made_up_run(box.folder / host, host=host, rank=rank, tid=7 + rank) as run:
            run.trace.event_writer("metrics for cpu 0", group=run.system).metric(
                1, run.define.metric("cycles"), 5.0)
    assert box.run(program(box), "-o", "merged", "n1", "n2").status == 0
    assert [row["location"] for row in analysis(box, trace="merged")["metrics"]] == [
        "metrics for cpu 0 on n1", "metrics for cpu 0 on n2"]


@pytest.mark.as_root
def test_two_sources_of_one_run_have_distinct_locations(launch):
    trace = launch("true", options={"all-cpus": True, "metric-event": "page-faults",
                                    "system-event": "context-switches"}).trace
    assert {"metrics for cpu 0", "metrics for cpu 0 #2"} < {
        location.name for location in trace.definitions.locations}


def test_without_mpi_the_first_process_merges_alone(box):
    assert "libmpi" not in subprocess.check_output(["ldd", program(box)], text=True)
    alone = shutil.copy(program(box), box.folder)
    make_up(box, "a")
    for rank in 1, 0:
        result = box.run(alone, "-o", "merged", "a", env={"PMI_RANK": str(rank), "PMI_SIZE": "2"})
        assert result.status == 0 and (box.folder / "merged").exists() == (rank == 0)
    assert "merges alone" in result.stderr and box.trace("merged").counts["events"] == 6
