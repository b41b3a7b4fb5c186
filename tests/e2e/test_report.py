"""The figures of the report: against the independent reader, and on traces with known values."""
import re
from collections import Counter
from contextlib import contextmanager

import _otf2
import otf2
import pytest
from otf2 import Paradigm, RegionRole

from device_traces import MS, SECOND, made_up_run
from reports import analysis, by, report

approx = pytest.approx


def test_samples_equal_the_independent_readers(box, launch):
    samples = launch(box.compile("recursion"), status=7).trace.samples
    assert len(samples) > 50
    stacks = [["<tracer>"] if "<tracer>" in stack.names else stack.names or ["<unknown>"]
              for stack in samples]
    result = analysis(box)
    selves = Counter()
    for function in result["functions"]:
        selves[function["name"]] += function["self_samples"]
    assert +selves == Counter(names[-1] for names in stacks)
    own = [row for row in result["functions"] if row["file"].endswith("recursion.c")]
    assert len(own) > 1
    for function in own:
        assert function["total_samples"] == sum(function["name"] in names for names in stacks)
    lines = Counter()
    for line in result["lines"]:
        lines[line["file"], line["line"]] += line["samples"]
    assert +lines == Counter(stack[-1][1:] for stack in samples if stack and stack[-1].line)
    folded = Counter()
    for row in report(box, "--format", "folded").splitlines():
        path, count = row.rsplit(" ", 1)
        folded[path] += int(count)
    assert folded == Counter(";".join(names) for names in stacks)
    running = sum(thread["running"] for thread in result["threads"])
    assert 0.95 * result["cpu_time"] < running <= result["cpu_time"] + 1e-6


def test_files_equal_the_independent_readers(box, launch):
    trace = launch(box.compile("io_every_call")).trace
    files = by("path", analysis(box)["files"])
    keys = "bytes_read", "bytes_written", "reads", "writes", "opens"
    assert sum(file.bytes_written for file in trace.files.values()) > 0
    for path, file in trace.files.items():
        assert ({key: files.get(path, {}).get(key, 0) for key in keys}
                == {key: getattr(file, key) for key in keys}), path


def test_request_sizes_and_failures(box, launch):
    launch("sh", "-c", "dd if=/dev/zero of=out bs=1000 count=7 2>/dev/null; cat missing; true")
    files = by("path", analysis(box)["files"])
    out = files[str(box.folder / "out")]
    assert (out["bytes_written"], out["opens"], out["failures"]) == (7000, 1, 0)
    assert out["request_sizes"] == [{"up_to": 4096, "count": 7}]
    assert 0 < out["max_latency"] <= out["time"]
    assert files[str(box.folder / "missing")]["failures"] == 1


class Script:
    """Writes a trace as Score-P would: plain Enter and Leave, no samples. Times are seconds."""

    def __init__(self, archive, threads):
        self.definitions = definitions = archive.definitions
        group = definitions.location_group(
            "app", system_tree_parent=definitions.system_tree_node("node"))
        locations = [definitions.location(f"app ({100 + i})", group=group) for i in range(threads)]
        self.writers = [archive.event_writer_from_location(location) for location in locations]
        self.locations = locations
        definitions.group("", group_type=otf2.GroupType.COMM_LOCATIONS, paradigm=Paradigm.OPENMP,
                          members=locations)

    def play(self, thread, start, visits):
        """A visit is (name, seconds) or (name, [visits]). Returns the time of the end."""
        roles = {"parallel": RegionRole.PARALLEL, "barrier": RegionRole.IMPLICIT_BARRIER,
                 "task": RegionRole.TASK, "critical": RegionRole.CRITICAL,
                 "sblock": RegionRole.CRITICAL_SBLOCK}
        writer = self.writers[thread]
        for name, content in visits:
            role = RegionRole.ARTIFICIAL if name.startswith("<") else RegionRole.FUNCTION
            region = self.definitions.region(
                name, source_file="/src/app.c", begin_line_number=len(name),
                region_role=roles.get(name, role),
                paradigm=Paradigm.OPENMP if name in roles else Paradigm.COMPILER)
            if name == "sblock":
                writer.thread_acquire_lock(ticks(start), Paradigm.OPENMP, 1, ticks(start))
            writer.enter(ticks(start), region)
            is_leaf = not isinstance(content, list)
            start = start + content if is_leaf else self.play(thread, start, content)
            if name == "sblock":
                writer.thread_release_lock(ticks(start), Paradigm.OPENMP, 1, 0)
            writer.leave(ticks(start), region)
        return start

    def team(self, size):
        return self.definitions.comm("team", self.definitions.group(
            "team", group_type=otf2.GroupType.COMM_GROUP, paradigm=Paradigm.OPENMP,
            members=self.locations[:size]))

    def parallel(self, start, *visits_by_thread):
        team = self.team(len(visits_by_thread))
        self.writers[0].thread_fork(ticks(start), Paradigm.OPENMP, len(visits_by_thread))
        for thread, visits in enumerate(visits_by_thread):
            self.writers[thread].thread_team_begin(ticks(start), team)
            end = self.play(thread, start, [("parallel", visits)])
            self.writers[thread].thread_team_end(ticks(end), team)
        self.writers[0].thread_join(ticks(end), Paradigm.OPENMP)
        return end


def ticks(seconds):
    return round(seconds * 1000)


@contextmanager
def scripted(box, threads=2, name="trace"):
    with otf2.writer.open(str(box.folder / name), timer_resolution=1000) as archive:
        yield Script(archive, threads)


def efficiencies(result):
    return [result["openmp"][key]
            for key in ("serialization", "load_balance", "scheduling", "parallel_efficiency")]


def write_all_losses(box):
    """U = 4, S = 1, L = 1 and D = 2."""
    with scripted(box) as script:
        start = script.play(0, 0, [("setup", 2)])
        start = script.parallel(start, [("solve", 1), ("barrier", 2)], [("solve", 3)])
        script.parallel(start, [("solve", 1), ("barrier", 2)], [("barrier", 2), ("solve", 1)])


def test_efficiencies(box):
    write_all_losses(box)
    result = analysis(box)
    assert result["duration"] == 8
    assert efficiencies(result) == approx([7 / 8, 6 / 7, 4 / 6, 4 / 8])
    [region] = result["openmp"]["regions"]
    assert (region["instances"], region["time"], region["barrier_wait"]) == (2, 6, 6)
    assert [finding["kind"] for finding in result["findings"]].count("serial_code") == 1


def test_tasks_in_a_barrier_are_work(box):
    with scripted(box) as script:
        script.parallel(0, [("solve", 4)], [("solve", 1), ("barrier", [("task", 3)])])
    result = analysis(box)
    assert efficiencies(result) == [1, 1, 1, 1]
    assert result["findings"] == []


def test_preemption_is_no_imbalance(box):
    with scripted(box) as script:
        script.parallel(0, [("solve", [("step", 2), ("<preempted>", 5)])],
                        [("solve", 2), ("barrier", 5)])
    result = analysis(box)
    assert efficiencies(result) == [1, 1, 1, 1]
    assert result["findings"] == []
    assert [thread["preempted"] for thread in result["threads"]] == [5, 0]


def test_nested_teams_count_each_thread_once(box, launch):
    launch(box.compile("omp_nested"), env={"OMP_WAIT_POLICY": "passive"})
    openmp = analysis(box)["openmp"]
    assert openmp["threads"] == 3
    assert sorted((row["threads"], row["instances"]) for row in openmp["regions"]) == [(2, 1)] * 2
    assert 0 < openmp["parallel_efficiency"] <= 1


def test_lock_wait_is_idle_time(box):
    with scripted(box) as script:
        script.parallel(0, [("critical", [("sblock", 2)]), ("barrier", 2)],
                        [("critical", [("spin", 2), ("sblock", 2)])])
    result = analysis(box)
    assert efficiencies(result) == [1, 1, 0.5, 0.5]
    assert result["openmp"]["lock_wait"] == 2
    [finding] = result["findings"]
    assert (finding["kind"], finding["cost"], finding["line"]) == (
        "lock_contention", 1, len("critical"))


def test_a_free_lock_is_no_wait(box):
    with scripted(box) as script:
        script.parallel(0, [("critical", [("take", 1), ("sblock", 1)]), ("solve", 3)],
                        [("solve", 3), ("critical", [("take", 1), ("sblock", 1)])])
    result = analysis(box)
    assert (efficiencies(result), result["openmp"]["lock_wait"]) == ([1, 1, 1, 1], 0)


def test_a_preempted_holder_is_no_fault_of_the_waiter(box):
    with scripted(box) as script:
        script.parallel(0, [("critical", [("sblock", [("step", 1), ("<preempted>", 4)])]),
                            ("barrier", 1)],
                        [("critical", [("spin", 5), ("sblock", 1)])])
    assert [(each["kind"], each["cost"]) for each in analysis(box)["findings"]] == [
        ("lock_contention", 0.5)]


def test_a_team_may_end_before_its_region_is_left(box):
    """As EZTrace writes it."""
    with scripted(box, threads=1) as script:
        [writer] = script.writers
        team = script.team(1)
        main, parallel = (script.definitions.region(name) for name in ("main", "parallel"))
        writer.enter(0, main)
        writer.thread_team_begin(0, team)
        writer.enter(0, parallel)
        writer.thread_team_end(10, team)
        writer.leave(10, parallel)
        writer.leave(110, main)
    assert {row["name"]: row["total_time"] for row in analysis(box)["functions"]} == {
        "main": 0.11, "parallel": 0.01}


def test_times_without_samples_count_recursion_once(box):
    with scripted(box, threads=1) as script:
        script.play(0, 0, [("main", [("walk", [("walk", 2), ("leaf", 1)]), ("leaf", 4)])])
    times = {row["name"]: (row["self_time"], row["total_time"])
             for row in analysis(box)["functions"]}
    assert times == {"main": (0, 7), "walk": (2, 3), "leaf": (5, 5)}
    assert "main;walk;leaf 1000000\n" in report(box, "--format", "folded")


def test_window_and_thread(box):
    write_all_losses(box)
    window = analysis(box, "--from", "2.5", "--to", "4.5")
    assert window["duration"] == 2
    assert by("name", window["functions"])["solve"]["self_time"] == 2.5
    assert window["openmp"]["load_balance"] == approx(1.25 / 2)
    thread = analysis(box, "--thread", "101")
    assert [row["tid"] for row in thread["threads"]] == [101]
    assert by("name", thread["functions"])["solve"]["self_time"] == 4


def test_baseline(box):
    with scripted(box, threads=1, name="one") as script:
        script.parallel(0, [("solve", 6), ("gone", 2)])
    with scripted(box) as script:
        script.parallel(0, [("solve", 4)], [("solve", 4)])
    baseline = analysis(box, "--baseline", "one")["baseline"]
    assert (baseline["speedup"], baseline["threads"]) == (2, 1)
    times = {row["name"]: (row["baseline_self_time"], row["self_time"])
             for row in baseline["functions"]}
    assert times == {"solve": (6, 8), "gone": (2, 0), "parallel": (0, 0)}
    [region] = baseline["regions"]
    assert (region["baseline_time"], region["time"]) == (8, 4)
    text = report(box, "--baseline", "one")
    assert re.search(r"6.00 s +8.00 s +\+2.00 s +solve", text)
    assert re.search(r"8.00 s +4.00 s +-4.00 s +2.00 +parallel", text)


@pytest.mark.parametrize("selection", [("--rank", 1), ("--from", 0.75)])
def test_a_selection_that_misses_the_baseline_is_reported(box, selection):
    with scripted(box, name="other") as script:
        script.play(0, 0, [("solve", 0.5)])
    with made_up_run(box.folder / "trace", rank=1):
        pass
    result = box.run(box.launcher.with_name("lo2s-report"), *selection, "--baseline", "other",
                     "trace")
    assert result.status == 0 and "the baseline has no thread to compare with" in result.stderr


def test_metrics(box):
    with scripted(box, threads=1) as script:
        modes = {"power": otf2.MetricMode.ABSOLUTE_POINT,
                 "energy": otf2.MetricMode.ACCUMULATED_START}
        for time, value in enumerate([2.0, 4.0, 9.0]):
            for name, mode in modes.items():
                member = script.definitions.metric_member(name, unit="u", metric_mode=mode)
                script.writers[0].metric(ticks(time), script.definitions.metric_class([member]),
                                         [value])
    summaries = {row["name"]: [row[key] for key in ("count", "min", "mean", "max", "total")]
                 for row in analysis(box)["metrics"]}
    assert summaries == {"power": [3, 2, 5, 9, None], "energy": [3, 2, 5, 9, 9]}
    assert re.search(r"2 +5 +9 +- +power \[u\]", report(box))


def test_names_stay_text_and_lines_fit(box):
    names = ["red\x1b[31m\nline;two", "long" * 100, "</script>"]
    with scripted(box, threads=1) as script:
        script.play(0, 0, [(name, 1) for name in names])
    assert set(by("name", analysis(box)["functions"])) == set(names)
    text = report(box)
    assert "\x1b" not in text and r"red\x1b[31m\x0aline;two" in text
    assert max(map(len, text.splitlines())) == 80
    assert text.index("Findings") < text.index("Functions")
    assert r"red\x1b[31m\x0aline:two 1000000" in report(box, "--format", "folded").splitlines()


def test_notes_and_losses_are_shown(box):
    with otf2.writer.open(str(box.folder / "trace"), timer_resolution=1000) as archive:
        Script(archive, 1).play(0, 0, [("main", 1)])
        for name, value in ("LO2S::LOST_EVENTS", "1234"), ("LO2S::NOTES", "first\nsecond"):
            _otf2.Archive_SetProperty(archive.handle, name, value, True)
    result = analysis(box)
    assert (result["lost_events"], result["notes"]) == (1234, ["first", "second"])
    assert re.search(r"Lost events: 1,234.*  first\n  second\n", report(box), re.S)


def sample_turns_on_a_cpu(run, *names):
    """A turn of 5 ms begins every 10 ms, and is sampled after 4."""
    cpu = run.trace.event_writer("samples for cpu 0", group=run.system)
    cpu.calling_context_enter(0, run.root, 2)
    for start, name in zip(range(0, SECOND, 10 * MS), names):
        process, thread, leaf = (run.context([(frame, "", 0) for frame in frames])
                                 for frames in ([name], [name] * 2, [name] * 2 + ["work"]))
        cpu.calling_context_enter(start, process, 2)
        cpu.calling_context_enter(start, thread, 2)
        cpu.calling_context_sample(start + 4 * MS, leaf, 2, run.timers[0])
        cpu.calling_context_leave(start + 5 * MS, thread)
        cpu.calling_context_leave(start + 5 * MS, process)


def test_a_rank_that_is_also_sampled_on_the_cpus_counts_once(box):
    """Rank 1 shares its node with rank 0, which records the CPUs, and its tid with rank 2."""
    for rank, host, tid in (0, "a", 6), (1, "a", 7), (2, "b", 7):
        with made_up_run(box.folder / f"rank{rank}", host=host, rank=rank, tid=tid) as run:
            if rank == 0:
                sample_turns_on_a_cpu(run, "app (6)", "app (7)", "other (8)")
            else:
                run.sample(run.thread, run.context([("work", "", 0)]), 12 * MS)
    assert box.run(box.launcher.with_name("lo2s-merge"), "-o", "trace",
                   "rank0", "rank1", "rank2").status == 0
    found = analysis(box)
    assert [thread["samples"] for thread in found["threads"]] == [1, 1, 1]
    assert (found["samples"], found["cpu_time"], found["cpu_use"][0]["samples"]) == (4, 0.004, 3)
    assert analysis(box, "--rank", 1)["samples"] == 1


def test_a_thread_gets_its_samples_from_the_cpus(box):
    with made_up_run(box.folder / "trace") as run:
        sample_turns_on_a_cpu(run, "app (7)", "other (8)")
    assert analysis(box)["samples"] == 2
    found = analysis(box, "--thread", 7)
    assert (found["samples"], found["cpu_time"], found["threads"][0]["samples"]) == (1, 0.001, 1)
    assert found["cpu_use"] == found["cpu_processes"] == []
    assert "samples for cpu" not in report(box, "--thread", 7, "-f", "html")


def test_the_machines_idle_time_is_not_summed_over_threads(box):
    with made_up_run(box.folder / "trace") as run:
        for name in "idle_time", "busy_time":
            metric = run.define.metric(name, unit="ms",
                                       metric_mode=otf2.MetricMode.ACCUMULATED_START)
            run.thread.metric(1, metric, 30.0)
            run.trace.event_writer("app (8)", group=run.process).metric(1, metric, 40.0)
    assert [line.split()[3:5] for line in report(box).splitlines() if "[ms]" in line] == [
        ["40", "idle_time"], ["70", "busy_time"]]
