"""Steers a recorded run step by step, and looks at the processes that belong to it."""
import os
import select
import subprocess
from contextlib import suppress
from pathlib import Path

from harness import TIMEOUT, wait_until

NORMAL_END = 7


class Run:
    """tests/programs/obedient.c, recorded and waiting for its first order."""

    def __init__(self, record, *command, **keywords):
        self.box = record.box
        self.job = record.start(*command or [self.box.compile("obedient")], bufsize=0,
                                stdin=subprocess.PIPE, stdout=subprocess.PIPE, **keywords)
        self.pid = int(self._answer())

    def _answer(self):
        assert select.select([self.job.process.stdout], [], [], TIMEOUT)[0], "timed out"
        return self.job.process.stdout.readline()

    def do(self, order):
        """Returns when the order is carried out, or the program has ended over it."""
        self.job.process.stdin.write(f"{order}\n".encode())
        self._answer()

    @property
    def writer(self):
        [pid] = [pid for pid, name in processes(self.box).items() if name == "lo2s-writer"]
        return pid

    def wait(self):
        """Waits for the writer too, which a fatal signal leaves behind without the launcher."""
        self.job.process.wait(TIMEOUT)
        wait_until(lambda: "lo2s-writer" not in processes(self.box).values())
        return self.job.wait()

    def end(self):
        self.job.process.stdin.close()
        result = self.job.wait()
        assert result.status == NORMAL_END
        return result


def processes(box):
    """The names of a test's living processes, by id. No other works in its folder."""
    found = {}
    for entry in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            if (entry / "cwd").samefile(box.folder):
                found[int(entry.name)] = (entry / "comm").read_text().strip()
    return found


def signal_each(pids, number):
    for pid in pids:
        with suppress(ProcessLookupError):
            os.kill(pid, number)


def recover(box, folder="trace"):
    result = box.run(box.launcher, "--recover", folder)
    assert result.status == 0, result.stderr
    result.trace = box.trace(folder)
    return result


def writes(trace):
    """How many of the program's "write" orders a trace holds, counted in calls."""
    file = trace.files.get("/dev/zero")
    return file.writes if file else 0


def lost(trace):
    return int(trace.properties["LO2S::LOST_EVENTS"])


def exit_status(trace):
    return trace.properties["LO2S::EXIT_STATUS"]
