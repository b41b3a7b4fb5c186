"""--strict-skips, on a suite of its own."""
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

SUITE = """import pytest, skips
skips.PRESENT_IF += [("no pump", lambda: False), ("no valve", lambda: True)]
def test_absent(): pytest.skip("no pump")
def test_present(): pytest.skip("no valve")
@pytest.mark.skip("no reason")
def test_unknown(): pass
"""


def test_only_a_skip_that_follows_from_the_machine_passes(tmp_path):
    here = Path(__file__).parent
    shutil.copy(here / "conftest.py", tmp_path)
    (tmp_path / "test_suite.py").write_text(SUITE)
    result = subprocess.run([sys.executable, "-m", "pytest", "-v", "--strict-skips"], cwd=tmp_path,
                            env=os.environ | {"PYTHONPATH": here}, capture_output=True, text=True)
    assert result.returncode == 1
    assert dict(re.findall(r"^test_suite.py::test_(\w+) (\w+)", result.stdout, re.M)) == {
        "absent": "SKIPPED", "present": "FAILED", "unknown": "ERROR"}
