"""The settings that restrict an ordinary user, changed in a guest's kernel."""
import shutil

import pytest

from harness import ROOT, line_of
from reports import analysis, by, faults


@pytest.fixture
def restrict(box):
    def change(setting, value):
        box.machine.as_root(f"echo {value} >/proc/sys/kernel/{setting}")
    yield change
    change("perf_event_paranoid", 2)
    change("yama/ptrace_scope", 0)


def test_without_perf_openmp_and_io_are_reported(box, record, restrict):
    restrict("perf_event_paranoid", 3)
    shutil.copy(ROOT / "examples/imbalance.c", box.folder)
    box.machine.compile(["gcc", "-O2", "-g", "-fopenmp", "imbalance.c", "-o", "imbalance"],
                        box.folder)
    result = record("./imbalance")
    assert "no samples" in result.stderr and "perf_event_paranoid" in result.stderr
    found = analysis(box)
    assert not found["samples"]
    assert (faults(found)[0]["kind"], faults(found)[0]["line"]) == ("load_imbalance", 56)
    image = box.folder / "mandelbrot.pgm"
    assert result.trace.files[str(image)].written >= image.stat().st_size > 0


def test_yama_at_scope_1_hides_no_wait(box, record, restrict):
    restrict("yama/ptrace_scope", 1)
    record(box.compile("frame_kinds"))
    waits = by("reason", reversed(analysis(box)["blocked"]))
    assert waits["lock"]["line"] == line_of("frame_kinds.c", "lock")


def test_yama_at_scope_2_hides_only_the_waits(box, record, restrict):
    restrict("yama/ptrace_scope", 2)
    result = record(box.compile("frame_kinds"))
    assert "ptrace_scope" in result.stderr
    assert len(result.trace.samples_in("main", "large_frame", "burn")) >= 50
    assert {row["reason"] for row in analysis(box)["blocked"]} == {"unknown"}
