"""Finding and reading stored runs."""

import csv
import json
import stat

import pytest


def only(joulery, pattern):
    (path,) = joulery.store.glob(f"runs/*/*/{pattern}")
    return path


def test_the_trace_is_plain_csv_that_ends_at_the_totals(joulery):
    summary = joulery.run("sleep", "0.7")
    with only(joulery, "*.csv").open() as stream:
        rows = [
            {key: int(cell) for key, cell in row.items() if key.endswith(("_uj", "time_us"))}
            for row in csv.DictReader(stream)
        ]
    for before, after in zip(rows, rows[1:]):
        assert after["time_us"] > before["time_us"]
        assert all(after[key] >= before[key] for key in before)
    assert rows[-1]["time_us"] / 1e6 == pytest.approx(summary["time_s"], abs=1e-5)
    for channel in json.loads(only(joulery, "*.json").read_text())["channels"]:
        assert rows[-1][channel["name"] + "_uj"] / 1e6 == pytest.approx(channel["energy_j"], 0.01)


def test_runs_are_private(joulery):
    joulery.run("true")
    for path in [joulery.store, *joulery.store.rglob("*")]:
        assert stat.S_IMODE(path.stat().st_mode) & 0o077 == 0


def test_every_way_of_naming_a_run(joulery):
    first = joulery.run("true", env={"SLURM_JOB_ID": 2027})["id"]
    second = joulery.run("true", env={"SLURM_JOB_ID": 2027})["id"]
    third = joulery.run("true")["id"]
    (folder,) = joulery.store.glob(f"runs/*/{first}")
    for name, expected in (first, first), (folder, first), (2027, second), ("last", third):
        assert joulery.json("show", name)["id"] == expected
    assert "no run of job 202" in joulery("show", "202", status=2).stderr
    assert "no run" in joulery("show", "19990101-0000", status=2).stderr


def test_a_prefix_must_be_unique(joulery):
    run = joulery.run("true")["id"]
    assert joulery.json("show", run[:15])["id"] == run
    (only(joulery, "*.json").parent.parent / f"{run[:16]}zzzz").mkdir()
    assert "could be" in joulery("show", run[:15], status=2).stderr


def test_the_store_option_wins_then_the_variable_then_xdg(joulery):
    env = {"JOULERY_STORE": "", "XDG_DATA_HOME": joulery.folder / "data"}
    joulery.run("true", env=env)
    joulery.run("-d", "relative", "true")
    assert len(joulery.json("list", "-d", "data/joulery")["runs"]) == 1
    assert len(joulery.json("list", "--store", "relative")["runs"]) == 1
    assert not joulery.store.exists()


def test_list_is_newest_first_and_filters_by_tag(joulery):
    ids = [joulery.run("--tag", tag, "true")["id"] for tag in "aba"]
    assert [run["id"] for run in joulery.json("list")["runs"]] == ids[::-1]
    assert [run["id"] for run in joulery.json("list", "--tag", "a", "-n", 1)["runs"]] == ids[2:]


def test_a_commands_text_stays_text(joulery):
    summary = joulery.run("true", "\033[2J", b"\xff".decode(errors="surrogateescape"))
    assert summary["command"] == ["true", "\033[2J", "\ufffd"]
    assert "\033" not in joulery("show").stdout + joulery("list").stdout


@pytest.mark.parametrize("text, cause", [("{", "cannot read"), ('{"format": 99}', "newer")])
def test_a_record_that_cannot_be_read_is_named(joulery, text, cause):
    joulery.run("true")
    only(joulery, "*.json").write_text(text)
    assert cause in joulery("show", status=2).stderr
    good = joulery.run("true")["id"]
    listing = joulery("list")
    assert good in listing.stdout and cause in listing.stderr
