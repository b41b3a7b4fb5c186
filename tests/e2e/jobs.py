"""What the tests of whole jobs ask of a job's folder."""
import re

import otf2

PROCESS = otf2.LocationGroupType.PROCESS
TRACE_FILES = ["traces", "traces.def", "traces.otf2"]


def entries(folder):
    return sorted(path.name for path in folder.iterdir())


def host_of(node):
    return node.name if node.class_name == "machine" else host_of(node.parent)


def hosts_by_rank(box, name="trace"):
    """Checks the trace first."""
    groups = box.trace(name).definitions.location_groups
    return {int(match[1]): host_of(group.system_tree_parent) for group in groups
            if (match := re.match(r"rank (\d+): ", group.name))}


def programs(box):
    """The names of all recorded processes, such as "rank 0: sh"."""
    groups = box.trace().definitions.location_groups
    return sorted(group.name for group in groups if group.location_group_type == PROCESS)


def finished_ranks(box):
    """For a folder that must hold the one trace and nothing else."""
    assert entries(box.folder / "trace") == TRACE_FILES
    return hosts_by_rank(box)
