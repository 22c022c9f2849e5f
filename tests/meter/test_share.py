"""A job's share of a node that it does not have to itself, on a made-up /proc and cgroup tree."""

import pytest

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
