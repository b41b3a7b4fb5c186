"""--block-io, on a loop device that nothing else uses."""
import subprocess
from collections import defaultdict

import otf2
import pytest

from reports import analysis, by, report
from tracefs import record, with_tracefs

pytestmark = pytest.mark.as_root
BLOCK, BLOCKS = 65536, 20


@pytest.fixture
def device(box):
    with open(box.folder / "disk", "wb") as disk:
        disk.truncate(8 << 20)
    attached = box.run("/sbin/losetup", "--find", "--show", "disk")
    if attached.status:
        pytest.skip("there is no loop device")
    yield attached.stdout.strip()
    subprocess.run(["/sbin/losetup", "--detach", attached.stdout.strip()], check=True)


def writing(device):
    return ["dd", "if=/dev/zero", f"of={device}", f"bs={BLOCK}", f"count={BLOCKS}",
            "oflag=direct", "conv=fsync", "status=none"]


def writes_to(trace, device):
    """Each one's events. Only writes are ours for sure: udev reads a new device."""
    events = defaultdict(list)
    with otf2.reader.open(trace.anchor) as reader:
        for location, event in reader.events:
            if location.name == f"block I/O events for {device}" and hasattr(event, "handle"):
                assert event.handle.io_paradigm.identification == "block_io"
                assert event.handle.file.name == device
                events[event.matching_id].append(event)
    return [request for request in events.values() if request[0].mode == otf2.IoOperationMode.WRITE]


def assert_all_bytes_are_shown(result, writes):
    """Some kernels count a completion and drop its record, for perf record too."""
    open_ones = [write for write in writes if not hasattr(write[-1], "bytes_result")
                 and isinstance(write[1], otf2.events.IoOperationIssued)]
    assert len(open_ones) < len(writes) or len(writes) < BLOCKS
    moved = sum(getattr(write[-1], "bytes_result", 0) for write in writes)
    if open_ones:
        assert "block requests without a completion" in result.stderr
        assert moved + sum(write[0].bytes_request for write in open_ones) <= BLOCKS * BLOCK
    else:
        assert moved == BLOCKS * BLOCK
    return len(open_ones)


def test_each_request_begins_is_issued_and_completes(box, device):
    result = record(box, "--block-io", "--block-io-cache-size=20000", "--block-io-read-interval=1",
                    *writing(device))
    writes = writes_to(result.trace, device)
    complete = BLOCKS - assert_all_bytes_are_shown(result, writes)
    assert [[type(event).__name__ for event in write[:-1]] for write in writes] == [
        ["IoOperationBegin", "IoOperationIssued"]] * BLOCKS
    for number, (begin, _, end) in enumerate(writes):
        assert begin.operation_flags == otf2.IoOperationFlag.NON_BLOCKING
        assert list(begin.attributes.values()) == [number * BLOCK]
        assert begin.bytes_request == getattr(end, "bytes_result", BLOCK) == BLOCK

    found = analysis(box)
    disk = by("path", found["block_devices"])[device]
    assert (disk["writes"], disk["bytes_written"]) == (complete, complete * BLOCK)
    assert disk["flushes"] + disk["cancelled"] >= 1
    assert 0 < disk["mean_latency"] <= disk["max_latency"] <= disk["busy_time"]
    assert disk["bandwidth"] == pytest.approx(
        (disk["bytes_read"] + disk["bytes_written"]) / disk["busy_time"], rel=0.01)
    # The program's calls on the device's file, and not the requests again.
    assert by("path", found["files"])[device]["bytes_written"] == BLOCKS * BLOCK
    assert [thread["name"].split()[0] for thread in found["threads"]] == ["dd"]
    assert "Block devices" in report(box)


def test_writeback_keeps_its_bytes_through_merges(box, device):
    buffered = [word for word in writing(device) if word != "oflag=direct"]
    result = record(box, "--block-io", *buffered)
    assert_all_bytes_are_shown(result, writes_to(result.trace, device))


def test_the_whole_node_in_one_trace_agrees_with_perf_stat(box, device):
    """perf stat counts dd inside the recorded program, and the node around the recording."""
    number = box.run("stat", "-c", "%Hr %Lr", device).stdout.split()
    writes = f'dev == {int(number[0]) << 20 | int(number[1])} && rwbs ~ "W*" && nr_sector > 0'
    perf = ["perf", "stat", "-x,", "-o"]
    with_tracefs(box)
    result = box.run(
        "unshare", "--mount", "sh", "-c",
        'mount -t tracefs tracefs /sys/kernel/tracing; exec "$@"', "sh",
        *perf, "node.csv", "-a", "-e", "block:block_rq_complete", "--filter", writes,
        "-e", "context-switches", "-e", "sched:sched_switch", "--",
        box.launcher, "-o", "trace", "-A", "-t", "sched:sched_switch", "--syscall", "fsync",
        "--block-io", "--system-event", "context-switches", "--stack-bytes=512", "--",
        *perf, "dd.csv", "-e", "raw_syscalls:sys_enter", "--filter", "id == 74",
        "-e", "context-switches", "--", *writing(device))
    assert result.status == 0, result.stderr

    def counts(name):
        lines = (box.folder / name).read_text().splitlines()
        return [int(line.split(",")[0]) for line in lines if line[:1].isdigit()]
    (completed, node_switches, node_hits), (syncs, dd_switches) = map(
        counts, ["node.csv", "dd.csv"])

    trace, found = box.trace(), analysis(box)
    disk = by("path", found["block_devices"])[device]
    unreported = assert_all_bytes_are_shown(result, writes_to(trace, device))
    assert disk["writes"] + unreported == completed == BLOCKS
    assert disk["bytes_written"] == disk["writes"] * BLOCK
    [dd] = [thread for thread in trace.threads if thread.location.name.startswith("dd (")]
    assert sum(call.stack.names[-2:] == ["fsync"] * 2 for call in dd.instances) == syncs == 1
    assert any(cpu.location.name.startswith("samples for cpu") for cpu in trace.threads)

    values = defaultdict(list)
    with otf2.reader.open(trace.anchor) as reader:
        for _, event in reader.events:
            if isinstance(event, otf2.events.Metric):
                metric = getattr(event.metric, "metric_class", event.metric)
                for member, value in zip(metric.members, event.values):
                    values[member.name].append(value)
    left = values["sched/sched_switch::prev_pid"]
    # perf stat counts dd from its exec until it begins to exit.
    assert 0 < dd_switches <= left.count(dd.tid) <= len(left) <= node_hits
    assert dd_switches <= sum(values["context-switches"]) <= node_switches
    assert "did not fit their buffer" not in result.stderr
