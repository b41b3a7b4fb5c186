"""The BPF program in a guest, whose root may always load it."""
import pytest

from test_io_outside import (  # noqa: F401
    test_each_call_is_recorded_once, test_events_equal_the_librarys, test_static_busybox)


@pytest.fixture
def bpf():
    """The usual one needs Python to tell whether to skip."""
