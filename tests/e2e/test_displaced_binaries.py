"""Binaries that are removed or rebuilt while the run goes on."""
import os
import shutil
import signal
from pathlib import Path

import pytest

from harness import line_of, wait_until
from host import has_library

LARGE = 20 << 20
# Ends once the writer has spooled something of the program, and so has looked at its file.
SEEN = "until grep -qF \"$PWD/app\" trace/spool; do ./app; done"


def place(box, program, name, size=0):
    shutil.copy(program, box.folder / name)
    if size:
        os.truncate(box.folder / name, size)


def assert_named(result):
    stacks = result.trace.samples_in("main", "outer", "middle", "inner")
    assert sum(stack[-1].line == line_of("inlined.c", "burn") for stack in stacks) >= 100
    assert all(stack.names[0] == "_start" for stack in stacks)
    assert "named by offset" not in result.stderr


@pytest.mark.parametrize("size, change", [
    (0, "rm app"), (0, "cp other app"), (0, "mv app moved"), (LARGE, "rm app"),
    (LARGE, "rm app; cp other app")])
def test_names_lines_and_instructions_stay(box, launch, size, change):
    place(box, box.compile("inlined"), "first", size)
    place(box, box.compile("hot_instruction"), "other")
    result = launch("sh", "-ec", f"cp first app; {SEEN}; {change}")
    assert_named(result)
    if has_library("capstone"):
        assert any(item.name == "instruction" and item.calling_context.region.name == "inner"
                   for item in result.trace.definitions.calling_context_properties)


@pytest.mark.parametrize("build_id", ["sha1", "none"])
def test_each_build_has_its_own_names(box, launch, build_id):
    place(box, box.compile("inlined", f"-Wl,--build-id={build_id}"), "first")
    place(box, box.compile("hot_instruction", f"-Wl,--build-id={build_id}"), "other")
    result = launch("sh", "-ec", f"cp first app; {SEEN}; cp other app; ./app")
    assert_named(result)
    assert len(result.trace.samples_in("main", "spin")) >= 100


def test_only_displaced_binaries_are_spooled(box, launch):
    place(box, box.compile("inlined"), "first")
    script = f"cp first app; {SEEN}; ./first; rm app"
    assert launch.start("sh", "-ec", script, options={"no-convert": True}).wait().status == 0
    spool = (box.folder / "trace/spool").read_bytes()
    assert spool.count((box.folder / "first").read_bytes()) == 1
    assert spool.count(b".gnu.version_r") == 1
    (box.folder / "first").unlink()
    assert box.run(box.launcher, "--recover", "trace").status == 0
    assert len(box.trace().samples_in("main", "outer", "middle", "inner")) >= 100


def test_brief_runs(box, launch):
    """Each is over long before the writer's next round of its own."""
    place(box, box.compile("namesakes"), "first")
    script = "sleep 0.3; for n in 1 2 3 4 5; do cp first app$n; ./app$n; rm app$n; done"
    trace = launch("sh", "-ec", script).trace
    assert len({each.description for each in trace.definitions.regions
                if each.name == "helper"}) == 5


def test_space_is_freed_and_a_killed_run_is_recovered(box, launch):
    place(box, box.compile("inlined"), "app", LARGE)
    job = launch.start("sh", "-c", "./app; rm app; echo removed; exec sleep 600")
    job.first_line()
    writer = job.child_named("lo2s-writer")
    wait_until(lambda: (box.folder / "trace/spool").stat().st_size > LARGE)
    wait_until(lambda: not any(os.path.realpath(link).endswith("app (deleted)")
                               for link in Path(f"/proc/{writer}/fd").iterdir()))
    os.kill(writer, signal.SIGKILL)
    result = box.run(box.launcher, "--recover", "trace")
    result.trace = box.trace()
    assert_named(result)
