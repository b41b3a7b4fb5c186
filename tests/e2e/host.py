"""What this machine has and allows, found out without lo2s, so that no fault can cause a skip."""
import glob
import os
import platform
import pwd
import re
import shutil
import subprocess
from functools import cache
from pathlib import Path
from types import SimpleNamespace

import pytest

# Loads a tracing program that returns 0.
LOAD_BPF = ["/usr/bin/python3", "-c", """
import ctypes, struct
code = ctypes.create_string_buffer(struct.pack("QQ", 0xb7, 0x95))
terms = ctypes.create_string_buffer(b"GPL")
request = struct.pack("IIQQ96x", 17, 2, ctypes.addressof(code), ctypes.addressof(terms))
exit(ctypes.CDLL(None).syscall(321, 5, request, len(request)) < 0)
"""]
COUNT_ON_CPUS = "perf stat -a -e cpu-clock true".split()
INITIAL_NAMESPACES = {"pid": 0xeffffffc, "user": 0xeffffffd}
# conftest.py fills these in. `switched_off` has the features that the build was told to leave out.
options = SimpleNamespace(switched_off=[], stay_root=False)


def succeeds(*command, **keywords):
    """Through env, so that a program that cannot be started just fails."""
    return not subprocess.run(["env", *command], stdin=subprocess.DEVNULL, capture_output=True,
                              cwd="/", **keywords).returncode


def succeeds_as_user(*command):
    """As the user that runs most tests' commands."""
    if not is_root():
        return succeeds(*command)
    nobody = pwd.getpwnam("nobody")
    return succeeds(*command, user=nobody.pw_uid, group=nobody.pw_gid, extra_groups=[])


def is_root():
    return os.geteuid() == 0


def has_file(*patterns):
    return any(glob.glob(pattern) for pattern in patterns)


def paranoid_level():
    return int(Path("/proc/sys/kernel/perf_event_paranoid").read_text())


def may_make_nodes():
    """As slurm_cluster.py makes them."""
    return succeeds("PATH=/usr/sbin:/usr/bin:/sbin:/bin", "unshare", "--net", "--mount", "--uts",
                    "--pid", "--fork", "--mount-proc", "ip", "link", "add", "type", "veth")


def has_pmu():
    """Some virtual machines list one that counts nothing."""
    return succeeds("sh", "-c", "perf stat -x, -e instructions true 2>&1 | grep -q '^[1-9]'")


def has_energy_counters():
    files = glob.glob("/sys/class/powercap/intel-rapl:*/energy_uj")
    return any(succeeds_as_user("cat", file) for file in files)


def has_sensors():
    return has_file("/sys/class/hwmon/*/*_input")


def has_knobs():
    return succeeds_as_user("test", "-r", "/dev/x86_adapt/node/definitions")


def has_nvidia_gpu():
    return has_file("/dev/nvidia[0-9]*")


def has_amd_gpu():
    return succeeds_as_user("test", "-w", "/dev/kfd")


def has_vector_engine():
    return has_file("/dev/veslot*")


def kernel_suits_bpf():
    version = tuple(map(int, re.findall(r"\d+", platform.release())[:2]))
    is_outermost = all(os.stat(f"/proc/self/ns/{kind}").st_ino == inode
                       for kind, inode in INITIAL_NAMESPACES.items())
    return version >= (5, 17) and is_outermost and has_file("/sys/kernel/btf/vmlinux")


def may_load_bpf(box):
    return has_library("libbpf") and kernel_suits_bpf() and not box.run(*LOAD_BPF).status


def may_count_on_cpus(box):
    return not box.run(*COUNT_ON_CPUS).status


def has_header(name):
    return succeeds("gcc", "-E", "-include", name, "-x", "c", "/dev/null")


def has_module(name):
    return succeeds("pkg-config", "--exists", name)


def has_cuda_toolkit():
    """Of a version that lo2s supports, 11.8 to 13."""
    roots = [os.environ.get("CUDA_HOME"), os.environ.get("CUDA_PATH"), "/usr/local/cuda"]
    if nvcc := shutil.which("nvcc"):
        roots.append(Path(nvcc).resolve().parents[1])
    headers = [Path(root, folder, "include/cupti_version.h") for root in roots if root
               for folder in ("", "extras/CUPTI", "targets/x86_64-linux")]
    versions = [re.search(r"^#define CUPTI_API_VERSION\s+(\d+)", header.read_text(), re.M)
                for header in headers if header.exists()]
    return bool(versions) and 18 <= int(versions[0][1]) < 140000


LIBRARIES = {
    "libiberty": lambda: has_header("libiberty/demangle.h"),
    "lzma": lambda: has_module("liblzma"),
    "ompt": lambda: has_file("/usr/lib/llvm-*/lib/clang/*/include/omp-tools.h"),
    "libdeflate": lambda: has_module("libdeflate"),
    "libzstd": lambda: has_module("libzstd"),
    "libpfm": lambda: has_header("perfmon/pfmlib_perf_event.h"),
    "papi": lambda: has_header("papi.h") and has_library("libpfm"),
    "capstone": lambda: has_module("capstone >= 4"),
    "libtraceevent": lambda: has_module("libtraceevent"),
    "libaudit": lambda: has_module("audit"),
    "debuginfod": lambda: has_module("libdebuginfod"),
    "jansson": lambda: has_module("jansson >= 2.7"),
    "libsensors": lambda: has_header("sensors/sensors.h"),
    "cupti": has_cuda_toolkit,
    "libbpf": lambda: has_module("libbpf >= 1.0") and bool(shutil.which("clang")),
    "mpi": lambda: succeeds("mpicc", "-E", "-include", "mpi.h", "-x", "c", "/dev/null"),
}


@cache
def has_library(name):
    return name not in options.switched_off and LIBRARIES[name]()


def needs_library(name):
    if not has_library(name):
        pytest.skip(f"needs the library {name}")
