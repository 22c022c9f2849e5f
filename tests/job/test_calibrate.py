"""A calibration predicts loads that it has not seen, and `proportion` follows its definitions."""

import json

import pytest
from pytest import approx

METER = "[hwmon meter]\ndriver = power_meter\nfile = power1_average\nmeasures = *\n"
METER += "update_ms = 1\nwindow_ms = 100\n"
FOLLOWING = "[use]\nfollow = process\ncpus = 1\n"


def calibrate(joulery, machine, *options):
    process = joulery.start("calibrate", "--json", "--no-disk", *options)
    machine.control(f"follow {process.pid}")
    out, err = process.communicate()
    assert process.returncode == 0, err
    return json.loads(out)


def test_a_like_machine_without_sensors_is_estimated_within_5_percent(joulery, emulate):
    calibrate(joulery, emulate("xeon2", METER + FOLLOWING), "--step", "0.6")
    machine = emulate("bare", "[use]\nlevel = 0.37")
    summary = joulery.run("sleep", "0.5")
    truth_w = machine.by_component("power_w")
    assert summary["mean_power_w"] == approx(sum(truth_w.values()), rel=0.05)
    cpu = summary["components"]["cpu"]
    assert cpu["energy_j"] / summary["time_s"] == approx(truth_w["cpu"], rel=0.05)
    assert (cpu["basis"], cpu["source"]) == ("estimated", "calibration")


def test_typed_watts_serve_without_a_meter(joulery, emulate):
    machine = emulate("bare", FOLLOWING)
    assert "--ask" in joulery("calibrate", status=1).stderr
    assert "6 loads" in joulery("calibrate", "--no-disk", "--watts", "1,2", status=2).stderr
    calibrate(joulery, machine, "--step", "0.1", "--watts", ",".join(["77W"] * 6))
    assert joulery.run("sleep", "0.3")["mean_power_w"] == approx(77, rel=0.05)

    (path,) = joulery.folder.glob("config/joulery/calibration/*")
    path.write_text(path.read_text().replace('"power_w"', '"power"'))
    assert "is not used" in joulery("run", "true").stderr


def test_a_machine_that_is_not_idle_is_not_calibrated(joulery, emulate):
    emulate("xeon2", METER + "[use]\nlevel = 0.5")
    assert "nothing else" in joulery("calibrate", "--no-disk", "--step", "0.3", status=1).stderr
    assert not list(joulery.folder.glob("config/joulery/calibration/*"))


@pytest.mark.parametrize(
    "table",
    [
        "cpu,p0,p50,p100\nx,100,250,300\n",
        "My server\n\nLoad (%);Power (kW)\n100;0,3\n0;0,1\n50;0,25\n",
        "load,watts\nActive Idle,100\n0.5,250\n1,300\n",
    ],
)
def test_proportion_follows_the_definitions(joulery, table):
    (machine,) = joulery.json("proportion", "-", input=table)["machines"]
    assert [level["gap"] for level in machine["levels"]] == approx([1 / 3, 1 / 3, 0])
    figures = [machine[key] for key in ("dynamic_range", "proportionality", "linear_deviation")]
    assert figures == approx([2 / 3, 0.5, 0.125])


def test_proportion_needs_both_ends(joulery):
    table = "load,power_w\n10,100\n100,300\n"
    assert "idle" in joulery("proportion", "-", input=table, status=2).stderr


def test_the_identities_hold_for_published_servers(joulery, data):
    machines = joulery.json("proportion", data / "servers/specpower.csv")["machines"]
    assert machines[0]["dynamic_range"] == approx(1 - 69.2 / 258)
    for m in machines:
        assert m["proportionality"] == approx(
            2 - (2 - m["dynamic_range"]) * (1 + m["linear_deviation"])
        )


def test_proportion_measures_each_level(joulery):
    options = ["--levels", "2", "--step", "0.05", "--ask"]
    (machine,) = joulery.json("proportion", *options, input="100\nmany\n0.4 kW\n")["machines"]
    assert (machine["dynamic_range"], machine["proportionality"]) == approx((0.75, 0.75))


def test_a_vanishing_peak_is_refused(joulery):
    table = "load,power_w\n0,1e9\n100,1e-300\n"
    assert "at full load" in joulery("proportion", "-", input=table, status=2).stderr
