"""One queue under plain Slurm on the nodes that the budget feeds uncapped, under the three modes of
PARM on twice as many, and in the simulator. The hardware and the jobs' work are emulated."""

import random
import statistics
import time
from typing import Any, NamedTuple

from harness import report
from on_lab import Lab, open_lab

BUDGET_W, N_FED, N_NODES, N_JOBS = 610, 4, 8, 16

# An application's serial part, and the part of its work that follows the clock.
APPS = {"solver": (0.02, 0.9), "stencil": (0.05, 0.5), "stream": (0.1, 0.2)}

# task MILLISECONDS SENSITIVITY: works in steps, and stops early if the job is to change size.
TASK = """#!/bin/bash
control=/srv/nodes/$SLURMD_NODENAME/machine/emulator/control
for ((done_ms = 0; done_ms < $1; done_ms += 200)); do
    [[ -e /run/joulery/resize-$SLURM_JOB_ID ]] && break
    echo "sensitivity cpu0 $2; work cpu0 0.2; finish" >$control
done
((SLURM_PROCID)) || echo $((done_ms < $1 ? 1000 * done_ms / $1 : 1000))
"""

# job SECONDS SERIAL SENSITIVITY, with the time on one node.
JOB = """#!/bin/bash
left=$(cat left-$SLURM_JOB_ID 2>/dev/null || echo 1000)
ms=$(awk "BEGIN { print int($left * $1 * ($2 + (1 - $2) / $SLURM_NNODES)) }")
left=$((left * (1000 - $(srun /srv/bin/task $ms $3)) / 1000))
echo $left >left-$SLURM_JOB_ID
((left == 0)) || exec scontrol requeue $SLURM_JOB_ID
"""


class Job(NamedTuple):
    submit_s: int
    app: str
    nodes: int
    time_s: int  # on those nodes

    def alone_s(self) -> float:
        serial = APPS[self.app][0]
        return self.time_s / (serial + (1 - serial) / self.nodes)


def make_queue() -> list[Job]:
    draw = random.Random(3)
    return [
        Job(3 * i, draw.choice(list(APPS)), draw.choice((2, 3, 4, 4)), draw.randrange(6, 25))
        for i in range(N_JOBS)
    ]


def fit_profiles(lab: Lab, queue: list[Job]) -> None:
    """From each job's times at some sizes and caps, by the emulated node's own formula."""
    rows = ["app,nodes,cap_w,time_s,power_w"]
    for number, job in enumerate(queue):
        serial, sensitivity = APPS[job.app]
        for nodes, cap_w in [(n, 140) for n in (1, 2, 3, 4)] + [(1, w) for w in (56, 70, 90, 115)]:
            slowdown = 1 - sensitivity + sensitivity / ((cap_w - 20) / 120) ** 0.4
            time_s = job.alone_s() * (serial + (1 - serial) / nodes) * slowdown
            rows.append(f"job{number},{nodes},{cap_w},{time_s},{nodes * cap_w}")
    (lab.folder / "tmp/runs.csv").write_text("\n".join(rows) + "\n")
    lab.root(
        "joulery fit /tmp/runs.csv --export-json /tmp/profiles.json; chmod a+r /tmp/profiles.json"
    )


def run_queue(lab: Lab, queue: list[Job], mode: str) -> tuple[float, float]:
    """The mean response time, and the time for all."""
    began_s, submitted = time.time(), {}
    for number, job in enumerate(queue):
        least = job.nodes if mode in ("plain", "none") else (job.nodes + 3) // 4
        options = (
            f"-N{least}-{job.nodes} --ntasks-per-node=1 --exclusive -t 5 --energy-tag=job{number}"
        )
        time.sleep(max(0, began_s + job.submit_s - time.time()))
        arguments = f"{job.alone_s()} {APPS[job.app][0]} {APPS[job.app][1]}"
        submitted[
            lab.submit(f"{options} --energy-malleable=4s /srv/bin/job {arguments}")
        ] = time.time()
    while lab.root("squeue -h"):
        time.sleep(1)
    assert {lab.field(job, "State") for job in submitted} == {"COMPLETED"}
    ends_s = {job: int(lab.field(job, "EndTime")) + 0.5 for job in submitted}
    return (
        statistics.mean(ends_s[job] - submitted[job] for job in submitted),
        max(ends_s.values()) - began_s,
    )


def simulate(lab: Lab, queue: list[Job], mode: str) -> Any:
    rows = [
        f"{n + 1}|job{n}|{1700000000 + job.submit_s}|{job.time_s}|0:{job.time_s:02}|{job.nodes}"
        for n, job in enumerate(queue)
    ]
    (lab.folder / "tmp/log.txt").write_text(
        "\n".join(["JobID|JobName|Submit|ElapsedRaw|Timelimit|NNodes", *rows, ""])
    )
    caps = ",".join(str(57 + 12 * step) for step in range(8))
    policy = (
        f"--policy fcfs --nodes {N_FED}"
        if mode == "plain"
        else f"--policy parm --resize {mode} --nodes {N_NODES} --budget {BUDGET_W} --caps {caps}"
    )
    return lab.json(
        f"sim /tmp/log.txt {policy} --profiles /tmp/profiles.json "
        "--uncapped 141 --base-power 10 --idle-power 34 "
        "--least-size 25% --node-memory 0 --grow-time 0 --restart-time 4s --resize-interval 10s"
    )


def main(lab: Lab) -> None:
    queue = make_queue()
    for name, text in ("task", TASK), ("job", JOB):
        (lab.folder / "bin" / name).write_text(text)
        (lab.folder / "bin" / name).chmod(0o755)
    fit_profiles(lab, queue)
    lab.root(f"scontrol update nodename=n[{N_FED + 1}-{N_NODES}] state=drain reason=unfed")
    plain = run_queue(lab, queue, "plain")
    lab.root(f"scontrol update nodename=n[{N_FED + 1}-{N_NODES}] state=resume")
    print(f"plain Slurm on {N_FED} nodes: mean response {plain[0]:.1f} s, all in {plain[1]:.0f} s")
    results = {"plain": plain}
    for mode in "none", "moldable", "malleable":
        lab.configure(
            f"[budget]\npower = {BUDGET_W}\nresize = {mode}\nprofiles = /tmp/profiles.json"
        )
        time.sleep(8)
        began_s = time.monotonic()
        response_s, all_s = results[mode] = run_queue(lab, queue, mode)
        peak_w = lab.peak_w(began_s, time.monotonic())
        figures = f"throughput {plain[1] / all_s:.2f}x, response {plain[0] / response_s:.2f}x"
        figures += f", peak {peak_w:.0f} W"
        report(
            f"PARM on {N_NODES} nodes, resize {mode}",
            figures,
            f"{BUDGET_W} W (the paper has 1.7x)",
            peak_w <= BUDGET_W,
        )
    for mode, (response_s, _) in results.items():
        predicted_s = simulate(lab, queue, mode)["mean_response_s"]
        error = predicted_s / response_s - 1
        figures = f"{predicted_s:.1f} s, and {response_s:.1f} s on the lab: {error:+.0%}"
        report(f"simulated mean response, {mode}", figures, "15%", abs(error) <= 0.15)


if __name__ == "__main__":
    with open_lab(N_NODES) as running:
        main(running)
