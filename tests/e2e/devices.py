"""What the tests of accelerators share."""
from typing import NamedTuple


class Activity(NamedTuple):
    """Times are nanoseconds."""
    stream: str
    name: str
    start: int
    end: int
    bytes: int | None = None


def activities(trace, base=0):
    """All that the devices did, by stream and start. `base` is a time on the run's clock."""
    shift = trace.definitions.clock_properties.global_offset - base
    return [Activity(stream.name, each.name, shift + round(each.start * 1e9),
                     shift + round((each.start + each.duration) * 1e9),
                     each.attributes.get("bytes"))
            for stream in trace.streams for each in stream.instances]


def check_row(box, subject, **keywords):
    """The row of --check with that subject: whether it says yes, and its remark."""
    result = box.run(box.launcher, "--check", **keywords)
    [row] = [line for line in result.stdout.splitlines() if line[4:].startswith(subject)]
    return row.startswith("yes"), row[4 + len(subject):].strip()
