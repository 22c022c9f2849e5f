#!/usr/bin/env python3
"""How close the search of `joulery tune` comes to the optimum, beside random search."""

import csv
import itertools
import math
import random
import statistics
import subprocess
import tempfile
from array import array

from harness import BUILD, DATA, JOULERY, interleaved_s, report

AXES = [10, 5, 5, -4, -3]  # 3,000 points; the negative ones have no order
SEEDS = range(7000, 7300)  # the search's constants were chosen on others
Surface = list[float]


def places() -> list[tuple[int, ...]]:
    return [p[::-1] for p in itertools.product(*(range(abs(n)) for n in reversed(AXES)))]


def bowls(rng: random.Random) -> Surface:
    """A bowl along each ordered axis, an offset for each category, and four interactions."""
    effects, scores = [], []
    for n in AXES:
        centre, depth = rng.random(), rng.uniform(0.2, 1.2)
        spots = [i / (abs(n) - 1) for i in range(abs(n))]
        effects.append([depth * (x - centre) ** 2 if n > 0 else rng.gauss(0, 0.1) for x in spots])
        scores.append([2 * x - 1 if n > 0 else rng.uniform(-1, 1) for x in spots])
    pairs = [(rng.sample(range(len(AXES)), 2), rng.gauss(0, 0.08)) for _ in range(4)]
    return [
        math.exp(
            sum(effect[i] for effect, i in zip(effects, p))
            + sum(weight * scores[a][p[a]] * scores[b][p[b]] for (a, b), weight in pairs)
        )
        for p in places()
    ]


def machine(rng: random.Random) -> Surface:
    """Amdahl's law and cubic power, over clock, threads, chunk size, schedule and wait policy."""
    serial, memory, idle_w = rng.uniform(0.01, 0.2), rng.uniform(0, 0.7), rng.uniform(20, 80)
    best_chunk, contention = rng.uniform(0, 4), rng.uniform(0, 0.004)
    imbalance = [rng.uniform(0, 0.4) for _ in range(4)]

    def energy(clock: int, size: int, chunk: int, schedule: int, wait: int) -> float:
        speed, threads = 0.4 + clock / 15, 2 << size
        lost = imbalance[schedule] * size / 4 + 0.02 * (chunk - best_chunk) ** 2
        busy = serial + (1 - serial) / threads
        time = busy * (1 + lost) + contention * threads * (1 + wait / 2)
        active = busy / time + (1 - busy / time) * (1, 0.5, 0.1)[wait]
        watts = idle_w + threads * active * (1 + 6 * speed**3)
        return time * (memory + (1 - memory) / speed) * watts

    return [energy(*p) for p in places()]


def xeon() -> list[Surface]:
    """Each program's measured energy over 13 clocks and 5 worker counts."""
    programs: dict[str, list[tuple[int, int, float]]] = {}
    with open(DATA / "sweeps" / "xeon-nornir-freq.csv") as file:
        for row in csv.DictReader(file):
            name, workers = row["app"].rsplit("-w", 1)
            energy = float(row["time_s"]) * float(row["power_w"])
            programs.setdefault(name, []).append((int(workers), int(row["mhz"]), energy))
    return [[energy for *_, energy in sorted(rows)] for rows in programs.values()]


def judge(what: str, surfaces: list[Surface], axes: list[int], runs: int, noise: float) -> float:
    """Reports the median excess energy, and returns the longest time for a choice."""
    output = subprocess.run(
        [BUILD / "bench" / "search_trials", *map(str, [runs, noise, *axes])],
        input=array("d", itertools.chain(*surfaces)).tobytes(),
        stdout=subprocess.PIPE,
        check=True,
    ).stdout
    rows = [[float(cell) for cell in line.split()] for line in output.splitlines()]
    ours, blind = ([100 * (r[i] / min(s) - 1) for r, s in zip(rows, surfaces)] for i in (0, 1))
    median, peer = statistics.median(ours), statistics.median(blind)
    tail = statistics.quantiles(ours, n=10)[-1]
    figures = f"{median:.1f}% over (90th pct. {tail:.1f}%); random {peer:.1f}%"
    report(f"tune: {what}", figures, "2%, half of random", median <= min(2, peer / 2))
    return max(row[2] for row in rows)


def time_trials() -> None:
    """What a sweep adds to measuring and storing the same number of runs."""
    with tempfile.TemporaryDirectory() as store:
        sweep = ["--grid", "--repeat", "1", "--env", "A=,1..9", "--env", "B=,1..19"]
        ours_s, floor_s = interleaved_s(
            [
                [JOULERY, "tune", "-d", store, *sweep, "true"],
                [JOULERY, "run", "-d", store, "--repeat", "210", "true"],
            ],
            rounds=5,
        )
    figures = f"{1e3 * ours_s / 210:.2f} ms, {ours_s / floor_s:.2f} of run --repeat"
    report("tune: a trial of a grid", figures, "2", ours_s < 2 * floor_s)


def main() -> None:
    longest_s = 0.0
    for make in bowls, machine:
        surfaces = [make(random.Random(seed)) for seed in SEEDS]
        for runs, what in (24, "24 runs"), (18, "18 runs + 6 to confirm"):
            longest_s = max(
                longest_s, judge(f"{make.__name__}, {what}", surfaces, AXES, runs, 0.02)
            )
    if DATA.is_dir():
        judge("Xeon sweeps, 13 of 65 settings", xeon() * 20, [13, 5], 13, 0)
    else:
        print("tune: skipped the Xeon sweeps; set JOULERY_DATA")
    long_search = [bowls(random.Random(seed)) for seed in range(2)]
    longest_s = max(longest_s, judge("bowls, 300 runs", long_search, AXES, 300, 0.02))
    report("tune: choosing a trial", f"{1e3 * longest_s:.1f} ms at most", "50 ms", longest_s < 0.05)
    time_trials()


if __name__ == "__main__":
    main()
