"""A file system of a given size."""
import subprocess

import pytest

from harness import Recorder
from runs import Run


class SmallDisk:
    """A tmpfs in namespaces of its own. It starts commands there, as a box does."""

    def __init__(self, box, size, name="disk"):
        self._box, self.name = box, name
        self.launcher, self.library, self.compile = box.launcher, box.library, box.compile
        mount = f"mkdir {name} && mount -t tmpfs -o size={size} none {name} && echo mounted && cat"
        self._holder = box.start("unshare", "-Urm", "sh", "-c", mount, stdin=subprocess.PIPE)
        if self._holder.first_line() != "mounted":
            pytest.skip("needs user namespaces")

    def start(self, *command, env=None, **popen):
        variables = [f"{name}={value}" for name, value in (env or {}).items()]
        return self._box.start("nsenter", "-U", "-m", "-w", "--preserve-credentials",
                               "-t", self._holder.pid, "env", *variables, *command, **popen)

    def record(self, record, orders, options=None):
        run = Run(Recorder(self, record.mode),
                  options={"output-trace": f"{self.name}/trace", **(options or {})})
        run.do(orders)
        return run.end()

    def move_out(self):
        assert self.start("mv", f"{self.name}/trace", "trace").wait().status == 0

    def size_of(self, path):
        return int(self.start("stat", "-c", "%s", f"{self.name}/{path}").wait().stdout)
