"""conda-forge's oldest and newest gcc, libgomp and LLVM runtime."""
import re
import shutil
import subprocess
from collections import Counter

import pytest

from harness import ROOT
from machines import PLATFORMS
from reports import analysis, faults
from test_openmp import TWO_THREADS, construct

each_age = pytest.mark.parametrize("age", ["oldest", "newest"])
# Why each of the other entry points has no wrapper. docs/recording.md says what is then missing.
PASSED_OVER = {
    "The region of the loop or sections spans these": r"GOMP_(loop_\w+|sections)_next",
    "These spin inside a loop's region, where samples show it": r"GOMP_doacross_(ull_)?(post|wait)",
    "These neither wait nor start work": (
        r"GOMP_(alloc|free|add_alloc|is_alloc|error|warning|interop|cancellation_point|taskyield"
        r"|scope_start|task_reduction_remap|taskgroup_reduction_(un)?register"
        r"|taskwait_depend_nowait)"),
    "Its barrier follows one that is recorded": r"GOMP_workshare_task_reduction_unregister",
    "gcc's offloading and teams have no regions": r"GOMP_(target\w*|teams\w*|offload_\w+)",
    "These are for plugins and OpenACC": r"(GOMP_PLUGIN|GOACC|acc)_\w+",
    "Of OpenMP's own functions, only those that take a lock can wait": (
        r"omp_(?!(set|unset|test)_(nest_)?lock)\w+"),
    "OMPT reports these": r"__kmpc_fork_teams|__kmpc_(end_)?serialized_parallel",
    "These only ask": r"__kmpc_(in_parallel|ok_to_fork)",
}


def prefix(age):
    return PLATFORMS / f"runtimes-{age}/conda"


def functions(library):
    listing = subprocess.check_output(["nm", "-D", "--defined-only", library], text=True)
    return set(re.findall(r" [Ti] (\w+)", listing))


def unknown(names, library):
    return {name for name in names - functions(library)
            if not any(re.fullmatch(pattern, name) for pattern in PASSED_OVER.values())}


@each_age
def test_each_entry_point_of_libgomp_is_known(box, age):
    names = functions(prefix(age) / "lib/libgomp.so.1.0.0")
    assert "GOMP_parallel" in names
    assert unknown(names | {"GOMP_new"}, box.library) == {"GOMP_new"}


@each_age
def test_each_way_to_fork_on_llvms_runtime_is_known(box, age):
    """All else reaches the tool through OMPT."""
    names = {name for name in functions(prefix(age) / "lib/libomp.so")
             if re.match(r"(GOMP|__kmpc)_.*(fork|parallel)", name)}
    assert "__kmpc_fork_call" in names and not unknown(names, box.library)


def toolchain(box, age, family):
    """The compiler and the environment. Other users may be locked out of the source tree."""
    file, name = {"gcc": ("libgomp.so.1.0.0", "libgomp.so.1"),
                  "clang": ("libomp.so", "libomp.so.5")}[family]
    shutil.copy(prefix(age) / "lib" / file, box.folder / name)
    [gcc, *_] = sorted(prefix(age).glob("bin/x86_64-conda*-gcc"))
    return str(gcc) if family == "gcc" else "clang", TWO_THREADS | {"LD_LIBRARY_PATH": box.folder}


@each_age
@pytest.mark.parametrize("family", ["gcc", "clang"])
def test_the_tutorials_finding(box, launch, age, family):
    compiler, env = toolchain(box, age, family)
    box.machine.compile([compiler, "-O2", "-g", "-fopenmp", ROOT / "examples/imbalance.c", "-o",
                         "imbalance", "-Wl,--enable-new-dtags"], box.folder)
    assert f"=> {box.folder}/lib" in box.run("ldd", "./imbalance", env=env).stdout
    assert len(launch("./imbalance", env=env).trace.regions("!$omp parallel")) == 8
    finding = faults(analysis(box))[0]
    assert (finding["kind"], finding["line"]) == ("load_imbalance", 56)


@pytest.mark.parametrize("family", ["gcc", "clang"])
def test_the_newest_shows_the_constructs_that_debians_does(box, launch, family):
    def count(name, compiler, env):
        program = box.compile("omp_constructs", "-O2", "-Wl,--enable-new-dtags",
                              "-Wl,-Bstatic,-latomic,-Bdynamic", compiler=compiler)
        trace = launch(program, env=env, options={"output-trace": name}).trace
        names = Counter(construct(region.name) for region in trace.regions("!$omp"))
        # Only the newest libgomp is told which kind a barrier is.
        names["barrier"] += names.pop("implicit barrier")
        return {name: names[name] for name in ("parallel", "barrier", "critical", "single",
                                               "sections", "ordered", "taskwait", "taskgroup")}
    expected = count("debian", family, TWO_THREADS)
    assert all(expected.values())
    assert count("newest", *toolchain(box, "newest", family)) == expected
