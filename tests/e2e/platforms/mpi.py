"""An MPI job in a guest, whose MPIs have no compilers of their own."""
import pytest

from harness import line_of
from mpis import MPICH, OPEN_MPI, SETTINGS
from reports import analysis, by, faults


def record_turns(box, family):
    triple = f"{box.machine.architecture}-linux-gnu"
    headers, library, mpirun = {
        MPICH: (f"include/{triple}/mpich", "libmpich.so.12", "mpiexec.hydra"),
        OPEN_MPI: (f"lib/{triple}/openmpi/include", "libmpi.so.40", "orterun")}[family]
    usr = box.machine.root / "usr"
    program = box.compile("mpi_turns", f"-I{usr / headers}", usr / "lib" / triple / library,
                          "-Wl,--allow-shlib-undefined")
    result = box.run(box.launcher, "-o", "trace", mpirun, "-n", 2, program, env=SETTINGS[family])
    assert result.status == 0, result.stderr
    found = analysis(box)
    assert by("name", found["mpi"]["calls"])["MPI_Allreduce"]["count"] == 120
    return found


@pytest.mark.parametrize("family", [MPICH, OPEN_MPI])
def test_the_line_that_makes_the_other_rank_wait(box, family):
    finding = faults(record_turns(box, family))[0]
    assert (finding["kind"], finding["line"]) == (
        "collective_imbalance", line_of("mpi_turns.c", "cause"))


@pytest.fixture
def without_perf(box):
    box.machine.as_root("echo 3 >/proc/sys/kernel/perf_event_paranoid")
    yield
    box.machine.as_root("echo 2 >/proc/sys/kernel/perf_event_paranoid")


def test_where_perf_is_forbidden(box, without_perf):
    found = record_turns(box, MPICH)
    assert not found["samples"] and faults(found)[0]["kind"] == "collective_imbalance"
