"""Metric plugins with known values and known faults."""
import os
import re
import signal
import subprocess
from pathlib import Path

import otf2
import pytest

from harness import ROOT, process_state, wait_until
from runs import lost

STRICTLY_SYNC, SYNC, ASYNC_EVENT, ASYNC = range(4)
KNOWN = {"metric-plugins": "known"}
UNTIL_TOLD = ("sh", "-c", "echo ready; read line; exit 0")


@pytest.fixture
def env(box):
    (box.folder / "libknown.so").symlink_to(box.compile("metric_plugin"))
    return {"LD_LIBRARY_PATH": box.folder, "LO2S_METRIC_KNOWN": "a,b"}


def values(trace):
    return {name: series for each in trace._contents[0] for name, series in each.metrics.items()
            if each.location.name.startswith("metrics for plugin ")}


def faulty_process(job):
    found = wait_until(lambda: re.search(rb"fault in process (\d+)\n", job._read(job._errors)))
    return int(found[1])


def await_death(pid):
    wait_until(lambda: process_state(pid) in (None, "Z"))


@pytest.mark.parametrize("per", [2, 3], ids=["host", "once"])
def test_an_asynchronous_plugin_gives_its_history(record, env, per):
    result = record("echo", "mine", options=KNOWN, env=env | {"PER": per})
    assert values(result.trace) == {"a": [-1, -2, -3], "b": [-101, -102, -103]}
    assert lost(result.trace) == 0
    assert result.stdout == "mine\n"
    assert "initialize plainly\nsynchronize 1 0\nsynchronize 1 2\nfinalize\n" in result.stderr
    [member] = [each for each in result.trace.definitions.metric_members if each.name == "a"]
    assert (member.unit, member.base, member.exponent) == ("W", otf2.Base.DECIMAL, -3)
    assert member.metric_mode == otf2.MetricMode.ABSOLUTE_LAST
    assert {each.scope.class_name for each in result.trace.definitions.metric_instances} == {
        "machine"}


def test_a_long_history_is_thinned_by_default(launch, env):
    result = launch("true", options=KNOWN, env=env | {"COUNT": 600_000})
    kept = sum(each.number_of_events for each in result.trace.definitions.locations
               if each.name.startswith("metrics for plugin"))
    assert lost(result.trace) == 0 and 200_000 <= kept < 600_000
    assert f"{2 * 600_000 - kept} readings of busy metrics were joined" in result.stderr


def test_a_long_history_arrives_whole(launch, env):
    trace = launch("true", options=KNOWN | {"detail": "full"}, env=env | {"COUNT": 600_000}).trace
    assert lost(trace) == 0
    assert [each.number_of_events for each in trace.definitions.locations
            if each.name.startswith("metrics for plugin")] == [600_000] * 2


@pytest.mark.parametrize("kind, step", [(STRICTLY_SYNC, 1), (SYNC, 2), (ASYNC_EVENT, 1)])
def test_other_kinds_are_polled(launch, env, kind, step):
    trace = launch("sleep", "0.1", options=KNOWN | {"readout-interval": 5},
                   env=env | {"KIND": kind}).trace
    for name, first in ("a", -1), ("b", -101):
        series = values(trace)[name]
        assert series == list(range(first, first - step * len(series), -step))
    assert lost(trace) == 0


def test_the_least_gap_between_polls_is_kept(launch, env):
    trace = launch("sleep", "0.1", options=KNOWN | {"readout-interval": 1},
                   env=env | {"KIND": STRICTLY_SYNC, "DELTA": 2_000_000_000}).trace
    seconds = trace.definitions.clock_properties.trace_length / 1e9
    assert 2 <= len(values(trace)["a"]) <= 2 + seconds / 2


@pytest.mark.parametrize("variables, names", [
    ({"SCOREP_METRIC_PLUGINS": "known", "SCOREP_METRIC_KNOWN": "x, y "}, {"x", "y "}),
    ({"LO2S_METRIC_PLUGINS": " known,known", "SCOREP_METRIC_KNOWN_PLUGIN": "x"}, {"x"}),
    ({"LO2S_METRIC_PLUGINS": "known", "SCOREP_METRIC_PLUGINS": "other",
      "LO2S_METRIC_KNOWN": "x", "SCOREP_METRIC_KNOWN": "y"}, {"x"}),
    ({"SCOREP_METRIC_PLUGINS": "known;", "SCOREP_METRIC_PLUGINS_SEP": ";",
      "LO2S_METRIC_KNOWN": "x,y;z"}, {"x,y", "z"}),
])
def test_variables_have_both_prefixes(record, env, variables, names):
    result = record("true", env=env | {"LO2S_METRIC_KNOWN": "",
                                       "LO2S_METRIC_KNOWN_SETTING": "fast"} | variables)
    assert set(values(result.trace)) == names
    assert "initialize fast\n" in result.stderr
    assert "warning" not in result.stderr


@pytest.mark.parametrize("name, variables, words", [
    ("known", {"PER": 0}, "its kind is PER_THREAD"),
    ("known", {"PER": 1}, "its kind is PER_PROCESS"),
    ("known", {"KIND": 9}, "its kind is unknown"),
    ("known", {"VERSION": 2}, "version 2"),
    ("known", {"FAULT": "incomplete"}, "lacks the function get_all_values"),
    ("known", {"STATUS": 3}, "initialize gives 3"),
    ("known", {"LO2S_METRIC_KNOWN": "a,unknown"}, "no metric for 'unknown'"),
    ("known", {"LO2S_METRIC_KNOWN": "refused"}, "cannot measure 'refused'"),
    ("known", {"LO2S_METRIC_KNOWN": ""}, "list them in LO2S_METRIC_KNOWN"),
    ("known", {"FAULT": "crash", "PLACE": "initialize"}, "(Segmentation fault) in initialize"),
    ("known", {"FAULT": "hang", "PLACE": "initialize", "LO2S_METRIC_PLUGINS_TIMEOUT": 0.5},
     "raise --metric-plugins-timeout"),
    ("absent", {"LO2S_METRIC_ABSENT": "a"}, "LD_LIBRARY_PATH"),
    ("libknown.so", {}, "for libNAME.so give NAME"),
    ("count", {"LO2S_METRIC_COUNT_": "a"}, "LO2S_METRIC_COUNT_PLUGIN"),
])
def test_a_plugin_that_cannot_serve_stops_the_start(launch, env, name, variables, words):
    result = launch.start("echo", "ran", options={"metric-plugins": name},
                          env=env | variables).wait()
    assert (result.status, result.stdout) == (125, "")
    [error] = re.findall("lo2s: error: .*", result.stderr)
    assert f"'{name}'" in error and words in error


@pytest.mark.parametrize("fault, words", [("crash", "signal 11"), ("exit", "status 7"),
                                          ("hang", "more than 3 s")])
def test_a_fault_in_the_run_costs_only_later_values(launch, env, fault, words):
    job = launch.start(*UNTIL_TOLD, stdin=subprocess.PIPE,
                       options=KNOWN | {"readout-interval": 50, "metric-plugins-timeout": 3},
                       env=env | {"KIND": STRICTLY_SYNC, "FAULT": fault,
                                  "PLACE": "get_current_value"})
    await_death(faulty_process(job))
    job.process.stdin.close()
    result = job.wait()
    assert result.status == 0
    assert re.search(f"'known' are missing: .*{words}.* in get_current_value", result.stderr)
    trace = launch.box.trace()
    assert values(trace) == {"a": [-1, -2], "b": [-101, -102]}
    assert lost(trace) == 1


@pytest.mark.parametrize("fault, place, names, losses", [
    ("crash", "get_all_values", {"a"}, 1), ("hang", "get_all_values", {"a"}, 1),
    ("crash", "finalize", {"a", "b"}, 0), ("clock", "", set(), 10)])
def test_a_fault_at_the_end_is_stated(launch, env, fault, place, names, losses):
    result = launch("true", options=KNOWN | {"metric-plugins-timeout": 3},
                    env=env | {"FAULT": fault, "PLACE": place})
    assert set(values(result.trace)) == names
    assert lost(result.trace) == losses
    assert re.search(f"metric plugin 'known'.*{place}", result.stderr)


def test_a_plugin_holds_nothing_of_the_writer_and_dies_with_it(launch, env):
    job = launch.start(*UNTIL_TOLD, stdin=subprocess.PIPE,
                       options=KNOWN | {"metric-plugins-timeout": 600},
                       env=env | {"KIND": STRICTLY_SYNC, "FAULT": "hang",
                                  "PLACE": "get_current_value"})
    host = faulty_process(job)
    assert job.first_line() == "ready"
    assert sorted(os.listdir(f"/proc/{host}/fd")) == ["0", "1", "2", "3"]
    assert not re.search("perf_event|memfd", Path(f"/proc/{host}/maps").read_text())
    os.kill(job.child_named("lo2s-writer"), signal.SIGKILL)
    await_death(host)
    job.process.stdin.close()
    assert job.wait().status == 0


def test_the_example_records_the_load(launch, box):
    subprocess.run(["gcc", "-shared", "-fPIC", "-Wall", "-Wextra", "-Werror", "-Iinclude",
                    "examples/load_plugin.c", "-o", box.folder / "libload_plugin.so"],
                   cwd=ROOT, check=True)
    trace = launch("true", options={"metric-plugins": "load_plugin"},
                   env={"LD_LIBRARY_PATH": ".", "LO2S_METRIC_LOAD_PLUGIN": "load15"}).trace
    assert values(trace)["load15"][-1] == pytest.approx(os.getloadavg()[2], abs=1)
