"""Jobs under Slurm's cgroup plugins, with cgroup v2."""

import pytest
from conftest import flag_codes
from guest import CAPS, CLOCKS, NODE_W
from waiting import wait_until

pytest_plugins = ["guest"]

# It ends once it has had that many seconds of CPU time.
BURN = "prlimit --cpu={} sh -c 'while :; do :; done' || true"


@pytest.fixture
def cluster(node):
    node.load("rapl")
    node.load("cpufreq")
    node.load_meter()
    node.start("jouleryd joulery-agent")
    yield node
    node("scancel --user ada")


def batch_w(node, job):
    """The job's power while its script ran. Before that, the node does not know the job's CPUs."""
    steps = node.json(f"joulery show {job} --json", user="ada")["regions"]
    [batch] = [step for step in steps if step["name"] == "step batch"]
    return batch["energy_j"] / batch["time_s"]


def test_doctor_finds_nothing_missing(cluster):
    wait_until(lambda: "FAILS" not in cluster("joulery doctor", status=None))
    assert "FAILS" not in cluster("joulery doctor")


def test_a_job_is_billed_for_the_node_and_its_steps_cpu_time(cluster):
    job = cluster.submit("--exclusive -n2", f"cat /proc/self/cgroup; srun {BURN.format(3)}")
    bill = cluster.bill(job)
    assert bill["energy_j"] == pytest.approx(NODE_W * bill["time_s"], rel=0.01)
    assert 5.5 < bill["cpu_s"] <= 2 * bill["time_s"]
    assert (bill["user"], bill["exit_status"], flag_codes(bill)) == ("ada", 0, set())

    output = cluster(f"cat slurm-{job}.out", user="ada").splitlines()
    assert output[0].startswith("0::/") and f"slurmstepd.scope/job_{job}/" in output[0]
    assert output[-1].startswith(f"joulery: job {job} used ")
    shown = cluster.json(f"joulery show {job} --json", user="ada")
    assert shown["job_energy_j"] == bill["job_energy_j"]
    assert batch_w(cluster, job) == pytest.approx(NODE_W, rel=0.01)


def test_two_jobs_share_the_node_by_their_cpusets(cluster):
    cluster("rm -f both done", user="ada")
    wait_for = "until [ -e {} ]; do sleep 1; done".format
    busy = cluster.submit("-n1", f"{wait_for('both')}; {BURN.format(5)}; touch done")
    quiet = cluster.submit("-n1", f"touch both; {wait_for('done')}")
    busy, quiet = cluster.bill(busy), cluster.bill(quiet)
    assert busy["cpu_s"] > 4.5 > quiet["cpu_s"]
    assert busy["job_mean_power_w"] > quiet["job_mean_power_w"] > 0
    assert busy["job_energy_j"] + quiet["job_energy_j"] <= busy["energy_j"] + quiet["energy_j"]
    assert quiet["job_mean_power_w"] < NODE_W / 2


def test_a_jobs_options_hold_until_it_is_cancelled(cluster):
    script = f"cat {CLOCKS} {CAPS} >held.new; mv held.new held; sleep 600"
    job = cluster.submit("--energy-freq=1.8GHz --cpu-cap=60W", script)
    wait_until(lambda: cluster("cat held", user="ada", status=None))
    assert cluster.numbers("/home/ada/held") == [1800000, 1800000, 60000000, 60000000]
    cluster(f"rm held; scancel {job}", user="ada")
    bill = cluster.bill(job)
    assert (bill["state"], bill["settings"]["freq_mhz"]["effective"]) == ("CANCELLED", 1800)
    assert cluster.numbers(CLOCKS, CAPS) == [3000000, 2400000, 125000000, 125000000]


def test_a_run_in_a_job_owns_the_cores_of_its_cpuset_and_no_more(cluster):
    assert "only within" in cluster("joulery run --freq 1.5GHz true", user="ada", status=125)
    inside = f"""
        joulery run --freq 1.5GHz --export-json inside.json cat {CLOCKS} >clocks
        joulery run --cpu-cap 60W true || echo $? >>clocks
    """
    cluster.bill(cluster.submit("-n1", inside))
    assert cluster.numbers("/home/ada/clocks") == [1500000, 2400000, 125]
    summary = cluster.json("cat /home/ada/inside.json")
    assert 0 < summary["job_energy_j"] < summary["energy_j"]


def test_jobs_are_billed_from_a_driver_that_loads_after_the_daemon(node):
    node.start("jouleryd joulery-agent")
    assert node.bill(node.submit("--exclusive", "sleep 1"))["basis"] == "estimated"

    node.load_meter()
    wait_until(lambda: node.bill(node.submit("--exclusive", "sleep 1"))["basis"] != "estimated")
    job = node.submit("--exclusive", "sleep 3")
    assert node.bill(job)["mean_power_w"] == pytest.approx(NODE_W, rel=0.03)
    assert batch_w(node, job) == pytest.approx(NODE_W, rel=0.03)
