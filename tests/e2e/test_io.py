"""File I/O."""
import errno
import re
import subprocess
from collections import defaultdict

import pytest
from otf2 import RegionRole

from harness import PROGRAMS, ROOT, line_of
from traces import File, Operation

FORTIFIED = "-O2", "-D_FORTIFY_SOURCE=2"


def output_of(*command):
    return subprocess.check_output(command, text=True)


def moved(trace, folder):
    """Bytes read and written, for the files in a folder that have any."""
    return {path.removeprefix(f"{folder}/"): (file.bytes_read, file.bytes_written)
            for path, file in trace.files.items()
            if path.startswith(f"{folder}/") and file.bytes_read + file.bytes_written}


def calls_on(trace, path, name):
    calls = [call for call in trace.regions(name)
             if any(operation.file == str(path) for operation in call.operations)]
    return sorted(calls, key=lambda call: call.start)


@pytest.fixture(scope="module")
def wrapped(installation):
    """The library's exports that preload/io defines."""
    library = installation.machine.copy_of(installation.library)
    exports = re.findall(r"(\w+) T (\w+)", output_of("nm", "-D", library))
    # With the places that inlined code was called from.
    _, *places = re.split(r"^0x\w+\n", flags=re.M, string=output_of(
        "addr2line", "-ai", "-e", library, *(address for address, _ in exports)))
    found = {name for (_, name), place in zip(exports, places) if "preload/io/" in place}
    assert {"open", "mmap", "vdprintf"} <= found
    return found | {"dprintf", "__dprintf_chk"}  # These are assembly, which has no lines.


def test_open_read_write_close(box, record):
    result = record(box.compile("file_io"))
    trace = result.trace
    assert result.stdout == "ok\n"
    assert trace.files[str(box.folder / "data")] == File(
        opens=2, closes=2, reads=4, writes=10, bytes_read=10000, bytes_written=10000)
    # Standard output was inherited, not opened.
    assert File(writes=1, bytes_written=3) in trace.files.values()
    assert "POSIX" in [paradigm.identification for paradigm in trace.definitions.io_paradigms]

    calls = [region for region in trace.threads[0].instances if region.role == RegionRole.FILE_IO]
    assert [call.name for call in calls] == [
        "open", *["write"] * 10, "close", "open", *["read"] * 4, "close", "open", "write"]
    writes = calls[1:11]
    assert {write.stack[-1].line for write in writes} == {line_of("file_io.c", "write")}
    assert [write.attributes["offset"] for write in writes] == list(range(0, 10000, 1000))
    assert calls[-2].attributes["errno"] == errno.ENOENT
    assert calls[-2].attributes["path"].endswith("absent")


def test_many_calls_through_a_small_ring(record):
    trace = record("dd", "if=/dev/zero", "of=/dev/null", "bs=1", "count=200000", "status=none",
                   options={"ringbuf-size": 8, "detail": "full"}).trace
    assert trace.properties["LO2S::LOST_EVENTS"] == "0"
    assert 400000 <= trace.counts["io_operations"] < 400010


def test_no_posix_io(box, record):
    trace = record(box.compile("file_io"), options={"no-posix-io": True}).trace
    assert trace.files == {} and not trace.regions("open")


def short_name(path, folder):
    if path.startswith("/"):
        return "." if path == str(folder) else path.removeprefix(f"{folder}/")
    return path.partition(":")[0]


def parse_claim(words, variant):
    attributes, operations = {}, []
    for word in words:
        if match := re.fullmatch(r"(\w+):(\w+):(\d+)/(\d+)(?:@(\d+)(\+?))?", word):
            mode, file, size, requested, start, grows = match.groups()
            offset = start and int(start) + (variant * int(size) if grows else 0)
            operations.append(Operation(file, mode, int(requested), offset, int(size)))
        else:
            attributes.update([word.split("=")])
    return attributes, operations


def test_every_call(box, record, wrapped):
    result = record(box.compile("io_every_call"))
    by_line = defaultdict(list)
    for call in result.trace.threads[0].instances:
        if (call.stack[-1].file or "").endswith("io_every_call.c"):
            by_line[call.stack[-1].line].append(call)
    symbols, regions = set(), set()
    for claim in result.stdout.splitlines():
        line, symbol, variant, error, name, *words = claim.split()
        symbols.add(symbol)
        if name == "-":
            continue
        regions.add(name)
        calls = by_line[int(line)]
        call = next((call for call in calls if call.name == name), None)
        assert call, claim
        calls.remove(call)
        attributes, operations = parse_claim(words, int(variant))
        assert call.attributes.get("errno", 0) == int(error), claim
        assert {key: short_name(path, box.folder) for key, path in call.attributes.items()
                if key.endswith("path")} == attributes, claim
        for operation in call.operations:
            operation.file = short_name(operation.file, box.folder)
            # From glibc 2.37 on, nothing tells beforehand how much dprintf will write.
            if "dprintf" in symbol and not operation.requested:
                operation.requested = operation.moved
        assert call.operations == operations, claim
    places = box.run(box.compile("finds_symbols", "-lrt", "-lutil"), *wrapped).stdout
    lacking = set(re.findall(r"^(\w+) none$", places, re.M))
    # sync would wait for every file system of the machine.
    assert wrapped - symbols == {"sync"} | lacking
    rows = re.findall(r"X\((\w+), [A-Z_]+\)", (ROOT / "protocol/io_calls.h").read_text())
    assert set(rows) - regions - lacking == {"sync"}


def test_no_variant_in_libc_is_missed(wrapped):
    def stem(name):
        return re.sub(r"^(__|_IO_)|(_2|_chk)$|64", "", name)

    libc = output_of("gcc", "-print-file-name=libc.so.6").strip()
    # Programs can link only to the default version of a name.
    exported = re.findall(r" [TWi] (\w+)@@GLIBC_2", output_of("nm", "-D", libc))
    stems = set(map(stem, wrapped))
    assert {name for name in exported if stem(name) in stems} == wrapped


def test_open_variants(box, record):
    name, written, read = re.search(r"// trace: (\S+) has (\d+) bytes written and (\d+) bytes",
                                    (PROGRAMS / "open_variants.c").read_text()).groups()
    trace = record(box.compile("open_variants")).trace
    assert moved(trace, box.folder) == {name: (int(read), int(written))}
    assert [call.attributes["offset"] for call in trace.regions("pwrite")] == [
        5 << 30, (5 << 30) + 4]


def test_streams(box, record):
    trace = record(box.compile("io_streams", *FORTIFIED)).trace
    assert moved(trace, box.folder) == {
        "text": (130000, 130000), "wide": (8, 8), "log": (0, 4), "reopened": (0, 6),
        "direct": (0, 6), "unflushed": (0, 8)}
    for name in "log", "reopened":
        file = trace.files[str(box.folder / name)]
        assert (file.opens, file.closes) == (1, 1)
    assert [(file.bytes_read, file.bytes_written) for name, file in trace.files.items()
            if name.startswith("pipe:")] == [(6, 6)]
    assert "stdio" not in trace.properties.get("LO2S::NOTES", "")


@pytest.mark.parametrize("source, marks", [
    ("io_streams.c", {"write": "fprintf", "read": "fgets"}),
    ("io_fstream.cpp", {"write": "insert", "read": "getline"}),
    ("io_units.f90", {"write": "write", "read": "read"})])
def test_buffered_calls_have_the_users_line(box, launch, source, marks):
    name, suffix = source.split(".")
    compiler = {"c": "gcc", "cpp": "g++", "f90": "gfortran"}[suffix]
    trace = launch(box.compile(name, *FORTIFIED, compiler=compiler)).trace
    for region, mark in marks.items():
        place = calls_on(trace, box.folder / "text", region)[0].stack[-1]
        assert (place.file, place.line) == (str(PROGRAMS / source), line_of(source, mark))


def test_stdio_that_another_tool_has_hooked(box):
    program = box.compile("io_streams", *FORTIFIED)
    tools = f"{box.library} {program.parent}/libio_streams.so"
    result = box.run(program, env={"LD_PRELOAD": tools, "LO2S_OUTPUT_TRACE": "trace"})
    trace = box.trace()
    assert result.status == 0 and "bytes moved by stdio are missing" in result.stderr
    assert trace.files[str(box.folder / "text")] == File(opens=2, closes=2)
    assert moved(trace, box.folder) == {"direct": (0, 6)}
    assert (box.folder / "direct").read_text() == "2.5 7\n"


def test_handles(box, record):
    with open(box.folder / "inherited", "wb", buffering=0) as inherited:
        inherited.write(b"before")
        result = record(box.compile("io_handles"), stdin=inherited)
    trace, step = result.trace, "d" * 200 + "/"
    written = {name: size for name, (_, size) in moved(trace, box.folder).items()}
    temporary = [written.pop(name) for name in list(written) if name.startswith("#")]
    assert temporary == ([6] if result.stdout == "with O_TMPFILE\n" else [])
    assert written == {
        "inherited": 2, "shared": 80, "kept": 3, "redirected": 14, "left": 300, "right": 300,
        "new\nline \\xff": 1, step * 30 + "deep": 1, step * 29 + "at": 7, "back": 1}
    assert trace.files["/memfd:memory"].bytes_written == 5
    assert trace.files[str(box.folder / "left")] == File(300, 300, 0, 300, 0, 300)
    offsets = {name: [call.attributes["offset"]
                      for call in calls_on(trace, box.folder / name, "write")]
               for name in ("inherited", "shared", "redirected")}
    assert offsets == {"inherited": [6], "shared": [0, 0, 10, 20, 30, 40, 50, 60],
                       "redirected": [0, 10]}


def test_many_distinct_files(box, launch):
    trace = launch(box.compile("io_many_files"), 2000, ".").trace
    assert trace.files == {str(box.folder / str(n)): File(opens=1, closes=1) for n in range(2000)}
