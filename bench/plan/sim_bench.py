"""The simulator's speed, through the command, and the error of the fitted model."""

import gzip
import json
import random
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from harness import DATA, JOULERY, Command, children_cpu_s, report

PYSS_JOBS_PER_S = 5900  # on KTH. It needs Python 2 and is in no registry, so it is not run here


def cpu_s(command: Command, rounds: int) -> tuple[float, bytes]:
    """The best time, and the output."""
    times = []
    for _ in range(rounds):
        before = children_cpu_s()
        output = subprocess.check_output(command, stderr=subprocess.DEVNULL)
        times.append(children_cpu_s() - before)
    return min(times), output


def sim(log: Path, *options: str, rounds: int = 3) -> tuple[float, Any]:
    time_s, output = cpu_s([JOULERY, "sim", log, *options, "--json"], rounds)
    return time_s, json.loads(output)


def bench_easy(name: str, goal: int) -> None:
    log = DATA / f"traces/{name}.swf.gz"
    time_s, result = sim(log)
    rate, floor_s = result["jobs"] / time_s, cpu_s(["gzip", "-t", log], 3)[0]
    beside = f", {rate / PYSS_JOBS_PER_S:.0f}x pyss's recorded rate" * (name == "KTH-SP2")
    figures = f"{rate:,.0f} jobs a second, {time_s / floor_s:.1f}x gzip -t{beside}"
    report(f"EASY on {name}", figures, f"{goal:,}", rate >= goal)


def write_steady_log(path: Path, n_jobs: int) -> None:
    """The same 1,000 jobs again and again, at a load that lets the queue drain."""
    rng = random.Random(1)
    jobs = [(rng.randint(60, 7200), 2 ** rng.randint(0, 8)) for _ in range(1000)]
    with gzip.open(path, "wt", compresslevel=1) as file:
        file.write("; MaxProcs: 512\n")
        for i in range(n_jobs):
            run_s, nodes = jobs[i % len(jobs)]
            file.write(f"{i} {800 * i} -1 {run_s} {nodes} -1 -1 {nodes} {2 * run_s}{' -1' * 9}\n")


def bench_growth(folder: Path, policy: str, n_jobs: int) -> None:
    times = []
    for count in n_jobs, 10 * n_jobs:
        write_steady_log(folder / "log.gz", count)
        times.append(sim(folder / "log.gz", "--policy", policy, "--budget", "54kW", rounds=2)[0])
    ratio = times[1] / times[0]
    figures = f"{times[0]:.2f} s, then {times[1]:.2f} s: {ratio:.1f}x"
    report(f"{policy}, {n_jobs:,} jobs and ten times as many", figures, "11x", ratio <= 11)


def bench_fit(table: Path) -> None:
    time_s, output = cpu_s([JOULERY, "fit", table, "--json"], 3)
    errors = [profile["held_out"] for profile in json.loads(output)["profiles"]]
    figures = [f"{len(errors)} profiles in {1e3 * time_s:.0f} ms"]
    for what in "time", "power":
        if known := [e[key] for e in errors if (key := f"{what}_error_percent") in e]:
            figures.append(f"{what} {statistics.mean(known):.1f}%")
    report(f"fit, {table.stem}", "; ".join(figures), "1 s", time_s <= 1)


with tempfile.TemporaryDirectory() as scratch:
    bench_growth(Path(scratch), "easy", 100000)
    bench_growth(Path(scratch), "parm", 5000)
if not DATA.is_dir():
    print("skipped the public logs: set JOULERY_DATA")
    sys.exit()
for trace in "KTH-SP2", "SDSC-SP2", "Theta-2022":
    bench_easy(trace, 600000)
bench_easy("RICC", 250000)
theta = DATA / "traces/Theta-2022.swf.gz"
parm_s = sim(theta, "--policy", "parm", "--budget", "505760", "--nodes", "5057", rounds=1)[0]
report("Malleable PARM on Theta", f"{parm_s:.1f} s", "10 s", parm_s <= 10)
for stem in "scaling/archer", "scaling/spechpc", "sweeps/titanx-freq", "sweeps/xeon-nornir-freq":
    bench_fit(DATA / f"{stem}.csv")
for stem in "sweeps/a15-powmon-freq", "sweeps/v100-training-cap", "sweeps/desktop-cap":
    bench_fit(DATA / f"{stem}.csv")
