"""What the tests of regions, OpenMP and MPI share."""

import shutil
import subprocess

import pytest
from conftest import BUILD, ROOT

SOURCES = ROOT / "tests" / "profile" / "programs"
SCRIPT = BUILD / "tests" / "profile" / "programs" / "script"
LIBRARY = next(BUILD.glob("lib*/**/libjoulery.so"), BUILD).parent
WITH_JOULERY = [f"-I{ROOT}/include", f"-I{BUILD}/include", f"-L{LIBRARY}", f"-Wl,-rpath,{LIBRARY}"]

# Threads outnumber the CPUs in these tests, so they sleep instead of spinning.
PASSIVE = {"OMP_WAIT_POLICY": "passive"}


# A machine that uses almost nothing but what a test spends. Only of a guest is that believed.
QUIET = "[cpus]\nvirtual = true\n[use]\nlevel = 0\nscale = 0.00005\n"


def needs(program):
    if not shutil.which(program):
        pytest.skip(f"{program} is not installed")


def compile_with(compiler, source, output, *options):
    needs(compiler)
    command = [compiler, "-O2", "-g", SOURCES / source, "-o", output, *WITH_JOULERY, *options]
    subprocess.run(command, check=True, cwd=output.parent)
    return output


def line_of(source, marker):
    """The line that ends in a comment with this word."""
    lines = (SOURCES / source).read_text().splitlines()
    endings = (f"/* {marker} */", f"! {marker}")
    return next(n for n, line in enumerate(lines, 1) if line.endswith(endings))


def row(summary, **wanted):
    found = [r for r in summary["regions"] if all(r.get(k) == v for k, v in wanted.items())]
    assert len(found) == 1, (wanted, [(r["kind"], r["name"]) for r in summary["regions"]])
    return found[0]


def calls(summary):
    return {r["name"]: r["calls"] for r in summary["regions"]}


def spend(machine, joules):
    """Shell code that uses energy in an instant, with samples on both sides that see nothing else.

    Whoever runs it is the only one to be charged, however slow the machine is.
    """
    settle = "await intel-rapl:0 6"
    return machine.shell(settle, f"spend cpu0 {joules}", settle)


def cpu_j(figures):
    return figures["components"]["cpu"]["energy_j"]
