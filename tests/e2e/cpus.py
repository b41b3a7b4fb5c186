"""Two CPUs for a test's threads, and other work on them."""
import os

import pytest

CPUS = sorted(os.sched_getaffinity(0))[:2]
ON_BOTH = ["taskset", "-c", ",".join(map(str, CPUS))]
PINNED = {"OMP_WAIT_POLICY": "passive", "OMP_PROC_BIND": "true",
          "OMP_PLACES": ",".join(f"{{{cpu}}}" for cpu in CPUS)}
needs_two_cpus = pytest.mark.skipif(len(CPUS) < 2, reason="needs two CPUs")


def keep_busy(box, cpus):
    """Until the test ends."""
    for cpu in cpus:
        box.start("taskset", "-c", cpu, "sh", "-c", "while :; do :; done")
