"""A real Slurm of two nodes, each in network, mount, UTS and PID namespaces of its own.

A cable joins the nodes, and nothing else is reachable. The first also runs munge and the
controller. They share the machine's files, apart from /dev/shm, /run and the cluster's `local`.
"""
import contextlib
import os
import pwd
import shutil
import signal
import subprocess
from pathlib import Path

from harness import Job, wait_until

NODES = {"node1": "10.0.0.1", "node2": "10.0.0.2"}
PATH = "/usr/sbin:/usr/bin:/sbin:/bin"
PROGRAMS = "munged", "slurmctld", "slurmd", "sbatch", "ip"
CONFIGURATION = """\
ClusterName=test
SlurmctldHost=node1
SlurmUser=root
AuthInfo=socket={folder}/munge.socket
StateSaveLocation={folder}/state
SlurmdSpoolDir=/run/slurmd
SlurmctldPidFile=/run/slurmctld.pid
SlurmdPidFile=/run/slurmd.pid
TmpFS=/run
MailProg=/bin/true
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SchedulerType=sched/backfill
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=batch_sched_delay=0,sched_min_interval=0,sched_interval=1,bf_interval=1
SlurmdParameters=config_overrides
SlurmdTimeout=0
ReturnToService=2
MessageTimeout=60
KillWait=100
NodeName=node[1-2] CPUs=8
PartitionName=test Nodes=ALL Default=YES
"""
# As the first process of its PID namespace, it reaps orphans, and its end ends all the others.
BOOT = """
set -e
hostname "$1"
for place in /run /dev/shm "$2/local"; do mount -t tmpfs tmpfs "$place"; done
mount --bind "$2/hosts" /etc/hosts
mount --bind "$2/etc" /etc/slurm
mkdir /run/slurmd
ip link set lo up
echo up
read -r end
"""


def is_installed():
    return all(shutil.which(name, path=PATH) for name in PROGRAMS)


class Cluster:
    def __init__(self, folder):
        self.folder, self.local = folder, folder / "local"
        self._shift = folder / "shift"
        self._first_pids, self._nodes, self._daemons = {}, [], []

    def boot(self, time_shifter):
        """`time_shifter` is tests/programs/shifted_time.c, compiled."""
        for name in "etc", "local", "state":
            (self.folder / name).mkdir()
        (self.folder / "etc/slurm.conf").write_text(CONFIGURATION.format(folder=self.folder))
        (self.folder / "hosts").write_text("127.0.0.1 localhost\n" + "".join(
            f"{address} {name}\n" for name, address in NODES.items()))
        for node in NODES:
            self._boot_node(node)
        self._connect()
        self._start_munge()
        self._start_daemon("node1", "env", f"LD_PRELOAD={time_shifter}",
                           f"SHIFT_FILE={self._shift}", "slurmctld", "-D", "-i")
        wait_until(lambda: "UP" in self._ask("scontrol", "ping"))
        for node in NODES:
            self._start_daemon(node, "slurmd", "-D")
        wait_until(lambda: self._ask("sinfo", "-h", "-o", "%t %D") == "idle 2\n")

    def _boot_node(self, node):
        job = Job(["unshare", "--net", "--mount", "--uts", "--pid", "--mount-proc", "--kill-child",
                   "bash", "-c", BOOT, "boot", node, self.folder],
                  stdin=subprocess.PIPE, env={"PATH": PATH})
        self._nodes.append(job)
        assert job.first_line() == "up", job.errors()
        self._first_pids[node] = job.child_named("bash")

    def _connect(self):
        # From outside the PID namespaces, where both nodes' processes have a number.
        first, second = self._first_pids.values()
        subprocess.run(["nsenter", "-t", str(first), "-n", "ip", "link", "add", "eth0", "type",
                        "veth", "peer", "name", "eth0", "netns", str(second)],
                       env={"PATH": PATH}, check=True)
        for node, address in NODES.items():
            self.as_root(node, "ip", "address", "add", f"{address}/24", "dev", "eth0")
            self.as_root(node, "ip", "link", "set", "eth0", "up")
        for node in NODES:
            wait_until(lambda: "state UP" in self.as_root(node, "ip", "link", "show", "eth0"))

    def _start_munge(self):
        key = self.folder / "munge.key"
        key.touch(0o600)
        key.write_bytes(os.urandom(128))
        self._start_daemon("node1", "munged", "--foreground", "--force", f"--key-file={key}",
                           f"--socket={self.folder}/munge.socket", "--pid-file=/run/munged.pid",
                           "--seed-file=/run/munged.seed")
        wait_until(lambda: "MUNGE:" in self._ask("munge", "-n", "-S", self.folder / "munge.socket"))

    def _enter(self, node):
        return "nsenter", "-t", str(self._first_pids[node]), "-n", "-m", "-u", "-p"

    def _start_daemon(self, node, *command):
        self._daemons.append(Job([*self._enter(node), *command], env={"PATH": PATH}))

    def _ask(self, *command):
        for daemon in self._daemons:
            assert daemon.process.poll() is None, daemon.errors()
        return self.as_root("node1", *command, check=False)

    def as_root(self, node, *command, check=True):
        return subprocess.run([*self._enter(node), *command], env={"PATH": PATH}, text=True,
                              stdin=subprocess.DEVNULL, capture_output=True, check=check).stdout

    def start(self, box, *command, env=None):
        """As box.start, but on the first node and always as nobody. The box must be root's."""
        user = pwd.getpwnam("nobody")
        os.chown(box.folder, user.pw_uid, user.pw_gid)
        return box.start(*self._enter("node1"), f"--setuid={user.pw_uid}",
                         f"--setgid={user.pw_gid}", "env", "-C", box.folder, *command, env=env)

    def run(self, box, *command, **keywords):
        return self.start(box, *command, **keywords).wait()

    def skip_ahead(self, seconds):
        """A time limit is a minute at least, and the controller looks at it twice a minute."""
        with self._shift.open("ab") as file:
            file.write(bytes(seconds))

    def await_no_jobs(self):
        wait_until(lambda: not self.as_root("node1", "squeue", "-h"))

    def cancel_jobs(self):
        self.as_root("node1", "scancel", "--user=nobody", check=False)
        self.await_no_jobs()

    def kill_writers_and_launchers(self):
        """Ends lo2s on both nodes without warning. Only a node's own processes are looked at."""
        pids = [int(path.parent.name) for path in Path("/proc").glob("[0-9]*/comm")
                if self._is_lo2s_on_a_node(path.parent)]
        # Stopped first, so that none sees another end.
        for number in signal.SIGSTOP, signal.SIGKILL:
            for pid in pids:
                with contextlib.suppress(ProcessLookupError):
                    os.kill(pid, number)

    def _is_lo2s_on_a_node(self, process):
        ours = [os.readlink(f"/proc/{pid}/ns/pid") for pid in self._first_pids.values()]
        try:
            return (os.readlink(process / "ns/pid") in ours
                    and (process / "comm").read_text().startswith("lo2s-"))
        except OSError:
            return False

    def close(self):
        for node in self._nodes:
            node.process.stdin.close()
        for job in self._daemons + self._nodes:
            job.process.wait()
            job.close()
