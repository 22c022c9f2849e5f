"""A job's share of a node that it does not have to itself, on a made-up /proc and cgroup tree."""

import json
import subprocess

import pytest
from conftest import wait_until

CPUS = 64


class Node:
    """A machine of 64 CPUs. The measured command plays the kernel, and advances its counters."""

    def __init__(self, folder):
        self.root = folder / "root"
        self.write("sys/devices/system/cpu/online", f"0-{CPUS - 1}")
        self.write("proc/stat", "cpu  0 0 0 0 0 0 0 0")

    def write(self, path, text):
        (self.root / path).parent.mkdir(parents=True, exist_ok=True)
        (self.root / path).write_text(text + "\n")

    def join(self, version, path, group, files):
        controllers = "" if version == 2 else "cpu,cpuacct,cpuset"
        kind = "cgroup2 cgroup2 rw" if version == 2 else f"cgroup cgroup rw,{controllers}"
        self.write("proc/self/cgroup", f"{2 - version}:{controllers}:{path}")
        self.write("proc/self/mountinfo", f"30 20 0:26 / /mnt/groups rw - {kind}")
        for name, text in files.items():
            self.write(f"mnt/groups{group}/{name}", text)

    def run(self, joulery, script="true", **options):
        summary = joulery.run("--sysroot", self.root, "sh", "-c", script, **options)
        return summary, summary["job_energy_j"] / summary["energy_j"]


@pytest.fixture
def node(tmp_path):
    return Node(tmp_path)


def test_alone_a_job_that_waits_holds_the_whole_node(joulery, node):
    assert node.run(joulery, "sleep 0.2")[1] == pytest.approx(1)


def test_it_holds_next_to_nothing_of_a_node_that_others_fill(joulery, node):
    script = "printf 'cpu  99999999 0 0 0 0 0 0 0' 1<> root/proc/stat"
    summary, share = node.run(joulery, script + "; sleep 0.2")
    assert summary["energy_j"] > 0 and share < 0.5


@pytest.mark.parametrize(
    "version, path, group, files",
    [
        (
            2,
            "/system.slice/slurmstepd.scope/job_7/step_batch/user/task_0",
            "/system.slice/slurmstepd.scope/job_7",
            {"cpuset.cpus.effective": "0-7,32-39"},
        ),
        (1, "/slurm/uid_1000/job_7/step_batch", "/slurm/uid_1000/job_7", {"cpuset.cpus": "16-31"}),
        (
            1,
            "/pbspro.service/jobid/123.server",
            "/pbspro.service/jobid/123.server",
            {"cpuset.cpus": "0-15"},
        ),
        (2, "/pbs_jobs.service/jobs/7/step", "/pbs_jobs.service/jobs/7", {"cpuset.cpus": "0-15"}),
        (2, "/unknown/batch-7/tasks", "/unknown/batch-7", {"cpuset.cpus.effective": "0-15"}),
        (2, "/unknown/batch-7/tasks", "/unknown", {"cpu.max": "1600000 100000"}),
        (2, "/", "", {"cpu.max": "1600000 100000"}),
        (
            1,
            "/docker/" + "ab" * 32,
            "/docker/" + "ab" * 32,
            {"cpu.cfs_quota_us": "800000", "cpu.cfs_period_us": "50000"},
        ),
    ],
)
def test_idle_power_goes_by_the_cgroups_allocation(joulery, node, version, path, group, files):
    node.join(version, path, group, files)
    assert 0.25 <= node.run(joulery, "sleep 0.2")[1] < 0.3


def test_slurm_without_cgroups_still_gives_the_allocation(joulery, node):
    assert 0.5 <= node.run(joulery, "sleep 0.2", env={"SLURM_CPUS_ON_NODE": 32})[1] < 0.55


def test_tasks_in_the_jobs_cgroup_count_although_they_are_not_descendants(joulery, node):
    node.join(2, "/slurm/job_7/step_batch", "/slurm/job_7", {"cpu.stat": "usage_usec 1000000"})
    summary, _ = node.run(joulery, "echo usage_usec 9000000 > root/mnt/groups/slurm/job_7/cpu.stat")
    assert summary["cpu_s"] == 8


def test_a_container_that_docker_starts_for_the_job_counts(joulery, node):
    node.join(2, "/user.slice", "", {})
    group = "root/mnt/groups/system.slice/docker-1.scope"
    docker = joulery.folder / "docker"
    docker.write_text(
        f"#!/bin/sh\nmkdir -p {group}; echo usage_usec 5000000 > {group}/cpu.stat\n"
        f"echo $$ > {group}/cgroup.procs\n"
        "until grep -qs . store/runs/*/*/*.csv && test $(cat store/runs/*/*/*.csv | wc -l) -gt 80\n"
        "do sleep 0.1; done"
    )
    docker.chmod(0o755)
    assert node.run(joulery, "./docker run image")[0]["cpu_s"] >= 5


@pytest.mark.parametrize("group, cpu_s", [("/pbs_jobs.service/jobid/7.a", 8), ("/user.slice", 0)])
def test_only_a_jobs_own_cgroup_is_taken_for_its_tasks(joulery, node, group, cpu_s):
    node.join(2, group, group, {"cpu.stat": "usage_usec 1000000", "cpu.max": "400000 100000"})
    summary, _ = node.run(joulery, f"echo usage_usec 9000000 > root/mnt/groups{group}/cpu.stat")
    assert summary["cpu_s"] == pytest.approx(cpu_s, abs=0.5)


class Waiting:
    """A run whose command waits until it is told to end."""

    def __init__(self, joulery, root, name, env=None):
        self.export = joulery.folder / f"{name}.json"
        command = ["run", "--sysroot", root, "--export-json", self.export, "sh", "-c", "echo; cat"]
        self.process = joulery.start(*command, stdin=subprocess.PIPE, env=env)
        self.process.stdout.readline()

    def end(self):
        self.process.communicate("")
        return json.loads(self.export.read_text())


def test_runs_on_one_node_split_its_idle_power(joulery, node):
    others = [Waiting(joulery, node.root, n) for n in range(7)]
    assert node.run(joulery, "sleep 0.3")[1] == pytest.approx(1 / 8, abs=0.01)
    for other in others[1:]:
        other.end()
    assert node.run(joulery, "sleep 0.3")[1] == pytest.approx(1 / 2, abs=0.01)
    others[0].process.kill()
    others[0].process.communicate("")
    wait_until(lambda: node.run(joulery, "sleep 0.1")[1] == pytest.approx(1))


def test_a_run_takes_nothing_of_anothers_allocation(joulery, node):
    job = {"SLURM_CPUS_ON_NODE": 16, "SLURM_JOB_ID": 7}
    others = [Waiting(joulery, node.root, n, job) for n in range(3)]
    assert node.run(joulery, "sleep 0.3")[1] == pytest.approx(3 / 4, abs=0.01)
    assert node.run(joulery, "sleep 0.3", env=job)[1] == pytest.approx(1 / 16, abs=0.01)
    another_job = dict(job, SLURM_JOB_ID=8)
    assert node.run(joulery, "sleep 0.3", env=another_job)[1] == pytest.approx(1 / 4, abs=0.01)
    for other in others:
        other.end()


def test_a_run_inside_another_is_part_of_it(joulery, node):
    inner = f"{joulery.path} run --sysroot root --export-json inner.json sleep 0.3"
    assert node.run(joulery, inner)[1] == pytest.approx(1, abs=0.01)
    summary = json.loads((joulery.folder / "inner.json").read_text())
    assert summary["job_energy_j"] == pytest.approx(summary["energy_j"], rel=0.01)


def test_runs_in_one_cgroup_do_not_each_claim_its_cpu_time(joulery, node):
    files = {"cpu.stat": "usage_usec 1000000", "cpuset.cpus": "0-15"}
    node.join(2, "/slurm/job_7/step_batch", "/slurm/job_7", files)
    other = Waiting(joulery, node.root, "other")
    summary, _ = node.run(joulery, "echo usage_usec 9000000 > root/mnt/groups/slurm/job_7/cpu.stat")
    other.end()
    assert summary["cpu_s"] < 1


@pytest.mark.parametrize(
    "own, other, parts",
    [
        ("2,3", "3", [0, 0, 1, 0.5]),
        ("0", "1", [1, 0, 0, 0]),
        ("2,3", "3,2", [0, 0, 0.5, 0.5]),
        ("3", None, [0, 0, 0, 0.5]),
    ],
)
def test_runs_split_each_gpu_that_both_were_given(joulery, emulate, own, other, parts):
    root = emulate("gpu").root
    neighbour = Waiting(joulery, root, "other", other and {"CUDA_VISIBLE_DEVICES": other})
    wait_until(
        lambda: list(joulery.store.glob("runs/*/*/*.json")) and joulery.json("show")["time_s"] > 1.5
    )
    gpu = joulery.run("sleep", 1, env={"CUDA_VISIBLE_DEVICES": own})["components"]["gpu"]
    neighbour.end()
    share = sum(part * power_w for part, power_w in zip(parts, (50, 100, 200, 400))) / 750
    assert gpu["job_energy_j"] == pytest.approx(share * gpu["energy_j"], rel=0.1)


def test_a_limit_on_all_jobs_together_gives_way_to_slurms_count(joulery, node):
    node.join(2, "/system.slice/job_7/step_batch", "/system.slice", {"cpu.max": "6000000 100000"})
    assert 0.25 <= node.run(joulery, "sleep 0.2", env={"SLURM_CPUS_ON_NODE": 16})[1] < 0.3


def test_runs_inside_one_of_two_split_only_its_half(joulery, node):
    other = Waiting(joulery, node.root, "other")
    run = f"env -i {joulery.path} run -d store --sysroot root"
    script = f"{run} sh -c 'touch up; until [ -e end ]; do sleep 0.1; done' &"
    script += "until [ -e up ]; do sleep 0.1; done;"
    script += f"{run} --export-json in.json sleep 0.3; touch end; wait"
    assert node.run(joulery, script)[1] == pytest.approx(1 / 2, abs=0.03)
    other.end()
    summary = json.loads((joulery.folder / "in.json").read_text())
    assert summary["job_energy_j"] / summary["energy_j"] == pytest.approx(1 / 4, abs=0.01)


def test_a_task_of_a_measured_slurm_job_is_part_of_its_run(joulery, node):
    job = {"SLURM_CPUS_ON_NODE": 16, "SLURM_JOB_ID": 7}
    outer = Waiting(joulery, node.root, "outer", job)
    task = dict(job, JOULERY_ENCLOSING_JOB=7)
    assert node.run(joulery, "sleep 0.3", env=task)[1] == pytest.approx(1 / 4, abs=0.01)
    inherited = dict(job, JOULERY_ENCLOSING_JOB=6)
    assert node.run(joulery, "sleep 0.3", env=inherited)[1] == pytest.approx(1 / 8, abs=0.01)
    outer.end()
