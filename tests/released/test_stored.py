"""What each release stored opens whole: today's build prints the values that the release did."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest
from conftest import flag_codes, wait_until
from daemons import JOULERYD, knobs
from released import FOLDER, RELEASES, SEARCH, STEADY, WHOLE_NODE, ask, assert_holds, copy, load

pytestmark = pytest.mark.parametrize("release", RELEASES)


def assert_prints(joulery, printed):
    for command, then in printed.items():
        assert_holds(ask(joulery, command), then, command)


@pytest.mark.parametrize("name", ["runs", "nodes", "tags", "searches"])
def test_a_store(joulery, release, name):
    copy(FOLDER / release / name, joulery.store)
    assert_prints(joulery, load(release, name))


def test_the_stores_have_a_run_of_every_kind(release):
    runs = [run for name in ("runs", "nodes") for run in load(release, name)["list"]["runs"]]
    assert any(len(run["nodes"]) > 1 for run in runs)
    assert any(not run["complete"] and "incomplete" in flag_codes(run) for run in runs)
    assert all(any(run.get(key) for run in runs) for key in ("regions", "phases", "exit_status"))


def test_a_cached_summary_gives_what_the_records_do(joulery, release):
    copy(FOLDER / release / "nodes", joulery.store)
    (cache,) = joulery.store.glob("runs/*/*/summary.json")
    cached = joulery.json("show", cache.parent.name)
    cache.unlink()
    assert_holds(cached, joulery.json("show", cache.parent.name))


def test_a_tag_goes_on_from_its_runs_and_the_learned_model(joulery, emulate, release):
    copy(FOLDER / release / "tags", joulery.store)
    emulate("knobs")
    (tag,) = load(release, "tags")["tags solver"]["tags"]
    summary = joulery.run("--tag", "solver", "--policy", "min-energy", "true", env=WHOLE_NODE)
    assert summary["settings"]["freq_mhz"]["effective"] == tag["pick"]["mhz"] < 2400


def test_an_unfinished_search_resumes(joulery, emulate, release):
    copy(FOLDER / release / "searches", joulery.store)
    emulate("xeon2")
    (journal,) = joulery.store.glob("searches/*.jsonl")
    start, *trials = map(json.loads, journal.read_text().splitlines())
    log, joulery.folder = joulery.folder / "log", Path("/")
    joulery(*SEARCH, env={"LOG": log})

    tried = load(release, "resumed")
    search = joulery.json("show", f"search:{start['id']}")
    assert log.read_text().split() == tried["after"] and not journal.exists()
    assert [own["settings"]["A"] for own in search["trials"]] == tried["before"] + tried["after"]
    for now, then in zip(search["trials"], trials):
        assert (now["run"], now["time_s"]) == (then["run"], pytest.approx(then["time_s"]))


def test_a_capture_exported_summaries_and_profiles(joulery, release):
    copy(FOLDER / release / "files", joulery.folder)
    assert_prints(joulery, load(release, "files"))


def test_a_calibration(joulery, emulate, release):
    copy(FOLDER / release / "calibration", joulery.folder / "config/joulery/calibration")
    emulate("bare", STEADY)
    summary = joulery.run("sleep", "0.5")
    assert summary["components"]["cpu"]["source"] == "calibration"
    then_w = load(release, "calibration")["mean_power_w"]
    assert summary["mean_power_w"] == pytest.approx(then_w, rel=0.03)


def test_what_a_killed_daemon_left_is_undone(joulery, emulate, release):
    root = emulate("gpu-knobs").root
    before, left = knobs(root), load(release, "journal")["left"]
    for path, text in left.items():
        (root / path).write_text(text)
    wait_until(lambda: knobs(root) == before | left != before)

    # A journal counts only in the boot in which it was written.
    journal = json.loads((FOLDER / release / "journal.json").read_text())
    journal["boot_id"] = Path("/proc/sys/kernel/random/boot_id").read_text().strip()
    os.mkdir(joulery.folder / "run", 0o755)
    (joulery.folder / "run/journal.json").write_text(json.dumps(journal))
    subprocess.run([JOULERYD, "--restore"], env=joulery.env, check=True)
    assert knobs(root) == before


def test_the_portals_data(portal, release):
    shutil.copytree(FOLDER / release / "portal", portal.data)
    portal.data.chmod(0o700)
    printed = load(release, "portal")
    ann = portal.start().log_in("ann", printed["password"])
    assert_holds(portal.accounts("list"), printed["accounts"])
    for client, answers in (ann, printed["ann"]), (portal.owner, printed["owner"]):
        for path, then in answers.items():
            assert_holds(client.get(path), then, path)
    job = ann.run("echo again")
    assert (job["id"], job["stdout"]) == (3, "again\n")
