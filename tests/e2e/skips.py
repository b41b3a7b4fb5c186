"""The skips that follow from a machine. With --strict-skips, any other one fails its test.

A row is a pattern for the skip's reason, and a function that says whether the machine has what the
reason names. The skip is expected only if it has not. A package that scripts/test installs has no
row. The function must not ask lo2s.
"""
import glob
import os
import re
import resource
import shutil
from pathlib import Path

import host
from host import is_root, succeeds, succeeds_as_user


def user_may_unshare(*flags):
    return lambda: succeeds_as_user("unshare", "-Ur", *flags, "true")


def root_may_unshare(*flags):
    return lambda: succeeds("unshare", *flags, "true")


def with_tracefs(script):
    return succeeds("unshare", "-m", "sh", "-c", f"mount -t tracefs tracefs /mnt && {script}")


def has_new_python():
    return any(succeeds_as_user(path, "-V") for folder in os.get_exec_path()
               for pattern in ("1[2-9]", "[2-9][0-9]")
               for path in glob.glob(f"{folder}/python3.{pattern}"))


def shows_kernel_addresses():
    with open("/proc/kallsyms") as symbols:
        return any(int(line.split()[0], 16) for line in symbols)


def has_writable_cgroups():
    mounts = [line.split() for line in Path("/proc/mounts").read_text().splitlines()]
    return any(mount[2] == "cgroup2" and os.access(mount[1], os.W_OK) for mount in mounts)


def has_no_seccomp_filter():
    return "Seccomp:\t0" in Path("/proc/self/status").read_text()


def has_two_cpus():
    return len(os.sched_getaffinity(0)) >= 2


def user_is_ordinary():
    return not (is_root() and host.options.stay_root)


PRESENT_IF = [
    (r"^Firefox cannot", lambda: False),
    # Privileges.
    (r"^needs root$", is_root),
    (r"root may read everything|root can write anywhere|does not bind root", user_is_ordinary),
    (r"may watch the first process", lambda: is_root() and user_is_ordinary()),
    (r"this user may count in the kernel", lambda: host.paranoid_level() >= 2
     and user_is_ordinary()),
    (r"this user may (count on whole|record all) CPUs", lambda: host.paranoid_level() > 0
     and user_is_ordinary()),
    (r"may not count on whole CPUs|even root cannot count by CPU",
     lambda: succeeds(*host.COUNT_ON_CPUS)),
    (r"may not load BPF", lambda: host.kernel_suits_bpf() and succeeds(*host.LOAD_BPF)),
    (r"this user may load BPF", lambda: not succeeds_as_user(*host.LOAD_BPF)
     and user_is_ordinary()),
    (r"the hard limit is lower",
     lambda: resource.getrlimit(resource.RLIMIT_MEMLOCK)[1] == resource.RLIM_INFINITY),
    (r"cannot follow this machine's filter", has_no_seccomp_filter),
    # Namespaces and the kernel.
    (r"needs user namespaces|user (who )?can(not)? make a mount namespace", user_may_unshare("-m")),
    (r"forbids the namespace", user_may_unshare("-n", "--pid", "--fork", "--mount-proc")),
    (r"time namespace", user_may_unshare("--time", "--fork")),
    (r"(may not make a|no|and a) mount namespace", root_may_unshare("-m")),
    (r"needs a PID namespace", lambda: succeeds("unshare", "--pid", "--fork", "--mount-proc",
                                                "test", "-w", "/proc/sys/kernel/ns_last_pid")),
    (r"cannot make nodes", host.may_make_nodes),
    (r"tracefs cannot be mounted", lambda: with_tracefs("true")),
    (r"this kernel has no uprobes", lambda: with_tracefs("test -e /mnt/uprobe_events")),
    (r"everyone can read tracefs", lambda: with_tracefs("test $(stat -c %a /mnt) = 700")),
    (r"there is no loop device", lambda: succeeds("/sbin/losetup", "--find")
     and host.has_file("/dev/loop[0-9]*")),
    (r"cannot create a cgroup", has_writable_cgroups),
    (r"the kernel hides its addresses", shows_kernel_addresses),
    (r"runs no 32-bit programs", lambda: host.has_file("/proc/sys/abi/vsyscall32")),
    # Hardware.
    (r"needs two CPUs", has_two_cpus),
    (r"\bPMU\b|perf stat -e instructions", host.has_pmu),
    (r"needs energy counters", host.has_energy_counters),
    (r"needs sensors", host.has_sensors),
    (r"needs x86_adapt", host.has_knobs),
    (r"needs an NVIDIA GPU", host.has_nvidia_gpu),
    (r"needs a machine without a GPU", lambda: not host.has_file("/proc/driver/nvidia/gpus/*")),
    (r"needs an AMD GPU", host.has_amd_gpu),
    (r"needs a machine without ROCm", lambda: not host.has_file("/opt/rocm*")),
    (r"needs a vector engine", host.has_vector_engine),
    (r"needs a machine without VEOS", lambda: not host.has_file("/opt/nec/ve/veos")),
    # Software that Debian 12 lacks.
    (r"needs the library cupti", lambda: host.has_library("cupti")),
    (r"needs a CUPTI that tells of fatal errors",
     lambda: succeeds("grep", "-q", "STATE_FATAL", "/usr/local/cuda/include/cupti_callbacks.h")),
    (r"needs nvcc", lambda: shutil.which("nvcc")),
    (r"needs hipcc", lambda: shutil.which("hipcc")),
    (r"needs ncc", lambda: shutil.which("ncc")),
    (r"no Python 3.12", has_new_python),
    (r"needs an MPI with the standard ABI", lambda: shutil.which("mpicc_abi")),
]


def is_expected(reason):
    return any(re.search(pattern, reason) and not is_present()
               for pattern, is_present in PRESENT_IF)
