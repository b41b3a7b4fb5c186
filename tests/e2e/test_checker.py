"""The checker accepts a correct trace and names each kind of fault."""
import otf2
import pytest
from otf2 import events

from traces import File, InvalidTrace, Trace

# A context is a path of "region" or "region:line".
GOOD = [
    ("begin",),
    ("enter", "thread", 2),
    ("sample", "thread/main:3/work:10", 3),
    ("sample", "thread/main:3/work:10", 0),
    ("sample", "thread/main:3/work:11", 1),
    ("sample", "thread/main:4", 1),
    ("enter", "thread/write:5", 2),
    ("create",),
    ("io_begin",),
    ("sample", "thread/write:5/main:5", 2),
    ("io_complete",),
    ("leave", "thread/write:5"),
    ("sample", "thread/main:6", 2),
    ("leave", "thread"),
    ("end",),
]


def write_trace(folder, steps):
    with otf2.writer.open(str(folder), timer_resolution=1000) as archive:
        define = archive.definitions
        node = define.system_tree_node("machine")
        location = define.location("app (42)", group=define.location_group(
            "app", system_tree_parent=node))
        everyone = define.group("", group_type=otf2.GroupType.COMM_LOCATIONS,
                                paradigm=otf2.Paradigm.PTHREAD, members=[location])
        threads = define.comm("threads", group=define.group(
            "", group_type=otf2.GroupType.COMM_GROUP, paradigm=everyone.paradigm,
            members=[location]))
        timer = define.interrupt_generator("cpu-clock", period=1)
        posix = define.io_paradigm("POSIX", "POSIX", otf2.IoParadigmClass.SERIAL,
                                   otf2.IoParadigmFlag.OS)
        handle = define.io_handle("data", file=define.io_regular_file("/data", scope=node),
                                  io_paradigm=posix)
        offset = define.attribute("offset", type=otf2.Type.UINT64)

        def context(path):
            current = None
            for name, _, line in (part.partition(":") for part in path.split("/")):
                source = define.source_code_location("app.c", int(line)) if line else None
                current = define.calling_context(define.region(name), source, current)
            return current

        makers = {
            "begin": lambda t: events.ThreadBegin(t, threads, 0),
            "end": lambda t: events.ThreadEnd(t, threads, 0),
            "enter": lambda t, path, n: events.CallingContextEnter(t, context(path), n),
            "leave": lambda t, path: events.CallingContextLeave(t, context(path)),
            "sample": lambda t, path, n: events.CallingContextSample(t, context(path), n, timer),
            "plain": lambda t: events.Enter(t, define.region("main")),
            "create": lambda t: events.IoCreateHandle(
                t, handle, otf2.IoAccessMode.WRITE_ONLY, otf2.IoCreationFlag.NONE,
                otf2.IoStatusFlag.NONE),
            "io_begin": lambda t: events.IoOperationBegin(
                t, handle, otf2.IoOperationMode.WRITE, otf2.IoOperationFlag.NONE, 100, 1,
                attributes={offset: 7}),
            "io_complete": lambda t: events.IoOperationComplete(t, handle, 60, 1),
        }
        writer = archive.event_writer_from_location(location)
        for time, (kind, *arguments) in enumerate(steps, 0x55aa00):
            writer(makers[kind](time, *arguments))
    return folder


def test_a_correct_trace_is_read_in_full(tmp_path, checker):
    trace = Trace(write_trace(tmp_path / "trace", GOOD), checker)
    assert trace.counts == dict(locations=1, events=15, samples=6, regions=2, io_operations=1,
                                forks=0, completed_tasks=0)
    assert [thread.tid for thread in trace.threads] == [42]
    assert [stack.frame("work").line for stack in trace.samples_in("main", "work")] == [10, 10, 11]
    [write] = trace.regions("write")
    assert (write.stack[-1].line, write.attributes) == (5, {"offset": 7})
    assert write.duration == pytest.approx(0.005)
    assert trace.files == {"/data": File(opens=1, writes=1, bytes_written=60)}


@pytest.mark.parametrize("index, replacement, fault", [
    (0, [], "before ThreadBegin"),
    (1, [("sample", "thread", 2)], "not entered first"),
    (1, [("enter", "other", 2)], "not rooted"),
    (2, [("sample", "thread/main:3/work:10", 2)], "too small"),
    (2, [("sample", "thread/main:3/work:10", 5)], "beyond the root"),
    (4, [("sample", "thread/main:3/work:11", 0)], "distance 0"),
    (4, [("sample", "thread/main:3/work:11", 3)], "too large"),
    (4, [("plain",)], "plain Enter"),
    (6, [("enter", "thread/write:5", 1)], "no new frame"),
    (7, [], "used before it is created"),
    (8, [], "without a begin"),
    (8, [("io_begin",), ("io_begin",)], "begins twice"),
    (9, [("sample", "thread/main:5", 2)], "outside the open region"),
    (9, [("enter", "thread/write:5/inner", 4)], "above an open region"),
    (10, [], "never ends"),
    (11, [("leave", "thread")], "does not match"),
    (12, [("sample", "thread/main:6", 1)], "too small"),
    (13, [], "never left"),
    (14, [], "no ThreadEnd"),
    (14, [("end",), ("create",)], "after ThreadEnd"),
])
def test_a_fault_is_named(tmp_path, checker, index, replacement, fault):
    folder = write_trace(tmp_path / "trace", GOOD[:index] + replacement + GOOD[index + 1:])
    with pytest.raises(InvalidTrace, match=fault):
        Trace(folder, checker)


def test_falling_time_is_named(tmp_path, checker):
    """OTF2's writer refuses such a trace, so the file is patched."""
    folder = write_trace(tmp_path / "trace", GOOD)
    [stream] = folder.glob("traces/*.evt")
    stream.write_bytes(stream.read_bytes().replace(b"\x05\xaa\x55", b"\x01\xaa\x55"))
    with pytest.raises(InvalidTrace, match="time falls"):
        Trace(folder, checker)
