"""lo2s-report's exports, other tools' traces, and what it refuses."""
import json
import os
import shutil
from collections import Counter, defaultdict

import otf2
import pytest
from otf2 import events

from harness import line_of


def report(box, *arguments, status=0, **keywords):
    result = box.run(box.launcher.with_name("lo2s-report"), *arguments, **keywords)
    assert result.status == status, result.stderr
    return result


def perfetto_slices(text):
    """Each as its path of names, its length in microseconds, and its arguments."""
    stacks, times, slices = defaultdict(list), defaultdict(float), []
    for event in json.loads(text)["traceEvents"]:
        stack = stacks[event["pid"], event["tid"]]
        if event["ph"] in "BE":
            assert event["ts"] >= times[event["tid"]]
            times[event["tid"]] = event["ts"]
        if event["ph"] == "B":
            stack.append(event)
        elif event["ph"] == "E":
            path, begin = tuple(open["name"] for open in stack), stack.pop()
            slices.append((path, event["ts"] - begin["ts"], begin["args"] | event["args"]))
    assert not any(stacks.values())
    return slices


def plain_slices(anchor):
    stacks, slices, readings = defaultdict(list), [], Counter()
    with otf2.reader.open(str(anchor)) as trace:
        for location, event in trace.events:
            stack = stacks[location]
            if isinstance(event, events.Enter):
                stack.append(event)
            elif isinstance(event, events.Leave):
                path, begin = tuple(open.region.name for open in stack), stack.pop()
                assert begin.region == event.region
                slices.append((path, event.time - begin.time))
            else:
                readings[event.member.name] += 1
    assert not any(stacks.values())
    return slices, readings


def write_foreign(folder, ranks=2, steps=3, name="traces"):
    """As Score-P does: plain Enter and Leave, on its own clock. Rank r takes r + 1 s a step."""
    with otf2.writer.open(str(folder), archive_name=name, timer_resolution=1000) as trace:
        define = trace.definitions
        node = define.system_tree_node("host", class_name="node")
        main, step = (define.region(name, source_file="a.c", begin_line_number=line,
                                    paradigm=otf2.Paradigm.COMPILER)
                      for name, line in (("main", 3), ("step", 9)))
        power = define.metric("power", unit="W", exponent=-3, base=otf2.Base.DECIMAL)
        for rank in range(ranks):
            group = define.location_group(f"MPI Rank {rank}", system_tree_parent=node)
            writer, time = trace.event_writer("Master thread", group=group), 5000
            writer.enter(time, main)
            for _ in range(steps):
                writer.metric(time, power, 1500.0)
                writer.enter(time, step)
                time += 1000 * (rank + 1)
                writer.leave(time, step)
            writer.leave(time + 500, main)


def function_times(box, *arguments, **keywords):
    found = json.loads(report(box, "--format", "json", *arguments, **keywords).stdout)
    return {row["name"]: (row["self_time"], row["total_time"]) for row in found["functions"]}


def test_perfetto_has_calls_with_their_bytes(box, launch):
    launch(box.compile("file_io"))
    slices = perfetto_slices(report(box, "--format=perfetto", "trace").stdout)
    writes = [arguments for path, _, arguments in slices
              if path[-1] == "write" and arguments.get("path") == str(box.folder / "data")]
    assert [(each["bytes"], each["line"]) for each in writes] == [
        (1000, line_of("file_io.c", "write"))] * 10
    assert [arguments["errno"] for _, _, arguments in slices if "errno" in arguments][0] == 2


def test_exports_show_regions_and_sampled_stacks(box, launch):
    trace = launch(box.compile("parallel", "-fopenmp"), options={"event": "cpu-clock"}).trace
    report(box, "--format", "otf2-regions", "-o", "plain", "trace")
    assert box.run("otf2-print", "-Werror", "--silent", "plain/traces.otf2").status == 0
    plain, readings = plain_slices(box.folder / "plain/traces.otf2")
    regions = trace.regions("!$omp parallel")
    assert regions and sorted(length for path, length in plain if path[-1].startswith(
        "!$omp parallel")) == sorted(round(region.duration * 1e9) for region in regions)
    assert {tuple(stack.names) for stack in trace.samples} <= {path for path, _ in plain}
    assert readings == {"CPU": sum(len(thread.metrics["CPU"]) for thread in trace.threads)}
    report(box, "-o", "run.perfetto.json", "trace")
    slices = perfetto_slices((box.folder / "run.perfetto.json").read_text())
    assert Counter(path for path, *_ in slices) == Counter(path for path, _ in plain)


def test_a_window_cuts_regions(box):
    write_foreign(box.folder / "foreign")
    text = report(box, "-f", "perfetto", "--rank", 1, "--from", "1.5", "--to", "4250 ms",
                  "foreign").stdout
    assert [(path[-1], length) for path, length, _ in perfetto_slices(text)] == [
        ("step", 5e5), ("step", 2e6), ("step", 2.5e5), ("main", 2.75e6)]
    assert [(event["ts"], event["args"]) for event in json.loads(text)["traceEvents"]
            if event["ph"] == "C"] == [(time, {"W": 1.5}) for time in (1.5e6, 2e6, 4e6)]


def test_plain_enter_and_leave(box):
    write_foreign(box.folder / "foreign", name="app")
    assert function_times(box, "foreign") == {"step": (9, 9), "main": (1, 10)}
    assert function_times(box, "--rank=0", "foreign/app.otf2") == {"step": (3, 3),
                                                                   "main": (0.5, 3.5)}


def test_more_locations_than_descriptors(box):
    write_foreign(box.folder / "foreign", ranks=24, steps=2000)
    found = box.run("prlimit", "--nofile=20", box.launcher.with_name("lo2s-report"), "-f", "json",
                    "foreign")
    assert found.status == 0
    assert found.stdout == report(box, "-f", "json", "foreign").stdout
    assert json.loads(found.stdout)["functions"][0]["self_time"] == 2000 * 300


def test_samples_on_a_location_of_their_own(box):
    """As the original lo2s writes them."""
    with otf2.writer.open(str(box.folder / "foreign"), timer_resolution=10**9) as trace:
        define = trace.definitions
        group = define.location_group("app (7)", system_tree_parent=define.system_tree_node("host"))
        count = otf2.InterruptGeneratorMode.COUNT
        generator = define.interrupt_generator("perf instructions", period=11010113,
                                               interrupt_generator_mode=count)
        contexts = [None]
        for name in "app (7)", "main", "kernel":
            region = define.region(name, paradigm=otf2.Paradigm.SAMPLING)
            contexts.append(define.calling_context(region, None, contexts[-1]))
        writer = trace.event_writer("samples for thread 7", group=group)
        writer.calling_context_enter(10**9, contexts[1], 2)
        for i in range(1, 41):
            writer.calling_context_sample(10**9 + i * 10**6, contexts[2 + (i > 10)], 2, generator)
        writer.calling_context_leave(10**9 + 40 * 10**6, contexts[1])
    folded = report(box, "-f", "folded", "--thread", 7, "foreign").stdout
    assert {line.rpartition(";")[2] for line in folded.splitlines()} == {"main 10", "kernel 30"}
    found = json.loads(report(box, "-f", "json", "foreign").stdout)
    [kernel] = [row for row in found["functions"] if row["name"] == "kernel"]
    assert (kernel["self_count"], kernel["self_time"]) == (30 * 11010113, None)


@pytest.mark.parametrize("name", ["traces.otf2", "traces.def", "traces/0.evt", "traces/0.def"])
@pytest.mark.parametrize("kept", [0, 0.5, 0.9])
def test_a_cut_file_is_named(box, launch, name, kept):
    launch(box.compile("file_io"))
    path = box.folder / "trace" / name
    os.truncate(path, int(path.stat().st_size * kept))
    (box.folder / "old.json").write_text("earlier")
    result = report(box, "-o", "old.json", "trace", status=1)
    assert f"trace/{name}" in result.error_line()
    report(box, "-f", "otf2-regions", "-o", "plain", "trace", status=1)
    assert sorted(os.listdir(box.folder)) == ["data", "old.json", "trace"]
    assert (box.folder / "old.json").read_text() == "earlier"


def test_what_is_no_trace(box, launch):
    launch(box.compile("file_io"))
    box.run(box.launcher, "--no-convert", "-o", "un finished", "true")
    shutil.copyfile(box.folder / "data", box.folder / "data.otf2")
    (box.folder / "empty").mkdir()
    (box.folder / "trace/traces/0.evt").unlink()
    for path, words in {"absent": "No such file", "data": "not the anchor",
                        "data.otf2": "not the anchor", "empty": "holds no traces.otf2",
                        "un finished": "lo2s-run --recover 'un finished'",
                        "trace": "0.evt': No such file"}.items():
        result = report(box, path, status=1)
        assert words in result.error_line() and not result.stdout


@pytest.mark.parametrize("arguments, status, words", [
    ("", 2, "name one trace"), ("--format jsno foreign", 2, "did you mean json?"),
    ("--basline x foreign", 2, "did you mean --baseline?"), ("foreign --to", 2, "needs a value"),
    ("--from soon foreign", 2, "takes a time"), ("--from 2 --to 1 foreign", 2, "before --to"),
    ("-f otf2-regions foreign", 2, "with -o"), ("-f folded --baseline x x", 2, "no comparison"),
    ("--thread 5 foreign", 1, "no such thread"), ("--from 7 foreign", 1, "past the end"),
    ("-o /dev/full foreign", 1, "No space left"), ("-o a/b foreign", 1, "No such file"),
    ("-f OTF2-regions -o foreign foreign", 1, "File exists")])
def test_bad_arguments(box, arguments, status, words):
    write_foreign(box.folder / "foreign")
    assert words in report(box, *arguments.split(), status=status).error_line()
