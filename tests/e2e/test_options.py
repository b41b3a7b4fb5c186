"""Settings, the trace's name, the summary and errors, with and without the launcher."""
import json
import os
import re

import pytest

from harness import ROOT

SAYS_HELLO = ["sh", "-c", "echo hello; exit 3"]


def test_default_name_and_summary(box, record):
    result = record.start("true", options={"output-trace": None}).wait()
    [name] = os.listdir(box.folder)
    assert re.fullmatch(r"lo2s_trace_\d{4}-\d\d-\d\d_\d\d-\d\d-\d\d", name)
    assert len(box.trace(name).threads) == 1
    assert name in result.stderr and result.stdout == ""
    assert all(line.startswith("lo2s: ") for line in result.stderr.splitlines())


def test_fields_in_the_name(box, record):
    job = record.start("sh", "-c", "echo $$", env={"JOB": "my job", "PMIX_RANK": 5},
                       options={"output-trace": "{ENV=JOB}-{HOSTNAME}-{RANK}-{PID}"})
    pid = int(job.wait().stdout)
    trace = box.trace(f"my job-{os.uname().nodename}-5-{pid}")
    assert [thread.tid for thread in trace.threads] == [pid]


def test_a_taken_name_gets_a_suffix(box, record):
    record("true")
    result = record.start("false").wait()
    [second] = set(os.listdir(box.folder)) - {"trace"}
    assert re.fullmatch(r"trace\D?\d+", second) and second in result.stderr
    assert box.trace().properties["LO2S::EXIT_STATUS"] == "0"
    assert box.trace(second).properties["LO2S::EXIT_STATUS"] == "1"


def test_quiet(record):
    assert record("true", options={"quiet": True}).stderr == ""


def test_the_launcher_reads_variables_and_flags_win(box, launch):
    variables = {"LO2S_OUTPUT_TRACE": "loser", "LO2S_POSIX_IO": "Off"}
    assert launch(box.compile("file_io"), env=variables).trace.files == {}
    assert not (box.folder / "loser").exists()


def test_notes_are_given_once(record):
    result = record("sh", "-c", "/bin/true; /bin/true", env={"LO2S_FREQENCY": 9},
                    options={"no-ip": True})
    assert result.stderr.count("did you mean LO2S_FREQUENCY?") == 1
    assert result.stderr.count("--no-ip is not needed") == 1


def assert_refused(record, options, cause):
    """The launcher gives up; the bare library lets the program run unrecorded."""
    result = record.start(*SAYS_HELLO, options=options).wait()
    assert cause in result.error_line()
    expected = (125, "") if record.mode == "launcher" else (3, "hello\n")
    assert (result.status, result.stdout) == expected


@pytest.mark.parametrize("text", [
    "cs\ncpu/a=1, b=2/u\nfaults\n", "cs cpu/a=1, b=2/u\tfaults",
    "\ufeffcs\r\ncpu/a=1, b=2/u,\r\n\ufefffaults\r\n"])
def test_blanks_and_line_ends_separate_like_commas(box, text):
    result = box.run(box.launcher, "--dump-config", "-E", text)
    assert json.loads(result.stdout)["metric-event"] == ["cs", "cpu/a=1, b=2/u", "faults"]


def test_unwritable_output(box, record):
    (box.folder / "locked").mkdir(mode=0o555)
    if box.run("test", "-w", "locked").status == 0:
        pytest.skip("root can write anywhere")
    assert_refused(record, {"output-trace": "locked/trace"}, "locked/trace")


@pytest.mark.parametrize("options, cause", [
    ({"frequency": "fast"}, "'fast'"),
    ({"clockid": "monotnic"}, "did you mean monotonic?"),
    ({"event": "cpu-clok"}, "cpu-clock"),
    ({"output-trace": "{ENV=UNSET}"}, "UNSET"),
])
def test_bad_setting(box, record, options, cause):
    assert_refused(record, options, cause)
    assert os.listdir(box.folder) == []


def test_unknown_option(launch):
    assert_refused(launch, {"frequenzy": 5}, "did you mean --frequency?")


def test_help_and_the_manual_list_the_same_options(box):
    result = box.run(box.launcher.with_name("lo2s"), "--help")
    assert (result.status, result.stderr) == (0, "")
    assert max(map(len, result.stdout.splitlines())) <= 80
    option = r"--(?:\[no-\])?[a-z-]+"
    in_help = set(re.findall(rf"^  (?:-\w,|   ) ({option})", result.stdout, re.M))
    manual = (ROOT / "docs/options.md").read_text()
    assert "--output-trace" in in_help
    assert in_help == set(re.findall(rf"^\| `(?:-\w, )?({option})", manual, re.M))


def test_version_lists_features(box):
    assert re.fullmatch(r"lo2s [\d.]+\nFeatures:( [+-]\w+)+\n", box.run(box.launcher, "-V").stdout)
