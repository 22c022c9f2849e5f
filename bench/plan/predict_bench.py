"""Predictions and picks on public sweeps, leaving one application out, beside EAR's projection."""

import csv
import json
import statistics
import subprocess
import tempfile
from collections import defaultdict
from pathlib import Path
from typing import Any

from harness import DATA, JOULERY, report

Row = dict[str, str]
Sweep = dict[float, Row]
LIMIT = 1.1


def load(path: Path) -> dict[str, Sweep]:
    sweeps: dict[str, Sweep] = defaultdict(dict)
    with path.open() as stream:
        for row in csv.DictReader(stream):
            sweeps[row["app"]][float(row.get("mhz") or row["cap_w"])] = row
    return {app: sweep for app, sweep in sweeps.items() if len(sweep) >= 3}


def family(path: Path, app: str) -> str:
    """Variants of one network or one program are left out together."""
    return app.split("-")[0] if "training" in path.name or "nornir" in path.name else app


def energy(row: Row) -> float:
    return float(row["time_s"]) * float(row["power_w"])


def write(path: Path, rows: list[Row]) -> Path:
    with path.open("w") as stream:
        writer = csv.DictWriter(stream, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)
    return path


def run(*arguments: object) -> Any:
    return json.loads(subprocess.check_output([JOULERY, *map(str, arguments), "--json"]))


def predict(folder: Path, seen: list[Row], default: float) -> tuple[dict[float, float], float]:
    """The energy at each setting that was not seen, and the pick."""
    runs = write(folder / "runs.csv", seen)
    (app,) = run("predict", runs, "--learn", folder / "others.csv", "--default", default)["apps"]
    key = "mhz" if "mhz" in app["pick"] else "cap_w"
    unseen = {row[key]: row["energy_j"] for row in app["settings"] if not row["observed"]}
    return unseen, app["pick"][key]


def ear_energy(folder: Path, others: list[Sweep], own: Row, top: float, to: float) -> float:
    """P' = A P + B TPI + C, CPI' = D CPI + E TPI + F, T' = T (CPI' / CPI) (f / f')."""

    def terms(row: Row) -> dict[str, float]:
        per = float(row["instr"])
        cpi, tpi = float(row["cycles"]) / per, float(row["mem_accesses"]) / per
        return {"power": float(row["power_w"]), "cpi": cpi, "tpi": tpi}

    def project(name: str) -> float:
        rows = [{**terms(s[top]), "y": terms(s[to])[name]} for s in others if top in s and to in s]
        table = write(folder / "ear.csv", [{k: repr(v) for k, v in row.items()} for row in rows])
        fit = run("regress", table, "--outcome=y", f"--predictors={name},tpi")["coefficients"]
        values = {**terms(own), "intercept": 1.0}
        return float(sum(fit[key]["estimate"] * values[key] for key in fit))

    return project("power") * float(own["time_s"]) * project("cpi") / terms(own)["cpi"] * top / to


def evaluate(path: Path, folder: Path) -> dict[str, list[float]]:
    sweeps = load(path)
    scores: dict[str, list[float]] = defaultdict(list)
    for app, sweep in sweeps.items():
        others = [s for name, s in sweeps.items() if family(path, name) != family(path, app)]
        rows = [row for s in others for setting, row in s.items() if setting in sweep]
        write(folder / "others.csv", rows)
        top, bottom = max(sweep), min(sweep)
        allowed_s = LIMIT * float(sweep[top]["time_s"])
        best_j = min(energy(row) for row in sweep.values() if float(row["time_s"]) <= allowed_s)

        for name, seen in ("one", [top]), ("two", [top, bottom]):
            unseen = predict(folder, [sweep[setting] for setting in seen], top)[0]
            scores[name] += [abs(j / energy(sweep[setting]) - 1) for setting, j in unseen.items()]
        for to in sweep if "cycles" in sweep[top] else []:
            if to != top:
                projected_j = ear_energy(folder, others, sweep[top], top, to)
                scores["ear"].append(abs(projected_j / energy(sweep[to]) - 1))

        seen = [top]
        while len(sweep) >= 5 and len(seen) <= 3:
            seen.append(predict(folder, [sweep[setting] for setting in seen], top)[1])
            too_slow = float(sweep[seen[-1]]["time_s"]) > allowed_s
            scores["slow" if len(seen) > 3 else "slow trial"].append(too_slow)
        if len(sweep) >= 5:
            scores["excess"].append(max(0, energy(sweep[seen[-1]]) / best_j - 1))
    return scores


def main() -> None:
    paths = [path for path in sorted(DATA.glob("sweeps/*.csv")) if len(load(path)) > 1]
    if not paths:
        print("skipped: no public data (set JOULERY_DATA)")
        return
    pooled: dict[str, list[float]] = defaultdict(list)
    with tempfile.TemporaryDirectory() as folder:
        for path in paths:
            scores = evaluate(path, Path(folder))
            means = (f"{name} {100 * statistics.mean(s):.1f}%" for name, s in scores.items())
            print(f"  {path.stem:<20}", ", ".join(means))
            for name, values in scores.items():
                if name not in ("one", "two") or "ear" in scores:
                    pooled[name] += values

    mean = {name: 100 * statistics.mean(values) for name, values in pooled.items()}
    for runs, target in ("one", 0.6), ("two", 1 / 3):
        ratio = mean[runs] / mean["ear"]
        figures = f"{mean[runs]:.1f}%, {ratio:.2f} of EAR's {mean['ear']:.1f}%"
        report(f"energy error after {runs} run(s)", figures, f"{target:.2f}", ratio <= target)
    figures = f"{mean['slow']:.1f}% (in the two trial runs: {mean['slow trial']:.1f}%)"
    report("picks over a 10% limit after three runs", figures, "3%", mean["slow"] <= 3)
    report(
        "their energy above the best allowed", f"{mean['excess']:.1f}%", "2%", mean["excess"] <= 2
    )


if __name__ == "__main__":
    main()
