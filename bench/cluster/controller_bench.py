"""The controller with 10,000 emulated agents and 10,000 queued jobs. It and munged are real, and
Slurm's commands are stand-ins that print a fixed queue."""

import json
import random
import shutil
import time
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from harness import BUILD, report
from on_lab import Lab, open_lab

N_NODES, N_QUEUED, N_RUNNING, N_PROCESSES = 10_000, 10_000, 1000, 4
SETTLE_S, MEASURE_S = 50, 40

# Prints a table's columns as --Format asks, each followed by its mark.
STAND_IN = """#!/usr/bin/python3
import json, os, sys
columns = [c.split(":") for a in sys.argv if a.startswith("--Format=") for c in a[9:].split(",")]
for row in json.load(open(f"/tmp/{os.path.basename(sys.argv[0])}.json")):
    print("".join(f"{row.get(name, '')}{mark}" for name, mark in columns))
"""


def make_queue() -> list[dict[str, Any]]:
    draw, now = random.Random(1), int(time.time())
    rows = []
    for job in range(1, N_RUNNING + N_QUEUED + 1):
        is_running = job <= N_RUNNING
        least = 10 if is_running else 2 ** draw.randrange(7)
        plan = f"min={least},max={least * draw.choice((1, 4))},begin=0" + ",size=10" * is_running
        # A tenth of the nodes' jobs have ended, as far as the planner is concerned.
        state = "PENDING" if not is_running else "RUNNING" if job % 10 else "COMPLETING"
        rows.append(
            dict(
                JobID=job,
                JobArrayID=job,
                State=state,
                Reason="BeginTime",
                UserID=1000 + job % 200,
                Partition="main",
                Name="job",
                NumNodes=least,
                NumCPUs=2 * least,
                RestartCnt=0,
                Requeue=1,
                NodeList=f"n[{10 * job - 9}-{10 * job}]" * is_running,
                TimeLimit=f"{draw.randrange(1, 24)}:00:00",
                SubmitTime=now - draw.randrange(9999),
                StartTime=now,
                EligibleTime=now + 800,
                PriorityLong=draw.randrange(1000, 9999),
                admin_comment=f"joulery=tag=app{job % 20} joulery_plan={plan}",
            )
        )
    return rows


def make_profiles() -> dict[str, Any]:
    profiles = [
        {
            "app": f"app{i}",
            "time_s": 40000 + 9000 * i,
            "scaling": {"form": "amdahl", "parallelism": 20 + 30 * i},
            "clock": {"low": 1.2, "knee": 3, "cpu_part": 0.2 + 0.04 * i},
            "power": {"base_w": 20, "cubic_w": 3.6, "linear_w": 7.5},
        }
        for i in range(20)
    ]
    return {"format": 1, "profiles": profiles}


def make_report(lab: Lab) -> dict[str, Any]:
    """With a real job's record in it, as large as a node's."""
    summary = lab.run("-N1", "srun true")[1]
    record = json.loads(
        next(lab.folder.glob(f"var/*/store/runs/*/{summary['id']}/n1.json")).read_text()
    )
    for bulky in "channels", "machine", "boot_id", "profile_w":
        del record[bulky]
    power = dict(
        now_w=100, rest_w=10, idle_w=30, floor_w=67, peak_w=151, grant=0, cap_w=0, fallback_w=0
    )
    meter = dict(since_unix_us=1, energy_j=1.0, jobs_j=1.0)
    return dict(
        jobs=[{**record, "is_steered": True}],
        power=power,
        meter=meter,
        node_type=record["node_type"],
    )


def cpu_s(lab: Lab) -> float:
    ticks = lab.root(
        "for g in controller munged; do cut -d' ' -f14,15 /proc/$(cat /run/$g.group)/stat; done"
    )
    return sum(map(int, ticks.split())) / 100


def watch(lab: Lab, duration_s: float) -> list[Any]:
    end_s, statuses = time.monotonic() + duration_s, []
    while time.monotonic() < end_s:
        statuses.append(lab.json("budget"))
        time.sleep(1)
    return statuses


def main(lab: Lab) -> None:
    files = {
        "report": make_report(lab),
        "profiles": make_profiles(),
        "squeue": make_queue(),
        "sinfo": [
            dict(
                NodeList=f"n[1-{N_NODES}]", PartitionName="main", StateComplete="allocated", CPUs=2
            )
        ],
    }
    for name, document in files.items():
        (lab.folder / f"tmp/{name}.json").write_text(json.dumps(document))
    lab.node("n1", "lab-service agent stop")
    for name, text in ("squeue", STAND_IN), ("sinfo", STAND_IN), ("scontrol", "#!/bin/sh\n"):
        (lab.folder / "bin" / name).write_text(text)
        (lab.folder / "bin" / name).chmod(0o755)
    shutil.copy(BUILD / "bench/agents", lab.folder / "bin")
    lab.configure(
        "[cluster]\nreport-interval = 10s\n"
        f"[budget]\npower = {N_NODES * 100}\ngate = 10min\nprofiles = /tmp/profiles.json"
    )

    share, all_s = N_NODES // N_PROCESSES, SETTLE_S + MEASURE_S
    with ThreadPoolExecutor(N_PROCESSES) as pool:
        counts = [
            pool.submit(lab.root, f"agents {1 + i * share} {share} {all_s + 2} /tmp/report.json")
            for i in range(N_PROCESSES)
        ]
        statuses = watch(lab, SETTLE_S)
        before_s, began_s = cpu_s(lab), time.monotonic()
        statuses += watch(lab, MEASURE_S)
        cores = (cpu_s(lab) - before_s) / (time.monotonic() - began_s)
    last = statuses[-1]
    assert last["silent_nodes"] == 0 and last["granted_w"] <= last["budget_w"], last
    rate = sum(int(count.result()) for count in counts) / all_s
    decision_s = max(status["decision_s"] for status in statuses)
    report(
        "the longest decision",
        f"{decision_s:.3f} s with up to {N_QUEUED:,} jobs queued",
        "1 s",
        decision_s < 1,
    )
    report(
        "the controller and munged",
        f"{cores:.2f} of a core at {rate:,.0f} reports a second",
        "0.5",
        cores < 0.5,
    )


if __name__ == "__main__":
    with open_lab(1) as running:
        main(running)
