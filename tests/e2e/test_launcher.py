"""lo2s-run stands in for the program: its state, its signals and its end."""
import os
import pwd
import resource
import shutil
import signal
import subprocess

import pytest

from harness import process_state, wait_until

WAITS = ["sh", "-c", "echo $$; exec sleep 600"]


@pytest.mark.parametrize("program, status, cause", [
    ("no-such-program", 127, "cannot find 'no-such-program' in PATH"),
    ("./absent", 127, "cannot find './absent'"),
    ("job.sh", 127, "did you mean ./job.sh?"),
    ("./job.sh", 127, "interpreter is missing"),
    ("/etc/passwd", 126, "Permission denied"),
])
def test_a_program_that_cannot_start(box, launch, program, status, cause):
    (box.folder / "job.sh").write_text("#!/no/such/interpreter\n")
    (box.folder / "job.sh").chmod(0o755)
    result = launch.start(program).wait()
    assert result.status == status and cause in result.error_line()
    assert os.listdir(box.folder) == ["job.sh"]


def test_no_program(launch):
    result = launch.start().wait()
    assert result.status == 125 and "no program" in result.error_line()


def unusual_state():
    signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGUSR1, signal.SIGRTMAX})
    for number in signal.SIGCHLD, signal.SIGINT, signal.SIGHUP:
        signal.signal(number, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_NOFILE, (100, 900))
    os.dup2(1, 3)
    os.dup2(1, 57)


@pytest.mark.parametrize("probe", [
    ["grep", "^Sig[BIP]", "/proc/self/status"], ["cat", "/proc/self/limits"],
    ["ls", "/proc/self/fd"], ["env", "-u", "LD_PRELOAD", "-u", "LO2S_SESSION"],
], ids=lambda probe: probe[0])
def test_the_program_inherits_our_state(box, launch, probe):
    unusual = dict(preexec_fn=unusual_state, close_fds=False, env={"BASH_FUNC_f%%": "() { :; }"})
    plain = box.run(*probe, **unusual)
    assert plain.status == 0
    assert launch(*probe, **unusual).stdout == plain.stdout


def test_closed_standard_descriptors_stay_closed(launch):
    script = "for fd in 0 1 2 3 4; do [ -e /proc/self/fd/$fd ] && exit $fd; done; exit 9"
    launch("sh", "-c", script, preexec_fn=lambda: os.closerange(0, 3), status=9)


def test_a_pipe_ends_when_the_program_closes_it(launch):
    job = launch.start("sh", "-c", "echo bye; exec >&-; read line", stdin=subprocess.PIPE,
                       stdout=subprocess.PIPE)
    assert wait_until(lambda: os.read(job.process.stdout.fileno(), 100)) == b"bye\n"
    os.set_blocking(job.process.stdout.fileno(), False)
    wait_until(lambda: job.process.stdout.read() == b"")
    job.process.communicate(b"\n")
    assert job.wait().status == 0


def test_other_preloads_are_kept_and_ours_is_not_doubled(box):
    probe = ["printenv", "LD_PRELOAD"]
    result = box.run(box.launcher, "-o", "outer", "env", f"LD_PRELOAD=libm.so.6 {box.library}",
                     box.launcher, "-o", "inner", *probe)
    assert result.stdout == f"{box.library}:libm.so.6\n"


@pytest.mark.parametrize("number", [signal.SIGSEGV, signal.SIGKILL, signal.SIGPIPE])
def test_ends_by_the_programs_signal(launch, number):
    trace = launch("sh", "-c", f"ulimit -c 0; kill -{number} $$", status=-number).trace
    assert trace.properties["LO2S::EXIT_STATUS"] == f"signal {number}"


@pytest.mark.parametrize("send", [os.kill, os.killpg])
@pytest.mark.parametrize("number, copies", [(signal.SIGINT, 1), (signal.SIGRTMIN, 5)])
def test_a_signal_arrives_exactly_once(box, launch, send, number, copies):
    job = launch.start(box.compile("count_signals"))
    pid = job.first_line()
    for _ in range(copies):
        send(job.pid, number)
    os.kill(job.pid, signal.SIGRTMAX)
    result = job.wait()
    assert (result.status, result.stdout) == (0, f"{pid}\n{copies}\n")


@pytest.mark.parametrize("send", [os.kill, os.killpg])
def test_termination_leaves_a_trace(box, launch, send):
    job = launch.start(*WAITS)
    job.first_line()
    send(job.pid, signal.SIGTERM)
    assert job.wait().status == -signal.SIGTERM
    assert box.trace().properties["LO2S::EXIT_STATUS"] == "signal 15"


@pytest.mark.parametrize("send_stop, stop", [
    (os.killpg, signal.SIGTSTP), (os.kill, signal.SIGTSTP), (os.killpg, signal.SIGSTOP)])
@pytest.mark.parametrize("send_continue", [os.kill, os.killpg])
def test_stop_and_continue(box, launch, send_stop, stop, send_continue):
    job = launch.start(box.compile("count_signals"))
    program = int(job.first_line())
    send_stop(job.pid, stop)
    wait_until(lambda: process_state(job.pid) == process_state(program) == "T")
    assert os.WSTOPSIG(os.waitpid(job.pid, os.WUNTRACED)[1]) == stop
    send_continue(job.pid, signal.SIGCONT)
    os.kill(job.pid, signal.SIGRTMAX)
    assert job.wait().status == 0


def test_killing_the_launcher_kills_the_program(box, launch):
    job = launch.start(*WAITS)
    program, writer = int(job.first_line()), job.child_named("lo2s-writer")
    os.kill(job.pid, signal.SIGKILL)
    wait_until(lambda: {process_state(program), process_state(writer)} <= {None, "Z"})
    assert [thread.tid for thread in box.trace().threads] == [program]


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGSTOP])
def test_the_program_outlasts_its_writer(box, launch, number):
    job = launch.start(box.compile("count_signals"))
    pid = job.first_line()
    os.kill(job.child_named("lo2s-writer"), number)
    os.kill(job.pid, signal.SIGRTMAX)
    result = job.wait()
    assert (result.status, result.stdout) == (0, f"{pid}\n0\n")
    assert ("lo2s-run --recover" in result.stderr) == (number == signal.SIGKILL)
    assert (box.folder / "trace/traces.otf2").exists() == (number == signal.SIGSTOP)


def test_a_signal_ends_the_wait_for_children(box, launch):
    job = launch.start("sh", "-c", "exec 3<&0; (read line <&3) & echo $$", stdin=subprocess.PIPE,
                       options={"wait-children": True})
    first = int(job.first_line())
    wait_until(lambda: process_state(first) is None)
    assert job.process.poll() is None
    os.kill(job.pid, signal.SIGTERM)
    assert job.wait().status == 0
    job.process.stdin.close()
    assert len(box.trace().threads) == 2


@pytest.mark.as_root
@pytest.mark.parametrize("option", [{"as-user": "nobody"}, {"drop-root": True}])
def test_another_user(launch, option):
    nobody = pwd.getpwnam("nobody")
    result = launch("sh", "-c", "id -u; id -G", options=option, env={"SUDO_UID": nobody.pw_uid})
    assert result.stdout == f"{nobody.pw_uid}\n{nobody.pw_gid}\n"


def test_an_unknown_user(launch):
    result = launch.start("true", options={"as-user": "no such user"}).wait()
    assert result.status == 125 and "'no such user'" in result.error_line()


@pytest.mark.parametrize("name", ["with space", "with:colon"])
def test_a_prefix_that_ld_preload_cannot_carry(box, launch, name):
    for part in box.launcher.parent, box.library.parent:
        shutil.copytree(part, box.folder / name / part.name, symlinks=True)
    box.launcher = box.folder / name / "bin/lo2s-run"
    for output in "first", "second":
        result = launch("sh", "-c", "cd / && /bin/echo $LD_PRELOAD >$HOME/out",
                        options={"output-trace": output}, env={"TMPDIR": box.folder})
        assert "ld.so" not in result.stderr
        assert result.trace.files[str(box.folder / "out")].writes == 1
    # A process that outlives the run still finds it.
    assert os.path.samefile((box.folder / "out").read_text().strip(),
                            box.folder / name / "lib" / box.library.name)
