"""The kernel's rules for hardware events, on a PMU that counts page faults."""
import re

import pytest

from cpus import CPUS, needs_two_cpus
from host import may_count_on_cpus, paranoid_level
from reports import analysis
from test_events import machine_with

CORE = {"type": 1, "format/event": "config:0-7", "events/work": "event=2",
        "events/slots": "event=6", "events/topdown-retiring": "event=5"}
SLOTS, WORK = 6, 2
FORMAT_GROUP = 8
SPIN = "/usr/bin/python3", "-c", "import time\nwhile time.process_time() < 0.1: bytearray(1 << 20)"


@pytest.fixture
def run(box):
    def run(*arguments, before=()):
        machine = machine_with(box, {"cpu": CORE, "ibs_op": {"type": 4003}})
        return box.run(*machine, box.compile("strict_pmu"), *before, box.launcher, "-o", "trace",
                       *arguments)
    return run


def totals(box):
    [thread] = analysis(box)["counters"]["threads"]
    return thread["values"]


def opened_events(box, run, *arguments):
    """The fields of each event that was opened, with its `leader`, in order."""
    strace = "strace", "-f", "-v", "-Xraw", "-etrace=perf_event_open", "-z", "-ocalls"
    assert run(*arguments, before=strace).status == 0
    calls = re.findall(r"perf_event_open\(\{(.*)\}, -?\d+, -?\d+, (-?\d+),",
                       (box.folder / "calls").read_text())
    return [{name: int(value, 0) for name, value in re.findall(r"(\w+)=(\d\w*)", fields)}
            | {"leader": int(leader)} for fields, leader in calls]


def test_a_hardware_event_leads_and_values_keep_their_names(box, run):
    events = opened_events(box, run, "-E", "task-clock,work,alignment-faults",
                           "--metric-frequency", 200, *SPIN)
    timers = [event for event in events if event.get("sample_period") == 5_000_000]
    assert events[events.index(timers[-1]) - 1]["config"] == WORK and timers[-1]["leader"] >= 0
    values = totals(box)
    assert values["alignment-faults"] == 0
    assert 100 < values["work"] < 10**6 < values["task-clock"]


@pytest.mark.parametrize("option", ["-E", "--userspace-metric-event"])
@pytest.mark.parametrize("name", ["topdown-retiring", "cpu/topdown-retiring/u"])
def test_slots_lead_a_topdown_event(box, run, option, name):
    events = opened_events(box, run, option, f"work,{name}", *SPIN)
    assert [event for event in events if event["leader"] < 0
            and event["read_format"] & FORMAT_GROUP][-1]["config"] == SLOTS
    assert totals(box)[name] > 100


def test_the_sampler_keeps_its_counter_and_holds_it_in_the_trials(box, run):
    events = opened_events(box, run, "-e", "work", "-c", 1000, "--standard-metrics", "true")
    first_trial = next(n for n, event in enumerate(events) if event["read_format"] & FORMAT_GROUP)
    sampler = events[first_trial - 1]
    assert (sampler["config"], sampler["pinned"], sampler["disabled"]) == (WORK, 1, 0)
    assert all(event["pinned"] for event in events if event.get("sample_period") == 1000)


@pytest.mark.parametrize("option", ["-E", "--userspace-metric-event"])
def test_hardware_events_are_counted_with_any_clock(box, run, option):
    assert run("-k", "realtime", option, "work", *SPIN).status == 0
    assert totals(box)["work"] > 100


@pytest.mark.parametrize("arguments", ["-e work", "--metric-leader work --metric-count 100"])
def test_a_refused_clock_is_named(run, arguments):
    result = run("-k", "boottime", *arguments.split(), "true")
    assert result.status == 125 and "-k monotonic-raw" in result.error_line()


@pytest.mark.as_root
def test_a_sampler_that_can_exclude_nothing(box, run):
    if not may_count_on_cpus(box):
        pytest.skip("may not count on whole CPUs")
    assert run("-e", "work:p", "-c", 10, *SPIN).status == 0
    assert box.trace().samples


def test_such_a_sampler_names_the_permission_that_it_needs(box, run):
    if paranoid_level() < 2 or box.run("id", "-u").stdout == "0\n":
        pytest.skip("this user may count in the kernel")
    assert "perf_event_paranoid=1" in run("-e", "work:p", "true").error_line()


@needs_two_cpus
@pytest.mark.parametrize("kind", ["cpu_core", "cpu_atom"])
def test_the_kind_of_core_is_the_programs(box, kind):
    cpus = dict(zip(["cpu_core", "cpu_atom"], CPUS))
    pmus = {name: CORE | {"cpus": cpu} for name, cpu in cpus.items()}
    result = box.run(*machine_with(box, pmus), "taskset", "-c", cpus[kind], box.launcher,
                     "-e", "work", "true")
    assert f"'work' was sampled only on the cores of {kind}" in result.stderr
