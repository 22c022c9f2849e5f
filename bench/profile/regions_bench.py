"""What the probes add to each event, beside EZTrace, and what they do to real programs."""

import json
import os
import re
import subprocess
import tempfile
from pathlib import Path
from statistics import median
from typing import Sequence

from harness import BUILD, JOULERY, ROOT, Command, report

ROUNDS = 11
RUN = [str(JOULERY), "run", "--quiet"]
MPIRUN = ["mpirun.openmpi", "--allow-run-as-root", "--oversubscribe"]

Costs = dict[str, float]

WATER = """
integrator = md
nsteps = 500
dt = 0.002
cutoff-scheme = Verlet
coulombtype = PME
constraints = h-bonds
gen-vel = yes
gen-seed = 1
"""

MELT = """
lattice fcc 0.8442
region box block 0 10 0 10 0 10
create_box 1 box
create_atoms 1 box
mass 1 1.0
velocity all create 3.0 87287 loop geom
pair_style lj/cut 2.5
pair_coeff 1 1 1.0 1.0 2.5
fix 1 all nve
run 300
write_dump all custom atoms.txt id x y z modify sort id format float %.17g
"""


def output(command: Command, text: str = "") -> str:
    done = subprocess.run(command, input=text, capture_output=True, text=True, check=True)
    return done.stdout


def costs_of(command: Command) -> Costs:
    lines = re.findall(r"^(\w+) ([\d.]+)$", output(command), re.MULTILINE)
    return {name: float(ns) for name, ns in lines}


def added_costs(bare: Command, *others: Command) -> list[Costs]:
    """The bare command's cost of each event, and then what each of the others adds to it.

    Virtual CPUs move, and the latency between them changes threefold. So each run is set against
    the bare one just before it, and the median round counts.
    """
    rounds = [[costs_of(command) for command in (bare, *others)] for _ in range(ROUNDS)]
    return [
        {event: median(r[i][event] - (r[0][event] if i else 0) for r in rounds) for event in first}
        for i, first in enumerate(rounds[0])
    ]


def build(compiler: str, *options: str) -> str:
    library = next(BUILD.glob("lib*/**/libjoulery.so")).parent
    source = ROOT / "bench" / "profile" / "probe_timing.c"
    headers = [f"-I{ROOT}/include", f"-I{BUILD}/include"]
    with_joulery = [*headers, f"-L{library}", f"-Wl,-rpath,{library}", "-ljoulery"]
    output([compiler, "-O2", "-fopenmp", source, "-o", compiler, *with_joulery, *options])
    return f"./{compiler}"


def time_regions() -> None:
    command = [str(BUILD / "bench" / "probe_timing"), "regions"]
    alone, added = (costs["pair"] for costs in added_costs(command, [*RUN, *command]))
    metered = alone + added
    report("region pair, no meter", f"{alone:.1f} ns", "10 ns", alone <= 10)
    report("region pair", f"{metered:.1f} ns", "80 ns", metered <= 80)


def time_openmp() -> Costs:
    """Returns what the probe adds to each event in GCC's runtime."""
    llvm, gnu = [build("clang"), "openmp"], [str(BUILD / "bench" / "probe_timing"), "openmp"]
    probe = [*RUN, "--openmp"]
    bare, ours, theirs = added_costs(llvm, [*probe, *llvm], ["eztrace", "-t", "ompt", *llvm])
    gnu_bare, gnu_ours = added_costs(gnu, [*probe, *gnu])
    for event, peer in theirs.items():
        for runtime, base, added in (("libomp", bare, ours), ("libgomp", gnu_bare, gnu_ours)):
            figures = f"{added[event]:+.0f} ns on {base[event]:.0f}; EZTrace on libomp {peer:+.0f}"
            report(f"{event}, {runtime}", figures, "half of EZTrace's", added[event] <= peer / 2)
    return {event: max(added, 0) for event, added in gnu_ours.items()}


def time_mpi() -> None:
    command = [*MPIRUN, "-n", "1", build("mpicc.openmpi", "-DWITH_MPI")]
    bare, ours = (costs["mpi"] for costs in added_costs(command, [*RUN, "--mpi", *command]))
    report("MPI call", f"{ours:+.1f} ns on {bare:.1f}", "45 ns", ours <= 45)


def same_under_probes(command: Sequence[str], result: str) -> tuple[bool, float, Costs]:
    """Whether a file comes out the same, the time under the probes, and the calls of each kind."""
    output(command)
    expected = Path(result).read_bytes()
    Path(result).unlink()
    output([*RUN, "--openmp", "--mpi", "--export-json", "run.json", *command])
    summary = json.loads(Path("run.json").read_text())
    calls: Costs = {}
    for row in summary["regions"]:
        kind = "end" if row["name"].startswith("end of") else row["kind"]
        calls[kind] = calls.get(kind, 0) + row["calls"]
    return Path(result).read_bytes() == expected, summary["time_s"], calls


def try_gromacs(added_ns: Costs) -> None:
    Path("md.mdp").write_text(WATER)
    Path("topol.top").write_text(
        '#include "oplsaa.ff/forcefield.itp"\n#include "oplsaa.ff/spc.itp"\n'
        "[ system ]\nwater\n[ molecules ]\n"
    )
    output("gmx solvate -cs spc216 -box 3.725 -o water.gro -p topol.top".split())
    output("gmx grompp -f md.mdp -c water.gro -maxwarn 2".split())
    command = "gmx mdrun -ntmpi 1 -ntomp 2 -reprod -c end.gro".split()
    is_same, time_s, calls = same_under_probes(command, "end.gro")
    cost_ns = sum(added_ns[event] * calls.get(f"omp-{event}", 0) for event in added_ns)
    share = cost_ns / 1e9 / time_s
    regions = f"{calls['omp-parallel']:.0f} regions"
    report("GROMACS, result", regions, "unchanged", is_same)
    report("GROMACS, events times cost", f"{share:.3%} of {time_s:.2f} s", "1%", share < 0.01)


def try_lammps() -> None:
    Path("melt.in").write_text(MELT)
    command = [*MPIRUN, "-n", "2", "lmp", "-in", "melt.in"]
    is_same, _, calls = same_under_probes(command, "atoms.txt")
    report("LAMMPS, result", f"{calls['mpi']:.0f} MPI calls", "unchanged", is_same)


def peak_kb(batches: int) -> int:
    """The meter's resident peak and its folder's size, when a program has made all its events."""
    job = '"$0" regions $1 >/dev/null; du -sk $JOULERY_PROBES; grep VmHWM /proc/$PPID/status'
    timing = str(BUILD / "bench" / "probe_timing")
    text = output([*RUN, "sh", "-c", job, timing, str(batches)])
    return sum(int(kb) for kb in re.findall(r"^(?:VmHWM:\s*)?(\d+)\s", text, re.MULTILINE))


def watch_memory() -> None:
    few, many = peak_kb(200), peak_kb(100_000)
    figures = f"{few} kB after 40,000 pairs, {many} kB after 20 million"
    report("meter's memory", figures, "no growth", many < 1.1 * few)


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        os.environ.update(JOULERY_STORE=folder, OMP_NUM_THREADS="2", OMP_PROC_BIND="true")
        time_regions()
        added_ns = time_openmp()
        del os.environ["OMP_PROC_BIND"]
        time_mpi()
        watch_memory()
        try_gromacs(added_ns)
        try_lammps()


if __name__ == "__main__":
    main()
