"""System counters on the real kernel. A folder of made-up PMUs stands in for hardware."""
import json
import os
import subprocess
from collections import defaultdict
from pathlib import Path

import otf2
import pytest

from devices import check_row
from harness import wait_until
from host import has_pmu, may_count_on_cpus, needs_library

SOURCES = "/sys/bus/event_source/devices"
CPU_CLOCK, PAGE_FAULTS = 0, 2


def readings(trace):
    """By name and location: pairs of nanoseconds and values."""
    series = defaultdict(lambda: defaultdict(list))
    with otf2.reader.open(trace.anchor) as reader:
        for location, event in reader.events:
            if isinstance(event, otf2.events.Metric):
                series[event.metric.members[0].name][location.name].append(
                    (event.time, event.values[0]))
    return series


def members(trace):
    return {each.name: each for each in trace.definitions.metric_members
            if each.description == "system counter"}


def labels(trace):
    prefix = "LO2S::SYSTEM::"
    return {name.removeprefix(prefix): value for name, value in trace.properties.items()
            if name.startswith(prefix)}


@pytest.fixture
def permitted(box):
    if not may_count_on_cpus(box):
        pytest.skip("may not count on whole CPUs")


@pytest.fixture
def with_pmus(box, permitted):
    """The start of a command that sees a core PMU, and an uncore one on the first CPU."""
    if box.run("unshare", "-m", "true").status:
        pytest.skip("no mount namespaces")
    files = {"cpu/type": 1, "cpu/format/event": "config:0-7",
             "cpu/events/work": f"event={PAGE_FAULTS}",
             "uncore/type": 1, "uncore/format/event": "config:0-7", "uncore/cpumask": 0,
             "uncore/events/ticks": f"event={CPU_CLOCK}", "uncore/events/ticks.scale": "1e-9",
             "uncore/events/ticks.unit": "s"}
    for name, text in files.items():
        (box.folder / "pmus" / name).parent.mkdir(parents=True, exist_ok=True)
        (box.folder / "pmus" / name).write_text(f"{text}\n")
    return "unshare", "-m", "sh", "-c", f'mount --bind pmus {SOURCES} && exec "$@"', "sh"


@pytest.mark.as_root
@pytest.mark.parametrize("cumulative", ["off", "on"])
def test_no_count_is_lost_on_any_cpu(record, permitted, cumulative):
    trace = record("sleep", "0.3", options={
        "system-event": "cpu-clock", "system-interval": 2000, "system-auto-pause": "off",
        "system-cumulative": cumulative}).trace
    by_cpu = readings(trace)["cpu-clock"]
    assert len(by_cpu) == os.sysconf("SC_NPROCESSORS_ONLN")
    for series in by_cpu.values():
        times, values = zip(*series)
        total = values[-1] if cumulative == "on" else sum(values)
        assert values[0] == 0 and len(values) > 2
        assert total == pytest.approx(times[-1] - times[0], rel=0.2)
    assert members(trace)["cpu-clock"].metric_mode == (
        otf2.MetricMode.ACCUMULATED_START if cumulative == "on"
        else otf2.MetricMode.ACCUMULATED_LAST)
    host = os.uname().nodename
    assert labels(trace) == {"PRODUCER": host, "INSTANCE": f"{host}/syspapi", "COMPONENT_ID": "0",
                             "SCHEMA": "syspapi_sampler", "INTERVAL": "2000", "OFFSET": "0"}


@pytest.mark.as_root
@pytest.mark.parametrize("offset", [70_000, -30_000])
def test_readings_follow_the_wall_clock(launch, permitted, offset):
    trace = launch("sleep", "1.5", options={
        "system-event": "cs", "system-interval": "200ms", "system-offset": offset,
        "system-auto-pause": "off", "clockid": "realtime"}).trace
    times = [time // 1000 - offset for time, _ in readings(trace)["cs"]["metrics for cpu 0"]][1:-1]
    assert len({time // 200_000 for time in times}) == len(times) > 2
    assert min(time % 200_000 for time in times) < 20_000


@pytest.mark.as_root
def test_counting_starts_after_the_delay(launch, permitted):
    trace = launch("sleep", "1", options={"system-event": "cpu-clock", "delay": 0.3,
                                          "system-auto-pause": "off"}).trace
    times, values = zip(*readings(trace)["cpu-clock"]["metrics for cpu 0"])
    assert values[0] == 0
    assert sum(values) == pytest.approx(times[-1] - times[0], rel=0.2)


@pytest.mark.as_root
def test_files_give_events_and_labels(launch, box, permitted):
    (box.folder / "events.json").write_text(json.dumps({"schema": "mine", "events": ["cs"]}),
                                            encoding="utf-16")
    (box.folder / "ldmsd.conf").write_text(
        "config name=syspapi_sampler producer=${NODE} instance='a b' component_id=7 \\\n"
        "  schema=other cfg_file=events.json events=page-faults auto_pause=0\n"
        "start name=syspapi_sampler interval=50ms offset=-100\n", newline="\r\n")
    trace = launch("true", env={"NODE": "n1"},
                   options={"system-ldms-config": "ldmsd.conf", "system-event": "cpu-clock"}).trace
    assert list(members(trace)) == ["cs", "page-faults", "cpu-clock"]
    assert labels(trace) == {"PRODUCER": "n1", "INSTANCE": "a b", "COMPONENT_ID": "7",
                             "SCHEMA": "mine", "INTERVAL": "50000", "OFFSET": "-100"}


@pytest.mark.as_root
def test_an_uncore_event_counts_only_on_its_cpus(box, with_pmus):
    assert box.run(*with_pmus, box.launcher, "-o", "trace", "-e", "cpu-clock", "--system-event",
                   "uncore/ticks/", "sleep", "0.3").status == 0
    trace = box.trace()
    [(location, series)] = readings(trace)["uncore/ticks/"].items()
    assert (location, members(trace)["uncore/ticks/"].unit) == ("metrics for cpu 0", "s")
    assert sum(value for _, value in series) == pytest.approx(
        (series[-1][0] - series[0][0]) / 1e9, rel=0.2)


def perf_descriptors(pid):
    return subprocess.run(["ls", "-l", f"/proc/{pid}/fd"], capture_output=True,
                          text=True).stdout.count("perf_event")


@pytest.mark.as_root
@pytest.mark.parametrize("event, flag, pauses", [
    ("cpu/work/", "--system-auto-pause", True), ("cpu/work/", "--no-system-auto-pause", False),
    ("page-faults", "--system-auto-pause", False)])
def test_counters_yield_to_another_users_run(box, with_pmus, event, flag, pauses):
    def start(*words):
        job = box.start(*with_pmus, *words, "-e", "cpu-clock", "sh", "-c", "echo ready; read line",
                        stdin=subprocess.PIPE)
        assert job.first_line() == "ready"
        return job

    def end(job):
        job.process.communicate(b"\n")
        return job.wait()

    box.folder.chmod(0o777)
    system = start(box.launcher, "-o", "trace", "--system-event", "cpu-clock", flag,
                   "--system-cumulative", "--system-interval", "20ms", "-E", "cpu/work/")
    writer = system.child_named("lo2s-writer")
    held = perf_descriptors(writer)
    other = start("setpriv", "--reuid=65534", box.launcher, "-o", "other", "-E", event)
    if pauses:
        wait_until(lambda: perf_descriptors(writer) == held - os.sysconf("SC_NPROCESSORS_ONLN"))
    else:
        box.run("sleep", "0.3")
    assert end(other).status == 0
    wait_until(lambda: perf_descriptors(writer) == held)
    assert ("the system counters lack" in end(system).stderr) == pauses
    series = readings(box.trace())
    marks = series["system counters paused"]["pauses of the system counters"]
    assert [value for _, value in marks] == ([1, 0] if pauses else [])
    times, totals = zip(*series["cpu-clock"]["metrics for cpu 0"])
    assert list(totals) == sorted(totals)
    if pauses:
        assert sum(marks[0][0] < time < marks[1][0] for time in times) <= 1


@pytest.mark.as_root
def test_keys_and_samplers_without_effect_get_a_warning(launch, box, permitted):
    (box.folder / "events.json").write_text('{"events": ["cs"],\n"interval": 5}')
    (box.folder / "ldmsd.conf").write_text(
        "config name=syspapi_sampler cfg_file=events.json period=5\n"
        "start name=syspapi interval=1000\nstart name=syspapi\n")
    result = launch("true", options={"system-ldms-config": "ldmsd.conf"})
    assert [line for line in result.stderr.splitlines() if "warning" in line] == [
        f"lo2s: warning: {text} has no effect in lo2s" for text in (
            "ldmsd.conf, line 1: the key 'period'", "ldmsd.conf, line 2: the sampler 'syspapi'",
            "events.json, line 2: the key 'interval'")]


@pytest.mark.as_root
def test_a_papi_preset_counts_on_hardware(launch, box, permitted):
    needs_library("papi")
    if not has_pmu():
        pytest.skip("needs a PMU")
    trace = launch("true", options={"system-event": "PAPI_TOT_INS",
                                    "system-auto-pause": "off"}).trace
    assert sum(value for series in readings(trace)["PAPI_TOT_INS"].values()
               for _, value in series) > 100_000


def test_an_ordinary_user_learns_the_remedy(launch, box):
    paranoid = int(Path("/proc/sys/kernel/perf_event_paranoid").read_text())
    if paranoid <= 0 or not (box.user or os.geteuid()):
        pytest.skip("this user may count on whole CPUs")
    result = launch.start("echo", "ran", options={"system-event": "cs"}).wait()
    assert (result.status, result.stdout) == (125, "")
    assert "sysctl kernel.perf_event_paranoid=0" in result.error_line()
    assert not check_row(box, "system counters")[0]


@pytest.mark.parametrize("options, words", [
    ({"system-config": "events.json"}, "events.json, line 3: unknown event 'page-fault'"),
    ({"system-config": "events.json", "system-event": "cs"}, "'cs' is named twice"),
    ({"system-config": "absent"}, "absent: cannot read it"),
    ({"system-ldms-config": "/dev/zero"}, "larger than 1 MiB"),
    ({"system-event": "cs", "system-interval": 10}, "give 1000 or more"),
    ({"system-event": "cs", "system-offset": "1s"}, "shorter than the interval"),
])
def test_bad_settings_stop_the_start(launch, box, options, words):
    (box.folder / "events.json").write_text('{"events": [\n"cs",\n"page-fault"]}')
    result = launch.start("echo", "ran", options=options).wait()
    assert (result.status, result.stdout) == (125, "")
    assert words in result.error_line()
