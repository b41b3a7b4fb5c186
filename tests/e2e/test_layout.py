"""The source keeps the rules of docs/architecture.md: who may include whom, and no circles."""
import graphlib
import json
import os
import re
import subprocess
from pathlib import PurePath

from harness import ROOT

SHARED = ["base/", "protocol/", "options/", "otf2/"]
STAGES = ["preload/", "ompt/", "launcher/", "collectors/", "writer/", "report/", "merge/"]
WRITER_LIBRARIES = ["writer/spool/", "writer/symbols/", "writer/unwind/"]
# Beside its own folder and the public headers. The longest prefix that matches a file applies.
MAY_INCLUDE = {
    "base/": [],
    "protocol/": ["base/"],
    "options/": ["base/", "protocol/"],
    "otf2/": ["base/", "protocol/"],
    **dict.fromkeys(STAGES, SHARED),
    "ompt/": [*SHARED, "preload/"],
    **dict.fromkeys(WRITER_LIBRARIES, SHARED),
    "writer/unwind/": [*SHARED, "writer/symbols/"],
    "writer/drain/": [*SHARED, *WRITER_LIBRARIES],
    "writer/convert/": [*SHARED, *WRITER_LIBRARIES],
    "report/analysis/": SHARED,
    # Only a main wires stages together.
    "writer/main/": [*SHARED, "writer/", "collectors/"],
    "launcher/main.c": [*SHARED, "launcher/", "collectors/options.h"],
}
# Each file in arch/NAME/ is a part of another module.
ARCH_PARTS = {"base.h": "base/arch.h", "registers.h": "writer/unwind/arch.h",
              "kernel.bpf.h": "collectors/bpf_io/kernel.bpf.h",
              "unwind.c": "writer/unwind/processor.c", "references.c": "writer/symbols/arch.c",
              "assembly.c": "writer/symbols/instruction.c"}


def includes():
    graph, tops = {}, [*SHARED, *STAGES, "arch"]
    for file in (each for top in tops for each in (ROOT / top).rglob("*.[ch]")):
        name = str(file.relative_to(ROOT))
        name = ARCH_PARTS[file.name] if name.startswith("arch/") else name
        headers = re.findall(r'^#include "(?!arch/)(.*/.*)"', file.read_text(), re.M)
        graph.setdefault(name, []).extend(headers)
    return graph


def forbidden(graph):
    found = []
    for file, headers in graph.items():
        rule = max((prefix for prefix in MAY_INCLUDE if file.startswith(prefix)), key=len)
        allowed = (rule, "include/", *MAY_INCLUDE[rule])
        found += [f"{file} includes {name}" for name in headers if not name.startswith(allowed)]
    return found


def node(file, other):
    """The file's module, or its outermost folder that does not hold the other file too."""
    parts = PurePath(file).with_suffix("").parts
    shared = len(os.path.commonprefix([PurePath(file).parent.parts, PurePath(other).parent.parts]))
    return "/".join(parts[:shared + 1]) + ("/" if shared + 1 < len(parts) else "")


def circle(graph):
    """A circle among the modules and subfolders of any one folder, or None."""
    sorter = graphlib.TopologicalSorter()
    for file, needed in graph.items():
        for other in needed:
            if node(file, other) != node(other, file):
                sorter.add(node(file, other), node(other, file))
    try:
        sorter.prepare()
    except graphlib.CycleError as error:
        return error.args[1]
    return None


def calls(build):
    """For each source file, the others whose functions and variables its object file uses."""
    sources = {str(ROOT / name): name for name in includes()}
    defined, used = {}, {}
    for step in json.loads((build / "compile_commands.json").read_text()):
        path = step["file"]
        if path not in sources:
            continue
        output = re.search(r" -o (\S+)", step["command"])[1]
        listing = subprocess.check_output(["nm", "-gP", output], cwd=step["directory"], text=True)
        for symbol, kind in re.findall(r"^(\S+) (\w)", listing, re.M):
            if kind == "U":
                used.setdefault(sources[path], set()).add(symbol)
            else:
                defined.setdefault(symbol, set()).add(sources[path])
    # Only names within one stage count: the preloaded library also defines libc's.
    return {file: {other for symbol in symbols for other in defined.get(symbol, ())
                   if other.split("/")[0] == file.split("/")[0]} for file, symbols in used.items()}


def test_no_include_runs_against_the_data():
    graph = includes()
    assert sum(map(len, graph.values())) > 500
    assert not forbidden(graph)


def test_includes_form_no_circle():
    assert not circle(includes())


def test_calls_form_no_circle(pytestconfig):
    """Files that share one header could hide a circle from the test above."""
    graph = calls(ROOT / pytestconfig.getoption("--build-dir"))
    assert sum(map(len, graph.values())) > 500
    assert not circle(graph)


def test_the_rules_catch_what_they_forbid():
    assert forbidden({"collectors/perf/ring.c": ["writer/drain/drain.h"]})
    assert forbidden({"writer/drain/drain.c": ["writer/convert/convert.h"]})
    assert forbidden({"base/log.c": ["protocol/ring.h"]})
    assert circle({"base/a.c": ["base/b.h"], "base/b.c": ["base/a.h"]})
    assert circle({"x/a/1.c": ["x/b/2.h"], "x/b/3.c": ["x/a/4.h"]})
