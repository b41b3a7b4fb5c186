"""One command for a job on this machine, and folders of ranks' traces as input."""
import os
import shutil
import signal
import subprocess

import pytest

import mpis
from harness import process_state, wait_until
from jobs import TRACE_FILES, entries, finished_ranks, hosts_by_rank, programs

RANK = "${OMPI_COMM_WORLD_RANK:-$PMI_RANK}"
# Each rank leaves the number of its lo2s-run in a file, and runs until the file "end" appears.
WAITING = ("sh", "-c", f"echo $PPID >pid{RANK}; mv pid{RANK} ready{RANK}; "
           "until [ -e end ]; do sleep 0.05; done")


def start_job(box, mpi, *command, options=(), **keywords):
    return mpi.start(box, box.launcher, "-o", "trace", *options, *command, **keywords)


def run_job(box, mpi, *command, status=0, **keywords):
    result = start_job(box, mpi, *command, **keywords).wait()
    assert result.status == status, result.stderr
    return result


def start_waiting_job(box, mpi):
    """Returns the job, and the writers of its two ranks."""
    job = start_job(box, mpi, *mpi.mpirun(2), *WAITING)
    files = [box.folder / f"ready{rank}" for rank in range(2)]
    wait_until(lambda: all(file.exists() for file in files))
    return job, [int(subprocess.check_output(["pgrep", "-x", "-P", file.read_text().strip(),
                                              "lo2s-writer"])) for file in files]


def tool(box, name, *arguments, **keywords):
    return box.run(box.launcher.with_name(f"lo2s-{name}"), *arguments, **keywords)


def script(box, name, text):
    path = box.folder / name
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)
    return path


def snapshot(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


@mpis.each()
def test_a_job_leaves_one_trace_of_its_ranks_alone(box, mpi):
    result = run_job(box, mpi, *mpi.mpirun(3), mpi.compile(box, "greet"),
                     options=("--output-link", "latest"))
    assert result.stdout == "3 ranks\n"
    assert result.stderr.startswith("lo2s: trace of 3 ranks written to trace\nlo2s: rank 0: ")
    assert result.stderr.count("lo2s-report") == 1 and "unmerged" not in result.stderr
    assert sorted(finished_ranks(box)) == [0, 1, 2]
    assert programs(box) == [f"rank {rank}: greet" for rank in range(3)]
    assert (box.folder / "latest").resolve() == box.folder / "trace"


@pytest.mark.parametrize("name", ["mpirun", "mpiexec", "orterun", "mpiexec.hydra", "mpiexec.mpich"])
def test_a_launcher_is_known_by_each_of_its_names(box, name):
    if not shutil.which(name, path="/usr/bin"):
        pytest.skip(f"needs Debian's {name}")
    settings = mpis.SETTINGS[mpis.OPEN_MPI] | mpis.SETTINGS[mpis.MPICH] | {"TMPDIR": box.folder}
    result = box.run(box.launcher, "-q", "-o", "trace", name, "-n", 2, "true", env=settings)
    assert result.status == 0 and "lo2s" not in result.stderr
    assert programs(box) == ["rank 0: true", "rank 1: true"]


@mpis.each()
def test_a_sites_wrapper_is_known_by_its_version(box, mpi):
    wrapper = script(box, "mpirun", f'exec {mpi.program("mpirun")} "$@"')
    run_job(box, mpi, wrapper, "-n", 2, "true")
    assert programs(box) == ["rank 0: true", "rank 1: true"]


def test_an_unknown_launcher_is_recorded_as_a_program(box, launch):
    result = launch(script(box, "mpiexec", 'echo "got $*"'), "-n", 2, "app")
    assert result.stdout == "got -n 2 app\n"
    assert "only this node is recorded" in result.stderr and "r{RANK}" in result.stderr


@mpis.each()
def test_programs_keep_their_arguments_variables_and_libraries(box, mpi):
    library = box.compile("shifted_time")
    wrapper = script(box, "wrapper", 'echo "$1|$OWN|${LD_PRELOAD##*:}"; /bin/true')
    result = run_job(box, mpi, *mpi.mpirun(1), *mpi.export("OWN", "a b"),
                     *mpi.export("LD_PRELOAD", library), wrapper, "-n  2",
                     ":", "-n", 1, "busybox", "echo", "static")
    assert sorted(result.stdout.splitlines()) == [f"-n  2|a b|{library}", "static"]
    assert programs(box) == ["rank 0: true", "rank 0: wrapper", "rank 1: busybox"]


@mpis.each()
def test_a_job_that_also_preloads_lo2s_is_recorded_once(box, mpi):
    run_job(box, mpi, *mpi.mpirun(2), *mpi.export("LD_PRELOAD", box.library), "true")
    assert programs(box) == ["rank 0: true", "rank 1: true"]
    assert not list(box.folder.glob("lo2s_trace_*"))


@mpis.each()
def test_a_static_program_is_sampled(box, mpi):
    run_job(box, mpi, *mpi.mpirun(1), "busybox", "awk", "BEGIN { while (i++ < 500000); }")
    assert programs(box) == ["rank 0: busybox"] and box.trace().samples


@mpis.each()
def test_a_file_of_programs_is_followed(box, mpi):
    option, comment = ("--app", "") if mpi.family == mpis.OPEN_MPI else ("-configfile", " # Text.")
    (box.folder / "list").write_text(f"-n 1 echo a{comment}\n-n 1 true\n")
    assert run_job(box, mpi, mpi.program("mpirun"), option, "list").stdout == "a\n"
    assert programs(box) == ["rank 0: echo", "rank 1: true"]


@mpis.each(mpis.OPEN_MPI)
def test_a_program_is_found_in_the_working_folder(box, mpi):
    script(box, "app", "echo found")
    assert run_job(box, mpi, *mpi.mpirun(1), "app").stdout == "found\n"


@mpis.each(mpis.OPEN_MPI)
def test_the_users_own_agent_still_runs(box, mpi):
    name = "OMPI_MCA_orte_fork_agent" if mpi.major_version < 5 else "PRTE_MCA_odls_base_exec_agent"
    result = run_job(box, mpi, *mpi.mpirun(1), "printenv", "A", env={name: "env A=b"})
    assert result.stdout == "b\n" and list(finished_ranks(box)) == [0]


@mpis.each(mpis.MPICH)
def test_hydras_options_are_told_from_the_program(box, mpi):
    result = run_job(box, mpi, mpi.program("mpiexec"), "-genv", "A", "true", "-genv", "B=true",
                     "-prepend-pattern", "true", "-print-all-exitcodes", "-env", "C", "-1",
                     "-np", 1, "printenv", "A", "B", "C")
    assert result.stdout.startswith("truetrue\ntruetrue\ntrue-1\n")
    assert programs(box) == ["rank 0: printenv"]


@mpis.each()
def test_input_and_status_stay_the_launchers(box, mpi):
    (box.folder / "input").write_text("7\n")
    with open(box.folder / "input") as file:
        run_job(box, mpi, *mpi.mpirun(1), "sh", "-c", "read status; exit $status", stdin=file,
                status=7)
    assert list(finished_ranks(box)) == [0]


@mpis.each()
def test_a_signal_reaches_the_launcher_and_the_trace_is_finished(box, mpi):
    job, _ = start_waiting_job(box, mpi)
    os.kill(job.pid, signal.SIGTERM)
    assert "trace of 2 ranks written" in job.wait().stderr
    assert sorted(finished_ranks(box)) == [0, 1]


@mpis.each()
def test_chosen_ranks_are_spooled_and_recovered(box, mpi):
    result = run_job(box, mpi, *mpi.mpirun(3), "true", options=("--ranks", "0,2", "--no-convert"))
    assert result.stderr == ("lo2s: the job's 2 ranks are spooled; make it one trace with: "
                             "lo2s-run --recover trace\n")
    assert tool(box, "report", "trace").error_line().endswith("lo2s-run --recover trace\n")
    result = tool(box, "run", "--recover", "trace")
    assert result.status == 0 and "missing" not in result.stderr
    assert sorted(finished_ranks(box)) == [0, 2]
    assert "already complete" in tool(box, "run", "--recover", "trace").stderr


@mpis.each()
def test_a_rank_whose_writer_was_killed_is_recovered(box, mpi):
    job, writers = start_waiting_job(box, mpi)
    os.kill(writers[1], signal.SIGKILL)
    wait_until(lambda: process_state(writers[1]) is None)
    (box.folder / "end").touch()
    result = job.wait()
    assert result.status == 0 and "trace of 2 ranks written" in result.stderr
    assert "warning: rank 1: the recording was interrupted" in result.stderr
    assert entries(box.folder / "trace") == TRACE_FILES


@mpis.each()
def test_a_warning_of_all_ranks_is_printed_once(box, mpi):
    run_job(box, mpi, *mpi.mpirun(3), "true", options=("--no-convert",))
    for messages in box.folder.glob("trace/unmerged/[02]-of-3/messages"):
        with messages.open("a") as file:
            file.write("lo2s: warning: something was lost\n")
    result = tool(box, "run", "-q", "--recover", "trace")
    assert result.stderr == "lo2s: warning: ranks 0,2: something was lost\n"


@mpis.each()
def test_a_launcher_that_starts_no_rank_leaves_no_folder(box, mpi):
    result = run_job(box, mpi, mpi.program("mpirun"), "--version")
    assert "no rank was recorded" in result.stderr and not (box.folder / "trace").exists()


@pytest.fixture
def spooled(box):
    """The unmerged ranks of a job "trace" of three, from a stand-in for Hydra."""
    launcher = script(box, "mpiexec.hydra", 'for rank in 0 1 2; do PMI_RANK=$rank PMI_SIZE=3 "$@"'
                      "; done")
    assert tool(box, "run", "-o", "trace", "--no-convert", launcher, "true").status == 0
    return box.folder / "trace/unmerged"


def test_a_rank_that_cannot_be_recovered_is_named_and_kept(box, spooled):
    spool = spooled / "1-of-3/spool"
    whole = spool.read_bytes()
    spool.write_bytes(b"x" * len(whole))
    result = tool(box, "run", "--recover", "trace")
    assert result.status == 125 and "error: rank 1: " in result.stderr
    assert sorted(hosts_by_rank(box)) == [0, 2]
    spool.write_bytes(whole)
    result = tool(box, "run", "--recover", "trace")
    assert result.status == 0 and "error" not in result.stderr
    assert sorted(finished_ranks(box)) == [0, 1, 2]


def test_a_killed_merge_loses_nothing(box, spooled):
    tools = box.folder / "copy/bin"
    tools.mkdir(parents=True)
    for name in "lo2s-run", "lo2s-writer":
        shutil.copy(box.launcher.with_name(name), tools)
    script(box, "copy/bin/lo2s-merge", f'{box.launcher.with_name("lo2s-merge")} "$@"; kill -9 $$')
    result = box.run(tools / "lo2s-run", "--recover", "trace")
    assert result.status == 125 and "their traces are kept" in result.stderr
    assert not (box.folder / "trace/traces.otf2").exists()
    assert tool(box, "report", "trace").status == 0
    assert tool(box, "run", "--recover", "trace").status == 0
    assert sorted(finished_ranks(box)) == [0, 1, 2]


def test_ranks_that_were_half_removed_do_not_replace_the_trace(box, spooled):
    shutil.copytree(spooled / "2-of-3", box.folder / "rest/unmerged/2-of-3")
    subprocess.run(["chmod", "-R", "a+rwX", box.folder / "rest"], check=True)
    assert tool(box, "run", "--recover", "trace").status == 0
    (box.folder / "rest/unmerged").rename(spooled)
    assert "finished trace and further ranks" in tool(box, "run", "--recover", "trace").error_line()
    spooled.rename(box.folder / "rest/unmerged")
    (box.folder / "rest").rename(box.folder / "trace/finishing")
    assert tool(box, "run", "--recover", "trace").status == 0
    assert sorted(finished_ranks(box)) == [0, 1, 2]


def record_ranks(box, *options):
    for rank in 0, 1, 10:
        assert tool(box, "run", "-o", "run/r{RANK}", "--output-link", "run/latest", *options,
                    "true", env={"PMI_RANK": rank}).status == 0
    scratch = box.folder / "scratch"
    scratch.mkdir()
    scratch.chmod(0o777)
    return scratch


def test_merge_takes_a_folder_of_traces(box):
    record_ranks(box)
    assert "merged 3 traces" in tool(box, "merge", "-o", "trace", "run/").stderr
    assert sorted(finished_ranks(box)) == [0, 1, 10]


@mpis.each(mpis.OPEN_MPI)
def test_a_parallel_merge_takes_a_folder_of_traces(box, mpi):
    record_ranks(box)
    merge = box.launcher.with_name("lo2s-merge")
    assert mpi.run(box, *mpi.mpirun(2), merge, "-o", "trace", "run").status == 0
    assert sorted(finished_ranks(box)) == [0, 1, 10]


def test_report_takes_a_folder_of_traces_and_leaves_nothing(box):
    scratch = record_ranks(box)
    before = snapshot(box.folder / "run")
    assert tool(box, "merge", "-o", "trace", "run").status == 0
    expected = tool(box, "report", "-f", "json", "--baseline", "trace", "trace")
    # Even as one rank of many, it waits for no other.
    result = tool(box, "report", "-f", "json", "--baseline", "run", "run",
                  env={"TMPDIR": scratch, "PMI_RANK": 1, "PMI_SIZE": 2})
    assert (result.status, result.stderr, result.stdout) == (0, "", expected.stdout)
    assert snapshot(box.folder / "run") == before and not entries(scratch)


def test_a_killed_report_leaves_nothing(box):
    scratch = record_ranks(box)
    os.mkfifo(box.folder / "unread")
    (box.folder / "unread").chmod(0o666)
    job = box.start(box.launcher.with_name("lo2s-report"), "-o", "unread", "run",
                    env={"TMPDIR": scratch})
    wait_until(lambda: list(scratch.glob("*/*/traces.otf2")))
    os.killpg(job.pid, signal.SIGKILL)
    assert job.wait().status == -signal.SIGKILL
    wait_until(lambda: not entries(scratch))


def test_a_folder_of_spools_names_the_command_that_recovers_it(box):
    record_ranks(box, "--no-convert")
    for command in ("report", "run"), ("merge", "-o", "trace", "run"):
        assert tool(box, *command).error_line().endswith("lo2s-run --recover run\n")
    assert tool(box, "run", "--recover", "run").status == 0
    assert tool(box, "report", "run").status == 0
