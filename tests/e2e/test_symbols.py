"""Instructions, frame pointers, and names from the kernel, from debuginfod and from JITs."""
import glob
import os
import re
import shutil
import socket
import subprocess
import sys
import urllib.request
from pathlib import Path

import pytest

from harness import line_of, process_state, wait_until
from host import needs_library
from reports import analysis, report

# Of the 200 or 300 samples that the programs give.
ENOUGH = 100
FRAME_POINTERS = ("-fno-omit-frame-pointer", "-mno-omit-leaf-frame-pointer")
INLINED = ("main", "outer", "middle", "inner")


def needs_program(name):
    return shutil.which(name) or pytest.skip(f"{name} is not installed")


def instructions(trace):
    return [(item.calling_context, item.value)
            for item in trace.definitions.calling_context_properties if item.name == "instruction"]


@pytest.mark.parametrize("options", [{}, {"no-call-graph": True}], ids=["stacks", "leaves"])
def test_instructions(box, launch, options):
    needs_library("capstone")
    trace = launch(box.compile("hot_instruction"), options=options).trace
    line = line_of("hot_instruction.c", "pause")
    pauses = [context for context, text in instructions(trace) if text == "pause"]
    assert len(pauses) in (2, 3)
    assert {(context.region.name, context.source_code_location.line_number)
            for context in pauses} == {("spin", line)}
    parents = {context.parent for context in trace.definitions.calling_contexts}
    assert not any(context in parents for context, _ in instructions(trace))

    hottest = analysis(box)["instructions"][0]
    assert (hottest["instruction"], hottest["function"], hottest["line"]) == ("pause", "spin", line)
    assert hottest["samples"] >= ENOUGH
    first_row = report(box).partition("Instructions\n")[2].splitlines()[0]
    assert first_row.split()[-2:] == ["pause", f"hot_instruction.c:{line}"]


def test_no_instructions(box, launch):
    trace = launch(box.compile("hot_instruction"), options={"no-disassemble": True}).trace
    assert len(trace.samples_in("spin")) >= ENOUGH
    assert instructions(trace) == analysis(box)["instructions"] == []


def test_frame_pointers(box, record):
    trace = record(box.compile("inlined", *FRAME_POINTERS), options={"unwind": "fp"}).trace
    stacks = [stack for stack in trace.samples_in(*INLINED) if stack.names[0] != "<truncated>"]
    assert len(stacks) >= max(ENOUGH, 0.9 * len(trace.samples))
    assert {stack.frame("main").line for stack in stacks} == {line_of("inlined.c", "call outer")}


def test_frame_pointers_in_openmp(box, launch):
    program = box.compile("omp_inlined", *FRAME_POINTERS)
    trace = launch(program, options={"unwind": "fp"}).trace
    region = f"!$omp parallel @omp_inlined.c:{line_of('omp_inlined.c', 'parallel')}"
    assert len(trace.threads) == 2
    for thread in trace.threads:
        assert sum(stack.has("main", region, "main", "work", "burn")
                   for stack in thread.samples) >= ENOUGH


def test_missing_frame_pointers_are_stated(box, launch):
    result = launch(box.compile("inlined"), options={"unwind": "fp"})
    assert len(result.trace.samples_in("<truncated>", *INLINED[1:])) >= ENOUGH
    assert "-fno-omit-frame-pointer" in result.stderr


@pytest.mark.as_root
@pytest.mark.parametrize("unwind", ["dwarf", "fp"])
def test_kernel_names(launch, unwind):
    with open("/proc/kallsyms") as symbols:
        if not any(int(line.split()[0], 16) for line in symbols):
            pytest.skip("the kernel hides its addresses")
    trace = launch("dd", "if=/dev/urandom", "of=/dev/null", "bs=1M", "count=100",
                   options={"unwind": unwind, "kernel": True}).trace
    stacks = trace.samples_in("do_syscall_64")
    assert len(stacks) > len(trace.samples) / 2
    assert not any(name.startswith("[kernel]+0xffffffffffff")
                   for stack in stacks for name in stack.names)
    assert any("random" in name for stack in stacks for name in stack.names)


@pytest.fixture
def stripped(box):
    """A program without symbols. The folder `served` has them."""
    needs_library("debuginfod")
    (box.folder / "served").mkdir()
    program = box.compile("inlined", "-Wl,--build-id")
    subprocess.run(["objcopy", "--only-keep-debug", program, box.folder / "served/debug"],
                   check=True)
    subprocess.run(["strip", "-o", box.folder / "stripped", program], check=True)
    return box.folder / "stripped"


@pytest.fixture
def silent_server():
    """Takes connections and never answers."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.setblocking(False)
        yield listener


def servers(port):
    return {"DEBUGINFOD_URLS": f"http://127.0.0.1:{port}"}


def count_connections(listener):
    count = 0
    try:
        while True:
            listener.accept()[0].close()
            count += 1
    except BlockingIOError:
        return count


def test_lines_from_debuginfod(box, launch, stripped):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    server = box.start(needs_program("debuginfod"), "-F", "-c1", "-p", port, "-d", "index",
                       "served", env={"LD_PRELOAD": box.compile("loopback_only")})
    notes = subprocess.check_output(["readelf", "-n", stripped], text=True)
    url = f"http://127.0.0.1:{port}/buildid/{notes.split('Build ID:')[1].split()[0]}/debuginfo"

    def is_served():
        assert server.process.poll() is None
        try:
            with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url) as answer:
                return answer.read()
        except OSError:
            return False
    wait_until(is_served)

    def assert_lines(trace):
        stacks = [stack for stack in trace.samples_in(*INLINED) if stack[-1].name == "inner"]
        assert len(stacks) >= ENOUGH
        assert {stack[-1].line for stack in stacks} == {line_of("inlined.c", "burn")}

    result = launch(stripped, options={"dwarf": "full"}, env=servers(port))
    assert_lines(result.trace)
    assert "debuginfod" not in result.stderr.replace(str(box.folder), "")

    for name, recording, recovery in ("a", ["--dwarf=full"], []), ("b", [], ["--dwarf=full"]):
        assert box.run(box.launcher, "-o", name, "--no-convert", *recording, stripped).status == 0
        env = servers(port) | {"DEBUGINFOD_CACHE_PATH": box.folder / f"cache_{name}"}
        assert box.run(box.launcher, *recovery, "--recover", name, env=env).status == 0
        assert_lines(box.trace(name))


def test_only_full_asks_a_server(box, launch, stripped, silent_server):
    env = servers(silent_server.getsockname()[1]) | {"DEBUGINFOD_TIMEOUT": 1}
    for level in None, "none":
        launch(stripped, options={"dwarf": level, "output-trace": f"{level}_"}, env=env)
    box.run(box.launcher, "-o", "spooled", "--no-convert", "--dwarf=full", stripped, env=env)
    assert box.run(box.launcher, "--dwarf=local", "--recover", "spooled", env=env).status == 0
    assert count_connections(silent_server) == 0

    result = launch(stripped, options={"dwarf": "full"}, env=env)
    assert count_connections(silent_server) == 1
    assert "debuginfod failed" in result.trace.properties["LO2S::NOTES"]
    assert len(result.trace.samples) >= ENOUGH


def test_full_without_a_server(box, stripped):
    result = box.run(box.launcher, "--dwarf=full", "echo", "ran")
    assert (result.status, result.stdout) == (125, "")
    assert "DEBUGINFOD_URLS" in result.error_line()
    box.run(box.launcher, "-o", "trace", "--no-convert", "--dwarf=full", stripped)
    result = box.run(box.launcher, "--recover", "trace")
    assert result.status == 0 and "DEBUGINFOD_URLS" in result.stderr


@pytest.fixture
def map_of():
    """Gives the perf map of a job that prints its pid, and removes it in the end."""
    paths = []

    def find(job):
        paths.append(Path(f"/tmp/perf-{int(job.first_line())}.map"))
        return paths[-1]
    yield find
    for path in paths:
        path.unlink(missing_ok=True)


@pytest.fixture
def run_jit(box, map_of):
    def run(recorder, *command, **keywords):
        job = recorder.start(*command, **keywords)
        map_of(job)
        result = job.wait()
        assert result.status == 0
        return box.trace()
    return run


@pytest.mark.parametrize("mode, unwind, name", [
    ("", "dwarf", "first <one>"), ("", "fp", "first <one>"), ("python", "dwarf", "py::first:x.py")])
def test_jit_frames(box, launch, run_jit, mode, unwind, name):
    program = box.compile("tiny_jit", *FRAME_POINTERS)
    trace = run_jit(launch, program, mode, options={"unwind": unwind})
    assert len(trace.samples_in("main", name, "callback")) >= ENOUGH


@pytest.mark.parametrize("mode, spooled, names", [
    ("reuse", b"first <one>", ["first <one>", "second"]), ("late", b"[anon]+0x", ["second"])])
def test_jit_names_over_time_survive_in_the_spool(box, launch, map_of, mode, spooled, names):
    job = launch.start(box.compile("tiny_jit"), mode, options={"no-convert": True})
    path, spool = map_of(job), box.folder / "trace/spool"
    wait_until(lambda: spooled in spool.read_bytes() and process_state(job.first_line()) == "S")
    # The second write from now on has all the samples so far.
    for _ in range(2):
        size = spool.stat().st_size
        wait_until(lambda: spool.stat().st_size > size)
    (box.folder / "go_on").touch()
    assert job.wait().status == 0
    path.unlink()
    assert box.run(box.launcher, "--recover", "trace").status == 0
    trace = box.trace()
    for name in names:
        assert len(trace.samples_in("main", name, "callback")) >= ENOUGH


def test_linked_map_is_ignored(box, launch, run_jit):
    trace = run_jit(launch, box.compile("tiny_jit"), "link")
    callers = [stack.names[stack.names.index("callback") - 1]
               for stack in trace.samples_in("callback")]
    assert len(callers) >= ENOUGH and all(name.startswith("[anon]+0x") for name in callers)
    assert "was ignored" in trace.properties["LO2S::NOTES"]


def test_the_map_of_an_earlier_process_is_ignored(box, launch, run_jit):
    trace = run_jit(launch, box.compile("tiny_jit"), "stale")
    callers = [stack.names[stack.names.index("callback") - 1]
               for stack in trace.samples_in("callback")]
    assert len(callers) >= ENOUGH and all(name.startswith("[anon]+0x") for name in callers)


def test_node(launch, run_jit):
    script = """console.log(String(process.pid));
        function crunch() { let x = 0; for (let i = 0; i < 1e6; i++) x = (x + i) % 7; return x; }
        const start = process.cpuUsage();
        while (process.cpuUsage(start).user < 400000) globalThis.sink = crunch();"""
    trace = run_jit(launch, needs_program("node"), "--perf-basic-prof", "--no-turbo-inlining", "-e",
                    script)
    stacks = [stack for stack in trace.samples if "crunch" in stack.names[-1]]
    assert sum(any("node::Start" in name for name in stack.names) for stack in stacks) >= ENOUGH


@pytest.mark.parametrize("options, value", [({}, "kept"), ({"python": True}, "1")])
def test_python_variable(record, options, value):
    for name, env in ("a", {"PYTHONPERFSUPPORT": "kept"}), ("b", {}):
        lines = record("env", options=options | {"output-trace": name}, env=env).stdout.splitlines()
        assert [line for line in lines if line.startswith("PYTHON")] == (
            [f"PYTHONPERFSUPPORT={value}"] if env or options else [])


def test_python_functions(box, record, run_jit):
    found = [path for folder in os.get_exec_path() for pattern in ("1[2-9]", "[2-9][0-9]")
             for path in glob.glob(f"{folder}/python3.{pattern}")
             if box.run("env", path, "-V").status == 0]
    if not found:
        pytest.skip("no Python 3.12 or later in PATH")
    script = ("import os, time\nprint(os.getpid(), flush=True)\n"
              "def inner():\n while time.process_time() < 0.4: sum(range(10000))\n"
              "def outer(): inner()\nouter()")
    trace = run_jit(record, found[0], "-c", script, options={"python": True})
    wanted = ["py::<module>:<string>", "py::outer:<string>", "py::inner:<string>"]
    assert sum([name for name in stack.names if name.startswith("py::")] == wanted
               and stack.names[0] != "<truncated>" for stack in trace.samples) >= ENOUGH
    assert "--python" not in trace.properties.get("LO2S::NOTES", "")


def test_python_that_cannot_name_its_functions(box, record):
    python = Path(sys.executable).resolve()
    if not re.fullmatch(r"python3\.\d+", python.name) or box.run("env", python, "-V").status:
        pytest.skip("this Python's name has no version, or the user cannot run it")
    result = record(python, "-I", "-c", "import time\nwhile time.process_time() < 0.1: pass",
                    options={"python": True})
    cause = "is older than Python 3.12" if sys.version_info < (3, 12) else "without -E and -I"
    assert re.search(f"--python named no functions: .*python3.*{cause}", result.stderr)


def test_python_option_without_python(box, launch):
    result = launch(box.compile("hot_instruction"), options={"python": True})
    assert "no sample was in a Python interpreter" in result.stderr
