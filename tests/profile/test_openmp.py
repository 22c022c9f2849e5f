"""run --openmp, on GCC's and LLVM's runtimes."""

import shutil
import subprocess
import sys

import pytest
from conftest import BUILD, flag_codes
from probes import PASSIVE, QUIET, SCRIPT, compile_with, cpu_j, line_of, needs, row, spend

COMPILERS = ["gcc", "clang"]


def profile(joulery, *command, env=None):
    """The summary under the probe, once the output has proved the same as without it."""
    env = {**PASSIVE, **(env or {})}
    alone = subprocess.run(
        command, env={**joulery.env, **env}, cwd=joulery.folder, capture_output=True, check=True
    )
    probed = joulery("run", "-q", "--openmp", *command, env=env, text=False, input=b"")
    assert (probed.stdout, probed.stderr) == (alone.stdout, alone.stderr) and alone.stdout
    return joulery.json("show", "last")


@pytest.fixture(scope="module", params=["gcc", "gcc-static-api", "clang"])
def constructs(request, tmp_path_factory):
    if request.param == "gcc-static-api":
        return BUILD / "tests" / "profile" / "programs" / "constructs"
    output = tmp_path_factory.mktemp("openmp") / request.param
    return compile_with(request.param, "constructs.c", output, "-fopenmp", "-ljoulery")


@pytest.mark.parametrize("bind", ["false", "true"])
def test_results_are_unchanged_and_counts_are_exact(joulery, constructs, bind):
    # With its helper threads, libomp 14 sometimes fails an assertion of its own, probe or not.
    env = {"OMP_PROC_BIND": bind, "LIBOMP_USE_HIDDEN_HELPER_TASK": "0"}
    summary = profile(joulery, constructs, env=env)
    expected = {
        ("omp-parallel", "PARALLEL"): 30,
        ("omp-barrier", "PARALLEL"): 90,
        ("omp-barrier", "BARRIER"): 90,
        ("omp-lock", "CRITICAL"): 90,
        ("omp-lock", "LOCK"): 90,
        ("omp-parallel", "COMBINED"): 1,
        ("omp-parallel", "OUTER"): 1,
        ("omp-parallel", "INNER"): 6,
        ("omp-parallel", "RECURSIVE"): 1000,
        ("omp-task", "UNTIED"): 232,
        ("omp-task", "TIED"): 232,
        ("omp-task-wait", "TASKWAIT"): 232,
        ("omp-task", "DETACHED"): 1,
    }
    for (kind, marker), count in expected.items():
        assert row(summary, kind=kind, line=line_of("constructs.c", marker))["calls"] == count
    tasks = sum(r["calls"] for r in summary["regions"] if r["kind"] == "omp-task")
    # libomp runs `target nowait` as a task, and libgomp does so out of sight.
    assert tasks == 100 + 2 * 232 + 7 + 2 + (constructs.name == "clang")
    assert row(summary, name="innermost")["calls"] == 12
    assert not {"probe-not-attached", "regions-full", "region-unmatched"} & flag_codes(summary)

    first = row(summary, kind="omp-parallel", line=line_of("constructs.c", "PARALLEL"))
    assert (first["function"], first["threads"]) == ("loops_and_barriers", 3)
    assert {"fork", "work", "lock", "barrier", "join"} == set(first["intervals"])
    parts = sum(interval["energy_j"] for interval in first["intervals"].values())
    assert parts == pytest.approx(first["energy_j"])
    intervals = summary["profile"]["intervals"]
    assert {"task-execution", "task-suspension", "task-completion"} <= set(intervals)
    total = sum(interval["energy_j"] for interval in intervals.values())
    assert total == pytest.approx(summary["job_energy_j"], rel=1e-3)
    assert summary["regions"][0]["name"] == "all"


def test_fortran(joulery, tmp_path):
    program = compile_with("gfortran", "constructs.f90", tmp_path / "f", "-fopenmp", "-ljoulery")
    summary = profile(joulery, program, env={"OMP_PROC_BIND": "true"})
    loop = row(summary, kind="omp-parallel", line=line_of("constructs.f90", "LOOP"))
    assert (loop["calls"], loop["threads"]) == (20, 3)
    assert row(summary, kind="omp-parallel", line=line_of("constructs.f90", "INNER"))["calls"] == 2
    assert sum(r["calls"] for r in summary["regions"] if r["kind"] == "omp-task") == 5
    assert row(summary, name="solve")["energy_j"] >= loop["energy_j"]
    assert summary["work"]["units"] == 20.75


@pytest.mark.parametrize("compiler", COMPILERS)
def test_the_wait_at_a_regions_end_is_found(joulery, emulate, tmp_path, compiler):
    program = compile_with(compiler, "imbalance.c", tmp_path / "uneven", "-fopenmp")
    core = "[rapl intel-rapl:0:1]\nname = core\nmeasures = cpu0"
    machine = emulate("xeon2", QUIET + core)
    timed = f"date +%s.%N >times; {spend(machine, 3)}; date +%s.%N >>times"
    summary = joulery.run("--openmp", program, timed, env=PASSIVE)
    line = line_of("imbalance.c", "UNEVEN")
    region = row(summary, kind="omp-parallel", line=line)
    assert cpu_j(region) == pytest.approx(3, abs=0.15)
    assert region["details"]["core"]["energy_j"] == pytest.approx(3, abs=0.15)
    # One thread is busy with the command. The other can be busy only for the rest of the region.
    began_s, ended_s = map(float, (tmp_path / "times").read_text().split())
    rest = region["time_s"] / (ended_s - began_s) - 1
    assert 0.49 - rest / 2 <= region["imbalance"] <= 0.5
    waiting = row(summary, name=f"end of imbalance (imbalance.c:{line})")
    assert waiting["range_j"][0] <= 1.5 <= waiting["range_j"][1]
    sentence = f"% of the energy went to waiting at the barrier in imbalance.c:{line}"
    assert sentence in joulery("show", "last").stdout


def test_privately_loaded_runtimes_are_not_mixed_up(joulery, tmp_path):
    """Python's packages bring their own runtimes. With the wrong one, no thread would be 1."""
    libraries = [
        compile_with(
            compiler, "imbalance.c", tmp_path / f"{compiler}.so", "-fopenmp", "-shared", "-fPIC"
        )
        for compiler in COMPILERS
    ]
    runtime = subprocess.check_output(["gcc", "-print-file-name=libgomp.so.1"], text=True).strip()
    shutil.copy(runtime, tmp_path / "original")
    for source, copy in ("original", "libgomq.so.1"), ("gcc.so", "vendored.so"):
        renamed = (tmp_path / source).read_bytes().replace(b"libgomp.so.1", b"libgomq.so.1")
        (tmp_path / copy).write_bytes(renamed)
    code = "import ctypes, sys; [ctypes.CDLL(p).imbalance(b'echo one') for p in sys.argv[1:]]"
    command = [sys.executable, "-c", code, *libraries, tmp_path / "vendored.so"]
    summary = profile(joulery, *command, env={"LD_LIBRARY_PATH": str(tmp_path)})
    region = row(summary, kind="omp-parallel")
    assert (region["calls"], region["threads"]) == (3, 2)


def test_a_stripped_binary_is_named_by_its_offsets(joulery, tmp_path):
    program = compile_with("gcc", "imbalance.c", tmp_path / "bare", "-fopenmp", "-s")
    assert row(joulery.run("--openmp", program, "true"), kind="omp-parallel")["name"].startswith(
        "bare+0x"
    )


def test_a_crash_inside_a_region_keeps_it(joulery, tmp_path):
    program = compile_with("gcc", "imbalance.c", tmp_path / "doomed", "-fopenmp")
    summary = joulery.run("--openmp", program, "kill -KILL $PPID", status=137)
    assert row(summary, kind="omp-parallel")["calls"] == 1


def test_a_probe_that_never_attaches_says_so(joulery, tmp_path):
    static = compile_with("gcc", "imbalance.c", tmp_path / "static", "-fopenmp", "-static")
    assert "probe never attached" in joulery("run", "--openmp", static, "true").stderr
    summary = joulery.run("--openmp", "--mpi", SCRIPT, "+a", "-a")
    assert [f["code"] for f in summary["flags"]].count("probe-not-attached") == 2
    assert row(summary, name="a")["calls"] == 1


def test_graphicsmagick_gives_the_same_image(joulery):
    needs("gm")
    command = "gm convert -size 400x300 gradient:red-blue -swirl 90 -blur 0x3 -resize 50% ppm:-"
    summary = profile(joulery, *command.split(), env={"OMP_NUM_THREADS": "2"})
    assert "SwirlImage" in {r.get("function") for r in summary["regions"]}


def test_counters_go_to_the_region_that_caused_them(joulery):
    pages = 20000
    touch = f"!sleep 0.1; {sys.executable} -c \"b'x' * {pages} * 4096\"; sleep 0.1"
    words = ["+quiet", "!sleep 0.1", "-quiet", "+touch", touch, "-touch"]
    summary = joulery.run("--openmp", SCRIPT, *words)
    if "counters" not in row(summary, name="touch"):
        pytest.skip("perf events are not allowed here")
    quiet, busy = (row(summary, name=n)["counters"]["page-faults"] for n in ("quiet", "touch"))
    assert busy["count"] > 2 * quiet["count"] and busy["count"] > pages / 512


def test_regions_get_the_counters_that_were_asked_for(joulery):
    words = ["+naps", "!sleep 0.05; sleep 0.05", "-naps"]
    summary = joulery.run("--openmp", "--counters", "cs", SCRIPT, *words)
    if "counters" not in summary:
        pytest.skip("perf events are not allowed here")
    counters = row(summary, name="naps")["counters"]
    assert list(counters) == list(summary["counters"]["events"]) == ["context-switches"]
    assert (
        counters["context-switches"]["count"] <= summary["counters"]["events"]["context-switches"]
    )
