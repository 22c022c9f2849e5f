"""Activity beside power, in exports and reports."""

import csv
import io
import json

import pytest
from browser import browser  # noqa: F401 (a fixture)
from made_runs import add_activity, make_run


@pytest.fixture
def run(joulery):
    make_run(joulery.store, {name: {"cpu/0": [10, 30, 20, 20]} for name in ("n1", "n2")})
    busy = {"cpu_busy_us": [1_000_000, 5_000_000, "", 7_000_000]}
    add_activity(joulery.store, "n1", {**busy, "disk_read_bytes": [0, 500, 600, ""]})
    add_activity(joulery.store, "n2", {"cpu_busy_us": [0] * 4, "gpu0/busy_percent": [80, 40, 0, 0]})


def columns(joulery, *options):
    rows = list(csv.DictReader(io.StringIO(joulery("export", "--activity", *options).stdout)))
    return {key: [row[key] for row in rows] for key in rows[0]}


def test_totals_become_rates_and_what_is_unknown_stays_empty(joulery, run):
    table = columns(joulery, "-i", "n1")
    assert table["power_w"] == table["cpu_w"] == ["10", "30", "20", "20"]
    assert table["cpu_percent"] == ["25", "100", "25", "25"]
    assert table["disk_read_bytes_per_s"] == ["0", "500", "100", ""]
    assert table["gpu0/busy_percent"] == [""] * 4


def test_longer_steps_hold_means_in_every_format(joulery, run):
    assert columns(joulery, "--interval", "2s")["gpu0/busy_percent"] == ["", "", "60", "0"]
    rows = joulery.json("export", "--activity", "--interval", "2s")["rows"]
    assert [row["cpu_percent"] for row in rows] == [62.5, 25, 0, 0]
    events = json.loads(joulery("export", "--format", "perfetto").stdout)["traceEvents"]
    assert [e["args"]["value"] for e in events if e["name"] == "gpu0/busy_percent"] == [
        80,
        40,
        0,
        0,
    ]


def test_what_cannot_be_exported_is_refused(joulery):
    make_run(joulery.store, {"n1": {"cpu/0": [10]}})
    assert "no activity" in joulery("export", "--activity", status=2).stderr
    assert "leave out" in joulery("export", "--activity", "-l", "rack", status=2).stderr


def test_a_report_plots_the_mean_of_the_nodes(joulery, run, browser):  # noqa: F811
    (section,) = (s for s in joulery.json("report")["sections"] if s["type"] == "activity")
    assert section["series"]["cpu_percent"] == [12.5, 50, 12.5, 12.5]
    joulery("report", "-o", "page.html")
    browser.get((joulery.folder / "page.html").as_uri())
    labels = {text.text for text in browser.find_elements("css selector", ".plot svg text")}
    assert {"CPU use (%)", "GPU use (%)", "Disk (B/s)"} <= labels
    assert browser.get_log("browser") == []


def test_a_row_for_each_run_has_its_activity_and_counters(joulery, browser):  # noqa: F811
    counters = {"events": {"cycles": 30, "instructions": 20, "flops": 5e10}, "coverage": 1}
    make_run(
        joulery.store, {"n1": {"cpu/0": [10]}}, activity={"cpu_percent": 40}, counters=counters
    )
    (row,) = csv.DictReader(io.StringIO(joulery("list", "--csv").stdout))
    assert [row[key] for key in ("cpu_percent", "cpi", "flops")] == ["40", "1.5", "50000000000"]
    joulery("report", "-o", "page.html")
    browser.get((joulery.folder / "page.html").as_uri())
    assert "5.00 GFLOPS" in browser.find_element("css selector", ".tiles").text
