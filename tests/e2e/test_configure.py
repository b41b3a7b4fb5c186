"""CMake leaves out optional libraries that are half installed or too old."""
import os
import re
import subprocess

from harness import ROOT
from host import LIBRARIES, has_library

HEADERS = """demangle.h omp-tools.h libdeflate.h perfmon/pfmlib_perf_event.h papi.h
    capstone.h event-parse.h traceevent/event-parse.h libaudit.h elfutils/debuginfod.h jansson.h
    sensors/sensors.h cuda.h cupti.h bpf/libbpf.h cmocka.h""".split()
MODULES = "capstone libtraceevent audit libdebuginfod jansson libbpf cmocka".split()
# As that of openmpi-bin answers without libopenmpi-dev.
MPICC = """#!/bin/sh
case $1 in
-showme:compile) echo -I/absent/include -I/absent/include/openmpi ;;
-showme:link) echo -L/absent/lib -lm ;;
-showme:incdirs) echo /absent/include /absent/include/openmpi ;;
-showme:libdirs) echo /absent/lib ;;
*) exit 1 ;;
esac
"""


def put(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def put_module(prefix, name, flags):
    put(prefix / f"lib/pkgconfig/{name}.pc", f"Name: {name}\nDescription:\nVersion: 9\n{flags}\n")


def test_no_broken_library_stops_the_build(tmp_path):
    prefix, build = tmp_path / "prefix", tmp_path / "build"
    for header in HEADERS:
        put(prefix / "include" / header, "/* A version that has nothing yet. */\n")
    for name in *MODULES, "libdeflate":
        put_module(prefix, name, f"Cflags: -I{prefix}/include")
    put_module(prefix, "liblzma", "Libs: -labsent")
    put_module(prefix, "libzstd", "Cflags: -I/absent/include\nLibs: -lzstd")
    put(prefix / "lib/libcupti.so", "")
    put(prefix / "bin/mpicc", MPICC)
    (prefix / "bin/mpicc").chmod(0o755)
    subprocess.run(["cmake", "-S", ROOT, "-B", build, f"-DCMAKE_PREFIX_PATH={prefix}",
                    f"-DMPI_C_COMPILER={prefix}/bin/mpicc"], check=True,
                   env=os.environ | {"PKG_CONFIG_PATH": f"{prefix}/lib/pkgconfig"})
    commands = (build / "compile_commands.json").read_text()
    assert set(re.findall(r"-DHAVE_(\w+=\d)", commands)) == {
        f"{name.upper()}=0" for name in LIBRARIES}
    assert "tests/unit" not in commands


def test_the_build_has_every_library_of_this_machine(box):
    features = box.run(box.launcher, "--version").stdout.split()
    assert [name for name in LIBRARIES if has_library(name) and f"+{name}" not in features] == []
