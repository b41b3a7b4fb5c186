"""The bytes of whole programs, against strace's and against fio's own."""
import json
import os
import re
import shutil
from collections import Counter

import pytest

READS = "read pread64 readv preadv preadv2 recvfrom recvmsg".split()
WRITES = "write pwrite64 writev pwritev pwritev2 sendto sendmsg".split()
# The places of the source and the target among the call's descriptors.
COPIES = {"sendfile": (1, 0), "copy_file_range": (0, 1), "splice": (0, 1)}
# What the dynamic loader reads.
LOADED = re.compile(r".*\.so(\.\d+)*")

SQL = """create table t(a, b); create index i on t(b);
with recursive n(x) as (select 1 union all select x + 1 from n where x < 5000)
insert into t select x, printf('%050d', x * 7919 % 5003) from n;
delete from t where a % 3 = 0; vacuum; select count(*) from t;"""
PYTHON = """import json, shutil, zipfile
with open("list", "w") as file: json.dump(list(range(30000)), file)
shutil.copyfile("input/large", "copy")
with zipfile.ZipFile("zip", "w") as archive: archive.write("list")
print(len(json.load(open("list"))))"""
COMMANDS = {
    "c": ("io_streams", "gcc"),
    "c++": ("io_fstream", "g++"),
    "c++ unsynchronised": ("io_fstream", "g++", "alone"),
    "fortran": ("io_units", "gfortran"),
    "cp": ["cp", "-r", "--reflink=never", "input", "copy"],
    "cp in the kernel": ["cp", "input/large", "copy"],
    "tar": ["tar", "-cvf", "archive", "input"],
    "dd": ["dd", "if=input/large", "of=copy", "ibs=777", "obs=1000", "skip=3", "status=none"],
    "sqlite3": ["sqlite3", "database", SQL],
    "python3": ["python3", "-B", "-c", PYTHON],
}


def comparable(totals):
    """Pipes and temporary files have another name in each run."""
    result = Counter()
    for (path, mode), size in totals.items():
        if size and not LOADED.fullmatch(path):
            result[re.sub(r"\[\d+\]|#\d+|etilqs_\w+|(?<=^/proc/)\d+", "N", path), mode] += size
    return result


def bytes_in_strace(logs):
    totals = Counter()
    for line in (line for log in logs for line in log.read_text().splitlines()):
        if match := re.fullmatch(r"(\w+)\((.*)\) += (\d+)", line):
            name, paths, size = match[1], re.findall(r"\d+<(.*?)>", match[2]), int(match[3])
            if name in COPIES:
                source, target = COPIES[name]
                totals.update({(paths[source], "read"): size, (paths[target], "write"): size})
            else:
                totals[paths[0], "read" if name in READS else "write"] += size
    return comparable(totals)


def bytes_in_trace(trace):
    return comparable({(path, mode): size for path, file in trace.files.items() for mode, size in
                       (("read", file.bytes_read), ("write", file.bytes_written))})


def reset(folder):
    for path in folder.iterdir():
        shutil.rmtree(path) if path.is_dir() else path.unlink()
    (folder / "input").mkdir()
    for name, size in {"large": 1_234_567, "small": 11, "empty": 0}.items():
        (folder / "input" / name).write_bytes(b"x" * size)


@pytest.mark.parametrize("name", COMMANDS)
def test_bytes_equal_those_of_strace(box, record, name):
    command = COMMANDS[name]
    if isinstance(command, tuple):
        source, compiler, *arguments = command
        command = [box.compile(source, "-O2", "-D_FORTIFY_SOURCE=2", compiler=compiler), *arguments]
    reset(box.folder)
    calls = ",".join([*READS, *WRITES, *COPIES])
    assert box.run("strace", "-ff", "-y", "-s0", "-e", calls, "-o", "log", *command).status == 0
    expected = bytes_in_strace(box.folder.glob("log.*"))
    assert any(path.startswith(str(box.folder)) for path, _ in expected)
    reset(box.folder)
    assert bytes_in_trace(record(*command).trace) == expected


@pytest.mark.parametrize("engine", ["sync", "psync", "pvsync2", "posixaio"])
def test_bytes_equal_those_of_fio(box, record, engine):
    data = box.folder / "data"
    data.write_bytes(os.urandom(2 << 20))
    data.chmod(0o666)
    trace = record("fio", "--name=job", "--filename=data", f"--ioengine={engine}", "--rw=randrw",
                   "--bsrange=1k-16k", "--iodepth=8", "--output-format=json", "--output=report",
                   "--clocksource=clock_gettime").trace
    report = (box.folder / "report").read_text()
    [job] = json.loads(report[report.index("{"):])["jobs"]
    file = trace.files[str(data)]
    assert file.reads and file.writes
    assert (file.reads, file.bytes_read, file.writes, file.bytes_written) == tuple(
        job[mode][total] for mode in ("read", "write") for total in ("total_ios", "io_bytes"))
