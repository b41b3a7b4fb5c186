"""Processes, scheduling, the machine and the archive's own properties."""
import os

import pytest


def test_fork_and_exec(box, record):
    trace = record(box.compile("family"), box.compile("inlined")).trace
    threads = {thread.process.name: thread for thread in trace.threads}
    assert len(trace.threads) == 3
    expected = {"family": {"in_parent"}, "child": {"in_child"}, "inlined": {"before_exec", "outer"}}
    functions = set().union(*expected.values())
    for name, thread in threads.items():
        counts = {f: sum(stack.has("main", f) for stack in thread.samples) for f in functions}
        assert {function for function, count in counts.items() if count} == expected[name]
        assert all(counts[function] > 10 for function in expected[name])

    nodes = {name: thread.process.system_tree_parent for name, thread in threads.items()}
    assert nodes["inlined"].parent == nodes["child"]
    assert nodes["child"].parent == nodes["family"]
    assert (nodes["family"].class_name, nodes["family"].parent.class_name) == ("process", "machine")


def test_a_shell_pipeline_is_one_trace(box, record):
    result = record("sh", "-c", "seq 1000 | tac | wc -l")
    assert result.stdout == "1000\n"
    assert sorted(t.process.name for t in result.trace.threads) == ["seq", "sh", "tac", "wc"]
    assert os.listdir(box.folder) == ["trace"]


def test_cpu_metric_and_preemption(box, record):
    result = record(box.compile("crowded"))
    _, *workers = result.trace.threads
    assert len(workers) == 2
    for worker in workers:
        assert set(worker.metrics["CPU"]) == {int(result.stdout), -1}
    # However they take turns, one waits while the other uses its 200 ms.
    assert sum(worker.time_in("<preempted>") for worker in workers) > 0.1


def test_no_process_recording(box, record):
    trace = record(box.compile("crowded"), options={"no-process-recording": True}).trace
    assert trace.samples
    assert not trace.regions("<preempted>") and not trace.regions("<blocked>")
    assert not any("CPU" in thread.metrics for thread in trace.threads)


def test_system_tree(record):
    nodes = record("true").trace.definitions.system_tree_nodes
    [machine] = [node for node in nodes if node.parent is None]
    assert machine.class_name == "machine"
    cpus = [node for node in nodes if node.class_name == "cpu"]
    assert len(os.sched_getaffinity(0)) <= len(cpus) <= os.sysconf("SC_NPROCESSORS_CONF")
    for cpu in cpus:
        core = cpu.parent
        assert (core.class_name, core.parent.class_name) == ("core", "package")
        assert core.parent.parent == machine


@pytest.mark.parametrize("status", [0, 1, 127])
def test_archive_properties(record, status):
    trace = record("sh", "-c", f"exit {status}", status=status).trace
    assert f"exit {status}" in trace.description
    assert trace.definitions.clock_properties.timer_resolution == 10**9
    assert trace.properties["LO2S::EXIT_STATUS"] == str(status)
    assert trace.properties["LO2S::STARTING_TIME"]
    for name in "sysname", "nodename", "release", "version", "machine":
        assert trace.properties[f"LO2S::UNAME::{name.upper()}"] == getattr(os.uname(), name)
