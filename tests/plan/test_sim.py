"""joulery sim: logs, policies, sweeps and the page, with figures that are worked out by hand."""

import gzip
import json

import pytest
from browser import browser  # noqa: F401 (a fixture)
from pytest import approx
from schedules import Job, read_stretches, swf

HOUR = 3600
MARKUP = "</script><img/src=x/onerror=alert(1)>"
THREE = swf([Job(1, 0, 100, 3, 100), Job(2, 1, 50, 4, 50), Job(3, 2, 60, 1, 90)], 4)
SACCT = """\
JobID|JobName|Submit|Start|End|Elapsed|Timelimit|NNodes|State|SubmitLine
1|a|2024-01-31T10:00:00|2024-01-31T10:00:00|2024-01-31T11:00:00|01:00:00|02:00:00|2K|COMPLETED|x
1.batch|batch|2024-01-31T10:00:00|2024-01-31T10:00:00|2024-01-31T11:00:00|01:00:00||1|COMPLETED|
2_1|b|2024-01-31T10:30:00|2024-01-31T11:00:00|Unknown|1-00:00:00|UNLIMITED|4|CANCELLED by 5|run \\
--wrap 'a | b'
3|c|2024-01-31T10:31:00|None|2024-01-31T10:32:00|00:00:00|Partition_Limit|1|CANCELLED by 5|x
4_[1-9]|d|2024-01-31T10:32:00|Unknown|Unknown|00:00:00|30:00|1|PENDING|x
5|e|2024-01-31T10:40:00|2024-01-31T11:00:00|2024-01-31T11:31:00|00:31:00|30:00|1|TIMEOUT|x
"""
FIXED = """\
JobID                     Submit    Elapsed  Timelimit   NNodes
------------ ------------------- ---------- ---------- --------
1            2024-01-31T10:00:00   01:00:00   02:00:00       2K
1.0          2024-01-31T10:00:00   01:00:00                  2K
2_1          2024-01-31T10:30:00 1-00:00:00  UNLIMITED        4
5            2024-01-31T10:40:00   00:31:00      30:00        1
"""
RESAVED = """\
Our jobs

alloctres;elapsedraw;submit;jobidraw;timelimitraw
cpu=8,node=2048;3600;31.01.2024 10:00;1;120
cpu=8,node=4;86400;31.01.2024 10:30;2;
cpu=8,node=1;1860;31.01.2024 10:40;5;30
"""


def sim(joulery, log, *options):
    return joulery.json("sim", "-", *options, input=log)


def schedule(joulery, log, *options):
    sim(joulery, log, "--export-csv", "out.csv", *options)
    return read_stretches(joulery.folder / "out.csv")


def give_profile(joulery):
    """Application 1 scales perfectly, and takes 1.5 times as long at 30 W as at 60 W."""
    profile = {"app": "1", "scaling": {"parallelism": 1e6, "variance": 0}, "power": {"linear_w": 1}}
    profile["clock"] = {"low": 30, "knee": 60, "cpu_part": 0.5}
    (joulery.folder / "p.json").write_text(json.dumps({"format": 1, "profiles": [profile]}))
    return "--profiles", "p.json"


@pytest.mark.parametrize(
    "name, jobs, figures",
    [
        ("KTH-SP2", 28481, (6834.6, 92.69, 353776, 6815)),
        ("SDSC-SP2", 54006, (20570.9, 87.81, 1535569, 13824)),
        ("RICC", 447784, (22182.8, 207.34, 174627, 2680.4)),
        ("Theta-2022", 23911, (43817.7, 115.84, 159516, 385.2)),
    ],
)
def test_the_reference_values_of_public_logs(joulery, data, name, jobs, figures):
    runs = joulery.json("sim", data / f"traces/{name}.swf.gz", "--policy", "easy,fcfs")["runs"]
    assert [run["jobs"] for run in runs] == [jobs, jobs]
    got = [run[key] for run in runs for key in ("mean_wait_s", "mean_bounded_slowdown")]
    assert got == approx(figures, rel=1e-4)


def test_a_small_job_backfills_and_every_node_is_charged(joulery):
    (joulery.folder / "log.gz").write_bytes(gzip.compress(THREE.encode()))
    fcfs, easy = joulery.json("sim", "log.gz", "--policy", "fcfs,easy", "--idle-power", 10)["runs"]
    assert (fcfs["max_wait_s"], easy["max_wait_s"], easy["makespan_s"]) == (148, 99, 150)
    assert (easy["energy_j"], easy["peak_power_w"]) == (560 * 116 + 40 * 10, 4 * 116)


@pytest.mark.parametrize("log", [SACCT, SACCT.replace("\n", "\r\n"), FIXED, RESAVED])
def test_sacct_in_each_of_its_forms(joulery, log):
    result = sim(joulery, log, "--nodes", 2048)
    assert (result["jobs"], result["dropped"]) == (3, 2 if "PENDING" in log else 0)
    assert result["mean_wait_s"] == approx((1800 + 1200) / 3)
    assert result["mean_response_s"] == approx((3000 + HOUR + 24 * HOUR + 1800) / 3)


def test_the_planner_sees_estimates_and_not_runtimes(joulery):
    jobs = [Job(1, 0, 100, 3, 100), Job(2, 1, 50, 4, 50), Job(3, 2, 5, 1, 500)]
    assert schedule(joulery, swf(jobs, 4))[3][0].start == 150
    jobs[2] = Job(3, 2, 5, 1, -1)
    assert schedule(joulery, swf(jobs, 4))[3][0].start == 2


def test_a_cap_and_a_frequency_policy_slow_a_job_as_its_profile_says(joulery):
    log, profile = swf([Job(1, 0, 100, 2, 100, 1)], 2), give_profile(joulery)
    capped = sim(joulery, log, "--caps", 30, *profile)
    assert (capped["fitted_jobs"], capped["makespan_s"]) == (1, approx(150))
    frugal = ("--freq-policy", "min-energy", "--base-power", 0, "--max-slowdown")
    assert schedule(joulery, log, *frugal, "12%", *profile)[1][0].cap == 50
    assert schedule(joulery, log, *frugal, "60%", *profile)[1][0].cap == 30


def test_a_running_job_gives_way_to_a_short_one_and_grows_again(joulery):
    log = swf([Job(1, 0, 9000, 100, 9000, 1), Job(2, 1000, 600, 30, 600, 1)], 100)
    stretches = schedule(joulery, log, "--policy", "parm", "--caps", 60, *give_profile(joulery))
    assert stretches[2][0][1:4] == (1000, 1600, 30)
    first, shrunk, last = (stretch.nodes for stretch in stretches[1])
    assert first == last == 100 and shrunk <= 70


def test_a_large_job_is_not_starved_by_a_stream_of_small_ones(joulery):
    small = [Job(i + 2, 900 * i, HOUR, 10, HOUR) for i in range(1000)]
    log = swf([Job(1, 1000, HOUR, 100, HOUR), *small], 100)
    options = "--policy", "parm", "--resize", "none", "--objective", "response,paper"
    ours, papers = sim(joulery, log, *options)["runs"]
    assert ours["max_wait_s"] < 40 * HOUR and papers["max_wait_s"] > 240 * HOUR


def test_sleeping_saves_energy_and_costs_a_wake_up(joulery):
    log = swf([Job(1, 0, 100, 2, 100), Job(2, 10000, 100, 2, 100)], 2)
    options = "--sleep-after", "never,5min", "--wake-time", 90, "--sleep-power", 4
    awake, asleep = sim(joulery, log, *options)["runs"]
    assert (awake["max_wait_s"], asleep["max_wait_s"], asleep["node_wakes"]) == (0, 90, 2)
    assert awake["energy_j"] == 2 * (200 * 116 + 9900 * 56)
    assert asleep["energy_j"] == 2 * (290 * 116 + 300 * 56 + 9600 * 4)


def test_a_job_waits_for_the_hours_that_can_feed_it_and_pays_their_price(joulery):
    prices = (
        "time,price [EUR/MWh]\n2024-03-04 00:00,100\n2024-03-04 21:00,-50\n2024-03-05 18:00,0\n"
    )
    (joulery.folder / "prices.csv").write_text(prices)
    options = ["--budget", "08:00=500W,20:00=1.2kW", "--start", "2024-03-04T07:00", "--carbon", 400]
    options += ["--price", "prices.csv", "--idle-power", 0, "--timezone", "Europe/Berlin"]
    result = sim(joulery, swf([Job(1, 0, 2 * HOUR, 10, 2 * HOUR)], 10), *options)
    assert result["max_wait_s"] == 13 * HOUR
    assert (result["cost"], result["carbon_g"]) == approx((1.16 * 0.05, 2 * 1.16 * 400))


def test_power_moved_from_storage_raises_the_budget(joulery):
    options = "--budget", 400, "--storage-power", 240, "--to-compute", "0%,10%"
    before, after = sim(joulery, THREE, "--idle-power", 0, *options)["runs"]
    assert (before["impossible"], after["impossible"]) == (["2"], [])
    assert after["settings"]["budget_w"] == 464


def test_a_sweep_repeats_on_any_number_of_threads(joulery):
    log = swf([Job(i, 40 * i, 300 + 70 * (i % 9), 1 + i % 16, 1000) for i in range(100)], 16)
    options = "--policy", "uniform,parm", "--caps", "30,60", "--budget", 1600, "--seed", "1,2"
    runs = sim(joulery, log, *options, "--threads", 4)["runs"]
    assert runs == sim(joulery, log, *options, "--threads", 1)["runs"]
    assert [run["name"] for run in runs[:2]] == [f"uniform, cap {w} W, seed 1" for w in (30, 60)]
    assert len(runs) == 6 and runs[4]["energy_j"] != runs[5]["energy_j"]
    assert runs[5]["name"] in joulery("sim", "-", *options, input=log).stdout


def test_an_impossible_job_is_named_and_counts_for_nothing(joulery):
    log = swf([Job(7, 0, 5, 9, 5), Job(8, 50, 5, 1, 5), Job(9, 99, 5, 4, 5)], 4)
    done = joulery("sim", "-", "--budget", 300, "--json", input=log)
    assert "job 7 needs 9 of 4 nodes; job 9 needs 4 nodes, which the budget" in done.stderr
    result = json.loads(done.stdout)
    assert (result["dropped"], result["makespan_s"], result["energy_j"]) == (2, 5, 5 * 284)


@pytest.mark.parametrize(
    "log, options, words",
    [
        (THREE, "--budget 100W", "4 idle nodes at 56 W draw 224 W"),
        (THREE, "--budget 230W", "3 jobs can never run"),
        (THREE, "--policy best", "is not one of fcfs"),
        (THREE, "--nodes fill", "needs a --budget"),
        (THREE, "--caps 30,lots", "--caps"),
        (THREE, "--budget 25:00=1kW", "is not a time and a power"),
        (THREE, "--budget 1kW --to-compute 10%", "more than --storage-power"),
        (THREE + "4 3 -1 soon 1 -1 -1 1 9\n", "", "line 5 has text"),
        ("JobID|Submit|Elapsed\n", "", "no column NNodes"),
        ("; nothing\n", "", "has no job"),
    ],
)
def test_bad_input_is_named(joulery, log, options, words):
    assert words in joulery("sim", "-", *options.split(), input=log, status=2).stderr


def test_the_page_in_chromium(joulery, browser):  # noqa: F811
    log = THREE.replace("\n3 ", f"\n{MARKUP} ")
    sim(joulery, log, "--policy", "easy,parm", "--budget", 464, "-o", "page.html")
    browser.get((joulery.folder / "page.html").as_uri())
    assert len(browser.find_elements("css selector", ".plot svg")) == 5
    text = browser.find_element("css selector", "main").text
    assert "The spread of waits" in text and "budget" in text and "parm, malleable" in text
    assert browser.execute_script("return document.images.length") == 0
    assert browser.get_log("browser") == []
