"""Jobs on a real Slurm of two nodes, run by an ordinary user."""
import shlex
import tempfile
from pathlib import Path

import pytest

import host
import mpis
import slurm_cluster
from harness import wait_until
from jobs import entries, finished_ranks, hosts_by_rank

pytestmark = pytest.mark.as_root
BOTH_NODES = {0: "node1", 1: "node1", 2: "node2", 3: "node2"}
FOUR_TASKS = "--nodes=2", "--ntasks-per-node=2"
WAITING = "sh", "-c", "touch ready$SLURM_PROCID; exec sleep 1000"
BETWEEN_NODES = {"OMPI_MCA_btl": "self,vader,tcp", "OMPI_MCA_oob_tcp_if_include": "eth0",
                 "HYDRA_IFACE": "eth0"}


@pytest.fixture(scope="module")
def running_cluster(installation, public_folder):
    if not host.is_root():
        pytest.skip("needs root")
    if not slurm_cluster.is_installed():
        pytest.skip("needs Slurm, munge and iproute2")
    if not host.may_make_nodes():
        pytest.skip("cannot make nodes of namespaces and a veth pair")
    folder = Path(tempfile.mkdtemp(prefix="slurm", dir=public_folder))
    folder.chmod(0o755)
    cluster = slurm_cluster.Cluster(folder)
    try:
        cluster.boot(installation.compile("shifted_time"))
        yield cluster
    finally:
        cluster.close()


@pytest.fixture
def cluster(running_cluster):
    yield running_cluster
    running_cluster.cancel_jobs()


def recorded(box, *command):
    return shlex.join(map(str, (box.launcher, "-o", "trace", *command)))


def two_on_each_node(mpi):
    return *mpi.mpirun(4), "-npernode" if mpi.family == mpis.OPEN_MPI else "-ppn", 2


def submit(cluster, box, script, *options, env=None):
    (box.folder / "job.sh").write_text(f"#!/bin/bash\n{script}\n")
    result = cluster.run(box, "sbatch", "--parsable", "-o", "out", "-e", "errors", *FOUR_TASKS,
                         *options, "job.sh", env=env)
    assert result.status == 0, result.stderr
    return result.stdout.strip()


def outcome(cluster, box):
    """Standard output and standard error of the batch job, once it has ended."""
    cluster.await_no_jobs()
    errors = (box.folder / "errors").read_text()
    print(errors)
    return (box.folder / "out").read_text(), errors


def submit_waiting_job(cluster, box, *options, start=""):
    job = submit(cluster, box, start + recorded(box, "srun", *WAITING) + "\necho $?", *options)
    # Whatever kills a writer from now on, its spool has the rank.
    for rank in BOTH_NODES:
        spool = box.folder / f"trace/unmerged/{rank}-of-4/spool"
        wait_until(lambda: spool.exists() and f"/ready{rank}".encode() in spool.read_bytes())
    return job


@mpis.each(mpis.OPEN_MPI)
def test_a_batch_job_with_srun_leaves_one_trace(cluster, box, mpi):
    submit(cluster, box, recorded(box, "srun", "--mpi", "pmix", mpi.compile(box, "greet")),
           env=mpi.environment(box) | BETWEEN_NODES)
    output, errors = outcome(cluster, box)
    assert output == "4 ranks\n"
    assert errors.count("view it in") == 1 and "trace of 4 ranks written to trace\n" in errors
    assert finished_ranks(box) == BOTH_NODES


@mpis.each(mpis.MPICH)
def test_srun_records_mpich_on_another_node(cluster, box, mpi):
    result = cluster.run(box, box.launcher, "-o", "trace", "srun", "--mpi=pmi2", "-w", "node2",
                         "-n", 2, mpi.compile(box, "greet"), env=mpi.environment(box))
    assert (result.status, result.stdout) == (0, "2 ranks\n")
    assert finished_ranks(box) == {0: "node2", 1: "node2"}


@mpis.each()
def test_mpirun_in_an_allocation_records_both_nodes(cluster, box, mpi):
    # Over TCP, MPICH 4.0 often hangs in MPI_Finalize, with or without lo2s.
    program = ("sh", "-c", 'test "$PMI_RANK" != 0 || echo "$PMI_SIZE ranks"')
    if mpi.family == mpis.OPEN_MPI:
        program = (mpi.compile(box, "greet"),)
    submit(cluster, box, recorded(box, *two_on_each_node(mpi), *program),
           env=mpi.environment(box) | BETWEEN_NODES)
    assert outcome(cluster, box)[0] == "4 ranks\n"
    assert finished_ranks(box) == BOTH_NODES


@mpis.each()
def test_settings_reach_a_node_that_inherits_no_variables(cluster, box, mpi):
    """Like ssh, the agent hands its words to a shell with a new environment."""
    agent = box.folder / "agent"
    agent.write_text('#!/bin/sh\nwhile [ "$1" != node2 ]; do shift; done; shift\n'
                     'exec env -i PATH=/usr/bin srun -w node2 '
                     f'env -i PATH=/usr/bin HOME={box.folder} sh -c "$*"\n')
    agent.chmod(0o755)
    remote = ("--mca", "plm_rsh_agent", agent, "--mca", "plm_rsh_no_tree_spawn", 1, "--host")
    if mpi.family == mpis.MPICH:
        remote = ("-launcher", "rsh", "-launcher-exec", agent, "-genvnone", "-hosts")
    result = cluster.run(box, box.launcher, "-o", "a 'b' $c", "--no-convert",
                         *two_on_each_node(mpi), *remote, "node1:2,node2:2", "/bin/true",
                         env=mpi.environment(box) | BETWEEN_NODES | {"LO2S_RANKS": "1, 3"})
    assert result.status == 0 and "2 ranks are spooled" in result.stderr
    (box.folder / "a 'b' $c").rename(box.folder / "trace")
    assert cluster.run(box, box.launcher, "--recover", "trace").status == 0
    assert finished_ranks(box) == {1: "node1", 3: "node2"}


@pytest.mark.parametrize("options", [
    ("--export=NONE", "-lN2", "-n", 4, "-J", "true", "--partition", "test"),
    ("--export", "A=b", "--label", *FOUR_TASKS, "--")], ids=["none", "list"])
def test_srun_keeps_its_options_and_its_status(cluster, box, options):
    result = cluster.run(box, box.launcher, "-o", "trace", "srun", *options, "/bin/sh", "-c",
                         'echo "$0$OTHER"; exit 3', "a  b", env={"OTHER": "leaked"})
    assert result.status == 3
    assert sorted(result.stdout.splitlines()) == [f"{rank}: a  b" for rank in range(4)]
    assert set(finished_ranks(box).values()) == {"node1", "node2"}


def test_each_program_of_a_list_is_recorded(cluster, box):
    (box.folder / "list").write_text("# Two programs.\n0,2-3 echo a %t\n\n 1\techo \\\n'b  c'\n")
    result = cluster.run(box, box.launcher, "-o", "trace", "srun", *FOUR_TASKS, "--multi-prog",
                         "list")
    assert sorted(result.stdout.splitlines()) == ["a 0", "a 2", "a 3", "b  c"]
    assert finished_ranks(box) == BOTH_NODES


def test_the_parts_of_a_heterogeneous_job_are_one_trace(cluster, box):
    result = cluster.run(box, box.launcher, "-o", "trace", "srun", "-n", 2, "-w", "node1", "echo",
                         "a", ":", "-n", 2, "-w", "node2", "echo", "b")
    assert sorted(result.stdout.split()) == ["a", "a", "b", "b"] and "missing" not in result.stderr
    assert finished_ranks(box) == BOTH_NODES


def test_a_broadcast_of_the_program_is_refused(cluster, box):
    result = cluster.run(box, box.launcher, "-o", "trace", "srun", "--bcast=copy", "true")
    assert "sbcast" in result.error_line() and not (box.folder / "trace").exists()


def test_a_folder_that_is_not_shared_can_be_gathered(cluster, box):
    folder = cluster.local / "trace"
    result = cluster.run(box, box.launcher, "-o", folder, "srun", *FOUR_TASKS, "true")
    assert result.status == 0
    assert "ranks 2-3 are missing; if ranks ran on nodes that do not share" in result.stderr
    gather = f"mkdir -p trace/unmerged; srun --ntasks-per-node=1 --nodes=2 cp -r {folder}/. trace"
    assert cluster.run(box, "sh", "-c", gather).status == 0
    assert hosts_by_rank(box) == {0: "node1", 1: "node1"}
    assert cluster.run(box, box.launcher, "--recover", "trace").status == 0
    assert finished_ranks(box) == BOTH_NODES


def test_a_cancelled_job_leaves_its_trace(cluster, box):
    job = submit_waiting_job(cluster, box, start="trap : TERM\n")
    assert cluster.run(box, "scancel", job).status == 0
    output, errors = outcome(cluster, box)
    assert "CANCELLED" in errors and output != "0\n"
    assert finished_ranks(box) == BOTH_NODES


def test_a_job_at_its_time_limit_leaves_its_trace(cluster, box):
    submit_waiting_job(cluster, box, "--time=1", start="trap : TERM\n")
    cluster.skip_ahead(100)
    assert "DUE TO TIME LIMIT" in outcome(cluster, box)[1]
    assert finished_ranks(box) == BOTH_NODES


def test_a_signal_before_the_limit_lets_the_script_go_on(cluster, box):
    submit_waiting_job(cluster, box, "--time=10", "--signal=TERM@300")
    cluster.skip_ahead(360)
    output, errors = outcome(cluster, box)
    assert output == "143\n" and "TIME LIMIT" not in errors
    assert finished_ranks(box) == BOTH_NODES


def test_one_command_recovers_a_job_that_was_killed(cluster, box):
    job = submit_waiting_job(cluster, box, start="exec ")
    cluster.kill_writers_and_launchers()
    cluster.run(box, "scancel", job)
    cluster.await_no_jobs()
    assert entries(box.folder / "trace") == ["unmerged"]
    result = cluster.run(box, box.launcher, "--recover", "trace")
    assert result.status == 0
    assert "ranks 0-3: the recording was interrupted" in result.stderr
    assert finished_ranks(box) == BOTH_NODES
