"""`tune` on real processes. What it chooses is tested in virtual time, in unit/tune_test.c."""

import csv
import io
import json
import os
import pty
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

from browser import browser  # noqa: F401 (a fixture)
from conftest import BUILD, ROOT, flag_codes, wait_until
from daemons import POLICY, knobs
from test_sources import pmu

QUEENS = BUILD / "examples" / "tasks" / "queens"
LIBOMP = next(Path("/usr/lib").glob("*/libomp.so.5"), None)
ONCE = ["--grid", "--repeat", 1]
LOOP = """
int main(int n, char **v) {
#pragma omp parallel for schedule(%s)
    for (int i = 0; i < n; i++) v[i] = 0;
}
"""


def tune(joulery, *args, **options):
    joulery("tune", "--export-json", "tune.json", *args, **options)
    return json.loads((joulery.folder / "tune.json").read_text())


def logged(joulery, name="log"):
    path = joulery.folder / name
    return path.read_text().splitlines() if path.exists() else []


def outcomes(search, name):
    return {trial["settings"][name]: trial["outcome"] for trial in search["trials"]}


def test_a_grid_is_shuffled_repeated_and_stored(joulery):
    job = ["sh", "-c", "echo $A {B} >> log"]
    search = tune(joulery, "--grid", "--env", "A=,x,y", "--param", "B=1..8*2", "--seed", 1, *job)
    runs = logged(joulery)
    assert runs == ["{A} {B}".format(**trial["settings"]).strip() for trial in search["trials"]]
    rounds = [runs[i : i + 12] for i in (0, 12, 24)]
    assert all(len(set(own)) == 12 for own in rounds) and rounds[1] != rounds[2]
    assert "estimated" in flag_codes(search)

    table = joulery("list", "--search", "last", "--csv").stdout
    rows = list(csv.DictReader(io.StringIO(table)))[::-1]
    assert [(r["id"], r["B"]) for r in rows] == [
        (trial["run"], trial["settings"]["B"]) for trial in search["trials"]
    ]
    fit = joulery.json("regress", "-", "--outcome", "time_s", "--predictors", "B", input=table)
    assert "B" in fit["coefficients"]


def test_values_arrive_as_they_are_and_the_line_repeats_them(joulery):
    value = "a b; $(touch made) 'c\" {V}*"
    job = ["sh", "-c", 'printf "%s\\n" "$1" "$E" >> log', "sh", "<{V}>"]
    space = ["--param", f"V={value}\\,", "--env", f"E={value}"]
    search = tune(joulery, *ONCE, *space, "--prepare", "echo {V} >> log", *job, env={"E": value})
    subprocess.run(search["line"], shell=True, cwd=joulery.folder, check=True)
    assert logged(joulery) == [f"{value},", *[f"<{value},>", value] * 2]
    assert not (joulery.folder / "made").exists()


def test_what_fails_hangs_or_is_wrong_never_wins(joulery):
    job = """case {M} in
        fails) exit 3;; crashes) kill -9 $$;; wrong) echo 41;; good) sleep 0.02; echo 42;;
        hangs) trap "" TERM; sleep 1000 & echo $! > pid; wait;;
    esac"""
    modes = "M=fails,crashes,wrong,unbuilt,good"
    hooks = ["--build", "test {M} != unbuilt", "--check", "grep -q 42"]
    search = tune(joulery, "--param", modes, *hooks, "--runs", 12, "sh", "-c", job)
    assert search["best"]["settings"] == {"M": "good"}
    assert [m for m, outcome in outcomes(search, "M").items() if outcome == "ok"] == ["good"]
    wrong = next(trial for trial in search["trials"] if trial["settings"]["M"] == "wrong")
    assert "trial-failed" in flag_codes(joulery.json("show", wrong["run"]))
    assert wrong["run"] not in joulery("list", "--search", search["id"]).stdout

    search = tune(joulery, "--param", "M=hangs", "--timeout", 1, "sh", "-c", job, status=1)
    assert search["best"] is None and outcomes(search, "M") == {"hangs": "timeout"}
    assert not any(Path("/proc", pid).exists() for pid in logged(joulery, "pid"))


@pytest.mark.parametrize("goal", ["energy", "time", "edp"])
def test_a_hopeless_trial_is_cut_short(joulery, goal):
    options = ["--minimize", goal, "--timeout", 100, "--runs", 2]
    search = tune(joulery, *options, "--param", "T=0,1000", "sleep", "{T}")
    assert outcomes(search, "T") == {"0": "ok", "1000": "stopped"}


def test_each_trial_runs_its_own_build_and_the_best_is_left(joulery):
    space = ["--param", "OPT=a,b,c", "--env", "OMP_NUM_THREADS=1,2"]
    scripts = ["--build", "echo $OPT > built; echo >> builds", "--check", "grep -qx {OPT}"]
    search = tune(joulery, *ONCE, *space, *scripts, "cat", "built")
    assert all(trial["ok"] for trial in search["trials"])
    built = [trial["settings"]["OPT"] for trial in search["trials"]] + logged(joulery, "built")
    assert len(logged(joulery, "builds")) == 1 + sum(a != b for a, b in zip(built, built[1:]))
    assert f"OPT={built[-1]}" in search["build"]


def test_every_trial_reads_the_whole_input(joulery):
    (joulery.folder / "input").write_text("data\n")
    with open(joulery.folder / "input") as file:
        job = joulery.start("tune", "--env", "A=1,2", "--runs", 3, "cat", stdin=file)
        assert job.communicate()[0] == "data\n" * 3
    reader, writer = os.pipe()
    os.write(writer, b"data")
    job = joulery.start("tune", "--env", "A=1,2", "cat", stdin=reader)
    assert "a pipe" in job.communicate()[1] and job.returncode == 2


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_an_interrupted_search_resumes(joulery, number):
    job = "echo {A} {B} >> log; test $(wc -l < log) != 8 || { echo $$ > pid; exec sleep 1000; }"
    args = ["--param", "A=1..9", "--param", "B=1..9", "--random", "--runs", 12, "sh", "-c", job]
    first = joulery.start("tune", "--timeout", 1000, *args, start_new_session=True)
    wait_until(lambda: logged(joulery, "pid"))
    os.killpg(first.pid, number)
    first.communicate()
    assert first.returncode == -number
    with open(next(joulery.store.glob("searches/*.jsonl")), "a") as journal:
        journal.write('{"point": 3, "ro')

    search = tune(joulery, "--timeout", 1000, *args)
    runs = logged(joulery)
    assert runs[7] == runs[8] and len(runs) == 13
    assert ["{A} {B}".format(**t["settings"]) for t in search["trials"]] == runs[:7] + runs[8:]
    assert tune(joulery, "--timeout", 1000, *args)["id"] != search["id"]


@pytest.mark.parametrize(
    "text, options",
    [
        ("size,rate\n1,0.5\n2,1.5\n", []),
        ("\ufeffMy jobs\r\n\r\nSize;Rate\r\n1;0,5\r\n;\r\n2;1,5\r\n", []),
        ("1\t0.5\n2\t1.5\n", ["--columns", "size,rate"]),
    ],
)
def test_the_rows_of_a_table(joulery, text, options):
    (joulery.folder / "jobs.csv").write_text(text)
    tune(joulery, "--rows", "jobs.csv", *options, "sh", "-c", "echo {size} {rate} >> log")
    assert set(logged(joulery)) == {"1 0.5", "2 1.5"}
    typo = joulery("tune", "--rows", "jobs.csv", *options, "echo", "{size}", "{rte}", status=2)
    assert "{rte}" in typo.stderr


def test_a_swim_workload(joulery, data):
    path = data / "logs" / "swim-50-jobs.tsv"
    job = ["sh", "-c", "echo {job} {shuffle_bytes} >> log"]
    tune(joulery, "--rows", path, "--columns", "swim", "--repeat", 1, *job)
    rows = [line.split("\t") for line in path.read_text().splitlines()]
    assert set(logged(joulery)) == {f"{row[0]} {row[4]}" for row in rows}


def test_a_space_in_a_file(joulery):
    (joulery.folder / "space.ini").write_text(
        "[Tune]\ncommand = sh -c 'echo $Mode {n} >> log'\nGrid = yes\nrepeat = 9\n"
        "[env Mode]\nvalues = a\\, b , c\n[param n]\nvalues = 7\n"
    )
    search = tune(joulery, "--space", "space.ini", "--repeat", 1, "--param", "n=10..20+10")
    assert set(logged(joulery)) == {"10", "a, b 10", "a, b 20", "c 10", "c 20"}
    assert [trial["role"] for trial in search["trials"]].count("search") == 4


@pytest.mark.parametrize(
    "args, message",
    [
        ("true", "nothing to vary"),
        ("--env A true", "NAME=A,B"),
        ("--env =1 true", "cannot be a name"),
        ("--env A=1 --param A=2 true {A}", "twice"),
        ("--param A=1,2 true {a}", "no {A}"),
        ("--env A=9..1 true", "upwards"),
        ("--env A=1..999999999999 true", "more than 10000"),
        ("--env A=1..999 --env B=1..999 --grid true", "limit is 100000"),
        ("--env A=1 --grid --runs 3 true", "neither"),
        ("--env A=1 --minimize watts true", "energy, time or edp"),
        ("--env A=1 no-such-program", "cannot find"),
        ("--openmp true", "-fopenmp"),
    ],
)
def test_bad_input_is_refused_before_any_run(joulery, args, message):
    assert message in joulery("tune", *args.split(), status=2).stderr
    assert not (joulery.store / "runs").exists()


@pytest.mark.parametrize("compiler, own", [("gcc", "GOMP_SPINCOUNT"), ("clang", "KMP_BLOCKTIME")])
def test_openmp_proposes_what_the_binary_responds_to(joulery, compiler, own):
    if not shutil.which(compiler):
        pytest.skip(f"no {compiler}")

    def proposed(source, *launcher):
        build = ["--build", f"{compiler} -fopenmp {source} -o app"]
        text = joulery("tune", "--openmp", "--dry-run", *build, *launcher, "./app").stdout
        return text.split("Note:")[0]

    for schedule in "static", "runtime":
        (joulery.folder / "loop.c").write_text(LOOP % schedule)
        space = proposed("loop.c", "env")
        assert own in space and "TASK" not in space
        assert ("OMP_SCHEDULE" in space) == (schedule == "runtime")
    space = proposed(ROOT / "examples" / "tasks" / "queens.c")
    assert ("KMP_TASK_STEALING_CONSTRAINT" in space) == (compiler == "clang")


@pytest.mark.skipif(not LIBOMP, reason="no libomp")
def test_the_other_runtime_is_tried_only_with_a_check(joulery):
    options = ["--openmp", "--libomp", LIBOMP, "--env", "OMP_DISPLAY_ENV=verbose"]
    assert "--check" in joulery("tune", *options, QUEENS, 6, 2, status=2).stderr
    options += ["--env", "OMP_PLACES=", "--env", "OMP_WAIT_POLICY=passive", "--env", "OMP_DYNAMIC="]
    options += ["--env", "OMP_NUM_THREADS=2", "--check", "grep -q '^4 '", *ONCE]
    text = joulery("tune", *options, QUEENS, 6, 2).stderr
    assert "KMP_BLOCKTIME" in text and "GOMP_SPINCOUNT" in text and "cannot win" not in text


def test_clocks_are_set_for_each_trial_and_restored(joulery, emulate):
    root = emulate("knobs").root
    before = knobs(root)
    job = ["sh", "-c", f"cat {root}/{POLICY}0/scaling_max_freq >> log"]
    search = tune(joulery, *ONCE, "--freq", "1.8GHz,1200", *job)
    khz = {"": "2400000", "1.8GHz": "1800000", "1200": "1200000"}
    assert logged(joulery) == [khz[trial["settings"]["freq"]] for trial in search["trials"]]
    assert knobs(root) == before
    assert "freq_mhz" in joulery("list", "--csv").stdout
    assert "1200MHz" in joulery("tune", "--dry-run", "--freq", "all", "true").stdout


def test_a_terminal_shows_the_time_left(joulery):
    screen, terminal = pty.openpty()
    job = joulery.start(
        "tune", "--hide-output", "--env", "A=1..9", "--runs", 3, "true", stderr=terminal
    )
    job.communicate()
    text = b""
    while b"left" not in text and b"For the plots" not in text:
        text += os.read(screen, 4096)
    assert b"1/3 trials" in text and b"left" in text


def test_the_page_in_chromium(joulery, emulate, browser):  # noqa: F811
    emulate("xeon2", pmu(e0_0="3000 100", e0_1="4000 100", e0_2="200 100", e0_3="50 100"))
    markup = "<img src=x>"
    space = ["--openmp", "--env", "OMP_NUM_THREADS=1,2", "--env", f"OMP_PLACES=,{markup}"]
    space += ["--env", "OMP_WAIT_POLICY=passive", "--param", "N=7,8,0"]
    search = tune(joulery, *ONCE, *space, "--work-pattern", "solutions", QUEENS, "{N}", 2)
    assert search["scaling"]["unit"] == "units/J"
    assert search["worst"]["profile"]["counters"]["cache_miss_rate"] == 0.25
    joulery("report", "search:last", "-o", "page.html")
    browser.set_window_size(500, 900)
    browser.get((joulery.folder / "page.html").as_uri())
    browser.find_element("css selector", ".plot svg path")
    text = browser.find_element("css selector", "main").text
    titles = ["Pareto front", "Effects on", "Work for the energy", "Power by interval", "25.0%"]
    assert all(part in text for part in [*titles, search["line"], markup, "status 2"])
    assert browser.execute_script(
        "return document.images.length === 0 && document.body.scrollWidth <= innerWidth"
    )
    assert browser.get_log("browser") == []
