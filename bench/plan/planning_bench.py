"""The experiments of docs/planning.md, as its tables. Every figure is simulated."""

import functools
import json
import random
import statistics
import subprocess
import sys
import tempfile
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from harness import DATA, JOULERY, report

SEEDS = (1, 2, 3)
Runs = list[Any]  # one result for each seed


@dataclass(frozen=True)
class Site:
    name: str
    log: Path
    budget_w: int
    nodes: int  # that PARM gets
    scale: float = 1
    seeds: tuple[int, ...] = SEEDS

    def sim(self, options: str) -> Runs:
        return simulate(self, options)

    def parm(self, options: str = "") -> Runs:
        return self.sim(f"--policy parm --nodes {self.nodes} {options}".strip())

    def uncapped(self) -> Runs:
        return self.sim("--caps 60 --nodes fill")

    def best_uniform(self, options: str = "--nodes fill") -> Runs:
        """For each seed the best cap, on as many nodes as the budget feeds at it."""
        sweeps = (replace(self, seeds=(s,)).sim(f"--policy uniform {options}") for s in self.seeds)
        return [min(runs, key=lambda r: (r["dropped"], r["mean_response_s"])) for runs in sweeps]


@functools.cache
def simulate(site: Site, options: str) -> Runs:
    fixed = f"--budget {site.budget_w} --arrival-scale {site.scale} --json"
    command = [*f"{fixed} {options}".split(), "--seed", ",".join(map(str, site.seeds))]
    output = subprocess.check_output([JOULERY, "sim", site.log, *command])
    return list(json.loads(output)["runs"])


def ratios(runs: Runs, others: Runs, key: str = "mean_response_s") -> list[float]:
    return [run[key] / other[key] for run, other in zip(runs, others)]


def gain(base: Runs, runs: Runs, key: str = "mean_response_s") -> str:
    return f"{statistics.mean(ratios(base, runs, key)):.2f}"


def row(*cells: str) -> None:
    print("|", " | ".join(cells), "|", flush=True)


def heading(*cells: str) -> None:
    print()
    row(*cells)
    print("|---" * len(cells) + "|")


def compare(site: Site, key: str = "mean_response_s") -> None:
    """The paper charges nothing for idle nodes, and has as many as the lowest cap allows."""
    as_in_paper = f"--objective paper --idle-power 0 --nodes {max(site.nodes, site.budget_w // 86)}"
    rivals = site.best_uniform(), site.parm(as_in_paper), site.parm("--objective paper")
    row(site.name, *(gain(site.uncapped(), runs, key) for runs in (*rivals, site.parm())))


def small_cluster(folder: Path) -> None:
    rng, log = random.Random(1), folder / "testbed.swf"
    jobs = [(rng.randint(300, 1800), rng.choice((4, 8, 12, 16))) for _ in range(200)]
    lines = (f"{i} {500 * i} -1 {s} {n} -1 -1 {n} -1\n" for i, (s, n) in enumerate(jobs))
    log.write_text("".join(lines))
    compare(Site("38 nodes, all jobs at once: throughput", log, 3000, 38, 0), "makespan_s")
    compare(Site("30 nodes, all jobs at once: throughput", log, 3000, 30, 0), "makespan_s")
    compare(Site("30 nodes, a job every 500 s", log, 3000, 30))


def logged(name: str, file: str, nodes: int, scale: float) -> Site:
    """116 W for each logged node, and for PARM as many nodes as that feeds at a cap of 44 W."""
    return Site(f"{name} x {scale}", DATA / "traces" / file, 116 * nodes, 116 * nodes // 100, scale)


def intrepid(scale: float) -> Site:
    return logged("Intrepid", "Intrepid-excerpt.swf", 40960, scale)


def theta(scale: float) -> Site:
    return logged("Theta", "Theta-2022.swf.gz", 4360, scale)


def separate(sites: list[Site]) -> None:
    one_cap = "--caps 50 --nodes fill"
    heading("Against the best uniform cap", *(site.name for site in sites))
    for name, options in {
        "Power-aware EASY": "--policy power-easy",
        "Queue order alone: rigid jobs at one cap": f"--resize none {one_cap}",
        "Order and caps": "--resize none",
        "Order, caps and moldable jobs": "--resize moldable",
        "Order and malleable jobs, at one cap": one_cap,
        "All: the default": "",
        "The paper's objective": "--objective paper",
        "The default, on all the nodes that 30 W caps allow": "--nodes fill",
    }.items():
        cells = []
        for site in sites:
            base, runs = site.best_uniform(), site.parm(options)
            tails = (max(ratios(runs, base, key)) for key in ("max_wait_s", "max_response_s"))
            cells.append("{} ({:.2f}, {:.2f})".format(gain(base, runs), *tails))
        row(name, *cells)


def move_storage_power(site: Site) -> None:
    more = f"--storage-power {0.14 * site.budget_w} --to-compute 10%"
    same_nodes = f"--nodes {site.nodes}"
    row(
        site.name,
        gain(site.best_uniform(same_nodes), site.best_uniform(f"{same_nodes} {more}")),
        gain(site.parm(), site.parm(more)),
        gain(site.parm(), site.parm(f"{more} --nodes {round(site.nodes * 1.114)}")),
    )


def judge(site: Site, goal: float, seeds: tuple[int, ...]) -> None:
    site = replace(site, seeds=seeds)
    base, runs = site.best_uniform(), site.parm()
    gains = ratios(base, runs)
    waits, responses = (ratios(runs, base, key) for key in ("max_wait_s", "max_response_s"))
    figures = f"{statistics.mean(gains):.2f}x; longest {max(waits):.2f}, {max(responses):.2f}"
    is_met = statistics.mean(gains) >= goal and max(waits) <= 1 and max(responses) <= 1.2
    report(f"{site.name}, seeds {seeds}", figures, f"{goal}x; 1, 1.2", is_met)


heading(
    "Against the uncapped machine",
    "Best uniform cap",
    "As in the paper",
    "The paper's objective",
    "Default",
)
with tempfile.TemporaryDirectory() as scratch:
    small_cluster(Path(scratch))
if not DATA.is_dir():
    print("skipped the public logs: set JOULERY_DATA")
    sys.exit()
for loaded in (*map(intrepid, (1, 0.8, 0.6, 0.4, 0.2)), theta(1)):
    compare(loaded)
kth = logged("KTH", "KTH-SP2.swf.gz", 100, 1)
separate([intrepid(0.4), theta(1), kth])
heading("10% from storage", "Best uniform cap", "PARM", "PARM, with 11.4% more nodes too")
for loaded in intrepid(1), intrepid(0.4):
    move_storage_power(loaded)
print()
for loaded, target in (intrepid(0.4), 2.2), (theta(1), 2.8):
    judge(loaded, target, SEEDS)
    judge(loaded, target, (4, 5, 6))
