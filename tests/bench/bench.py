"""Measures lo2s beside its peers, and prints Markdown tables. See docs/performance.md."""
import argparse
import os
import platform
import re
import shutil
import time
from pathlib import Path

import folding
import mpi
from advice import advice
from many_ranks import many_ranks
from rows import added_to_uftraces, figure, missed, row, times_plain
from runs import CORES, Bench, Invalid, Series, observe_writer

ALL = ["plain", "lo2s", "uftrace", "EZTrace", "perf"]
TRACERS = ALL[:4]
MIB = 1 << 20
# As many samples as 8 times the cores give, in buffers that last as long as the default ones.
FAST_SAMPLING = "-F 8000 --stack-bytes 8192 --mmap-pages 512".split()
# For the parts that measure what one event costs.
FULL = ["--detail", "full"]


def start(bench):
    def measure(tool, pause):
        time.sleep(pause)
        return bench.run(tool, "/usr/bin/true").wall
    row("Start to finished trace of `true`",
        bench.interleave(ALL, lambda tool: measure(tool, 0.02), 3), 1e3, "ms",
        "of uftrace's added", added_to_uftraces, 0.6)
    # The kernel keeps perf's hooks in place for a second; a job's first event pays for them.
    row("The same, when perf has been idle",
        bench.interleave(["plain", "lo2s", "uftrace", "perf"],
                         lambda tool: measure(tool, 1.2 if tool in ("lo2s", "perf") else 0.02)),
        1e3, "ms", "of uftrace's added", added_to_uftraces, 0.6)


def write(bench):
    count, work = 5_000_000, bench.compile("work")
    results = bench.interleave(TRACERS, lambda tool: bench.run(tool, work, "writes", count).loop,
                               0.5)
    row("1-byte `write` to `/dev/null`", results, 1e9 / count, "ns", "of uftrace's added",
        added_to_uftraces, 0.4)


def region(bench):
    count = 2_000_000
    for compiler, module in ("clang", "ompt"), ("gcc", "openmp"):
        program = bench.compile("constructs", "-fopenmp", compiler=compiler)
        results = bench.interleave(
            TRACERS, lambda tool: bench.run(tool, program, "regions", count, module=module).loop,
            0.7)
        row(f"Empty 2-thread region, {compiler}", results, 1e6 / count, "µs", "of uftrace's added",
            added_to_uftraces, 1)


def task(bench):
    count = 3_000_000
    for kind, work in ("tasks", "Empty task"), ("locks", "Uncontended lock"):
        for compiler in "clang", "gcc":
            program = bench.compile("constructs", "-fopenmp", compiler=compiler)
            results = bench.interleave(["plain", "lo2s"],
                                       lambda tool: bench.run(tool, program, kind, count).loop)
            row(f"{work}, {compiler}", results, 1e9 / count, "ns", "times plain", times_plain, 3)


def thread(bench):
    count, work = 2000, bench.compile("work")
    results = bench.interleave(["plain", "lo2s", "uftrace", "perf"],
                               lambda tool: bench.run(tool, work, "threads", count).loop)
    row("Create and join a thread", results, 1e6 / count, "µs", "times plain", times_plain, 3)


def busy(bench):
    work, sizes = bench.compile("work"), {"lo2s": Series(), "perf": Series()}

    def measure(tool):
        run = bench.run(tool, work, "busy", 3_000_000, CORES)
        if tool == "lo2s":
            sizes[tool].values.append(run.trace_bytes / run.samples)
        elif tool == "perf":
            statistics = bench.execute("perf", "report", "-i", "trace", "--stats").output
            samples = int(re.search(r"SAMPLE events:\s+(\d+)", statistics)[1])
            sizes[tool].values.append(bench.trace.stat().st_size / samples)
        return run.wall
    row("All cores busy, 1 kHz, whole stacks, until the trace is finished",
        bench.interleave(["plain", "lo2s", "perf", "perf without stacks"], measure), 1, "s",
        "times plain", times_plain, 1.03)
    row("Trace bytes per sample with its stack", sizes, 1, "B", "bytes",
        lambda medians: medians["lo2s"], 32)


def system(bench):
    """The cost is the CPU time of the whole command, less the workload's own."""
    if os.geteuid():
        print("| All CPUs, with `-A` | needs root | | |")
        return
    timed = ["/usr/bin/time", "-f", "own %U %S", bench.compile("work"), "busy", 1_500_000, CORES]

    def measure(tool):
        options = "-A -e cpu-clock -F 1000 --stack-bytes 8192 --no-posix-io".split()
        if tool == "lo2s --no-convert":
            bench.clear()
            run = bench.execute(bench.launcher, "-o", "trace", "--no-convert", *options, *timed)
            bench.check(bench.execute(bench.launcher, "--recover", "trace"))
        else:
            run = bench.run(tool, *timed, options=options)
        return run.cpu - sum(map(float, re.search(r"^own (\S+) (\S+)", run.output, re.M).groups()))
    user, bench.user = bench.user, {}
    try:
        results = bench.interleave(["lo2s", "lo2s --no-convert", "perf -a"], measure)
        for work, tool in [
            ("All CPUs busy, `-A` at 1 kHz with stacks: CPU time to record", "lo2s --no-convert"),
            ("The same, until our trace has its symbols and lines", "lo2s"),
        ]:
            row(work, {"lo2s": results[tool], "perf -a": results["perf -a"]}, 1e3, "ms",
                "of perf's", lambda medians: medians["lo2s"] / medians["perf -a"], 1)
    finally:
        bench.clear()
        bench.user = user


def conversion(bench):
    count, work = 2_000_000, bench.compile("work")
    floor = bench.compile("otf2_alone", *bench.otf2_flags)

    def measure(tool):
        bench.clear()
        if tool != "lo2s":
            return bench.execute(floor, 4 * count).cpu / (4 * count)
        bench.execute(bench.launcher, "-o", "trace", "--no-convert", *FULL, work, "writes", count)
        run = bench.check(bench.execute(bench.launcher, "--recover", "trace"))
        return run.cpu / run.events
    row("Conversion, CPU time per event", bench.interleave(["OTF2 alone", "lo2s"], measure, 0.5),
        1e9, "ns", "times OTF2's", lambda medians: medians["lo2s"] / medians["OTF2 alone"], 3)


def profile(bench):
    source = bench.folder / "big.cpp"
    source.write_text("#include <regex>\n" + "".join(
        f"bool match{i}(const std::basic_string<{kind}> &text) {{ return std::regex_search(text,"
        f" std::basic_regex<{kind}>(text)); }}\n" for i, kind in enumerate(["char", "wchar_t"])))
    compile_it = ["sh", "-c", "clang++ -O2 -c big.cpp -o /dev/null; date +'ended %s.%N'"]

    def measure(tool):
        run = bench.run(tool, *compile_it)
        after = run.ended_at - float(re.search(r"^ended (\S+)", run.output, re.M)[1])
        if tool == "perf":
            after += bench.execute("perf", "report", "-i", "trace", "--stdio", "--no-inline").wall
        return after
    row("From the end of clang on a big file to a symbolised profile",
        bench.interleave(["lo2s", "perf"], measure, 0.4), 1, "s", "of perf's",
        lambda medians: medians["lo2s"] / medians["perf"], 0.33)


def report(bench):
    work, regions = bench.compile("work"), bench.compile("constructs", "-fopenmp")
    reporter = bench.launcher.with_name("lo2s-report")
    for command in ([work, "writes", 250_000, 2], [work, "writes", 2_500_000, 2],
                    [regions, "regions", 1_000_000]):
        events, memory = bench.run("lo2s", *command, options=FULL).events, []

        def measure(tool):
            if tool != "lo2s":
                return bench.execute("otf2-print", "--silent", "trace/traces.otf2").wall
            run = bench.execute("/usr/bin/time", "-f", "KiB %M", reporter, "trace")
            memory.append(int(re.search(r"^KiB (\d+)", run.output, re.M)[1]))
            return run.wall
        results = bench.interleave(["otf2-print", "lo2s"], measure, 0.5)
        kind = "I/O" if command[0] == work else "OpenMP"
        row(f"Report on {events / 1e6:.0f} million {kind} events, in {max(memory) / 1024:.1f} MiB",
            results, 1, "s", "times otf2-print's",
            lambda medians: medians["lo2s"] / medians["otf2-print"], 2)


def scale(bench):
    work = bench.compile("work")
    print("\n| Work | Events | Time | Time per event | Largest process |\n|---|---|---|---|---|")
    for name, arguments in [
        ("1 million writes", ["writes", 1_000_000]),
        ("10 million writes", ["writes", 10_000_000]),
        ("25 million writes on 64 threads", ["writes", 390_625, 64]),
        ("2,000 short threads", ["threads", 2_000]),
        ("20,000 short threads", ["threads", 20_000]),
        ("100,000 opens of distinct paths", ["opens", 100_000]),
        ("1 million opens of distinct paths", ["opens", 1_000_000]),
        ("Busy, short", ["busy", 1_000_000, CORES]),
        ("Busy, ten times as long", ["busy", 10_000_000, CORES]),
    ]:
        try:
            run = bench.run("lo2s", work, *arguments, options=FULL)
            print(f"| {name} | {run.events:,} | {run.wall:.2f} s | "
                  f"{run.wall / run.events * 1e9:,.0f} ns | {run.memory / MIB:.0f} MiB |",
                  flush=True)
        except Invalid as reason:
            missed.append(name)
            print(f"| {name} | {reason} | | | |")


def device(bench):
    """Our share of a launch: the call with its path, and the kernel's record."""
    program = bench.compile("launches", "-D_GNU_SOURCE")
    print("\n| Launches | In the program, each | To the finished trace, each | Largest process |"
          "\n|---|---|---|---|")
    for count in 500_000, 5_000_000:
        runs = []

        def measure(_):
            runs.append(bench.run("lo2s", program, count, options=["--accel", "openmp"]))
            return runs[-1].loop
        loop = bench.interleave(["lo2s"], measure, 0.4)["lo2s"]
        if loop.failure:
            missed.append(f"{count} launches: {loop.failure}")
            return
        print(f"| {count:,} | {figure(loop, 1e9 / count, 'ns')} | "
              f"{figure(Series([run.wall for run in runs]), 1e9 / count, 'ns')} | "
              f"{max(run.memory for run in runs) / MIB:.0f} MiB |", flush=True)


def merge(bench):
    """Each trace is a run of its own, as lo2s-merge refuses copies."""
    work, merger, used = bench.compile("work"), bench.launcher.with_name("lo2s-merge"), {}
    names = [f"rank{rank}" for rank in range(1000)]
    for rank, name in enumerate(names):
        bench.execute("env", f"PMI_RANK={rank}", f"PMI_SIZE={len(names)}", bench.launcher,
                      "-o", name, "--dwarf", "none", work, "writes", 1000, 2)
    print("\n| Merge, with 1,024 descriptors | Events | Time | CPU time per trace | Memory |"
          "\n|---|---|---|---|---|")
    for count in 100, 1000:
        def measure(_):
            bench.clear()
            used[count] = bench.execute("prlimit", "--nofile=1024", "/usr/bin/time", "-f", "KiB %M",
                                        merger, "-o", "trace", *names[:count])
            return used[count].wall
        times = bench.interleave(["lo2s"], measure, 0.4)["lo2s"]
        if times.failure:
            missed.append(f"merging {count} traces: {times.failure}")
            return
        run = bench.check(used[count])
        memory = int(re.search(r"^KiB (\d+)", run.output, re.M)[1])
        print(f"| {count:,} traces | {run.events:,} | {figure(times, 1, 's')} | "
              f"{run.cpu / count * 1e3:.2f} ms | {memory / 1024:.0f} MiB |", flush=True)
    if used[1000].cpu > 15 * used[100].cpu:
        missed.append("merging in linear time")


def writer(bench):
    work = bench.compile("work")
    print("\n| Load | Arriving | The writer's busiest thread | So it sustains |\n|---|---|---|---|")
    for name, options, arguments, what in [
        ("128 busy threads, 30 frames deep", FAST_SAMPLING, ["busy", 25_000, 128], "samples"),
        ("128 threads that write", FULL, ["writes", 150_000, 128], "events"),
    ]:
        try:
            used, run = observe_writer(bench, options, [work, *arguments], 0.4, 1)
        except Invalid as reason:
            missed.append(name)
            print(f"| {name} | {reason} | | |")
            continue
        rate, busiest = getattr(run, what) / run.loop, max(cpu for cpu, _ in used)
        print(f"| {name} | {rate:,.0f} {what}/s | {busiest:.1%} of a core | "
              f"{rate / busiest:,.0f} {what}/s |", flush=True)
    used, _ = observe_writer(bench, [], [work, "idle", 8], 3, 4)
    print("| An idle program | | " + f"{max(runs for _, runs in used):.1f} wake-ups a second | |")
    used, _ = observe_writer(bench, [], [work, "idle", 8, 1000], 1, 6)
    share = sum(cpu for cpu, _ in used)
    print(f"| 1,000 sleeping threads | | {share:.2%} of a core, in all its threads | |")
    if share >= 0.01:
        missed.append("1,000 sleeping threads")


COMPARISONS = [start, write, region, task, thread, busy, system, conversion, profile, report,
               folding.fidelity, folding.crowd, folding.kill, folding.hours, folding.solver,
               folding.growth, mpi.ping_pong, mpi.applications, mpi.messages, mpi.delays,
               many_ranks, advice]
PARTS = {part.__name__: part for part in [*COMPARISONS, scale, device, merge, writer]}


def main():
    parser = argparse.ArgumentParser(prog="scripts/bench", description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"of: {', '.join(PARTS)}")
    parser.add_argument("--repeats", type=int, default=7)
    parser.add_argument("--build-dir", type=Path, required=True)
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - set(PARTS):
        parser.error(f"there is no part '{unknown.pop()}'; choose from: {', '.join(PARTS)}")
    chosen = [part for name, part in PARTS.items() if name in (arguments.parts or PARTS)]

    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    print(f"{CORES} cores of {model[1] if model else platform.machine()}, "
          f"Linux {platform.release()}; medians ± half the interquartile range\n")
    if chosen[0] in COMPARISONS:
        print("| Work | Measured | lo2s | Target |\n|---|---|---|---|")
    bench = Bench(arguments.build_dir, arguments.repeats)
    try:
        for part in chosen:
            part(bench)
    finally:
        shutil.rmtree(bench.folder)
    print(f"\nMissed: {'; '.join(missed)}" if missed else "\nEvery target was met.")


if __name__ == "__main__":
    main()
