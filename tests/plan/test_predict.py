"""`joulery predict`."""

import pytest

CLOCKS = range(1200, 2500, 200)


def rows(app, sensitivity, clocks=CLOCKS, idle=0.3):
    """An application whose time follows the clock in part, with counters that give that away."""
    for mhz in clocks:
        time_s = 100 * (1 - sensitivity + sensitivity * 2400 / mhz)
        power_w = 300 * (idle + (1 - idle) * (mhz / 2400) ** 2.5)
        counts = f"{time_s * mhz * 1e6},{2e11 * sensitivity},{(1.01 - sensitivity) * 1e9}"
        yield f"{app},{mhz},{time_s},{power_w},{counts}"


def write(joulery, name, *apps):
    lines = ["app,mhz,time_s,power_w,cycles,instr,mem_accesses", *(r for app in apps for r in app)]
    (joulery.folder / name).write_text("\n".join(lines))
    return name


def predict(joulery, runs, *options, idle=0.3):
    others = [rows(f"k{i}", i / 10, idle=idle) for i in range(1, 11)]
    tables = [write(joulery, "runs.csv", runs), "--learn", write(joulery, "others.csv", *others)]
    return joulery.json("predict", *tables, *options)["apps"][0]


@pytest.mark.parametrize(
    "options, mhz",
    [
        (["--policy", "min-energy", "--max-slowdown", "10%"], 1400),
        (["--policy", "min-energy", "--max-slowdown", "21%"], 1300),
        (["--policy", "min-time", "--min-gain", "2000=1%,2400=4%"], 2400),
        (["--policy", "min-time", "--min-gain", "2GHz=1%,2.4GHz=5%"], 2000),
        (["--policy", "min-time", "--min-gain", "2400=5%"], 1900),
        (["--policy", "min-edp"], 1500),
    ],
)
def test_the_lsf_example(joulery, data, options, mhz):
    table = data / "sweeps/lsf-stream-freq.csv"
    (app,) = joulery.json("predict", table, "--default", "1900", *options)["apps"]
    assert app["pick"]["mhz"] == mhz
    assert all(setting["observed"] for setting in app["settings"])


@pytest.mark.parametrize("sensitivity", [0.15, 0.55, 0.95])
def test_one_run_predicts_the_rest(joulery, sensitivity):
    app = predict(joulery, rows("new", sensitivity, [2400]))
    assert [setting["observed"] for setting in app["settings"]] == [False] * 6 + [True]
    for setting, row in zip(app["settings"], rows("new", sensitivity)):
        _, mhz, time_s, power_w, *_ = row.split(",")
        assert setting["mhz"] == int(mhz)
        assert setting["energy_j"] == pytest.approx(float(time_s) * float(power_w), rel=0.03)


def test_it_stays_where_the_rest_of_the_node_eats_the_saving(joulery):
    app = predict(joulery, rows("new", 0.95, [2400], idle=0.85), idle=0.85)
    assert app["pick"]["mhz"] == 2400


def test_a_run_that_was_too_slow_makes_the_next_step_back(joulery):
    runs = [*rows("new", 0.15, [2400]), *rows("new", 0.9, [1800])]
    assert predict(joulery, runs)["pick"]["mhz"] > 1800


def test_the_default_is_run_first(joulery):
    assert predict(joulery, rows("new", 0.15, [1600]))["pick"]["mhz"] == 2400


def test_caps_without_anything_to_learn_from(joulery):
    (joulery.folder / "runs.csv").write_text(
        "App;Cap [W];Time (s);Power (W)\na;250;100;140,5\nb;200;50;190\nb;100;80;100\n"
    )
    a, _ = joulery.json("predict", "runs.csv")["apps"]
    tight, loose, _ = a["settings"]
    assert loose["time_s"] == pytest.approx(100) and loose["power_w"] == pytest.approx(140.5)
    assert tight["time_s"] > 105 and tight["power_w"] == pytest.approx(100)


@pytest.mark.parametrize(
    "text, options, cause",
    [
        ("app,mhz,time_s,power_w\na,2000,0,100", [], "line 2"),
        ("app,time_s,power_w\na,1,100", [], "mhz or a column cap_w"),
        (
            "app,mhz,time_s,power_w\na,2000,1,100",
            ["--default", "1GHz"],
            "no table has a run at 1000",
        ),
        ("app,mhz,time_s,power_w\na,2000,1,100", ["--policy", "cheap"], "no policy 'cheap'"),
    ],
)
def test_bad_input_is_named(joulery, text, options, cause):
    (joulery.folder / "runs.csv").write_text(text)
    assert cause in joulery("predict", "runs.csv", *options, status=2).stderr


def test_an_application_is_one_however_its_name_is_typed(joulery):
    rows = ["app,mhz,time_s,power_w", "Caf\u00e9,2000,10,100", "cafe\u0301,1000,11,60"]
    (joulery.folder / "runs.csv").write_text("\n".join(rows), encoding="utf-8")
    (app,) = joulery.json("predict", "runs.csv")["apps"]
    assert app["app"] == "Caf\u00e9" and all(row["observed"] for row in app["settings"])
