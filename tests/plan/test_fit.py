"""joulery fit, on tables and on stored runs."""

import statistics

import pytest
from made_runs import make_run
from pytest import approx
from schedules import Job, downey, swf


def profiles(joulery, table, *options):
    return joulery.json("fit", "-", *options, input=table)["profiles"]


def test_a_table_gives_the_model_that_the_simulator_then_uses(joulery):
    rows = [
        f"7,{n},{cap},{900 / downey(20, 0.5, n) * (0.6 + 0.4 * 60 / cap)},{n * cap}\n"
        for n in (1, 2, 4, 8, 16, 32, 64)
        for cap in (30, 45, 60)
    ]
    table = "app,nodes,cap_w,time_s,power_w\n" + "".join(rows)
    [profile] = profiles(joulery, table, "--export-json", "p.json")
    scaling = {"form": "downey", "parallelism": 20, "variance": 0.5}
    assert profile["scaling"] == approx(scaling, rel=1e-4) and profile["time_s"] == approx(900)
    assert profile["held_out"]["time_error_percent"] < 0.01
    log = swf([Job(1, 0, 100, 8, 100, 7)], 8)
    result = joulery.json("sim", "-", "--caps", 40, "--profiles", "p.json", input=log)
    assert result["makespan_s"] == approx(120)


def test_machines_are_kept_apart_and_partly_filled_nodes_left_out(joulery):
    table = "App;Machine;Ranks;Nodes;Time [min]\na;x;8;1;10\na;x;16;2;5,5\na;x;9;2;9\na;y;1;1;3\n"
    x, y = profiles(joulery, table, "--export-json", "p.json")
    assert x["scaling"] == approx({"form": "amdahl", "parallelism": 10})
    assert (x["left_out"], x["held_out"], y["time_s"]) == (1, {}, approx(180))
    assert "scaling" not in y and len(profiles(joulery, table, "--machine", "Y")) == 1
    assert "Amdahl, 10.00% serial" in joulery("fit", "-", input=table).stdout
    assert "twice" in joulery("sim", "-", "--profiles", "p.json", status=2).stderr


def test_stored_runs_by_tag(joulery):
    runs = [(1, 0, 12, 100, 0), (2, 0, 7, 100, 0), (1, 25, 18, 50, 0), (1, 0, 1, 100, 1)]
    (joulery.store / "tags/solver").mkdir(parents=True)
    for second, (nodes, cap, time, watts, status) in enumerate(runs):
        members = dict(tag="solver", exit_status=status, machine={"sockets": 2})
        if cap:
            members["settings"] = {"cpu_cap_w": {"requested": cap, "effective": cap}}
        parts = {f"n{i}": {"cpu/0": [watts] * time} for i in range(nodes)}
        run = make_run(joulery.store, parts, second, job_energy_j=watts * time, **members)
        (joulery.store / "tags/solver" / run).symlink_to(next(joulery.store.glob(f"runs/*/{run}")))
    [profile] = joulery.json("fit", "--tag", "solver")["profiles"]
    assert (profile["runs"], profile["setting"]) == (3, "cap_w")
    assert profile["scaling"]["parallelism"] == approx(6)
    assert profile["clock"] == approx({"low": 50, "knee": 100, "cpu_part": 0.5})
    assert "no run tagged 'other'" in joulery("fit", "--tag", "other", status=2).stderr


@pytest.mark.parametrize("name, most", [("scaling/spechpc", 8), ("sweeps/titanx-freq", 1)])
def test_the_held_out_error_on_public_runs(joulery, data, name, most):
    errors = [p["held_out"] for p in joulery.json("fit", data / f"{name}.csv")["profiles"]]
    assert 0 < statistics.mean(e["time_error_percent"] for e in errors if e) < most


@pytest.mark.parametrize(
    "table, words",
    [
        ("app,time_s\na,1\n", "none of the columns"),
        ("nodes,time_s\n0,1\n", "line 2"),
        ("nodes,time_s\n1,-1\n", "negative"),
        ("nodes,time_s\n", "no row"),
    ],
)
def test_bad_tables_are_named(joulery, table, words):
    assert words in joulery("fit", "-", input=table, status=2).stderr


def test_letter_case_does_not_tell_applications_apart(joulery):
    table = "app,nodes,time_s\nCFD,1,100\ncfd,2,52\nCfd,4,28\n"
    assert [one["app"] for one in joulery.json("fit", "-", input=table)["profiles"]] == ["CFD"]
