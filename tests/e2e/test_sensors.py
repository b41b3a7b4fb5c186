"""-S against a stand-in for hwmon, and -x against one for x86_adapt's devices."""
import struct

import otf2
import pytest

from devices import check_row
from hardware import Machine, last_values, members, scoped_series
from host import has_knobs, has_sensors, needs_library
from runs import Run, lost

CHIP = "sys/class/hwmon/hwmon0"
DIE = "standin-virtual-0/temp1 (Die 0)"
FAN = "standin-virtual-0/fan1 (fan1)"
ADAPT = "dev/x86_adapt"
KNOBS = {"node": [("RESET", 1), ("Uncore_Ratio", 7)],
         "cpu": [("RESET", 1), ("Clock_Modulation", 4), ("Throttle_Count", 16)]}


@pytest.fixture
def machine(box):
    return Machine(box)


@pytest.fixture
def hwmon(box, machine):
    needs_library("libsensors")
    machine.put({"name": "standin", "temp1_input": 41500, "temp1_label": "Die 0",
                 "temp1_max": 90000, "fan1_input": 1200}, CHIP)
    return machine


@pytest.fixture
def adapt(machine):
    for kind, knobs in KNOBS.items():
        entries = b"".join(
            struct.pack(f"=iBi{len(name)}si8s", number, bits, len(name), name.encode(), 8,
                        b"It\x1bworks") for number, (name, bits) in enumerate(knobs))
        machine.put({"definitions": struct.pack("=I", len(entries) + 4) + entries},
                    f"{ADAPT}/{kind}")
    for number in 0, 1:
        machine.put_registers(f"{ADAPT}/node/{number}", {1: 20 + number})
        machine.put_registers(f"{ADAPT}/cpu/{number}", {1: 3 + number, 2: 65530})
    return machine


@pytest.mark.parametrize("mode", ["launcher", "preload"])
def test_every_input_with_its_unit(box, hwmon, mode):
    hwmon.put({"in0_input": 1250, "power1_average": 95_000_000, "curr1_input": 2500,
               "energy1_input": 3_000_000, "humidity1_input": 40000, "temp2_input": "none"}, CHIP)
    run = Run(hwmon.recorder(mode), options={"sensors": True, "sensors-read-interval": "1h",
                                             "readout-interval": 1})
    hwmon.put({"temp1_input": -5000}, CHIP)
    assert "temp2 (temp2) gives no value" in run.end().stderr
    trace = box.trace()
    plain = {"in0": (1.25, "V"), "power1": (95, "W"), "curr1": (2.5, "A"), "energy1": (3, "J"),
             "humidity1": (40, "%"), "fan1": (1200, "RPM")}
    expected = {f"standin-virtual-0/{name} ({name})": ([value] * 2, unit)
                for name, (value, unit) in plain.items()} | {DIE: ([41.5, -5], "°C")}
    assert {name: (values, members(trace)[name].unit)
            for (name, _), values in scoped_series(trace).items()} == expected
    assert members(trace)[DIE].metric_mode == otf2.MetricMode.ABSOLUTE_POINT and not lost(trace)


def test_a_sensor_fails_for_a_while(box, hwmon):
    run = Run(hwmon.recorder(), options={"sensors": True, "readout-interval": 10})
    hwmon.put_and_await_reading(f"{CHIP}/temp1_input", "busy")
    hwmon.put({"temp1_input": 50000}, CHIP)
    assert run.end().stderr.count(f"sensor {DIE} failed") == 1
    trace = box.trace()
    series = scoped_series(trace)
    assert series[DIE, "machine"][-1] == 50
    assert 0 < lost(trace) == len(series[FAN, "machine"]) - len(series[DIE, "machine"])


def test_without_sensors(box, machine):
    needs_library("libsensors")
    assert "sensors-detect" in machine.refusal("-S")
    assert not check_row(machine, "sensors")[0]


def test_knobs_in_their_modes(box, adapt):
    knobs = "uncore_ratio # L,Clock_Modulation,Throttle_Count#accumulated,Clock_Modulation#p"
    run = Run(adapt.recorder(), options={"x86-adapt-knob": knobs})
    adapt.put_registers(f"{ADAPT}/cpu/1", {1: 9, 2: 4})
    run.end()
    trace = box.trace()
    assert last_values(trace) == {
        ("Uncore_Ratio", "package 0"): 20, ("Uncore_Ratio", "package 1"): 21,
        ("Clock_Modulation", "cpu 0"): 3, ("Clock_Modulation", "cpu 1"): 9,
        ("Throttle_Count", "cpu 0"): 0, ("Throttle_Count", "cpu 1"): 10}
    modes = otf2.MetricMode
    assert [members(trace)[name].metric_mode
            for name in ("Uncore_Ratio", "Clock_Modulation", "Throttle_Count")] == [
        modes.ABSOLUTE_LAST, modes.ABSOLUTE_POINT, modes.ACCUMULATED_START]


def test_a_knob_fails_and_the_others_go_on(box, adapt):
    run = Run(adapt.recorder(), options={"x86-adapt-knob": "Clock_Modulation"})
    adapt.put_registers(f"{ADAPT}/cpu/0", {1: "gone"})
    adapt.put_registers(f"{ADAPT}/cpu/1", {1: 9})
    assert "Clock_Modulation on cpu 0 failed" in run.end().stderr
    assert last_values(box.trace())["Clock_Modulation", "cpu 1"] == 9 and lost(box.trace())


def test_knobs_are_only_read(box, adapt):
    adapt.run("strace", "-f", "-eopenat", "-ocalls", adapt.launcher, "-x", "Uncore_Ratio", "true")
    opens = [line for line in (box.folder / "calls").read_text().splitlines() if ADAPT in line]
    assert opens and all("O_RDONLY" in line for line in opens)


def test_list_knobs(adapt):
    lines = adapt.run(adapt.launcher, "--list-knobs").stdout.splitlines()
    assert [line.split() for line in lines] == [
        [name, kind, "It", "works"] for kind, knobs in KNOBS.items() for name, _ in knobs]
    assert check_row(adapt, "x86_adapt")[0]


@pytest.mark.parametrize("knob, words", [
    ("Clock_Modulaton", "did you mean 'Clock_Modulation'?"), ("zzz", "--list-knobs"),
    ("Uncore_Ratio#sum", "unknown mode 'sum'"), ("RESET", "RESET cannot be read"),
    ("Uncore_Ratio#p,Uncore_Ratio#l", "two modes")])
def test_a_bad_knob_stops_before_the_program(adapt, knob, words):
    assert words in adapt.refusal("-x", knob)


def test_damaged_definitions(adapt):
    adapt.put({f"{ADAPT}/cpu/definitions": struct.pack("=IiBi", 13, 0, 1, 1 << 30)})
    assert "no whole list" in adapt.refusal("-x", "Uncore_Ratio")


def test_without_the_driver(machine):
    assert "modprobe x86_adapt_driver" in machine.refusal("-x", "Uncore_Ratio")
    result = machine.run(machine.launcher, "--list-knobs")
    assert result.status == 125 and "modprobe" in result.error_line()


def test_sensors_on_hardware(box, launch):
    if not has_sensors():
        pytest.skip("needs sensors")
    assert scoped_series(launch("true", options={"sensors": True}).trace)


@pytest.mark.as_root
def test_knobs_on_hardware(box, launch):
    if not has_knobs():
        pytest.skip("needs x86_adapt")
    knob = box.run(box.launcher, "--list-knobs").stdout.splitlines()[-1].split()[0]
    trace = launch("true", options={"x86-adapt-knob": knob}).trace
    assert {name for name, _ in scoped_series(trace)} == {knob}
