"""-X against stand-ins for powercap, the power PMU and the MSRs; and energy in the report."""
import time

import otf2
import pytest

from devices import check_row
from hardware import CPUS, Machine, last_values, members, scoped_series
from host import has_energy_counters
from reports import analysis, report
from runs import Run, lost, recover
from test_survival import await_checkpoint, kill_everything

JOULE = 1_000_000
RANGE = 262_143 * JOULE
PACKAGE_0 = "package energy", "package 0"
# The kernel numbers zones as it finds them, not by package.
ZONES = {"0": "package-1", "0:0": "dram", "1": "package-0", "1:0": "core", "1:1": "uncore",
         "2": "psys"}
ENERGY = {"x86-energy": True}


def counter(zone):
    return f"sys/class/powercap/intel-rapl:{zone}/energy_uj"


def add_zones(machine, zones=ZONES, wrap=RANGE):
    for zone, name in zones.items():
        machine.put({"name": name, "max_energy_range_uj": wrap, "energy_uj": wrap - JOULE},
                    f"sys/class/powercap/intel-rapl:{zone}")


def spend(machine, joules):
    """Since add_zones(), so that each counter has wrapped."""
    machine.put({counter(zone): (amount - 1) * JOULE for zone, amount in joules.items()})


@pytest.fixture
def machine(box):
    return Machine(box)


@pytest.mark.parametrize("mode", ["launcher", "preload"])
def test_powercap(box, machine, mode):
    add_zones(machine)
    machine.put({"name": "package-0", "energy_uj": 5}, "sys/class/powercap/intel-rapl-mmio:0")
    run = Run(machine.recorder(mode), options=ENERGY)
    spend(machine, {"0": 100, "0:0": 20, "1": 300, "1:0": 200, "1:1": 7, "2": 900})
    run.end()
    trace = box.trace()
    assert last_values(trace) == pytest.approx({
        ("package energy", "package 1"): 100, ("DRAM energy", "package 1"): 20, PACKAGE_0: 300,
        ("cores energy", "package 0"): 200, ("GPU energy", "package 0"): 7,
        ("platform energy", "machine"): 900})
    assert all(values[0] == 0 for values in scoped_series(trace).values())
    member = members(trace)["package energy"]
    assert (member.unit, member.metric_mode) == ("J", otf2.MetricMode.ACCUMULATED_START)
    assert (lost(trace), trace.properties["LO2S::ENERGY::SOURCE"]) == (0, "powercap")
    assert analysis(box)["energy"]["joules"] == pytest.approx(420)


@pytest.mark.parametrize("vendor, expected", [
    ("GenuineIntel", {PACKAGE_0: 60, ("cores energy", "package 0"): 2}),
    ("AuthenticAMD", {PACKAGE_0: 30})])
def test_intels_dies_add_up_and_amds_share_a_counter(box, machine, vendor, expected):
    machine.set_processor(vendor, 0x19, 1)
    add_zones(machine, {"0": "package-0-die-0", "0:0": "core", "1": "package-0-die-1"})
    run = Run(machine.recorder(), options=ENERGY)
    spend(machine, {"0": 30, "0:0": 2, "1": 30})
    run.end()
    assert last_values(box.trace()) == pytest.approx(expected)


@pytest.mark.as_root
def test_amds_power_pmu_counts_a_package_once(box, machine):
    machine.set_processor("AuthenticAMD", 0x19, 1)
    machine.put({"physical_package_id": 0}, f"{CPUS}/cpu1/topology")
    # The kernel's cpu-clock counts nanoseconds, which this scale turns into 1 W.
    machine.put({"type": 1, "cpumask": "0-1", "format/event": "config:0-7",
                 "events/energy-pkg": "event=0", "events/energy-pkg.scale": "1e-9"},
                "sys/bus/event_source/devices/power")
    started = time.monotonic()
    result = machine.recorder().start("sleep", "0.3", options=ENERGY).wait()
    elapsed = time.monotonic() - started
    assert result.status == 0 and 0.29 < last_values(box.trace())[PACKAGE_0] < elapsed


def test_several_wraps_within_one_interval(box, machine):
    add_zones(machine, {"0": "package-0"}, wrap=200 * JOULE)
    run = Run(machine.recorder(), options=ENERGY | {"readout-interval": "1h"})
    for joules in 150, 100, 50:
        machine.put_and_await_reading(counter("0"), joules * JOULE)
    run.end()
    assert scoped_series(box.trace())[PACKAGE_0] == pytest.approx([0, 451])


def test_one_counter_fails_and_the_others_go_on(box, machine):
    add_zones(machine, {"0": "package-0", "1": "package-1"})
    run = Run(machine.recorder(), options=ENERGY)
    machine.put_and_await_reading(counter("0"), "garbage")
    spend(machine, {"0": 5, "1": 8})
    assert "could not be read from powercap" in run.end().stderr
    trace = box.trace()
    assert last_values(trace) == pytest.approx({PACKAGE_0: 0, ("package energy", "package 1"): 8})
    assert lost(trace) == 1


def test_a_window_counts_only_its_own_energy(box, machine):
    def recorded_with_time_to_spare(span):
        add_zones(machine, {"0": "package-0"})
        started = time.monotonic()
        run = Run(machine.recorder(), options=ENERGY | {
            "delay": span, "duration": span, "readout-interval": "1h", "output-trace": span})
        ready = time.monotonic()
        spend(machine, {"0": 1000})
        in_time = time.monotonic() - started < span
        time.sleep(max(0, started + 1.5 * span - time.monotonic()))
        spend(machine, {"0": 1030})
        in_time &= time.monotonic() - started < 2 * span
        time.sleep(max(0, ready + 2.5 * span - time.monotonic()))
        spend(machine, {"0": 5000})
        run.end()
        # On a busy machine the writer, too, may come late to either end.
        return in_time and scoped_series(box.trace(str(span))) == {
            PACKAGE_0: pytest.approx([0, 30])}

    assert any(map(recorded_with_time_to_spare, (0.5, 1, 2, 4, 8)))


def test_a_killed_run_keeps_its_energy(box, machine):
    add_zones(machine, {"0": "package-0"})
    Run(machine.recorder(), options=ENERGY | {"readout-interval": 10})
    for _ in range(3):
        machine.put_and_await_reading(counter("0"), 41 * JOULE)
    await_checkpoint(box.folder / "trace/spool")
    kill_everything(box)
    assert last_values(recover(box).trace) == pytest.approx({PACKAGE_0: 42})


@pytest.mark.as_root
def test_power_pmu(box, machine):
    # The kernel's cpu-clock counts nanoseconds, which these scales turn into 100 W and 10 W.
    machine.put({"type": 1, "cpumask": "0-1", "format/event": "config:0-7",
                 "events/energy-pkg": "event=0", "events/energy-pkg.scale": "1e-7",
                 "events/energy-psys": "event=0", "events/energy-psys.scale": "1e-8"},
                "sys/bus/event_source/devices/power")
    started = time.monotonic()
    joules = last_values(machine.recorder()("sleep", "0.2", options=ENERGY).trace)
    elapsed = time.monotonic() - started
    watts = {PACKAGE_0: 100, ("package energy", "package 1"): 100,
             ("platform energy", "machine"): 10}
    assert joules.keys() == watts.keys()
    assert all(0.19 < joules[key] / watts[key] < elapsed for key in watts)


@pytest.mark.parametrize("processor, device, unit, domains", [
    (("GenuineIntel", 6, 0x55), "msr", 0x606,
     {0x611: ("package energy", "package {}", 4), 0x619: ("DRAM energy", "package {}", 1)}),
    (("GenuineIntel", 6, 0x8f), "msr_safe", 0x606,
     {0x611: ("package energy", "package {}", 4), 0x619: ("DRAM energy", "package {}", 4),
      0x64d: ("platform energy", "machine", 65536)}),
    (("AuthenticAMD", 0x19, 1), "msr", 0xc0010299,
     {0xc001029b: ("package energy", "package {}", 4),
      0xc001029a: ("core energy", "package {} core 0", 4)}),
])
def test_msrs(box, machine, processor, device, unit, domains):
    machine.set_processor(*processor)
    for cpu in 0, 1:
        # A count is 2^-14 J. The upper half of a counter is reserved; 0x639 stays at zero.
        machine.put_registers(f"dev/cpu/{cpu}/{device}", {unit: 0xa0e03, 0x639: 0}
                              | dict.fromkeys(domains, (7 << 32) - 16))
    run = Run(machine.recorder(), options=ENERGY)
    for cpu in 0, 1:
        machine.put_registers(f"dev/cpu/{cpu}/{device}",
                              dict.fromkeys(domains, (cpu + 1) * 65536 - 16))
    run.end()
    assert last_values(box.trace()) == {(name, part.format(cpu)): joules * (cpu + 1)
                                        for cpu in (1, 0)
                                        for name, part, joules in domains.values()}


def test_without_counters(box, machine):
    assert "modprobe intel_rapl_msr" in machine.refusal("-X")
    assert not check_row(machine, "energy")[0]
    result = machine.recorder("preload").start("echo", "ran", options=ENERGY).wait()
    assert (result.status, result.stdout) == (0, "ran\n") and "modprobe" in result.error_line()


def test_without_permission(box, machine):
    if box.run("id", "-u").stdout == "0\n":
        pytest.skip("root may read everything")
    add_zones(machine)
    assert check_row(machine, "energy")[0]
    machine.put_registers("dev/cpu/0/msr", {0x606: 0xa0e03, 0x611: 1})
    machine.path(counter("1")).chmod(0)
    assert "energy comes from MSRs" in machine.run(
        machine.launcher, "-vX", "-o", "other", "true").stderr
    machine.path("dev/cpu/0/msr").chmod(0)
    error = machine.refusal("-X")
    assert "chmod a+r /sys/class/powercap" in error and "group of msr_safe" in error


def write_energy_trace(folder):
    """Package 0 draws 100 W, then 300 W. A second location has recorded some of the same."""
    with otf2.writer.open(str(folder), timer_resolution=1000) as trace:
        define = trace.definitions
        node = define.system_tree_node("node")
        group = define.location_group("process", system_tree_parent=node)
        package = define.system_tree_node("package 0", parent=node)
        for index, (name, joules) in enumerate([
                ("package energy", [0, 100, 400, 402]), ("package energy", [0, 100]),
                ("cores energy", [0, 50, 100, 100]), ("DRAM energy", [0, 10, 20, 20])]):
            location = define.location(f"energy {index}", type=otf2.LocationType.METRIC,
                                       group=group)
            member = define.metric_member(name, unit="J", value_type=otf2.Type.DOUBLE,
                                          metric_mode=otf2.MetricMode.ACCUMULATED_START)
            metric = define.metric_instance(define.metric_class([member]), location,
                                            otf2.MetricScope.SYSTEM_TREE_NODE, package)
            writer = trace.event_writer_from_location(location)
            for millisecond, value in zip((0, 1000, 2000, 2001), joules):
                writer.metric(millisecond, metric, [float(value)])


def test_the_report_gives_joules_and_watts(box):
    write_energy_trace(box.folder / "trace")
    energy = analysis(box)["energy"]
    assert (energy["joules"], energy["mean_watts"]) == pytest.approx((422, 422 / 2.001))
    package = energy["domains"][0]
    assert (package["name"], package["scope"]) == PACKAGE_0
    # The last millisecond, at 2,000 W, is too short to be believed.
    assert (package["joules"], package["peak_watts"]) == pytest.approx((402, 300))
    assert analysis(box, "--from", "0.5")["energy"]["joules"] == pytest.approx(312)
    lines = [" ".join(line.split()) for line in report(box).splitlines()]
    assert "402.00 200.9 300.0 package energy, package 0" in lines
    assert "422.00 210.9 packages and DRAM together" in lines


@pytest.mark.as_root
def test_on_hardware(box, launch):
    if not has_energy_counters():
        pytest.skip("needs energy counters that the user can read")
    launch("sleep", "0.3", options=ENERGY)
    assert 0 < analysis(box)["energy"]["mean_watts"] < 20_000
