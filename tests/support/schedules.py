"""Checks a schedule from the log, the CSV and the manual's formulas. It shares no code with the
simulator, and has its own plain EASY."""

import csv
from collections import defaultdict, namedtuple
from dataclasses import dataclass, field

from pytest import approx

Job = namedtuple("Job", "id submit run nodes estimate app", defaults=[-1])
Stretch = namedtuple("Stretch", "submit start end nodes cap")
DAY = 86400


def swf(jobs, nodes):
    rows = (
        f"{j.id} {j.submit} -1 {j.run} {j.nodes} -1 -1 {j.nodes} {j.estimate} -1 1 1 1 {j.app}"
        " -1 -1 -1 -1\n"
        for j in jobs
    )
    return f"; MaxProcs: {nodes}\n" + "".join(rows)


def read_stretches(path):
    stretches = defaultdict(list)
    with open(path) as file:
        for job, *numbers in list(csv.reader(file))[1:]:
            stretches[int(job)].append(Stretch(*map(float, numbers)))
    return stretches


def downey(a, sigma, n):
    if sigma >= 1:
        return n * a * (sigma + 1) / (sigma * (n + a - 1) + a) if n <= a + a * sigma - sigma else a
    if n <= a:
        return a * n / (a + sigma * (n - 1) / 2)
    return a * n / (sigma * (a - 0.5) + n * (1 - sigma / 2)) if n <= 2 * a - 1 else a


def speed(profile, asked, nodes, cap):
    """For a profile that was fitted to caps from 30 W, with its knee below the uncapped power."""
    a, sigma = profile["scaling"]["parallelism"], profile["scaling"]["variance"]
    slowdown = 1 + profile["clock"]["cpu_part"] * max(profile["clock"]["knee"] / cap - 1, 0)
    return downey(a, sigma, nodes) / downey(a, sigma, asked) / slowdown


def resize_s(asked, before, after):
    moved = 2e9 * asked * abs(after - before) / max(before, after)
    boot = 72.73 + 0.01904 * (after - before) if after > before else 0
    return moved / (2 * 1e9 * before ** (2 / 3)) + boot


@dataclass
class Rules:
    nodes: int
    budgets: list  # (from, watts) in order
    caps: list
    idle_w: float
    profiles: dict = field(default_factory=dict)
    resize: str = "none"
    wake_s: float = 0  # the longest that nodes can take to be ready, if they sleep
    base_w: float = 56


def check_job(job, stretches, rules):
    assert stretches[0].submit == job.submit <= stretches[0].start
    work, slack, resized, paused_until = 0, 0, stretches[0].start - rules.wake_s, 0
    for before, now in zip([None, *stretches], stretches):
        assert now.cap in rules.caps and now.start < now.end
        assert (job.nodes if rules.resize == "none" else 0.2 * job.nodes) <= now.nodes <= job.nodes
        if before:
            assert now.start == before.end
        if before and now.nodes != before.nodes:
            assert rules.resize == "malleable" and now.start >= resized + 500 - 1e-6
            resized = now.start
            paused_until = now.start + resize_s(job.nodes, before.nodes, now.nodes)
            slack += rules.wake_s * (now.nodes > before.nodes)
        busy_s = max(now.end - max(now.start, paused_until), 0)
        work += busy_s * speed(rules.profiles[job.app], job.nodes, now.nodes, now.cap)
    assert -1e-4 < work - min(job.run, job.estimate) < slack + 1e-4, job


def check_limits(stretches, rules, end):
    """Returns the energy and the peak, with idle nodes awake."""
    changes = defaultdict(lambda: [0, 0])
    for stretch in stretches:
        for time, sign in (stretch.start, 1), (stretch.end, -1):
            changes[time][0] += sign * stretch.nodes
            changes[time][1] += sign * stretch.nodes * (stretch.cap + rules.base_w - rules.idle_w)
    times = sorted({0, *changes, *(time for time, _ in rules.budgets if 0 < time < end)})
    busy, power, energy, peak = 0, rules.nodes * rules.idle_w, 0, 0
    for time, until in zip(times, times[1:]):
        busy, power = busy + changes[time][0], power + changes[time][1]
        assert busy <= rules.nodes, time
        assert power <= [watts for since, watts in rules.budgets if since <= time][-1] + 1e-6, time
        energy, peak = energy + power * (until - time), max(peak, power)
    return energy, peak


def check(jobs, stretches, result, rules):
    """The first job must arrive at time 0."""
    ran = [job for job in jobs if job.id in stretches]
    assert sorted([*stretches, *map(int, result["impossible"])]) == sorted(j.id for j in jobs)
    for job in ran:
        check_job(job, stretches[job.id], rules)
    end = max(own[-1].end for own in stretches.values())
    energy, peak = check_limits([s for own in stretches.values() for s in own], rules, end)
    waits = [stretches[job.id][0].start - job.submit for job in ran]
    responses = [stretches[job.id][-1].end - job.submit for job in ran]
    assert result["jobs"] == len(ran) and result["makespan_s"] == approx(end)
    assert result["max_wait_s"] == approx(max(waits), abs=1e-6)
    assert result["mean_wait_s"] == approx(sum(waits) / len(ran), abs=1e-6)
    assert result["mean_response_s"] == approx(sum(responses) / len(ran))
    if not rules.wake_s:
        assert (result["energy_j"], result["peak_power_w"]) == approx((energy, peak))


def plain_starts(jobs, nodes, backfills):
    """FCFS or EASY, as slowly and as plainly as they can be written."""
    starts, queue, running, coming = {}, [], [], sorted(jobs, key=lambda j: (j.submit, j.id))

    def end(job):
        return starts[job.id] + min(job.run, job.estimate)

    while coming or queue:
        now = min([end(job) for job in running] + [job.submit for job in coming[:1]])
        running = [job for job in running if end(job) > now]
        while coming and coming[0].submit == now:
            queue.append(coming.pop(0))
        head = None
        for job in list(queue):
            free = nodes - sum(other.nodes for other in running)
            if job.nodes > free:
                head = head or job
                continue
            if head and not (backfills and is_harmless(job, head, now, running, starts, nodes)):
                continue
            queue.remove(job)
            running.append(job)
            starts[job.id] = now
    return starts


def is_harmless(job, head, now, running, starts, nodes):
    def earliest(ends):
        times = sorted(time for time, _ in ends)
        return next(t for t in times if sum(n for u, n in ends if u > t) + head.nodes <= nodes)

    ends = [(starts[other.id] + other.estimate, other.nodes) for other in running]
    return earliest([*ends, (now + job.estimate, job.nodes)]) <= earliest(ends)
