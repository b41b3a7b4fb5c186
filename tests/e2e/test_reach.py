"""Programs that the library is not in, other users, and --check."""
import json
import os
import pwd
import re
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

from harness import ROOT, wait_until

CLOCK = {"event": "cpu-clock"}
WORK = "in_early_thread", "in_later_thread", "in_child"
STRANGER = dict(user=54321, group=54321, extra_groups=[])


def assert_all_work_is_sampled_once(trace):
    """Each function of household.c takes 150 ms in a thread of its own."""
    for function in WORK:
        counts = [sum(function in stack.names for stack in thread.samples)
                  for thread in trace.threads]
        [count] = filter(None, counts)
        assert 50 < count < 200


def named(trace, name):
    return [thread for thread in trace.threads if thread.location.name.startswith(name + " ")]


def attach(box, program, *options):
    errors = box.folder / "errors"
    with errors.open("w") as file:
        job = box.start(box.launcher, "-o", "trace", "-e", "cpu-clock", *options, "-p", program.pid,
                        stderr=file)
    wait_until(lambda: "recording process" in errors.read_text() or job.process.poll() is not None)
    return job


def start_waiting(box, how="wait"):
    program = box.start(box.compile("household"), how, stdin=subprocess.PIPE)
    assert program.first_line() == "ready"
    return program


@pytest.mark.parametrize("how", ["wait", "orphan"])
def test_attach_follows_threads_and_children_to_the_end(box, how):
    program = start_waiting(box, how)
    job = attach(box, program)
    os.write(program.process.stdin.fileno(), b"\n")
    assert job.wait().status in (0, 7)
    trace = box.trace()
    assert_all_work_is_sampled_once(trace)
    assert trace.properties["LO2S::EXIT_STATUS"] == "7"
    [sleeper] = named(trace, "sleeper")
    assert sleeper.time_in("<blocked>") > 0.4
    assert len(named(trace, "worker")) == 3
    assert trace.properties["LO2S::LOST_EVENTS"] == "0"


def test_attach_finds_existing_children(box):
    shell = box.start("sh", "-c", f"{box.compile('household')} wait; exit", stdin=subprocess.PIPE)
    assert shell.first_line() == "ready"
    job = attach(box, shell)
    shell.process.communicate(b"\n")
    job.wait()
    trace = box.trace()
    assert_all_work_is_sampled_once(trace)
    [parent], [child] = named(trace, "sh"), named(trace, "household")
    assert child.process.system_tree_parent.parent == parent.process.system_tree_parent


@pytest.mark.parametrize("end", [signal.SIGINT, signal.SIGTERM, "--duration=0.2"])
def test_attach_leaves_the_process_running(box, end):
    program = start_waiting(box)
    job = attach(box, program, *[end] * isinstance(end, str))
    if not isinstance(end, str):
        os.kill(job.pid, end)
    job.wait()
    trace = box.trace()
    assert len(trace.threads) == 3 and named(trace, "sleeper")[0].regions("<blocked>")
    program.process.communicate(b"\n")
    assert program.wait().status == 7


def test_attach_to_nothing(box):
    program = start_waiting(box)
    thread = max(set(os.listdir(f"/proc/{program.pid}/task")) - {str(program.pid)})
    for pid in Path("/proc/sys/kernel/pid_max").read_text().strip(), thread:
        result = box.run(box.launcher, "-p", pid)
        assert result.status == 125 and f"there is no process {pid}" in result.error_line()
    assert not os.listdir(box.folder)


def test_attach_to_another_users_process(box):
    if (box.user.pw_uid if box.user else os.geteuid()) in (0, os.stat("/proc/1").st_uid):
        pytest.skip("may watch the first process")
    result = box.run(box.launcher, "-p", os.getpid() if box.user else 1)
    assert result.status == 125 and "as its user or as root" in result.error_line()
    assert not os.listdir(box.folder)


def test_static_program(box, launch):
    trace = launch(box.compile("household", "-static"), status=7, options=CLOCK).trace
    assert_all_work_is_sampled_once(trace)
    assert len(trace.threads) == 5 and len(named(trace, "sleeper")) == 1


@pytest.mark.parametrize("flags, wrapper", [(["-static"], ["env"]), ([], ["env", "-i"]),
                                            (["-static"], ["sh", "-c", "$0; exit"])])
def test_programs_that_lose_the_library(box, record, flags, wrapper):
    job = record.start(*wrapper, box.compile("household", *flags), options=CLOCK)
    assert job.wait().status == 7
    # Without the launcher or the library, nobody is left to wait for the trace.
    wait_until((box.folder / "trace/traces.otf2").exists)
    assert_all_work_is_sampled_once(box.trace())


def test_exec_from_a_second_thread(box, record):
    trace = record(box.compile("late_exec"), box.compile("household"), status=7,
                   options=CLOCK).trace
    assert 15 < len(trace.samples_in("before_exec")) < 80
    assert_all_work_is_sampled_once(trace)
    assert trace.properties["LO2S::LOST_EVENTS"] == "0"


@pytest.mark.as_root
@pytest.mark.parametrize("flags", [[], ["-static"]])
def test_a_reused_id_is_a_new_location(box, flags):
    private = "unshare", "--pid", "--fork", "--mount-proc"
    if box.run(*private, "test", "-w", "/proc/sys/kernel/ns_last_pid").status:
        pytest.skip("needs a PID namespace")
    result = box.run(*private, box.launcher, "-o", "trace", "-e", "cpu-clock",
                     box.compile("reused_ids", *flags))
    assert result.status == 0
    turns = [thread for thread in box.trace().threads if thread.tid == 1000]
    assert len(turns) == 40
    assert len({thread.process for thread in turns}) == 21
    assert sum(bool(thread.samples) for thread in turns) >= (20 if flags else 40)


@pytest.mark.as_root
def test_a_program_in_a_pid_namespace_of_its_own(box, record):
    private = "unshare", "--pid", "--fork"
    if box.run(*private, "true").status:
        pytest.skip("needs a PID namespace")
    trace = record(*private, "sh", "-c", f"{box.compile('household')}; exit", status=7,
                   options=CLOCK).trace
    assert_all_work_is_sampled_once(trace)
    assert sorted(thread.location.name.split()[0] for thread in trace.threads) == [
        "household", "sh", "sleeper", "unshare", "worker", "worker", "worker"]


@pytest.mark.as_root
def test_a_process_that_perf_lets_go_of_is_counted(box):
    """As at the exec of a set-user-ID program, which needs no special mount here."""
    program = shutil.copy(box.compile("household", "-static"), box.folder / "unreadable")
    program.chmod(0o711)
    box.folder.chmod(0o777)
    result = box.run(box.launcher, "-o", "trace", "sh", "-c", f"{program}; exit", **STRANGER)
    assert result.status == 7
    assert "perf may not watch them" in result.stderr
    assert box.trace().properties["LO2S::LOST_EVENTS"] != "0"


@pytest.mark.as_root
@pytest.mark.parametrize("option", ["drop-root", "as-user"])
def test_run_as_another_user(box, launch, option):
    user = pwd.getpwnam("nobody")
    os.chown(box.folder, user.pw_uid, user.pw_gid)
    script = f"id -u; id -g; id -G; {box.compile('file_io')}; {box.compile('household')}; " \
             "dd if=/dev/urandom of=/dev/null bs=1M count=40"
    result = launch("sh", "-c", script, env={"SUDO_UID": user.pw_uid},
                    options=CLOCK | {option: option == "drop-root" or "nobody"})
    assert result.stdout.split() == [str(user.pw_uid), str(user.pw_gid), str(user.pw_gid), "ok"]
    assert result.trace.files[str(box.folder / "data")].bytes_written == 10000
    assert_all_work_is_sampled_once(result.trace)
    rows = box.run(box.launcher, "--check").stdout
    if all(re.search(f"^yes +{row}", rows, re.M) for row in ("samples in the k", "names of k")):
        assert any("sys_read" in name for stack in result.trace.samples for name in stack.names)


# Registers as the library does, after opening so many connections that stay silent.
CALLER = """
import json, os, socket, struct, sys
name, version, idle = "\\0" + sys.argv[1], int(sys.argv[2]), int(sys.argv[3])
def connect():
    connection = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
    connection.connect(name)
    return connection
def register(message):
    try:
        connection = connect()
        connection.send(message)
        reply, descriptors, _, _ = socket.recv_fds(connection, 256, 4)
        return [len(reply) > 0, len(descriptors)]
    except (BrokenPipeError, ConnectionResetError):
        return [False, 0]
silent = [connect() for _ in range(idle)]
me = os.getpid()
messages = [b"x", struct.pack("5I", version, 99, me, me, 0),
            struct.pack("5I", version, 0, me, 1, 0)]
if not idle:
    messages.append(struct.pack("5I", version, 0, me, me, 0))
print(json.dumps([register(message) for message in messages]), flush=True)
sys.stdin.read()
"""
NOTHING, REPLY = [False, 0], [True, 1]


def call(box, session, idle=0, **popen):
    version = re.search(r"HANDSHAKE_VERSION (\d+)", (ROOT / "protocol/handshake.h").read_text())[1]
    job = box.start("/usr/bin/python3", "-Sc", CALLER, session, version, idle, **popen)
    return json.loads(job.first_line())


def start_shell(record, script, **keywords):
    job = record.start("sh", "-c", f"echo $LO2S_SESSION; read line; {script}",
                       stdin=subprocess.PIPE, **keywords)
    return job, job.first_line()


@pytest.mark.as_root
def test_only_descendants_may_be_another_users(box, record):
    box.folder.chmod(0o777)
    job, session = start_shell(record, "setpriv --reuid=54321 --regid=54321 --clear-groups "
                                       f"{box.compile('file_io')}; exit")
    assert call(box, session, **STRANGER) == [NOTHING] * 4
    job.process.communicate(b"\n")
    trace = box.trace()
    assert sorted(thread.process.name for thread in trace.threads) == ["file_io", "sh"]
    assert trace.files[str(box.folder / "data")].bytes_written == 10000


def test_the_same_user_gets_a_reply_to_a_valid_request(box, launch):
    job, session = start_shell(launch, "true")
    assert call(box, session) == [NOTHING] * 3 + [REPLY]
    job.process.communicate(b"\n")
    assert job.wait().status == 0


def test_idle_connections_keep_nobody_out(box, launch):
    job = box.start("prlimit", "--nofile=256", box.launcher, "-o", "trace", "sh", "-c",
                    f"echo $LO2S_SESSION; read line; {box.compile('file_io')}; exit",
                    stdin=subprocess.PIPE)
    assert call(box, job.first_line(), idle=400, stdin=subprocess.PIPE) == [NOTHING] * 3
    job.process.communicate(b"\n")
    trace = box.trace()
    assert trace.files[str(box.folder / "data")].bytes_written == 10000
    assert trace.properties["LO2S::LOST_EVENTS"] == "0"


@pytest.mark.parametrize("subject, options", [("samples, stacks, scheduling", ["-e", "cpu-clock"]),
                                              ("hardware events", ["-e", "instructions"]),
                                              ("samples in the kernel", ["--kernel"])])
def test_check_agrees_with_a_run(box, subject, options):
    check = box.run(box.launcher, "--check")
    assert (check.status, check.stderr) == (0, "") and not os.listdir(box.folder)
    rows = {line[4:34].strip(): (line[:3] == "yes", line[34:])
            for line in check.stdout.splitlines()}
    assert all(available != bool(remedy) for available, remedy in rows.values())
    available, remedy = rows[subject]
    run = box.run(box.launcher, *options, "true")
    assert (run.status == 0) == available
    assert remedy in run.stderr
