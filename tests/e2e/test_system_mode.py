"""-a, -A and --cgroup. Other work on the machine is in these traces too."""
import os
import re
import signal
import subprocess
from pathlib import Path

import pytest

from harness import process_state, wait_until
from host import may_count_on_cpus
from reports import analysis, by, report

ONLINE = os.sysconf("SC_NPROCESSORS_ONLN")
WORK = 0.15  # CPU seconds of resident.c's thread.
# Samples by time on any machine, few enough to be read quickly.
SAMPLING = ["-A", "-e", "cpu-clock", "-F", "400"]
as_root = pytest.mark.as_root


@pytest.fixture
def system(box):
    """The command, where this machine lets root record its CPUs."""
    if not may_count_on_cpus(box):
        pytest.skip("may not count on whole CPUs")
    return [box.launcher, "-o", "trace"]


@pytest.fixture
def cgroup():
    mounts = [line.split() for line in Path("/proc/mounts").read_text().splitlines()]
    roots = ([path for _, path, kind, options, *_ in mounts
              if kind == "cgroup" and "perf_event" in options.split(",")]
             or [path for _, path, kind, *_ in mounts if kind == "cgroup2"])
    try:
        folder = Path(roots[0]) / f"lo2s-test-{os.getpid()}"
        (folder / f"inner-{os.getpid()}").mkdir(parents=True)
    except (IndexError, OSError):
        pytest.skip("cannot create a cgroup")
    yield folder
    wait_until(lambda: not (folder / f"inner-{os.getpid()}/cgroup.procs").read_text())
    (folder / f"inner-{os.getpid()}").rmdir()
    folder.rmdir()


def cpus_of(trace):
    return [thread for thread in trace.threads
            if thread.location.name.startswith("samples for cpu ")]


def time_of(trace, process, thread):
    return sum(instance.duration for cpu in cpus_of(trace) for instance in cpu.regions(thread)
               if instance.stack.names[:-1] == [process])


def start_alone(box, *command):
    """Returns once the CPUs are being recorded."""
    errors = box.folder / "errors"
    with errors.open("w") as file:
        job = box.start(*command, stderr=file)
    wait_until(lambda: "recording " in errors.read_text() or job.process.poll() is not None)
    return job


def let_work(box, command, ending=signal.SIGINT, prefix=()):
    """Records a process that runs before, during and after the recording. Returns its id."""
    worker = box.start(*prefix, box.compile("resident"), stdin=subprocess.PIPE,
                       stdout=subprocess.PIPE)
    with worker.process.stdin as stdin, worker.process.stdout as stdout:
        pid = int(stdout.readline())
        job = start_alone(box, *(str(word).replace("PID", str(pid)) for word in command))
        os.write(stdin.fileno(), b"x")
        assert stdout.readline() == b"done\n"
        os.kill(job.pid, ending)
        assert job.wait().status == 0, (box.folder / "errors").read_text()
    worker.wait()
    return pid


@as_root
@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM])
def test_alone_it_shows_who_ran_on_each_cpu(box, system, ending):
    pid = let_work(box, [*system, "-a"], ending)
    trace = box.trace()
    assert len(cpus_of(trace)) == len(trace.threads) == ONLINE
    assert not trace.samples
    assert time_of(trace, f"resident ({pid})", "labourer (") >= 0.9 * WORK
    result = analysis(box)
    assert (result["threads"], result["findings"], len(result["cpu_use"])) == ([], [], ONLINE)
    for cpu in result["cpu_use"]:
        assert cpu["busy"] + cpu["idle"] == pytest.approx(cpu["time"], abs=1e-5)
    assert by("name", result["cpu_processes"])[f"resident ({pid})"]["time"] >= 0.9 * WORK


@as_root
@pytest.mark.parametrize("attach", [[], ["-p", "PID"]], ids=["alone", "attached"])
def test_a_process_from_before_the_run_has_stacks(box, system, attach):
    pid = let_work(box, [*system, *SAMPLING, *attach])
    trace = box.trace()
    stacks = [stack for stack in trace.samples_in("labour", "churn")
              if stack.names[0] == f"resident ({pid})"]
    assert len(stacks) >= 30
    assert all(stack.names[1].startswith("labourer (") and not stack.has("<truncated>")
               for stack in stacks)
    assert len(trace.threads) == ONLINE + (2 if attach else 0)
    assert by("name", analysis(box)["functions"])["labour"]["total_time"] >= 0.8 * WORK


@as_root
def test_around_a_program_each_sample_is_taken_once(box, system):
    result = box.run(*system, *SAMPLING, "sh", "-c", f"{box.compile('resident')} > out; exit 3")
    assert result.status == 3
    assert "still running" not in result.stderr and "no I/O record" not in result.stderr
    trace, pid = box.trace(), int((box.folder / "out").read_text().split()[0])
    own = [thread for thread in trace.threads if thread not in cpus_of(trace)]
    assert sorted(thread.location.name.split()[0] for thread in own) == [
        "labourer", "resident", "sh"]
    assert all(thread.metrics["CPU"] and not thread.samples for thread in own)
    assert trace.files[str(box.folder / "out")].bytes_written == len(f"{pid}\ndone\n")
    churning = [stack for stack in trace.samples_in("labour", "churn")
                if stack.names[0] == f"resident ({pid})"]
    assert len(churning) >= 30
    figures = analysis(box)
    assert figures["samples"] == len(trace.samples) == sum(
        cpu["samples"] for cpu in figures["cpu_use"])
    assert figures["cpu_time"] <= 1.05 * sum(cpu["busy"] for cpu in figures["cpu_use"])
    [labourer] = [row for row in figures["threads"] if row["name"].startswith("labourer")]
    assert labourer["samples"] >= len(churning)
    late = [row for row in figures["functions"] if row["self_samples"] == 1]
    assert all(row["self_time"] < WORK for row in late), "time was given to two samples"
    text = report(box)
    assert "\nCPUs\n" in text and "Processes on the CPUs" in text
    assert "samples for cpu 0" in report(box, "--format", "html", "-o", "/dev/stdout")


@as_root
@pytest.mark.parametrize("options", [["-E", "cpu-clock"], ["--userspace-metric-event", "cpu-clock"],
                                     ["--metric-leader", "cpu-clock", "--metric-count", "9999999"]])
def test_counters_are_per_cpu_and_keep_to_the_window(box, system, options):
    result = box.run(*system, "-a", "--delay", "0.05", "--duration", "0.3", *options)
    assert result.status == 0
    names = [location.name for location in box.trace().definitions.locations]
    assert sum(name.startswith("metrics for cpu ") for name in names) == ONLINE == len(names) / 2
    figures = analysis(box)
    assert max(cpu["time"] for cpu in figures["cpu_use"]) <= 0.3001
    totals = [row["total"] for row in figures["metrics"] if row["name"] == "cpu-clock"]
    assert len(totals) == ONLINE and all(total > 0 for total in totals)


@as_root
@pytest.mark.parametrize("spelling", ["/{outer}", "{inner}", "{path}"])
def test_a_cgroup_shows_only_its_tasks(box, system, cgroup, spelling):
    inner = cgroup / f"inner-{os.getpid()}"
    name = spelling.format(outer=cgroup.name, inner=inner.name, path=inner)
    pid = let_work(box, [*system, "--cgroup", name, "-e", "cpu-clock", "-E", "page-faults"],
                   prefix=["sh", "-c", f'echo $$ > {inner}/cgroup.procs && exec "$0"'])
    trace = box.trace()
    processes = {instance.stack.names[0] for instance in trace.regions("")}
    assert processes - {"<ended task>"} == {f"resident ({pid})"}
    assert time_of(trace, f"resident ({pid})", "labourer (") >= 0.9 * WORK
    assert len(trace.samples_in("labour", "churn")) >= 30
    faults = sum(row["total"] for row in analysis(box)["metrics"] if row["name"] == "page-faults")
    assert 0 < faults < 200


@as_root
def test_an_unknown_cgroup_is_refused(box, system):
    result = box.run(*system, "--cgroup", "no such group", "touch", "ran")
    assert result.status == 125 and "cgroup" in result.error_line()
    assert not list(box.folder.iterdir())


@as_root
def test_an_offline_cpu_is_skipped_with_a_note(box, system):
    if ONLINE < 2 or box.run("unshare", "--mount", "true").status:
        pytest.skip("needs two CPUs and a mount namespace")
    (box.folder / "online").write_text("0\n")
    result = box.run("unshare", "--mount", "sh", "-c",
                     'mount --bind online /sys/devices/system/cpu/online && exec "$@"', "sh",
                     *system, "-a", "--duration", "0.05")
    assert result.status == 0 and "offline CPUs were not recorded: 1" in result.stderr
    assert [cpu.location.name for cpu in box.trace().threads] == ["samples for cpu 0"]


@as_root
def test_records_that_find_the_buffer_full_are_counted(box, system):
    job = start_alone(box, *system, *SAMPLING, "-m", "1")
    os.kill(job.pid, signal.SIGSTOP)
    wait_until(lambda: process_state(job.pid) == "T")
    assert box.run(box.compile("resident")).status == 0
    os.kill(job.pid, signal.SIGCONT)
    os.kill(job.pid, signal.SIGINT)
    assert job.wait().status == 0
    assert int(box.trace().properties["LO2S::LOST_EVENTS"]) >= 20
    assert "found their buffer full" in (box.folder / "errors").read_text()


def test_without_the_privilege_it_names_the_remedy(box):
    if may_count_on_cpus(box):
        pytest.skip("this user may record all CPUs")
    for command in ["-a"], ["-A", "touch", "ran"]:
        result = box.run(box.launcher, *command)
        assert result.status == 125
        assert re.search("sysctl kernel.perf_event_paranoid=0|--cap-add", result.error_line())
    assert not list(box.folder.iterdir())
