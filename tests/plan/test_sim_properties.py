"""Seeded logs and machines under every policy, held against the checker in schedules.py."""

import json
import os
import random

import pytest
from schedules import DAY, Job, Rules, check, plain_starts, read_stretches, swf

SEEDS = int(os.environ.get("SIM_SEEDS", 30))
MODES = ["fcfs", "easy", "power-easy", "none", "moldable", "malleable"]


def random_jobs(rng, nodes, count):
    jobs, submit, gap = [], 0, rng.choice([30, 600, 6000])
    for number in range(1, count + 1):
        run = rng.choice([1, 60, 600, 3600, rng.randint(1, 20000)])
        estimate = rng.choice([run, 2 * run, 7200, run + rng.randint(0, 9000)])
        size = rng.choice([1, rng.randint(1, nodes), rng.randint(1, max(1, nodes // 4)), nodes])
        jobs.append(Job(number, submit, run, size, estimate, rng.randint(1, 4)))
        submit += rng.choice([0, 60, rng.randint(0, gap)])
    return jobs


def random_profile(rng, app, nodes):
    return {
        "app": str(app),
        "scaling": {"parallelism": rng.uniform(1, 2 * nodes), "variance": rng.uniform(0, 2)},
        "clock": {"low": 30, "knee": rng.uniform(35, 60), "cpu_part": rng.uniform(0, 1)},
        "power": {"linear_w": 1},
    }


def random_budget(rng, joulery, nodes, idle_w):
    """The option, its steps, and the least power that it will keep offering for a day."""
    low, high = sorted(nodes * rng.randint(idle_w + 8, 120) for _ in range(2))
    kind = rng.choice(["constant", "daily", "table"])
    if kind == "constant":
        return high, [(0, high)], high
    if kind == "daily":
        day = [(8 * 3600, low), (20 * 3600, high)]
        steps = [(DAY * n + time, watts) for n in range(-1, 400) for time, watts in day]
        return f"08:00={low},20:00={high}", steps, low
    times = [0, *sorted(rng.sample(range(1, 100000), 5))]
    steps = [(time, rng.randint(low, high)) for time in times]
    table = "time_s,budget_w\n" + "".join(f"{time},{watts}\n" for time, watts in steps)
    (joulery.folder / "budget.csv").write_text(table)
    return "budget.csv", steps, steps[-1][1]


@pytest.mark.parametrize("mode", MODES)
def test_limits_hold_and_work_is_conserved(joulery, mode):
    n_resizes = 0
    for seed in range(SEEDS):
        rng = random.Random(f"{mode} {seed}")
        nodes, idle_w = rng.choice([4, 17, 64, 1000]), rng.choice([0, 20, 56])
        jobs = [Job(0, 0, 5, 1, 5, 1), *random_jobs(rng, nodes + 1, 60)]
        profiles = {app: random_profile(rng, app, nodes) for app in range(1, 5)}
        document = {"format": 1, "profiles": list(profiles.values())}
        (joulery.folder / "profiles.json").write_text(json.dumps(document))
        budget, steps, lasting_w = random_budget(rng, joulery, nodes, idle_w)
        caps = sorted(rng.sample([30, 36, 44, 52, 60], 1 if mode in MODES[:2] else 3))
        is_parm = mode in MODES[3:]
        rules = Rules(nodes, steps, caps, idle_w, profiles, mode if is_parm else "none")

        options = ["--policy", "parm", "--resize", mode] if is_parm else ["--policy", mode]
        options += ["--budget", budget, "--caps", ",".join(map(str, caps)), "--idle-power", idle_w]
        options += ["--objective", rng.choice(["response", "response", "paper"])]
        options += ["--patience", rng.choice(["1min", "1d"]), "--seed", seed]
        options += ["--plan-every", rng.choice([0, 0, 45])]
        if rng.random() < 0.3:
            options += ["--sleep-after", 300, "--wake-time", 90, "--min-cycle", 200]
            options += ["--warm-nodes", rng.choice([0, 2])]
            rules.wake_s = 290
        options += ["--profiles", "profiles.json", "--export-csv", "out.csv"]
        print(seed, *options)
        done = joulery("sim", "-", *options, "--json", input=swf(jobs, nodes), status=None)
        least_w = {job.id: job.nodes * (caps[0] + 56 - idle_w) + nodes * idle_w for job in jobs}
        possible = {j.id for j in jobs if j.nodes <= nodes and least_w[j.id] <= lasting_w}
        if done.returncode:
            assert not possible and "can never run" in done.stderr
            continue
        result, stretches = json.loads(done.stdout), read_stretches(joulery.folder / "out.csv")
        assert possible <= set(stretches)
        check(jobs, stretches, result, rules)
        n_resizes += result["resizes"]
    assert (n_resizes > 100) if mode == "malleable" else (n_resizes == 0)


def test_limits_hold_with_more_running_jobs_than_a_decision_revises(joulery):
    rng = random.Random(1)
    jobs = [Job(i, 10 * i, rng.randint(9000, 20000), 1 + i % 3, 20000, 1) for i in range(700)]
    jobs[300] = Job(300, 3000, 600, 900, 600, 1)
    profiles = {1: random_profile(rng, 1, 1000)}
    (joulery.folder / "p.json").write_text(json.dumps({"format": 1, "profiles": [profiles[1]]}))
    options = "--policy parm --caps 30,60 --budget 00:00=100kW,02:00=88kW --patience 1min"
    files = "--profiles", "p.json", "--export-csv", "out.csv"
    result = joulery.json("sim", "-", *options.split(), *files, input=swf(jobs, 1000))
    steps = [(0, 100000), (7200, 88000), (DAY, 100000), (DAY + 7200, 88000)]
    rules = Rules(1000, steps, [30, 60], 56, profiles, "malleable")
    stretches = read_stretches(joulery.folder / "out.csv")
    check(jobs, stretches, result, rules)
    assert len(stretches) == 700
    assert sum(own[0].start < 7200 < own[-1].end for own in stretches.values()) > 256


@pytest.mark.parametrize("policy", ["fcfs", "easy"])
def test_every_start_is_that_of_a_plain_scheduler(joulery, policy):
    for seed in range(SEEDS):
        rng = random.Random(seed)
        nodes = rng.choice([3, 16, 100])
        jobs = random_jobs(rng, nodes, 80)
        rng.shuffle(jobs)
        joulery("sim", "-", "--policy", policy, "--export-csv", "out.csv", input=swf(jobs, nodes))
        stretches = read_stretches(joulery.folder / "out.csv")
        starts = {job: own[0].start for job, own in stretches.items()}
        assert starts == plain_starts(jobs, nodes, policy == "easy"), seed
