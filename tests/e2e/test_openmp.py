"""OpenMP constructs."""
from otf2 import RegionRole

from harness import line_of


def test_parallel_regions_and_barriers(box, record):
    trace = record(box.compile("parallel", compiler="clang")).trace
    parallel = f"!$omp parallel @parallel.c:{line_of('parallel.c', 'parallel')}"
    barrier = f"!$omp barrier @parallel.c:{line_of('parallel.c', 'barrier')}"
    main, *workers = trace.threads
    assert len(workers) == 2
    for thread in trace.threads:
        assert [region.role for region in thread.regions(parallel)] == [RegionRole.PARALLEL] * 4
        assert [region.role for region in thread.regions(barrier)] == [RegionRole.BARRIER] * 4
        assert all(parallel in region.stack.names for region in thread.regions(barrier))
        assert sum(region.role == RegionRole.IMPLICIT_BARRIER for region in thread.instances) == 4
        assert thread.event_counts["ThreadTeamBegin"] == thread.event_counts["ThreadTeamEnd"] == 4
    assert main.event_counts["ThreadFork"] == main.event_counts["ThreadJoin"] == 4

    # The main thread straggles for 200 ms in all.
    assert all(worker.time_in(barrier) > 0.1 for worker in workers)
    stacks = trace.samples_in("straggle")
    assert stacks and all(stack.names[0] == parallel for stack in stacks)


def test_no_openmp(box, record):
    trace = record(box.compile("parallel", compiler="clang"), options={"no-openmp": True}).trace
    assert len(trace.threads) == 3
    assert not trace.regions("!$omp")
