"""Drivers that are loaded and unloaded while the daemon or a run goes on."""

import json
import os
import subprocess
from pathlib import Path

import pytest

from conftest import flag_codes, wait_until
from daemons import CHANNELS, POLICY, READ, STATUS, ZONE, connect, hold, knobs, request

POWERCAP = "/sys/class/powercap/*"
CPUFREQ = "/sys/devices/system/cpu/cpufreq/policy*"
METER = "/sys/class/hwmon/*"
QUICK_METER = "[hwmon meter]\nupdate_ms = 1\nwindow_ms = 0\n"

needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root may start a job")


def ask(client, kind):
    client.send(request(kind))
    return json.loads(client.recv(1 << 20))


class ClusterNode:
    """A daemon that is part of a cluster whose controller is away."""

    def __init__(self, joulery, jouleryd, config=""):
        self.joulery, self.state = joulery, joulery.folder / "state"
        jouleryd(f"[daemon]\nstate = {self.state}\n[cluster]\ncontroller = 127.0.0.1:1\n{config}")

    def status(self):
        with connect(self.joulery) as client:
            return ask(client, STATUS)

    def records(self):
        records = [json.loads(path.read_text()) for path in self.state.glob("spool/*/*/*/*.json")]
        return sorted(records, key=lambda record: record["start_boottime_us"])


def true_w(machine):
    return sum(machine.by_component("power_w").values())


@needs_root
def test_a_job_is_billed_from_a_meter_that_came_after_the_daemon(joulery, emulate, jouleryd):
    machine = emulate("acpi", QUICK_METER)
    machine.control(f"unload {METER}", f"unload {POWERCAP}")
    node = ClusterNode(joulery, jouleryd)
    machine.control(f"load {METER}")
    joulery("job", "start", "7")
    machine.control("await meter 2")
    joulery("job", "stop", "7")
    (record,) = node.records()
    assert record["job_mean_power_w"] == pytest.approx(true_w(machine), rel=0.02)
    assert "sensors-changed" not in flag_codes(record)


@needs_root
def test_a_running_job_goes_on_in_a_further_record(joulery, emulate, jouleryd):
    machine = emulate("acpi", QUICK_METER)
    machine.control(f"unload {METER}")
    node = ClusterNode(joulery, jouleryd)
    joulery("job", "start", "7")
    machine.control("await intel-rapl:0 3")
    before = node.status()
    machine.control(f"load {METER}", "await meter 2")
    after = node.status()
    joulery("job", "stop", "7")

    first, second = node.records()
    assert first["complete"] and "sensors-changed" in flag_codes(first)
    assert "other" not in first["components"] and second["job_id"] == "7"
    assert second["job_mean_power_w"] == pytest.approx(true_w(machine), rel=0.02)
    (running,) = after["jobs"]
    assert running["job_energy_j"] >= first["job_energy_j"] > before["jobs"][0]["job_energy_j"]
    assert "sensors-changed" in flag_codes(running)
    meter = node.status()["meter"]
    assert meter["since_unix_us"] == before["meter"]["since_unix_us"]
    assert meter["jobs_j"] == pytest.approx(first["job_energy_j"] + second["job_energy_j"], 0.02)
    assert meter["energy_j"] >= meter["jobs_j"] * 0.999


@needs_root
def test_a_driver_that_is_loaded_again_is_read_again(joulery, emulate, jouleryd):
    machine = emulate("xeon2")
    node = ClusterNode(joulery, jouleryd)
    machine.control(f"unload {POWERCAP}", f"load {POWERCAP}")
    joulery("job", "start", "7")
    machine.control("await intel-rapl:0 3")
    joulery("job", "stop", "7")
    (record,) = node.records()
    assert record["components"]["cpu"]["basis"] == "measured" and flag_codes(record) == set()


@needs_root
def test_a_thermometer_does_not_split_a_record(joulery, emulate, jouleryd):
    machine = emulate("xeon2", "[file /sys/class/hwmon/hwmon5/temp1_input]\ntext = 40000")
    node = ClusterNode(joulery, jouleryd)
    joulery("job", "start", "7")
    machine.control(f"unload {METER}")
    joulery("job", "stop", "7")
    assert len(node.records()) == 1


def test_what_the_daemon_cannot_use_is_reported_until_it_can(joulery, emulate, jouleryd):
    machine = emulate("acpi", "[cpufreq]\n[hwmon meter]\nerror = EIO")
    machine.control(f"unload {CPUFREQ}")
    node = ClusterNode(joulery, jouleryd, "[limits]\nmax-freq = 2GHz")
    setting, sensor = node.status()["unused"]
    assert "max-freq is not in force" in setting and "power_meter" in sensor
    machine.control(f"load {CPUFREQ}", "heal meter")
    wait_until(lambda: node.status()["unused"] == [])
    wait_until(lambda: node.status()["power"]["now_w"] == pytest.approx(true_w(machine), 0.02))


def test_a_cpu_that_goes_offline_is_restored_on_its_return(joulery, emulate, jouleryd):
    machine = emulate("knobs")
    jouleryd()
    job = hold(joulery, "--freq=1500")
    machine.control("offline 3")
    job.communicate()
    assert flag_codes(joulery.json("show")) & {"setting-lost", "not-restored"} == {"setting-lost"}
    joulery("run", "--freq=1800", "true")
    machine.control("online 3")
    wait_until(lambda: machine.read(POLICY + "3/scaling_max_freq") == "2400000")


def test_a_cpu_that_comes_online_without_the_jobs_clock_is_flagged(joulery, emulate, jouleryd):
    machine = emulate("knobs")
    machine.control("offline 3")
    jouleryd()
    job = hold(joulery, "--freq=1500")
    machine.control("online 3")
    job.communicate()
    assert "setting-disturbed" in flag_codes(joulery.json("show"))


def test_a_daemon_that_cannot_restore_an_offline_cpu_says_so(emulate, jouleryd):
    machine = emulate("knobs")
    daemon = jouleryd("[limits]\nmax-freq = 1.5GHz")
    machine.control("offline 3")
    daemon.terminate()
    assert daemon.wait() == 1 and "cannot restore cpufreq/policy3" in daemon.stderr.read()


@needs_root
def test_a_node_cap_that_late_locked_limits_break_is_named(joulery, emulate, jouleryd):
    machine = emulate("knobs", "[rapl-limit intel-rapl:{x}]\ncount = 2\nlocked = true")
    machine.control(f"unload {POWERCAP}")
    node = ClusterNode(joulery, jouleryd, "[limits]\nmax-node-cap = 200W")
    machine.control(f"load {POWERCAP}")
    wait_until(lambda: "max-node-cap cannot be held" in "".join(node.status()["unused"]))


@needs_root
def test_a_node_cap_holds_after_the_nodes_meter_has_gone(joulery, emulate, jouleryd):
    machine = emulate(
        "knobs",
        "[use]\nlevel = 1\n[load board]\npower_w = 120\n[hwmon meter]\ndriver = power_meter\n"
        "file = power1_average\nmeasures = *\nupdate_ms = 1\nwindow_ms = 0\n",
    )
    ClusterNode(joulery, jouleryd, "[limits]\nmax-node-cap = 330W")
    machine.control("await meter 20", f"unload {METER}", "await intel-rapl:0 50")
    assert true_w(machine) < 333


def test_a_reader_keeps_the_channels_that_it_was_told_of(joulery, emulate, jouleryd):
    machine = emulate("acpi")
    machine.control(f"unload {POWERCAP}")
    jouleryd()
    with connect(joulery) as client, connect(joulery) as later:
        assert [channel["part"] for channel in ask(client, CHANNELS)["channels"]] == ["node"]
        machine.control(f"load {POWERCAP}")
        assert len(ask(later, CHANNELS)["channels"]) > 1
        wait_until(lambda: ask(later, READ)["readings"][0][0] > 0)
        ((_, _, power_w, _),) = ask(client, READ)["readings"]
        assert power_w == pytest.approx(true_w(machine), rel=0.02)


@pytest.mark.parametrize(
    "driver, limit, path, value",
    [
        (CPUFREQ, "max-freq = 2GHz", POLICY + "3/scaling_max_freq", 2000000),
        (POWERCAP, "max-cpu-cap = 120W", ZONE + "1/constraint_0_power_limit_uw", 120e6),
        (POWERCAP, "max-node-cap = 200W", ZONE + "1/constraint_0_power_limit_uw", 100e6),
    ],
)
def test_the_sites_limits_reach_a_late_driver(
    joulery, emulate, jouleryd, driver, limit, path, value
):
    machine = emulate("knobs")
    before = knobs(machine.root)
    machine.control(f"unload {driver}")
    daemon = jouleryd(f"[limits]\n{limit}")
    assert "is not in force" in daemon.stderr.readline()
    for _ in range(2):
        machine.control(f"unload {driver}", f"load {driver}")
        wait_until(lambda: int(machine.read(path)) <= value)
    daemon.terminate()
    assert daemon.wait() == 0 and knobs(machine.root) == before


def test_a_knob_that_vanishes_blocks_no_job_and_is_restored_on_its_return(
    joulery, emulate, jouleryd
):
    machine = emulate("knobs")
    before = knobs(machine.root)
    jouleryd()
    job = hold(joulery, "--cpu-cap=90", "--freq=1500")
    machine.control(f"unload {POWERCAP}")
    job.communicate()
    codes = flag_codes(joulery.json("show"))
    assert "setting-lost" in codes and "not-restored" not in codes
    joulery("run", "--freq=1500", "true")
    machine.control(f"load {POWERCAP}")
    wait_until(lambda: knobs(machine.root) == before)
    wait_until(lambda: not Path(joulery.env["JOULERY_RUNTIME_DIR"], "journal.json").exists())


def test_what_was_saved_is_void_once_cpufreq_has_forgotten_it(joulery, emulate, jouleryd):
    machine = emulate("knobs")
    fresh = knobs(machine.root)
    (machine.root / f"{POLICY}0/scaling_max_freq").write_text("2000000")
    jouleryd()
    job = hold(joulery, "--freq=1500")
    machine.control(f"unload {CPUFREQ}", f"load {CPUFREQ}")
    job.communicate()
    assert "setting-disturbed" in flag_codes(joulery.json("show"))
    assert knobs(machine.root) == fresh


@pytest.mark.parametrize("command", ["run", "record"])
def test_a_run_flags_a_sensor_that_appears(joulery, emulate, command):
    machine = emulate("acpi")
    machine.control(f"unload {METER}")
    commands = "await intel-rapl:0 5", f"load {METER}"
    if command == "run":
        joulery.run(*machine.job(*commands))
    else:
        recorder = joulery.start("record", stdin=subprocess.DEVNULL)
        machine.control(*commands)
        recorder.terminate()
        recorder.communicate()
    assert "sensors-changed" in flag_codes(joulery.json("show"))
    assert "sensors-changed" not in flag_codes(joulery.run(*machine.job(*commands)))
