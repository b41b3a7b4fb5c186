"""Runs commands in a mount namespace of their own, where tracefs is mounted or absent."""
import pytest

# Some machines have it mounted already, also below debugfs.
UNMOUNT = "umount -a -l -t tracefs,debugfs 2>/dev/null; "
WITHOUT_TRACEFS = ["unshare", "--mount", "sh", "-c", UNMOUNT + 'exec "$@"', "sh"]


def with_tracefs(box):
    """The words to put before a command. The mount is at an unusual place."""
    (box.folder / "trace fs").mkdir(exist_ok=True)
    words = ["unshare", "--mount", "sh", "-c",
             UNMOUNT + 'mount -t tracefs tracefs "$PWD/trace fs" && exec "$@"', "sh"]
    if box.run(*words, "true").status:
        pytest.skip("tracefs cannot be mounted")
    return words


def record(box, *arguments):
    result = box.run(*with_tracefs(box), box.launcher, "-o", "trace", *arguments)
    assert result.status == 0, result.stderr
    result.trace = box.trace()
    return result


def refusal(box, before, *arguments):
    """The error of a run whose program must not start."""
    result = box.run(*before, box.launcher, "-o", "trace", *arguments, "--", "echo", "started")
    assert (result.status, result.stdout) == (125, "")
    assert not (box.folder / "trace").exists()
    return result.error_line()
