"""When a sensor misbehaves, the figure is still right, or says that it is not."""

import math

import pytest
from conftest import flag_codes
from pytest import approx

CLOSE = 0.005
PACKAGE = "intel-rapl:0"
DRAM = "intel-rapl:0:0"
SAMPLES = f"await {PACKAGE} 5"
BUSY = "[use]\nlevel = 1\n"

# Sixteen joules to a wrap, where real hardware has 262,143.
SMALL_RANGE = f"[rapl {PACKAGE}]\nbits = 18\n"


def assert_exact(summary, machine, *components):
    for name in components:
        found = summary["components"][name]
        assert found["energy_j"] == approx(machine.by_component()[name], rel=CLOSE)


def assert_range_holds(summary, machine, name):
    found, truth = summary["components"][name], machine.by_component()[name]
    low, high = found.get("range_j", [found["energy_j"]] * 2)
    assert low * (1 - CLOSE) <= truth <= high * (1 + CLOSE)


def assert_estimated(summary):
    cpu = summary["components"]["cpu"]
    assert (cpu["basis"], cpu["source"]) == ("estimated", "model")
    assert 0 < cpu["range_j"][0] < cpu["energy_j"] < cpu["range_j"][1] < math.inf


@pytest.mark.parametrize("zones", [[PACKAGE], [DRAM], [PACKAGE, DRAM]])
def test_a_wrap_is_corrected_with_the_zones_own_range(joulery, emulate, zones):
    machine = emulate("xeon2")
    job = machine.burst()
    machine.control(*(f"wrap-in {zone} 1" for zone in zones))
    summary = joulery.run(*job)
    assert_exact(summary, machine, "cpu", "dram")
    assert summary["basis"] == "measured" and "counter-reset" not in flag_codes(summary)
    for zone in zones:
        assert int(machine.read(f"sys/class/powercap/{zone}/energy_uj")) < 10_000e6


def test_every_wrap_is_counted(joulery, emulate):
    # Energy comes in steps between reads, so a slow test machine cannot hide a wrap.
    machine = emulate("xeon2", SMALL_RANGE + "[load cpu0]\npower_w = 0.01")
    summary = joulery.run(*machine.burst(*["spend cpu0 2", f"await {PACKAGE} 2"] * 25))
    assert machine.truth()["sensors"][PACKAGE]["watched_j"] > 3 * 16
    assert_exact(summary, machine, "cpu")


@pytest.mark.parametrize(
    "name, sensor, component",
    [("xeon2", PACKAGE, "cpu"), ("amd-energy", "socket1", "cpu"), ("gpu", "gpu2.energy", "gpu")],
)
def test_a_reset_is_bridged_and_flagged(joulery, emulate, name, sensor, component):
    machine = emulate(name)
    reads = f"await {sensor} 4"
    summary = joulery.run(*machine.burst(reads, f"reset {sensor}", reads))
    assert "counter-reset" in flag_codes(summary)
    assert_range_holds(summary, machine, component)
    truth = machine.by_component()[component]
    assert summary["components"][component]["energy_j"] == approx(truth, rel=0.25)


@pytest.mark.parametrize("value_j", [0, 150_000])
def test_one_wild_reading_costs_nothing(joulery, emulate, value_j):
    machine = emulate("xeon2")
    summary = joulery.run(*machine.burst(SAMPLES, f"glitch {PACKAGE} {value_j}", SAMPLES))
    assert_exact(summary, machine, "cpu")


def test_a_counter_that_never_moves_is_flagged_and_estimated(joulery, emulate):
    emulate("xeon2", BUSY).control("freeze *")
    summary = joulery.run("sleep", "1.1")
    assert "counter-stuck" in flag_codes(summary)
    cpu = summary["components"]["cpu"]
    assert cpu["basis"] == "estimated"
    assert 100 < cpu["energy_j"] / summary["time_s"] < 600


@pytest.mark.parametrize(
    "fault, code",
    [("freeze", "counter-stuck"), ("vanish", "sensor-lost"), ("fail", "sensor-lost")],
)
def test_a_sensor_that_stops_in_mid_run_is_flagged_and_replaced(joulery, emulate, fault, code):
    machine = emulate("xeon2", BUSY)
    summary = joulery.run(*machine.burst(SAMPLES, f"{fault} {PACKAGE}", seconds=1.1))
    assert code in flag_codes(summary)
    cpu = summary["components"]["cpu"]
    assert cpu["basis"] == "mixed"
    assert cpu["energy_j"] > 1.2 * machine.truth()["loads"]["cpu1"]["watched_j"]


def test_a_counter_that_comes_back_loses_nothing(joulery, emulate):
    machine = emulate("xeon2")
    outage = [f"fail {DRAM} ENODATA", f"await {PACKAGE} 2", "heal *", f"await {DRAM} 2"]
    summary = joulery.run(*machine.burst(SAMPLES, *outage))
    assert_range_holds(summary, machine, "dram")


@pytest.mark.parametrize("name", ["xeon2", "perf", "amd-energy"])
def test_a_denied_sensor_gives_an_estimate_and_a_way_to_measure(joulery, emulate, name):
    emulate(name).control("fail * EACCES")
    summary = joulery.run("sleep", "0.1")
    assert_estimated(summary)
    (flag,) = [flag for flag in summary["flags"] if flag["code"] == "sensor-denied"]
    assert "administrator" in flag["message"] and "\n" not in flag["message"]


@pytest.mark.parametrize("name", ["bare", "vm"])
def test_a_machine_without_sensors_gives_an_estimate(joulery, emulate, name):
    emulate(name)
    summary = joulery.run("sleep", "0.1")
    assert_estimated(summary)
    assert summary["basis"] == "estimated"


def test_a_zone_without_a_range_is_still_measured(joulery, emulate):
    machine = emulate("xeon2", f"[rapl {PACKAGE}]\nrange = false")
    assert_exact(joulery.run(*machine.burst()), machine, "cpu")


def test_a_job_shorter_than_the_sampling_period_has_energy_and_a_range(joulery, emulate):
    machine = emulate("xeon2")
    summary = joulery.run("--rate", "1", "sleep", "0.01")
    cpu = summary["components"]["cpu"]
    assert 120 * 0.009 <= cpu["energy_j"] <= machine.by_component()["cpu"] + 2 * 120 * 0.001
    assert cpu["range_j"][0] <= cpu["energy_j"] <= cpu["range_j"][1]


def test_a_job_shorter_than_the_sensors_update_is_flagged(joulery, emulate):
    emulate("acpi", "[hwmon meter]\nupdate_ms = 300000\nwindow_ms = 300000")
    summary = joulery.run("true")
    assert flag_codes(summary) & {"short-run", "slow-meter"} and summary["energy_j"] > 0


def test_a_stop_that_hides_wraps_is_flagged(joulery, emulate):
    machine = emulate("xeon2", SMALL_RANGE)
    samples = machine.shell(SAMPLES)
    stop = "kill -STOP $PPID; sleep 1; kill -CONT $PPID"
    summary = joulery.run("--", "sh", "-ec", f"{samples}; {stop}; {samples}")
    assert "sampling-gap" in flag_codes(summary)
    assert summary["components"]["cpu"]["energy_j"] / summary["time_s"] < 300
    assert summary["components"]["cpu"]["range_j"][1] > 120 * 1


def test_a_stop_that_hides_no_wrap_costs_nothing(joulery, emulate):
    machine = emulate("xeon2")
    *shell, script = machine.burst()
    summary = joulery.run(*shell, f"kill -STOP $PPID\n{script}\nkill -CONT $PPID")
    assert_exact(summary, machine, "cpu", "dram")


def test_a_container_smaller_than_its_contents_is_flagged(joulery, emulate):
    machine = emulate("laptop", "[rapl intel-rapl:1]\nmeasures = dram")
    summary = joulery.run(*machine.burst())
    assert "shortfall" in flag_codes(summary)
    assert summary["components"].get("other", {"energy_j": 0})["energy_j"] == 0
    assert_exact(summary, machine, "cpu", "dram")


@pytest.mark.parametrize("fault", ["fail meter ENODATA", "glitch meter 4294967.295"])
def test_an_acpi_meter_that_does_not_know_adds_nothing_wild(joulery, emulate, fault):
    machine = emulate("acpi")
    machine.control(fault)
    summary = joulery.run("sleep", "0.2")
    assert 0 < summary["energy_j"] < 1.05 * 230 * machine.truth()["time_s"]


@pytest.mark.parametrize("name, sensor", [("acpi", "meter"), ("gpu", "gpu1.*")])
def test_a_sensor_that_hangs_holds_up_neither_the_job_nor_the_rest(joulery, emulate, name, sensor):
    machine = emulate(name)
    summary = joulery.run(*machine.burst(SAMPLES, f"hang {sensor}", SAMPLES))
    assert_exact(summary, machine, "cpu", "dram")
