"""A job's figures and its node's are never mixed in one table."""

import csv
import json

import pytest
from made_runs import make_run


def shared_run(joulery, job_j, second):
    """A node at 100 W for 10 s, of which the job had `job_j`."""
    cpu = dict(energy_j=1000, job_energy_j=job_j, basis="estimated", range_j=[500, 2000])
    nodes = {"n1": {"cpu/0": [100] * 10}}
    members = dict(components={"cpu": cpu}, range_j=[500, 2000], activity={"net_sent_bytes": 9})
    return make_run(joulery.store, nodes, second, **members)


def test_compare_shows_the_power_that_a_sleeping_job_saves(joulery):
    busy, asleep = shared_run(joulery, 800, 0), shared_run(joulery, 100, 1)
    rows = joulery.json("compare", busy, asleep)["rows"]
    means = {row["name"]: [side["mean"] for side in row["sides"]] for row in rows}
    assert means["power"] == [80, 10]
    assert means["node power"] == [100, 100]


def test_the_summary_names_what_is_the_nodes(joulery):
    lines = [
        " ".join(line.split())
        for line in joulery("show", shared_run(joulery, 100, 0)).stdout.split("\n")
    ]
    assert "energy 100 J estimated, 50.0 J to 200 J" in lines
    assert "power 10.0 W the node's mean is 100 W, and peak 100 W" in lines
    assert lines[lines.index("I/O 9.00 B sent") - 1].startswith("On the whole node")


def test_the_jobs_range_goes_with_its_energy(joulery):
    summary = joulery.json("show", shared_run(joulery, 100, 0))
    assert summary["job_range_j"] == summary["components"]["cpu"]["job_range_j"] == [50, 200]
    (row,) = csv.DictReader(joulery("list", "--csv").stdout.splitlines())
    keys = "job_low_j", "job_energy_j", "job_high_j", "job_mean_power_w"
    assert [float(row[key]) for key in keys] == pytest.approx([50, 100, 200, 10])


def test_unlike_nodes_are_each_described(joulery):
    run = make_run(joulery.store, {name: {"cpu/0": [100]} for name in ("n1", "n2", "n3")})
    (path,) = joulery.store.glob("runs/*/*/n3.json")
    settings = {"freq_mhz": {"requested": 1800, "effective": 1800}}
    path.write_text(
        json.dumps(dict(json.loads(path.read_text()), node_type="epyc", settings=settings))
    )
    assert "\nn[1-2]: xeon\nn3: epyc\n  freq 1.8 GHz\n" in joulery("show", run).stdout
