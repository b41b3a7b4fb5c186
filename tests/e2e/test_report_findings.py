"""A planted fault is the first finding, at its line."""
import os

import pytest

from cpus import PINNED, needs_two_cpus
from harness import line_of
from reports import analysis, faults, report

pytestmark = [pytest.mark.parametrize("compiler", ["gcc", "clang"]), needs_two_cpus]


def run(box, launch, compiler, source, kind):
    program = box.compile(source, compiler=compiler)
    assert launch.start(program, kind, env=PINNED).wait().status == 0
    print(report(box))
    return analysis(box)


def assert_first_finding(result, source, kind):
    first = result["findings"][0]
    assert (first["kind"], os.path.basename(first["file"]), first["line"]) == (
        kind, f"{source}.c", line_of(f"{source}.c", kind))
    assert 0 < first["cost"] <= result["duration"]
    assert first["evidence"] and first["advice"]


@pytest.mark.parametrize("source, kind", [
    ("fault_openmp", "serial_code"), ("fault_openmp", "lock_contention"),
    ("fault_openmp", "fine_regions"), ("fault_openmp", "fine_tasks"),
    ("fault_openmp", "oversubscription"),
    ("fault_system", "migration"), ("fault_system", "tiny_io"), ("fault_system", "slow_io")])
def test_planted_fault(box, launch, compiler, source, kind):
    assert_first_finding(run(box, launch, compiler, source, kind), source, kind)


def test_work_of_one_to_three(box, launch, compiler):
    result = run(box, launch, compiler, "fault_openmp", "load_imbalance")
    assert_first_finding(result, "fault_openmp", "load_imbalance")
    openmp = result["openmp"]
    assert openmp["load_balance"] == pytest.approx(0.67, abs=0.05)
    assert openmp["regions"][0]["load_balance"] == pytest.approx(0.67, abs=0.05)
    assert (openmp["waits"][0]["kind"], openmp["waits"][0]["line"]) == (
        "barrier", line_of("fault_openmp.c", "heavy"))


def test_healthy_program_has_no_finding(box, launch, compiler):
    result = run(box, launch, compiler, "fault_openmp", "healthy")
    assert faults(result) == []
    assert result["openmp"]["load_balance"] > 0.95
