"""An MPI job in a guest, whose MPICH has no compiler of its own."""
import pytest

from harness import line_of
from mpis import MPICH, SETTINGS
from reports import analysis, by, faults


def record_turns(box):
    triple = f"{box.machine.architecture}-linux-gnu"
    libraries = box.machine.root / "usr/lib" / triple
    program = box.compile("mpi_turns", f"-I{box.machine.root}/usr/include/{triple}/mpich",
                          libraries / "libmpich.so.12", "-Wl,--allow-shlib-undefined")
    result = box.run(box.launcher, "-o", "trace", "mpiexec.hydra", "-n", 2, program,
                     env=SETTINGS[MPICH])
    assert result.status == 0, result.stderr
    found = analysis(box)
    assert by("name", found["mpi"]["calls"])["MPI_Allreduce"]["count"] == 120
    return found


def test_the_line_that_makes_the_other_rank_wait(box):
    finding = faults(record_turns(box))[0]
    assert (finding["kind"], finding["line"]) == (
        "collective_imbalance", line_of("mpi_turns.c", "cause"))


@pytest.fixture
def without_perf(box):
    box.machine.as_root("echo 3 >/proc/sys/kernel/perf_event_paranoid")
    yield
    box.machine.as_root("echo 2 >/proc/sys/kernel/perf_event_paranoid")


def test_where_perf_is_forbidden(box, without_perf):
    found = record_turns(box)
    assert not found["samples"] and faults(found)[0]["kind"] == "collective_imbalance"
