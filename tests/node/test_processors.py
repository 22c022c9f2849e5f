"""Knobs on processors as they are sold: unequal cores, boost, locks, and others' limits."""

import json
from pathlib import Path

import pytest

from conftest import flag_codes, wait_until
from daemons import POLICY, ZONE, hold, knobs

HYBRID = "[cpufreq]\nmax_mhz = 4850\ntops_mhz = {}\n"
EPYC = "[cpufreq]\nmax_mhz = 2250\nmin_mhz = 1500\ntable_khz = 2250000 2000000 1500000\n"
EPYC += "boost_mhz = 3400\n"
XEON = "[cpufreq]\nmax_mhz = 2801\ntable_khz = 2801000 2800000 2400000 1200000\nboost_mhz = 3600\n"
BOOST = "sys/devices/system/cpu/cpufreq/boost"
COOLING = "sys/class/thermal/cooling_device0/cur_state"
UNCORE = "sys/devices/system/cpu/intel_uncore_frequency/"
POLICY_RUN = "--tag", "solver", "--policy", "min-energy"


def clocks_mhz(machine):
    return [int(machine.read(f"{POLICY}{cpu}/scaling_cur_freq")) // 1000 for cpu in range(8)]


def clocks_during(joulery, machine, *options):
    before = knobs(machine.root)
    job = hold(joulery, *options)
    clocks = clocks_mhz(machine)
    job.communicate()
    assert knobs(machine.root) == before
    return clocks


def limit(machine, cpu=0):
    return machine.root / f"{POLICY}{cpu}/scaling_max_freq"


def node_w(machine):
    return sum(machine.by_component("power_w").values())


@pytest.mark.parametrize("tops", [(4850, 3600), (3600, 4850)])
def test_unequal_cores_each_keep_to_their_own_range(joulery, emulate, tops):
    machine = emulate("knobs", HYBRID.format(" ".join(map(str, tops))))
    assert clocks_during(joulery, machine, *POLICY_RUN) == [*tops] * 4
    assert joulery.json("show")["policy"]["default"] == 4850
    assert clocks_during(joulery, machine, "--freq=4GHz") == [min(top, 4000) for top in tops] * 4
    assert "1.2 GHz to 4.85 GHz" in joulery("run", "--freq=5GHz", "true", status=125).stderr
    assert "1.2 GHz to 4.85 GHz" in joulery("sensors").stdout


def test_a_sites_default_may_be_above_the_slow_cores(joulery, emulate, jouleryd):
    machine = emulate("knobs", HYBRID.format("3600 4850"))
    jouleryd("[defaults]\nfreq = 4GHz")
    assert clocks_mhz(machine) == [3600, 4000] * 4


def test_a_policys_default_run_leaves_unlike_gpus_as_they_are(joulery, emulate):
    machine = emulate("gpu-knobs")
    (machine.root / "emulator/nvml/0/limit").write_text("200000")
    job = hold(joulery, *POLICY_RUN, "--vary", "gpu-cap")
    assert [machine.read(f"emulator/nvml/{n}/limit") for n in (0, 1)] == ["200000", "300000"]
    job.communicate()


@pytest.mark.parametrize(
    "changes, options, delivered, effective",
    [
        (EPYC, ["--freq=2.25GHz"], 2250, 2250),
        (EPYC + "own_boost = true", ["--freq=3GHz"], 2250, 2250),
        (EPYC + "cppc = false", ["--freq=2.25GHz"], 2250, 2250),
        (EPYC, ["--freq=3.4GHz"], 3400, 3400),
        (EPYC, POLICY_RUN, 3400, 3400),
        (EPYC + "cppc = false", POLICY_RUN, 3400, 2251),
        (XEON, ["--freq=3GHz"], 2800, 2800),
        (XEON, POLICY_RUN, 3600, 3600),
        (XEON + "cppc = false", POLICY_RUN, 3600, 2801),
    ],
)
def test_boost_is_a_step_of_its_own(joulery, emulate, changes, options, delivered, effective):
    machine = emulate("knobs", changes)
    assert clocks_during(joulery, machine, *options) == [delivered] * 8
    summary = joulery.json("show")
    assert summary["settings"]["freq_mhz"]["effective"] == effective
    assert not {"setting-disturbed", "not-restored"} & flag_codes(summary)


def test_boost_is_switched_for_some_cores_only_where_each_has_a_switch(joulery, emulate):
    machine = emulate("knobs", EPYC + "own_boost = true")
    assert clocks_during(joulery, machine, "--freq=2250", "--cpus=1")[:3] == [3400, 2250, 3400]
    joulery.env["JOULERY_RUNTIME_DIR"] += "-2"
    machine = emulate("knobs", EPYC)
    assert clocks_during(joulery, machine, "--freq=2000", "--cpus=1")[:3] == [3400, 2000, 3400]
    assert "boost" in joulery("run", "--freq=2250", "--cpus=1", "true", status=125).stderr


def test_boost_that_an_administrator_switched_off_stays_off(joulery, emulate):
    machine = emulate("knobs", EPYC)
    (machine.root / BOOST).write_text("0")
    assert clocks_during(joulery, machine, "--freq=3.4GHz") == [2250] * 8
    assert joulery.json("show")["settings"]["freq_mhz"]["effective"] == 2250


def test_a_sites_base_clock_gives_way_to_a_job_that_boosts(joulery, emulate, jouleryd):
    machine = emulate("knobs", EPYC)
    daemon = jouleryd("[defaults]\nfreq = 2.25GHz")
    assert clocks_during(joulery, machine, "--freq=3.4GHz") == [3400] * 8
    assert clocks_mhz(machine) == [2250] * 8
    daemon.terminate()
    assert daemon.wait() == 0 and clocks_mhz(machine) == [3400] * 8


@pytest.mark.parametrize(
    "changes, delivered, setting, slowdown",
    [
        (EPYC, 3400, 2000, 1.7),
        (EPYC + "cppc = false", 3400, 2000, 1.7),
        (XEON + "cppc = false", 3600, 2800, 3600 / 2800),
        ("[cpufreq]\nmax_mhz = 3700\nall_core_mhz = 3000", 3000, 3000, 1),
    ],
)
def test_predictions_use_the_delivered_clock(
    joulery, emulate, changes, delivered, setting, slowdown
):
    """With one run, a job is expected to follow the clock for about two thirds of its time."""
    machine = emulate("knobs", changes)
    machine.control("use 1")
    summary = joulery.run(*POLICY_RUN, *machine.job("await intel-rapl:0 120"))
    assert summary["delivered_mhz"] == delivered
    rows = joulery.json("tags", "solver")["tags"][0]["settings"]
    (time_s,) = (row["time_s"] for row in rows if row["mhz"] == setting)
    assert time_s / summary["time_s"] == pytest.approx(1 + (slowdown - 1) * 0.65, rel=0.04)


@pytest.mark.parametrize(
    "changes",
    [
        "[rapl-limit intel-rapl:{x}:0]\ncount = 2\nlocked = true",
        "[rapl-limit intel-rapl:{x}]\ncount = 2\nburst_locked = true",
        "[rapl-limit intel-rapl:1]\nlocked = true",
    ],
)
def test_a_node_cap_uses_the_limits_that_are_not_locked(joulery, emulate, changes):
    machine = emulate("knobs", changes)
    before = knobs(machine.root)
    job = hold(joulery, "--node-cap", "280W")
    machine.control("use 1")
    # This machine has no meter for its board.
    wait_until(lambda: 270 < node_w(machine) - 40 <= 280)
    job.communicate()
    assert knobs(machine.root) == before


def test_a_node_cap_that_locked_processors_could_break_is_refused(joulery, emulate):
    emulate("knobs", "[rapl-limit intel-rapl:{x}]\ncount = 2\nlocked = true")
    assert "needs at least 324 W" in joulery("run", "--node-cap=280W", "true", status=125).stderr


@pytest.mark.parametrize("earlier_use", [0, 1])
def test_a_node_cap_holds_beside_a_meter_that_averages_over_minutes(joulery, emulate, earlier_use):
    machine = emulate(
        "knobs",
        f"[use]\nlevel = {earlier_use}\n[load board]\npower_w = 90\n[hwmon meter]\n"
        "driver = power_meter\nfile = power1_average\nmeasures = *\nwindow_ms = 300000",
    )
    machine.control("use 0")
    job = hold(joulery, "--node-cap", "330W")
    machine.control("use 1", "await meter 20")
    wait_until(lambda: 320 < node_w(machine) <= 330)
    job.communicate()
    assert "cap-estimated" in flag_codes(joulery.json("show"))


def test_a_limit_set_by_hand_is_told_from_one_for_cooling(joulery, emulate):
    machine = emulate("knobs")
    limit(machine).write_text("1600000")
    (machine.root / COOLING).write_text("1")
    joulery("run", "--freq=1400", "--cpus=0", "true")
    (machine.root / COOLING).write_text("0")
    assert clocks_mhz(machine)[0] == 1600


def test_a_hidden_limit_is_not_overwritten_until_it_shows(joulery, emulate):
    machine = emulate("knobs")
    limit(machine).write_text("2200000")
    (machine.root / COOLING).write_text("2")
    job = hold(joulery, "--freq=1800", "--cpus=0")
    (machine.root / COOLING).write_text("0")
    wait_until(lambda: clocks_mhz(machine)[0] == 1800)
    job.communicate()
    assert clocks_mhz(machine)[0] == 2200


@pytest.mark.parametrize("was_seen", [True, False])
def test_a_hidden_limit_is_restored_if_the_daemon_has_seen_it(joulery, emulate, jouleryd, was_seen):
    machine = emulate("knobs")
    limit(machine).write_text("2200000")
    (machine.root / COOLING).write_text("0" if was_seen else "2")
    jouleryd()
    (machine.root / COOLING).write_text("2")
    summaries = [joulery.run("--freq=1300", "--cpus=0", "true") for _ in range(2)]
    (machine.root / COOLING).write_text("0")
    assert clocks_mhz(machine)[0] == (2200 if was_seen else 2400)
    assert ["not-restored" in flag_codes(summary) for summary in summaries] == [True, False]


def test_a_limit_set_by_hand_below_the_sites_outlasts_jobs_and_the_daemon(
    joulery, emulate, jouleryd
):
    machine = emulate("knobs")
    daemon = jouleryd("[limits]\nmax-freq = 2GHz")
    limit(machine, 0).write_text("1600000")
    joulery("run", "--freq=1400", "true")
    assert clocks_mhz(machine)[:3] == [1600, 2000, 2000]
    limit(machine, 1).write_text("1800000")
    daemon.terminate()
    assert daemon.wait() == 0 and clocks_mhz(machine)[:3] == [1600, 1800, 2400]


def test_a_job_without_turbo_does_not_keep_the_cores_from_it_afterwards(joulery, emulate):
    machine = emulate("knobs", "[file /sys/devices/system/cpu/intel_pstate/no_turbo]\ntext = 1")
    joulery("run", "--freq=1500", "true")
    assert int(machine.read("emulator/requested_max_khz")) > 10e6


def test_tpmi_clusters_keep_their_own_ranges_and_their_packages_lower_limit(joulery, emulate):
    machine = emulate(
        "knobs",
        "[uncore uncore00]\nmin_mhz = 800\nmax_mhz = 2200\npackage_min_mhz = 1600\n"
        "[uncore uncore01]\nmin_mhz = 800\nmax_mhz = 2500\npackage_min_mhz = 1600",
    )
    before = knobs(machine.root)
    job = hold(joulery, "--uncore-freq=2400")
    changed = {name: text for name, text in knobs(machine.root).items() if text != before[name]}
    job.communicate()
    assert changed == {UNCORE + "uncore01/max_freq_khz": "2400000"}
    assert knobs(machine.root) == before


def test_a_burst_limit_is_lifted_with_the_budget_that_lowered_it(joulery, emulate, jouleryd):
    machine = emulate("knobs")
    jouleryd("[limits]\nmax-cpu-cap = 140W")
    joulery("run", "--node-cap=200W", "true")
    assert machine.read(ZONE + "0/constraint_1_power_limit_uw") == "180000000"


def test_a_limit_from_an_unseen_source_is_not_taken_for_one_set_by_hand(joulery, emulate, jouleryd):
    machine = emulate("knobs")
    daemon = jouleryd("[limits]\nmax-freq = 2GHz")
    (machine.root / COOLING).write_text("2")
    machine.control("unload /sys/class/thermal/*")
    joulery("run", "--cpu-cap=100", "true")
    machine.control("load /sys/class/thermal/*")
    (machine.root / COOLING).write_text("0")
    assert clocks_mhz(machine) == [2000] * 8
    daemon.terminate()
    assert daemon.wait() == 0 and clocks_mhz(machine) == [2400] * 8


@pytest.mark.parametrize("setting", ["[limits]\nmax-freq", "[defaults]\nfreq"])
def test_a_limit_set_by_hand_lasts_until_it_is_lifted(joulery, emulate, jouleryd, setting):
    machine = emulate("knobs")
    daemon = jouleryd(setting + " = 2GHz")
    for by_hand_mhz, expected_mhz in [(1600, 1600), (1800, 1800), (2400, 2000)]:
        limit(machine).write_text(f"{by_hand_mhz}000")
        joulery("run", "--freq=1400", "--cpus=3", "true")
        assert clocks_mhz(machine)[:2] == [expected_mhz, 2000]
    daemon.terminate()
    assert daemon.wait() == 0 and clocks_mhz(machine) == [2400] * 8


def test_a_sites_limit_is_written_under_cooling_too(emulate, jouleryd):
    machine = emulate("knobs")
    (machine.root / COOLING).write_text("2")
    jouleryd("[limits]\nmax-freq = 2GHz")
    (machine.root / COOLING).write_text("0")
    assert clocks_mhz(machine) == [2000] * 8


def test_a_sites_limit_holds_when_boost_is_switched_on_later(joulery, emulate, jouleryd):
    machine = emulate("knobs", EPYC)
    (machine.root / BOOST).write_text("0")
    jouleryd("[limits]\nmax-freq = 2.25GHz")
    (machine.root / BOOST).write_text("1")
    job = hold(joulery, "--cpu-cap=100")
    wait_until(lambda: clocks_mhz(machine) == [2250] * 8)
    job.communicate()
    joulery("run", "--cpu-cap=100", "true")


def test_a_journal_without_the_boost_switch_is_completed(joulery, emulate, jouleryd):
    machine = emulate("knobs", EPYC)
    before = knobs(machine.root)
    folder = Path(joulery.env["JOULERY_RUNTIME_DIR"])
    folder.mkdir(exist_ok=True)
    journal = {"format": 1, "boot_id": Path("/proc/sys/kernel/random/boot_id").read_text().strip()}
    journal["knobs"] = {f"cpufreq/policy{cpu}": ["2250000", "1500000"] for cpu in range(8)}
    (folder / "journal.json").write_text(json.dumps(journal))
    daemon = jouleryd("[limits]\nmax-freq = 2.25GHz")
    assert clocks_mhz(machine) == [2250] * 8
    daemon.terminate()
    assert daemon.wait() == 0 and knobs(machine.root) == before


def test_a_node_whose_limits_are_all_locked_refuses_a_sites_cap(emulate, jouleryd):
    locked = "[rapl-limit intel-rapl:{x}%s]\ncount = 2\nlocked = true\n"
    emulate("knobs", locked % "" + locked % ":0")
    daemon = jouleryd("[limits]\nmax-node-cap = 250W")
    assert daemon.wait() != 0 and "locked its limits" in daemon.stderr.read()


def test_a_default_run_that_may_have_boosted_does_not_stand_for_the_base_clock(joulery, emulate):
    emulate("knobs", EPYC)
    joulery.run(*POLICY_RUN, "true")
    (path,) = joulery.folder.glob("**/runs/*/*/*.json")
    record = json.loads(path.read_text())
    record.pop("delivered_mhz", None)
    record["policy"].update(default=2250, choices=[1500, 2000, 2250])
    record["settings"] = {"freq_mhz": {"requested": 2250, "effective": 2250}}
    path.write_text(json.dumps(record))
    joulery.run(*POLICY_RUN, "true")
    rows = joulery.json("tags", "solver")["tags"][0]["settings"]
    assert [row["mhz"] for row in rows if row["observed"]] == [3400]


@pytest.mark.parametrize("from_the_start", [True, False])
def test_a_limit_from_an_unseen_source_is_not_restored(joulery, emulate, jouleryd, from_the_start):
    machine = emulate("knobs")
    (machine.root / COOLING).write_text("2")
    machine.control("unload /sys/class/thermal/*")
    if from_the_start:
        jouleryd()
    joulery("run", "--freq=1300", "true")
    machine.control("load /sys/class/thermal/*")
    (machine.root / COOLING).write_text("0")
    assert clocks_mhz(machine) == [2400] * 8


def test_a_limit_set_by_hand_costs_the_other_cores_no_boost(joulery, emulate):
    machine = emulate("knobs", EPYC)
    limit(machine).write_text("2000000")
    assert clocks_during(joulery, machine, "--freq=1500", "--cpus=0")[:2] == [1500, 3400]
