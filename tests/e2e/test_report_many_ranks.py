"""The reader on more locations than it keeps open, with and without its threads."""
import json
import os

import otf2

from made_up_jobs import write_job
from reports import report


def one_cpu():
    return "taskset", "-c", min(os.sched_getaffinity(0))


def run_report(box, *wrapper):
    return box.run(*wrapper, box.launcher.with_name("lo2s-report"), "-f", "json", "trace")


def test_threads_and_limits_do_not_change_the_report(box):
    write_job(box, 600, 60)
    text = report(box, "-f", "json")
    result = json.loads(text)
    assert {(finding["rank"], finding["line"]) for finding in result["findings"]} == {(200, 70)}
    assert (result["mpi"]["messages"], result["samples"]) == (600 * 60 * 2, 600 * 60 * 6)
    for wrapper in one_cpu(), ("prlimit", "--nofile=20"):
        assert run_report(box, *wrapper).stdout == text


def test_threads_do_not_change_what_the_events_define(box):
    """Plain regions and metrics add contexts and series while the trace is being read."""
    with otf2.writer.open(str(box.folder / "trace"), timer_resolution=1_000_000) as trace:
        define = trace.definitions
        process = define.location_group("app", system_tree_parent=define.system_tree_node("node"))
        regions = [define.region(f"f{i}") for i in range(50)]
        metrics = [define.metric(f"m{i}") for i in range(30)]
        for number in range(4):
            thread = trace.event_writer(f"app ({number + 1})", group=process)
            for step in range(3000):
                outer, inner = regions[step // 60], regions[(step + number) % 50]
                thread.enter(4 * step, outer)
                thread.enter(4 * step + 1, inner)
                thread.metric(4 * step + 1, metrics[step // 100], float(step))
                thread.leave(4 * step + 2, inner)
                thread.leave(4 * step + 3, outer)
    text = report(box, "-f", "json")
    assert len(json.loads(text)["metrics"]) == 4 * 30
    assert run_report(box, *one_cpu()).stdout == text


def test_only_the_first_damaged_file_is_reported(box):
    write_job(box, 600, 10)
    for location in 300, 301, 599:
        os.truncate(box.folder / f"trace/traces/{location}.evt", 100)
    result = run_report(box)
    assert result.status == 1
    assert "300.evt' is cut short" in result.error_line()
