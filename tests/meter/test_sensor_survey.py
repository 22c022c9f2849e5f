"""`joulery sensors` lists what a machine has, and a capture replays it."""

import pytest


def sensors(survey):
    return {c["name"]: c for c in survey["channels"] if c["basis"] == "measured"}


def layout(survey):
    keys = ("name", "source", "part", "role", "within", "denied")
    return [[channel.get(key) for key in keys] for channel in survey["channels"]]


def test_a_laptop_shows_what_contains_what(joulery, emulate):
    emulate("laptop")
    found = sensors(joulery.json("sensors"))
    assert len(found) == 7
    assert found["psys"]["role"] == "container"
    assert found["package-0"]["within"] == found["package-0/dram"]["within"] == "psys"
    assert found["package-0/core"]["within"] == found["package-0/uncore"]["within"] == "package-0"
    counted = {name for name, sensor in found.items() if sensor["role"] == "counted"}
    assert counted == {"package-0", "package-0/dram"}
    table = joulery("sensors").stdout
    assert all(name in table for name in ("psys", "package-0", "uncore", "dram"))


def test_every_source_is_listed(joulery, emulate):
    emulate("gpu-acpi", "[perf pkg]\nevent = energy-pkg\nmeasures = cpu0")
    found = sensors(joulery.json("sensors"))
    assert {sensor["source"] for sensor in found.values()} == {"rapl", "perf", "hwmon", "nvml"}
    assert found["gpu3"]["label"] == "NVIDIA A100-SXM4-80GB"


@pytest.mark.parametrize("name, step", [("xeon2", "energy_uj"), ("perf", "perf_event_paranoid")])
def test_a_denied_sensor_comes_with_the_step_that_unlocks_it(joulery, emulate, name, step):
    emulate(name).control("fail * EACCES")
    found = sensors(joulery.json("sensors"))
    assert len(found) == 4
    assert all(sensor["denied"] and "power_w" not in sensor for sensor in found.values())
    assert step in joulery("sensors").stdout


def test_a_machine_without_sensors_says_that_it_estimates(joulery, emulate):
    emulate("vm")
    assert "estimated" in joulery("sensors").stdout


@pytest.mark.parametrize(
    "name, fault",
    [("laptop", "heal *"), ("acpi", "fail intel-rapl:1* EACCES"), ("storage", "heal *")],
)
def test_a_capture_replays_without_the_machine(joulery, emulate, name, fault):
    machine = emulate(name)
    machine.control(fault)
    live = joulery.json("sensors", "--capture", "machine.json")
    machine.stop()
    assert sensors(live)
    assert layout(joulery.json("sensors", "--sysroot", "machine.json")) == layout(live)


def test_an_arm_node_type_names_its_core(joulery, emulate):
    emulate("grace-hopper")
    assert joulery.json("sensors")["node_type"] == "Arm 41-d4f, 72 CPUs"
