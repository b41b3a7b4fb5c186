"""Samples: their shares, their stacks and their names."""
import random
import re
import shutil
import subprocess
from pathlib import Path

import otf2
import pytest

from harness import line_of

# 300 ms of CPU time give some 300 samples.
ENOUGH = 100


def share(part, whole):
    assert len(whole) >= ENOUGH
    return len(part) / len(whole)


def reaches_entry(stack):
    """Without its symbol, the outermost frame is known only by not being cut."""
    outermost = stack.names[0]
    return bool(re.fullmatch(r"_start|_*clone3?|.+\+0x[0-9a-f]+", outermost)) and len(stack) > 1


def test_threads_beneath_a_deep_recursion(box, record):
    result = record(box.compile("recursion"), status=7)
    trace = result.trace
    assert result.stdout == "done\n"
    assert trace.properties["LO2S::EXIT_STATUS"] == "7"
    assert trace.properties["LO2S::LOST_EVENTS"] == "0"

    main, *workers = trace.threads
    assert len({thread.tid for thread in trace.threads}) == len(trace.threads) == 3
    assert all(thread.location.name == f"recursion ({thread.tid})" for thread in trace.threads)
    assert main.time_in("<blocked>") > 0.5
    for worker in workers:
        assert sum(sleep.duration > 0.045 for sleep in worker.regions("<blocked>")) >= 3

    def whole(leaf):
        stacks = trace.samples_in("worker", *["descend"] * 30, leaf)
        return [stack for stack in stacks if reaches_entry(stack)]

    heavy, light = whole("heavy"), whole("light")
    assert share(heavy + light, workers[0].samples + workers[1].samples) >= 0.99
    assert 2.5 < len(heavy) / len(light) < 3.6


@pytest.mark.parametrize("command, threads", [
    (["xz", "-T2", "-2", "--block-size=1MiB", "-c", "numbers"], 3),
    (["sort", "--parallel=2", "-S", "200M", "-g", "numbers"], 2),
    (["python3", "-c", "print(sum(len(str(i * i)) for i in range(4000000)))"], 1),
], ids=["xz", "sort", "python3"])
def test_distribution_programs(box, record, command, threads):
    numbers = random.Random(1)
    (box.folder / "numbers").write_text("".join(f"{numbers.random()}\n" for _ in range(400000)))
    plain = box.run(*command)
    result = record(*command)
    assert plain.status == 0 and plain.output
    assert result.output == plain.output
    assert len(result.trace.threads) >= threads

    # All whole stacks of a thread start in one and the same function.
    whole = []
    for thread in result.trace.threads:
        entries = [stack.names[0] for stack in thread.samples if reaches_entry(stack)]
        entry = max(set(entries), key=entries.count, default=None)
        whole += [name for name in entries if name == entry]
    assert share(whole, result.trace.samples) >= 0.98


def test_untouched_stack_pages_do_not_cut_stacks(box, record):
    samples = record(box.compile("sparse_frame")).trace.samples_in("with_array")
    assert share([stack for stack in samples if reaches_entry(stack)], samples) == 1


def assert_inlined_frames_and_lines(trace):
    stacks = trace.samples_in("main", "outer", "middle", "inner")
    assert share(stacks, trace.samples) > 0.9
    marks = {"main": "call outer", "outer": "call middle", "middle": "call inner", "inner": "burn"}
    for function, mark in marks.items():
        expected = ("inlined.c", line_of("inlined.c", mark))
        frames = [stack.frame(function) for stack in stacks]
        right = [frame for frame in frames if (Path(frame.file or "").name, frame.line) == expected]
        assert share(right, frames) > 0.95, function


@pytest.mark.parametrize("compiler, flag", [("gcc", "-pie"), ("gcc", "-no-pie"), ("clang", "-pie")])
def test_inlined_frames_and_lines(box, record, compiler, flag):
    trace = record(box.compile("inlined", "-O2", flag, compiler=compiler)).trace
    assert_inlined_frames_and_lines(trace)
    [outer] = [region for region in trace.definitions.regions if region.name == "outer"]
    assert outer.paradigm == otf2.Paradigm.SAMPLING
    assert outer.source_file.endswith("inlined.c")


def test_separate_debug_file(box, record):
    program = shutil.copy(box.compile("inlined", "-O2"), box.folder)
    for step in (["--only-keep-debug", program, "inlined.debug"],
                 ["--strip-all", "--add-gnu-debuglink=inlined.debug", program]):
        subprocess.run(["objcopy", *step], cwd=box.folder, check=True)
    assert_inlined_frames_and_lines(record(program).trace)


def test_stripped_binary(box, record):
    program = box.compile("inlined", "-O2")
    symbols = subprocess.check_output(["nm", program], text=True)
    start = {name: int(address, 16) for address, name in re.findall(r"(\w+) [tT] (\w+)", symbols)}
    subprocess.run(["strip", "-o", box.folder / "bare", program], check=True)
    trace = record("./bare").trace
    stacks = trace.samples_in(f"bare+{start['main']:#x}", f"bare+{start['outer']:#x}")
    assert share(stacks, trace.samples) > 0.9


def test_dwarf_none_leaves_only_symbols(box, record):
    trace = record(box.compile("inlined", "-O2"), options={"dwarf": "none"}).trace
    stacks = trace.samples_in("main", "outer")
    assert share(stacks, trace.samples) > 0.9
    assert not trace.samples_in("inner")
    assert not any(stack.frame("outer").line for stack in stacks)


def test_cxx_names_are_demangled(box, record):
    trace = record(box.compile("mangled", compiler="g++")).trace
    stacks = trace.samples_in("main", "physics::Solver<double>::step(int)")
    assert share(stacks, trace.samples) > 0.9


def test_library_opened_later(box, record):
    trace = record(box.compile("plugin")).trace
    assert share(trace.samples_in("main", "plugin_work"), trace.samples) > 0.9


def test_vdso(box, record):
    trace = record(box.compile("vdso")).trace
    stacks = trace.samples_in("main", "read_clock")
    assert share(stacks, trace.samples) > 0.9
    # The caller, then libc, then the vDSO.
    below_libc = [stack for stack in stacks
                  if len(stack) - stack.names.index("read_clock") > 2
                  and re.search("vdso|clock_gettime", stack.names[-1])]
    assert share(below_libc, stacks) > 0.2


def test_a_short_stack_copy_is_marked(box, record):
    result = record(box.compile("recursion"), options={"stack-bytes": 128}, status=7)
    stacks = result.trace.samples_in("heavy")
    assert share([stack for stack in stacks if stack.names[0] == "<truncated>"], stacks) == 1
    assert "--stack-bytes" in result.stderr


def test_no_call_graph(box, record):
    trace = record(box.compile("inlined"), options={"no-call-graph": True}).trace
    assert share(trace.samples_in("inner"), trace.samples) > 0.9
    assert not trace.samples_in("main", "outer")


def test_frequency(box, record):
    trace = record(box.compile("inlined"), options={"event": "cpu-clock", "frequency": 200}).trace
    assert 40 <= len(trace.samples) <= 120
    assert [g.name for g in trace.definitions.interrupt_generators] == ["cpu-clock"]


def test_no_sampling(box, record):
    trace = record(box.compile("inlined"), options={"no-instruction-sampling": True}).trace
    assert (len(trace.threads), trace.samples) == (1, [])


def test_cpu_clock_is_the_default(box, record):
    trace = record(box.compile("inlined")).trace
    assert [g.name for g in trace.definitions.interrupt_generators] == ["cpu-clock"]
    assert 200 <= len(trace.samples) <= 600
