"""Runs one command under one tool, as an ordinary user, and measures it."""
import os
import pwd
import re
import shutil
import statistics
import subprocess
import tempfile
import time
from dataclasses import dataclass, field
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
CORES = len(os.sched_getaffinity(0))
PEERS = {
    "plain": [],
    "uftrace": ["uftrace", "record", "--force", "-d", "trace"],
    "EZTrace": ["eztrace", "-o", "trace", "-t", "{module}"],
    "perf": ["perf", "record", "-q", "-F", "1000", "--call-graph", "dwarf", "--user-callchains",
             "-o", "trace"],
    "perf -a": ["perf", "record", "-q", "-a", "-e", "cpu-clock", "-F", "1000", "--switch-events",
                "--call-graph", "dwarf,8192", "-o", "trace"],
    "perf without stacks": ["perf", "record", "-q", "-F", "1000", "-o", "trace"],
}


class Invalid(Exception):
    """The run does not count."""


@dataclass
class Run:
    wall: float
    cpu: float
    memory: int  # Bytes, of the largest process.
    ended_at: float
    output: str
    events: int = 0  # These three are of our trace.
    samples: int = 0
    trace_bytes: int = 0

    @property
    def loop(self):
        """What the workload says that its own loop took."""
        return float(re.search(r"^seconds (\S+)", self.output, re.M)[1])


@dataclass
class Series:
    values: list = field(default_factory=list)
    failure: str = ""

    @property
    def median(self):
        return statistics.median(self.values)

    @property
    def spread(self):
        """Half the distance between the quartiles."""
        if len(self.values) < 2:
            return 0
        low, _, high = statistics.quantiles(self.values, method="inclusive")
        return (high - low) / 2


class Bench:
    def __init__(self, build, repeats):
        os.umask(0o022)
        self.repeats = repeats
        self.folder = Path(tempfile.mkdtemp(prefix="lo2s-bench-"))
        self.folder.chmod(0o777)
        for part in "bin", "lib":
            shutil.copytree(build / part, self.folder / part, symlinks=True)
        shutil.copy(build / "tests/unit/long_run", self.folder)
        self.launcher = self.folder / "bin/lo2s-run"
        self.trace = self.folder / "trace"
        self.user = {}
        if os.geteuid() == 0:
            nobody = pwd.getpwnam("nobody")
            self.user = dict(user=nobody.pw_uid, group=nobody.pw_gid, extra_groups=[])
        self.otf2_flags = subprocess.check_output(["pkg-config", "--cflags", "--libs", "otf2"],
                                                  text=True).split()
        self.checker = self.compile("../e2e/check_trace", ROOT / "base/memory.c",
                                    ROOT / "base/hash_map.c", "-D_GNU_SOURCE", *self.otf2_flags)

    def compile(self, name, *flags, compiler="gcc"):
        program = self.folder / f"{Path(name).name}-{compiler}"
        if not program.exists():
            subprocess.run([compiler, "-O2", "-g", "-pthread", "-fno-optimize-sibling-calls",
                            f"-I{ROOT}", ROOT / f"tests/bench/{name}.c", "-o", program, *flags],
                           check=True)
        return program

    def clear(self):
        for path in self.folder.glob("trace*"):
            shutil.rmtree(path) if path.is_dir() else path.unlink()

    def start(self, *command, **popen):
        return subprocess.Popen(list(map(str, command)), cwd=self.folder, stdin=subprocess.DEVNULL,
                                env={"PATH": "/usr/bin:/bin", "HOME": str(self.folder)},
                                **self.user, **popen)

    def execute(self, *command):
        with tempfile.TemporaryFile("w+", errors="replace") as output:
            start = time.perf_counter()
            process = self.start(*command, stdout=output, stderr=output)
            _, status, usage = os.wait4(process.pid, 0)
            wall, ended_at = time.perf_counter() - start, time.time()
            process.returncode = os.waitstatus_to_exitcode(status)
            output.seek(0)
            text = output.read()
        if process.returncode:
            raise Invalid(f"status {process.returncode}: {text[-200:].strip()}")
        return Run(wall, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024, ended_at, text)

    def check(self, run):
        """A run of ours counts only with a valid trace that has lost nothing."""
        anchor = self.trace / "traces.otf2"
        lost = re.search(r"LOST_EVENTS\s+Property value\s+(\d+)",
                         self.execute("otf2-print", "-I", anchor).output)
        if not lost or lost[1] != "0":
            raise Invalid(f"events were lost: {run.output.strip()}")
        counts = dict(map(str.split, self.execute(self.checker, anchor).output.splitlines()))
        run.events, run.samples = int(counts["events"]), int(counts["samples"])
        run.trace_bytes = sum(path.stat().st_size for path in self.trace.rglob("*")
                              if path.is_file())
        return run

    def run(self, tool, *command, module="posixio", options=()):
        self.clear()
        if tool == "lo2s":
            return self.check(self.execute(self.launcher, "-o", "trace", *options, "--", *command))
        return self.execute(*(word.format(module=module) for word in PEERS[tool]), *command)

    def interleave(self, tools, measure, repeats=1):
        """Calls measure(tool) for all tools in turn, so that drift hits them alike."""
        results = {tool: Series() for tool in tools}
        for _ in range(max(round(self.repeats * repeats), 1)):
            for tool, series in results.items():
                try:
                    series.values.append(measure(tool))
                except Invalid as reason:
                    series.failure = str(reason)
        return results


def writer_threads(job):
    """For each thread of the launcher's writer: its CPU time and how often it has run."""
    children = Path(f"/proc/{job.pid}/task/{job.pid}/children").read_text().split()
    [writer] = [pid for pid in children if Path(f"/proc/{pid}/comm").read_text() == "lo2s-writer\n"]
    fields = [(task / "schedstat").read_text().split()
              for task in sorted(Path(f"/proc/{writer}/task").iterdir())]
    return [(int(cpu) / 1e9, int(runs)) for cpu, _, runs in fields]


def observe_writer(bench, options, command, settle, seconds):
    """What the writer's threads use per second, and the finished run."""
    bench.clear()
    with bench.start(bench.launcher, "-o", "trace", *options, *command,
                     stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as job:
        time.sleep(settle)
        before = writer_threads(job)
        time.sleep(seconds)
        after = writer_threads(job)
        output = job.stdout.read()
    run = bench.execute("true")
    run.output = output
    return [((b[0] - a[0]) / seconds, (b[1] - a[1]) / seconds)
            for a, b in zip(before, after)], bench.check(run)
