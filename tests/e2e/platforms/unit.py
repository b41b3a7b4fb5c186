"""The unit tests in a guest. The script has built them in the tree of the Arm archive."""
import json
import subprocess
from pathlib import Path

import pytest

from harness import ROOT
from machines import PLATFORMS

TREE = PLATFORMS / "build-aarch64"
TESTS = json.loads(subprocess.check_output(["ctest", "--show-only=json-v1"], cwd=TREE))["tests"]
# CMake puts its own emulator first.
PROGRAMS = {test["name"]: Path(test["command"][-1]) for test in TESTS if "tsan" not in test["name"]}


@pytest.fixture(scope="module")
def guest_with_tests(installation):
    # Debian's compiler cannot link the oldest glibc statically.
    installation.machine.compile(
        ["gcc", "-O2", "-g", "-static", "-I.", "tests/unit/unwind/fixture.c",
         "-o", TREE / "tests/unit/unwind/unwind_static"], ROOT)
    files = [file for file in (TREE / "tests/unit").glob("*/*") if file.is_file()]
    installation.machine.as_root("", *PROGRAMS.values(), *files, ROOT / "tests/fixtures")


@pytest.mark.as_root
@pytest.mark.parametrize("name", PROGRAMS)
def test_unit(guest_with_tests, box, name):
    result = box.run(PROGRAMS[name])
    assert result.status == 0 and "[  PASSED  ]" in result.stderr, result.stdout
    assert name != "unwind" or "SKIPPED" not in result.stderr
