"""Hardware events on the PMU that QEMU emulates for Arm, which counts instructions exactly."""
import re

from pytest import approx

from reports import analysis, by
from test_system_counters import readings

LONGER, SHORTER = 120e6, 60e6
# QEMU may hold back an overflow until the next tick, which is 4 million instructions later.
SKID, PERIOD = 4_000_000, 5_000_000
TOO_MANY = [f"armv8_pmuv3/event=0x8,name=copy{number}/" for number in range(9)]


def run(box, *flags, status=0):
    result = box.run(box.launcher, "-o", "trace", *flags, box.compile("known_instructions"))
    assert result.status == status, result.stderr
    return result


def totals(box, event):
    """Of each thread, the largest first."""
    contents = box.trace()._contents[0]
    return sorted((each.metrics[event][-1] for each in contents if event in each.metrics),
                  reverse=True)


def test_sampling_instructions(box):
    run(box, "-e", "instructions", "-c", PERIOD)
    trace = box.trace()
    assert len(trace.samples_in("main", "longer")) == approx(LONGER / PERIOD, abs=1)
    assert len(trace.samples_in("work", "shorter")) == approx(SHORTER / PERIOD, abs=1)
    functions = by("name", analysis(box)["functions"])
    assert functions["longer"]["self_count"] == approx(LONGER, abs=PERIOD)


def test_sampling_cycles_by_frequency(box):
    run(box, "-e", "cycles", "-F", "1000")
    trace = box.trace()
    assert len(trace.samples_in("main", "longer")) > 50 and trace.samples_in("work", "shorter")


def test_counters_by_thread_and_region(box):
    run(box, "-E", "instructions", "-E", "cycles", "--metric-frequency", "1000")
    first, second = totals(box, "instructions")
    # The rest is the loader's and libc's.
    assert LONGER < first < LONGER + 1e6 and SHORTER < second < SHORTER + 1e5
    regions = by("name", analysis(box)["counters"]["regions"])
    assert regions["first"]["values"]["instructions"] == approx(LONGER, rel=0.03)
    assert regions["second"]["values"]["instructions"] == approx(SHORTER, rel=0.03)


def test_a_leader_that_overflows(box):
    run(box, "-E", "cycles", "--metric-leader", "instructions", "--metric-count", PERIOD)
    values = max((each.metrics["instructions"] for each in box.trace()._contents[0]), key=len)
    assert values[:23] == approx([PERIOD * step for step in range(1, 24)], abs=SKID)


def test_a_group_that_does_not_fit_is_refused(box):
    result = run(box, *(f"--metric-event={event}" for event in TOO_MANY), status=125)
    assert "fit" in result.error_line() and "--userspace-metric-event" in result.stderr


def test_polled_events_take_turns(box):
    run(box, *(f"--userspace-metric-event={event}" for event in TOO_MANY))
    for number in range(len(TOO_MANY)):
        assert totals(box, f"copy{number}")[0] == approx(LONGER, rel=0.15)


def test_standard_metrics_take_what_there_is(box):
    result = run(box, "--standard-metrics")
    assert totals(box, "instructions")[0] == approx(LONGER, rel=0.01)
    assert totals(box, "cycles")[0] >= LONGER and "branch-misses" in result.stderr


def test_counting_on_the_whole_node(box):
    box.user = None
    run(box, "--system-event", "instructions", "--system-auto-pause=off")
    [series] = readings(box.trace())["instructions"].values()
    assert LONGER + SHORTER < series[-1][1] < 3 * (LONGER + SHORTER)


def test_the_list_of_events(box):
    listed = box.run(box.launcher, "--list-events").stdout
    for name in "instructions", "cycles", "armv8_pmuv3/inst_retired/":
        assert re.search(rf"(^|\s){name}(\s|$)", listed), listed
    run(box, "-E", "armv8_pmuv3/inst_retired/")
    assert totals(box, "armv8_pmuv3/inst_retired/")[0] == approx(LONGER, rel=0.01)
