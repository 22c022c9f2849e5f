#!/usr/bin/env python3
"""import beside a bare CSV reader, and export, show, report and list on large runs and stores."""

import json
import os
import random
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Callable

from harness import BUILD, JOULERY, Command, report

RANDOM = random.Random(4)
START = 1_700_000_000
NODES = 1000
RUNS = 100_000


def cost(command: Command) -> tuple[float, float]:
    """One run's CPU seconds and peak megabytes."""
    timed = ["/usr/bin/time", "-f", "%M", *command]
    with subprocess.Popen(timed, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as process:
        assert process.stderr
        words = process.stderr.read().split()
        _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, words
    return usage.ru_utime + usage.ru_stime, int(words[-1]) / 1e3


def watts() -> str:
    return f"{RANDOM.uniform(100, 400):.2f}"


def smi_row(i: int) -> str:
    clock = time.strftime("%Y/%m/%d %H:%M:%S", time.gmtime(START + i // 40))
    return f"{clock}.{i // 4 % 10}0{i % 4}, {i % 4}, 97 %, P0, 61, 1410 MHz, {watts()} W"


def turbostat_row(i: int) -> str:
    cpu = i % 17 - 1
    place = "-\t-" if cpu < 0 else f"{cpu // 2}\t{cpu}"
    powers = f"\t{watts()}\t{watts()}\t{watts()}" if cpu < 1 else ""
    return f"{START + i // 17}.000311\t{place}\t2404\t97.31\t3395\t3400\t0.96\t138\t12050{powers}"


LOGS: dict[str, tuple[str, Callable[[int], str]]] = {
    "wall meter": (
        "T,P,I,V,S,Q,Phi,Fv",
        lambda i: f"{START + i}.743110,{watts()},1.4519,229.85,333.73,-64.82,-11.2,49.944",
    ),
    "time and watts": ("time,watts", lambda i: f"{START + i}.743110,{watts()}"),
    "nvidia-smi": ("timestamp, index, utilization.gpu, pstate, temp, clock, power.draw", smi_row),
    "turbostat": (
        "Time_Of_Day_Seconds Core CPU Avg_MHz Busy% Bzy_MHz TSC_MHz IPC C1 C6 PkgWatt CorWatt "
        "RAMWatt".replace(" ", "\t"),
        turbostat_row,
    ),
}


def bench_import(folder: Path) -> None:
    for name, (header, row) in LOGS.items():
        log = folder / "log"
        log.write_text("\n".join([header, *map(row, range(400_000))]) + "\n")
        floor: Command = [BUILD / "bench" / "csv_floor", log, "\t" if "\t" in header else ","]
        ours: Command = [JOULERY, "import", log, "-d", folder / "imports"]
        rounds = [(cost(ours), cost(floor)) for _ in range(3)]
        ours_s, megabytes = min(own for own, _ in rounds)
        floor_s, _ = min(bare for _, bare in rounds)
        ratio = ours_s / floor_s
        figures = f"{ours_s:.3f} s against {floor_s:.3f} s: {ratio:.2f}x, in {megabytes:.0f} MB"
        report(f"import, {name}", figures, "1.5x", ratio <= 1.5)


def make_run(folder: Path, seconds: int, step_s: float) -> Path:
    """A node with two packages and their memory, under a whole-node meter."""
    parts = ["cpu0", "cpu1", "dram0", "dram1"]
    rows = [",".join(["time", *(f"{part}_w" for part in parts), "power_w"])]
    for i in range(round(seconds / step_s) + 1):
        rows.append(",".join([f"{START + i * step_s:.3f}", *(watts() for _ in parts), "1700"]))
    (folder / "log").write_text("\n".join(rows))
    store = Path(tempfile.mkdtemp(dir=folder))
    cost([JOULERY, "import", folder / "log", "--node", "n0", "-d", store])
    return next(store.glob("runs/*/*"))


def bench_export(folder: Path) -> None:
    run = make_run(folder, 400, 0.001)
    size = (run / "n0.csv").stat().st_size / 1e6
    for form in ("csv", "json", "perfetto"):
        cpu_s, megabytes = min(cost([JOULERY, "export", run, "--format", form]) for _ in range(3))
        figures = f"{size / cpu_s:.0f} MB/s of trace read, in {megabytes:.0f} MB"
        report(f"export, {form}", figures, "100 MB/s", size / cpu_s >= 100)


def bench_cluster(folder: Path) -> None:
    run = make_run(folder, 3600, 1)
    record = json.loads((run / "n0.json").read_text())
    for node in (f"n{i}" for i in range(1, NODES)):
        (run / f"{node}.json").write_text(json.dumps({**record, "node": node}, indent=2))
        os.link(run / "n0.csv", run / f"{node}.csv")
    first_s, again_s = (cost([JOULERY, "show", run])[0] for _ in range(2))
    figures = f"{first_s:.3f} s, then {again_s:.3f} s"
    report("show, one hour on 1,000 nodes", figures, "0.2 s", first_s <= 0.2)
    cpu_s, _ = cost([JOULERY, "report", run, "-o", folder / "page.html"])
    size = (folder / "page.html").stat().st_size / 1e6
    report(
        "report, the same", f"{cpu_s:.2f} s, {size:.1f} MB", "3 s, 5 MB", cpu_s <= 3 and size <= 5
    )


def bench_list(folder: Path) -> None:
    """All on one day, which is the worst case."""
    record = (make_run(folder, 10, 1) / "n0.json").read_text()
    for i in range(RUNS):
        run = folder / "many/runs/2024-01-31" / f"20240131-{i:06}-0000"
        run.mkdir(parents=True)
        if i % 10_000 == 0:
            original = run / "n0.json"
            original.write_text(record)
        else:
            os.link(original, run / "n0.json")
    cpu_s, _ = min(cost([JOULERY, "list", "-d", folder / "many"]) for _ in range(3))
    report("list, the latest of 100,000 runs", f"{cpu_s:.3f} s", "0.2 s", cpu_s <= 0.2)
    cpu_s, megabytes = cost([JOULERY, "list", "--csv", "-n", "20000", "-d", folder / "many"])
    report(
        "list --csv, 20,000 of them",
        f"{cpu_s:.1f} s, in {megabytes:.0f} MB",
        "50 MB",
        megabytes < 50,
    )


with tempfile.TemporaryDirectory() as scratch:
    for bench in (bench_import, bench_export, bench_cluster, bench_list):
        bench(Path(scratch))
