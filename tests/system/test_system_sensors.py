"""Energy through the kernel's own powercap, perf and ACPI drivers. The true power is constant."""

import pytest
from conftest import flag_codes
from guest import NODE_W

pytest_plugins = ["guest"]

COUNTER = "/sys/class/powercap/intel-rapl:0/energy_uj"
RAPL_W = {"cpu": 2 * 80, "dram": 2 * 10}

# Emulation stretches the moments between a run's ends and the readings there.
TOLERANCE = 0.05


def powers_w(summary, source):
    return {
        name: pytest.approx(component["energy_j"] / summary["time_s"], rel=TOLERANCE)
        for name, component in summary["components"].items()
        if source == component["source"] and component["basis"] == "measured"
    }


@pytest.mark.parametrize("layout", ["tpmi=0", "tpmi=1"])
def test_rapl_gives_the_true_power(node, layout):
    node.load("rapl", layout)
    summary = node.run(script="sleep 3")
    assert powers_w(summary, "rapl") == RAPL_W
    assert flag_codes(summary) == set()


def test_counters_wrap_during_a_run(node):
    script = f"""
        first=$(cat {COUNTER}); echo $first
        while [ $first -gt 200000000000 ] && [ $(cat {COUNTER}) -ge $first ]; do sleep 0.2; done
        sleep 2; cat {COUNTER}
    """
    # A slow guest can start the job after the wrap, and then tries again with more time.
    for lead_s in 5, 20, 80:
        node.load("rapl", f"wrap_in_s={lead_s}")
        summary = node.run(script=script)
        node("rmmod test_rapl")
        if has_wrapped := summary["printed"][0] > summary["printed"][1]:
            break
    assert has_wrapped and powers_w(summary, "rapl") == RAPL_W
    assert flag_codes(summary) == set()


def test_a_user_is_denied_rapl_and_gets_it_from_the_daemon(node):
    node.load("rapl")
    denied = node.run(user="ada")
    assert denied["basis"] == "estimated" and "sensor-denied" in flag_codes(denied)

    node.start()
    served = node.run(script="sleep 5", user="ada")
    assert served["components"]["cpu"]["basis"] == "measured"
    assert served["components"]["cpu"]["energy_j"] / served["time_s"] == pytest.approx(
        RAPL_W["cpu"], rel=TOLERANCE
    )


def test_a_user_who_may_count_events_reads_the_power_pmu(node):
    node.load("rapl", "tpmi=1")
    usual = node("sysctl -n kernel.perf_event_paranoid; sysctl -q kernel.perf_event_paranoid=0")
    try:
        assert powers_w(node.run(script="sleep 3", user="ada"), "perf") == RAPL_W
    finally:
        node(f"sysctl kernel.perf_event_paranoid={usual}")


def test_the_acpi_meter_contains_rapl(node):
    node.load("rapl")
    node.load_meter()
    summary = node.run(script="sleep 3")
    assert summary["mean_power_w"] == pytest.approx(NODE_W, rel=TOLERANCE)
    assert powers_w(summary, "rapl") == RAPL_W


def test_an_acpi_meter_that_averages_over_minutes_is_not_used_for_seconds(node):
    interval = "/sys/bus/acpi/devices/ACPI000D:00/power1_average_interval"
    node.load_meter()
    node(f"echo 300000 >{interval}")
    try:
        summary = node.run()
    finally:
        node(f"echo 100 >{interval}")
    assert summary["basis"] == "estimated" and "slow-meter" in flag_codes(summary)


@pytest.mark.parametrize("milliwatts", [0, 0xFFFFFFFF], ids=["zero", "unknown"])
def test_an_acpi_meter_with_no_reading_is_left_out(node, milliwatts):
    node.load("rapl")
    node.load_meter(milliwatts / 1000)
    summary = node.run(script="sleep 3")
    assert "other" not in summary["components"]
    assert summary["mean_power_w"] == pytest.approx(sum(RAPL_W.values()), rel=TOLERANCE)


def test_a_driver_that_is_unloaded_during_a_run_is_flagged(node):
    node.load("rapl")
    summary = node.run(script="sleep 1; rmmod test_rapl; sleep 2")
    assert "sensor-lost" in flag_codes(summary)
    assert summary["components"]["cpu"]["basis"] == "mixed"
