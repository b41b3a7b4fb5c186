"""Runs lo2s-report."""
import json


def report(box, *arguments, trace="trace"):
    result = box.run(box.launcher.with_name("lo2s-report"), *arguments, trace)
    assert (result.status, result.stderr) == (0, "")
    return result.stdout


def analysis(box, *arguments, **keywords):
    return json.loads(report(box, "--format", "json", *arguments, **keywords))


def by(key, rows):
    return {row[key]: row for row in rows}


def faults(result):
    """The findings in the program. The tests themselves may make the node busy."""
    return [finding for finding in result["findings"] if finding["kind"] != "busy_node"]
