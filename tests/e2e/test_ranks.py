"""MPI jobs under Open MPI on this machine, and ranks that only have a launcher's variables."""
import shutil
import subprocess

import pytest

from harness import Recorder, line_of
from reports import analysis, by, report

MPIRUN = ("mpirun", "--oversubscribe", "--bind-to", "none", "--mca", "pml", "ob1", "--mca", "btl",
          "self,vader", "--mca", "oob_tcp_if_include", "lo", "-n", 3)
UNTIL_TOLD = ("sh", "-c", "echo ready; read line; exit 0")


@pytest.fixture
def hybrid(box):
    if not shutil.which("mpicc"):
        pytest.skip("needs Open MPI")
    return box.compile("hybrid", compiler="mpicc")


def run_job(box, *command, **env):
    env |= {"TMPDIR": box.folder, "OMP_WAIT_POLICY": "passive", "OMPI_ALLOW_RUN_AS_ROOT": 1,
            "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": 1}
    result = box.run(*command, env=env)
    assert (result.status, result.stdout) == (0, "3\n"), result.stderr
    return result


def traces_by_rank(box):
    return {int(box.trace(folder.name).properties["LO2S::RANK"]): folder.name
            for folder in box.folder.glob("lo2s_trace_*")}


def slow_rank(figures):
    assert [row["rank"] for row in figures["ranks"]] == [0, 1, 2]
    findings = by("kind", figures["findings"])
    # Loading its modules from a cold disk may be slow I/O.
    assert "tiny_io" not in findings
    return findings["slow_rank"]


def check_planted_delay(figures, rank):
    finding = slow_rank(figures)
    assert (finding["rank"], finding["line"]) == (rank, line_of("hybrid.c", "delay"))
    for row in figures["ranks"]:
        assert row["work"] == pytest.approx(0.72 if row["rank"] == rank else 0.12, abs=0.08)
        assert row["communication"] > 0
    for each in figures["findings"]:
        assert each["kind"] != "serial_code" or each["line"] == finding["line"]


def test_a_script_that_calls_mpirun_names_the_slow_rank(box, hybrid):
    run_job(box, box.launcher, "-o", "trace", "sh", "-c", '"$@"; exit', "script", *MPIRUN,
            hybrid, 1)
    assert "LO2S::RANK" not in box.trace().properties
    check_planted_delay(analysis(box), 1)
    assert [row["rank"] for row in analysis(box, "--rank", 2)["ranks"]] == [2]
    text = report(box)
    assert "Slow rank" in text and "Rank 1 on " in text and "in MPI" in text
    assert box.run(box.launcher.with_name("lo2s-report"), "--format", "html", "-o", "page.html",
                   "trace").status == 0
    assert '"communication":' in (box.folder / "page.html").read_text()


def test_a_preloaded_mpirun_shows_a_rank_that_sleeps(box, hybrid):
    run_job(box, *MPIRUN, hybrid, 2, "sleep", LD_PRELOAD=box.library, LO2S_OUTPUT_TRACE="trace")
    box.trace()
    finding = slow_rank(analysis(box))
    assert finding["rank"] == 2 and "slept or waited" in finding["evidence"]


def test_preloaded_ranks_have_a_trace_each(box, hybrid):
    result = run_job(box, *MPIRUN, "-x", f"LD_PRELOAD={box.library}", "-x", "LO2S_RANKS=1-2",
                     hybrid)
    traces = traces_by_rank(box)
    assert sorted(traces) == [1, 2]
    assert result.stderr.count("view it in") == 1
    assert f"lo2s: rank 2: trace written to {traces[2]}\n" in result.stderr


def test_a_moved_installation_records_merges_and_names_the_slow_rank(box, hybrid, pytestconfig):
    subprocess.run(["cmake", "--install", pytestconfig.getoption("build_dir"), "--prefix",
                    box.folder / "first"], check=True, stdout=subprocess.DEVNULL)
    programs = (box.folder / "first").rename(box.folder / "moved") / "bin"
    box.launcher = programs / "lo2s-run"
    run_job(box, *MPIRUN, box.launcher, hybrid, 2)
    traces = traces_by_rank(box)
    assert sorted(traces) == [0, 1, 2]
    assert all(name.endswith(f"_r{rank}") for rank, name in traces.items())
    assert box.run(programs / "lo2s-merge", "-o", "trace", *traces.values()).status == 0
    assert box.trace().counts["events"] == sum(
        box.trace(name).counts["events"] for name in traces.values())
    check_planted_delay(analysis(box), 2)


@pytest.mark.parametrize("rank, is_recorded", [(0, True), (3, False), (7, True), (8, False)])
def test_ranks_outside_the_list_run_untouched(box, record, rank, is_recorded):
    result = record.start("sh", "-c", "echo ${LO2S_SESSION:+recorded}; exit 3",
                          options={"ranks": " 0, 4-7\r"}, env={"PMI_RANK": rank}).wait()
    assert (result.status, result.stdout) == (3, "recorded\n" if is_recorded else "\n")
    assert (box.folder / "trace").exists() == bool(result.stderr) == is_recorded


@pytest.mark.parametrize("ranks", ["7-4", "0,", "one", "1 2", "99999999999"])
def test_a_bad_list_is_an_error(record, ranks):
    result = record.start("true", options={"ranks": ranks}, env={"PMI_RANK": 5}).wait()
    assert "like 0,4-7" in result.error_line()


def test_a_list_without_a_rank_shows_the_right_order(record):
    assert "lo2s-run --ranks LIST mpirun" in record("true", options={"ranks": 0}).stderr


def test_a_preloaded_srun_shows_the_right_command(box):
    shutil.copy("/bin/true", box.folder / "srun")
    result = Recorder(box, "preload")("./srun", env={"SLURM_JOB_ID": 9, "SLURM_PROCID": 0})
    assert "only srun itself" in result.stderr and "lo2s-run srun" in result.stderr
    assert "LO2S::RANK" not in result.trace.properties


@pytest.mark.parametrize("step", [-5, -6, 0xfffffffa, 0xfffffffb, 0xfffffffc])
def test_slurms_special_steps_are_no_ranks(record, step):
    result = record("true", options={"ranks": 1},
                    env={"SLURM_JOB_ID": 9, "SLURM_STEP_ID": step, "SLURM_PROCID": 0})
    assert "LO2S::RANK" not in result.trace.properties


@pytest.mark.parametrize("env", [
    {"SLURM_JOB_ID": 9, "SLURM_STEP_ID": 0, "SLURM_PROCID": 3},
    {"SLURM_JOB_ID": 9, "SLURM_STEP_ID": 0, "SLURM_PROCID": 0, "PMI_ID": 3}], ids=["srun", "hydra"])
def test_the_rank_comes_from_the_innermost_launcher(record, env):
    assert record("true", env=env).trace.properties["LO2S::RANK"] == "3"


def test_a_session_of_another_node_harms_nothing(box, record):
    result = record.start("echo", "mine", env={"LO2S_SESSION": "lo2s/elsewhere", "PMI_RANK": 0}
                          ).wait()
    assert (result.status, result.stdout) == (0, "mine\n")
    assert (box.folder / "trace").exists() == (record.mode == "launcher")


def test_ranks_that_ask_for_one_name_count_from_their_rank(box, launch):
    for rank in 0, 40:
        launch.start("true", env={"PMI_RANK": rank}).wait()
    assert box.trace("trace_40").properties["LO2S::RANK"] == "40"


@pytest.mark.parametrize("per, measuring", [(2, 1), (3, 0)], ids=["host", "once"])
def test_one_rank_runs_a_plugin(box, record, per, measuring):
    (box.folder / "libknown.so").symlink_to(box.compile("metric_plugin"))
    env = {"LD_LIBRARY_PATH": box.folder, "LO2S_METRIC_KNOWN": "a", "PER": per,
           "PMIX_NAMESPACE": box.folder}
    jobs = {}
    for rank in 1, 0, 2:
        jobs[rank] = record.start(*UNTIL_TOLD, stdin=subprocess.PIPE, env=env | {"PMIX_RANK": rank},
                                  options={"metric-plugins": "known", "output-trace": "r{RANK}"})
        assert jobs[rank].first_line() == "ready"
    for rank, job in jobs.items():
        job.process.stdin.close()
        assert ("another rank" in job.wait().stderr) == (rank != 1)
        names = [each.name for each in box.trace(f"r{rank}").definitions.locations]
        assert ("metrics for plugin known: a" in names) == (rank == measuring)


def test_only_the_first_rank_of_a_node_opens_its_sources(box, launch):
    (box.folder / "libknown.so").symlink_to(box.compile("metric_plugin"))
    env = {"LD_LIBRARY_PATH": box.folder, "LO2S_METRIC_KNOWN": "a", "PMIX_NAMESPACE": box.folder}
    first = launch.start(*UNTIL_TOLD, stdin=subprocess.PIPE, env=env | {"PMIX_RANK": 0},
                         options={"metric-plugins": "known", "output-trace": "first"})
    assert first.first_line() == "ready"
    sources = {"x86-energy": True, "sensors": True, "block-io": True, "all-cpus": True,
               "x86-adapt-knob": "none", "system-event": "none"}
    trace = launch("true", options=sources, env=env | {"PMIX_RANK": 1}).trace
    assert "another rank" in trace.properties["LO2S::NOTES"]
    first.process.stdin.close()
    assert first.wait().status == 0
