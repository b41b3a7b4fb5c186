"""The MPIs that tests run on: how to compile for each, and how to start it on this machine alone.

They are Debian's Open MPI and MPICH, or the installation prefixes in LO2S_TEST_MPIS, separated by
colons. A test gets each in turn as its argument `mpi` if it is marked with `@mpis.each()`.
"""
import os
import re
import subprocess
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import pytest

OPEN_MPI, MPICH = "openmpi", "mpich"
# As variables, so that a test's command line is the one that a user types.
SETTINGS = {
    OPEN_MPI: {
        "OMPI_ALLOW_RUN_AS_ROOT": 1, "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": 1,
        "OMPI_MCA_pml": "ob1", "OMPI_MCA_btl": "self,vader", "OMPI_MCA_osc": "^ucx",
        "OMPI_MCA_mpi_yield_when_idle": 1,
        # Version 4.
        "OMPI_MCA_rmaps_base_oversubscribe": 1, "OMPI_MCA_hwloc_base_binding_policy": "none",
        # Version 5.
        "PRTE_MCA_rmaps_default_mapping_policy": ":oversubscribe",
        "PRTE_MCA_hwloc_default_binding_policy": "none",
    },
    MPICH: {"HYDRA_IFACE": "lo", "UCX_TLS": "self,sm", "FI_PROVIDER": "tcp", "FI_TCP_IFACE": "lo"},
}
# The wrappers of other distributions name compilers of their own.
for variable, compiler in ("CC", "gcc"), ("CXX", "g++"), ("FC", "gfortran"):
    os.environ.setdefault(f"OMPI_{variable}", compiler)
    os.environ.setdefault(f"MPICH_{variable}", compiler)


@dataclass(frozen=True)
class Mpi:
    family: str
    prefix: Path
    suffix: str = ""

    def __str__(self):
        return self.family if self.suffix else self.prefix.name

    def program(self, name):
        """The path of mpirun, mpicc and so on."""
        return self.prefix / "bin" / (name + self.suffix)

    @cached_property
    def major_version(self):
        text = subprocess.check_output([self.program("mpirun"), "--version"], text=True)
        return int(re.search(r"(\d+)\.\d", text)[1])

    def compile(self, box, name, *flags, wrapper="mpicc"):
        """As box.compile. The other wrappers are mpicxx and mpifort."""
        return box.compile(name, *flags, f"-Wl,-rpath,{self.prefix}/lib",
                           compiler=str(self.program(wrapper)))

    def mpirun(self, ranks):
        """The start of a command, which needs the variables of environment()."""
        return self.program("mpirun"), "-n", ranks

    def export(self, name, value):
        """The options of mpirun that set a variable in the ranks alone."""
        return ("-x", f"{name}={value}") if self.family == OPEN_MPI else ("-env", name, value)

    def environment(self, box):
        variables = SETTINGS[self.family] | {"TMPDIR": box.folder, "OMP_WAIT_POLICY": "passive"}
        # Version 5 refuses to start with the loopback interface alone in this list.
        if self.family == OPEN_MPI and self.major_version < 5:
            variables["OMPI_MCA_oob_tcp_if_include"] = "lo"
        return variables

    def start(self, box, *command, env=None, **popen):
        """As box.start, for any command that calls mpirun."""
        return box.start(*command, env=self.environment(box) | (env or {}), **popen)

    def run(self, box, *command, **keywords):
        return self.start(box, *command, **keywords).wait()

    def record(self, box, ranks, *command, options=(), **keywords):
        """Records a job that succeeds into the folder "trace"."""
        result = self.run(box, box.launcher, "-o", "trace", *options, *self.mpirun(ranks), *command,
                          **keywords)
        assert result.status == 0, result.stderr
        return result


def installed_in(prefix):
    return Mpi(OPEN_MPI if Path(prefix, "bin/ompi_info").exists() else MPICH, Path(prefix))


ALL = [installed_in(prefix) for prefix in os.environ.get("LO2S_TEST_MPIS", "").split(":") if prefix
       ] or [Mpi(family, Path("/usr"), f".{family}") for family in (OPEN_MPI, MPICH)]


def each(family=None):
    """Runs a test with every MPI, or with those of one family."""
    def case(mpi):
        is_missing = not all(mpi.program(name).exists() for name in ("mpicc", "mpirun"))
        return pytest.param(mpi, id=str(mpi), marks=pytest.mark.skipif(
            is_missing, reason=f"needs {mpi.program('mpicc')} and its mpirun"))
    cases = [case(mpi) for mpi in ALL if family in (None, mpi.family)]
    return pytest.mark.parametrize("mpi", cases)
