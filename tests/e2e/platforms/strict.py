"""The settings that restrict an ordinary user, changed in a guest's kernel."""
import pytest

from harness import line_of
from reports import analysis, by


@pytest.fixture
def restrict(box):
    def change(setting, value):
        box.machine.as_root(f"echo {value} >/proc/sys/kernel/{setting}")
    yield change
    change("perf_event_paranoid", 2)
    change("yama/ptrace_scope", 0)


def test_without_perf_openmp_and_io_are_reported(box, record, restrict):
    restrict("perf_event_paranoid", 3)
    program = box.compile("omp_paths")
    result = record("sh", "-c", f"exec {program} >written", env={"OMP_WAIT_POLICY": "passive"})
    assert "no samples" in result.stderr and "perf_event_paranoid" in result.stderr
    found = analysis(box)
    assert not found["samples"]
    finding = by("kind", found["findings"])["load_imbalance"]
    assert finding["line"] == line_of("omp_paths.c", "solve")
    file = box.folder / "written"
    assert result.trace.files[str(file)].bytes_written == file.stat().st_size > 0


def test_with_the_locked_memory_of_an_old_kernel(box):
    result = box.run("prlimit", "--memlock=65536", box.launcher, "-o", "trace",
                     box.compile("frame_kinds"))
    assert result.status == 0 and "raise ulimit -l" in result.stderr
    assert len(box.trace().samples_in("main", "variable_frame", "burn", "leaf")) >= 50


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
