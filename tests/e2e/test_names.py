"""Functions, lines and parallel regions, whatever the compiler and its options."""
import re
import shutil
import subprocess
from collections import Counter
from pathlib import Path

import pytest

from harness import PROGRAMS, line_of
from host import needs_library
from reports import analysis

TAIL_CALLS = "-foptimize-sibling-calls"
OPTIONS = ["-O0", "-O2", "-O2 -g1", "-O0 -g1 -no-pie -fno-pie",
           "-O2 -gdwarf-4 -gz -fuse-ld=gold -ffunction-sections -Wl,--gc-sections",
           "-O2 -gdwarf-5 -gsplit-dwarf -no-pie -fno-pie", "-O2 -flto",
           "-O2 -gdwarf-4 -gsplit-dwarf -fuse-ld=lld -ffunction-sections -Wl,--gc-sections",
           "-O2 separate"]

# Each function with the marks of its definition and of its hot line, and each region's holder.
CXX = ("same_names.cpp", [
    ("pressure()::{lambda}::operator()", "first lambda", "first lambda"),
    ("velocity(int)::{lambda}::operator()", "second lambda", "second lambda"),
    ("velocity(int)::Local::run(unsigned long) const", "local class", "in local class"),
    ("(anonymous namespace)::hidden(double const*, long&)", "hidden", "in hidden"),
    ("mesh::Grid::sweep()", "sweep", "in sweep"),
    ("relax(int)", "relax", "in relax"),
    ("void stage<1>()", "stage", "in stage"),
    ("void stage<2>()", "stage", "in stage"),
], {"region of sweep": "sweep", "region of relax": "relax", "region of stage": "stage"})
FORTRAN = ("same_names_fortran.f90", [
    ("grid::sweep", "sweep", "in sweep"),
    ("grid::sweep::step", "step of sweep", "in step of sweep"),
    ("relax", "relax", "in relax"),
    ("relax::step", "step of relax", "in step of relax"),
    ("solver", "solver", "in solver"),
], {"region of sweep": "sweep", "region of step": "step", "region of solver": "solver"})


def needs_program(name):
    return shutil.which(name) or pytest.skip(f"{name} is not installed")


def build(box, name, compiler, *flags):
    needs_program(compiler)
    for linker in re.findall(r"-fuse-ld=(\w+)", " ".join(flags)):
        needs_program(f"ld.{linker}")
    if compiler.endswith("-19"):
        # Debian installs only one version of the runtime at a time.
        flags += tuple(f"-L{path.parent}" for path in Path("/usr/lib").glob("llvm-*/lib/libomp.so"))
        flags += ("-fuse-ld=gold",) * ("-flto" in flags)
    return box.compile(name, *flags, compiler=compiler)


def with_separate_debug_file(box, program):
    for command in (["--only-keep-debug", program, "program.debug"],
                    ["--strip-all", "--add-gnu-debuglink=program.debug", program, "program"]):
        subprocess.run(["objcopy", *command], cwd=box.folder, check=True)
    return box.folder / "program"


def bare(name):
    """Without template arguments, parameters and what encloses it."""
    return re.split("::| ", re.sub(r"<.*>|(?<!operator)\([^()]*\)( const)?", "", name))[-1]


def hot(stacks):
    """The innermost frames of the program, without the odd sample between its loops."""
    counts = Counter(stack[-1] for stack in stacks
                     if not re.search("cpu_time_us|clock_gettime|<kernel>", " ".join(stack.names)))
    return {frame for frame, count in counts.items() if count >= 5}


@pytest.mark.parametrize("options", OPTIONS)
@pytest.mark.parametrize("compiler", ["g++", "clang++", "clang++-19", "gfortran"])
def test_same_report_from_every_build(box, compiler, options):
    source, functions, regions = FORTRAN if compiler == "gfortran" else CXX
    flags = options.replace("separate", "").split()
    program = build(box, Path(source).stem, compiler, "-fopenmp", TAIL_CALLS, *flags)
    if "separate" in options:
        program = with_separate_debug_file(box, program)
    assert box.run(box.launcher, "-o", "trace", program, env={"KMP_BLOCKTIME": 0}).status == 0
    found = analysis(box)
    own = {table: [row for row in found[table] if row["file"] == str(PROGRAMS / source)]
           for table in ("functions", "lines")}

    assert not [row for row in found["functions"] if re.search(r"\._?omp[._]", row["name"])]
    # With -g1, an inlined function has only its own name, and perhaps no line of definition.
    shown = bare if "-g1" in flags else str
    assert {(shown(row["function"]), row["line"]) for row in own["lines"]} >= {
        (shown(name), line_of(source, line)) for name, _, line in functions}
    assert all(row["line"] for row in own["functions"])
    if "-g1" not in flags:
        rows = Counter((row["name"], row["line"]) for row in own["functions"])
        names = {name for name, _, _ in functions}
        assert {key: count for key, count in rows.items() if key[0] in names} == {
            (name, line_of(source, definition)): 1 for name, definition, _ in functions}
    assert {(row["name"], bare(row["function"])) for row in found["openmp"]["regions"]} == {
        (f"!$omp parallel @{source}:{line_of(source, mark)}", holder)
        for mark, holder in regions.items()}


@pytest.mark.parametrize("compiler", ["g++", "clang++", "clang++-19"])
@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_holder_is_above_and_below_its_region(box, launch, compiler, level):
    trace = launch(build(box, "same_names", compiler, level, TAIL_CALLS)).trace
    directive, body = (line_of("same_names.cpp", f"{mark} sweep") for mark in ("region of", "in"))
    region = f"!$omp parallel @same_names.cpp:{directive}"
    stacks = [stack for stack in trace.samples_in(region)
              if stack[-1].line == body and stack[-1].name != "<kernel>"]
    assert {tuple(stack.names[-4:]) for stack in stacks} == {
        ("main", "mesh::Grid::sweep()", region, "mesh::Grid::sweep()")}
    assert {stack[-3].line for stack in stacks} == {directive}
    assert [each.name for each in trace.definitions.regions].count("mesh::Grid::sweep()") == 1


@pytest.mark.parametrize("compiler", ["g++", "clang++", "clang++-19"])
def test_bodies_without_debug_information(box, launch, compiler):
    trace = launch(build(box, "same_names", compiler, "-O2", "-g0", TAIL_CALLS)).trace
    assert {frame.name for frame in hot(trace.samples)} >= {
        "mesh::Grid::sweep()", "void stage<1>()", "void stage<2>()"}
    assert trace.samples_in("main", "mesh::Grid::sweep()", "!$omp parallel @mesh::Grid::sweep()")


@pytest.mark.parametrize("compiler", ["g++", "clang++"])
@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_lambdas_of_one_line_stay_apart(box, launch, compiler, level):
    trace = launch(build(box, "lambdas", compiler, level)).trace
    assert {(frame.name, frame.line) for frame in hot(trace.samples_in("main"))} == {
        (f"{holder}()::{{lambda}}::operator(){number}", line_of("lambdas.cpp", holder))
        for holder in ("pressure", "velocity") for number in ("", " #2")}
    callers = {stack[-2].name for stack in trace.samples if "::operator()" in stack[-1].name}
    assert len(callers) == 4


def test_static_functions_of_one_name_without_debug_information(box, launch):
    (box.folder / "other.c").write_text(f'#include "{PROGRAMS}/namesakes.c"\n')
    trace = launch(box.compile("namesakes", "-g0", str(box.folder / "other.c"))).trace
    assert sorted(each.source_file for each in trace.definitions.regions
                  if each.name == "helper") == ["namesakes.c", "other.c"]


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
@pytest.mark.parametrize("linker", ["bfd", "gold", "lld"])
@pytest.mark.parametrize("option", ["-ffunction-sections", "-gdwarf-4"])
def test_discarded_code_gets_no_samples(box, launch, compiler, linker, option):
    program = build(box, "discarded", compiler, "-O2", option, f"-fuse-ld={linker}",
                    "-Wl,--gc-sections")
    trace = launch(program).trace
    found = {(frame.name, frame.line) for frame in hot(trace.samples_in("main"))}
    burn = line_of("discarded.c", "burn")
    assert found - {("main", burn - 1)} == {("main", burn)}
    assert [each.begin_line_number for each in trace.definitions.regions
            if each.name == "main"] == [line_of("discarded.c", "main")]


def assert_inlined_frames(trace):
    stacks = trace.samples_in("main", "outer", "middle", "inner")
    assert {(frame.name, frame.line) for frame in hot(stacks)} == {
        ("inner", line_of("inlined.c", "burn"))}
    assert {stack.frame("main").line for stack in stacks} == {line_of("inlined.c", "call outer")}


def pack_with_zstd(box, path):
    needs_library("libzstd")
    if subprocess.run(["objcopy", "--compress-debug-sections=zstd", path]).returncode:
        pytest.skip("objcopy lacks zstd")


@pytest.mark.parametrize("split", [False, True])
def test_zstd_sections(box, launch, split):
    flags = ["-O2", "-g"] + ["-gsplit-dwarf"] * split
    subprocess.run(["gcc", *flags, "-fno-optimize-sibling-calls", PROGRAMS / "inlined.c", "-o",
                    "program"], cwd=box.folder, check=True)
    for path in box.folder.glob("program*"):
        pack_with_zstd(box, path)
    assert_inlined_frames(launch("./program").trace)


@pytest.mark.parametrize("layout", ["-fno-function-sections", "-ffunction-sections"])
@pytest.mark.parametrize("compiler, version, packer", [
    ("gcc", 4, "dwp"), ("gcc", 5, "llvm-dwp"), ("clang", 4, "llvm-dwp"), ("clang", 5, "llvm-dwp")])
def test_dwarf_package(box, launch, compiler, version, packer, layout):
    def run(*command):
        subprocess.run([needs_program(command[0]), *command[1:]], cwd=box.folder, check=True)
    # The first unit moves everything of the second from the start of its section.
    run(compiler, "-O2", f"-gdwarf-{version}", "-gsplit-dwarf", "-fno-optimize-sibling-calls",
        layout, "-c", PROGRAMS / "namesakes.c", PROGRAMS / "inlined.c")
    run(compiler, "namesakes.o", "inlined.o", "-o", "program")
    run(packer, "namesakes.dwo", "inlined.dwo", "-o", "program.dwp")
    for path in box.folder.glob("*.dwo"):
        path.unlink()
    assert_inlined_frames(launch("./program").trace)
