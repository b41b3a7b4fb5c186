"""Call paths start at the thread's start, and hold no frame of the tracer."""
import pytest
from otf2 import RegionRole

both_runtimes = pytest.mark.parametrize("compiler", ["gcc", "clang"])


@both_runtimes
@pytest.mark.as_root
def test_the_tracers_work_is_one_region(box, launch, compiler):
    trace = launch(box.compile("tracer_work", compiler=compiler),
                   options={"frequency": 20000}).trace
    regions = list(trace.definitions.regions)
    assert not [region.name for region in regions if "liblo2s" in region.description]
    assert not {"run_task", "run_member", "omp_emit"} & {region.name for region in regions}
    assert [region.region_role for region in regions
            if region.name == "<tracer>"] == [RegionRole.ARTIFICIAL]
    own = trace.samples_in("<tracer>")
    assert all(stack.names.index("<tracer>") == len(stack) - 1 for stack in own)
    assert any(stack.has("lock_often") for stack in own)
    # What a wrapper forwards to is the program's.
    for function in "under_wrappers", "read_zeros":
        stacks = trace.samples_in(function)
        assert sum(stack.has("<tracer>") for stack in stacks) < len(stacks) / 4
