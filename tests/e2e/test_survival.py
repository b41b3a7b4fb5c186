"""Whatever befalls the program, the writer or the disk, the one runs on and the trace is kept."""
import os
import re
import shutil
import signal
import subprocess
import time

import pytest

from devices import activities
from harness import ROOT, Recorder, process_state, wait_until
from messages import paired_messages
from reports import analysis, by, faults
from runs import NORMAL_END, Run, exit_status, lost, processes, recover, signal_each, writes
from small_disk import SmallDisk
from traces import File

ARCHIVE = ["traces", "traces.def", "traces.otf2"]
AWKWARD_NAME = "it's a\n$(trace)"
SMALL_RING = {"ringbuf-size": 16}


@pytest.fixture(autouse=True)
def no_process_is_left(box):
    yield
    box.close()
    signal_each(processes(box), signal.SIGCONT)
    wait_until(lambda: not processes(box))


def contents(box, name="trace"):
    return sorted(os.listdir(box.folder / name))


def await_checkpoint(spool):
    """One write may be on its way already, and the next come from a round that had begun."""
    for _ in range(3):
        size = spool.stat().st_size
        wait_until(lambda: spool.stat().st_size > size)


def kill_everything(box):
    pids = processes(box)
    signal_each(pids, signal.SIGSTOP)
    signal_each(sorted(pids, key=lambda pid: pids[pid] != "lo2s-writer"), signal.SIGKILL)
    wait_until(lambda: not processes(box))


def follow_advice(box, stderr):
    [command] = re.findall(r": (lo2s-run --recover .*)", stderr)
    assert box.run("bash", "-c", command, env={"PATH": f"{box.launcher.parent}:/bin"}).status == 0


@pytest.mark.parametrize("order, status", [
    (f"raise {signal.SIGSEGV}", -signal.SIGSEGV), ("abort", -signal.SIGABRT), ("_exit 3", 3),
    (f"raise {signal.SIGKILL}", -signal.SIGKILL)])
def test_sudden_end(box, record, order, status):
    run = Run(record)
    run.do("write 100")
    run.do(order)
    wait_until(lambda: process_state(run.pid) in (None, "Z"))
    if record.mode == "preload":
        # Before Linux 6.15, only a zombie tells its status to a process that is not its parent.
        wait_until(lambda: not processes(box))
    assert run.job.wait().status == status
    trace = box.trace()
    assert exit_status(trace) == (f"signal {-status}" if status < 0 else str(status))
    assert (writes(trace), lost(trace), contents(box)) == (100, 0, ARCHIVE)


def test_the_status_is_not_that_of_the_first_thread(box):
    run = Run(Recorder(box, "preload"))
    run.do("end_first_thread")
    wait_until(lambda: process_state(run.pid) == "Z")
    run.do("abort")
    wait_until((box.folder / "trace/traces.otf2").exists)
    assert exit_status(box.trace()) == "signal 6"


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
@pytest.mark.parametrize("target", ["group", "each process"])
def test_signal_to_the_job(box, record, number, target):
    run = Run(record)
    run.do("write 100")
    signal_each([-run.job.pid] if target == "group" else processes(box), number)
    wait_until(lambda: not processes(box))
    assert run.job.wait().status == -number
    trace = box.trace()
    assert (exit_status(trace), writes(trace), lost(trace)) == (f"signal {number}", 100, 0)


def test_signal_at_the_very_start(box, record):
    for attempt, delay in enumerate([0, 0.0005, 0.001, 0.002, 0.004, 0.008, None]):
        job = record.start("sleep", "600", options={"output-trace": attempt})
        if delay is None:
            wait_until((box.folder / str(attempt)).exists)
        time.sleep(delay or 0)
        os.killpg(job.pid, signal.SIGTERM)
        wait_until(lambda: not processes(box))
        assert job.wait().status == -signal.SIGTERM
    # A signal that comes before our first instructions leaves no folder at all.
    for name in os.listdir(box.folder):
        assert exit_status(box.trace(name)) == "signal 15" and contents(box, name) == ARCHIVE


def test_signals_during_conversion(box, record):
    run = Run(record)
    run.do("write 100000")
    targets = [-run.job.pid, run.writer]
    run.job.process.stdin.close()
    wait_until(lambda: contents(box) != ["spool"])
    while processes(box):
        for number in signal.SIGINT, signal.SIGTERM, signal.SIGHUP:
            signal_each(targets, number)
    assert run.job.wait().status == NORMAL_END
    trace = box.trace()
    assert exit_status(trace) == "7" and trace.counts["events"] > 400000


def test_job_killed(box, record):
    run = Run(record)
    run.do("write 100")
    run.do("burn 50")
    await_checkpoint(box.folder / "trace/spool")
    kill_everything(box)
    assert contents(box) == ["spool"]
    result = recover(box)
    assert "interrupted" in result.stderr and contents(box) == ARCHIVE
    assert writes(result.trace) == 100 and result.trace.samples_in("burn")
    assert result.trace.properties["LO2S::RECOVERED"] == "true"
    assert exit_status(result.trace) == "unknown"


def test_job_killed_at_once(box, record):
    Run(record)
    kill_everything(box)
    trace = recover(box).trace
    assert trace.description.endswith("obedient") and trace.properties["LO2S::STARTING_TIME"]


def test_group_killed_but_not_the_writer(box, record):
    run = Run(record)
    run.do("write 100")
    os.killpg(run.job.pid, signal.SIGKILL)
    wait_until(lambda: not processes(box))
    assert writes(box.trace()) == 100 and contents(box) == ARCHIVE


def spooled(box, launch, *orders, program=None):
    run = Run(launch, program or box.compile("obedient"), options={"no-convert": True})
    for order in orders:
        run.do(order)
    run.end()
    return box.folder / "trace/spool"


@pytest.mark.parametrize("harm", ["cut", "overwritten"])
def test_damaged_spool(box, launch, harm):
    spool = spooled(box, launch, "write 5000")
    with spool.open("r+b") as file:
        file.seek(spool.stat().st_size // 2)
        if harm == "cut":
            file.truncate()
        else:
            file.write(b"\xff" * 100)
    result = recover(box)
    assert "damaged or cut short" in result.stderr
    assert 1000 < writes(result.trace) < 5000 and lost(result.trace) > 0


def test_recovery_is_interrupted_and_run_again(box, launch):
    spool = spooled(box, launch, "write 100000")
    folder = spool.parent
    os.link(spool, box.folder / "saved")
    whole = recover(box).trace.counts

    def killed_halfway():
        shutil.rmtree(folder / "traces", ignore_errors=True)
        for name in "traces.otf2", "traces.def":
            (folder / name).unlink(missing_ok=True)
        if not spool.exists():
            os.link(box.folder / "saved", spool)
        job = box.start(box.launcher, "--recover", "trace")
        while job.process.poll() is None and not any(folder.glob("converting/traces")):
            pass
        job.close()
        return (folder / "converting").exists()

    wait_until(killed_halfway)
    assert recover(box).trace.counts == whole and contents(box) == ARCHIVE


@pytest.mark.parametrize("options", [{}, {"no-convert": True}], ids=["converting", "spooling"])
def test_recovery_waits_for_a_live_run(box, record, options):
    run = Run(record, options=options)
    recovery = box.start(box.launcher, "--recover", "trace", stderr=subprocess.PIPE)
    assert b"waiting for the run" in recovery.process.stderr.readline()
    run.do("write 100")
    run.end()
    assert recovery.wait().status == 0
    assert (writes(box.trace()), exit_status(box.trace())) == (100, "7")


def test_a_rebuilt_binary_is_named_and_not_used(box, launch):
    program = box.folder / "app"
    shutil.copy(box.compile("obedient"), program)
    spooled(box, launch, "burn 100", program=program)
    program.unlink()
    shutil.copy(box.compile("obedient", "-Wl,--build-id=0x0123456789abcdef"), program)
    result = recover(box)
    assert f"{program} has changed since it ran" in result.stderr
    assert result.trace.samples and not result.trace.samples_in("burn")


def stored(box, version):
    """No change may break these tests: what a release has stored opens in every later one."""
    box.run("mkdir", "trace")
    with (ROOT / f"tests/fixtures/version{version}.spool").open("rb") as spool:
        box.run("dd", "of=trace/spool", stdin=spool)
    return recover(box).trace


def test_a_spool_of_version_1(box):
    trace = stored(box, 1)
    assert trace.description == "sh -c ./file_io; ./parallel; exit 3"
    assert (exit_status(trace), lost(trace)) == ("3", 0)
    assert trace.properties["LO2S::UNAME::NODENAME"] == "node1"
    assert trace.definitions.clock_properties.trace_length == 220452289
    assert [(thread.location.name, len(thread.samples)) for thread in trace.threads] == [
        ("sh (27020)", 0), ("file_io (27024)", 0), ("parallel (27025)", 20),
        ("parallel (27026)", 0), ("parallel (27027)", 0)]
    assert trace.files["/srv/data"] == File(opens=2, closes=2, reads=4, writes=10,
                                            bytes_read=10000, bytes_written=10000)
    assert len(trace.regions("!$omp parallel @parallel+0x120b")) == 12
    barrier = trace.threads[3].regions("!$omp barrier")[0]
    assert (barrier.start, barrier.duration) == pytest.approx((0.012757418, 0.05149175))


def test_a_spool_of_version_2(box):
    trace = stored(box, 2)
    assert (exit_status(trace), lost(trace), trace.counts["samples"]) == ("0", 10, 15)
    found = activities(trace, 2617964807713)
    assert len(found) == 80
    assert {("OpenMP device 0 stream 7", "early", 1000, 5000, None),
            ("OpenMP device 0 stream 7, lane 2", "beside", 2000, 3000, None),
            ("OpenMP device 1 stream 0", "!$omp target @omp_offload.c:32", 367729449, 425198704,
             None),
            ("OpenMP device 3 stream 0", "copy device to host", 10, 20, 4096)} < set(found)
    assert [call.attributes["correlation"] for call in trace.regions("submit")] == [1, 2]


def test_a_spool_of_version_3(box):
    trace = stored(box, 3)
    assert (exit_status(trace), lost(trace)) == ("3", 157309)
    assert trace.files["/srv/data"].bytes_written == 10000
    assert trace.files["/dev/null"].writes == 353
    assert len(trace.threads[3].regions("<not recorded>")) == 1
    assert analysis(box)["cpu_time"] == pytest.approx(0.0633, abs=1e-4)


def test_a_spool_of_version_4(box):
    """It ends with provisional totals."""
    trace = stored(box, 4)
    assert (lost(trace), trace.properties["LO2S::RECOVERED"]) == (0, "true")
    assert trace.files["/dev/null"].bytes_written == 2119264
    found = analysis(box)
    assert (found["samples"], sum(row["self_samples"] for row in found["functions"])) == (21, 84)
    assert found["cpu_time"] == pytest.approx(1.3238, abs=1e-4)


def test_a_spool_of_version_5(box):
    messages = paired_messages(stored(box, 5))
    assert (len(messages), sum(message.size for message in messages)) == (322, 1664)
    assert by("name", analysis(box)["mpi"]["calls"])["MPI_Put"]["bytes"] == 48


def test_a_spool_of_version_6(box):
    trace = stored(box, 6)
    assert sum(each.attributes["period"] for each in trace.regions("<sampled page fault>")) == (
        500464)
    waits = [wait for wait in trace.regions("<blocked>") if wait.stack.has("<futex queue_lock>")]
    assert (len(waits), sum("holder" in wait.attributes for wait in waits)) == (94, 26)


def test_a_trace_of_version_4(box):
    shutil.copytree(ROOT / "tests/fixtures/trace4", box.folder / "stored")
    assert box.run(box.launcher.with_name("lo2s-merge"), "-o", "merged", "stored").status == 0
    for name in "stored", "merged":
        findings = by("kind", analysis(box, trace=name)["findings"])
        assert (findings["lock_contention"]["line"], findings["page_faults"]["line"]) == (23, 19)
        assert "working in process" in findings["lock_contention"]["evidence"]


def test_a_trace_of_version_3(box):
    """Its MPI calls are folded, and some messages are unpaired."""
    shutil.copytree(ROOT / "tests/fixtures/trace3", box.folder / "stored")
    assert box.run(box.launcher.with_name("lo2s-merge"), "-o", "merged", "stored").status == 0
    for name in "stored", "merged":
        assert box.trace(name).regions("MPI_Recv")
        found = analysis(box, trace=name)["mpi"]
        assert found["pairs"] == [{"from": 1, "to": 0, "messages": 113967, "bytes": 911736}]
        assert by("name", found["calls"])["MPI_Recv"]["count"] == 111167


def test_a_trace_of_version_2(box):
    shutil.copytree(ROOT / "tests/fixtures/trace2", box.folder / "stored")
    assert box.run(box.launcher.with_name("lo2s-merge"), "-o", "merged", "stored").status == 0
    for name in "stored", "merged":
        regions = by("function", analysis(box, trace=name)["openmp"]["regions"])
        assert {function: region["instances"] for function, region in regions.items()} == {
            "compute_flux": 3720, "advance": 3720, "boundary": 3721}
        assert regions["boundary"]["load_balance"] == pytest.approx(0.77, abs=0.01)


def test_a_trace_of_version_1(box):
    shutil.copytree(ROOT / "tests/fixtures/trace1", box.folder / "stored")
    assert box.run(box.launcher.with_name("lo2s-merge"), "-o", "merged", "stored").status == 0
    for name in "stored", "merged":
        found = analysis(box, trace=name)
        assert (found["samples"], len(found["threads"])) == (60, 4)
        assert [(each["kind"], each["file"], each["line"], each["function"])
                for each in faults(found)] == [
            ("load_imbalance", "/srv/fault_openmp.c", 16, "load_imbalance")]
        assert by("path", found["files"])["/srv/data"]["bytes_written"] == 10000


def test_writer_killed(box, record):
    run = Run(record, options={"output-trace": AWKWARD_NAME, **SMALL_RING})
    run.do("write 100")
    await_checkpoint(box.folder / AWKWARD_NAME / "spool")
    os.kill(run.writer, signal.SIGKILL)
    run.do("write 50000")
    result = run.end()
    assert "lo2s-writer" in result.error_line()
    follow_advice(box, result.stderr)
    assert writes(box.trace(AWKWARD_NAME)) >= 100


def test_writer_killed_at_the_end(box, record):
    def killed_in_conversion():
        shutil.rmtree(box.folder / "trace", ignore_errors=True)
        run = Run(record)
        run.do("write 100000")
        writer = run.writer
        run.job.process.stdin.close()
        while contents(box) == ["spool"]:
            pass
        signal_each([writer], signal.SIGKILL)
        result = run.wait()
        assert result.status == NORMAL_END
        return "spool" in contents(box) and result

    follow_advice(box, wait_until(killed_in_conversion).error_line())
    trace = box.trace()
    assert exit_status(trace) == "7" and trace.counts["events"] > 400000


def test_a_library_that_is_opened_during_an_overflow_has_its_names(box, launch):
    job = launch.start(box.compile("late_plugin"), stdin=subprocess.PIPE)
    assert job.first_line() == "ready"
    writer = job.child_named("lo2s-writer")
    os.kill(writer, signal.SIGSTOP)
    os.write(job.process.stdin.fileno(), b"\n")
    wait_until((box.folder / "opened").exists)
    os.kill(writer, signal.SIGCONT)
    await_checkpoint(box.folder / "trace/spool")
    job.process.stdin.close()
    assert "buffer full" in job.wait().stderr
    assert len(box.trace().samples_in("main", "plugin_work")) > 50


def test_writer_stopped_for_a_while(box, record):
    run = Run(record, options=SMALL_RING)
    writer = run.writer
    os.kill(writer, signal.SIGSTOP)
    wait_until(lambda: process_state(writer) == "T")
    run.do("write 5000")
    os.kill(writer, signal.SIGCONT)
    await_checkpoint(box.folder / "trace/spool")
    result = run.end()
    trace = box.trace()
    assert result.stderr.count("the writer made no progress") == 1
    assert 0 < 5000 - writes(trace) <= lost(trace)
    assert trace.threads[0].time_in("<waiting for writer>") > 1


def test_writer_stopped_for_good(box, record):
    run = Run(record)
    run.do("write 100")
    writer = run.writer
    os.kill(writer, signal.SIGSTOP)
    wait_until(lambda: process_state(writer) == "T")
    result = run.end()
    if record.mode == "preload":
        assert "does not respond" in result.error_line()
        os.kill(writer, signal.SIGCONT)
        run.wait()
    assert (writes(box.trace()), exit_status(box.trace())) == (100, "7")


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGSTOP])
def test_writer_fails_before_it_is_ready(box, launch, number):
    real = box.launcher.with_name("lo2s-writer")
    for part in box.launcher.parent, box.library.parent:
        shutil.copytree(part, box.folder / "lo2s" / part.name, symlinks=True)
    writer = box.folder / "lo2s/bin/lo2s-writer"
    writer.write_text(f'#!/bin/sh\nkill -{number} $$\nexec {real} "$@"')
    box.launcher = writer.with_name("lo2s-run")
    result = launch.start("sh", "-c", "exit 3").wait()
    if number == signal.SIGSTOP:
        assert result.status == 3 and exit_status(box.trace()) == "3"
    else:
        assert result.status == 125 and "before the program was started" in result.error_line()


def test_disk_full_during_a_recovery(box, record):
    disk = SmallDisk(box, "4m")
    disk.record(record, "write 8000", {"no-convert": True})
    assert disk.start("sh", "-c", "cat /dev/zero > disk/ballast; truncate -s -64K disk/ballast"
                      ).wait().status == 0
    result = disk.start(box.launcher, "--recover", "disk/trace").wait()
    assert "No space left" in result.error_line() and "--recover disk/trace" in result.stderr
    disk.move_out()
    assert contents(box) == ["spool"]
    trace = recover(box).trace
    assert (writes(trace), lost(trace), exit_status(trace)) == (8000, 0, "7")


@pytest.mark.parametrize("options", [{}, {"no-convert": True}], ids=["converting", "spooling"])
def test_folder_removed(box, record, options):
    run = Run(record, options=options)
    run.do("write 100")
    shutil.rmtree(box.folder / "trace")
    run.do("write 100")
    assert run.end().stderr.count("was removed") == 1
    if options:
        assert (box.folder / "trace/spool").stat().st_mode & 0o777 == 0o600
    assert writes(recover(box).trace) == 200


def test_folder_removed_for_good(box, record):
    run = Run(record, options={"output-trace": "work/trace"}, env={"TMPDIR": box.folder})
    run.do("write 100")
    shutil.rmtree(box.folder / "work")
    (box.folder / "work").touch()
    assert f"the trace goes to {box.folder}/trace" in run.end().stderr
    assert writes(box.trace()) == 100


def test_folder_renamed(box, record):
    run = Run(record, options={"output-link": "latest"})
    (box.folder / "trace").rename(box.folder / "kept")
    run.do("write 100")
    assert f"trace written to {box.folder}/kept" in run.end().stderr
    assert sorted(os.listdir(box.folder)) == ["kept", "latest"]
    assert writes(box.trace("latest")) == 100


def test_the_advice_for_a_spool_can_be_pasted(box, record):
    result = record.start("true", options={"output-trace": AWKWARD_NAME, "no-convert": True}).wait()
    follow_advice(box, result.stderr)
    assert contents(box, AWKWARD_NAME) == ARCHIVE
