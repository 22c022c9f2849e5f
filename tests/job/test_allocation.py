"""`joulery run` in a Slurm allocation, on a cluster whose administrator has installed nothing."""

import json

import pytest
from lab import STEPS_PER_S, obstacle, running_lab
from waiting import wait_until

pytestmark = pytest.mark.skipif(obstacle() is not None, reason=obstacle() or "")

CPUFREQ = "/sys/devices/system/cpu/cpu0/cpufreq"
IDLE_W = 30
AWAIT_SAMPLES = "echo await intel-rapl:0 100 >/srv/nodes/$(hostname)/machine/emulator/control"
RUN = "joulery run --export-json $SLURM_JOB_ID.json"


def restart_slurm(lab, *edits):
    for edit in edits:
        lab.root(f"sed -i '{edit}' /etc/slurm/slurm.conf")
    lab.root("lab-service slurmctld stop; lab-service slurmctld start")
    for node in lab.nodes:
        lab.node(node, "lab-service slurmd stop; lab-service slurmd start")
    wait_until(lambda: lab.root("sinfo -h -o %D,%T", status=None) == f"{len(lab.nodes)},idle\n")


@pytest.fixture(scope="module")
def lab():
    with running_lab(3) as lab:
        lab.root("lab-service controller stop; : >/etc/slurm/plugstack.conf")
        for node in lab.nodes:
            lab.node(node, "lab-service agent stop; lab-service jouleryd stop")
            lab.node(node, "chmod a+r /sys/class/powercap/*/energy_uj")
        restart_slurm(lab, "/^JobSubmitPlugins/d; /^PrologFlags/d")
        yield lab


def finish(lab, job, state="COMPLETED"):
    lab.await_state(job, "COMPLETED", "FAILED", "CANCELLED")
    assert lab.field(job, "State") == state, lab.output(job)
    path = lab.folder / f"home/user1/{job}.json"
    return json.loads(path.read_text()) if path.exists() else None


def codes(summary):
    return {flag["code"] for flag in summary["flags"]}


def records(lab, summary):
    (folder,) = (lab.folder / "home/user1/.local/share/joulery/runs").glob(f"*/{summary['id']}")
    return {node: json.loads((folder / f"{node}.json").read_text()) for node in summary["nodes"]}


def true_energy_j(lab, node, record):
    start_s = record["start_boottime_us"] / 1e6
    first, last = (round(at_s * STEPS_PER_S) for at_s in (start_s, start_s + record["time_s"]))
    history = wait_until(lambda: last in (found := lab.history(node)) and found)
    return history[last] - history[first]


def test_all_nodes_are_measured(lab):
    job = lab.submit("-N 3 --exclusive", f"{RUN} --tag wide sh -c 'srun burn 1.5; exit 3'")
    summary = finish(lab, job, "FAILED")
    assert summary["nodes"] == lab.nodes and not codes(summary) and summary["complete"]
    assert (summary["exit_status"], summary["tag"], summary["basis"]) == (3, "wide", "measured")
    assert summary["job_energy_j"] == pytest.approx(summary["energy_j"])
    for node, record in records(lab, summary).items():
        assert record["exit_status"] == 3
        assert record["energy_j"] == pytest.approx(true_energy_j(lab, node, record), rel=0.03)
    assert json.loads(lab.user(f"joulery show {job} --json"))["energy_j"] == summary["energy_j"]


def test_the_share_of_a_shared_node_follows_the_jobs_own_tasks(lab):
    waits = "sh -c 'touch $SLURM_JOB_ID.up; until [ -e go ]; do sleep 0.1; done'"
    idle = lab.submit("-N 2 -w n[1-2]", f"{RUN} {waits}")
    wait_until((lab.folder / f"home/user1/{idle}.up").exists)
    # Without cgroups a task's CPU time is polled, so each stays until it has been sampled again.
    busy = finish(lab, lab.submit("-N 2 -w n[1-2]", f"{RUN} srun sh -c 'burn 2; {AWAIT_SAMPLES}'"))
    lab.user("touch go")
    idle = finish(lab, idle)

    assert not codes(busy) and not codes(idle)
    own, other = records(lab, busy)["n2"], records(lab, idle)["n2"]
    assert own["allocated_cpus"] == other["allocated_cpus"] == 1
    assert 0.9 < own["cpu_s"] < 1.5 and other["cpu_s"] < 0.5
    idle_w, busy_w = (job["job_energy_j"] / job["time_s"] for job in (idle, busy))
    assert idle_w < 2 * IDLE_W and idle_w < busy_w


def test_the_job_keeps_its_input_signals_and_layout(lab):
    tasks = "srun /bin/sh -c 'echo task $SLURM_PROCID of $SLURM_NTASKS'"
    script = f"echo typed | {RUN} sh -c 'cat; scancel -s USR1 $SLURM_JOB_ID; sh tasks.sh'"
    (lab.folder / "home/user1/tasks.sh").write_text(tasks)
    job = lab.submit(
        "-N 2 --ntasks-per-node 2 --export NONE", f"PATH=/srv/prefix/bin:$PATH; {script}"
    )
    summary = finish(lab, job)
    assert len(summary["nodes"]) == 2 and not codes(summary)
    assert lab.output(job).startswith("typed\n") and lab.output(job).count(" of 4\n") == 4


def test_a_login_node_is_left_out(lab):
    lab.user("salloc -N 2 -w n[2-3] joulery run --export-json login.json srun burn 0.2")
    summary = json.loads(lab.user("cat login.json"))
    assert summary["nodes"] == ["n2", "n3"] and not codes(summary)
    assert summary["command"] == ["srun", "burn", "0.2"]


def test_a_cancelled_job_keeps_every_nodes_record(lab):
    job = lab.submit("-N 2", f"{RUN} srun sleep 1000")
    wait_until(lambda: "on n[1-2]" in lab.user(f"joulery show {job}", status=None))
    lab.user(f"scancel {job}")
    lab.await_state(job, "CANCELLED")
    summary = json.loads(lab.user(f"joulery show {job} --json"))
    assert summary["nodes"] == ["n1", "n2"] and summary["exit_status"] != 0


def test_one_node_on_request(lab):
    summary = finish(lab, lab.submit("-N 2", f"{RUN} --this-node srun true"))
    assert summary["nodes"] == ["n1"] and codes(summary) >= {"nodes-missing"}


@pytest.mark.parametrize(
    "srun, cause",
    [
        ("echo slurm 21.08.5", "22.05 or later"),
        ('[ $1 = --version ] && echo slurm 23.02.1 || echo "srun: no more steps"', "no more steps"),
        ("[ $1 = --version ] && echo slurm 23.02.1 || exec sleep 1000", "slow to start"),
    ],
)
def test_a_job_runs_though_it_gets_no_meters(lab, srun, cause):
    stub = lab.folder / "home/user1/stubs/srun"
    stub.parent.mkdir(exist_ok=True)
    stub.write_text(f"#!/bin/sh\n{srun}\n")
    stub.chmod(0o755)
    job = lab.submit("-N 2", f"PATH=$PWD/stubs:$PATH {RUN} /usr/bin/srun echo ran")
    assert codes(finish(lab, job)) >= {"nodes-missing"}
    assert lab.output(job).startswith("ran\nran\n") and cause in lab.output(job)


def test_a_clock_that_slurm_ignores_is_refused(lab):
    restart_slurm(lab, "s,task/affinity,task/none,")
    job = lab.submit("-N 2", f"{RUN} --freq 1.8GHz srun echo ran")
    assert finish(lab, job, "FAILED") is None
    assert "had no effect" in lab.output(job) and "ran\n" not in lab.output(job)


class TestWhereSlurmSetsClocks:
    @pytest.fixture(scope="class", autouse=True)
    def affinity(self, lab):
        restart_slurm(lab, "s,task/none,task/affinity,")

    @pytest.mark.parametrize("launch, n_readings", [("{} srun", 2), ("{}", 1), ("srun {}", 2)])
    def test_the_clock_is_set_and_restored(self, lab, launch, n_readings):
        run = launch.format(f"{RUN} --freq 2GHz")
        job = lab.submit("-N 2 --exclusive", f"{run} cat {CPUFREQ}/scaling_cur_freq")
        summary = finish(lab, job)
        assert lab.output(job).count("1800000\n") == n_readings
        assert summary["settings"]["freq_mhz"] == {
            "requested": 2000,
            "effective": 1800,
            "by": "slurm",
        }
        assert len(summary["nodes"]) == 2 and not codes(summary) - {"short-run"}
        for node in summary["nodes"]:
            assert lab.node(node, f"cat {CPUFREQ}/scaling_governor") == "ondemand\n"

    def test_a_policy_learns_and_lowers_the_clock(self, lab):
        run = f"{RUN} --tag slow --policy min-energy --max-slowdown 60% srun burn 0.6"
        summary = finish(lab, lab.submit("-N 2 --exclusive", f"{run} && {run}"))
        assert summary["settings"]["freq_mhz"]["effective"] < 3000
        assert summary["workload"]["size"].startswith("2 nodes")

    def test_a_step_with_its_own_clock_is_noticed(self, lab):
        script = f"{RUN} --freq 1.8GHz srun --cpu-freq=2400000 -c 2 sh -c '{AWAIT_SAMPLES}'"
        assert "setting-disturbed" in codes(finish(lab, lab.submit("-N 1 --exclusive", script)))


def test_jouleryd_sets_every_node(lab):
    lab.root("printf '[access]\\nmachine = *\\n' >/etc/joulery/joulery.conf")
    for node in lab.nodes:
        lab.node(node, "lab-service jouleryd start")
    look = f"until grep 1500000 {CPUFREQ}/scaling_max_freq; do sleep 0.05; done"
    (lab.folder / "home/user1/look.sh").write_text(look)
    job = lab.submit("-N 2 --exclusive", f"{RUN} --freq 1.5GHz srun timeout 20 sh look.sh")
    summary = finish(lab, job)
    assert lab.output(job).count("1500000\n") == 2 and "by" not in summary["settings"]["freq_mhz"]
