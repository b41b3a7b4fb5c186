"""The BPF program in a guest, whose root may always load it."""
import pytest

from test_io_outside import (  # noqa: F401
    test_each_call_is_recorded_once, test_static_busybox)
from traces import File


@pytest.fixture
def bpf():
    """The usual one needs Python to tell whether to skip."""


@pytest.mark.as_root
def test_the_arguments_of_calls(box, launch):
    trace = launch(box.compile("file_io", "-static")).trace
    assert trace.files[str(box.folder / "data")] == File(2, 2, 4, 10, 10000, 10000)
    writes = trace.regions("write")[:10]
    assert [write.attributes["offset"] for write in writes] == list(range(0, 10000, 1000))
    [failed] = [call for call in trace.regions("openat") if "errno" in call.attributes]
    assert failed.attributes == {"errno": 2, "path": str(box.folder / "absent")}
