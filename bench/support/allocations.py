"""Seeded allocation problems, for joulery and for general solvers. The tests use them too."""

import json
import random
import re
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Optional

CAPS_W = (30, 33, 36, 44, 50, 60)
BASE_W = 56

Option = tuple[int, float, float]  # nodes, watts and value


@dataclass
class Problem:
    jobs: list[tuple[bool, list[Option]]]  # whether each is running, and its options
    nodes: int
    budget_w: float

    def write(self, stem: Path) -> None:
        """STEM.csv for joulery, and the same as STEM.lp."""
        rows = [(j, running, *o) for j, (running, opts) in enumerate(self.jobs) for o in opts]
        lines = [f"j{j},{running:d},{n},{w!r},{v!r}\n" for j, running, n, w, v in rows]
        stem.with_suffix(".csv").write_text("job,running,nodes,power_w,value\n" + "".join(lines))

        def total(column: int) -> str:
            return "\n".join(f" {row[column]:+.17g} x{i}" for i, row in enumerate(rows))

        text = [f"Maximize\n value:{total(4)}\nSubject To", f" nodes:{total(2)} <= {self.nodes}"]
        text.append(f" power:{total(3)} <= {self.budget_w!r}")
        first = 0
        for j, (running, options) in enumerate(self.jobs):
            terms = " + ".join(f"x{first + k}" for k in range(len(options)))
            text.append(f" j{j}: {terms} {'=' if running else '<='} 1")
            first += len(options)
        text += ["Binary", *(f" x{i}" for i in range(len(rows))), "End\n"]
        stem.with_suffix(".lp").write_text("\n".join(text))

    def command(self, stem: Path, gap: str) -> list[str]:
        limits = ["--nodes", str(self.nodes), "--budget", repr(self.budget_w), "--gap", gap]
        return ["allocate", str(stem.with_suffix(".csv")), *limits, "--json"]


def options_of(rng: random.Random, asked: int, sizes: int, caps: int) -> list[Option]:
    """A job as PARM values it: speedup over its least shape, times a weight."""
    least = rng.uniform(0.2, 0.6) * asked
    serial, cpu_part = rng.uniform(0, 1) / asked, rng.uniform(0.1, 0.7)
    weight = rng.uniform(600, 86400) ** 0.5
    counts = sorted({max(1, round(asked - (asked - least) * i / 7)) for i in range(sizes)})
    speeds = {
        (n, cap): n / (1 + serial * (n - 1)) / (1 + cpu_part * ((60 / cap) ** 0.8 - 1))
        for n in counts
        for cap in sorted(rng.sample(CAPS_W, caps))
    }
    slowest = min(speeds.values())
    return [(n, n * (cap + BASE_W), weight * s / slowest) for (n, cap), s in speeds.items()]


def large(seed: int, n_jobs: int, many_run: bool) -> Problem:
    """The paper's machine, with a deep queue of large jobs or with many small ones that run."""
    rng = random.Random(seed)
    scale = min(1, 20 / n_jobs) if many_run else 1
    sizes = [max(8, round(512 * 2 ** rng.randint(0, 6) * scale)) for _ in range(n_jobs)]
    jobs, free = [], 16000
    for asked in sizes:
        options = options_of(rng, asked, 8, 6)
        running = rng.random() < 0.2 and options[0][0] <= free
        free -= options[0][0] * running
        jobs.append((running, options))
    return Problem(jobs, 48000, 4751360)


def small(seed: int) -> Problem:
    """With identical jobs, pinned sizes, and limits that the running jobs may not fit."""
    rng = random.Random(seed)
    jobs: list[tuple[bool, list[Option]]] = []
    for _ in range(rng.randint(1, 14)):
        is_pinned = rng.random() < 0.3
        sizes = 1 if is_pinned else rng.randint(2, 5)
        options = options_of(rng, rng.choice((2, 8, 30, 64, 500)), sizes, rng.randint(1, 3))
        is_copy = jobs and rng.random() < 0.3
        jobs.append(jobs[-1] if is_copy else (rng.random() < (0.7 if is_pinned else 0.2), options))
    nodes = round(rng.uniform(0.2, 1) * sum(options[-1][0] for _, options in jobs))
    return Problem(jobs, nodes, round(nodes * rng.uniform(70, 120)))


def cbc_optimum(stem: Path) -> Optional[float]:
    """The best value, or None if the problem is infeasible."""
    command = ["cbc", f"{stem}.lp", "increment", "1e-9", "solve", "solution", f"{stem}.sol"]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    status = stem.with_suffix(".sol").read_text().splitlines()[0]
    found = re.match(r"Optimal - objective value +(\S+)", status)
    assert found or "nfeasible" in status, status
    return abs(float(found[1])) if found else None


def disagreement(joulery: Path, problem: Problem, stem: Path, best: Optional[float]) -> str:
    """What is wrong with joulery's answer, given CBC's; empty if nothing is."""
    done = subprocess.run([joulery, *problem.command(stem, "0.01%")], capture_output=True)
    if best is None or done.returncode:
        return "" if best is None and b"infeasible" in done.stderr else "feasibility"
    answer = json.loads(done.stdout)
    chosen = {int(c["job"][1:]): (c["nodes"], c["power_w"], c["value"]) for c in answer["choices"]}
    nodes, power_w, value = (sum(option[i] for option in chosen.values()) for i in range(3))
    checks = {
        "options": all(
            chosen[j][:2] in [o[:2] for o in options] if j in chosen else not running
            for j, (running, options) in enumerate(problem.jobs)
        ),
        "limits": nodes <= problem.nodes and power_w <= problem.budget_w,
        "sum": abs(value - answer["value"]) <= 1e-9 * value,
        "value": best * (1 - 1.0001e-4) <= value <= best * (1 + 1e-6),
        "bound": best * (1 - 1e-7) <= answer["bound"] <= value * (1 + 1.0001e-4),
    }
    return ", ".join(name for name, holds in checks.items() if not holds)


def compare_with_cbc(joulery: Path, folder: Path, seeds: range) -> tuple[dict[int, str], int]:
    """The disagreements by seed, and how many problems were infeasible."""
    faults, n_infeasible, stem = {}, 0, folder / "problem"
    for seed in seeds:
        problem = small(seed)
        problem.write(stem)
        best = cbc_optimum(stem)
        n_infeasible += best is None
        if fault := disagreement(joulery, problem, stem, best):
            faults[seed] = fault
    return faults, n_infeasible
