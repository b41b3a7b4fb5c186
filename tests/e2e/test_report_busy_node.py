"""Other work on the node is one finding of its own, and no fault of the code."""
import pytest

from cpus import CPUS, ON_BOTH, PINNED, keep_busy, needs_two_cpus
from device_traces import MS, made_up_run
from harness import line_of
from reports import analysis, faults, report


@needs_two_cpus
@pytest.mark.parametrize("compiler", ["gcc", "clang"])
@pytest.mark.parametrize("schedule", ["static", "dynamic"])
@pytest.mark.parametrize("env", [{}, PINNED], ids=["spinning", "pinned"])
def test_a_healthy_program_beside_a_spinning_one(box, launch, compiler, schedule, env):
    keep_busy(box, CPUS[:1])
    launch(*ON_BOTH, box.compile("schedules", compiler=compiler), schedule, env=env)
    found = analysis(box)
    print(report(box))
    assert [finding["kind"] for finding in found["findings"]] == ["busy_node"]
    assert found["other_work"] == found["findings"][0]["cost"]
    assert found["openmp"]["parallel_efficiency"] > 0.5
    assert found["functions"][0]["name"] == "compute"


@needs_two_cpus
@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_a_dynamic_schedule_is_not_advised_twice(box, launch, compiler):
    launch(box.compile("schedules", compiler=compiler), "coarse", env=PINNED)
    findings = analysis(box)["findings"]
    assert "schedule(" not in " ".join(finding["advice"] for finding in findings)
    # Where other work has delayed the team by more, the uneven work has cost nothing.
    assert (findings[0]["kind"], findings[0]["line"]) in [
        ("load_imbalance", line_of("schedules.c", "coarse")), ("busy_node", 0)]


def write_shared_cpu(box, name="trace", allowed_cpus=None, **properties):
    """Two threads take turns on one CPU."""
    with made_up_run(box.folder / name, **properties) as run:
        if allowed_cpus:
            run.allow_cpus(allowed_cpus)
        other = run.trace.event_writer("app (8)", group=run.process)
        other.calling_context_enter(0, run.root, 2)
        for thread, start in (run.thread, 0), (other, 500 * MS):
            run.on_cpu(thread, 0, 3)
            run.visit(thread, run.state("<preempted>"), start, start + 500 * MS)
        other.calling_context_leave(1000 * MS, run.root)


@pytest.mark.parametrize("allowed_cpus, properties, kinds", [
    (1, {}, ["oversubscription"]),
    (2, {"NODE_CPU_TIME": 2000 * MS}, ["busy_node"]),
    (2, {"NODE_CPU_TIME": 1000 * MS}, []),
    (2, {"NODE_CPU_TIME": 2000 * MS, "WRITER_CPU_TIME": 1000 * MS}, []),
], ids=["bound", "other work", "idle CPU", "writer"])
def test_why_two_threads_share_a_cpu(box, allowed_cpus, properties, kinds):
    write_shared_cpu(box, allowed_cpus=allowed_cpus, **properties)
    assert [(each["kind"], each["cost"]) for each in analysis(box)["findings"]] == [
        (kind, 0.5) for kind in kinds]


@pytest.mark.parametrize("accounted, stolen, expected", [
    (520, 480, [("busy_node", 0.48)]),
    (800, 200, [("oversubscription", 0.5), ("busy_node", 0.2)]),
    (1000, 480, [("oversubscription", 0.5)]),
    (520, 0, [("oversubscription", 0.5)]),
], ids=["explains the cost", "too little", "from other work", "children not waited for"])
def test_time_that_the_host_has_taken(box, accounted, stolen, expected):
    write_shared_cpu(box, allowed_cpus=1, CPU_TIME=accounted * MS, STOLEN_TIME=stolen * MS)
    assert [(each["kind"], each["cost"]) for each in analysis(box)["findings"]] == expected


@needs_two_cpus
def test_the_trace_has_the_most_that_the_host_took_from_one_cpu(box):
    def table(*stolen):
        return "cpu 0\n" + "".join(f"cpu{cpu} 1 1 1 1 1 1 1 {ticks} 0 0\n"
                                   for cpu, ticks in zip(CPUS, stolen))

    if box.run("unshare", "-Urm", "true").status:
        pytest.skip("needs user namespaces")
    script = ('printf %s "$1" >stat && mount --bind stat /proc/stat && '
              '"$0" -o trace sh -c \'printf %s "$0" >stat\' "$2"')
    assert box.run("unshare", "-Urm", "sh", "-c", script, box.launcher, table(500, 100),
                   table(503, 107)).status == 0
    assert box.trace().properties["LO2S::STOLEN_TIME"] == str(70 * MS)


def test_pinned_threads_that_hardly_get_their_cpus_are_not_too_many(box):
    with made_up_run(box.folder / "trace") as run:
        run.allow_cpus(1)
        other = run.trace.event_writer("app (8)", group=run.process)
        other.calling_context_enter(0, run.root, 2)
        for thread, cpu in (run.thread, 3), (other, 4):
            run.on_cpu(thread, 0, cpu)
            run.visit(thread, run.state("<preempted>"), 5 * MS, 995 * MS)
        other.calling_context_leave(1000 * MS, run.root)
    assert [finding["kind"] for finding in analysis(box)["findings"]] == ["busy_node"]


def test_other_work_is_named_beside_a_speedup(box):
    write_shared_cpu(box, "busy", allowed_cpus=2)
    with made_up_run(box.folder / "trace"):
        pass
    assert "Other work on the node cost the baseline 500 ms" in report(box, "--baseline", "busy")
    assert "cost this run 500 ms" in report(box, "--baseline", "trace", trace="busy")
    assert analysis(box, "--baseline", "busy")["baseline"]["other_work"] == 0.5


@pytest.mark.parametrize("call", ["PMPI_Init", "PMPI_Barrier"])
def test_without_recorded_calls_a_sleep_makes_no_rank_slow(box, call):
    """Rank 1 sleeps after a sample in that call. Nothing tells whether the call had returned."""
    for rank in 0, 1:
        with made_up_run(box.folder / f"rank{rank}", rank=rank, tid=7 + rank) as run:
            main = [("main", "/src/app.c", 4)]
            run.sample(run.thread, run.context([*main, (call, "", 0)]), MS)
            run.visit(run.thread, run.state("<blocked>"), MS, (1 + 500 * rank) * MS)
            for time in range(2 + 500 * rank, 102 + 500 * rank):
                run.sample(run.thread, run.context(main), time * MS)
    assert box.run(box.launcher.with_name("lo2s-merge"), "-o", "trace",
                   "rank0", "rank1").status == 0
    found = analysis(box)
    assert [rank["work"] for rank in found["ranks"]] == pytest.approx([0.1, 0.1], abs=0.01)
    assert faults(found) == []


def test_no_more_threads_run_than_a_node_has_cpus(box):
    """The ranks' clocks differ a little, so for a moment three threads seem to run."""
    for rank in 0, 1:
        with made_up_run(box.folder / f"rank{rank}", rank=rank, tid=7 + rank) as run:
            run.allow_cpus(2)
            other = run.trace.event_writer(f"app ({17 + rank})", group=run.process)
            other.calling_context_enter(0, run.root, 2)
            for cpu, thread in enumerate([run.thread, other]):
                run.on_cpu(thread, 0, cpu)
                start, end = (500 * MS, 1000 * MS) if rank else (0, (499 + cpu) * MS)
                run.visit(thread, run.state("<preempted>"), start, end)
            other.calling_context_leave(1000 * MS, run.root)
    assert box.run(box.launcher.with_name("lo2s-merge"), "-o", "trace",
                   "rank0", "rank1").status == 0
    [finding] = analysis(box)["findings"]
    assert "4 threads were ready to run on 2 CPUs" in finding["evidence"]
