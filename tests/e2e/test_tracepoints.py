"""-t and --list-tracepoints, and what all users of tracefs say when they cannot work."""
import os
import re
from collections import defaultdict

import otf2
import pytest

from tracefs import WITHOUT_TRACEFS, record, refusal, with_tracefs

pytestmark = pytest.mark.as_root
AS_NOBODY = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"]
COLLECTORS = [("-t", "sched:sched_switch"), ("-s", "fsync"), ("--block-io",)]


def readings(trace):
    values = defaultdict(list)
    with otf2.reader.open(trace.anchor) as reader:
        for location, event in reader.events:
            if re.fullmatch(r"tracepoint metrics for cpu \d+", location.name):
                for member, value in zip(event.metric.members, event.values):
                    assert member.metric_mode == otf2.MetricMode.ABSOLUTE_NEXT
                    values[member.name].append(value)
    return values


def test_hits_cover_the_program_and_its_children(box):
    result = record(box, "-t", "sched:sched_process_fork", "-t", " Sched/sched_process_fork",
                    "-t", "power:cpu_frequency", "--tracepoint-read-interval=5", "--",
                    "sh", "-c", "(true & wait) & wait")
    first, child, grandchild = (thread.tid for thread in result.trace.threads)
    assert readings(result.trace) == {"sched/sched_process_fork::parent_pid": [first, child],
                                      "sched/sched_process_fork::child_pid": [child, grandchild]}
    assert "never hit the tracepoint power/cpu_frequency; -a" in result.stderr


def test_a_uprobes_arguments_arrive_with_their_values(box):
    program, group = box.compile("probed"), f"lo2s_test_{os.getpid()}"
    tracefs = with_tracefs(box)
    if box.run(*tracefs, "test", "-e", "trace fs/uprobe_events").status:
        pytest.skip("this kernel has no uprobes")
    # perf does not find a mount with a space in its name.
    perf = ["unshare", "--mount", "sh", "-c",
            'mount -t tracefs tracefs /sys/kernel/tracing; exec perf --no-pager "$@"', "sh"]
    added = box.run(*perf, "probe", "-x", program, f"{group}:call=probed small large")
    assert added.status == 0, added.stderr
    try:
        listed = box.run(*tracefs, box.launcher, "--list-tracepoints").stdout.splitlines()
        values = readings(record(box, "-t", f"{group}:call", program).trace)
    finally:
        box.run(*perf, "probe", "--del", f"{group}:call")
    assert {f"{group}:call", "sched:sched_switch"} <= set(listed)
    assert values[f"{group}/call::small"] == [-42, 0, 42]
    assert values[f"{group}/call::large"] == [0xfedcba9876543210] * 3


@pytest.mark.parametrize("name, advice", [
    ("sched:sched_swich", "did you mean 'sched:sched_switch'?"),
    ("sched_switch", "did you mean 'sched:sched_switch'?"),
    ("../../nothing/like/it", "--list-tracepoints")])
def test_an_unknown_name_is_refused(box, name, advice):
    assert advice in refusal(box, with_tracefs(box), "-t", name)


@pytest.mark.parametrize("option", COLLECTORS)
def test_a_missing_mount_is_named(box, option):
    assert "mount -t tracefs" in refusal(box, WITHOUT_TRACEFS, *option)


def test_a_missing_privilege_is_named(box):
    box.folder.chmod(0o777)
    user = [*with_tracefs(box), *AS_NOBODY]
    if box.run(*user, "cat", "trace fs/available_events").status == 0:
        pytest.skip("everyone can read tracefs here")
    assert "mount -o remount,mode=750,gid=65534 '" in refusal(box, user, "--block-io")
    if int(box.run("cat", "/proc/sys/kernel/perf_event_paranoid").stdout) > 1:
        reader = [*user, "--inh-caps=+dac_read_search", "--ambient-caps=+dac_read_search"]
        assert "perf_event_paranoid=-1" in refusal(box, reader, "-t", "sched:sched_switch")
        assert "perf_event_paranoid=1" in refusal(box, reader, "-s", "fsync")


def test_check_has_a_row_for_each(box):
    rows = r"^(yes|no) +(?:tracepoints|system calls|block I/O) \(-\S+ *(.*)"
    able = box.run(*with_tracefs(box), box.launcher, "--check").stdout
    assert re.findall(rows, able, re.M) == [("yes", "")] * 3
    unable = re.findall(rows, box.run(*WITHOUT_TRACEFS, box.launcher, "--check").stdout, re.M)
    assert [(answer, "mount -t" in remedy) for answer, remedy in unable] == [("no", True)] * 3
