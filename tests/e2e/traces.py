"""Checks a trace, and offers its contents in plain terms. Times are in seconds."""
import re
import subprocess
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import _otf2
import otf2
from otf2 import events

# OTF2's own readers take a descriptor and a buffer for each location.
MAX_LOCATIONS_AT_ONCE = 250
# Python reads some 50,000 events a second.
MAX_EVENTS_TO_LOAD = 200_000
MODES = {otf2.IoOperationMode.READ: "read", otf2.IoOperationMode.WRITE: "write",
         otf2.IoOperationMode.FLUSH: "flush"}


class Frame(NamedTuple):
    name: str
    file: str | None
    line: int | None


class Stack(tuple):
    """Frames from the outermost to the innermost, without the root context."""

    @cached_property
    def names(self):
        return [frame.name for frame in self]

    def has(self, *names):
        """Whether these frames follow each other directly."""
        return any(tuple(self.names[i:i + len(names)]) == names for i in range(len(self)))

    def frame(self, name):
        return self[self.names.index(name)]


@dataclass
class Operation:
    """A read, write or flush. One that never completes has moved None."""
    file: str
    mode: str
    requested: int
    offset: int | None
    moved: int | None = None


@dataclass
class Instance:
    """One visit to a region. Its stack ends with the region itself."""
    stack: Stack
    role: otf2.RegionRole
    start: float
    attributes: dict = field(default_factory=dict)  # Its own, and those of its I/O events.
    duration: float = 0
    operations: list[Operation] = field(default_factory=list)  # Those that begin in it.

    @property
    def name(self):
        return self.stack[-1].name


@dataclass
class Thread:
    location: otf2.definitions.Location
    samples: list[Stack] = field(default_factory=list)
    instances: list[Instance] = field(default_factory=list)
    metrics: dict = field(default_factory=lambda: defaultdict(list))
    event_counts: Counter = field(default_factory=Counter)
    others: list = field(default_factory=list)  # Events of tasks, locks, teams and MPI.

    @property
    def tid(self):
        return int(re.fullmatch(r".* \((\d+)\)", self.location.name, re.S)[1])

    @property
    def process(self):
        return self.location.group

    def regions(self, prefix):
        return [instance for instance in self.instances if instance.name.startswith(prefix)]

    @property
    def name(self):
        return self.location.name

    def time_in(self, prefix):
        return sum(instance.duration for instance in self.regions(prefix))


@dataclass
class File:
    opens: int = 0
    closes: int = 0
    reads: int = 0
    writes: int = 0
    bytes_read: int = 0
    bytes_written: int = 0


class InvalidTrace(AssertionError):
    pass


def run_check(*command):
    result = subprocess.run(command, capture_output=True, text=True, errors="replace", timeout=300)
    if result.returncode:
        raise InvalidTrace(f"{Path(command[0]).name}: {result.stderr}{result.stdout[-2000:]}")
    return result.stdout


class Trace:
    """A trace that has passed every check. `counts` and the definitions suit any size."""

    def __init__(self, folder, checker):
        self.folder = Path(folder)
        self.anchor = str(self.folder / "traces.otf2")
        if not Path(self.anchor).exists():
            raise InvalidTrace(f"{self.anchor} is missing")
        lines = run_check(checker, self.anchor).splitlines()
        self.counts = {name: int(count) for name, count in map(str.split, lines)}
        with otf2.reader.open(self.anchor) as reader:
            self.definitions = reader.definitions
            self.description = _otf2.Reader_GetDescription(reader.handle)
            self.properties = {name: _otf2.Reader_GetProperty(reader.handle, name)
                               for name in _otf2.Reader_GetPropertyNames(reader.handle)}
        self._stacks = {}
        self._run_stock_readers()

    def _run_stock_readers(self):
        print_command = ["otf2-print", "-Werror", "--silent", self.anchor]
        locations = list(self.definitions.locations)
        if len(locations) > MAX_LOCATIONS_AT_ONCE:
            for location in locations[0], locations[len(locations) // 2], locations[-1]:
                run_check(*print_command[:-1], "--location", str(location._ref), self.anchor)
            return
        run_check(*print_command)
        if self.counts["events"] <= MAX_EVENTS_TO_LOAD:
            loaded = sum(thread.event_counts.total() for thread in self._contents[0])
            if loaded != self.counts["events"]:
                raise InvalidTrace(f"Python reads {loaded} of {self.counts['events']} events")

    @property
    def threads(self):
        """The CPU_THREAD locations, in order of their first events."""
        return [thread for thread in self._contents[0]
                if thread.location.type == otf2.LocationType.CPU_THREAD]

    @property
    def streams(self):
        """The locations of accelerators, by name. Each process has its own."""
        found = [thread for thread in self._contents[0]
                 if thread.location.type == otf2.LocationType.ACCELERATOR_STREAM]
        return sorted(found, key=lambda stream: stream.location.name)

    @property
    def files(self):
        """What was done to each file, by path."""
        return self._contents[1]

    @property
    def samples(self):
        return [stack for thread in self.threads for stack in thread.samples]

    def samples_in(self, *names):
        return [stack for stack in self.samples if stack.has(*names)]

    def regions(self, prefix):
        return [instance for thread in self.threads for instance in thread.regions(prefix)]

    def _stack(self, context):
        if context._ref not in self._stacks:
            frames, node = [], context
            while node.parent is not None:
                source = node.source_code_location
                place = (source.file, source.line_number) if source else (None, None)
                frames.append(Frame(node.region.name, *place))
                node = node.parent
            self._stacks[context._ref] = Stack(reversed(frames))
        return self._stacks[context._ref]

    @cached_property
    def _contents(self):
        threads, files = {}, defaultdict(File)
        entered, pending = defaultdict(list), defaultdict(dict)
        with otf2.reader.open(self.anchor, batch_events=1000) as reader:
            start = reader.definitions.clock_properties.global_offset
            for location, event in reader.events if self.counts["events"] else ():
                if location not in threads:
                    threads[location] = Thread(location)
                time = (event.time - start) / reader.timer_resolution
                self._add_to_thread(threads[location], entered[location], event, time)
                add_to_files(files, pending, location, entered[location], event)
        return list(threads.values()), dict(files)

    def _add_to_thread(self, thread, entered, event, time):
        thread.event_counts[type(event).__name__] += 1
        if isinstance(event, events.CallingContextEnter):
            context = event.calling_context
            entered.append(Instance(self._stack(context), context.region.region_role, time))
            if context.parent is not None:
                thread.instances.append(entered[-1])
        if entered and event.attributes:
            entered[-1].attributes |= {key.name: value for key, value in event.attributes.items()}
        if isinstance(event, events.CallingContextLeave):
            instance = entered.pop()
            instance.duration = time - instance.start
        elif isinstance(event, events.CallingContextSample):
            thread.samples.append(self._stack(event.calling_context))
        elif isinstance(event, events.Metric):
            for member, value in zip(event.metric.members, event.values):
                thread.metrics[member.name].append(value)
        elif type(event).__name__.startswith(("Thread", "Parameter", "Mpi", "Rma", "NonBlocking")):
            thread.others.append(event)


def take_operation(pending, location, event):
    """An asynchronous one may have begun on another location."""
    begun = pending[event.handle, event.matching_id]
    return begun.pop(location) if location in begun else begun.popitem()[1]


def add_totals_to_files(files, event):
    values = {member.name: value for member, value in zip(event.metric.members, event.values)}
    attributes = {key.name: value for key, value in event.attributes.items()}
    if "path" not in attributes or "folded::count" not in values:
        return
    file, operation = files[attributes["path"]], attributes.get("operation")
    if operation == "read":
        file.reads += values["folded::count"]
        file.bytes_read += values["folded::bytes"]
    elif operation == "write":
        file.writes += values["folded::count"]
        file.bytes_written += values["folded::bytes"]
    elif operation == "open":
        file.opens += values["folded::count"] - values["folded::failures"]


def add_to_files(files, pending, location, entered, event):
    if isinstance(event, events.Metric) and event.attributes:
        add_totals_to_files(files, event)
    handle = getattr(event, "handle", None)
    if handle is None:
        return
    name = handle.file.name if handle.file else handle.name
    file = files[name]
    if isinstance(event, events.IoCreateHandle):
        file.opens += 1
    elif isinstance(event, events.IoDestroyHandle):
        file.closes += 1
    elif isinstance(event, events.IoOperationBegin):
        attributes = {key.name: value for key, value in (event.attributes or {}).items()}
        operation = Operation(name, MODES[event.mode], event.bytes_request,
                              attributes.get("offset"))
        pending[handle, event.matching_id][location] = operation
        if entered:
            entered[-1].operations.append(operation)
    elif isinstance(event, events.IoOperationCancelled):
        take_operation(pending, location, event)
    elif isinstance(event, events.IoOperationComplete):
        operation = take_operation(pending, location, event)
        operation.moved = 0 if event.bytes_result == 2**64 - 1 else event.bytes_result
        if operation.mode == "read":
            file.reads += 1
            file.bytes_read += operation.moved
        elif operation.mode == "write":
            file.writes += 1
            file.bytes_written += operation.moved
