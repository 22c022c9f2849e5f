"""What joulery costs a cluster, on the lab: a job's start, an idle node, and the accounts."""

import json
import random
import sqlite3
import statistics
import time

from harness import report
from on_lab import Lab, open_lab

N_JOBS = 1_000_000
N_USERS = 1000

TIME_STARTS = """
for round in $(seq 40); do for node in n1 n2; do
    began=$(date +%s%N); echo $node $(($(srun -w $node date +%s%N) - began)); sleep 0.3
done; done"""


def job_start(lab: Lab) -> None:
    lab.node("n2", "mount --bind /dev/null /etc/slurm/plugstack.conf")
    lab.node("n2", "lab-service slurmd stop; lab-service slurmd start")
    lab.await_idle()
    rows = [line.split() for line in lab.user(TIME_STARTS).splitlines()]
    ours, plain = (
        statistics.median(int(ns) for name, ns in rows if name == node) / 1e6 for node in lab.nodes
    )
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
                    for name in ("jouleryd", "joulery-agent")
                ]
            )
            time.sleep(pause_s)
        daemon, agent = ((after - before) / 60e7 for before, after in zip(*used))
        figures = f"{daemon:.3f}% of a core, and the agent {agent:.3f}%"
        report(f"an idle daemon, with the budget {budget}", figures, "0.05%", daemon < 0.05)


def fill_books(lab: Lab) -> None:
    """Copies a real job's summary into a year of jobs."""
    summary = json.dumps(lab.run("-N2", "srun true", 2)[1], separators=(",", ":"))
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
