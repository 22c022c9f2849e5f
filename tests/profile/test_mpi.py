"""run --mpi, on Open MPI and MPICH."""

import subprocess
import sys

import pytest
from conftest import flag_codes
from probes import QUIET, SCRIPT, calls, compile_with, needs, row, spend

LAUNCHERS = {
    "openmpi": ["mpirun.openmpi", "--allow-run-as-root", "--oversubscribe", "-n", "2"],
    "mpich": ["mpirun.mpich", "-launcher", "fork", "-hosts", "127.0.0.1", "-n", "2"],
}
ON_ONE_NODE = {
    "OMPI_MCA_pml": "ob1",
    "OMPI_MCA_btl": "self,vader",
    "OMPI_MCA_oob_tcp_if_include": "lo",
    "UCX_TLS": "self,sm",
}
CALLS = {
    "MPI_Init": 2,
    "MPI_Sendrecv": 20,
    "MPI_Allreduce": 20,
    "MPI_Barrier": 2,
    "MPI_Finalize": 2,
}


@pytest.fixture(params=LAUNCHERS)
def library(request, joulery):
    needs(LAUNCHERS[request.param][0])
    joulery.env.update(ON_ONE_NODE)
    return request.param


@pytest.mark.parametrize("binding", ["c", "mpi", "mpi_f08"])
def test_results_are_unchanged_and_counts_are_exact(joulery, library, tmp_path, binding):
    compiler, source = ("mpicc", "ranks.c") if binding == "c" else ("mpif90", "ranks.F90")
    program = compile_with(f"{compiler}.{library}", source, tmp_path / "r", f"-DBINDING={binding}")
    assert joulery("run", "--mpi", *LAUNCHERS[library], program).stdout == "2 ranks: 100\n"
    summary = joulery.json("show", "last")
    assert calls(summary) == CALLS
    assert {r["kind"] for r in summary["regions"]} == {"mpi"}
    assert [rank["rank"] for rank in summary["profile"]["ranks"]] == [0, 1]
    assert not {"probe-not-attached", "mpi-mismatch"} & flag_codes(summary)


def test_ranks_that_each_start_joulery_show_who_waits(joulery, emulate, library, tmp_path):
    program = compile_with(f"mpicc.{library}", "ranks.c", tmp_path / "ranks")
    machine = emulate("xeon2", QUIET)
    command = [*LAUNCHERS[library], joulery.path, "run", "--mpi", program, spend(machine, 3)]
    subprocess.run(command, env=joulery.env, check=True, timeout=120)
    summary = joulery.json("show", "last")
    assert calls(summary) == CALLS
    busy, idle = summary["profile"]["ranks"]
    assert busy["compute_s"] > idle["compute_s"] and idle["wait_energy_j"] > busy["wait_energy_j"]
    assert busy["energy_j"] + idle["energy_j"] == pytest.approx(3, rel=0.2)
    low, high = row(summary, name="MPI_Barrier")["range_j"]
    assert low <= 1.5 <= high
    assert "went to waiting in MPI_Barrier" in joulery("show", "last").stdout


def test_ranks_share_their_regions_without_any_option(joulery, library):
    command = [*LAUNCHERS[library], joulery.path, "run", SCRIPT, "+step", "=1", "-step"]
    subprocess.run(command, env=joulery.env, check=True, timeout=120)
    summary = joulery.json("show", "last")
    assert calls(summary) == {"step": 2} and summary["work"]["units"] == 2


def test_the_wrong_launcher_is_named(joulery, tmp_path):
    needs("mpirun.openmpi")
    program = compile_with("mpicc.mpich", "ranks.c", tmp_path / "ranks")
    done = joulery("run", "--mpi", *LAUNCHERS["openmpi"], program, env=ON_ONE_NODE)
    assert done.stdout == "1 ranks: 45\n" * 2
    assert "different MPI libraries" in done.stderr


def test_a_privately_loaded_library_is_found(joulery, library, tmp_path):
    """As with mpi4py."""
    module = compile_with(f"mpicc.{library}", "ranks.c", tmp_path / "r.so", "-shared", "-fPIC")
    code = f"import ctypes as c; c.CDLL({str(module)!r}).main(1, (c.c_char_p * 2)(b'r'))"
    summary = joulery.run("--mpi", "--openmp", *LAUNCHERS[library], sys.executable, "-c", code)
    assert calls(summary) == CALLS
