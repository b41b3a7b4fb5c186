"""For each kind of finding, a program before and after its advice is followed."""
import math
import os
import re
import statistics
import subprocess
from dataclasses import dataclass, field

from mpi import MPIRUN, analyse
from rows import missed, plain_row
from runs import ROOT, Invalid

CPUS = sorted(os.sched_getaffinity(0))[:2]
TWO_CPUS = ("taskset", "-c", ",".join(map(str, CPUS)))
PINNED = ("env", "OMP_PROC_BIND=true")
KEEP_MEMORY = ("env", "MALLOC_TRIM_THRESHOLD_=100000000000", "MALLOC_MMAP_MAX_=0")
JOB = (*MPIRUN, "--mca", "pml", "ob1")
VECTORS = ("-O3", "-march=native")
COUNTERS = ("--metric-event=cycles", "--metric-event=instructions", "--metric-event=cache-misses")


@dataclass
class Pair:
    """A tuple of two holds what differs between before and after."""
    kind: str
    program: str
    case: str
    flags: tuple = ((), ())
    prefixes: tuple = ((), ())
    compiler: str = "gcc"
    options: tuple = ()
    busy_cpus: list = field(default_factory=list)  # Only before.


def system(kind, case=None, **more):
    return Pair(kind, "advice_system", case or kind, **more)


def openmp(kind, case, prefixes=(PINNED, PINNED), **more):
    return Pair(kind, "advice_openmp", case, prefixes=prefixes, **more)


def mpi(kind, case):
    return Pair(kind, "advice_mpi", case, prefixes=(JOB, JOB), compiler="mpicc.openmpi")


def loop(case, *more):
    return Pair("scalar_loop", "advice_loops", case, (("-O2",), (*VECTORS, *more)))


PAIRS = [
    openmp("load_imbalance", "imbalance"), openmp("serial_code", "serial"),
    openmp("lock_contention", "critical"), openmp("fine_regions", "fine_regions"),
    openmp("fine_tasks", "fine_tasks"), openmp("fine_tasks", "fine_tasks", compiler="clang"),
    openmp("oversubscription", "even", (("taskset", "-c", CPUS[0]), TWO_CPUS)),
    openmp("busy_node", "even", ((*TWO_CPUS, *PINNED),) * 2, busy_cpus=CPUS[:1]),
    *(Pair("lock_contention", "advice_threads", case)
      for case in ("mutex", "rwlock", "semaphore", "short_holds")),
    Pair("load_imbalance", "advice_threads", "barrier"),
    *map(system, ("tiny_io", "slow_io", "formatted_io", "allocator", "system_calls", "sleeping",
                  "migration")),
    Pair("page_faults", "refault", "", prefixes=((), KEEP_MEMORY)),
    system("page_faults", "mapped_file"), system("page_faults", "cold_file"),
    system("memory_bound", options=COUNTERS),
    Pair("unoptimized", "advice_loops", "checksum", (("-O0",), ("-O2",))),
    loop("polynomial"), loop("dot", "-ffast-math"), loop("divide", "-ffast-math"),
    mpi("late_sender", "late_sender"), mpi("late_receiver", "late_receiver"),
    mpi("collective_imbalance", "collective"), mpi("slow_rank", "slow_rank"),
    mpi("tiny_messages", "tiny_messages"),
]


def command_of(bench, pair, is_after):
    flags = pair.flags[is_after]
    source = ROOT / f"tests/programs/{pair.program}.c"
    program = bench.folder / "".join([pair.compiler, pair.program, *flags]).replace("=", "-")
    if not program.exists():
        own = " ".join(re.findall(r"^// build:(.*)", source.read_text(), re.M)).split()
        subprocess.run([pair.compiler, "-g", "-pthread", source, "-o", program, *own, *flags],
                       check=True)
    return [*pair.prefixes[is_after], program, pair.case, "after" if is_after else "before"]


def measure(bench, pair, is_after):
    """The time of a plain run, and what the report of another one says this kind costs."""
    command = command_of(bench, pair, is_after)
    others = [bench.start("taskset", "-c", cpu, "sh", "-c", "while :; do :; done")
              for cpu in ([] if is_after else pair.busy_cpus)]
    try:
        plain = bench.run("plain", *command)
        bench.run("lo2s", *command, options=pair.options)
    finally:
        for other in others:
            other.kill()
            other.wait()
    costs = [found["cost"] for found in analyse(bench)["findings"] if found["kind"] == pair.kind]
    return plain.loop if pair.case else plain.wall, sum(costs)


def has_counters(bench):
    try:
        bench.run("lo2s", "true", options=COUNTERS)
        return True
    except Invalid:
        return False


def advice(bench):
    for pair in PAIRS:
        work = f"`{pair.kind}`: {pair.case or pair.program}"
        work += ", clang" if pair.compiler == "clang" else ""
        if not re.search(os.environ.get("PAIRS", ""), work):
            continue
        if pair.options and not has_counters(bench):
            print(f"| {work} | needs hardware counters | | |")
            continue
        try:
            rounds = [(*measure(bench, pair, False), *measure(bench, pair, True))
                      for _ in range(max(bench.repeats // 2, 1))]
        except Invalid as reason:
            missed.append(work)
            print(f"| {work} | {reason} | | |")
            continue
        before, cost, after, left = map(statistics.median, zip(*rounds))
        gain = before - after
        factor = max(cost / gain, gain / cost) if cost > 0 and gain > 0 and not left else math.inf
        plain_row(work, f"stated {cost:.2f} s, gained {gain:.2f} s of {before:.2f} s"
                  + (f", {left:.2f} s still found" if left else ""), factor, "times apart", 1.5)
