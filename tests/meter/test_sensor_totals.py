"""Each source, on each emulated machine, gives the true energy and counts nothing twice."""

import pytest
from conftest import flag_codes
from pytest import approx

CLOSE = 0.005
SENSOR_FAULTS = {"counter-reset", "counter-stuck", "sensor-denied", "shortfall"}


def energies(summary):
    return {name: part["energy_j"] for name, part in summary["components"].items()}


@pytest.mark.parametrize(
    "name, measured",
    [
        ("laptop", {"cpu": "rapl", "dram": "rapl", "other": "rapl"}),
        ("xeon2", {"cpu": "rapl", "dram": "rapl"}),
        ("xeon8", {"cpu": "rapl", "dram": "rapl"}),
        ("xeon16", {"cpu": "rapl", "dram": "rapl"}),
        ("multi-die", {"cpu": "rapl", "dram": "rapl"}),
        ("perf", {"cpu": "perf", "dram": "perf"}),
        ("xeon2-perf", {"cpu": "rapl", "dram": "rapl"}),
        ("amd", {"cpu": "rapl"}),
        ("amd-mirrored", {"cpu": "rapl"}),
        ("amd-energy", {"cpu": "hwmon"}),
        ("gpu", {"cpu": "rapl", "dram": "rapl", "gpu": "nvml"}),
        ("mig", {"cpu": "rapl", "dram": "rapl", "gpu": "nvml"}),
    ],
)
def test_counters_give_the_truth(joulery, emulate, name, measured):
    machine = emulate(name)
    summary = joulery.run(*machine.burst())
    truth = machine.by_component()
    for component, source in measured.items():
        found = summary["components"][component]
        assert found["energy_j"] == approx(truth[component], rel=CLOSE)
        assert (found["basis"], found["source"]) == ("measured", source)
    assert set(summary["components"]) == {"dram", *measured}
    assert sum(energies(summary).values()) == approx(summary["energy_j"], rel=1e-4)
    assert not flag_codes(summary) & SENSOR_FAULTS


def test_a_laptop_splits_into_cpu_20_dram_3_other_12(joulery, emulate):
    summary = joulery.run(*emulate("laptop").burst())
    watts = {name: 35 * part / summary["energy_j"] for name, part in energies(summary).items()}
    assert watts == approx({"cpu": 20, "dram": 3, "other": 12}, rel=CLOSE)


def test_the_mmio_tree_serves_where_the_main_one_lacks_a_zone(joulery, emulate):
    machine = emulate("laptop", "[rapl intel-rapl:0:2]\npresent = false")
    summary = joulery.run(*machine.burst())
    assert energies(summary) == approx(dict(machine.by_component()), rel=CLOSE)


def test_perf_serves_where_powercap_is_denied(joulery, emulate):
    machine = emulate("xeon2-perf")
    machine.control("fail intel-rapl:* EACCES")
    summary = joulery.run(*machine.burst())
    assert summary["components"]["cpu"]["source"] == "perf"
    assert energies(summary)["cpu"] == approx(machine.by_component()["cpu"], rel=CLOSE)
    assert summary["basis"] == "measured"


def test_changing_power_is_followed(joulery, emulate):
    machine = emulate("xeon2", "[load cpu0]\nscript = 0.013:140 0.029:35 0.007:90")
    summary = joulery.run(*machine.burst())
    assert energies(summary)["cpu"] == approx(machine.by_component()["cpu"], rel=CLOSE)


def test_dram_without_a_sensor_is_estimated(joulery, emulate):
    summary = joulery.run(*emulate("amd").burst())
    dram = summary["components"]["dram"]
    assert (summary["basis"], dram["basis"]) == ("mixed", "estimated")
    assert 0 < dram["range_j"][0] < dram["energy_j"] < dram["range_j"][1]


@pytest.mark.parametrize(
    "name, changes, watts",
    [
        ("acpi", "", 230),
        ("acpi", "[hwmon meter]\nunder_device = false", 230),
        ("gpu-acpi", "", 980),
        ("grace-hopper", "", 245),
    ],
)
def test_a_whole_node_power_is_integrated(joulery, emulate, name, changes, watts):
    machine = emulate(name, changes)
    if machine.by_component("power_w")["gpu"]:
        # The coarse steps of a GPU's counter could lift the parts above the whole.
        machine.control("fail gpu*.energy EOPNOTSUPP")
    summary = joulery.run("sleep", "0.3")
    assert summary["energy_j"] == approx(watts * summary["time_s"], rel=CLOSE)
    assert sum(energies(summary).values()) == approx(summary["energy_j"], rel=1e-4)
    assert min(energies(summary).values()) >= 0


def test_an_instant_power_is_integrated_and_never_differenced(joulery, emulate):
    emulate("radeon")
    summary = joulery.run("sleep", "0.15")
    assert energies(summary)["gpu"] == approx(22.04 * summary["time_s"], rel=CLOSE)


def test_a_power_of_unknown_scope_is_listed_and_not_added(joulery, emulate):
    emulate("board")
    assert "ina226" in joulery("sensors").stdout
    assert joulery.run("sleep", "0.1")["basis"] == "estimated"


def test_grace_counts_its_rails_and_its_gpu_once(joulery, emulate):
    machine = emulate("grace-hopper")
    machine.control("fail gpu0.energy EOPNOTSUPP")
    summary = joulery.run("sleep", "0.15")
    watts = {name: part / summary["time_s"] for name, part in energies(summary).items()}
    assert (watts["cpu"] + watts.get("dram", 0), watts["gpu"]) == approx((95, 150), rel=CLOSE)
    assert sum(watts.values()) == approx(245, rel=CLOSE)


def test_a_zone_with_only_a_power_is_integrated(joulery, emulate):
    emulate("xeon2", "[rapl intel-rapl:{x}]\ncount = 2\ncounter = false")
    summary = joulery.run("sleep", "0.15")
    assert energies(summary)["cpu"] == approx(120 * summary["time_s"], rel=CLOSE)


def test_a_drive_costs_more_with_traffic_and_virtual_ones_cost_nothing(joulery, emulate):
    machine = emulate("storage")

    def disk_w(device):
        traffic = (
            f"echo 4000 2000000000 4000 2000000000 60000 > {machine.root}/emulator/disks/{device}"
        )
        summary = joulery.run("--", "sh", "-ec", f"{traffic}; sleep 0.25")
        assert summary["components"]["disk"]["basis"] == "estimated"
        return energies(summary)["disk"] / summary["time_s"]

    parts = {c["part"] for c in joulery.json("sensors")["channels"] if c["component"] == "disk"}
    assert parts == {"disk/sda", "disk/sdb", "disk/nvme0n1"}
    assert disk_w("sda") > 1.05 * disk_w("dm-0") > 0
