"""The guest is what the other tests of its stage take it for."""
import re
import subprocess


def test_it_signs_return_addresses_and_has_larger_pages(box):
    assert " paca " in box.run("cat", "/proc/cpuinfo").stdout
    assert re.search(r"KernelPageSize: +(16|64) kB", box.run("cat", "/proc/self/smaps").stdout)
    code = subprocess.check_output(["aarch64-linux-gnu-objdump", "-d", box.compile("frame_kinds")])
    assert b"paciasp" in code
