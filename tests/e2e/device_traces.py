"""Writes traces with accelerators in lo2s-run's form, whose times are known exactly."""
from contextlib import contextmanager

import _otf2
import otf2
from otf2 import Paradigm, RegionRole

US, MS, SECOND = 10**3, 10**6, 10**9
MIB = 1 << 20
EPOCH = 1_700_000_000 * SECOND
GPU = "H100 at 0000:3b:00"
SAXPY = "void ns::saxpy<float>(int, float*)"


class Run:
    """One process on one host. A path is a list of (function, file, line), the outermost first."""

    def __init__(self, trace, host, tid):
        self.trace, self.define = trace, trace.definitions
        define = self.define
        self.machine = define.system_tree_node(host, class_name="machine")
        self.system = define.location_group("system", system_tree_parent=self.machine)
        self.process = self.add_process("app")
        self.thread = trace.event_writer(f"app ({tid})", group=self.process)
        self.root = define.calling_context(
            define.region("thread", region_role=RegionRole.ARTIFICIAL), None, None)
        self.bytes = define.attribute("bytes", type=otf2.Type.UINT64)
        self.timers = [define.interrupt_generator(name, otf2.InterruptGeneratorMode.TIME,
                                                  otf2.Base.DECIMAL, -9, period)
                       for name, period in (("cpu-clock", MS), ("device timer", 5 * MS))]
        self.nodes, self.groups = {}, {}

    def add_process(self, name):
        node = self.define.system_tree_node(name, class_name="process", parent=self.machine)
        return self.define.location_group(name, system_tree_parent=node)

    def stream(self, name, device=GPU, group="CUDA device 0", creator=None):
        if device not in self.nodes:
            self.nodes[device] = self.define.system_tree_node(device, class_name="accelerator",
                                                              parent=self.machine)
            self.define.system_tree_node_domain(self.nodes[device],
                                                otf2.SystemTreeDomain.ACCELERATOR_DEVICE)
        if group not in self.groups:
            self.groups[group] = self.define.location_group(
                group, location_group_type=otf2.LocationGroupType.ACCELERATOR,
                system_tree_parent=self.nodes[device],
                creating_location_group=creator or self.process)
        return self.trace.event_writer_from_location(self.define.location(
            f"{group} {name}", type=otf2.LocationType.ACCELERATOR_STREAM, group=self.groups[group]))

    def context(self, path):
        context = self.root
        for function, file, line in path:
            place = self.define.source_code_location(file, line) if line else None
            context = self.define.calling_context(self.define.region(function), place, context)
        return context

    def frames(self, path, context=None):
        """Like context(), for functions that are defined at those lines."""
        context = context or self.root
        for function, file, line in path:
            region = self.define.region(function, description="/src/app", source_file=file,
                                        begin_line_number=line, paradigm=Paradigm.SAMPLING)
            context = self.define.calling_context(
                region, self.define.source_code_location(file, line), context)
        return context

    def state(self, name, parent=None):
        region = self.define.region(name, region_role=RegionRole.ARTIFICIAL)
        return self.define.calling_context(region, None, parent or self.root)

    def system_call(self, name):
        region = self.define.region(name, description="system call", paradigm=Paradigm.NONE)
        return self.define.calling_context(region, None, self.root)

    def on_cpu(self, thread, time, cpu):
        thread.metric(time, self.define.metric("CPU", value_type=otf2.Type.INT64), cpu)

    def allow_cpus(self, count):
        self.define.location_group_property(self.process, "LO2S::ALLOWED_CPUS",
                                            otf2.Type.UINT64, count)

    def _below(self, parent, name, kind, role):
        region = self.define.region(name, description=f"accelerator {kind}", region_role=role,
                                    paradigm=Paradigm.CUDA)
        return self.define.calling_context(region, None, parent)

    def call(self, name, path):
        return self._below(self.context(path), name, "call", RegionRole.WRAPPER)

    def kernel(self, name, call):
        return self._below(call, name, "kernel", RegionRole.FUNCTION)

    def transfer(self, name, call):
        return self._below(call, name, "transfer", RegionRole.DATA_TRANSFER)

    def visit(self, location, context, start, end, size=None):
        location.calling_context_enter(start, context, 2,
                                       attributes={self.bytes: size} if size else None)
        location.calling_context_leave(end, context)

    def sample(self, location, context, time):
        location.calling_context_sample(time, context, 1, self.timers[location is not self.thread])


@contextmanager
def made_up_run(folder, host="node", rank=None, tid=7, **more):
    """It lasts one second."""
    # lo2s-merge takes traces with the same pairs for the same run.
    pairs = " ".join(f"{time}:{EPOCH + time}" for time in (0, SECOND + (rank or 0)))
    properties = {"CLOCK_PAIRS": pairs, "UNAME::NODENAME": host, "LOST_EVENTS": 0,
                  "EXIT_STATUS": 0, "RANK": rank, **more}
    with otf2.writer.open(str(folder), timer_resolution=SECOND) as trace:
        _otf2.Archive_SetCreator(trace.handle, "lo2s 0")
        for key, value in properties.items():
            if value is not None:
                _otf2.Archive_SetProperty(trace.handle, f"LO2S::{key}", str(value), True)
        run = Run(trace, host, tid)
        run.thread.calling_context_enter(0, run.root, 2)
        yield run
        run.thread.calling_context_leave(SECOND, run.root)


def at_line(line):
    return [("main", "/src/app.cu", line)]


def through_stubs(line):
    """What nvcc puts between a launch and the runtime. Line 0 stands for a build without -g."""
    return [("main", "/src/app.cu", line and 3), ("step", "/src/app.cu", line),
            ("saxpy<float>", "/src/app.cu", line and 90),
            ("__wrapper__device_stub_saxpy<float>", "/tmp/tmpxft_1_app.cudafe1.stub.c", line and 9),
            ("__device_stub__ZN2ns5saxpyIfEEviPT_(int, float*)", "/src/app.cu", line and 91),
            ("cudaLaunchKernel<char>", "/opt/cuda/include/cuda_runtime.h", line and 216),
            ("libcudart_static_0a1b", "", 0)]


def write_pipeline(folder, **keywords):
    """In ms: up 100-200, saxpy 150-350 and 600-700, reduce 300-400, down 700-750, fill 900-910.

    A sampled device spends 15 ms in `solve` and 5 in `pack`.
    """
    with made_up_run(folder, **keywords) as run:
        first, lane, second = map(run.stream, ("stream 7", "stream 7, lane 2", "stream 8"))
        launches = [run.call("cudaLaunchKernel", through_stubs(line)) for line in (20, 21)]
        copies = [run.call("cudaMemcpy", at_line(line)) for line in (10, 30)]
        run.visit(run.thread, copies[0], 100 * MS, 110 * MS)
        run.visit(run.thread, launches[0], 140 * MS, 141 * MS)
        for time in range(401, 411):
            run.sample(run.thread, run.context(at_line(25)), time * MS)
        run.visit(run.thread, launches[1], 590 * MS, 592 * MS)
        run.visit(run.thread, copies[1], 600 * MS, 750 * MS)
        run.visit(second, run.transfer("copy host to device", copies[0]), 100 * MS, 200 * MS,
                  100 * MIB)
        run.visit(first, run.kernel(SAXPY, launches[0]), 150 * MS, 350 * MS)
        run.visit(lane, run.kernel("reduce", run.root), 300 * MS, 400 * MS)
        run.visit(first, run.kernel(SAXPY, launches[1]), 600 * MS, 700 * MS)
        run.visit(second, run.transfer("copy device to host", copies[1]), 700 * MS, 750 * MS, MIB)
        run.visit(second, run.transfer("fill", run.root), 900 * MS, 910 * MS)
        task = run.stream("task 3", device="VE 0", group="VE 0", creator=run.system)
        for i, frame in enumerate([("solve", "ve.c", 4)] * 2 + [("solve", "ve.c", 5),
                                                                ("pack", "ve.c", 9)]):
            run.sample(task, run.context([frame]), (500 + 5 * i) * MS)
