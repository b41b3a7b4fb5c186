"""A program finds no function through the library that it would not find without it."""
import re
import subprocess

OUR_OWN = {"ompt_start_tool", "__asan_default_options", "__gmon_start__", "lo2s_accelerator_port"}


def test_the_same_functions_are_found(box, record):
    library = box.machine.copy_of(box.library)
    listing = subprocess.check_output(["nm", "-D", "--defined-only", library], text=True)
    names = sorted(set(re.findall(r" T (\w+)", listing)) - OUR_OWN)
    assert {"close_range", "aio_read", "GOMP_parallel", "write"} < set(names)
    command = [box.compile("finds_symbols"), *names]
    plain, recorded = (dict(line.rsplit(" ", 1) for line in result.stdout.splitlines())
                       for result in (box.run(*command), record(*command)))
    # What libc has, dlsym must take from us, or calls through it would not be recorded.
    assert recorded == {name: str(box.library) if "/" in place else place
                        for name, place in plain.items()}
