"""The report on made-up MPI jobs of 1,024 and 10,240 ranks, whose ranks all do the same work."""
import json
import re
import shutil

from rows import missed, plain_row
from runs import CORES, Invalid, Series

FEW, MANY, STEPS = 1024, 10240, 40


def check_finding(ranks, result):
    """many_ranks.c plants this."""
    found = {(finding.get("rank"), finding["file"], finding["line"])
             for finding in result["findings"]}
    if found != {(ranks // 3, "solver.c", 70)}:
        raise Invalid(f"the findings of {ranks} ranks are at {found}")


def many_ranks(bench):
    generator = bench.compile("many_ranks", *bench.otf2_flags)
    reporter = bench.launcher.with_name("lo2s-report")
    events = {ranks: int(bench.execute(generator, f"job{ranks}", ranks, STEPS).output.split()[1])
              for ranks in (FEW, MANY)}
    memory, cores = ({ranks: Series() for ranks in events} for _ in range(2))

    def measure(ranks):
        run = bench.execute("/usr/bin/time", "-f", "KiB %M", reporter, "-o", "job.json",
                            f"job{ranks}")
        check_finding(ranks, json.loads((bench.folder / "job.json").read_text()))
        memory[ranks].values.append(int(re.search(r"^KiB (\d+)", run.output, re.M)[1]) * 1024)
        cores[ranks].values.append(run.cpu / run.wall)
        return run.wall
    times = bench.interleave(list(events), measure, 0.5)
    for ranks in events:
        shutil.rmtree(bench.folder / f"job{ranks}")
    if failure := times[FEW].failure or times[MANY].failure:
        missed.append(f"the report of many ranks: {failure}")
        return

    def growth_row(what, results, scale, unit, target):
        each = {ranks: results[ranks].median / events[ranks] for ranks in events}
        plain_row(f"Report of {MANY:,} made-up ranks: {what} per event",
                  ", ".join(f"{ranks:,} ranks {each[ranks] * scale:.0f} {unit}" for ranks in each),
                  each[MANY] / each[FEW], f"times that of {FEW:,}", target)
    growth_row("time", times, 1e9, "ns", 1)
    growth_row("peak memory", memory, 1, "B", 1)
    plain_row("The same: cores kept busy",
              ", ".join(f"{ranks:,} ranks {cores[ranks].median:.2f}" for ranks in cores),
              1 - cores[MANY].median / CORES, f"of {CORES} cores idle", 0.25)
