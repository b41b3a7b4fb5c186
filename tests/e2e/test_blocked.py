"""Blocked time has a call path and a reason, and waits for pthread's locks have findings."""
import subprocess
import time

import otf2
import pytest

from cpus import ON_BOTH, needs_two_cpus
from device_traces import MS, made_up_run
from harness import line_of
from host import succeeds_as_user
from reports import analysis, by, faults, report

approx = pytest.approx
REASONS = dict(on_mutex="lock", on_rwlock="lock", on_condition="condition",
               on_semaphore="condition", on_barrier="barrier", on_join="join", on_sleep="sleep",
               on_empty_poll="sleep", on_child="child", on_pipe="pipe", on_socket="network",
               on_poll="network", on_epoll="network")


def let_wait(job):
    assert job.first_line() == "ready"
    time.sleep(1)
    job.process.stdin.close()
    return job.wait()


def longest_waits(box):
    return by("function", reversed(analysis(box)["blocked"]))


def check_reasons(box):
    waits = longest_waits(box)
    assert {name: (waits[name]["reason"], waits[name]["line"]) for name in REASONS} == {
        name: (reason, line_of("wait_kinds.c", name)) for name, reason in REASONS.items()}
    assert min(waits[name]["time"] for name in REASONS) > 0.9
    return waits


@pytest.mark.parametrize("compiler, flags", [
    ("gcc", ["-O0"]), ("gcc", ["-O2"]), ("clang", ["-O0"]), ("clang", ["-O2"]),
    ("gcc", ["-O2", "-static"]),
])
def test_each_wait_has_its_reason_and_whole_call_path(box, compiler, flags):
    program = box.compile("wait_kinds", *flags, compiler=compiler)
    # As let_wait, but a guest can run this too. After env, only the kernel tells of the mappings.
    script = 'mkfifo out; (read ready; sleep 1) <out | "$0" -o trace env "$1" >out'
    assert box.run("sh", "-c", script, box.launcher, program).status == 0
    stacks = [wait.stack for wait in box.trace().regions("<blocked>") if wait.duration > 0.2]
    for name in REASONS:
        own = [stack for stack in stacks if stack.has(name)]
        assert own and all(stack.has("start", name) and not stack.has("<truncated>")
                           for stack in own), name
    if "-static" not in flags:
        waits = check_reasons(box)
        assert [waits[name]["variable"] for name in ("on_mutex", "on_rwlock", "on_condition")] == [
            "held", "written", "news"]
    assert faults(analysis(box)) == []


@pytest.mark.parametrize("options", [{}, {"no-posix-io": True}])
def test_with_the_library_alone(box, record, options):
    job = record.start(box.compile("wait_kinds"), options=options, stdin=subprocess.PIPE)
    assert let_wait(job).status == 0
    check_reasons(box)
    holders = [wait.attributes["holder"] for wait in box.trace().regions("<blocked>")
               if wait.stack.has("on_rwlock") and "holder" in wait.attributes]
    lines = set()
    for context in holders[-1:]:
        while context:
            lines.add(context.source_code_location and context.source_code_location.line_number)
            context = context.parent
    assert line_of("wait_kinds.c", "holder") in lines


def test_waits_that_began_before_attaching(box):
    job = box.start(box.compile("wait_kinds"), stdin=subprocess.PIPE)
    assert job.first_line() == "ready"
    assert box.run(box.launcher, "-o", "trace", "-p", job.pid, "--duration", "1.2").status == 0
    check_reasons(box)


def test_they_can_be_left_out(box, launch):
    trace = launch("sleep", "0.2", options={"no-blocked-stacks": True}).trace
    assert [len(wait.stack) for wait in trace.regions("<blocked>") if wait.duration > 0.1] == [1]
    assert analysis(box)["blocked"][0]["reason"] == "unknown"


def test_short_waits_share_the_unseen_time(box, launch):
    launch(box.compile("wait_kinds"), "short")
    found = analysis(box)
    times = {row["line"]: row["time"] for row in found["blocked"] if row["reason"] == "sleep"}
    assert sum(row["time"] for row in found["blocked"]) == approx(found["threads"][0]["blocked"])
    assert times[line_of("wait_kinds.c", "three")] > times[line_of("wait_kinds.c", "one")] > 0
    assert faults(found)[0]["kind"] == "sleeping"
    assert "<blocked>" not in report(box, "--format", "folded")


def test_the_estimate_of_a_made_up_run(box):
    """Waits of 2 ms are seen every 10 ms, so each stands for 8 ms more."""
    with made_up_run(box.folder / "trace") as run:
        period = run.define.attribute("period", type=otf2.Type.UINT64)

        def wait(start, end, line=0, looks=10 * MS):
            parent = line and run.state("<sleep>", run.frames([("main", "/src/app.c", line)]))
            context = run.state("<blocked>", parent)
            run.thread.calling_context_enter(start * MS, context, 2,
                                             attributes={period: looks} if line and looks else None)
            run.thread.calling_context_leave(end * MS, context)
        for step in range(20):
            wait(3 * step, 3 * step + 2, {0: 5, 1: 5, 2: 5, 3: 6}.get(step, 0))
        wait(100, 300)
        wait(300, 400, 7, looks=0)
    assert {row["line"]: row["time"] for row in analysis(box)["blocked"]} == approx(
        {5: 0.03, 6: 0.01, 7: 0.3})


@pytest.mark.skipif(not succeeds_as_user("unshare", "-rm", "true"), reason="needs user namespaces")
@pytest.mark.parametrize("scope, calls", [(0, 0), (1, 3), (2, 0)])
def test_under_yama_each_process_names_the_writer(box, scope, calls):
    """The stand-in for Yama is its setting. The shell names it twice, and its child once."""
    script = (f"mkdir -p kernel/yama; cp /proc/sys/kernel/perf_* kernel; echo {scope} >"
              "kernel/yama/ptrace_scope; mount --bind kernel /proc/sys/kernel; exec strace -f "
              f"-e trace=prctl,execve -o calls {box.launcher} -o trace bash -c '(:)'")
    assert box.run("unshare", "-rm", "sh", "-ec", script).status == 0
    lines = [line.split() for line in (box.folder / "calls").read_text().splitlines()]
    [writer] = [words[0] for words in lines if words[1].endswith('lo2s-writer",')]
    assert [words[2].rstrip(")") for words in lines if "PR_SET_PTRACER" in words[1]] == [
        writer] * calls


def contention(box, launch, *command):
    launch(*ON_BOTH, *command)
    found = analysis(box)
    return faults(found)[0], found


@needs_two_cpus
def test_queue_lock(box, launch):
    finding, found = contention(box, launch, box.compile("queue_lock"))
    assert (finding["kind"], finding["line"], finding["function"]) == (
        "lock_contention", line_of("queue_lock.c", "cause"), "worker")
    assert "the lock queue_lock" in finding["evidence"]
    assert "working in process (queue_lock.c:" in finding["evidence"]
    # Other work on the machine lowers what a second CPU could gain. The benchmark checks closely.
    assert 0.2 < finding["cost"] / (found["cpu_time"] / 2) < 1.3
    assert faults(found) == [finding]


@needs_two_cpus
def test_the_mutex_of_cxx(box, launch):
    finding, found = contention(box, launch, box.compile("std_mutex", compiler="g++"))
    assert (finding["kind"], finding["line"]) == (
        "lock_contention", line_of("std_mutex.cpp", "cause"))
    assert "grid::cells" in finding["evidence"] and "in update" in finding["evidence"]
    assert by("reason", found["blocked"])["condition"]["line"] == line_of("std_mutex.cpp", "idle")


@needs_two_cpus
@pytest.mark.parametrize("case", ["rwlock", "semaphore"])
def test_other_locks(box, launch, case):
    finding, _ = contention(box, launch, box.compile("advice_threads"), case, "before")
    assert (finding["kind"], finding["line"]) == (
        "lock_contention", line_of("advice_threads.c", case))


@pytest.mark.parametrize("steps, costs", [(20, [0.4]), (5, [])])
def test_a_barrier_at_which_one_thread_always_waits(box, steps, costs):
    """One thread works throughout, and the other for a fifth of each step."""
    with made_up_run(box.folder / "trace") as run:
        run.allow_cpus(2)
        call = run.define.region("pthread_barrier_wait", description="/lib/libc.so.6",
                                 paradigm=otf2.Paradigm.SAMPLING)
        frame = run.define.calling_context(call, None, run.frames([("step", "/src/app.c", 5)]))
        blocked = run.state("<blocked>", run.state("<futex>", frame))
        other = run.trace.event_writer("app (8)", group=run.process)
        other.calling_context_enter(0, run.root, 2)
        length = 1000 * MS // steps
        for start in range(0, 1000 * MS, length):
            run.visit(other, blocked, start + length // 5, start + length)
        other.calling_context_leave(1000 * MS, run.root)
    assert [(each["kind"], each["line"], each["cost"]) for each in analysis(box)["findings"]] == [
        ("load_imbalance", 5, approx(cost)) for cost in costs]


@pytest.mark.parametrize("states, costs", [(["<sleep>", "<blocked>"], [0.3]), (["<blocked>"], []),
                                           (["<preempted>"], [])])
def test_only_what_a_waiter_does_can_overlap_with_a_sleeping_holder(box, states, costs):
    with made_up_run(box.folder / "trace") as run:
        run.allow_cpus(2)
        frame = run.frames([("step", "/src/app.c", 5)])
        call = run.define.region("pthread_mutex_lock", description="/lib/libc.so.6",
                                 paradigm=otf2.Paradigm.SAMPLING)
        at_lock = run.state("<futex>", run.define.calling_context(call, None, frame))
        asleep = run.state("<blocked>", run.state("<sleep>", frame))
        holder = run.define.attribute("holder", type=otf2.Type.CALLING_CONTEXT)
        run.visit(run.thread, asleep, 0, 1000 * MS)
        waiter = run.trace.event_writer("app (8)", group=run.process)
        waiter.calling_context_enter(0, run.root, 2)
        waiter.calling_context_enter(0, run.state("<blocked>", at_lock), 2,
                                     attributes={holder: asleep})
        waiter.calling_context_leave(700 * MS, run.state("<blocked>", at_lock))
        for state in states:
            frame = run.state(state, frame)
        run.visit(waiter, frame, 701 * MS, 1000 * MS)
        waiter.calling_context_leave(1000 * MS, run.root)
    assert [each["cost"] for each in analysis(box)["findings"]
            if each["kind"] == "lock_contention"] == approx(costs)


@pytest.mark.parametrize("case", ["idle_pool", "gate", "heartbeat"])
def test_waits_that_hold_nothing_up_are_no_finding(box, launch, case):
    launch(box.compile("advice_threads"), case, "before")
    assert faults(analysis(box)) == []


def test_waiters_without_a_cpu_to_run_on_are_no_finding(box, launch):
    launch("taskset", "-c", ON_BOTH[2].split(",")[0], box.compile("advice_threads"), "mutex",
           "before")
    assert "lock_contention" not in by("kind", analysis(box)["findings"])


def test_polling_is_sleeping(box, launch):
    launch(box.compile("advice_system"), "sleeping", "before")
    [finding] = faults(analysis(box))
    assert (finding["kind"], finding["line"]) == ("sleeping", line_of("advice_system.c", "sleep"))


def test_pages_that_come_from_storage(box):
    with made_up_run(box.folder / "trace") as run:
        fault = run.state("<page fault>", run.frames([("load", "/src/app.c", 5)]))
        run.visit(run.thread, run.state("<blocked>", fault), 100 * MS, 700 * MS)
    found = analysis(box)
    assert [(each["kind"], each["line"], each["cost"]) for each in found["findings"]] == [
        ("page_faults", 5, approx(0.6))]
    assert (found["blocked"][0]["reason"], found["wall_clock"]["io"]) == ("file", approx(0.6))
