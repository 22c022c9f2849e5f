"""Collectors give the true power, and one that misbehaves costs only its own channels."""

import json
import os
import subprocess
import tempfile
from pathlib import Path

import pytest
from conftest import flag_codes, wait_until
from instruments import ACCOUNT, IPMI_DCMI, Bmc, ShuntCard, WattsUp
from pytest import approx

CLOSE = 0.005
PINS = "Pin;Rail (V);Shunt (mohm);Gain;Component\n"
PINS += "0;12;10;100;disk/sda\n1;5;20;100;disk/sda\n7;12;5;50;other/fans\n"
VOLTS = {0: 0.825, 1: 1.65, 7: 0.4125}  # 9.9 W and 4.125 W for the disk, and 19.8 W for the fans


def configure(joulery, text):
    path = joulery.folder / "config/joulery/joulery.conf"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def script(joulery, body, channels="channel wall node W period=20ms"):
    path = joulery.folder / "collector"
    path.write_text(f"#!/bin/sh\nprintf 'joulery-collector 1\\n{channels}\\nready\\n'\n{body}\n")
    path.chmod(0o755)
    configure(joulery, f"[collector mine]\ncommand = {path}\n")


def run_until(joulery, condition):
    """The summary of a job that lasts until something has happened."""
    process = joulery.start(
        "run", "--export-json", "out.json", "sh", "-c", "echo; read x", stdin=-1
    )
    process.stdout.readline()
    try:
        wait_until(condition)
    finally:
        process.communicate("\n")
    return json.loads((joulery.folder / "out.json").read_text())


def stored(joulery, text):
    return any(text in path.read_text() for path in joulery.store.glob("runs/*/*/*.json"))


def moving(joulery, column):
    """Whether the running job's trace has some energy in a column."""
    for path in joulery.store.glob("runs/*/*/*.csv"):
        rows = [line.split(",") for line in path.read_text().split("\n")[:-1]]
        return len(rows) > 30 and int(rows[-2][rows[0].index(column)]) > 0


def watts(summary, component=None):
    return (summary["components"][component] if component else summary)["energy_j"] / summary[
        "time_s"
    ]


def messages(summary):
    return " ".join(flag["message"] for flag in summary["flags"])


def credentials(joulery, password=ACCOUNT[1], mode=0o600):
    path = joulery.folder / "bmc.secret"
    path.write_text(f"User = {ACCOUNT[0]}\r\npassword = {password}\r\n")
    path.chmod(mode)
    return path


def test_a_wall_meter_holds_rapl(joulery, emulate):
    machine = emulate("xeon2", "[tap wall]\nmeasures = *")
    meter = WattsUp(lambda: int(machine.read("emulator/taps/wall")) / 1e6)
    configure(joulery, f"[collector wall]\ntype = wattsup\ndevice = {meter.device}")
    summary = run_until(joulery, lambda: moving(joulery, "wall_uj"))
    meter.is_done = True
    assert watts(summary) == approx(230, rel=CLOSE)
    assert summary["components"]["other"]["source"] == "wattsup"


@pytest.mark.parametrize("over_tcp", [False, True])
def test_shunts_measure_a_disk_in_place_of_its_model(joulery, emulate, over_tcp):
    emulate("xeon2", "[disk sda]\nmodel = ST4000NM0035\nrotational = true")
    card = ShuntCard(VOLTS, over_tcp)
    (joulery.folder / "pins.csv").write_text(PINS)
    configure(joulery, f"[collector podac]\ntype = shunt\ndevice = {card.device}\npins = pins.csv")

    def is_commanded():
        if moving(joulery, "podac/disk-sda_uj"):
            assert "in use" in joulery("collector").stdout
            joulery("collector", "podac", "rate", "100")
            joulery("collector", "podac", "channels", "0-1,7")
            assert "200" in joulery("collector", "podac", "rate", "900", status=1).stderr
            return True

    summary = run_until(joulery, is_commanded)
    card.is_done = True
    assert card.commands == ["INFO", "START", "RATE 100", "CHANNELS 83"]
    assert (watts(summary, "disk"), watts(summary, "other")) == approx((14.025, 19.8), rel=CLOSE)
    assert summary["components"]["disk"]["source"] == "shunt"


POWER = {"Power": {"PowerControl": [{"PowerConsumedWatts": 230}]}}
METRICS = {"EnvironmentMetrics": {"PowerWatts": {"Reading": 230}}}
AVERAGE = {"PowerMetrics": {"AverageConsumedWatts": 870, "IntervalInMin": 5}}


def configure_bmc(joulery, bmc, more="", **account):
    path = credentials(joulery, **account)
    configure(
        joulery,
        f"[collector bmc]\ntype = redfish\nurl = {bmc.url}\n"
        f"credentials = {path}\nrate = 20\n{more}",
    )


@pytest.mark.parametrize("resources", [POWER, METRICS])
def test_a_bmc_and_rapl_add_up_to_the_node(joulery, emulate, resources):
    emulate("xeon2")
    configure_bmc(joulery, Bmc({"Backplane": {}, "1": resources}))
    summary = run_until(joulery, lambda: moving(joulery, "bmc_uj"))
    assert watts(summary) == approx(230, rel=CLOSE)
    assert sum(watts(summary, name) for name in ("cpu", "dram", "other")) == approx(230, rel=CLOSE)
    assert flag_codes(summary) & {"few-readings", "short-run"}
    assert not stored(joulery, "s3cr")


def test_a_five_minute_average_is_not_a_short_jobs_power(joulery, emulate):
    emulate("xeon2")
    bmc = Bmc({"1": {"Power": {"PowerControl": [AVERAGE]}}})
    configure_bmc(joulery, bmc)
    summary = run_until(joulery, lambda: len(bmc.requests) > 8)
    assert "slow-meter" in flag_codes(summary) and set(summary["components"]) == {"cpu", "dram"}
    assert summary["peak_power_w"] < 500 and max(summary["profile_w"]) < 500


def test_a_wrong_password_is_tried_once(joulery, emulate):
    emulate("xeon2")
    bmc = Bmc({"1": POWER})
    configure_bmc(joulery, bmc, password="wrong")
    assert "refuses the credentials" in joulery("sensors").stdout
    assert len(bmc.requests) == 1


@pytest.mark.parametrize(
    "more, mode, words",
    [
        ("", 0o600, "set 'chassis'"),
        ("", 0o644, "chmod"),
        ("password = hunter2", 0o600, "private file"),
    ],
)
def test_a_bmc_that_is_set_up_wrongly_says_how(joulery, more, mode, words):
    configure_bmc(joulery, Bmc({"1": POWER, "Enclosure": POWER}), more, mode=mode)
    said = joulery("collector", "bmc", "watch", status=None).stderr + joulery("collector").stdout
    assert words in said and "hunter2" not in said


def test_a_redirect_within_the_bmc_is_followed(joulery):
    bmc = Bmc({"1": POWER}, lambda path: None if path.endswith("/") else f"{path}/")
    configure_bmc(joulery, bmc)
    assert joulery("collector", "bmc", "watch", "1").stdout == "power 230 W\n"


@pytest.mark.parametrize("is_loop, words", [(False, "set 'url'"), (True, "redirects")])
def test_other_redirects_are_not(joulery, emulate, is_loop, words):
    emulate("xeon2")
    other = Bmc({"1": POWER})
    configure_bmc(joulery, Bmc({"1": POWER}, lambda path: path if is_loop else other.url + path))
    assert words in joulery("sensors").stdout and other.requests == []


@pytest.fixture
def dcmi_log(joulery):
    """Puts a stand-in ipmi-dcmi on the path, and returns the file that logs its arguments."""
    with tempfile.TemporaryDirectory() as folder:  # which the user nobody can reach
        os.chmod(folder, 0o777)

        def install(suite=17, privilege="USER", refusal="cipher suite id unavailable"):
            program, log = Path(folder, "ipmi-dcmi"), Path(folder, "log")
            session = {"suite": suite, "privilege": privilege, "refusal": refusal}
            program.write_text(IPMI_DCMI.format(log=log, watts=230, **session))
            program.chmod(0o755)
            account = f"host = 127.0.0.1\ncredentials = {credentials(joulery)}"
            configure(joulery, f"[collector bmc]\ntype = ipmi\nrate = 10\n{account}")
            joulery.env["PATH"] = f"{folder}:{os.environ['PATH']}"
            return log

        yield install


def test_dcmi_gives_the_current_power_and_keeps_the_password_off_the_command_line(
    joulery, dcmi_log
):
    log = dcmi_log()
    assert joulery("collector", "bmc", "watch", "1").stdout == "power 230 W\n"
    assert "s3cr" not in log.read_text() and log.stat().st_uid != 0
    assert r'password "s3cr\#t \"word\""' in log.with_suffix(".conf").read_text()


@pytest.mark.parametrize(
    "suite, privilege, refusal, n_refused",
    [
        (17, "USER", "", 0),
        (17, "OPERATOR", "", 1),
        (3, "USER", "cipher suite id unavailable", 1),
        (3, "USER", "privilege level cannot be obtained for this user", 3),
        (3, "ADMIN", "connection timeout", 3),
    ],
)
def test_dcmi_finds_the_session_that_a_bmc_takes_and_keeps_it(
    joulery, dcmi_log, suite, privilege, refusal, n_refused
):
    log = dcmi_log(suite, privilege, refusal)
    assert joulery("collector", "bmc", "watch", "3").stdout == "power 230 W\n" * 3
    wanted = f"--cipher-suite-id={suite} --privilege-level={privilege}"
    assert sum(not line.endswith(wanted) for line in log.read_text().splitlines()) == n_refused


def test_channels_of_one_part_add_up_and_details_do_not(joulery, emulate):
    emulate("storage")
    channels = r"channel a disk W\nchannel b DISK w\nchannel motor disk W within=a"
    script(joulery, "while echo - a 7 b 2 motor 5; do sleep 0.02; done", channels)
    summary = run_until(joulery, lambda: moving(joulery, "mine/a_uj"))
    assert watts(summary, "disk") == approx(9, rel=CLOSE)
    assert summary["components"]["disk"]["basis"] == "measured"


@pytest.mark.parametrize(
    "then, words",
    [
        ("exit", "the collector ended"),
        ("cat > /dev/null", "no usable reading"),
        ("echo - wall nan; yes -- - wall 999", "'nan' for watts"),
        ("echo - wall 90000; yes -- - wall 999", "90000 W"),
        ("cat /dev/zero", "it sent"),
    ],
)
def test_a_collector_that_fails_is_left_out_from_then_on(joulery, emulate, then, words):
    emulate("xeon2")
    script(joulery, f"echo - wall 230; sleep 0.05; echo - wall 230; {then}")
    summary = run_until(joulery, lambda: stored(joulery, "sensor-lost"))
    assert words in messages(summary)
    assert watts(summary) < 240 and summary["components"]["cpu"]["basis"] == "measured"


def test_a_collector_that_never_speaks_does_not_hold_up_the_job(joulery):
    mute = "[collector mute]\ncommand = sh -c 'cat > /dev/null'\n"
    configure(joulery, mute + "[collector gone]\ncommand = /no/such")
    said = messages(joulery.run("true"))
    assert "did not answer in time" in said and "/no/such" in said


def test_a_collector_that_hangs_as_it_starts_is_ended_with_the_run(joulery):
    """It holds a lock for as long as it lives."""
    configure(joulery, "[collector deaf]\ncommand = flock lock sh -c 'touch up; exec sleep 600'")
    run_until(joulery, (joulery.folder / "up").exists)
    is_free = ["flock", "--nonblock", joulery.folder / "lock", "true"]
    wait_until(lambda: subprocess.run(is_free).returncode == 0)


def test_a_collector_that_has_ended_is_read_as_json(joulery):
    script(joulery, "echo '- wall 12.5'")
    assert [one["state"] for one in joulery.json("collector")["collectors"]] == ["free"]
    assert joulery.json("collector", "mine") == {"readings": [{"channel": "wall", "power_w": 12.5}]}
