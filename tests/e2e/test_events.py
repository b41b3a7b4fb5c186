"""Event names, clocks and --dump-config. Encodings are read from the system calls."""
import json
import os
import re

import pytest

from host import needs_library

SOURCES = "/sys/bus/event_source/devices"
FORMAT = {"event": "config:0-7,32-35", "umask": "config:8-15", "inv": "config:23",
          "cmask": "config:24-31", "ldlat": "config1:0-15"}
CORE = {f"format/{term}": bits for term, bits in FORMAT.items()} | {
    "events/mem-loads": "event=0xcd,umask=0x1,ldlat=3"}
PLAIN = {"cpu": CORE | {"type": 4},
         "power": {"type": 4001, "cpumask": 0, "format/event": "config:0-7",
                   "events/energy-pkg": "event=0x02"}}
HYBRID = {"cpu_core": CORE | {"type": 4, "cpus": 0}, "cpu_atom": CORE | {"type": 4002, "cpus": 1}}
# The kernel's software PMU under another name, so that these events really open.
STAND_IN = {"soft": {"type": 1, "format/event": "config:0-7", "events/touches": "event=2",
                     "events/absent": "event=0xff"},
            "package": {"type": 1, "cpumask": 0, "events/ticks": "config=0"}}
SKYLAKE = {"LIBPFM_FORCE_PMU": "skl"}
FLAGS = "exclude_user", "exclude_kernel", "exclude_hv", "precise_ip"


def machine_with(box, pmus):
    """The start of a command that sees these PMUs in sysfs."""
    for pmu, files in pmus.items():
        for name, text in files.items():
            path = box.folder / "pmus" / pmu / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(f"{text}\n")
    prefix = ("unshare", "-m" if box.run("id", "-u").stdout == "0\n" else "-Urm", "sh", "-c",
              f'mount --bind pmus {SOURCES} && exec "$@"', "sh")
    if box.run(*prefix, "true").status:
        pytest.skip("this user cannot make a mount namespace")
    return prefix


def first_sampler(box, event, prefix=(), env=None):
    """The fields of the first event that lo2s opens with a period."""
    box.run(*prefix, "strace", "-f", "-v", "-Xraw", "-etrace=perf_event_open", "-ocalls",
            box.launcher, "--no-convert", "-c", "100003", "-e", event, "true", env=env)
    call = re.search(r".*sample_period=100003.*", (box.folder / "calls").read_text())[0]
    # Of a generic event, strace shows the config as a sum of shifted parts.
    return {name: sum(int(number, 0) << int(shift or 0)
                      for number, _, shift in (part.partition("<<") for part in value.split("|")))
            for name, value in re.findall(r"(\w+)=(\d[\w<|]*)", call)}


def as_perf_opens(box, event, prefix):
    output = box.run(*prefix, "perf", "stat", "-vv", "-e", event, "true").stderr
    block = output.split("perf_event_attr:\n")[1].split("-----")[0]
    fields = re.findall(r"^ .*?(\w+)(?: })? +(0x\w+|\d+)(?: \(.*)?$", block, re.M)
    return {name: int(value, 0) for name, value in fields}


def pick(fields, *names):
    return [fields.get(name, 0) for name in names]


@pytest.mark.parametrize("pmus, event", [(PLAIN, event) for event in (
    "cycles:u", "branch-misses:k", "ref-cycles:uh", "L1-dcache-load-misses:u", "LLC-stores:u",
    "dTLB-prefetch-misses:upp", "branch-loads:u", "r1a8:u", "cpu/mem-loads/uppp", "mem-loads:u",
    "cpu/event=0x1c2,umask=3,inv,cmask=16/k", "cpu/config=0x12,config1=7/u",
)] + [(HYBRID, f"cpu_atom/{terms}/u") for terms in ("mem-loads", "event=0x3c", "r1a8")])
def test_encodings_match_perf(box, pmus, event):
    prefix = machine_with(box, pmus)
    names = "type", "config", "config1", *FLAGS
    expected = pick(as_perf_opens(box, event, prefix), *names)
    assert pick(first_sampler(box, event, prefix), *names) == expected


@pytest.mark.parametrize("pmu, event, native", [
    ("skl", "inst_retired.any_p", "INST_RETIRED:ANY_P"),
    ("skl", "skl::UOPS_ISSUED:ANY:c=2:i:u", "UOPS_ISSUED:ANY:c=2:i"),
    ("skl", "OFFCORE_RESPONSE_0:DMND_DATA_RD:ANY_RESPONSE", None),
    ("amd64_fam19h_zen3", "RETIRED_SSE_AVX_FLOPS:ANY", None),
    ("skl", "papi_br_msp:u", "BR_MISP_RETIRED:CONDITIONAL"),
])
def test_encodings_match_libpfm(box, pmu, event, native):
    needs_library("papi" if event.startswith("papi") else "libpfm")
    env = {"LIBPFM_FORCE_PMU": pmu}
    expected = box.run(box.compile("pfm_encode"), native or event, env=env)
    if expected.status:
        pytest.skip(f"libpfm4 has no {pmu} on this architecture")
    sampler = first_sampler(box, event, env=env)
    assert pick(sampler, "type", "config", "config1") == list(map(int, expected.stdout.split()))
    assert sampler["exclude_kernel"] == event.endswith(":u")


@pytest.mark.parametrize("event, feature, words", [
    ("L1-dcache-laods", "", "did you mean 'L1-dcache-loads'?"),
    ("mem-load", "", "did you mean 'mem-loads'?"),
    ("power/energy-pkg/", "", "not to a thread"),
    ("UOPS_ISUED:ANY", "libpfm", "did you mean 'UOPS_ISSUED:ANY'?"),
    ("INST_RETIRED:ANY_Q", "libpfm", "did you mean 'INST_RETIRED:ANY_P'?"),
    ("PAPI_TOT_INZ", "papi", "did you mean 'PAPI_TOT_INS'?"),
    ("PAPI_DP_OPS", "papi", "count those: FP_ARITH:SCALAR_DOUBLE, FP_ARITH:128B_PACKED_DOUBLE"),
])
def test_bad_event_stops_before_the_program(box, event, feature, words):
    if feature:
        needs_library(feature)
    result = box.run(*machine_with(box, PLAIN), box.launcher, "-e", event, "echo", "ran",
                     env=SKYLAKE)
    assert (result.status, result.stdout) == (125, "")
    assert words in result.error_line()


def test_perfs_names_load_no_library(box):
    result = box.run(box.launcher, "true", env={"LD_DEBUG": "files"})
    assert "lo2s-writer" in result.stderr
    assert not re.search("libpfm|libpapi", result.stderr)


def test_a_pmus_event_is_sampled(box):
    result = box.run(*machine_with(box, STAND_IN), box.launcher, "-otrace", "-e", "Soft/Touches/u",
                     "-c1", "sh", "-c", ":")
    assert result.status == 0
    assert len(box.trace().samples) > 0


def test_default_samples_every_kind_of_core(box):
    result = box.run(*machine_with(box, HYBRID), box.launcher, "true")
    assert " of cpu-clock" in result.stderr and "only on the cores" not in result.stderr


def test_one_kind_of_core_is_named_in_the_summary(box):
    if os.cpu_count() < 2:
        pytest.skip("needs two CPUs")
    pmus = {"cpu_atom": STAND_IN["soft"] | {"cpus": 0}}
    result = box.run(*machine_with(box, pmus), box.launcher, "-e", "touches", "true")
    assert "'touches' was sampled only on the cores of cpu_atom" in result.stderr


def test_list_has_only_what_opens(box):
    result = box.run(*machine_with(box, STAND_IN), box.launcher, "--list-events")
    names = re.findall(r"^  (\S+)", result.stdout, re.M)
    assert result.status == 0
    assert {"cpu-clock", "page-faults", "soft/touches/"} <= set(names)
    assert "soft/absent/" not in names
    per_cpu = box.run("perf", "stat", "-a", "-e", "cpu-clock", "true").status == 0
    assert ("package/ticks/" in names) == per_cpu


@pytest.mark.as_root
def test_list_marks_events_that_cannot_follow_a_thread(box):
    if box.run("perf", "stat", "-a", "-e", "cpu-clock", "true").status:
        pytest.skip("even root cannot count by CPU here")
    result = box.run(*machine_with(box, STAND_IN), box.launcher, "--list-events")
    assert re.search(r"^  package/ticks/ +only per CPU$", result.stdout, re.M)


def test_hardware_instructions(box, launch):
    counted = box.run("perf", "stat", "-x,", "-e", "instructions", "true").stderr
    if not re.search(r"^[1-9]\d*,.*instructions", counted, re.M):
        pytest.skip("perf stat counts no instructions here: no PMU, or no permission")
    assert re.search(r"^  instructions$", box.run(box.launcher, "--list-events").stdout, re.M)
    result = launch(box.compile("alternating"), options={"event": "instructions:u", "count": 10**6})
    if "only on the cores of" not in result.stderr:
        assert len(result.trace.samples_in("inside")) > 10


CLOCKS = "monotonic-raw", "monotonic", "boottime", "realtime", "tai", "pebs"


def test_list_of_clocks(box):
    assert tuple(box.run(box.launcher, "--list-clockids").stdout.split()) == CLOCKS


@pytest.mark.parametrize("clock", CLOCKS)
def test_samples_lie_inside_their_regions(box, record, clock):
    trace = record(box.compile("alternating"), options={"clockid": clock, "frequency": 2000}).trace
    for function, expected in ("inside", True), ("outside", False):
        stacks = trace.samples_in(function)
        assert len(stacks) > 20
        assert {any(name.startswith("!$omp parallel") for name in stack.names)
                for stack in stacks} == {expected}


def test_pebs_leaves_perf_its_own_clock(box):
    sampler = first_sampler(box, "cpu-clock", env={"LO2S_CLOCKID": "pebs", "LO2S_CALL_GRAPH": 0})
    assert pick(sampler, "use_clockid", "wakeup_events", "freq") == [0, 0, 0]
    assert first_sampler(box, "cpu-clock")["use_clockid"] == 1


def test_dump_config(box):
    result = box.run(box.launcher, "--dump-config", "-kPEBS", "-m5", "-i", "1.5s", "--no-kernel",
                     "-o", 'a"\n', "touch", "ran", env={"LO2S_COUNT": 7, "LO2S_MMAP_PAGES": 64})
    settings = json.loads(result.stdout)
    expected = {"clockid": "pebs", "mmap-pages": 8, "readout-interval": 1500, "kernel": False,
                "output-trace": 'a"\n', "count": 7, "frequency": None, "openmp": True,
                "command": ["touch", "ran"]}
    assert {name: settings[name] for name in expected} == expected
    assert (result.status, list(box.folder.iterdir())) == (0, [])


def test_command_line_written_for_upstream(box):
    line = ("-q -o trace -m 16 -i 50 -I 0 -k monotonic-raw --dwarf local --process-recording "
            "--instruction-sampling -e cpu-clock -c 11010113 -g --no-kernel --no-ip --posix-io "
            "--posix-io-read-interval 100 --userspace-readout-interval 100 --ringbuf-size 16 "
            "--ringbuf-read-interval 100 --socket unused --ld-library-path unused -- true")
    assert box.run(box.launcher, *line.split()).status == 0
    assert len(box.trace().threads) == 1
