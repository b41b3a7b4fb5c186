"""File I/O."""
import errno

from otf2 import RegionRole

from harness import line_of
from traces import File


def test_open_read_write_close(box, record):
    result = record(box.compile("file_io"))
    trace = result.trace
    assert result.stdout == "ok\n"
    assert trace.files[str(box.folder / "data")] == File(
        opens=2, closes=2, reads=4, writes=10, bytes_read=10000, bytes_written=10000)
    # Standard output was inherited, not opened.
    assert File(writes=1, bytes_written=3) in trace.files.values()
    assert "POSIX" in [paradigm.identification for paradigm in trace.definitions.io_paradigms]

    calls = [region for region in trace.threads[0].instances if region.role == RegionRole.FILE_IO]
    assert [call.name for call in calls] == [
        "open", *["write"] * 10, "close", "open", *["read"] * 4, "close", "open", "write"]
    writes = calls[1:11]
    assert {write.stack[-1].line for write in writes} == {line_of("file_io.c", "write")}
    assert [write.attributes["offset"] for write in writes] == list(range(0, 10000, 1000))
    assert calls[-2].attributes["errno"] == errno.ENOENT
    assert calls[-2].attributes["path"].endswith("absent")


def test_many_calls_through_a_small_ring(record):
    trace = record("dd", "if=/dev/zero", "of=/dev/null", "bs=1", "count=200000", "status=none",
                   options={"ringbuf-size": 8}).trace
    assert trace.properties["LO2S::LOST_EVENTS"] == "0"
    assert 400000 <= trace.counts["io_operations"] < 400010


def test_no_posix_io(box, record):
    trace = record(box.compile("file_io"), options={"no-posix-io": True}).trace
    assert trace.files == {} and not trace.regions("open")
