"""A busy site's short instances are kept as totals. Each reader gives what all events would."""
import array
import json
import re
import shlex
import signal
import subprocess
import time
from collections import Counter

import pytest

from cpus import CPUS, PINNED, needs_two_cpus
from harness import ROOT, line_of
from reports import analysis, by, faults, report
from runs import lost, processes, recover, signal_each

COMPILERS = ["gcc", "clang"]
MIB = 1 << 20
# So small a limit also makes folding begin after 50,000 instances, which keeps the tests quick.
EARLY = {"max-size": "30M"}
FULL = {"detail": "full", "output-trace": "full"}
COUNT = 120_000
ON_ONE = ["taskset", "-c", CPUS[0]]
# Other tests need the CPUs too.
SHORT_SPINS = {"GOMP_SPINCOUNT": 3000}


def busy(record, scenario, count=COUNT, compiler="gcc", options=EARLY):
    result = record(record.box.compile("busy_sites", compiler=compiler), scenario, count,
                    options=options, env=SHORT_SPINS)
    assert lost(result.trace) == 0
    return result


def instances(trace):
    """How many of each region there are, in events and in totals, as otf2-print shows them."""
    definitions = subprocess.check_output(["otf2-print", "-G", trace.anchor], text=True)
    names = dict(re.findall(r'^CALLING_CONTEXT +(\d+) +Region: "([^"]*)"', definitions, re.M))
    program = r"""
        /^CALLING_CONTEXT_ENTER/ { match($0, /<[0-9]+>, Unwind/)
                                   events[substr($0, RSTART + 1, RLENGTH - 10)]++ }
        /^METRIC.*folded/ { match($0, /UINT64; [0-9]+/); count = substr($0, RSTART + 8, RLENGTH - 8)
                            getline; match($0, /CALLING_CONTEXT; "[^"]*" <[0-9]+/)
                            context = substr($0, RSTART, RLENGTH); sub(/.*</, "", context)
                            totals[context] += count }
        END { for (each in events) print "events", each, events[each]
              for (each in totals) print "totals", each, totals[each] }"""
    output = subprocess.check_output(["sh", "-c", 'otf2-print "$0" | awk "$1"', trace.anchor,
                                      program], text=True)
    found = {"events": Counter(), "totals": Counter()}
    for kind, context, count in map(str.split, output.splitlines()):
        if not names[context].startswith("<") and names[context] != "thread":
            found[kind][names[context]] += int(count)
    return found["events"], found["totals"]


def counts(box, trace, *arguments):
    """All in a report that does not depend on timing."""
    found = analysis(box, *arguments, trace=trace)
    openmp, devices = found["openmp"] or {"regions": [], "tasks": 0}, found["accelerators"]

    def columns(rows, *keys):
        return sorted(json.dumps([row[key] for key in keys]) for row in rows)
    return {
        "files": columns([file for file in found["files"] if "KMP" not in file["path"]
                          and file["path"].startswith(("/dev/null", "/dev/zero", str(box.folder)))],
                         "path", "bytes_read", "bytes_written", "reads", "writes", "opens",
                         "metadata_calls", "failures", "request_sizes"),
        "regions": columns(openmp["regions"], "name", "instances", "threads"),
        "tasks": openmp["tasks"],
        "user_regions": columns(found["user_regions"], "name", "instances"),
        "kernels": columns(devices["kernels"], "name", "count", "time"),
        "transfers": columns(devices["transfers"], "count", "bytes", "time"),
        "calls": columns(devices["calls"], "name", "count"),
    }


def summary_counts(result):
    return re.search(r"samples? of cpu-clock(.*)", result.stderr)[1]


@pytest.mark.parametrize("scenario, compiler", [
    *((scenario, compiler) for scenario in ["regions", "constructs", "tasks", "locks"]
      for compiler in COMPILERS),
    ("io", "gcc"), ("user_regions", "gcc")])
def test_counts_and_bytes_equal_those_of_full_detail(box, launch, scenario, compiler):
    count = COUNT // 3 if scenario == "regions" else COUNT
    folded = busy(launch, scenario, count, compiler)
    full = busy(launch, scenario, count, compiler, FULL)
    events, totals = instances(folded.trace)
    all_events, no_totals = instances(full.trace)
    assert not no_totals
    # A task that is an event is entered anew after each task that has interrupted it.
    if scenario != "tasks":
        assert events + totals == all_events
    assert totals.total() > 20_000
    assert counts(box, "trace") == counts(box, "full")
    assert "folded into totals" in folded.stderr and "folded" not in full.stderr
    if compiler == "gcc":
        assert summary_counts(folded) == summary_counts(full)


def test_launches_and_kernels(box, launch):
    program, accelerator = box.compile("device_replay", f"-I{ROOT}"), {"accel": "openmp"}
    launch(program, "busy", options=accelerator | {"max-size": "100M"})
    launch(program, "busy", options=accelerator | FULL)
    found = counts(box, "trace")
    assert found == counts(box, "full")
    assert found["calls"] == ['["submit", 300000]']
    folded = by("name", analysis(box)["folded"])
    assert folded["submit"]["count"] > 100_000 and folded["tiny"]["count"] > 50_000


def test_the_default_keeps_the_first_instances_and_folds_the_rest(box, record):
    trace = busy(record, "outlier", 1_000_000, options={}).trace
    events, totals = instances(trace)
    assert events["step"] + totals["step"] == 1_000_000
    assert 200_000 <= events["step"] < 220_000


def test_a_small_run_has_no_totals(box, launch):
    result = busy(launch, "outlier", 190_000, options={})
    assert instances(result.trace) == ({"step": 190_000}, {})
    assert "folded" not in result.stderr + report(box)


def test_a_long_instance_stays_an_event(launch):
    trace = busy(launch, "outlier", 300_000).trace
    [thread] = trace.threads
    [step] = [step for step in thread.regions("step") if step.duration >= 0.03 and any(
        step.start <= blocked.start < step.start + step.duration and blocked.duration > 0.02
        for blocked in thread.regions("<blocked>"))]
    assert step.start > thread.regions("step")[50_000].start
    assert max(thread.metrics["folded::longest"]) < 1_000_000


def test_threads_forks_and_exec(box, record):
    busy(record, "family", options={"max-size": "60M"})
    null = by("path", analysis(box)["files"])["/dev/null"]
    assert null["writes"] == 3 * COUNT + 20 * (COUNT // 100) + 500


def test_signal_handlers_interrupt_folded_calls(box, launch):
    result = busy(launch, "signals", 600_000)
    files = by("path", analysis(box)["files"])
    assert (files["/dev/null"]["writes"], files["/dev/zero"]["reads"]) == (
        600_000, int(result.stdout))


def test_totals_leave_out_pauses(box, launch):
    busy(launch, "paused")
    assert by("path", analysis(box)["files"])["/dev/null"]["writes"] == 3 * COUNT


@pytest.mark.parametrize("compiler", COMPILERS)
def test_samples_in_folded_regions_lie_below_the_forking_path(box, launch, compiler):
    program = box.compile("busy_sites", compiler=compiler)
    launch(program, "turns", 6000, env={"OMP_WAIT_POLICY": "passive"})
    found = analysis(box)
    assert by("name", found["folded"]).keys() >= {region["name"]
                                                  for region in found["openmp"]["regions"]}
    paths = [path for path in found["call_paths"] if path["path"][-1] == "heavy"]
    below_fork = [path for path in paths if {"main", "turns", "uneven"} <= set(path["path"])
                  and any(name.startswith("!$omp parallel") for name in path["path"])]
    assert sum(path["samples"] for path in below_fork) >= 0.99 * sum(
        path["samples"] for path in paths) > 100


@needs_two_cpus
@pytest.mark.parametrize("compiler", COMPILERS)
@pytest.mark.parametrize("scenario, kind, mark", [
    ("imbalance", "load_imbalance", "uneven"), ("turns", "load_imbalance", "uneven"),
    ("contention", "lock_contention", "critical")])
def test_planted_fault_in_totals(box, launch, compiler, scenario, kind, mark):
    """The benchmark compares the figures with those of full detail, which needs idle CPUs."""
    launch(box.compile("busy_sites", compiler=compiler), scenario, 5000, env=PINNED)
    found = analysis(box)
    assert sum(row["count"] for row in found["folded"] if "$omp" in row["name"]) > 1000
    findings = by("kind", faults(found))
    assert "serial_code" not in findings
    # Totals cannot tell these two from the waits for a thread that had no CPU.
    is_excused = scenario != "imbalance" and found["openmp"]["preempted"] > found["duration"] / 10
    if kind in findings or not is_excused:
        assert findings[kind]["line"] == line_of("busy_sites.c", mark)


@pytest.mark.parametrize("command, calls", [
    ("dd if=/dev/zero of=data bs=3 count=100000", 100_000),
    ("python3 -c \"f = open('data', 'wb', 0); [f.write(b'abc') for _ in range(100000)]\"", 100_000),
    ("bash -c 'for ((i = 0; i < 30000; i++)); do echo ab >> data; done'", 30_000)])
def test_real_programs_get_their_exact_bytes(box, launch, command, calls):
    result = launch(*shlex.split(command), options=EARLY)
    assert "folded into totals" in result.stderr
    data = by("path", analysis(box)["files"])[str(box.folder / "data")]
    assert (data["writes"], data["bytes_written"]) == (calls, 3 * calls)


def test_a_folded_baseline(box, launch):
    busy(launch, "regions", COUNT // 3)
    busy(launch, "regions", 100, options=FULL)
    [region] = analysis(box, "--baseline", "trace", trace="full")["baseline"]["regions"]
    assert region["baseline_time"] == analysis(box)["openmp"]["regions"][0]["time"] > 0


def test_a_killed_run_lacks_at_most_its_last_second(box, launch):
    job = launch.start(box.compile("busy_sites"), "endless", 400_000)
    assert job.first_line() == "folding"
    time.sleep(2.2)
    signal_each(processes(box), signal.SIGKILL)
    job.wait()
    recover(box)
    progress = array.array("l", (box.folder / "progress").read_bytes())
    end = max(step for step, writes in enumerate(progress) if writes)
    found = analysis(box)
    writes = by("path", found["files"])["/dev/null"]["writes"]
    # The totals reach as far as the trace does. The benchmark measures how far that is.
    assert max(progress[:int(found["duration"] * 100) - 20]) <= writes <= progress[end] + 1
    assert writes > 400_000


def test_parts_of_a_run_add_up(box, launch):
    busy(launch, "io", 1_000_000)
    whole = analysis(box)
    middle = whole["duration"] * 0.6
    parts = [analysis(box, option, middle) for option in ("--to", "--from")]
    # A call that is under way at the boundary lies in neither part.
    for key, of_one_call in {"writes": 1, "bytes_written": 4096, "failures": 1}.items():
        values = [by("path", part["files"])["/dev/null"][key] for part in parts]
        assert min(values) > 0
        assert 0 <= by("path", whole["files"])["/dev/null"][key] - sum(values) <= of_one_call


def test_merging_and_exports_keep_the_totals(box, launch):
    busy(launch, "user_regions")
    busy(launch, "regions", COUNT // 3, options=EARLY | {"output-trace": "other"})
    merger = box.launcher.with_name("lo2s-merge")
    assert box.run(merger, "-o", "merged", "other", "trace").status == 0
    box.trace("merged")
    merged = counts(box, "merged")
    assert merged["regions"] == counts(box, "other")["regions"] != []
    for key in "user_regions", "files":
        assert merged[key] == counts(box, "trace")[key] != []

    slices = [event for event in json.loads(report(box, "--format", "perfetto"))["traceEvents"]
              if event.get("name") in ("step", "folded: step") and event["ph"] in "Bb"
              and event["cat"] != "stack"]
    assert sum(event.get("args", {}).get("count", 1) for event in slices) == COUNT // 3

    report(box, "--format", "otf2-regions", "-o", "regions")
    printed = subprocess.check_output(["otf2-print", "-Werror", box.folder / "regions/traces.otf2"],
                                      text=True)
    in_totals = re.findall(r'"folded count of step" <\d+>; DOUBLE; (\d+)', printed)
    entered = len(re.findall(r'^ENTER.*"step"', printed, re.M))
    # A sample in a folded instance shows as one more visit.
    assert 0 <= entered + sum(map(int, in_totals)) - COUNT // 3 <= analysis(box)["samples"]


def test_max_size_holds_for_a_run_that_would_need_more(box, launch):
    program = box.compile("busy_sites")
    result = launch(program, "io", 600_000, options={"max-size": "8M", "detail": "full"})
    assert lost(result.trace) > 0 and "raise --max-size" in result.stderr
    assert sum(file.stat().st_size for file in result.trace.folder.rglob("*")) < 8 * MIB


def test_max_size_thins_samples_before_it_loses_any(box, launch):
    program = box.compile("busy_sites")
    result = launch(program, "contention", 30_000, env={"OMP_WAIT_POLICY": "passive"},
                    options={"max-size": "8M", "frequency": 20_000, "stack-bytes": 512})
    assert "too little room" not in result.stderr
    assert "the last samples each stand for" in result.stderr
    found = analysis(box)
    assert sum(row["self_samples"] for row in found["functions"]) > found["samples"]


@pytest.mark.parametrize("threads", ["own events", "inherited events"])
def test_weighted_samples_add_up_to_the_cpu_time(box, launch, threads):
    """Where threads outnumber their CPUs, the kernel's period cannot be changed."""
    confined = ON_ONE if threads == "inherited events" else []
    launch(*confined, box.compile("busy_sites"), "burn", 1 + len(confined))
    found = analysis(box)
    times = {name: row["total_time"] for name, row in by("name", found["functions"]).items()}
    assert (times["burn_early"], times["burn_late"]) == pytest.approx((2, 2), rel=0.1)
    assert found["samples"] < 3500
    stacks = report(box, "--format", "folded").splitlines()
    assert sum(int(line.rpartition(" ")[2]) for line in stacks if "burn_late" in line) == (
        pytest.approx(2000, rel=0.1))


@pytest.mark.parametrize("text, size", [("8M", 8 * MIB), (" 1.5 GiB", 1536 * MIB),
                                        ("500mb", 500_000_000), ("9000000", 9_000_000)])
def test_sizes_as_users_type_them(box, text, size):
    result = box.run(box.launcher, "--max-size", text, "--dump-config")
    assert json.loads(result.stdout)["max-size"] == size


@pytest.mark.parametrize("text", ["500", "1X", "-1G", "G", "1,5G", "infG"])
def test_a_size_that_makes_no_sense(box, text):
    result = box.run(box.launcher, "--max-size", text, "true")
    assert f"cannot be '{text}'; give a size of at least 8M" in result.error_line()
