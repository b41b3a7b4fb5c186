"""The archive does the main job from an ordinary user's folder, with nothing but glibc."""
import re
import shutil
import subprocess

import pytest

from harness import ROOT
from machines import PLATFORMS
from reports import analysis, faults


def test_the_tutorial(box):
    [archive] = PLATFORMS.glob(f"lo2s-*-{box.machine.architecture}.tar.gz")
    shutil.copy(archive, box.folder / "lo2s.tar.gz")
    shutil.copy(ROOT / "examples/imbalance.c", box.folder)
    box.machine.compile(["gcc", "-O2", "-g", "-fopenmp", "imbalance.c", "-o", "imbalance"],
                        box.folder)
    result = box.run("sh", "-ec", """tar -xzf lo2s.tar.gz; rm lo2s.tar.gz; mv lo2s-* moved
        PATH="$PWD/moved/bin:$PATH"; lo2s-run -o trace ./imbalance; lo2s-report trace
        rm -r moved""", env={"OMP_NUM_THREADS": 2})
    assert result.status == 0, result.stderr
    assert re.search(r"Load imbalance: .*\n +\S*imbalance.c:56 in main", result.stdout)
    assert box.trace().samples_in("main", "draw_row", "steps_to_escape")
    found = analysis(box)
    assert (faults(found)[0]["kind"], faults(found)[0]["line"]) == ("load_imbalance", 56)
    assert found["instructions"][0]["function"] == "steps_to_escape"
    assert not found["instructions"][0]["instruction"].startswith("(")


def test_it_needs_nothing_newer_than_the_oldest_glibc(box):
    folder = PLATFORMS.glob(f"lo2s-*-{box.machine.architecture}")
    files = [file for part in folder for file in part.rglob("*")
             if file.is_file() and file.read_bytes().startswith(b"\x7fELF")]
    assert len(files) >= 8
    for file in files:
        headers = subprocess.check_output(["readelf", "-dVW", file], text=True)
        needed = set(re.findall(r"\(NEEDED\).*\[(.*?)[.-]", headers))
        assert needed <= {"libc", "libm", "libdl", "libpthread", "librt", "libgcc_s", "ld"}, file
        versions = re.findall(r"GLIBC_2\.(\d+)", headers.partition("Version needs")[2])
        assert max(map(int, versions), default=0) <= 28, file
        assert set(re.findall(r"path: \[(.*)\]", headers)) <= {"$ORIGIN/../lib/lo2s"}, file


@pytest.mark.parametrize("event, known", [("perf::CPU-CLOCK", True), ("perf::NO-SUCH", False)])
def test_it_has_libpfm(box, event, known):
    result = box.run(box.launcher, "-o", "trace", "-e", event, "true")
    assert (result.status == 0) == known
