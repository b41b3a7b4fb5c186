"""Kernel metrics, in the trace and through the queries."""
import os
from collections import defaultdict
from pathlib import Path

import otf2
import pytest

RISING = ["count", "busy_time", "total_time", "idle_time", "context_switch",
          "accumulator_sock_send", "accumulator_sock_recv"]
ALL = ",".join([*RISING, "bandwidth", "tcpbandwidth"])
NEVER = 1_000_000


def read_series(trace):
    """Each metric's (time, value) by location, and each region's (location, enter, leave)."""
    series, visits, entered = defaultdict(list), defaultdict(list), defaultdict(list)
    with otf2.reader.open(trace.anchor) as reader:
        for location, event in reader.events:
            if isinstance(event, otf2.events.Metric):
                for member, value in zip(event.metric.members, event.values):
                    series[location.name, member.name].append((event.time, value))
            elif isinstance(event, otf2.events.CallingContextEnter):
                entered[location].append(event.time)
            elif isinstance(event, otf2.events.CallingContextLeave):
                visits[event.calling_context.region.name].append(
                    (location.name, entered[location].pop(), event.time))
    return series, visits


def share(series, visit, name):
    location, enter, leave = visit
    values = dict(series[location, name])
    return values[leave] - values[enter]


def machine_idle_ms():
    return float(Path("/proc/uptime").read_text().split()[1]) * 1000


@pytest.mark.parametrize("posix_io", ["on", "off"])
def test_known_amounts_in_the_trace_and_the_queries(box, record, posix_io):
    program = box.compile("kernel_metrics")
    idle_before = machine_idle_ms()
    result = record(program, options={"kernel-metric": ALL, "posix-io": posix_io,
                                      "readout-interval": 20})
    idle = machine_idle_ms() - idle_before
    asked = {(region, name): float(after) - float(before)
             for region, name, before, after in map(str.split, result.stdout.splitlines())}
    series, visits = read_series(result.trace)
    traced = {(region, name): share(series, visits[region][0], name)
              for region, name in asked if name in RISING}
    for amounts in asked, traced:
        for region, events in {"fault": 5000, "write_often": 3000}.items():
            # The event ring's own pages fault too.
            assert events <= amounts[region, "count"] - amounts[region, "context_switch"] \
                <= events + 150
        assert 100 <= amounts["burn", "busy_time"] < 130
        assert amounts["doze", "busy_time"] < 100 < 200 <= amounts["doze", "total_time"]
        assert 100 <= amounts["doze", "context_switch"] <= asked["doze", "getrusage"]
        assert 0 <= amounts["doze", "idle_time"] <= idle + 1
        assert [(amounts[region, "accumulator_sock_send"], amounts[region, "accumulator_sock_recv"])
                for region in ("write_often", "tcp", "local")] == [(0, 0), (1e5, 1e5), (3000, 1000)]
    assert all(traced[key] <= asked[key] + 0.01 for key in traced if key[1] != "total_time")
    assert asked["tcp", "tcpbandwidth::send"] == asked["tcp", "bandwidth::recv"] > 0
    assert asked["tcp", "bandwidth::send"] <= 1e5 / asked["tcp", "total_time"] * 1001
    assert asked["local", "bandwidth::send"] == pytest.approx(3 * asked["local", "bandwidth::recv"])
    assert asked["local", "tcpbandwidth::send"] == asked["doze", "bandwidth::send"] == 0

    [(location, start, _)] = visits["thread"]
    for name in RISING:
        values = [value for _, value in series[location, name]]
        assert values == sorted(values)
    for name, moved in {"bandwidth::send": 103000, "bandwidth::recv": 101000,
                        "tcpbandwidth::send": 1e5, "tcpbandwidth::recv": 1e5}.items():
        times, rates = zip(*series[location, name])
        assert sum(rate * (end - begin) / 1e9 for begin, end, rate
                   in zip((start, *times), times, rates)) == pytest.approx(moved)
    assert bool(result.trace.files) == (posix_io == "on")


def test_idle_time_is_the_machines(box, launch):
    script = "cut -d' ' -f2 /proc/uptime; sleep 0.3; cut -d' ' -f2 /proc/uptime"
    before = machine_idle_ms()
    result = launch("sh", "-c", script, options={"kernel-metric": "idle_time"})
    first, second = (float(word) * 1000 for word in result.stdout.split())
    last = result.trace.threads[0].metrics["idle_time"][-1]
    assert second - first - 1 <= last <= machine_idle_ms() - before + 1


def test_every_thread_has_a_last_reading(box, record):
    trace = record(box.compile("kernel_metrics"), "endings",
                   options={"kernel-metric": "busy_time", "readout-interval": NEVER}).trace
    assert len(trace.threads) == 4
    # One that still runs when another thread reads it is up to a tick behind.
    assert all(90 <= thread.metrics["busy_time"][-1] < 190 for thread in trace.threads)


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_openmp_regions_have_readings(box, launch, compiler):
    trace = launch(box.compile("kernel_metrics", compiler=compiler), "openmp",
                   options={"kernel-metric": "busy_time", "readout-interval": NEVER},
                   env={"OMP_WAIT_POLICY": "passive"}).trace
    series, visits = read_series(trace)
    shares = [share(series, visit, "busy_time") for name in visits for visit in visits[name]
              if name.startswith("!$omp parallel")]
    assert len(shares) == 2 and all(100 <= each < 150 for each in shares)


def test_a_program_without_the_library_is_polled(box, launch):
    trace = launch("env", "-u", "LD_PRELOAD", box.compile("kernel_metrics"),
                   options={"kernel-metric": "count,busy_time,context_switch",
                            "readout-interval": 10}).trace
    last = {name: values[-1] for name, values in trace.threads[0].metrics.items()}
    assert last["count"] > 5000 and last["busy_time"] >= 100 and last["context_switch"] > 10


def test_the_variables_of_tau_choose_in_their_order(box, record):
    variables = {"TAU_MUSE_PACKAGE": "context_switch", "TAU_MUSE_PACKAGE0": " tau_count ",
                 "TAU_MUSE_PACKAGE9": "COUNT", "TAU_MUSE_EVENT_PACKAGE3": "tcpbandwidth"}
    program = box.compile("api_cxx", compiler="g++")
    result = record(program, env=variables)
    assert result.stdout.split()[::3] == ["2", "context_switch"]
    assert [name for name in result.trace.threads[0].metrics if name not in ("CPU", "residual")] \
        == ["context_switch", "count", "tcpbandwidth::send", "tcpbandwidth::recv"]
    options = {"kernel-metric": "busy_time", "output-trace": "second"}
    assert record(program, env=variables, options=options).stdout == "1 1 1 busy_time\n"


def test_a_mistyped_name_is_refused(box):
    for flags, variables in (["--kernel-metric=bussy_time"], {}), (
            [], {"TAU_MUSE_PACKAGE2": "bussy_time"}):
        result = box.run(box.launcher, *flags, "touch", "ran", env=variables)
        assert result.status == 125 and "did you mean busy_time?" in result.error_line()
        assert not os.listdir(box.folder)
