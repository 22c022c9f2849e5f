"""Regions in compare and report."""

import json

import pytest
from conftest import BUILD
from probes import PASSIVE

IMBALANCE = BUILD / "tests" / "profile" / "programs" / "imbalance"
RISING = [50] * 12 + [150] * 12


@pytest.fixture
def side(joulery):
    """Saves a real summary with another course of power, and other energies by interval."""
    summary = joulery.run("--openmp", IMBALANCE, "true", env=PASSIVE)

    def save(name, profile_w, **joules):
        summary["profile_w"] = profile_w
        summary["profile"]["intervals"] = {
            interval: {"time_s": 2, "energy_j": energy_j, "range_j": [0, 2 * energy_j]}
            for interval, energy_j in joules.items()
        }
        (joulery.folder / name).write_text(json.dumps(summary))
        return f"./{name}"

    return save


@pytest.mark.parametrize(
    "profile_w, waiting_j, verdict, correlation, overlap",
    [
        ([20] * 24 + [30] * 24, 20, "alike", 1, 1),
        (RISING[::-1], 20, "unlike", -1, 1),
        (RISING, 80 * 4 / 6, "partly-alike", 1, 0.8),
        ([100] * 24, 20, "unlike", None, 1),
        ([100], 320, "unlike", None, 0.4),
    ],
)
def test_likeness(joulery, side, profile_w, waiting_j, verdict, correlation, overlap):
    a = side("a.json", RISING, work=8, barrier=2)
    b = side("b.json", profile_w, work=80, barrier=waiting_j)
    comparison = joulery.json("compare", a, b)
    pattern = comparison["sides"][1]["pattern"]
    assert pattern["verdict"] == verdict
    assert pattern.get("correlation") == pytest.approx(correlation)
    assert pattern["interval_overlap"] == pytest.approx(overlap)
    assert ("of its energy, and" in pattern["sentence"]) == (overlap < 0.9)
    assert pattern["sentence"] in joulery("compare", a, b).stdout
    power = next(r for r in comparison["rows"] if (r["name"], r["unit"]) == ("work", "W"))
    assert [cell["mean"] for cell in power["sides"]] == [4, 40]


def test_a_report_has_the_findings_and_both_sides_intervals(joulery):
    if not (BUILD / "share" / "joulery" / "web" / "report.js").exists():
        pytest.skip("the pages were not built")
    runs = [joulery.run("--openmp", IMBALANCE, "sleep 0.1", env=PASSIVE) for _ in range(2)]
    joulery("report", *(run["id"] for run in runs), "-o", "report.html")
    page = (joulery.folder / "report.html").read_text()
    assert page.count("went to waiting at the barrier in imbalance.c") >= 2
    assert "power pattern is" in page
