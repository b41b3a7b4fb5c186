"""Many threads, little locked memory, few descriptors, and no perf at all."""
import errno
import os
import re
import resource
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path
from types import SimpleNamespace

import pytest
from otf2 import LocationType

from harness import Recorder, line_of, process_state, wait_until

THREAD = LocationType.CPU_THREAD
CPUS = os.sysconf("SC_NPROCESSORS_ONLN")
BUSY_THREADS, BUSY_MS = 4, 60


@pytest.fixture(autouse=True)
def user_of_its_own(box):
    """All processes of a user share its allowance of locked memory."""
    if box.user:
        number = 40000 + os.getpid() % 20000
        box.user = SimpleNamespace(pw_uid=number, pw_gid=number)
        os.chown(box.folder, number, number)


@pytest.fixture(autouse=True)
def folder_in_memory(box, user_of_its_own):
    """A trace has two files for each thread, which some disks take a minute to write and remove."""
    if not os.access("/dev/shm", os.W_OK) or shutil.disk_usage("/dev/shm").free < 1 << 30:
        yield
        return
    with tempfile.TemporaryDirectory(prefix="lo2s-e2e-", dir="/dev/shm") as folder:
        shutil.chown(folder, box.folder.stat().st_uid)
        box.folder = Path(folder).resolve()
        yield


def limits(memlock_kib=8192, files=1024):
    def apply():
        for name, value in ((resource.RLIMIT_MEMLOCK, memlock_kib * 1024),
                            (resource.RLIMIT_NOFILE, files)):
            hard = resource.getrlimit(name)[1]
            value = value if hard == resource.RLIM_INFINITY else min(value, hard)
            resource.setrlimit(name, (value, value))
    return {"preexec_fn": apply}


def losses(result):
    """By sentence. The summary's must add up to the trace's."""
    found = {sentence: int(count.replace(",", "")) for count, sentence
             in re.findall(r"([\d,]+) events? lost: (.*)", result.stderr)}
    assert sum(found.values()) == int(result.trace.properties["LO2S::LOST_EVENTS"])
    return found


def lost_threads(result):
    return sum(count for sentence, count in losses(result).items() if "threads" in sentence)


def thread_ids(trace):
    return [int(re.search(r"\((\d+)\)$", location.name)[1])
            for location in trace.definitions.locations if location.type == THREAD]


def assert_sampled_once(result):
    """Reads one location at a time, which needs few descriptors."""
    lost = sum(losses(result).values())
    busy = [location for location in result.trace.definitions.locations
            if location.name.startswith("busy ") and location.type == THREAD]
    assert len(busy) == BUSY_THREADS or lost
    for location in busy:
        text = subprocess.check_output(
            ["otf2-print", "--location", str(location._ref), result.trace.anchor], text=True)
        samples = len(re.findall(r"^CALLING_CONTEXT_SAMPLE ", text, re.M))
        assert BUSY_MS / 2 - lost < samples < BUSY_MS * 1.7


# A clock makes the number of samples known on every machine.
CLOCK = {"event": "cpu-clock"}


@pytest.mark.parametrize("shape, count", [("live", 1000), ("short", 20000), ("tree", 300)])
def test_many_threads_under_default_limits(box, record, shape, count):
    result = record(box.compile("many_threads"), shape, count, options=CLOCK, **limits())
    assert len(thread_ids(result.trace)) == count + 1
    assert losses(result) == {}
    assert_sampled_once(result)


@pytest.mark.parametrize("memlock_kib", [64, 0])
def test_little_locked_memory_shortens_stacks(box, record, memlock_kib):
    result = record(box.compile("many_threads"), "live", 300, options=CLOCK, **limits(memlock_kib))
    assert len(thread_ids(result.trace)) == 301
    assert lost_threads(result) == 0
    assert re.search(r"stack copies were shortened to 32 KiB.*ulimit -l to \d+", result.stderr)
    assert_sampled_once(result)


def test_an_old_kernel_gets_no_buffer_beyond_the_users_allowance(box):
    """It would charge them many times over, and leave later threads without any."""
    result = box.run("setarch", "--uname-2.6", box.launcher, "-o", "trace",
                     box.compile("many_threads"), "live", 4, **limits())
    assert re.search(r"shortened to 32 KiB.*ulimit -l to unlimited", result.stderr)


def start_holder(box):
    """A run that takes all the locked memory which the user's processes share."""
    holder = Recorder(box, "launcher").start(
        box.compile("many_threads"), "live", 2 * CPUS + 8, "wait", stdin=subprocess.PIPE,
        options={"output-trace": "holder"}, **limits(0))
    assert holder.first_line() == "ready"
    return holder


@pytest.mark.parametrize("memlock_kib", [8192, 64 + 68 * CPUS, 0])
def test_a_second_run_makes_do_with_its_own_limit(box, record, memlock_kib):
    holder = start_holder(box)
    result = record(box.compile("many_threads"), "live", 40, options=CLOCK, **limits(memlock_kib))
    holder.process.communicate(b"\n")
    assert len(thread_ids(result.trace)) == 41
    if memlock_kib:
        assert lost_threads(result) == 0
        assert_sampled_once(result)
    else:
        [(sentence, count)] = losses(result).items()
        assert count == 41 and "raise ulimit -l (now 0)" in sentence


def test_threads_beyond_the_descriptor_limit_are_counted(box):
    program = box.start(box.compile("many_threads"), "live", 200, "wait", stdin=subprocess.PIPE)
    assert program.first_line() == "ready"
    result = box.run(box.launcher, "-o", "trace", "--duration=0.3", "-p", program.pid,
                     **limits(files=2 * CPUS + 200))
    result.trace = box.trace()
    assert len(thread_ids(result.trace)) == 201
    [(sentence, count)] = losses(result).items()
    assert 100 < count < 200 and f"ulimit -Hn (now {2 * CPUS + 200})" in sentence


def test_a_static_program_soon_passes_its_events_on(box, launch):
    result = launch(box.compile("many_threads", "-static"), "short", 2000, options=CLOCK,
                    **limits())
    ids = thread_ids(result.trace)
    assert len(ids) == len(set(ids)) == 2001
    assert lost_threads(result) < 1000
    assert_sampled_once(result)


def test_an_overflow_is_counted(box, launch):
    job = launch.start(box.compile("many_threads"), "live", 8, "wait", stdin=subprocess.PIPE,
                       options=CLOCK | {"mmap-pages": 64}, **limits())
    assert job.first_line() == "ready"
    writer, program = job.child_named("lo2s-writer"), job.child_named("many_threads")
    os.kill(writer, signal.SIGSTOP)
    os.write(job.process.stdin.fileno(), b"\n")
    wait_until(lambda: process_state(program) in ("Z", None))
    os.kill(writer, signal.SIGCONT)
    result = job.wait()
    result.trace = box.trace()
    [(sentence, count)] = losses(result).items()
    assert "buffer full" in sentence and "ulimit -l" in sentence
    assert count > BUSY_THREADS * BUSY_MS / 2


class WithoutPerf:
    """A sandbox whose commands, the writer included, may not call perf_event_open."""

    def __init__(self, box, error):
        self._box, self._wrapper = box, [box.compile("without_perf"), error]

    def __getattr__(self, name):
        return getattr(self._box, name)

    def start(self, *command, env=None, **popen):
        variables = [f"{name}={value}" for name, value in (env or {}).items()]
        return self._box.start(*self._wrapper, "env", *variables, *command, **popen)


def without_perf(record, error=errno.EPERM):
    return Recorder(WithoutPerf(record.box, error), record.mode)


@pytest.mark.parametrize("error", [errno.EACCES, errno.EPERM, errno.ENOSYS])
def test_io_without_perf(box, record, error):
    result = without_perf(record, error)(box.compile("file_io"))
    assert re.search("no samples and no scheduling: .*(seccomp|paranoid)", result.stderr)
    assert losses(result) == {} and not result.trace.samples
    assert result.trace.files[str(box.folder / "data")].bytes_written == 10000
    lines = {frame.line for call in result.trace.regions("write") for frame in call.stack}
    assert line_of("file_io.c", "write") in lines


def test_openmp_without_perf(box, record):
    trace = without_perf(record)(box.compile("parallel", compiler="clang")).trace
    name = f"!$omp parallel @parallel.c:{line_of('parallel.c', 'parallel')}"
    assert [len(thread.regions(name)) for thread in trace.threads] == [4] * 3


def test_processes_without_perf(box, record):
    script = "import subprocess; subprocess.run(['sh', '-c', 'seq 9 | tac'], stdout=-1)"
    trace = without_perf(record)("/usr/bin/python3", "-Sc", script).trace
    nodes = {thread.process.name: thread.process.system_tree_parent for thread in trace.threads}
    assert len(trace.threads) == 4
    assert nodes["seq"].parent == nodes["tac"].parent == nodes["sh"]
    assert nodes["sh"].parent == nodes["python3"]


def test_thread_names_without_perf(box, record):
    job = without_perf(record).start(box.compile("household"), "wait", stdin=subprocess.PIPE,
                                     options={"duration": 2})
    assert job.first_line() == "ready"
    with pytest.raises(subprocess.TimeoutExpired):
        job.wait(2)
    job.process.communicate(b"\n")
    assert {"sleeper", "worker"} <= {t.location.name.split()[0] for t in box.trace().threads}


@pytest.mark.parametrize("option", [{"event": "cpu-clock"}, {"frequency": 100}])
def test_asking_for_samples_without_perf_is_an_error(record, option):
    result = without_perf(record).start("echo", "ran", options=option).wait()
    assert "cannot record samples" in result.error_line()
    assert (result.status, result.stdout) == ((125, "") if record.mode == "launcher"
                                              else (0, "ran\n"))
    assert not os.listdir(record.box.folder)


def test_check_without_perf(box):
    result = WithoutPerf(box, errno.EPERM).start(box.launcher, "--check").wait()
    assert re.search(r"^no +samples, stacks, scheduling .*(seccomp|paranoid)", result.stdout, re.M)
    assert re.search(r"^yes +file I/O", result.stdout, re.M)


def test_check_names_the_limit_that_unlocks_full_buffers(box):
    def row(memlock_kib):
        output = box.run(box.launcher, "--check", **limits(memlock_kib)).stdout
        return re.search(r"^.*perf buffers of full size.*", output, re.M)[0]
    wanted = int(re.fullmatch(r"no .*ulimit -l (\d+),.*", row(0))[1])
    hard = resource.getrlimit(resource.RLIMIT_MEMLOCK)[1]
    if hard != resource.RLIM_INFINITY and hard < (wanted - 516 * CPUS) * 1024:
        pytest.skip("the hard limit is lower")
    assert row(wanted).startswith("yes")
