"""A program does the same with and without the library. scripts/soak repeats this file."""
import os
import re
import resource
import shutil
import subprocess
from pathlib import Path

import pytest

from harness import PROGRAMS, wait_until
from traces import Trace

SKIPPED = 77
SELF_CHECKING = sorted({name for source in PROGRAMS.glob("*.c")
                        if "<mpi.h>" not in source.read_text()
                        for name in re.findall(r'\bPASS\("(\w+)"\)', source.read_text())})
# Tasks that start out of the library's sight get their perf events from outside, and may end first.
MAY_END_UNSAMPLED = {"thread_kinds", "process_kinds", "before_libc"}
# The last program has no library, so nothing waits for the trace without the launcher.
DROPS_THE_LIBRARY = {"exec_clean_env"}
# Still more of each kind of thread than the leak that it tolerates; test_limits.py has 20,000.
ARGUMENTS = {"thread_churn": [2400]}
REPEATS = int(os.environ.get("E2E_REPEATS", 1))


class QuickTrace(Trace):
    """Has passed our own checker. Its events are loaded only for a test that asks for them."""

    def _run_stock_readers(self):
        pass


@pytest.fixture(autouse=True, params=range(REPEATS) if REPEATS > 1 else None)
def repeat():
    pass


@pytest.fixture(autouse=True)
def quick_traces(monkeypatch):
    monkeypatch.setattr("harness.Trace", QuickTrace)


def assert_nothing_lost(result):
    assert result.trace.properties["LO2S::LOST_EVENTS"] == "0", result.stderr


def written(trace, name):
    return sum(file.bytes_written for path, file in trace.files.items() if Path(path).name == name)


def late_trace(box):
    """For an end that leaves the bare library no chance to wait."""
    wait_until((box.folder / "trace/traces.otf2").exists)
    return box.trace()


def limited(limits):
    def apply():
        for name, value in limits.items():
            resource.setrlimit(getattr(resource, f"RLIMIT_{name}"), (value, value))
    return apply


@pytest.mark.parametrize("name", SELF_CHECKING)
def test_plain(box, name):
    job = box.start(box.compile(name), *ARGUMENTS.get(name, ()))
    assert job.wait().status == 0
    wait_until(job.first_line)
    assert job.wait().stdout == f"ok {name}\n"


@pytest.mark.parametrize("name", SELF_CHECKING)
def test_recorded(box, record, name):
    job = record.start(box.compile(name), *ARGUMENTS.get(name, ()))
    result = job.wait()
    assert result.status == 0
    late = name in DROPS_THE_LIBRARY and record.mode == "preload"
    result.trace = late_trace(box) if late else box.trace()
    wait_until(job.first_line)
    assert job.wait().stdout == f"ok {name}\n"
    if name in MAY_END_UNSAMPLED:
        assert all("could open their perf events" in line
                   for line in result.stderr.splitlines() if " lost: " in line)
    else:
        assert_nothing_lost(result)
    assert [path.parent.name for path in box.folder.rglob("traces.otf2")] == ["trace"]
    claims = re.findall(r"^// trace: (\S+) has (\d+) bytes written and (\d+) bytes read",
                        (PROGRAMS / f"{name}.c").read_text(), re.M)
    for path, bytes_written, bytes_read in claims:
        file = result.trace.files[str(box.folder / path)]
        assert (file.bytes_written, file.bytes_read) == (int(bytes_written), int(bytes_read))


def test_a_daemons_late_work_is_recorded_on_request(box, record):
    job = record.start(box.compile("daemon_chdir"), options={"wait-children": True})
    assert job.wait().status == 0
    trace = late_trace(box)
    assert job.wait().stdout == "ok daemon_chdir\n"
    assert trace.samples_in("work") and trace.files["/dev/null"].bytes_written == 1


@pytest.mark.parametrize("thread", [[], ["second thread"]], ids=["first", "second"])
@pytest.mark.parametrize("how, output", [
    ("exit", "buffered\non_exit 5\n"), ("quick_exit", "at_quick_exit\n"),
    ("_exit", ""), ("_Exit", ""), ("exit_group", "")])
def test_exits(box, record, how, output, thread):
    command = box.compile("exits"), how, *thread
    plain = box.run(*command)
    assert (plain.status, plain.stdout) == (5, output)
    result = record(*command, status=5)
    assert result.stdout == output
    assert result.trace.properties["LO2S::EXIT_STATUS"] == "5"
    assert written(result.trace, "handler.dat") == bool(output)


@pytest.mark.parametrize("state", ["sleeps", "spins"])
@pytest.mark.parametrize("thread", ["first", "second"])
def test_exit_while_a_thread_has_no_stack_left(box, record, thread, state):
    command = box.compile("full_stack"), thread, state
    assert box.run(*command).status == 5
    assert record(*command, status=5).trace.properties["LO2S::EXIT_STATUS"] == "5"


def test_a_clone_on_its_parents_storage_is_counted_as_lost(box, record):
    result = record(box.compile("shared_clone"))
    assert written(result.trace, "parent.dat") == 500
    assert (box.folder / "child.dat").stat().st_size == 500
    assert "raw clone" in result.stderr


def test_raw_forks_give_their_rings_back(box, record):
    result = record(box.compile("raw_forks"), preexec_fn=limited({"FSIZE": 4 << 20}))
    assert written(result.trace, "forks.dat") == 100


def test_the_writer_is_killed_as_it_starts(box):
    for folder in "bin", "lib":
        (box.folder / folder).mkdir()
    library = shutil.copy(box.library, box.folder / "lib")
    writer = box.folder / "bin/lo2s-writer"
    writer.write_text("#!/bin/sh\nkill -STOP $$\nkill -KILL $$\n")
    writer.chmod(0o755)
    result = box.run("echo", "fine", env={"LD_PRELOAD": library})
    assert (result.status, result.stdout) == (0, "fine\n")
    assert "killed" in result.error_line()


def test_libraries_at_the_same_address_keep_their_names(box, record):
    programs = {name: box.compile("reload", f"-DNAME={name}") for name in ("alpha", "omega")}
    order = ["alpha", "omega", "alpha"]
    trace = record(programs["alpha"],
                   *(programs[name].with_name("libreload.so") for name in order)).trace
    sampled = [stack.names[stack.names.index("run") + 1] for stack in trace.samples_in("run")
               if stack.names[-1] != "run"]
    assert [name for name, before in zip(sampled, [None, *sampled]) if name != before] == order


def test_limits_set_by_the_program(box, record):
    assert box.run(box.compile("tight_limits")).status == 0
    record(box.compile("tight_limits"))


@pytest.mark.parametrize("limit, value", [
    ("NOFILE", 4), ("NOFILE", 16), ("NOFILE", 32),
    ("AS", 64 << 20), ("AS", 512 << 20), ("FSIZE", 4096),
    ("STACK", 128 << 10), ("MEMLOCK", 0)])
def test_limits_from_the_start(box, limit, value):
    """Whether or not the writer can live with them."""
    result = box.run(box.compile("process_kinds" if limit == "STACK" else "everyday"),
                     env={"LD_PRELOAD": box.library}, preexec_fn=limited({limit: value}))
    assert result.status == 0 and result.stdout.startswith("ok ")
    assert "lo2s: " in result.stderr


def test_no_process_left_for_the_writer(box):
    if os.geteuid() == 0 and not box.user:
        pytest.skip("the limit does not bind root")
    result = box.run("prlimit", "--nproc=0", "env", f"LD_PRELOAD={box.library}", "echo", "fine")
    assert (result.status, result.stdout) == (0, "fine\n")
    assert "cannot start the writer" in result.error_line()


def test_closed_standard_descriptors(box, record):
    record(box.compile("closed_streams"), preexec_fn=lambda: os.closerange(0, 3))
    assert (box.folder / "own.dat").read_text() == ""


def check_confined(box, record, how):
    program = box.compile("confined")
    plain = box.run(program, how)
    if plain.status == SKIPPED:
        pytest.skip("this machine forbids the namespace")
    assert plain.status == 0
    trace = record(program, how).trace
    assert written(trace, "confined.dat") == 3
    assert sum(len(thread.regions("write")) > 0 for thread in trace.threads) >= 3
    assert trace.definitions.clock_properties.trace_length < 1000 * 10**9
    # Times from a shifted clock would all be moved to one moment.
    assert all(call.duration > 0 for call in trace.regions("open"))


@pytest.mark.parametrize(
    "how", ["user", "pid", "mount", "net", "time", "chroot", "undumpable", "no-tsc"])
def test_confinement(box, record, how):
    check_confined(box, record, how)


@pytest.mark.as_root
def test_dropping_privileges(box, record):
    check_confined(box, record, "nobody")


def test_first_process_of_a_pid_namespace(box):
    unshare = "unshare", "--map-root-user", "--pid", "--fork", "--mount-proc"
    if box.run(*unshare, "true").status:
        pytest.skip("this machine forbids the namespace")
    result = box.run(*unshare, "env", f"LD_PRELOAD={box.library}", "LO2S_OUTPUT_TRACE=trace",
                     box.compile("main_thread_exits"))
    assert (result.status, result.stdout) == (0, "ok main_thread_exits\n")
    assert written(box.trace(), "late.dat") == 3


@pytest.mark.parametrize("how", ["prctl", "seccomp"])
def test_a_harmless_seccomp_filter_changes_nothing(box, record, how):
    result = record(box.compile("filtered"), how, "reboot")
    assert written(result.trace, "filtered.dat") == 7
    assert_nothing_lost(result)


@pytest.mark.parametrize("how", ["prctl", "seccomp", "strict"])
def test_a_deadly_seccomp_filter_ends_the_recording(box, record, how):
    job = record.start(box.compile("filtered"), how, "socket")
    result = job.wait()
    if result.status == SKIPPED:
        pytest.skip("the strict mode cannot follow this machine's filter")
    assert result.status == 0
    trace = late_trace(box)
    assert written(trace, "filtered.dat") == 1
    assert trace.properties["LO2S::LOST_EVENTS"] != "0"
    wait_until(lambda: "view it" in job.wait().stderr)
    assert "seccomp" in job.wait().stderr


@pytest.mark.parametrize("order", ["{other}:{ours}", "{ours}:{other}", "libc.so.6:{ours}:{other}"])
def test_another_preloaded_library(box, record, order):
    program = box.compile("everyday")
    other = program.with_name("libeveryday.so")
    result = record(program, env={"LD_PRELOAD": order.format(ours=box.library, other=other)})
    if order.startswith("libc"):
        assert result.stdout.startswith("ok everyday\n")
    else:
        assert result.stdout == "ok everyday\n6 writes, 5 threads\n"
        assert written(result.trace, "everyday.dat") == 7


def sanitized(box, compiler, sanitizer):
    """Older sanitizers cannot cope with the address randomisation of newer kernels."""
    return "setarch", "-R", box.compile("everyday", f"-fsanitize={sanitizer}", compiler=compiler)


@pytest.mark.parametrize("sanitizer", ["address", "thread", "undefined"])
@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_sanitizers_find_nothing(box, record, compiler, sanitizer):
    result = record(*sanitized(box, compiler, sanitizer), env={"TSAN_OPTIONS": "atexit_sleep_ms=0"})
    assert result.stdout == "ok everyday\n" and "Sanitizer" not in result.stderr
    assert written(result.trace, "everyday.dat") == 7


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_a_leak_is_still_found(box, record, compiler):
    result = record.start(*sanitized(box, compiler, "address"), "leak",
                          env={"ASAN_OPTIONS": "exitcode=23:symbolize=0"}).wait()
    assert result.status == 23 and "detected memory leaks" in result.stderr
    assert written(late_trace(box), "everyday.dat") == 7


@pytest.mark.parametrize("binding", [{}, {"LD_BIND_NOW": 1}], ids=["lazy", "now"])
@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_a_programs_own_sanitizer_options_hold(box, record, compiler, binding):
    command = "setarch", "-R", box.compile("asan_options", "-fsanitize=address", compiler=compiler)
    assert written(record(*command, env=binding).trace, "own.dat") == 1
    result = record.start(*command, "overflow", options={"output-trace": "second"},
                          env=binding).wait()
    assert result.status == 42 and "heap-buffer-overflow" in result.stderr
    wait_until((box.folder / "second/traces.otf2").exists)


@pytest.mark.parametrize("tool", [
    ["valgrind", "--quiet", "--error-exitcode=9"], ["strace", "-f", "-o", "/dev/null"],
    ["gdb", "-nx", "-batch-silent", "-return-child-result", "-ex", "run"]], ids=lambda t: t[0])
def test_debugging_tools(box, record, tool):
    result = record.start(*tool, box.compile("everyday")).wait()
    assert (result.status, result.stdout) == (0, "ok everyday\n")
    assert written(late_trace(box), "everyday.dat") == (0 if tool[0] == "valgrind" else 7)


def output_of(*command):
    return subprocess.check_output(command, text=True)


def dynamic_symbols(library, kind):
    lines = output_of("nm", "-D", f"--{kind}-only", library).splitlines()
    return {fields[-1].partition("@")[0] for fields in map(str.split, lines) if fields[-2] != "A"}


def test_the_library_needs_libc_and_little_else(installation):
    headers = output_of("readelf", "-dlW", installation.library)
    needed = set(re.findall(r"\(NEEDED\).*\[(.*)\]", headers))
    # The archive is built for a glibc that still has these apart.
    is_old = "GLIBC_2.34" not in output_of("nm", "-Du", installation.library)
    assert needed == {"libc.so.6"} | ({"libdl.so.2", "libpthread.so.0"} if is_old else set())
    [tls_size] = re.findall(r"^ *TLS(?: +\S+){4} +(\S+)", headers, re.M)
    assert int(tls_size, 16) <= 256


def test_libunwind_takes_over_no_exceptions(box, installation):
    """It has its own _Unwind_*, which must not replace libgcc's for a program or a plugin."""
    symbols = output_of("nm", installation.library)
    assert not re.findall(r" (_Unwind_|_UL?x86_64_|unw_)", symbols)
    writer = box.launcher.with_name("lo2s-writer")
    assert not [name for name in dynamic_symbols(writer, "defined") if name.startswith("_Unwind_")]
    needed = re.findall(r"\(NEEDED\).*\[(libgcc_s|libunwind)", output_of("readelf", "-d", writer))
    assert needed[:1] != ["libunwind"]


def test_the_library_imports_nothing_that_allocates_or_prints(installation):
    """A new name here must be as harmless as these: see docs/guarantees.md."""
    from_the_compiler = {"_ITM_deregisterTMCloneTable", "_ITM_registerTMCloneTable",
                         "__gmon_start__"}
    variables = {"environ", "_environ", "__environ", "program_invocation_name", "__progname_full",
                 "__errno_location", "_r_debug"}
    functions = {"dl_iterate_phdr", "getauxval", "strerrordesc_np", "__register_atfork", "syscall",
                 "dirfd"}
    # For the user's OMPT tool, as its runtime would, and to choose among several runtimes.
    functions |= {"dlopen", "dlsym", "dlerror", "dlclose"}
    at_exit = {"__cxa_finalize", "fcloseall"}
    imported = dynamic_symbols(installation.library, "undefined")
    assert imported - from_the_compiler - variables - functions == at_exit


def test_the_library_exports_only_what_it_wraps_or_offers(installation):
    offered = {"ompt_start_tool", "__asan_default_options", "__gmon_start__",
               "lo2s_accelerator_port"}
    libc, *runtimes = (
        dynamic_symbols(output_of(compiler, f"-print-file-name={name}").strip(), "defined")
        for name, compiler in {"libc.so.6": "gcc", "libgomp.so": "gcc",
                               "libomp.so.5": "clang"}.items())
    exported = dynamic_symbols(installation.library, "defined")
    assert "pthread_create" in exported
    in_later_runtimes = {"__kmpc_fork_call_if", "GOMP_barrier_ext", "GOMP_barrier_cancel_ext"}
    assert not exported - offered - in_later_runtimes - libc.union(*runtimes)
    # One of libc's names that has no DECLARE_REAL would replace the function, not wrap it.
    chained = re.findall(r" real_(\w+)$", output_of("nm", installation.library), re.M)
    assert not (exported & libc).difference(chained)


def test_the_writer_asks_no_name_server(box):
    """OTF2 would, for the host's id. A node without one would then wait for seconds."""
    result = box.run("strace", "-f", "-e", "trace=openat,execve", box.launcher, "-o", "t", "true")
    assert result.status == 0 and "lo2s-writer" in result.stderr
    assert "/etc/hostid" not in result.stderr and "/etc/hosts" not in result.stderr
