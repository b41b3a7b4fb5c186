"""An installation that has been moved."""
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from harness import ROOT

COMMANDS = "lo2s-run", "lo2s-report", "lo2s-merge"


@pytest.fixture(scope="module")
def build(pytestconfig):
    return Path(pytestconfig.getoption("build_dir"))


@pytest.fixture(scope="module")
def prefix(build, public_folder):
    first = public_folder / "first-prefix"
    subprocess.run(["cmake", "--install", build, "--prefix", first], check=True)
    moved = first.rename(public_folder / "moved-prefix")
    yield moved
    shutil.rmtree(moved)


def output_of(box, *command, **keywords):
    result = box.run(*command, **keywords)
    assert (result.status, result.stderr) == (0, "")
    return result.stdout


def long_options(text):
    return set(re.findall(r"--(?:\[no-\])?([a-z][a-z0-9-]+)", text))


def test_all_programs_are_installed(build, prefix):
    built = {file.name for file in build.glob("bin/lo2s*")}
    assert set(os.listdir(prefix / "bin")) == built >= {
        *COMMANDS, "lo2s", "lo2s-writer", "lo2s-plugin-host", "lo2s-nec-reader"}


def test_only_our_libraries_are_installed_and_need_no_vendors(box, prefix):
    features = output_of(box, prefix / "bin/lo2s-run", "--version").split()
    expected = {"lib/liblo2s_preload.so", "lib/liblo2s_rocprofiler.so"}
    expected |= {name for feature, name in (("+cupti", "lib/liblo2s_cupti.so"),
                                            ("+ompt", "lib/lo2s/libomp_alias.so"))
                 if feature in features}
    assert {str(file.relative_to(prefix)) for file in prefix.rglob("*.so*")} == expected
    for name in expected:
        dynamic = output_of(box, "readelf", "--dynamic", prefix / name)
        needed = re.findall(r"\((?:NEEDED|RPATH|RUNPATH)\).*\[(.*)\]", dynamic)
        assert all(re.match(r"(libc|libdl|libpthread)\.so|ld", each) for each in needed), name


@pytest.mark.parametrize("mode", ["launcher", "preload"])
def test_moved_installation_records_and_reports(box, prefix, mode):
    subprocess.run(["gcc", "-O2", "-g", "-fopenmp", "-o", box.folder / "imbalance",
                    ROOT / "examples/imbalance.c"], check=True)
    launcher = [prefix / "bin/lo2s"] if mode == "launcher" else []
    env = {"LO2S_OUTPUT_TRACE": "trace", "OMP_NUM_THREADS": 2}
    if not launcher:
        env["LD_PRELOAD"] = prefix / "lib/liblo2s_preload.so"
    assert box.run(*launcher, "./imbalance", env=env).status == 0
    box.trace()
    report = output_of(box, prefix / "bin/lo2s-report", "trace")
    assert "parallel region\n" in report and "imbalance.c:56" in report
    assert "mandelbrot.pgm" in report


@pytest.mark.parametrize("is_installed", [True, False])
def test_the_tutorials_first_commands(box, build, prefix, is_installed):
    tutorial = (ROOT / "docs/tutorial.md").read_text()
    commands = re.findall(r"^\$ (.*)", tutorial.partition("\n$ lo2s-run ")[0], re.M)
    folder = prefix if is_installed else build.resolve()
    subprocess.run(["sh", "-ec", "\n".join(commands)], cwd=box.folder, check=True,
                   env={"PATH": f"{folder}/bin:/usr/bin:/bin"})
    assert (box.folder / "imbalance").exists()


@pytest.mark.parametrize("command", COMMANDS)
def test_man_page_renders_and_lists_every_option(box, prefix, command):
    page = output_of(box, "man", "--warnings=w", command,
                     env={"MANPATH": prefix / "share/man", "MANWIDTH": 80})
    headings = "\n".join(re.findall(r"^ {7}-.*", page.partition("\nOPTIONS\n")[2], re.M))
    rows = re.findall(r"^ {2,6}-.*?(?=  |$)", output_of(box, prefix / "bin" / command, "-h"), re.M)
    assert long_options(headings) >= long_options("\n".join(rows)) > {"help"}
    assert "@" not in page


@pytest.mark.parametrize("line, expected", [
    ("lo2s-run --output-", ["--output-trace", "--output-link"]),
    ("lo2s -q -o x --no-op", ["--no-openmp"]),
    ("lo2s-run --dwarf ", ["none", "local", "full"]),
    ("lo2s-run --accel ", ["nvidia", "amd", "nec", "openmp"]),
    ("lo2s-run --dwarf = l", ["local"]),
    ("lo2s-run --unwind = fp -k mono", ["monotonic-raw", "monotonic"]),
    ("lo2s-run -o fol", ["folder"]),
    ("lo2s-run -F 99 lo2s-rep", ["lo2s-report"]),
    ("lo2s-run true --outp", []),
    ("lo2s-report --base", ["--baseline"]),
    ("lo2s-report -f h", ["html"]),
    ("lo2s-merge --ou", ["--output"]),
])
def test_completion(box, prefix, line, expected):
    (box.folder / "folder").mkdir()
    script = """source "$0/$1"; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1))
        [[ $(complete -p "$1") =~ -F\\ ([a-z0-9_]+) ]] && "${BASH_REMATCH[1]}" "$1"
        echo "${COMPREPLY[@]}" """
    offered = output_of(box, "bash", "-c", script, prefix / "share/bash-completion/completions",
                        *line.split(" "), env={"PATH": f"{prefix}/bin:/usr/bin:/bin"})
    assert set(offered.split()) == set(expected)


def test_pkg_config_finds_the_header_and_the_library(box, prefix):
    (box.folder / "app.c").write_text(
        '#include <lo2s.h>\nint main(void) { lo2s_region_begin("mine"); lo2s_region_end(); }\n')
    script = """cc -Werror app.c $(pkg-config --cflags --libs lo2s) &&
        LD_PRELOAD=$(pkg-config --variable=preload lo2s) ./a.out"""
    env = {"PKG_CONFIG_PATH": prefix / "lib/pkgconfig", "LO2S_OUTPUT_TRACE": "trace"}
    assert box.run("sh", "-c", script, env=env).status == 0
    assert "mine" in output_of(box, prefix / "bin/lo2s-report", "trace")


@pytest.mark.parametrize("linked", [False, True])
def test_modulefile_finds_its_prefix(box, prefix, linked):
    modules = prefix / "share/modulefiles"
    if linked:
        [file] = modules.glob("lo2s/*")
        modules = box.folder / "site"
        (modules / "lo2s").mkdir(parents=True)
        (modules / "lo2s" / file.name).symlink_to(file)
    script = """source /usr/share/modules/init/bash; module use "$0"; module load lo2s
        command -v lo2s-run; man -w lo2s-report; module unload lo2s; ! command -v lo2s-run"""
    assert output_of(box, "bash", "-c", script, modules).split() == [
        f"{prefix}/bin/lo2s-run", f"{prefix}/share/man/man1/lo2s-report.1"]
