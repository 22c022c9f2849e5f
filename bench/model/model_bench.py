"""The power model's error on unseen CPU models, and the speed of the model and the table reader."""

import json
import random
import subprocess
import tempfile
from pathlib import Path
from typing import Callable

from harness import BUILD, DATA, JOULERY, interleaved_s, report

SERVERS = DATA / "servers" / "specpower.csv"
SPELLINGS: dict[str, Callable[[float], str]] = {
    "integers": lambda value: f"{value:.0f}",
    "2 decimals": lambda value: f"{value:.2f}",
    "17 digits": repr,
}


def validate() -> None:
    if not SERVERS.exists():
        print("validation skipped: no public data (set JOULERY_DATA)")
        return
    output = subprocess.check_output([BUILD / "src/cli/fit-servers", "--validate", SERVERS])
    first, *others = json.loads(output)
    figures = "mean error {error_percent:.1f}%, range holds {covered_percent:.1f}%"
    met = first["error_percent"] <= 15 and first["covered_percent"] >= 90
    report("unseen CPU models, every column", figures.format(**first), "15% and 90%", met)
    for trial in others:
        print(f"  {trial['trial']:<42} {figures.format(**trial)}")


def time_reading(table: Path) -> None:
    draw = random.Random(1).uniform
    for name, spell in SPELLINGS.items():
        rows = (",".join(spell(draw(0, 500)) for _ in range(6)) + "\n" for _ in range(200_000))
        table.write_text("y,a,b,c,d,e\n" + "".join(rows))
        output = subprocess.check_output([BUILD / "bench/model_timing", table])
        describe_s, model_s, ours_s, floor_s = map(float, output.split())
        speed = table.stat().st_size / 1e6 / ours_s
        figures = f"{speed:.0f} MB/s, {ours_s / floor_s:.2f}x libcsv and strtod"
        report(f"table reader, {name}", figures, "1.3x", ours_s <= 1.3 * floor_s)
    report("describing this machine", f"{describe_s * 1e6:.0f} us", "150 us", describe_s <= 150e-6)
    report("building its model", f"{model_s * 1e6:.1f} us", "50 us", model_s <= 50e-6)
    (regress_s,) = interleaved_s([[JOULERY, "regress", table, "--outcome", "y", "--json"]], 5)
    figures = f"{regress_s:.2f} s, {regress_s / floor_s:.2f}x libcsv and strtod"
    report("regress, 200,000 rows", figures, "1.5x", regress_s <= 1.5 * floor_s)


def time_estimates(table: Path) -> None:
    rows = (f"Xeon Gold {6100 + n % 400},2,{8 + n % 100},{64 + n % 900}\n" for n in range(100_000))
    table.write_text("cpu,chips,cores,ram_gb\n" + "".join(rows))
    (estimate_s,) = interleaved_s([[JOULERY, "estimate", table, "--json"]], 3)
    report("estimate, 100,000 machines", f"{estimate_s * 10:.1f} us each", "50 us", estimate_s <= 5)


if __name__ == "__main__":
    validate()
    with tempfile.TemporaryDirectory() as folder:
        time_reading(Path(folder) / "numbers.csv")
        time_estimates(Path(folder) / "machines.csv")
