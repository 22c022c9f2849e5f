"""What joulery costs a cluster, on the lab: a job's start, an idle node, and the accounts."""

import json
import os
import random
import re
import sqlite3
import statistics
import time
from datetime import datetime

from harness import report
from on_lab import Lab, open_lab

N_JOBS = 1_000_000
N_USERS = 1000

LOG_TIMES = """
echo SlurmctldLogFile=/srv/log/times.log >>/etc/slurm/slurm.conf
lab-on n2 mount --bind /dev/null /etc/slurm/plugstack.conf
lab-on n2 sh -c 'lab-service slurmd stop; lab-service slurmd start'
lab-service slurmctld stop; lab-service slurmctld start"""


def start_ms(lab: Lab, node: str) -> float:
    """From Slurm's allocation of a job to the first line of its script."""
    job = lab.submit(f"-w {node}", "date +%s.%N")
    lab.await_state(job, "COMPLETED")
    stamp = re.findall(rf"\[(.*?)\].*(?:Allocate|Started) JobId={job} ", lab.log("times"))[0]
    return 1e3 * (float(lab.output(job).split()[0]) - datetime.fromisoformat(stamp).timestamp())


def job_start(lab: Lab) -> None:
    lab.root(LOG_TIMES)
    lab.await_idle()
    rounds = [[start_ms(lab, node) for node in lab.nodes] for _ in range(25)]
    ours, plain = (statistics.median(times[i] for times in rounds) for i in (0, 1))
    figures = f"{ours - plain:.1f} ms: {ours:.0f} ms, and {plain:.0f} ms without the plugin"
    report("added to a job's start", figures, "20 ms", ours - plain < 20)


def idle_node(lab: Lab) -> None:
    lab.configure("[cluster]\nreport-interval = 10s\n[budget]\ngate = 10min")
    lab.node("n1", "lab-service agent stop; lab-service agent start")
    count = "for p in $(pgrep %s); do cat /proc/$p/task/*/schedstat; done | cut -d' ' -f1"
    for budget in "off", "200W":
        lab.root(f"joulery budget {budget}; sleep 45")
        used = []
        for pause_s in 60, 0:
            used.append(
                [
                    sum(map(int, lab.node("n1", count % name).split()))
                    for name in ("jouleryd", "-f ^agent")
                ]
            )
            time.sleep(pause_s)
        daemon, agent = ((after - before) / 60e7 for before, after in zip(*used))
        figures = f"{daemon:.3f}% of a core, and the agent {agent:.3f}%"
        report(f"an idle daemon, with the budget {budget}", figures, "0.05%", daemon < 0.05)


def fill_books(lab: Lab) -> None:
    """Copies a real job's summary into a year of jobs."""
    summary = json.dumps(lab.run("-w n1", "srun true")[1], separators=(",", ":"))
    draw = random.Random(1)
    with sqlite3.connect(lab.folder / "var/joulery-cluster/books.db") as db:
        for key in range(1000, 1000 + N_JOBS):
            uid, end_s = 5000 + draw.randrange(N_USERS), 1.7e9 + 30 * key
            row = (key, str(key), uid, f"a{uid % 50}", f"t{key % 900}", end_s - 999, end_s)
            db.execute(
                "INSERT INTO jobs VALUES"
                " (?, ?, NULL, 1, ?, ?, ?, ?, ?, 'r', 1, 1, 1e6, 0, 0, 'cpu', 1)",
                row,
            )
            db.execute("INSERT INTO documents VALUES (?, '{}', ?)", (key, summary))
            db.execute(
                "INSERT INTO parts VALUES (?, ?, 'r', ?, ?, 1e6)", (key, f"n{key % 500}", *row[-2:])
            )
    db.close()
    os.sync()


def accounts(lab: Lab) -> None:
    lab.root("joulery budget off")
    fill_books(lab)
    questions = [("--user 5001", 0.2), ("--user 5002 --json", 0.2)]
    questions += [(f"--by {by} --price 0.3EUR/kWh", 2) for by in ("user", "account", "tag", "node")]
    for options, target_s in questions:
        line = f"t=$(date +%s%N); joulery acct {options} >/dev/null; echo $(($(date +%s%N) - t))"
        time_s = statistics.median(int(lab.root(line)) for _ in range(3)) / 1e9
        report(
            f"acct {options}",
            f"{time_s:.3f} s among {N_JOBS:,} jobs",
            f"{target_s} s",
            time_s < target_s,
        )


if __name__ == "__main__":
    with open_lab(2) as running:
        job_start(running)
        accounts(running)
        idle_node(running)
