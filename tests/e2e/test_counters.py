"""Counters against a program that knows its own counts, and their tables in the report."""
import os
import resource
import shutil
import subprocess
from pathlib import Path
from typing import NamedTuple

import otf2
import pytest
from otf2 import MetricMode, Paradigm, RegionRole

from harness import wait_until
from reports import analysis, by, report

approx = pytest.approx
EVENTS = "page-faults,task-clock,cs,cpu-migrations"
WAYS = {
    "frequency": {"metric-event": EVENTS, "metric-frequency": 100},
    "leader": {"metric-event": EVENTS, "metric-leader": "page-faults", "metric-count": 100},
    "userspace": {"userspace-metric-event": EVENTS, "userspace-readout-interval": 5},
}


class Work(NamedTuple):
    faults: int
    switches: int
    moves: int
    time: int


def flags(options):
    return [f"--{name}={part}" for name, value in options.items() for part in str(value).split(",")]


def count(record, *command, options, **keywords):
    """A variable lists its events; a flag is repeated."""
    if record.mode == "preload":
        return record(*command, options=options, **keywords)
    box = record.box
    result = box.run(box.launcher, "-o", "trace", *flags(options), *command, **keywords)
    assert result.status == 0
    result.trace = box.trace()
    return result


def work_by_tid(output):
    rows = [list(map(int, line.split())) for line in output.splitlines() if line != "ready"]
    return {row[0]: Work(*row[1:]) for row in rows}


def readings_by_tid(trace):
    """Of two locations with one name, as after an exec, the later."""
    prefix = "metrics for thread "
    return {int(each.location.name.removeprefix(prefix)): each.metrics
            for each in trace._contents[0] if each.location.name.startswith(prefix)}


def assert_counted(readings, work, other_faults=30):
    for name in EVENTS.split(","):
        assert readings[name] == sorted(readings[name]), name
    assert work.faults <= readings["page-faults"][-1] <= work.faults + other_faults
    # Unlike the thread's clock, perf's leaves out switching and includes a hypervisor's time.
    assert 0.9 * work.time - 1e5 * work.switches <= readings["task-clock"][-1]
    assert readings["task-clock"][-1] <= 3 * work.time + 2e8
    assert work.switches <= readings["cs"][-1] <= 2 * work.switches + 150
    assert work.moves <= readings["cpu-migrations"][-1] <= readings["cs"][-1] + 1


def assert_all_counted(result, tasks):
    works, readings = work_by_tid(result.stdout), readings_by_tid(result.trace)
    assert len(works) == tasks and readings.keys() == works.keys()
    first, *others = works
    assert_counted(readings[first], works[first], other_faults=400 + 40 * tasks)
    for tid in others:
        assert_counted(readings[tid], works[tid], other_faults=80)
    return [readings[tid] for tid in others]


@pytest.mark.parametrize("way", WAYS)
def test_each_way_of_reading_gives_the_known_values(box, record, way):
    result = count(record, box.compile("counted"), "threads", 2, 100, options=WAYS[way])
    for readings in assert_all_counted(result, 3):
        assert readings["time_running"][-1] == readings["time_enabled"][-1]
        if way == "leader":
            assert readings["page-faults"][:10] == list(range(100, 1001, 100))
        elif way == "frequency":
            assert 4 <= len(readings["cs"]) <= readings["task-clock"][-1] / 1e7 + 2
        else:
            assert len(readings["task-clock"]) > 1


@pytest.mark.as_root
def test_the_kernels_own_count_of_switches(box, launch):
    result = count(launch, box.compile("counted"), "threads", 2, 10, options=WAYS["frequency"])
    assert_all_counted(result, 3)
    member = by_name(result.trace)["cs"]
    assert "switch records" not in member.description and "user mode" not in result.stderr


def by_name(trace):
    return {member.name: member for member in trace.definitions.metric_members}


def test_members_are_named_as_spelt(box, launch):
    options = {"metric-event": "faults:u,task-clock,faults:u"}
    trace = count(launch, "true", options=options).trace
    [metric] = [each for each in trace.definitions.metrics if len(each.members) > 1]
    assert [(member.name, member.unit) for member in metric.members] == [
        ("faults:u", "#"), ("task-clock", "ns"), ("time_enabled", "ns"), ("time_running", "ns")]
    assert {member.metric_mode for member in metric.members} == {MetricMode.ACCUMULATED_START}
    assert [each.type for each in trace.definitions.locations].count(otf2.LocationType.METRIC) == 1


@pytest.mark.as_root
def test_scale_and_unit_come_from_sysfs(box):
    """The PMU is the software one under another name, seen only in a private mount namespace."""
    if box.run("unshare", "--mount", "true").status:
        pytest.skip("may not make a mount namespace")
    files = {"type": "1", "format/event": "config:0-63", "events/touched": "event=2",
             "events/touched.scale": "0.5", "events/touched.unit": "pairs"}
    for name, text in files.items():
        path = box.folder / "devices/pager" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text + "\n")
    script = 'mount --bind devices /sys/bus/event_source/devices && exec "$@"'
    assert box.run("unshare", "--mount", "sh", "-c", script, "sh", box.launcher, "-o", "trace",
                   "-E", "pager/touched/", "-E", "faults", "true").status == 0
    trace = box.trace()
    [readings] = readings_by_tid(trace).values()
    assert 2 * readings["pager/touched/"][-1] == readings["faults"][-1] > 0
    assert by_name(trace)["pager/touched/"].unit == "pairs"


@pytest.mark.parametrize("kind", ["threads", "processes"])
def test_tasks_that_inherit_their_sampler_are_counted_from_the_start(box, record, kind):
    tasks = 2 * os.cpu_count() + 24
    result = count(record, box.compile("counted"), kind, tasks, 0, options=WAYS["frequency"])
    assert_all_counted(result, tasks + 1)
    assert "counters" not in result.stderr


def test_exec_from_a_thread_loses_nothing(box, record):
    result = count(record, box.compile("counted"), "exec", 0, 5, options=WAYS["frequency"])
    works, readings = work_by_tid(result.stdout), readings_by_tid(result.trace)
    assert len(works) == 2
    for tid, work in works.items():
        assert_counted(readings[tid], work, other_faults=400)


def test_static_program(box, launch):
    result = count(launch, box.compile("counted", "-static"), "threads", 1, 200,
                   options=WAYS["frequency"])
    (first, work), (second, _) = work_by_tid(result.stdout).items()
    readings = readings_by_tid(result.trace)
    assert_counted(readings[first], work, other_faults=200)
    assert readings[second]["task-clock"][-1] > 0
    assert "lack the moments until the writer found them" in result.stderr


def test_attach(box):
    program = box.start(box.compile("counted"), "wait", 0, 20, stdin=subprocess.PIPE)
    assert program.first_line() == "ready"
    errors = box.folder / "errors"
    with errors.open("w") as file:
        job = box.start(box.launcher, "-o", "trace", *flags(WAYS["frequency"]), "-p", program.pid,
                        stderr=file)
    wait_until(lambda: "recording process" in errors.read_text())
    program.process.communicate(b"\n")
    job.wait()
    work = work_by_tid(program.wait().stdout)[program.pid]
    assert_counted(readings_by_tid(box.trace())[program.pid], work, other_faults=100)


def test_the_window_bounds_the_counts(box, launch):
    options = {"metric-event": "task-clock", "metric-frequency": 1, "delay": 0.2, "duration": 0.3}
    result = count(launch, box.compile("counted"), "threads", 0, 1500, options=options)
    [readings] = readings_by_tid(result.trace).values()
    assert len(readings["task-clock"]) == 1 and 0 < readings["task-clock"][0] < 1e9


def test_a_pause_is_left_out(box, launch):
    result = count(launch, box.compile("counted"), "pause", 0, 0, options=WAYS["leader"])
    [readings] = readings_by_tid(result.trace).values()
    assert 900 <= readings["page-faults"][-1] <= 1500


def limited(which, value):
    return lambda: resource.setrlimit(which, (value, value))


def test_without_locked_memory_the_totals_hold(box, launch):
    result = count(launch, box.compile("counted"), "threads", 8, 0,
                   options={"metric-event": "page-faults,cs"},
                   preexec_fn=limited(resource.RLIMIT_MEMLOCK, 0))
    works, readings = work_by_tid(result.stdout), readings_by_tid(result.trace)
    assert len(works) == 9
    assert not any(readings[tid]["cs"][-1] < work.switches for tid, work in works.items())
    if Path("/proc/sys/kernel/perf_event_mlock_kb").read_text() == "516\n" and box.user:
        assert "the writer polled some threads' counters" in result.stderr
    assert all(readings[tid]["page-faults"][-1] >= work.faults for tid, work in works.items())


def test_threads_without_descriptors_are_a_loss(box, launch):
    result = count(launch, box.compile("counted"), "threads", 40, 0, options=WAYS["frequency"],
                   preexec_fn=limited(resource.RLIMIT_NOFILE, 128))
    missing = 41 - len(readings_by_tid(result.trace))
    assert 0 < missing < 41
    assert f"{missing} events lost: threads have no counters as the writer ran" in result.stderr


def test_standard_metrics(box, launch):
    result = launch(box.compile("counted"), "threads", 0, 20, options={"standard-metrics": True})
    [readings] = readings_by_tid(result.trace).values()
    assert readings["page-faults"][-1] >= 1000 and readings["context-switches"][-1] >= 20
    assert "instructions" in readings or "leaves out instructions" in result.stderr
    [thread] = analysis(box)["counters"]["threads"]
    assert thread["values"]["page-faults"] == readings["page-faults"][-1]


@pytest.mark.parametrize("arguments, words", [
    (["-E", "page-fault"], "page-faults"),
    (["-E", "cs:u"], "leave out the :u"),
    ([f"-Esoftware/config=2,config1={n}/" for n in range(64)], "--userspace-metric-event"),
    (["--metric-leader", "faults"], "need each other"),
    (["--metric-count", "5", "-E", "faults"], "need each other"),
    (["--metric-leader", "faults", "--metric-count", "5", "--metric-frequency", "5"], "exclude"),
])
def test_refusals_come_before_the_program(box, arguments, words):
    result = box.run(box.launcher, *arguments, "touch", "ran")
    assert result.status == 125 and words in result.error_line()
    assert not os.listdir(box.folder)


@pytest.mark.parametrize("arguments", [["-E", "cs", "--no-process-recording"],
                                       ["--metric-leader", "cs", "--metric-count", "1"]])
def test_a_column_of_false_zeros_is_refused(box, arguments):
    is_root = os.geteuid() == 0 and not box.user
    if is_root or int(Path("/proc/sys/kernel/perf_event_paranoid").read_text()) < 2:
        pytest.skip("this user may count in the kernel")
    result = box.run(box.launcher, *arguments, "true")
    assert result.status == 125 and "perf_event_paranoid=1" in result.error_line()


def test_hardware_counters(box, launch):
    if not shutil.which("perf"):
        pytest.skip("perf is not installed")
    stat = box.run("perf", "stat", "-x,", "-e", "instructions", "true").stderr
    if not any(line[:1].isdigit() for line in stat.splitlines()):
        pytest.skip("perf stat -e instructions true counts nothing on this machine")
    result = count(launch, box.compile("counted"), "threads", 0, 200,
                   options={"metric-event": "instructions,cycles"})
    [readings] = readings_by_tid(result.trace).values()
    assert readings["instructions"][-1] > 1e7
    assert 0.05 < analysis(box)["counters"]["threads"][0]["values"]["IPC"] < 10
    crowd = [f"--metric-event=r{code:x}" for code in range(0xc0, 0xe8)]
    assert "does not fit" in box.run(box.launcher, *crowd, "true").error_line()


def write_counted_trace(box, names):
    """In its first second a thread has 3 samples in `fast` and 1 in `slow`; in its second, 1 in
    `slow`. The region `solve` is open from 0.5 s on. A second thread has no samples."""
    with otf2.writer.open(str(box.folder / "trace"), timer_resolution=1000) as archive:
        define = archive.definitions
        group = define.location_group("app", system_tree_parent=define.system_tree_node("node"))
        thread, idle = (archive.event_writer(f"app ({tid})", group=group) for tid in (7, 8))
        metric = define.metric_class([
            define.metric_member(name, metric_mode=MetricMode.ACCUMULATED_START, unit="#")
            for name in (*names, "time_enabled")])

        def context(name, parent, **keywords):
            return define.calling_context(define.region(name, **keywords), None, parent)
        root = context("thread", None, region_role=RegionRole.ARTIFICIAL)
        solve = context("solve", root, region_role=RegionRole.CODE, paradigm=Paradigm.USER)
        timer = define.interrupt_generator("cpu-clock", period=1)
        thread.calling_context_enter(0, root, 2)
        for time, name in (250, "fast"), (500, "fast"), (750, "fast"), (1000, "slow"), \
                (1999, "slow"):
            thread.calling_context_sample(time, context(name, solve if time > 500 else root), 2,
                                          timer)
            if time == 500:
                thread.calling_context_enter(time, solve, 2)
        thread.calling_context_leave(2000, solve)
        thread.calling_context_leave(2000, root)
        idle.calling_context_enter(0, root, 2)
        idle.calling_context_leave(2000, root)
        for tid, rows in (7, {1001: [8000, 4000, 40, 400], 2000: [9000, 8000, 240, 800]}), \
                (8, {2000: [10, 0, 0, 0]}):
            writer = archive.event_writer_from_location(define.location(
                f"metrics for thread {tid}", type=otf2.LocationType.METRIC, group=group))
            for time, values in rows.items():
                writer.metric(time, metric, [*map(float, values), float(time)])


@pytest.mark.parametrize("names, rate", [
    (["instructions", "cycles", "cache-misses", "cache-references"], "cache miss rate"),
    (["instructions:u", "cpu-cycles:u", "LLC-load-misses", "LLC-loads"], "LLC-load miss rate"),
    (["PAPI_TOT_INS", "PAPI_TOT_CYC", "PAPI_BR_MSP", "PAPI_BR_CN"], "branch miss rate"),
])
def test_report_apportions_each_interval(box, names, rate):
    write_counted_trace(box, names)
    counters = analysis(box)["counters"]
    assert [column["name"] for column in counters["columns"]] == [*names, "IPC", rate]

    def values(table, name):
        return list(by("name", counters[table])[name]["values"].values())
    assert values("threads", "app (7)") == approx([9000, 8000, 240, 800, 9 / 8, 0.3])
    assert values("threads", "app (8)") == [10, 0, 0, 0, None, None]
    assert values("functions", "fast") == approx([6000, 3000, 30, 300, 2, 0.1])
    assert values("functions", "slow") == approx([3000, 5000, 210, 500, 0.6, 0.42])
    assert values("functions", "<no samples>")[0] == 10
    assert values("regions", "solve") == approx([5000, 6000, 220, 600, 5 / 6, 0.367], rel=0.01)
    text = report(box)
    assert "Counters by function" in text and "estimate" in text and "42.0%" in text


def test_report_counts_only_the_window(box):
    write_counted_trace(box, ["instructions", "cycles:k", "a", "b"])
    counters = analysis(box, "--from", "0.9")["counters"]
    assert by("name", counters["threads"])["app (7)"]["values"] == {
        "instructions": 1000, "cycles:k": 4000, "a": 200, "b": 400}
