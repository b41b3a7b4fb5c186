"""--accel nec, against a stand-in for libveosinfo, and on a vector engine where there is one."""
import errno
import os
import re
import shutil
import subprocess
import threading
import time
from collections import defaultdict
from pathlib import Path

import otf2
import pytest

from devices import check_row
from harness import PROGRAMS, ROOT, line_of, wait_until
from host import has_vector_engine, may_count_on_cpus
from runs import NORMAL_END, Run, lost

OPTIONS = {"accel": "nec", "nec-check-interval": 5}
COUNTERS = "EX VX FPEC VE VECC L1MCC VE2 VAREC VLDEC PCCC VLPC VLEC VLCME FMAEC PTCC TTCC".split()
VE_MACHINE = 251
# Stands for ve_exec. It has a child, and the engine's program among its arguments.
HOST = ["sh", "-c", f"exec 3<&0; cat <&3 & echo $!; wait; exit {NORMAL_END}", "-d", "/dev/null",
        "vector"]


@pytest.fixture(scope="session")
def veosinfo(public_folder):
    (folder := public_folder / "veosinfo").mkdir()
    subprocess.run(["gcc", "-O1", "-shared", "-fPIC", ROOT / "tests/stand_ins/veosinfo.c", "-o",
                    folder / "libveosinfo.so.3"], check=True)
    return folder


class Veos:
    """Engines 5 and 2 are online, and 0 is not. See tests/stand_ins/veosinfo.c."""

    def __init__(self, box, library):
        self.folder = box.folder / "veos"
        self.env = {"LD_LIBRARY_PATH": library, "VEOS": self.folder}
        for engine in 5, 2:
            (self.folder / str(engine)).mkdir(parents=True)
            (self.folder / str(engine)).chmod(0o777)
            self.list(engine)
        (self.folder / "engines").write_text("5 0\n0 1\n2 0\n")
        program = box.compile("vector_program", "-no-pie")
        self.solve, self.assemble = box.run(program).stdout.split()
        image = bytearray(program.read_bytes())
        image[18] = VE_MACHINE
        (box.folder / "vector").write_bytes(image)

    def start(self, record, **options):
        """Returns the run, and the ids of its first process and of that one's child."""
        run = Run(record, *HOST, env=self.env, options=OPTIONS | options)
        # Until its exec, the child has the command line of the first process.
        wait_until(lambda: Path(f"/proc/{run.pid}/comm").read_text() == "cat\n")
        with open(f"/proc/{run.pid}/stat") as status:
            return run, int(status.read().rpartition(")")[2].split()[1]), run.pid

    def script(self, engine, task, *lines):
        (self.folder / f"{engine}/{task}").write_text("".join(f"{line}\n" for line in lines))

    def list(self, engine, *tasks):
        (self.folder / "new").write_text("".join(f"{task} " for task in tasks) + "\n")
        (self.folder / "new").rename(self.folder / f"{engine}/task_id_all")

    def requests(self, engine, task):
        log = self.folder / f"{engine}/{task}.log"
        return list(map(int, log.read_text().split())) if log.exists() else []

    def await_requests(self, engine, task, count):
        wait_until(lambda: len(self.requests(engine, task)) >= count)


@pytest.fixture
def veos(box, veosinfo):
    return Veos(box, veosinfo)


def finish(run):
    result = run.end()
    result.trace = run.box.trace()
    return result


def events(trace, kind):
    """By the name of their location."""
    found = defaultdict(list)
    with otf2.reader.open(trace.anchor) as reader:
        for location, event in reader.events:
            if isinstance(event, kind) and "vector engine" in location.name:
                found[location.name].append(event)
    return found


def samples(trace):
    return {stream.name: [stack.names for stack in stream.samples] for stream in trace.streams}


def lost_apart_from_skips(result):
    """A busy machine may skip any number of readings."""
    skips = re.search(r"([\d,]+) events? lost: --accel nec: readings were skipped", result.stderr)
    return lost(result.trace) - (int(skips[1].replace(",", "")) if skips else 0)


def test_the_trace_holds_what_was_replayed(record, veos):
    run, first, child = veos.start(record)
    veos.script(5, first, f"at {veos.solve} 100", f"at {veos.solve} 110", f"error {errno.EFAULT}",
                f"at {veos.assemble} 130", f"at {veos.solve} 130", "at 0x600c00001238 4")
    veos.script(2, child, "at 0x10 0", f"at {veos.solve} 1")
    veos.list(5, 0, os.getpid(), first)
    veos.list(2, child)
    veos.await_requests(5, first, 7)
    veos.await_requests(2, child, 3)
    result = finish(run)
    trace, name = result.trace, f"vector engine 5 task {first}"
    assert samples(trace) == {name: [["solve"], ["assemble"], ["[anon]+0x600c00001238"]],
                              f"vector engine 2 task {child}": [[f"[anon]+{veos.solve}"]]}
    assert trace.streams[1].samples[0][0].line == line_of("vector_program.c", "solve")
    assert [stream.process.name for stream in trace.streams] == ["vector engine 2",
                                                                 "vector engine 5"]
    readings = events(trace, otf2.events.Metric)[f"metrics for {name}"]
    assert [member.name for member in readings[0].metric.members] == COUNTERS
    assert [list(each.values) for each in readings] == [
        [count * factor for factor in range(1, 17)] for count in (0, 10, 30, 30, 34)]
    asked = [0] + veos.requests(5, first)
    for reading, index in zip(readings, (1, 2, 4, 5, 6)):
        assert asked[index - 1] < reading.time < asked[index + 1]
    assert [each.time for each in events(trace, otf2.events.CallingContextSample)[name]] == [
        readings[index].time for index in (1, 2, 4)]
    assert not veos.requests(5, os.getpid())
    assert "readings on vector engine 5 failed (Bad address)" in result.stderr
    assert lost_apart_from_skips(result) == 1


def test_an_id_that_comes_again_is_a_new_task(launch, veos):
    run, first, _ = veos.start(launch)
    veos.script(2, first, "at 1 1", f"at {veos.solve} 2", f"error {errno.ESRCH}",
                "at 1 50", f"at {veos.assemble} 51")
    veos.list(2, first)
    veos.await_requests(2, first, 6)
    trace = finish(run).trace
    assert [stream.samples[0].names for stream in trace.streams] == [["solve"], ["assemble"]]


def test_the_other_engines_go_on_when_the_library_aborts(record, veos):
    run, first, _ = veos.start(record)
    veos.script(5, first, "at 1 1", f"at {veos.solve} 2", "abort")
    veos.script(2, first, "at 1 1", f"at {veos.assemble} 2")
    veos.list(5, first)
    veos.await_requests(5, first, 3)
    veos.list(2, first)
    veos.await_requests(2, first, 3)
    result = finish(run)
    assert samples(result.trace) == {f"vector engine 2 task {first}": [["assemble"]],
                                     f"vector engine 5 task {first}": [["solve"]]}
    assert len(veos.requests(5, first)) == 3
    assert "vector engine 5 was not read to the end: VEOS does not answer" in result.stderr
    assert "unpack" not in result.stderr and lost_apart_from_skips(result) == 1


def test_skipped_readings_are_counted(launch, veos):
    run, first, child = veos.start(launch)
    veos.script(2, first, "slow 50")
    veos.script(2, child, "at 1 1", "at 1 2")
    veos.list(2, first, child)
    veos.await_requests(2, child, 3)
    result = finish(run)
    assert lost(result.trace) >= 49 and lost_apart_from_skips(result) == 0


def test_only_the_window_is_read(launch, veos):
    readings, span = None, 0.1
    # A busy machine may not get the task listed in time.
    while not readings:
        span *= 2
        before = time.clock_gettime_ns(time.CLOCK_MONOTONIC_RAW)
        run, first, _ = veos.start(launch, delay=span, duration=span, **{"output-trace": span})
        veos.script(2, first, *(f"at {veos.solve} {count + 7}" for count in range(20000)))
        veos.list(2, first)
        time.sleep(span * 2.5)
        run.end()
        readings = events(launch.box.trace(str(span)), otf2.events.Metric).get(
            f"metrics for vector engine 2 task {first}")
    asked = veos.requests(2, first)
    assert asked[0] > before + span * 1e9 and readings[-1].time - readings[0].time < span * 1e9
    assert len(asked) - len(readings) in (0, 1) and readings[0].values[0] == 0


def test_attaching_finds_the_threads_of_the_process(box, veos):
    host = box.start("/usr/bin/python3", "-c", "import sys, threading\n"
                     "(thread := threading.Thread(target=sys.stdin.read)).start()\n"
                     "print(thread.native_id, flush=True)", "vector", stdin=subprocess.PIPE)
    task = int(host.first_line())
    veos.script(2, task, "at 1 1", f"at {veos.solve} 2")
    veos.list(2, task)
    job = box.start(box.launcher, "--accel=nec", "-o", "trace", "-p", host.pid, env=veos.env)
    veos.await_requests(2, task, 3)
    host.process.stdin.close()
    assert job.wait().status == 0
    assert samples(box.trace()) == {f"vector engine 2 task {task}": [["solve"]]}


@pytest.mark.as_root
def test_system_mode_takes_every_task_that_may_be_read(launch, veos):
    if not may_count_on_cpus(launch.box):
        pytest.skip("may not count on whole CPUs")
    run, _, _ = veos.start(launch, **{"all-cpus": True})
    task = threading.get_native_id()
    veos.script(2, 1, f"error {errno.EPERM}")
    veos.script(2, task, "at 1 1", "at 0x20 2")
    veos.list(2, 1, task)
    veos.await_requests(2, task, 5)
    result = finish(run)
    assert samples(result.trace) == {f"vector engine 2 task {task}": [["[anon]+0x20"]]}
    assert len(veos.requests(2, 1)) == 1 and "other users' tasks are missing" in result.stderr


@pytest.mark.parametrize("engines, words", [
    ("library", "libveosinfo.so.3: cannot open"), (None, "cannot list the vector engines"),
    ("", "there is no /dev/veslot"), ("0 1\n", "no vector engine is online")])
def test_the_error_and_the_check_name_what_is_missing(box, veos, engines, words):
    assert check_row(box, "--accel nec", env=veos.env)[0]
    (veos.folder / "engines").unlink()
    if engines is not None:
        (veos.folder / "engines").write_text(engines)
    env = {} if engines == "library" else veos.env
    if not env and os.path.exists("/opt/nec/ve/veos"):
        pytest.skip("needs a machine without VEOS")
    available, remark = check_row(box, "--accel nec", env=env)
    assert not available and words in remark
    result = box.run(box.launcher, "--accel", "nec", "echo", "ran", env=env)
    assert (result.status, result.stdout) == (125, "")
    assert result.error_line() == f"lo2s: error: cannot use --accel nec: {remark}\n"


def test_on_a_real_engine(launch):
    if not has_vector_engine():
        pytest.skip("needs a vector engine")
    compiler = shutil.which("ncc") or shutil.which("/opt/nec/ve/bin/ncc")
    if not compiler:
        pytest.skip("needs ncc")
    program = launch.box.folder / "vector"
    subprocess.run([compiler, "-O1", "-g", PROGRAMS / "vector_program.c", "-o", program],
                   check=True)
    trace = launch(program, "work", options=OPTIONS).trace
    assert any(names in (["solve"], ["main"]) for found in samples(trace).values()
               for names in found)
    assert max(readings[-1].values[0]
               for readings in events(trace, otf2.events.Metric).values()) > 1e8
