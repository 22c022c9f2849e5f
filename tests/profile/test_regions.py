"""The region API, marks and work."""

import json
import os
import subprocess
from pathlib import Path

import pytest
from conftest import BUILD, ROOT, flag_codes
from probes import QUIET, SCRIPT, SOURCES, calls, cpu_j, needs, row, spend


@pytest.fixture
def machine(emulate):
    return emulate("xeon2", QUIET)


def test_without_a_meter_nothing_happens(joulery):
    done = subprocess.run([SCRIPT, "+a", "=1", "?", "-a", "-b"], capture_output=True, env={})
    assert (done.returncode, done.stdout, done.stderr) == (0, b"nan\n", b"")
    assert joulery("mark", "stage").stdout == ""


def test_a_job_without_regions_has_none_and_leaves_nothing(joulery):
    folder = joulery("run", "sh", "-c", "echo $JOULERY_PROBES").stdout.strip()
    assert folder and not Path(folder).exists()
    summary = joulery.json("show", "last")
    assert summary["regions"] == [] and "profile" not in summary


def test_a_region_includes_those_inside_it(joulery, machine):
    two, three = "!" + spend(machine, 2), "!" + spend(machine, 3)
    summary = joulery.run(SCRIPT, two, "+outer", two, "+inner", three, "-inner", "-outer", "?")
    outer, inner = row(summary, name="outer"), row(summary, name="inner")
    assert (outer["kind"], outer["calls"]) == ("user", 1)
    assert cpu_j(inner) == pytest.approx(3, abs=0.15)
    assert cpu_j(outer) == pytest.approx(5, abs=0.15)
    assert outer["self_energy_j"] == pytest.approx(outer["energy_j"] - inner["energy_j"])
    assert inner["time_s"] < outer["time_s"] < summary["time_s"]
    assert inner["range_j"][0] <= inner["energy_j"] <= inner["range_j"][1]
    assert joulery.json("show", "last")["regions"] == summary["regions"]


def test_regions_may_overlap(joulery, machine):
    one = "!" + spend(machine, 1)
    summary = joulery.run(SCRIPT, "+a", one, "+b", one, "-a", one, one, "-b")
    assert calls(summary) == {"a": 1, "b": 1}
    assert cpu_j(row(summary, name="a")) == pytest.approx(2, abs=0.15)
    assert cpu_j(row(summary, name="b")) == pytest.approx(3, abs=0.15)
    assert "region-unmatched" not in flag_codes(summary)


def test_a_program_can_ask_for_the_energy_so_far(joulery, machine):
    output = joulery("run", SCRIPT, "?", "!" + spend(machine, 3), "?", "?").stdout
    first, second, third = map(float, output.split())
    assert first < second <= third and second >= 2.99


def test_threads_and_recursion_are_counted_exactly(joulery):
    summary = joulery.run(SCRIPT, "threads", "threads", "recurse")
    expected = {"thread-outer": 16000, "thread-inner": 16000, "odd": 2500, "even": 2500}
    assert calls(summary) == expected
    assert summary["work"]["units"] == 16000
    assert summary["work"]["energy_per_unit_j"] == pytest.approx(summary["job_energy_j"] / 16000)
    assert all(r["energy_j"] <= summary["job_energy_j"] for r in summary["regions"])
    assert not {"regions-full", "region-unmatched"} & flag_codes(summary)


def test_the_main_threads_region_includes_other_threads(joulery, machine):
    worker = ["spawn", "+worker", "!" + spend(machine, 3), "-worker", "done"]
    summary = joulery.run(SCRIPT, "+all", *worker, "join", "-all")
    assert cpu_j(row(summary, name="all")) == pytest.approx(3, abs=0.15)
    assert 0 < cpu_j(row(summary, name="worker")) <= 3.15


def test_but_only_while_it_lasts(joulery, machine):
    os.mkfifo(joulery.folder / "turn")
    os.mkfifo(joulery.folder / "back")
    give, take = "!echo > back", "!read x < turn"
    worker = [
        "spawn",
        "+worker",
        "!echo > turn",
        "!read x < back",
        "!" + spend(machine, 3),
        "-worker",
        "done",
    ]
    words = ["+setup", *worker, take, "-setup", "!" + spend(machine, 0), give, "join"]
    summary = joulery.run(SCRIPT, *words)
    assert cpu_j(row(summary, name="setup")) == pytest.approx(0, abs=0.15)
    assert cpu_j(row(summary, name="worker")) == pytest.approx(3, abs=0.15)


def test_a_forked_child_goes_on_inside_its_parents_regions(joulery, machine):
    child = ["+child", "!" + spend(machine, 3), "-child", "-parent", "=2", "exit"]
    summary = joulery.run(SCRIPT, "+parent", "=1", "fork", *child, "-parent")
    assert calls(summary) == {"parent": 1, "child": 1}
    assert cpu_j(row(summary, name="parent")) == pytest.approx(3, abs=0.15)
    assert summary["work"]["units"] == 3
    assert "region-unmatched" not in flag_codes(summary)


def test_a_crash_keeps_the_regions_and_ends_them(joulery, machine):
    words = ["+closed", "-closed", "+open", "!" + spend(machine, 2), "crash"]
    job = f'"$@"; {spend(machine, 3)}; exit 9'
    summary = joulery.run("sh", "-c", job, "sh", SCRIPT, *words, status=9)
    assert calls(summary) == {"closed": 1, "open": 1}
    assert cpu_j(row(summary, name="open")) == pytest.approx(2, abs=0.15)


def test_mistakes_are_flagged(joulery):
    summary = joulery.run(SCRIPT, "+all", "-never", "names", "-all")
    assert {"region-unmatched", "regions-full"} <= flag_codes(summary)
    assert calls(summary)["all"] == calls(summary)["step 4000"] == 1


def test_a_small_file_limit_costs_the_regions_and_not_the_job(joulery):
    summary = joulery.run("sh", "-c", 'ulimit -f 100; exec "$0" +a -a', SCRIPT)
    assert "regions-lost" in flag_codes(summary)


def test_names_stay_text(joulery):
    names = ['a "b", <c>', "\033[2Jé", "", "x" * 1000]
    summary = joulery.run(SCRIPT, *[sign + name for name in names for sign in "+-"])
    assert calls(summary) == {name[:255]: 1 for name in names}
    assert "\033" not in joulery("show", "last").stdout


def test_repeats_give_the_mean_of_each_region(joulery, machine):
    summary = joulery.run("--repeat", 3, SCRIPT, "+a", "!" + spend(machine, 2), "=4", "-a")
    assert [calls(run) for run in [summary, *summary["runs"]]] == [{"a": 1}] * 4
    assert cpu_j(row(summary, name="a")) == pytest.approx(2, abs=0.15)
    assert summary["work"]["units"] == pytest.approx(4)


def test_a_stage_holds_all_that_runs_during_it(joulery, machine):
    mark = f"{joulery.path} mark"
    script = f"""
        {mark} load; {spend(machine, 1)}
        {mark} solve; "$0" +kernel "$1" -kernel
        {mark} load; {spend(machine, 1)}
        {mark} --end --work 5; {spend(machine, 1)}"""
    summary = joulery.run("sh", "-c", script, SCRIPT, "!" + spend(machine, 3))
    assert calls(summary) == {"load": 2, "solve": 1, "kernel": 1}
    for name, joules in {"load": 2, "solve": 3, "kernel": 3}.items():
        assert cpu_j(row(summary, name=name)) == pytest.approx(joules, abs=0.15)
    assert summary["work"]["units"] == 5


@pytest.mark.parametrize("words", [[], ["a", "--end"], [""], ["--work", "-1"], ["a", "b"]])
def test_mark_refuses_bad_usage(joulery, words):
    assert joulery("mark", *words, status=2).stderr


def test_work_is_counted_from_the_output(joulery):
    job = r"printf 'step 1\r\nother\nstep \377 2\rstep 3'; echo step 4 >&2"
    done = joulery("run", "-q", "--work-pattern", "^step", "sh", "-c", job, errors="replace")
    assert (done.stdout, done.stderr) == ("step 1\nother\nstep \ufffd 2\nstep 3", "step 4\n")
    assert joulery.json("show", "last")["work"]["units"] == 4

    summary = joulery.run("--work-pattern", r"^(?<units>\d+)$", "seq", 100000)
    assert summary["work"]["units"] == 100000 * 100001 / 2
    assert "--work-pattern" in joulery("run", "--work-pattern", "(", "true", status=125).stderr


def test_a_pattern_that_never_matches_is_flagged(joulery):
    assert "no-work" in flag_codes(joulery.run("--work-pattern", "step", "true"))


def test_a_counted_command_still_loses_its_reader(joulery):
    with joulery.start("run", "-q", "--work-pattern", "y", "yes") as process:
        process.stdout.close()
        assert process.wait(timeout=60) == 128 + 13


def test_show_says_where_the_energy_went(joulery):
    joulery("run", SCRIPT, "+solve", "!sleep 0.05", "=10", "-solve")
    text = joulery("show", "last").stdout
    assert "% of the energy went to 'solve'" in text and "10 units of work" in text
    cpu = joulery.json("show", "last")["components"]["cpu"]
    assert ("follows from the model" in text) == (cpu["basis"] != "measured")


def test_a_moved_installation_serves_every_way_of_building(joulery, tmp_path):
    needs("gfortran")
    prefix = tmp_path / "moved here"
    subprocess.run(["cmake", "--install", BUILD, "--prefix", tmp_path / "first"], check=True)
    (tmp_path / "first").rename(prefix)
    (tmp_path / "link").symlink_to(prefix)  # pkg-config's output is split at spaces
    package = next((tmp_path / "link").glob("lib*/**/joulery.pc"))
    build = f"""
        cc {SOURCES}/script.c -o shared $(pkg-config --cflags --libs joulery) -pthread
        cc {SOURCES}/script.c -o static -static $(pkg-config --static --cflags --libs joulery)
        gfortran -fopenmp {SOURCES}/constructs.f90 -o fortran $(pkg-config --cflags --libs joulery)
        cmake -S {ROOT}/examples/in-situ -B heat -DCMAKE_PREFIX_PATH="{prefix}" && make -C heat"""
    env = {**os.environ, "PKG_CONFIG_PATH": str(package.parent)}
    subprocess.run(["sh", "-ec", build], check=True, cwd=tmp_path, env=env)

    joulery.path = prefix / "bin" / "joulery"
    for program in ("./shared", "./static"):
        assert calls(joulery.run(program, "+a", "-a")) == {"a": 1}
    assert calls(joulery.run("./fortran")) == {"solve": 20}
    summary = joulery.run("--openmp", "heat/heat", "in-situ", 32, 2, 3)
    assert row(summary, kind="omp-parallel", function="plate_advance")["calls"] == 6


def test_the_libraries_need_only_libc_and_hide_their_insides():
    for library in [next(BUILD.glob("lib*/**/libjoulery.so")), *BUILD.glob("libexec/*/*probe*.so")]:
        dynamic = subprocess.check_output(["readelf", "-d", library], text=True)
        needed = [line.split("[")[1] for line in dynamic.splitlines() if "NEEDED" in line]
        assert all(name.startswith(("libc.", "libdl.", "libpthread.", "ld-")) for name in needed)
        symbols = subprocess.check_output(["nm", "-Dj", "--defined-only", library], text=True)
        public = ("joulery_", "JOULERY_0.", "GOMP_", "omp_set_", "ompt_start_tool", "MPI_", "mpi_")
        assert all(symbol.startswith(public) for symbol in symbols.split())


def test_the_in_situ_study_compares_identical_images(joulery):
    study = [ROOT / "examples/in-situ/compare", "--size", "96", "--frames", "4", "--json"]
    env = {**joulery.env, "JOULERY_BUILD": str(BUILD), "OMP_NUM_THREADS": "3"}
    result = json.loads(subprocess.check_output(study, cwd=joulery.folder, env=env))
    stored = {name: p["stored_bytes"] for name, p in result["pipelines"].items()}
    assert stored["serial"] == stored["parallel"] == stored["in-situ"] + 4 * 96 * 96 * 8
    assert calls(result["pipelines"]["in-situ"]) == {"simulate": 4, "render": 4}
    serial, in_situ = (result["pipelines"][p] for p in ("serial", "in-situ"))
    saved = result["savings"]["serial"]
    assert saved.pop("energy_j") == pytest.approx(serial["job_energy_j"] - in_situ["job_energy_j"])
    assert saved["idling_avoided_j"] == pytest.approx(
        result["idle_w"] * (serial["time_s"] - in_situ["time_s"])
    )


def test_microsecond_states_are_resolved_end_to_end(joulery, emulate, tmp_path):
    machine = f"""
[load thread{{n}}]
count = 2
component = cpu
journal = {tmp_path}/journal.{{n}}

[rapl intel-rapl:0]
name = package-0
measures = thread*
update_ms = 0.9766
"""
    emulate("bare", machine)
    job = [SCRIPT.with_name("mix"), tmp_path / "journal", 5]
    truth = dict(line.split() for line in joulery("run", "--rate", 1000, *job).stdout.splitlines())
    summary = joulery.json("show", "last")
    total_j = sum(map(float, truth.values()))
    total_s = sum(r["thread_time_s"] for r in summary["regions"])
    error = by_time = held = 0
    for name, text in truth.items():
        region, true_j = row(summary, name=name), float(text)
        error += abs(cpu_j(region) - true_j) / total_j
        by_time += abs(region["thread_time_s"] / total_s - true_j / total_j)
        low, high = region["components"]["cpu"]["range_j"]
        held += low <= true_j <= high
    print(f"error {error:.2%}, by time {by_time:.2%}, {held} of 5 held")
    assert error < 0.05 and by_time > 0.2 and held >= 3
