"""A reading that cannot be true is never called measured, from a sensor or from a log."""

import resource

import pytest
from conftest import flag_codes
from pytest import approx

CLOSE = 0.01
DOUBTS = {"sensor-implausible", "sensors-disagree"}
T0 = 1_700_000_000

# The counter sees a thousandth of the board's power.
SLOW_COUNTER = """
[load gpu0]
component = gpu
power_w = 300
[load crumb]
component = other
power_w = 0.3
[gpu card]
driver = amdgpu
id = 0x738c
bus = 3
measures = crumb
[hwmon power]
driver = amdgpu
device = pci0000:00/0000:03:00.0
file = power1_average
measures = gpu0
"""

# The processor's own graphics give its power in the wrong unit.
INTEGRATED_GPU = """
[load crumb]
component = other
power_w = 0.02
[cpus]
packages = 1
[rapl intel-rapl:0]
name = package-0
measures = cpu0-*
error = EACCES
[gpu graphics]
driver = amdgpu
id = 0x164e
bus = 3
[hwmon ppt]
driver = amdgpu
device = pci0000:00/0000:03:00.0
file = power1_input
label = PPT
measures = crumb
[file /sys/devices/pci0000:00/0000:03:00.0/hwmon/hwmon0/in1_label]
text = vddnb
"""

ALWAYS_ZERO = "[load nothing]\ncomponent = other\n[hwmon meter]\nmeasures = nothing"

ONE_EVENT_FOR_EACH_DIE = """
[cpus]
packages = 1
dies = 8
cores = 8
[perf pkg{n}]
count = 8
event = energy-pkg
die = {n}
measures = cpu0-*
"""


def watts(summary, component=None):
    return (summary["components"][component] if component else summary)["energy_j"] / summary[
        "time_s"
    ]


def test_a_processor_of_milliwatts_is_estimated(joulery, emulate):
    emulate("amd-bare", INTEGRATED_GPU)
    summary = joulery.run("sleep", "0.3")
    assert {"sensor-implausible", "sensor-denied"} <= flag_codes(summary)
    assert summary["components"]["cpu"]["basis"] == "estimated" and watts(summary, "cpu") > 5
    assert "sensor-implausible" in flag_codes(joulery.json("sensors"))


def test_a_slow_gpu_counter_gives_way_to_the_power_sensor(joulery, emulate):
    emulate("amd", SLOW_COUNTER)
    summary = joulery.run("sleep", "2.5")
    assert "sensor-implausible" in flag_codes(summary)
    assert watts(summary, "gpu") == approx(300, rel=CLOSE)
    gpu = summary["components"]["gpu"]
    assert gpu["job_energy_j"] == approx(gpu["energy_j"], rel=CLOSE)


def test_the_daemon_bills_by_the_power_sensor_too(joulery, emulate, job_record):
    machine = emulate("amd", SLOW_COUNTER)
    record = job_record(lambda: machine.control("await card 8"))
    assert "sensor-implausible" in flag_codes(record)
    assert watts(record, "gpu") == approx(300, rel=CLOSE)


def test_nvmls_counter_and_power_are_both_in_the_range(joulery, emulate):
    machine = emulate("gpu", "[nvidia gpu2]\ncounter_measures = gpu1")
    summary = joulery.run(*machine.job("await gpu2.energy 20"))
    assert "sensors-disagree" in flag_codes(summary)
    low, high = (energy / summary["time_s"] for energy in summary["components"]["gpu"]["range_j"])
    assert low <= 650 and high >= 750


def nvidia(model, power_w, busy, limit_w=None, reading_w=None):
    """One board, whose counter gives `power_w` and whose power sensor gives `reading_w`."""
    return (
        f"[load gpu0]\ncomponent = gpu\npower_w = {power_w}\n"
        f"[load read]\ncomponent = other\npower_w = {reading_w or power_w}\n[load spare]\n"
        "component = other\n"
        f"[nvidia gpu0]\nmodel = NVIDIA {model}\nbusy = {busy}\n"
        "measures = read\ncounter_measures = gpu0\n"
    ) + (f"[nvidia-limit 0]\nload = spare\nmin_w = 1\nmax_w = {limit_w}\n" if limit_w else "")


def radeon(power_w, busy, limit_w=0):
    return (
        f"[load gpu0]\npower_w = {power_w}\n"
        f"[gpu card]\ndriver = amdgpu\nid = 0x744c\nbus = 3\nbusy = {busy}\nmeasures = gpu0\n"
        "[file /sys/devices/pci0000:00/0000:03:00.0/hwmon/hwmon0/power1_cap_max]\n"
        f"text = {limit_w}000000\n"
    )


def node_meter(power_w):
    return f"[load read]\ncomponent = other\npower_w = {power_w}\n[hwmon meter]\nmeasures = read\n"


@pytest.mark.parametrize("model, limit_w", [("RTX A2000", 70), ("RTX 3050 Laptop GPU", None)])
def test_a_power_far_above_the_limit_does_not_outvote_the_counter(joulery, emulate, model, limit_w):
    emulate("xeon2", nvidia(model, 30, 100, limit_w, reading_w=752))
    assert watts(joulery.run("sleep", "2.2"), "gpu") == approx(30, rel=0.1)


SOCKETS_OF_5_W = """
[use]
level = 1
[load read]
component = other
power_w = 5
[rapl intel-rapl:{x}]
measures = read
"""

IMPOSSIBLE = {
    "busy AMD GPU at 0 W": ("radeon", radeon(0, 100)),
    "busy AMD GPU at 1 W": ("radeon", radeon(1, 100)),
    "AMD GPU over its limit": ("radeon", radeon(900, 50, limit_w=200)),
    "busy H100 at 3 W": ("xeon2", nvidia("H100 80GB HBM3", 3, 100)),
    "busy GPU far below its limit": ("xeon2", nvidia("L40S", 3, 100, limit_w=350)),
    "laptop GPU at 752 W": ("xeon2", nvidia("RTX 3050 Laptop GPU", 752, 0)),
    "busy server sockets at 5 W": ("xeon2", SOCKETS_OF_5_W),
    "server at 1 W": ("acpi", node_meter(1)),
    "server without GPUs at 25 kW": ("acpi", node_meter(25500)),
}


@pytest.mark.parametrize("case", IMPOSSIBLE)
def test_the_bounds_follow_what_the_part_is(joulery, emulate, case):
    emulate(*IMPOSSIBLE[case])
    assert flag_codes(joulery.run("sleep", "2.2")) & {"sensor-implausible", "counter-stuck"}


def test_a_sensor_rejoins_when_its_driver_is_loaded_again(joulery, emulate):
    machine = emulate("xeon2")
    files = "/sys/class/powercap/*"
    unload, load = machine.shell(f"unload {files}"), machine.shell(f"load {files}")
    summary = joulery.run("sh", "-c", f"sleep 0.2; {unload}; sleep 1.5; {load}; sleep 4")
    assert summary["components"]["cpu"]["basis"] != "estimated"
    assert machine.truth()["sensors"]["intel-rapl:0"]["watched_j"] > 60 * 3


def test_a_superchips_counter_is_not_taken_for_its_gpus(joulery, emulate):
    emulate("grace-hopper")
    summary = joulery.run("sleep", "0.3")
    assert (watts(summary), watts(summary, "gpu")) == approx((245, 150), rel=CLOSE)
    assert "shortfall" not in flag_codes(summary)


def test_perf_counts_an_amd_socket_once(joulery, emulate):
    machine = emulate("amd-bare", ONE_EVENT_FOR_EACH_DIE)
    cpu = joulery.run(*machine.burst())["components"]["cpu"]
    assert cpu["energy_j"] == approx(machine.by_component()["cpu"] / 2, rel=CLOSE)


def test_a_node_meter_that_always_reads_zero_is_left_out(joulery, emulate):
    emulate("acpi", ALWAYS_ZERO)
    summary = joulery.run("sleep", "0.3")
    assert "sensor-implausible" in flag_codes(summary)
    assert set(summary["components"]) == {"cpu", "dram"}
    assert summary.get("range_j", [summary["energy_j"]])[0] > 0.9 * summary["energy_j"]


def test_with_no_other_sensor_the_model_stands_in_for_it(joulery, emulate):
    emulate("bare")
    alone = joulery.run("sleep", "0.3")
    emulate("acpi", ALWAYS_ZERO).control("fail intel* EACCES")
    summary = joulery.run("sleep", "0.3")
    assert "sensor-implausible" in flag_codes(summary) and summary["basis"] == "estimated"
    for component in None, "other":
        assert watts(summary, component) == approx(watts(alone, component), rel=0.1)
    assert summary["range_j"][0] < summary["energy_j"] < summary["range_j"][1]


@pytest.mark.parametrize("limit", [20, 32])
def test_sensors_that_no_descriptor_is_left_for_are_estimated(joulery, emulate, limit):
    emulate("xeon16")
    summary = joulery.run(
        "sleep",
        "0.3",
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (limit, limit)),
    )
    assert flag_codes(summary) == {"sensor-denied"} and "ulimit" in summary["flags"][0]["message"]
    assert summary["basis"] == "mixed" and watts(summary) == approx(1120, rel=0.2)
    assert summary["range_j"][0] < 1120 * summary["time_s"] < summary["range_j"][1]


@pytest.mark.parametrize(
    "name, changes, component, power_w",
    [
        ("laptop", "[use]\nscale = 0.025", "cpu", 0.5),
        ("gpu", "[load gpu3]\npower_w = 0", "gpu", 350),
        ("gpu", "[load gpu3]\npower_w = 1200", "gpu", 1550),
        ("radeon", radeon(0, 0, limit_w=300), "gpu", 0),
        ("radeon", radeon(15, 100, limit_w=300), "gpu", 15),
        ("xeon2", nvidia("RTX 4090 Laptop GPU", 200, 100, limit_w=150), "gpu", 200),
        ("acpi", "[load board]\npower_w = 9860", None, 10000),
    ],
)
def test_unusual_hardware_is_believed(joulery, emulate, name, changes, component, power_w):
    emulate(name, changes)
    summary = joulery.run("sleep", "2.2")
    assert not flag_codes(summary) & (DOUBTS | {"counter-stuck"})
    assert summary["basis"] == "measured"
    assert watts(summary, component) == approx(power_w, rel=0.1)


def dcmi(joulery, *readings_w):
    lines = (
        f"{T0 + 5 * n}\n Instantaneous power reading: {w} Watts\n" for n, w in enumerate(readings_w)
    )
    (joulery.folder / "bmc.log").write_text("".join(lines))
    return "bmc.log"


def table(joulery, *readings_w, name="meter.csv"):
    rows = (f"{T0 + 5 * n},{w}\n" for n, w in enumerate(readings_w))
    (joulery.folder / name).write_text("time,watts\n" + "".join(rows))
    return name


@pytest.mark.parametrize(
    "write, readings_w",
    [
        (dcmi, [300, 300, 65535, 300, 300]),
        (dcmi, [32767, 300, 300, 300, 300]),
        (dcmi, [300, 300, 300, 300, 65535]),
        (dcmi, [300, 0, 300, 300, 300]),
        (table, [300, 300, 65535, 300, 300]),
    ],
)
def test_a_logs_impossible_reading_is_bridged(joulery, write, readings_w):
    summary = joulery.json("import", write(joulery, *readings_w))
    assert summary["energy_j"] == approx(6000) and "sensor-implausible" in flag_codes(summary)


@pytest.mark.parametrize("write, power_w", [(dcmi, 0), (dcmi, 65535), (table, 0)])
def test_a_log_with_no_possible_reading_is_refused(joulery, write, power_w):
    said = joulery("import", write(joulery, *[power_w] * 4), status=2).stderr
    assert "no reading that can be used" in said and "cannot be true" in said
    assert joulery.json("list")["runs"] == []


@pytest.mark.parametrize(
    "readings_w, energy_j", [([2e6, 3e6, 2e6], 25e6), ([0, 0, 0, 0, 400, 0], 2000)]
)
def test_a_table_may_be_of_a_hall_or_of_a_machine_that_is_off(joulery, readings_w, energy_j):
    summary = joulery.json("import", table(joulery, *readings_w))
    assert summary["energy_j"] == approx(energy_j) and not flag_codes(summary) & DOUBTS


@pytest.mark.parametrize("write", [table, dcmi])
def test_a_plateau_is_kept_however_high(joulery, write):
    summary = joulery.json("import", write(joulery, *[500] * 20, *[50000] * 4, *[500] * 20))
    assert summary["energy_j"] == approx(5 * (39 * 500 + 4 * 50000))
    assert not flag_codes(summary) & DOUBTS


@pytest.mark.parametrize("write", [table, dcmi])
def test_a_plateau_of_placeholders_is_not(joulery, write):
    summary = joulery.json("import", write(joulery, *[500] * 20, *[65535] * 4, *[500] * 20))
    assert summary["energy_j"] <= 5 * 43 * 501 and "sensor-implausible" in flag_codes(summary)


@pytest.mark.parametrize("bmc_w, is_flagged", [(280, False), (150, True)])
def test_two_logs_of_one_node_are_held_against_each_other(joulery, bmc_w, is_flagged):
    summary = joulery.json("import", table(joulery, *[300] * 30), dcmi(joulery, *[bmc_w] * 20))
    assert summary["energy_j"] == approx(300 * 145)
    assert ("sensors-disagree" in flag_codes(summary)) == is_flagged


def test_public_logs_are_believed(joulery, data):
    logs = data / "logs"
    groups = [[path] for path in logs.iterdir() if path.suffix in (".csv", ".txt")]
    for paths in groups + [sorted(logs.glob("genoa-*"))]:
        assert not flag_codes(joulery.json("import", *paths)) & DOUBTS, paths
