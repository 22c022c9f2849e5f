"""joulery compare and joulery cost."""

import json

import pytest
from conftest import flag_codes
from made_runs import make_run


def group(joulery, tag, watts, first_second=0, **members):
    return [
        make_run(joulery.store, {"n1": {"cpu/0": [w] * 4}}, first_second + i, tag=tag, **members)
        for i, w in enumerate(watts)
    ]


def test_a_real_change_is_told_from_noise(joulery):
    group(joulery, "a", [100, 102, 98, 101, 99])
    group(joulery, "same", [101, 103, 98, 100, 102], 10)
    group(joulery, "worse", [110, 112, 108, 111, 109], 20)
    result = joulery.json("compare", "tag:a", "tag:same", "tag:worse")
    assert [side.get("verdict") for side in result["sides"]] == [None, "same", "more"]
    cpu = next(row for row in result["rows"] if row["name"] == "cpu")["sides"]
    assert cpu[0]["ci95"] == pytest.approx([400 - 7.853, 400 + 7.853], abs=0.001)
    assert cpu[2]["change_percent"] == pytest.approx(10)
    assert "B uses 10.0% more energy than A" in joulery("compare", "tag:a", "tag:worse").stdout

    joulery("compare", "tag:a", "tag:worse", "--fail-above", "5%", status=1)
    joulery("compare", "tag:a", "tag:worse", "--fail-above", "12%")
    joulery("compare", "tag:worse", "tag:a", "--fail-above", "5%")
    joulery("compare", "tag:a", "tag:same", "--fail-above", "0.1%")


def test_single_runs_get_no_verdict(joulery):
    a, b = group(joulery, "a", [100, 120])
    assert joulery.json("compare", a, b)["sides"][1]["verdict"] == "unknown"
    joulery("compare", a, b, "--fail-above", "5%", status=1)


@pytest.mark.parametrize(
    "members, cause",
    [
        ({"node_type": "epyc"}, "machines differ"),
        ({"components": {"cpu": {"energy_j": 1, "basis": "estimated"}}}, "bases differ"),
        ({"exit_status": 3}, "failed"),
    ],
)
def test_the_check_refuses_unlike_sides(joulery, members, cause):
    runs = group(joulery, "a", [100]) + group(joulery, "b", [100], 10, **members)
    assert cause in joulery("compare", *runs).stdout
    assert cause in joulery("compare", *runs, "--fail-above", "5%", status=2).stderr


def test_regions_are_compared_where_both_sides_have_them(joulery):
    for name, regions in (("a", {"solve": 10}), ("b", {"solve": 15, "dump": 1})):
        rows = [{"name": n, "kind": "user", "time_s": 1, "energy_j": j} for n, j in regions.items()]
        (joulery.folder / name).write_text(json.dumps({"job_energy_j": 20, "regions": rows}))
    rows = joulery.json("compare", "a", "b")["rows"]
    cells = {row["name"]: row["sides"] for row in rows if row["unit"] == "J"}
    assert cells["solve"][1]["change_percent"] == 50 and cells["dump"][0] is None


def test_commands_take_turns_and_are_found_again_as_groups(joulery, emulate):
    emulate("bare")
    commands = ["echo a | tee -a order", "echo b >> order"]
    result = joulery.json("compare", "--commands", *commands, "--repeat", 3)
    order = (joulery.folder / "order").read_text().split()
    assert [sorted(order[i : i + 2]) for i in (0, 2, 4)] == [["a", "b"]] * 3
    assert "estimated" in flag_codes(result)

    a, b = (side["runs"] for side in result["sides"])
    assert [sorted(s["runs"]) for s in joulery.json("compare", a[1], b[2])["sides"]] == [a, b]
    assert [s["runs"] for s in joulery.json("compare", a[0], a[1])["sides"]] == [a[:1], a[1:2]]
    assert "status 3" in joulery("compare", "--commands", "true", "exit 3", status=1).stderr


@pytest.fixture
def two_hours(joulery):
    """1 kWh from 22:13:20 UTC, and then 3 kWh."""
    return make_run(joulery.store, {"n1": {"cpu/0": [1000, 3000]}}, step_s=3600)


@pytest.mark.parametrize("price", ["0.25", "0,25 EUR/kWh", "250EUR/MWh", "$0.25/kWh"])
def test_constant_rates(joulery, two_hours, price):
    bill = joulery.json("cost", "--price", price, "--carbon", "0.4kg/kWh", "--pue", "1.5")["bill"]
    assert (bill["facility_energy_kwh"], bill["cost"], bill["carbon_g"]) == (6, 1.5, 2400)


def test_no_rate_is_invented(joulery, two_hours):
    joulery("cost", status=2)
    assert set(joulery.json("cost", "--price", "1")["bill"]) == {"facility_energy_kwh", "cost"}


def test_a_series_of_prices_follows_the_trace(joulery, two_hours):
    rows = ["14.11.2023 23:13:20;100,5", "15.11.2023 00:13:20;-20,5"]
    prices = joulery.folder / "prices.csv"
    prices.write_text("\n".join(["Day-ahead", "Time;Price [EUR/MWh]", *rows]))
    bill = joulery.json("cost", "--price", prices, "--timezone", "Europe/Berlin")["bill"]
    assert (bill["cost"], bill["currency"]) == (pytest.approx(0.1005 - 3 * 0.0205), "EUR")
    assert "no figure" in joulery("cost", "--price", prices, "--timezone", "UTC", status=2).stderr
    prices.write_text("\n".join(["time;price", *rows]))
    assert "--price-unit" in joulery("cost", "--price", prices, status=2).stderr


def test_public_prices(joulery, data):
    start = 1451865600 * 10**6
    make_run(joulery.store, {"n1": {"cpu/0": [1e6, 1e6]}}, step_s=3600, start_unix_us=start)
    prices = data / "grid/de-price-eur-per-mwh.csv"
    bill = joulery.json("cost", "--price", prices, "--timezone", "UTC")["bill"]
    assert bill["cost"] == pytest.approx(13.78 + 12.77)
