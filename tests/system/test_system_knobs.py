"""Clocks and caps through the kernel's own cpufreq core, powercap and uncore drivers."""

import pytest
from conftest import flag_codes
from guest import CAPS, CLOCKS
from waiting import wait_until

pytest_plugins = ["guest"]

MEMORY = "/sys/class/powercap/intel-rapl:0:0"
UNCORE = "/sys/devices/system/cpu/intel_uncore_frequency"
FIRMWARE = "/sys/module/test_cpufreq/parameters/firmware_khz"
POLICY = "/sys/devices/system/cpu/cpufreq/policy0"

SETTINGS = """
    cd /sys/devices/system/cpu
    grep -s . cpufreq/boost cpufreq/*/boost cpufreq/*/scaling_m??_freq cpufreq/*/scaling_governor \\
        intel_uncore_frequency/*/m??_freq_khz /sys/class/powercap/*/enabled \\
        /sys/class/powercap/*/*_power_limit_uw /sys/class/powercap/*/*_time_window_us || true
"""


def run_and_undo(node, options, script, **more):
    before = node(SETTINGS)
    summary = node.run(options, script, **more)
    assert node(SETTINGS) == before
    return summary


def await_clocks(node, *khz):
    wait_until(lambda: node.numbers(CLOCKS) == list(khz))


@pytest.mark.parametrize("layout", ["tpmi=0", "tpmi=1"])
def test_caps_are_rounded_met_and_undone(node, layout):
    node.load("rapl", layout)
    script = f"cat {CAPS} {MEMORY}/constraint_0_power_limit_uw {MEMORY}/enabled; sleep 3"
    summary = run_and_undo(node, "--cpu-cap 60.2W --dram-cap 8W", script)
    assert summary["printed"] == [60125000, 60125000, 8000000, 1]
    assert summary["settings"]["cpu_cap_w"] == {"requested": 60.2, "effective": 60.125}
    for name, cap_w in ("cpu", 60.125), ("dram", 8):
        power_w = summary["components"][name]["energy_j"] / summary["time_s"]
        assert power_w == pytest.approx(2 * cap_w, rel=0.05)


def test_a_cap_does_not_switch_on_a_burst_limit_of_nothing(node):
    """The driver's `enabled` switches on all of a zone's limits."""
    node.load("rapl", "has_limits=0")
    summary = run_and_undo(node, "--cpu-cap 60W", "sleep 3")
    power_w = summary["components"]["cpu"]["energy_j"] / summary["time_s"]
    assert power_w == pytest.approx(2 * 60, rel=0.05)


@pytest.mark.parametrize("layout", ["tpmi=0", "tpmi=1"])
def test_a_locked_cap_is_named_and_stops_the_job(node, layout):
    node.load("rapl", f"{layout} locks_package=1")
    before = node(SETTINGS)
    assert "locked" in node("joulery run --dram-cap 8W --cpu-cap 60W true", status=125)
    assert node(SETTINGS) == before
    node("test ! -e /run/joulery/journal.json")


def test_a_node_cap_does_without_a_locked_memory_cap(node):
    node.load("rapl", "locks_dram=1")
    script = "sleep 6"
    summary = run_and_undo(node, "--node-cap 140W", script)
    assert summary["mean_power_w"] == pytest.approx(140, rel=0.1)


def test_each_core_keeps_within_its_own_range(node):
    node.load("cpufreq")
    assert run_and_undo(node, "--freq 1.85GHz", f"cat {CLOCKS}")["printed"] == [1800000] * 2
    assert run_and_undo(node, "--freq 2.7GHz", f"cat {CLOCKS}")["printed"] == [2700000, 2400000]
    first = run_and_undo(node, "--tag unequal --policy min-energy", f"cat {CLOCKS}")
    assert first["printed"] == [3000000, 2400000]


def test_a_clock_between_steps_is_rounded_down_and_a_governor_set(node):
    node.load("cpufreq", "table=1")
    script = f"cat {CLOCKS}; grep -c performance {POLICY}/scaling_governor"
    summary = run_and_undo(node, "--freq 2.2GHz --governor performance", script)
    assert summary["printed"] == [2000000, 2000000, 1]
    assert summary["settings"]["freq_mhz"] == {"requested": 2200, "effective": 2000}


def test_the_top_step_is_held_by_switching_boost_off(node):
    node.load("cpufreq", "table=1")
    script = f"cat {CLOCKS} {POLICY}/boost"
    assert run_and_undo(node, "--freq 2.25GHz", script)["printed"] == [2250000, 2250000, 0]


def test_a_raised_lower_limit_comes_back(node):
    node.load("cpufreq")
    node(f"echo 2200000 >{POLICY}/scaling_min_freq")
    wait_until(lambda: node.numbers(f"{POLICY}/scaling_min_freq") == [2200000])
    assert node.run("--freq 1.5GHz", f"cat {CLOCKS}")["printed"] == [1500000] * 2
    wait_until(lambda: node.numbers(f"{POLICY}/scaling_m??_freq") == [3000000, 2200000])


@pytest.mark.parametrize("by_hand_khz", [None, 2600000])
def test_the_firmwares_limit_does_not_outlast_it(node, by_hand_khz):
    node.load("cpufreq", "top_khz=3000000,3000000")
    usual_khz = by_hand_khz or 3000000
    if by_hand_khz:
        node(f"echo {by_hand_khz} | tee {CLOCKS}")
        await_clocks(node, usual_khz, usual_khz)
    node.start()
    if by_hand_khz:
        # The daemon learns of the administrator's limit at a job, before the firmware's hides it.
        run_and_undo(node, "--freq 1.5GHz", "true")
    node(f"echo 2000000 >{FIRMWARE}")
    await_clocks(node, 2000000, 2000000)
    assert run_and_undo(node, "--freq 1.5GHz", f"cat {CLOCKS}")["printed"] == [1500000] * 2
    node(f"echo 3000000 >{FIRMWARE}")
    wait_until(lambda: min(node.numbers(CLOCKS)) > 2000000)
    assert node.numbers(CLOCKS) == [usual_khz] * 2


def test_another_writer_is_overruled(node):
    node.load("cpufreq")
    clock = f"{POLICY}/scaling_max_freq"
    script = f"echo 2500000 >{clock}; sleep 0.2; until grep -q 1800000 {clock}; do sleep 0.2; done"
    assert "setting-disturbed" in flag_codes(run_and_undo(node, "--freq 1.8GHz", script))


@pytest.mark.parametrize("layout, files", [("tpmi=0", "package_*"), ("tpmi=1", "uncore*")])
def test_each_uncore_gets_its_own_limit_back(node, layout, files):
    node.load("uncore", layout)
    summary = run_and_undo(node, "--uncore-freq 1.85GHz", f"cat {UNCORE}/{files}/max_freq_khz")
    assert summary["printed"] == [1800000] * 2
