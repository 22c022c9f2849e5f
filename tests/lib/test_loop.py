"""The loop scheduler in whole programs: on offload devices, and under the meter."""

import re
import subprocess
from pathlib import Path

import pytest
from conftest import BUILD, ROOT
from probes import LIBRARY, PASSIVE, WITH_JOULERY, calls, needs, row

EXAMPLES = ROOT / "examples" / "loop"
PROGRAMS = BUILD / "tests" / "lib" / "loop"
SCHEDULES = ["static", "adaptive", "split", "quick"]
TIME, ENERGY = 0, 1

# The devices of loop_metered add 300 W and 60 W to this.
IDLE = "[use]\nlevel = 0\n[load cpu0]\npower_w = 0\n[load cpu1]\npower_w = 0\n"


def output_of(*command, status=0, env=None):
    done = subprocess.run(
        list(map(str, command)),
        capture_output=True,
        text=True,
        env={**PASSIVE, **(env or {})},
        timeout=30,
    )
    assert done.returncode == status, done.stdout + done.stderr
    return done.stdout + done.stderr


def offloading(source, folder, options=WITH_JOULERY):
    """Builds for clang's host devices, which have buffers of their own, and returns a runner."""
    needs("clang")

    def ask(option):
        return subprocess.check_output(["clang", option], text=True).strip()

    runtimes = [*Path(ask("-print-resource-dir")).parents[1].glob("libomptarget.so*")]
    if not runtimes:
        pytest.skip("clang has no offload runtime")
    program = folder / source.stem
    target = ["-fopenmp", f"-fopenmp-targets={ask('-dumpmachine')}"]
    subprocess.run(
        ["clang", "-O1", *target, source, "-o", program, *options, "-ljoulery"], check=True
    )
    env = {"LD_LIBRARY_PATH": str(runtimes[0].parent), "OMP_TARGET_OFFLOAD": "mandatory"}
    return lambda *args, status=0, **more: output_of(program, *args, status=status, env=env | more)


def shares(output):
    return {name: list(map(float, rest)) for name, *rest in map(str.split, output.splitlines())}


@pytest.mark.parametrize("example", ["matmul", "stencil", "kmeans"])
def test_examples_equal_the_serial_loop_on_offload_devices(example, tmp_path):
    run = offloading(EXAMPLES / f"{example}.c", tmp_path)
    for schedule, size in [*((schedule, 53) for schedule in SCHEDULES), ("adaptive", 3)]:
        output = run(size, schedule)
        assert "equals the serial" in output
        if size > 3:
            assert re.search(r"^target0 +\d+ +[1-9]\d* +[1-9]\d* +[1-9]", output, re.M), output
    assert "equals the serial" in output_of(BUILD / "examples" / "loop" / example, 53)


def test_the_macro_follows_columns_and_a_wrong_halo_shows(tmp_path):
    run = offloading(ROOT / "tests" / "lib" / "loop" / "offload.c", tmp_path)
    assert int(run()) > 100
    assert int(run(OMP_NUM_THREADS="1")) > 100
    assert "is wrong" in run(0, status=1)


def test_the_macro_needs_no_devices_and_no_threads():
    assert output_of(PROGRAMS / "loop_offload") == "0\n"
    assert output_of(PROGRAMS / "loop_offload", env={"OMP_THREAD_LIMIT": "1"}) == "0\n"


def test_the_cuda_example_compiles(tmp_path):
    needs("nvcc")
    program = tmp_path / "matmul"
    headers = [f"-I{ROOT}/include", f"-I{BUILD}/include"]
    options = ["-Werror", "all-warnings", *headers, f"-L{LIBRARY}", "-ljoulery"]
    subprocess.run(["nvcc", EXAMPLES / "matmul.cu", "-o", program, *options], check=True)
    assert program.exists()


@pytest.mark.parametrize("options", [[], ["--openmp"]])
def test_each_devices_iterations_are_in_the_report(joulery, options):
    done = joulery("run", *options, PROGRAMS / "loop_metered", TIME, "inf", 2)
    summary = joulery.json("show", "last")
    totals = {f"nap/{name}": figures[1] for name, figures in shares(done.stdout).items()}
    assert calls(summary) == {"solve": 1, **totals} and sum(totals.values()) == 2000
    for name in totals:
        device = row(summary, name=name)
        assert name in done.stderr
        assert 0 < device["self_energy_j"] == pytest.approx(device["energy_j"])


@pytest.mark.parametrize("goal", [(ENERGY, "inf"), (TIME, 250)])
def test_power_comes_from_the_meter(joulery, emulate, goal):
    emulate("xeon2", IDLE)
    devices = shares(joulery("run", PROGRAMS / "loop_metered", *goal, 9).stdout)
    print(devices)
    (_, _, cpu_w, is_cpu_metered), (gpu_share, _, gpu_w, is_gpu_metered) = devices.values()
    assert is_cpu_metered and is_gpu_metered
    # The bounds are wide because the devices run in real time. For time alone, it would get 667.
    assert cpu_w > 2 * gpu_w > 0
    assert gpu_share > 900


def test_energy_needs_a_meter_or_the_callers_figures():
    output = output_of(PROGRAMS / "loop_metered", ENERGY, "inf", 1, status=1)
    assert "the power of 'cpu' is unknown" in output and "joulery run" in output
