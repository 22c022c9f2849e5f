"""Setting frequencies and caps, and undoing them whatever happens."""

import os
import random
import signal
import subprocess
import time

import pytest

from conftest import flag_codes, wait_until
from daemons import JOULERYD, POLICY, ZONE, connect, hold, knobs, parent_of, peer_pid

EVERYTHING = [
    *("--freq", "1.8GHz", "--governor", "performance", "--uncore-freq", "1.6GHz"),
    *("--cpu-cap", "90W", "--dram-cap", "15W", "--gpu-cap", "200W", "--gpu-freq", "900"),
]


def test_every_knob_is_set_recorded_and_restored(joulery, emulate):
    root = emulate("gpu-knobs", "[cpufreq]\ndelay_ms = 20").root
    before = knobs(root)
    job = hold(joulery, "--export-json", "out.json", *EVERYTHING)
    during = knobs(root)
    assert "freq 1.8 GHz" in job.communicate()[1]
    assert {during[f"{POLICY}{cpu}/scaling_max_freq"] for cpu in range(8)} == {"1800000"}
    assert during[POLICY + "0/scaling_governor"] == "performance"
    assert during[ZONE + "1/constraint_0_power_limit_uw"] == "90000000"
    assert during[ZONE + "1:0/constraint_0_power_limit_uw"] == "15000000"
    assert during[ZONE + "1:0/enabled"] == "1"
    assert during["emulator/nvml/1/limit"] == "200000"
    assert during["emulator/nvml/1/locked_clock"] == "900"
    assert knobs(root) == before
    settings = joulery.json("show")["settings"]
    assert len(settings) == 7
    assert all(setting["requested"] == setting["effective"] for setting in settings.values())


def test_power_and_speed_respond(joulery, emulate):
    machine = emulate("knobs")
    summary = joulery.run("--freq", "1.2GHz", *machine.job("work cpu* 0.2", "finish"))
    assert summary["time_s"] >= 0.4
    assert (
        summary["components"]["cpu"]["energy_j"] / summary["time_s"]
        < 2 * (20 + 130 / 2**2.5) * 1.02
    )


@pytest.mark.parametrize(
    "changes, option, value, key, effective",
    [
        ("", "--freq", "1.85GHz", "freq_mhz", 1800),
        ("[cpufreq]\ntable_khz = 2400000 2000000 1200000", "--freq", "1900", "freq_mhz", 1200),
        ("[cpufreq]\nbios_mhz = 1600", "--freq", "2GHz", "freq_mhz", 1600),
        ("[cpufreq]\nfloor_mhz = 2000\nchecks_order = true", "--freq", "1500", "freq_mhz", 1500),
        ("", "--uncore-freq", "1650", "uncore_freq_mhz", 1600),
        ("", "--cpu-cap", "90.2", "cpu_cap_w", 90.125),
    ],
)
def test_what_took_effect_is_what_is_recorded(
    joulery, emulate, changes, option, value, key, effective
):
    machine = emulate("knobs", changes)
    before = knobs(machine.root)
    assert joulery.run(option, value, "true")["settings"][key]["effective"] == effective
    assert knobs(machine.root) == before
    assert machine.read("emulator/requested_max_khz") == "2400000"


def test_a_cap_does_not_switch_on_a_burst_limit_of_nothing(joulery, emulate):
    machine = emulate("knobs", "[use]\nlevel = 1\n[rapl-limit intel-rapl:{x}]\nenabled = false")
    before = knobs(machine.root)
    job = hold(joulery, "--cpu-cap", "90W")
    power_w = machine.by_component("power_w")["cpu"]
    job.communicate()
    assert power_w == pytest.approx(2 * 90, rel=1e-3) and knobs(machine.root) == before


def test_only_the_named_cpus_and_the_jobs_gpus_are_set(joulery, emulate):
    root = emulate("gpu-knobs").root
    before = knobs(root)
    job = hold(
        joulery, "--freq=1500", "--cpus=1,5", "--gpu-cap=100", env={"CUDA_VISIBLE_DEVICES": 1}
    )
    changed = {name for name, text in knobs(root).items() if text != before[name]}
    job.communicate()
    assert changed == {*(f"{POLICY}{n}/scaling_max_freq" for n in (1, 5)), "emulator/nvml/1/limit"}


@pytest.mark.parametrize(
    "machine, changes, options, cause",
    [
        ("xeon2", "", ["--freq", "1.8GHz"], "no cpufreq driver"),
        ("knobs", "", ["--gpu-cap", "100"], "no GPU"),
        ("knobs", "", ["--freq", "1.8GHz", "--cpu-cap", "4096W"], "takes 1 W to 150 W"),
        ("knobs", "", ["--freq", "3GHz"], "takes 1.2 GHz to 2.4 GHz"),
        ("knobs", "", ["--uncore-freq", "300"], "takes 1.2 GHz to 2.4 GHz"),
        ("knobs", "", ["--governor", "ondemand"], "does not offer it"),
        ("knobs", "", ["--freq", "0"], "above zero"),
        ("knobs", "", ["--cpus", "1", "--cpu-cap", "90"], "goes with --freq"),
        ("knobs", "", ["--node-cap", "50W"], "needs at least"),
        (
            "knobs",
            "[rapl-limit intel-rapl:{x}]\nlocked = true",
            ["--freq=1500", "--cpu-cap=90"],
            "firmware",
        ),
    ],
)
def test_a_setting_that_cannot_be_applied_stops_the_job(
    joulery, emulate, machine, changes, options, cause
):
    root = emulate(machine, changes).root
    before = knobs(root)
    result = joulery("run", *options, "echo", "ran", status=125)
    assert cause in result.stderr and result.stdout == ""
    assert knobs(root) == before and joulery.json("list")["runs"] == []


def test_two_jobs_never_fight_over_a_knob(joulery, emulate):
    root = emulate("knobs").root
    before = knobs(root)
    first = hold(joulery, "--freq", "1500", "--cpus", "0", "--cpu-cap", "100")
    for options in ["--freq", "2000"], ["--node-cap", "300"]:
        assert "another job holds" in joulery("run", *options, "true", status=125).stderr
    second = hold(joulery, "--freq", "2000", "--cpus", "1")
    first.communicate()
    assert [knobs(root)[f"{POLICY}{n}/scaling_max_freq"] for n in (0, 1)] == ["2400000", "2000000"]
    second.communicate()
    assert knobs(root) == before


def test_another_writer_is_overruled_and_reported(joulery, emulate):
    limit = emulate("knobs").root / f"{POLICY}0/scaling_max_freq"
    job = hold(joulery, "--freq", "1500")
    limit.write_text("2200000")
    wait_until(lambda: limit.read_text() == "1500000\n")
    job.communicate()
    assert "setting-disturbed" in flag_codes(joulery.json("show"))


@pytest.mark.parametrize(
    "victims", ["client", "worker", "keeper", "worker keeper", "client worker keeper"]
)
def test_whatever_is_killed_the_machine_is_restored(joulery, emulate, victims):
    root = emulate("gpu-knobs").root
    before = knobs(root)
    job = hold(joulery, *EVERYTHING)
    with connect(joulery) as client:
        pids = {
            "client": job.pid,
            "worker": peer_pid(client),
            "keeper": parent_of(peer_pid(client)),
        }
    for number in signal.SIGSTOP, signal.SIGKILL:
        for victim in victims.split():
            os.kill(pids[victim], number)
    if len(victims.split()) == 3:
        assert knobs(root) != before
        subprocess.run([JOULERYD, "--restore"], env=joulery.env, check=True)
    wait_until(lambda: knobs(root) == before)
    job.communicate()
    if "client" not in victims:
        assert job.returncode == 0 and "setting-lost" in flag_codes(joulery.json("show"))


def test_a_kill_after_each_write_is_undone_by_the_next_daemon(joulery, emulate, jouleryd):
    """The emulator holds the daemon within its Nth write, through applying and then undoing."""
    machine = emulate("gpu-knobs", "[cpus]\ncores = 1\nthreads = 1")
    before = knobs(machine.root)
    for step in range(1, 1000):
        keeper = jouleryd()
        assert knobs(machine.root) == before
        with connect(joulery) as client:
            worker = peer_pid(client)
        (machine.root / "emulator/hold_write").write_text(str(step))
        job = joulery.start("run", *EVERYTHING, "true")
        wait_until(lambda: job.poll() is not None or machine.read("emulator/hold_write") == "held")
        if job.returncode is not None:
            break
        for pid in job.pid, keeper.pid, worker:
            os.kill(pid, signal.SIGSTOP)
        for pid in job.pid, keeper.pid, worker:
            os.kill(pid, signal.SIGKILL)
        (machine.root / "emulator/hold_write").write_text("0")
        job.communicate()
    assert step > 30 and job.returncode == 0 and knobs(machine.root) == before


def test_a_client_killed_at_any_moment_leaves_nothing(joulery, emulate, jouleryd):
    root = emulate("knobs").root
    before = knobs(root)
    jouleryd()
    for delay_ms in random.Random(1).sample(range(40), 15):
        job = joulery.start("run", "--freq=1500", "--cpu-cap=80", "true")
        time.sleep(delay_ms / 1000)
        job.kill()
        job.communicate()
    wait_until(lambda: joulery("run", "--freq=1500", "true", status=None).returncode == 0)
    assert knobs(root) == before


def test_the_sites_settings_last_as_long_as_the_daemon(joulery, emulate, jouleryd):
    machine = emulate("knobs", "[cpufreq]\ntable_khz = 2400000 2000000 1600000 1200000")
    before = knobs(machine.root)
    config = "[defaults]\nfreq = 2GHz\n[limits]\nmax-cpu-cap = 120W\n"
    daemon = jouleryd(config + "[daemon]\nidle-governor = powersave\nidle-after = 0")
    wait_until(lambda: machine.read(POLICY + "0/scaling_governor") == "powersave")
    job = hold(joulery, "--freq", "2.4GHz", "--cpu-cap", "100")
    assert machine.read(POLICY + "0/scaling_governor") == "ondemand"
    assert machine.read(POLICY + "0/scaling_max_freq") == "2400000"
    job.communicate()
    assert machine.read(POLICY + "0/scaling_max_freq") == "2000000"
    assert machine.read(ZONE + "0/constraint_0_power_limit_uw") == "120000000"
    daemon.terminate()
    assert daemon.wait() == 0 and knobs(machine.root) == before


def test_a_mistake_in_the_configuration_is_named(joulery, emulate, jouleryd):
    emulate("knobs")
    daemon = jouleryd("[limits]\nmax-frequency = 2GHz")
    assert daemon.wait() == 2 and "max-frequency" in daemon.stderr.read()


def test_metrics(joulery, emulate, jouleryd):
    emulate("knobs")
    path = joulery.folder / "joulery.prom"
    jouleryd(f"[daemon]\nmetrics = {path}\n[defaults]\nfreq = 2GHz")
    job = hold(joulery, "--proportional")
    wait_until(path.exists)
    job.communicate()
    text = path.read_text()
    assert 'joulery_energy_joules_total{component="cpu",basis="measured"}' in text
    assert 'joulery_setting{control="freq",knob="cpufreq/policy0"} 2000' in text


def test_a_node_cap_moves_watts_to_whatever_is_held_back(joulery, emulate):
    machine = emulate("gpu-knobs")

    def caps_w():
        cpu_w = int(machine.read(ZONE + "0/constraint_0_power_limit_uw")) / 1e6
        return cpu_w, int(machine.read("emulator/nvml/0/limit")) / 1e3

    job = hold(joulery, "--node-cap", "500W")
    (machine.root / "emulator/peak_w").write_text("now")
    machine.control("work cpu* 1000")
    wait_until(lambda: caps_w()[0] > 140 and caps_w()[1] < 100)
    machine.control("work cpu* 0", "work gpu* 1000")
    wait_until(lambda: caps_w()[0] < 45 and caps_w()[1] > 180)
    wait_until(lambda: float(machine.read("emulator/peak_w")))
    # This machine has no meter for its board, so the budget is for what the sensors see.
    assert float(machine.read("emulator/peak_w")) - 40 <= 500 * 1.02
    job.communicate()


def test_proportional_caps_follow_the_load(joulery, emulate):
    machine = emulate("knobs", "[use]\nlevel = 0.3")

    def cap_w():
        return int(machine.read(ZONE + "0/constraint_0_power_limit_uw")) / 1e6

    job = hold(joulery, "--proportional")
    wait_until(lambda: cap_w() < 45)
    machine.control("use 1")
    wait_until(lambda: cap_w() == 150)
    job.communicate()
