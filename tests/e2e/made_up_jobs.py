"""Traces of MPI jobs too large to run, from the benchmark's generator."""
import subprocess

from harness import ROOT


def write_job(box, ranks, steps):
    """Writes the folder "trace". tests/bench/many_ranks.c says what it holds."""
    flags = subprocess.check_output(["pkg-config", "--cflags", "--libs", "otf2"], text=True).split()
    generator = box.folder / "many_ranks"
    subprocess.run(["gcc", "-O1", f"-I{ROOT}", ROOT / "tests/bench/many_ranks.c", "-o", generator,
                    *flags], check=True)
    assert box.run(generator, "trace", ranks, steps).status == 0
