"""Blades, other vendors' GPUs, batteries, activity and counters, on emulated machines."""

import csv
import json

import pytest
from conftest import flag_codes, wait_until
from pytest import approx

CLOSE = 0.005
IMPATIENT = "[file /etc/joulery/joulery.conf]\ntext = [sensors]\\npatience = 0.25\n"
HSMP = "[hsmp socket{n}]\ncount = 2\nsocket = {n}\nmeasures = cpu{n}-*"
PHI = "[load phi]\ncomponent = accelerator\npower_w = 110\n[micras]\nmeasures = phi"
MOUSE = "\n[battery mouse]\nscope = Device\nmeasures = cpu0"


def energies(summary):
    return {name: part["energy_j"] for name, part in summary["components"].items()}


def trace(joulery):
    (path,) = joulery.store.glob("runs/*/*/*.csv")
    return list(csv.DictReader(path.open()))


def test_a_cray_counts_each_gpu_once(joulery, emulate):
    machine = emulate("cray")
    *shell, script = machine.burst(seconds=1, update_s=0.11)
    summary = joulery.run(*shell, f"{script}; sleep 0.1")
    truth = machine.by_component()
    assert summary["energy_j"] == approx(sum(truth.values()), rel=CLOSE)
    assert energies(summary)["gpu"] == approx(truth["gpu"], rel=CLOSE)
    sources = {name: part["source"] for name, part in summary["components"].items()}
    assert sources == {"cpu": "rapl", "dram": "rapl", "gpu": "nvml", "other": "cray"}


def test_a_cray_alone_measures_every_part_and_charges_only_the_jobs_gpu(joulery, emulate):
    machine = emulate("cray", "[nvidia gpu{n}]\ncount = 3\nhidden = true")
    machine.control("fail intel-rapl* EACCES")
    *shell, script = machine.burst(seconds=1, update_s=0.11)
    summary = joulery.run(*shell, f"{script}; sleep 0.1", env={"CUDA_VISIBLE_DEVICES": "0"})
    truth, gpu = machine.by_component(), summary["components"]["gpu"]
    assert energies(summary) == approx(dict(truth), abs=4, rel=CLOSE)
    assert gpu["job_energy_j"] == approx(truth["gpu"] * 400 / 750, rel=0.02)
    assert summary["basis"] == "measured"


@pytest.mark.parametrize(
    "name, variables, watts",
    [
        ("mi250", {"ROCR_VISIBLE_DEVICES": "2,3", "CUDA_VISIBLE_DEVICES": "2,3"}, 400),
        ("mi250", {"ROCR_VISIBLE_DEVICES": "3,1", "HIP_VISIBLE_DEVICES": "1"}, 100),
        ("max1550", {"ZE_AFFINITY_MASK": "1,2"}, 300),
        ("max1550", {"ZE_AFFINITY_MASK": "0.1"}, 100),
        ("max1550", {"ZE_AFFINITY_MASK": "1", "ZE_FLAT_DEVICE_HIERARCHY": "COMPOSITE"}, 400),
    ],
)
def test_a_gpu_that_two_sources_see_is_one_part(joulery, emulate, name, variables, watts):
    machine = emulate(name)
    summary = joulery.run(*machine.burst(), env=variables)
    gpu, truth = summary["components"]["gpu"], machine.by_component()
    assert (gpu["energy_j"], energies(summary)["cpu"]) == approx(
        (truth["gpu"], truth["cpu"]), CLOSE
    )
    assert gpu["source"] == {"mi250": "amdsmi", "max1550": "level-zero"}[name]
    assert 600 * gpu["job_energy_j"] / gpu["energy_j"] == approx(watts, rel=CLOSE)


@pytest.mark.parametrize(
    "name, changes, component, watts",
    [
        ("amd-bare", HSMP, "cpu", 190),
        ("xeon2", PHI, "accelerator", 110),
        ("bare", "[battery BAT0]\nmeasures = *" + MOUSE, None, 230),
        ("bare", "[battery BAT0]\nmeasures = *\npower = false", None, 230),
        ("mi250", "[gpu die0]\nerror = EIO\n[gpu die2]\nerror = EIO", "gpu", 600),
    ],
)
def test_a_power_is_integrated(joulery, emulate, name, changes, component, watts):
    emulate(name, changes)
    summary = joulery.run("sleep", "0.1")
    found = summary["components"][component] if component else summary
    assert found["energy_j"] == approx(watts * summary["time_s"], rel=CLOSE)


def test_a_battery_that_charges_says_nothing(joulery, emulate):
    emulate("xeon2", "[battery BAT0]\nmeasures = *\nstatus = Charging")
    assert "other" not in joulery.run("true")["components"]


def test_a_slow_driver_starts_after_the_job_and_is_still_measured(joulery, emulate):
    machine = emulate("gpu", IMPATIENT)
    machine.control("hang gpu*")
    summary = joulery.run(
        "sh", "-c", f"sleep 0.5; {machine.shell('heal gpu*', 'await gpu3.energy 8')}"
    )
    assert "sensor-late" in flag_codes(summary)
    assert energies(summary)["gpu"] == approx(750 * summary["time_s"], rel=0.1)


def test_a_driver_that_never_answers_is_flagged(joulery, emulate):
    machine = emulate("gpu", IMPATIENT)
    machine.control("hang gpu*")
    summary = joulery.run("true")
    assert "gpu" not in summary["components"] and "sensor-lost" in flag_codes(summary)


def test_a_frozen_counter_is_not_listed_as_working(joulery, emulate):
    emulate("gpu").control("freeze gpu1.energy")
    survey = joulery.json("sensors")
    found = {channel["name"]: channel for channel in survey["channels"]}
    assert found["gpu1"]["silent"] and "power_w" not in found["gpu1"]
    assert found["gpu1/power"]["power_w"] == approx(100) and "counter-stuck" in flag_codes(survey)


def test_an_unknown_channel_is_flagged_until_its_label_or_the_user_places_it(joulery, emulate):
    chip = "[hwmon rail]\ndriver = ina226\nfile = power1_input\nmeasures = *\n"
    emulate("bare", chip)
    assert "sensor-unplaced" in flag_codes(joulery.run("true"))
    (joulery.folder / "own.conf").write_text(
        "[sensors]\npatience = 60\n[Channel ina226-0/power1]\nPart = Node"
    )
    summaries = [joulery.run("sleep", "0.1", env={"JOULERY_CONFIG": "own.conf"})]
    emulate("bare", chip + "label = Total Power")
    for summary in [*summaries, joulery.run("sleep", "0.1")]:
        assert summary["energy_j"] == approx(230 * summary["time_s"], rel=CLOSE)


def test_activity_is_in_the_trace_and_idle_gpus_are_named(joulery, emulate):
    sensors = (
        "[file /sys/class/hwmon/hwmon7/name]\ntext = coretemp\n"
        "[file /sys/class/hwmon/hwmon7/temp1_input]\ntext = 61000\n"
        "[file /sys/devices/system/cpu/cpu0/cpufreq/scaling_cur_freq]\ntext = 2100000\n"
    )
    emulate("gpu", f"{sensors}[use]\nlevel = 0.5\n[nvidia gpu1]\nbusy = 80")
    summary = joulery.run("sleep", "1.3", env={"CUDA_VISIBLE_DEVICES": "1,2"})
    activity = summary["activity"]
    assert [gpu["name"] for gpu in activity["idle_gpus"]] == ["gpu2"]
    assert "idle-gpus" in flag_codes(summary)
    assert (activity["cpu_mhz"], activity["peak_temperature_c"]) == (2100, 61)
    assert activity["cpu_percent"] == approx(50, rel=0.2)
    assert activity["peak_memory_bytes"] == 96 << 30
    assert {row["gpu1/busy_percent"] for row in trace(joulery)} == {"", "80"}


def test_each_core_has_its_energy_on_request(joulery, emulate):
    machine = emulate("amd-energy")
    summary = joulery.run("--per-core", *machine.burst())
    assert energies(summary)["cpu"] == approx(machine.by_component()["cpu"], rel=CLOSE)
    last = trace(joulery)[-1]
    assert int(last["core64_uj"]) == approx(1e6 * energies(summary)["cpu"] / 190, rel=0.02)
    assert "cpu127/busy_us" in last


def pmu(**counts):
    """Events by TYPE_CONFIG, each with its count and the percentage of the time that it ran."""
    files = [f"[file /emulator/pmu/{event[1:]}]\ntext = {text}\n" for event, text in counts.items()]
    return "[file /sys/bus/event_source/devices/cpu/type]\ntext = 4\n" + "".join(files)


def test_counters_are_scaled_and_a_tagged_run_has_them_unasked(joulery, emulate):
    emulate("xeon2", pmu(e0_0="3000 50", e0_1="4000 100", e0_2="200 100", e0_3="10 25"))
    counters = joulery.run(
        "--counters", "PAPI_TOT_CYC,instructions,cache-references,memory", "true"
    )["counters"]
    assert (counters["cpi"], counters["cache_miss_rate"], counters["coverage"]) == (1.5, 0.2, 0.25)
    assert counters["memory_bytes"] == 40 * 64
    tagged = joulery.run("--tag", "x", "--repeat", "2", "true")["counters"]
    assert [tagged[key] for key in ("cycles", "instructions", "mem_accesses")] == [6000, 4000, 40]
    assert "counters" not in joulery.run("true")


def test_flops_are_weighted_by_width(joulery, emulate):
    emulate("xeon2", pmu(**{f"e4_{1 << bit + 8 | 0xC7:x}": "10 100" for bit in range(8)}))
    summary = joulery.run("--counters", "PAPI_FP_OPS", "true", env={"LIBPFM_FORCE_PMU": "skx"})
    assert summary["counters"]["events"] == {"flops": 10 * (1 + 2 + 4 + 8 + 1 + 4 + 8 + 16)}
    assert summary["counters"]["flops_per_w"] == approx(440 / summary["job_energy_j"])


def test_without_a_pmu_the_job_runs_and_a_wrong_name_is_refused(joulery, emulate):
    emulate("vm")
    summary = joulery.run("--counters", "cycles", "true")
    assert "no-counters" in flag_codes(summary) and "counters" not in summary
    assert "no event 'cylces'" in joulery("run", "--counters", "cylces", "true", status=125).stderr


def test_recordings_make_one_run_and_a_file_server_is_missed_until_merged(joulery, emulate):
    emulate("xeon2", f"[file /proc/mounts]\ntext = store.site:/x {joulery.folder} nfs4 rw 0 0")
    job = joulery.run("sh", "-c", "exec 3> data; sleep 0.7", env={"SLURMD_NODENAME": "n1"})
    assert "storage-unmetered" in flag_codes(job)

    together = ["record", "--name", "io", "--nodelist", "store,n2"]
    first = joulery.json(*together, "--duration", "0.05", env={"SLURMD_NODENAME": "store"})
    assert "nodes-missing" in flag_codes(first)
    process = joulery.start(*together, "--json", env={"SLURMD_NODENAME": "n2"})
    wait_until(lambda: list(joulery.store.glob("runs/*/*/n2.json")))
    process.terminate()
    both = json.loads(process.communicate()[0])
    assert (both["id"], both["nodes"], both["flags"]) == (first["id"], ["n2", "store"], [])

    merged = joulery.json("record", "--merge", job["id"], both["id"])
    assert merged["energy_j"] == approx(job["energy_j"] + both["energy_j"])
    assert merged["command"] == job["command"] and "storage-unmetered" not in flag_codes(merged)
    assert "same time" in joulery("record", "--merge", job["id"], merged["id"], status=2).stderr
