"""MPI jobs of two ranks in shared memory, on Debian's Open MPI."""
import json
import re
import statistics
from pathlib import Path

from rows import plain_row, row, times_plain
from runs import ROOT

MPIRUN = ("mpirun.openmpi --mca btl self,vader --mca oob_tcp_if_include lo --mca osc ^ucx "
          "--use-hwthread-cpus -n 2").split()
MONITORING = ("--mca pml ob1,monitoring --mca pml_monitoring_enable 2 --mca "
              "pml_monitoring_enable_output 3 --mca pml_monitoring_filename counts").split()
FINDINGS = {"late_sender", "late_receiver", "collective_imbalance", "tiny_messages", "slow_rank"}
SECONDS = 30
TOPOLOGY = '''#include "oplsaa.ff/forcefield.itp"
#include "oplsaa.ff/spce.itp"
[ system ]
water
[ molecules ]
'''
PARAMETERS = "dt = 0.002\ncoulombtype = PME\nnstlist = 20\ngen-vel = yes\ngen-seed = 1\n"


def job(bench, tool, *command, options=("--mca", "pml", "ob1")):
    if tool != "EZTrace":
        return bench.run(tool, *MPIRUN, *options, *command)
    bench.clear()
    return bench.execute(*MPIRUN, *options, "eztrace", "-o", "trace", "-t", "openmpi", *command)


def analyse(bench):
    return json.loads(bench.execute(bench.folder / "bin/lo2s-report", "-f", "json", "trace").output)


def mpi_findings(bench):
    return [finding for finding in analyse(bench)["findings"] if finding["kind"] in FINDINGS]


def ping_pong(bench):
    count, program = 1_000_000, bench.compile("mpi_ping_pong", compiler="mpicc.openmpi")
    results = bench.interleave(["plain", "lo2s", "EZTrace"],
                               lambda tool: job(bench, tool, program, count).loop, 2)
    # A host moves a guest's CPUs now and then, which changes all three times by a factor of two.
    rounds = zip(*(series.values for series in results.values()))
    ratios = [(ours - plain) / (theirs - plain) for plain, ours, theirs in rounds]
    row("8-byte ping-pong, one way", results, 0.5e9 / count, "ns",
        "of EZTrace's added, as the median of the rounds", lambda _: statistics.median(ratios), 0.5)


def melt(bench, steps):
    example = Path("/usr/share/lammps/examples/melt/in.melt").read_text()
    (bench.folder / "in.melt").write_text(re.sub(r"^run.*", f"run {steps}", example, flags=re.M))
    return "lmp", "-in", "in.melt", "-log", "none", "-screen", "none"


def water(bench, steps):
    if not (bench.folder / "topol.tpr").exists():
        (bench.folder / "topol.top").write_text(TOPOLOGY)
        (bench.folder / "topol.top").chmod(0o666)
        (bench.folder / "grompp.mdp").write_text(PARAMETERS)
        bench.execute(*"gmx -nobackup solvate -cs spc216 -box 4 4 4 -p -o conf.gro".split())
        bench.execute(*"gmx -nobackup grompp".split())
    return *"gmx_mpi -nobackup mdrun -ntomp 1 -notunepme -noconfout -nsteps".split(), steps


def applications(bench):
    """The time is that of the whole command, with the conversion and the merge."""
    for name, prepare in ("LAMMPS, melt", melt), ("GROMACS, water", water):
        short, long = (job(bench, "plain", *prepare(bench, steps)).wall for steps in (200, 2200))
        command = prepare(bench, round(2000 * SECONDS / (long - short)))
        results = bench.interleave(["plain", "lo2s"],
                                   lambda tool: job(bench, tool, *command).wall, 0.7)
        row(f"{name}, 2 ranks", results, 1, "s", "× plain", times_plain, 1.03)
        found = mpi_findings(bench)
        plain_row("Its MPI findings", ", ".join(each["kind"] for each in found) or "none",
                  len(found), "findings", 0)


def messages(bench):
    for name, command in ("LAMMPS", melt(bench, 10000)), ("GROMACS", water(bench, 1000)):
        job(bench, "lo2s", *command, options=MONITORING)
        text = "".join((bench.folder / f"counts.{rank}.prof").read_text() for rank in (0, 1))
        counted = {tuple(map(int, line))
                   for line in re.findall(r"^E\t(\d+)\t(\d+)\t(\d+) bytes\t(\d+) msgs", text, re.M)}
        ours = {(pair["from"], pair["to"], pair["bytes"], pair["messages"])
                for pair in analyse(bench)["mpi"]["pairs"]}
        plain_row(f"Messages and bytes of {name}, against Open MPI's monitoring",
                  f"{sum(pair[3] for pair in ours):,} messages of "
                  f"{sum(pair[2] for pair in ours):,} bytes",
                  len(ours ^ counted) if counted else 1, "pairs differ", 0)


def delays(bench):
    program = bench.compile("../programs/mpi_delays", "-fopenmp", compiler="mpicc.openmpi")
    lines = (ROOT / "tests/programs/mpi_delays.c").read_text().splitlines()

    def error(case, mark, planted):
        found = mpi_findings(bench)
        is_right = (found and found[0]["kind"] != "slow_rank" and found[0]["rank"] == 1
                    and lines[found[0]["line"] - 1].endswith(f"mark: {mark}"))
        return (abs(found[0]["cost"] / planted - 1) if is_right else float("inf")), case

    errors = []
    for case in ("collective", "broadcast", "asleep", "chain", "polling", "probing",
                 "late_receiver", "in_region"):
        job(bench, "lo2s", program, case, 50)
        errors.append(error(case, "after sleep" if case == "asleep" else "delay", 20 * 0.05))
    plain_row("Eight planted delays: rank, line and cost", f"worst: {max(errors)[1]}",
              100 * max(errors)[0], "% off", 10)
    job(bench, "lo2s", program, "fine", 30)
    work = [rank["work"] for rank in analyse(bench)["ranks"]]
    plain_row("The same in 600,000 short steps, nearly all folded",
              f"{work[1] - work[0]:.2f} s planted",
              100 * error("fine", "fine", work[1] - work[0])[0], "% off", 10)
    found = []
    for case in ["balanced", "server"] * bench.repeats:
        job(bench, "lo2s", program, case, 20)
        found += mpi_findings(bench)
    plain_row("Balanced programs", f"{2 * bench.repeats} runs", len(found), "MPI findings", 0)
