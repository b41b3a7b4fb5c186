"""The parts of the benchmark on what a long run keeps, and what that costs."""
import array
import json
import os
import shutil
import signal
import subprocess
import time
from pathlib import Path

from rows import plain_row, row, times_plain
from runs import CORES, Invalid, observe_writer

MB = 1e6
EXACT_KEYS = {"instances", "tasks", "reads", "writes", "opens", "bytes_read", "bytes_written"}


def analysis(bench):
    return json.loads(bench.execute(bench.launcher.with_name("lo2s-report"), "-f", "json",
                                    "trace").output)


def both_details(bench, *command):
    found = []
    for detail in "auto", "full":
        bench.run("lo2s", *command, options=["--detail", detail])
        found.append(analysis(bench))
    return found


def exact_figures(found):
    openmp = found["openmp"] or {"regions": []}
    files = [file for file in found["files"] if file["path"].startswith(("/dev/null", "/dev/zero"))]
    return sorted((key, each[key]) for each in [openmp, *openmp["regions"], *files]
                  for key in EXACT_KEYS & each.keys())


def shares(found):
    """In points."""
    openmp = found["openmp"]
    waits = [openmp[key] / found["duration"] / openmp["threads"]
             for key in ("lock_wait", "barrier_wait")]
    return [100 * share for share in [openmp["parallel_efficiency"], openmp["load_balance"], *waits,
                                      *(finding["share"] for finding in found["findings"])]]


def fidelity(bench):
    programs = [bench.compile("../programs/busy_sites", "-fopenmp", compiler=compiler)
                for compiler in ("gcc", "clang")]
    pairs = [both_details(bench, program, scenario, 1_000_000) for program in programs
             for scenario in ("constructs", "tasks", "io")]
    differing = sum(exact_figures(folded) != exact_figures(full) for folded, full in pairs)
    plain_row("Counts and bytes against `--detail full`", f"{len(pairs)} pairs of runs", differing,
              "differ", 0)
    for scenario in "imbalance", "turns", "contention":
        pairs = [both_details(bench, program, scenario, 30_000) for program in programs]
        findings = {tuple((finding["kind"], finding["line"]) for finding in found["findings"])
                    for pair in pairs for found in pair}
        points = max(abs(one - other) for pair in pairs for one, other in zip(*map(shares, pair)))
        plain_row(f"Planted `{scenario}` against `--detail full`",
                  " or ".join(", ".join(kind for kind, _ in each) for each in findings),
                  points if len(findings) == 1 else float("inf"), "points", 2)


def crowd(bench):
    work, lossy = bench.compile("work"), 0
    for _ in range(bench.repeats):
        try:
            bench.run("lo2s", work, "busy", 25_000 * CORES, 128)
        except Invalid:
            lossy += 1
    plain_row("128 busy threads", f"{bench.repeats} runs", lossy, "lose samples", 0)


def kill(bench):
    program, gaps = bench.compile("../programs/busy_sites", "-fopenmp"), []
    for run in range(bench.repeats):
        bench.clear()
        with bench.start(bench.launcher, "-o", "trace", program, "endless", 1,
                         stdout=subprocess.DEVNULL) as job:
            time.sleep(3 + 0.75 * run / bench.repeats)
            children = Path(f"/proc/{job.pid}/task/{job.pid}/children").read_text().split()
            for number in signal.SIGSTOP, signal.SIGKILL:
                for pid in job.pid, *map(int, children):
                    os.kill(pid, number)
        bench.execute(bench.launcher, "--recover", "trace")
        [writes] = [file["writes"] for file in analysis(bench)["files"]
                    if file["path"] == "/dev/null"]
        progress = array.array("l", (bench.folder / "progress").read_bytes())
        (bench.folder / "progress").unlink()
        gaps.append(sum(count > writes for count in progress) / 100)
    plain_row("What the totals of a killed run lack", f"{min(gaps)} to {max(gaps)} s", max(gaps),
              "s", 1)


def hours(bench):
    bench.clear()
    shutil.move(bench.execute(bench.folder / "long_run", 128, 8 * 3600).output.strip(), bench.trace)
    run = bench.check(bench.execute(bench.launcher, "--recover", "trace"))
    work = "Eight made-up hours on 128 threads"
    plain_row(f"{work}: the trace", f"{run.events:,} events", run.trace_bytes / 1e9, "GB", 5)
    plain_row(f"{work}: the conversion", f"{run.cpu:.1f} s of CPU time", run.wall, "s", 60)


def solver_for(bench, seconds):
    """The command that runs about so long."""
    program = bench.compile("../programs/fine_solver", "-fopenmp")
    return program, round(30_000 * seconds / bench.run("plain", program, 30_000).wall)


def solver(bench):
    command = solver_for(bench, 60)
    row("`fine_solver.c` for a minute, until the trace is finished",
        bench.interleave(["plain", "lo2s"], lambda tool: bench.run(tool, *command).wall, 0.4),
        1, "s", "times plain", times_plain, 1.03)


def growth(bench):
    used, minute = observe_writer(bench, [], solver_for(bench, 60), 0.5, 50)
    plain_row("The writer in that minute", "all its threads", 100 * sum(cpu for cpu, _ in used),
              "% of a core", 1)
    plain_row("The trace of that minute", f"{minute.events:,} events",
              minute.trace_bytes / CORES / MB, "MB a thread", 25)
    longer = bench.run("lo2s", *solver_for(bench, 600))
    plain_row("The trace of ten minutes", f"{longer.trace_bytes / CORES / MB:.3g} MB a thread",
              longer.trace_bytes / minute.trace_bytes, "times that of one", 1.5)
