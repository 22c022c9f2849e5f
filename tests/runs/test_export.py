"""joulery export, list --csv and prune."""

import csv
import io
import json
import random
import time
from collections import Counter

import pytest
from made_runs import make_run

NODE = {"cpu/0": [10, 30], "cpu/1": [20, 20], "dram/0": [5, 5], "cpu/0/core2": [1, 2]}


@pytest.fixture
def cluster(joulery):
    (joulery.folder / "racks").write_text("r1: n[1-2]\nr2: n3\n")
    return make_run(joulery.store, {name: NODE for name in ("n1", "n2", "n3")})


def table(joulery, *args):
    return list(csv.DictReader(io.StringIO(joulery(*args).stdout)))


def totals(rows):
    energy_j = Counter()
    for row in rows:
        energy_j[f"{row['name']} {row['component']}"] += float(row["energy_j"])
    return energy_j


@pytest.mark.parametrize(
    "args, expected",
    [
        ("-l cluster", {"cluster cpu": 240, "cluster dram": 30}),
        ("-l rack", {"r1 cpu": 160, "r1 dram": 20, "r2 cpu": 80, "r2 dram": 10}),
        ("-l server -i r2", {"n3 cpu": 80, "n3 dram": 10}),
        ("-i n2/package0", {"n2/package0 cpu": 40, "n2/package0 dram": 10}),
        ("-l cpucore -i n1", {"n1/package0/core2 cpu": 3}),
    ],
)
def test_traces_and_summaries_agree_at_every_level(joulery, cluster, args, expected):
    args = ["export", "--topology", "racks", *args.split()]
    for more in ([], ["-s"], ["--interval", "0.3"]):
        assert totals(table(joulery, *args, *more)) == pytest.approx(expected)
        assert totals(joulery.json(*args, *more)["rows"]) == pytest.approx(expected)


def test_recursion_gives_every_level_below(joulery, cluster):
    rows = table(joulery, "export", "-i", "r2", "-r", "-s", "--topology", "racks")
    assert Counter(row["level"] for row in rows) == dict(rack=2, server=2, package=3, cpucore=1)


@pytest.mark.parametrize(
    "text",
    [
        "# tree\nSwitchName=r1 Nodes=n[1,2]\nswitchname=r2 nodes=n3\nSwitchName=s Switches=r[1-2]",
        "\ufeffNode;Rack\r\nn1;r1\r\nn2;r1\r\n\r\nn3;r2\r\n",
    ],
)
def test_topologies(joulery, cluster, text):
    (joulery.folder / "racks").write_text(text)
    rows = table(joulery, "export", "-l", "rack", "-s", "--topology", "racks")
    assert totals(rows)["r1 cpu"] == 160


def test_what_was_not_measured_is_an_error(joulery):
    make_run(joulery.store, {"n1": {"cpu": [1]}})
    for args in ("-l package", "-l cpucore", "-l rack --topology /dev/null", "-i n9", "-l row"):
        assert joulery("export", *args.split(), status=2).stdout == ""


def test_numbers_are_written_exactly(joulery):
    generator = random.Random(4)
    watts = [0] + [round(10 ** generator.uniform(-4, 6), 4) for _ in range(500)]
    make_run(joulery.store, {"n1": {"gpu/0": watts}}, step_s=0.01)
    rows = joulery.json("export")["rows"]
    assert [row["power_w"] for row in rows] == watts
    assert [row["time_s"] for row in rows] == [(i + 1) / 100 for i in range(len(watts))]


def test_split_and_perfetto(joulery, cluster):
    joulery("export", "--split", "out")
    assert len(list((joulery.folder / "out").iterdir())) == 6
    with open(joulery.folder / "out/n2_cpu-power.csv") as file:
        assert [float(row["power_w"]) for row in csv.DictReader(file)] == [30, 50]
    events = json.loads(joulery("export", "--format", "perfetto").stdout)["traceEvents"]
    steps = [(e["ph"], e["ts"], e["args"]["power_w"]) for e in events if e["name"] == "n1 cpu"]
    assert steps == [("C", 0, 30), ("C", 10**6, 50), ("C", 2 * 10**6, 0)]


def test_list_has_a_column_for_every_parameter_and_feeds_regress(joulery):
    for n in range(1, 6):
        params = {"size": str(-n), **({"id": "=cmd(),\n"} if n == 1 else {})}
        members = dict(params=params, environment={"OMP_NUM_THREADS": str(n * n)}, tag="@x")
        make_run(joulery.store, {"n1": {"cpu/0": [7 + 3 * n]}}, n, **members)
    rows = table(joulery, "list", "--csv", "--price", "3600000")
    assert [row["param_id"] for row in rows] == ["", "", "", "", "'=cmd(),\n"]
    assert [rows[0][key] for key in ("tag", "OMP_NUM_THREADS", "cost")] == ["'@x", "25", "22"]
    fit = "regress - --outcome energy_j --predictors size".split()
    result = joulery.json(*fit, input=joulery("list", "--csv").stdout)
    assert result["coefficients"]["size"]["estimate"] == pytest.approx(-3)


def test_prune_says_first_and_spares_live_runs(joulery):
    def make(days, **members):
        return make_run(joulery.store, {"n1": NODE}, stored=time.time() - days * 86400, **members)

    def left():
        return [run["id"] for run in joulery.json("list")["runs"]]

    new, middle, live, old = make(1), make(5), make(50, complete=False), make(100)
    joulery("prune", "--older-than", "30", "--yes", status=2)
    assert old in joulery("prune", "--older-than", "30d").stdout
    assert left() == [new, middle, live, old]
    freed = joulery.json("prune", "--older-than", "30d", "--yes")["bytes"]
    assert left() == [new, middle, live]
    joulery("prune", "--max-size", f"{1.5 * freed}B", "--yes")
    assert left() == [new, live]
