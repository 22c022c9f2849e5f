"""Jobs under a real Slurm: their records, their settings, the accounts, and sleeping nodes."""

import csv
import io
import json
import re
import shutil
import time

import pytest
from conftest import flag_codes
from lab import ROOT, STEPS_PER_S, obstacle, running_lab
from waiting import wait_until

CLOCK = "/sys/devices/system/cpu/cpufreq/policy0/scaling_max_freq"
LIMIT = "/sys/class/powercap/intel-rapl:0/constraint_0_power_limit_uw"
FOREVER = "echo up; sleep 600"


@pytest.fixture(scope="module")
def cluster():
    if obstacle():
        pytest.skip(obstacle())
    with running_lab(4) as lab:
        yield lab


@pytest.fixture
def lab(cluster):
    yield from cluster.turn()


def records(lab, summary):
    folder = next(lab.folder.glob(f"var/joulery-cluster/store/runs/*/{summary['id']}"))
    return [json.loads(path.read_text()) for path in sorted(folder.glob("n*.json"))]


def true_j(lab, record):
    history = lab.history(record["node"])
    start_s = record["start_boottime_us"] / 1e6
    start_s -= time.clock_gettime(time.CLOCK_BOOTTIME) - time.monotonic()

    def at(time_s):
        step, part = divmod(time_s * STEPS_PER_S, 1)
        return history[int(step)] * (1 - part) + history[int(step) + 1] * part

    return at(start_s + record["time_s"]) - at(start_s)


def test_an_mpi_job_is_metered_on_all_its_nodes(lab):
    script = "srun jacobi 1200 100 plate; srun -N2 -n2 true"
    job, summary = lab.run("-N4 --ntasks-per-node=1 --exclusive -J plate", script, 4)
    truth_j = sum(true_j(lab, record) for record in records(lab, summary))
    assert summary["job_energy_j"] == pytest.approx(truth_j, rel=0.01)
    assert summary["mean_power_w"] > 4 * 30.5
    assert (summary["user"], summary["job_id"], summary["exit_status"]) == ("user1", job, 0)
    assert (summary["command"], summary["covers"], summary["flags"]) == (["plate"], "cpu+dram", [])

    assert re.match(f"joulery: job {job} used .*J .* on 4 nodes", lab.output(job).splitlines()[-1])
    comment_j = float(re.search(r"energy_j=(\d+)", lab.field(job, "admin_comment"))[1])
    assert 0.5 * truth_j < comment_j < 1.1 * truth_j

    shown = json.loads(lab.user(f"joulery show {job} --json"))
    assert shown["job_energy_j"] == summary["job_energy_j"]
    assert {row["name"] for row in shown["regions"]} == {"step batch", "step 0", "step 1"}
    assert "n4" in lab.user(f"joulery export {job} -l server")
    lab.user(f"joulery report {job} -o page.html && grep -q plate page.html")


def test_an_interactive_job_ends_with_its_energy(lab):
    assert re.search(
        r"joulery: job \d+ used .* on 2 nodes", lab.user("script -qc 'srun -N2 true' /dev/null")
    )


def test_a_running_job_can_be_shown_and_followed(lab):
    job = lab.submit("-N2", "echo up; until [ -e enough ]; do sleep 0.05; done")
    lab.await_output(job, "up")
    wait_until(lambda: len(json.loads(lab.user(f"joulery show {job} --json"))["nodes"]) == 2)
    assert not json.loads(lab.user(f"joulery show {job} --json"))["complete"]
    follow = f"joulery show -f {job} --json 2>live & until [ -s live ]; do sleep 0.05; done"
    assert json.loads(lab.user(f"{follow}; touch enough; wait"))["complete"]
    assert re.search(r"s +[\d.]+ [mk]?J +[\d.]+ W", lab.user("cat live"))


def test_a_tags_later_runs_get_the_policys_clock_on_every_node(lab):
    options = "-N2 --energy-tag='a,b c' --energy-policy=min-energy --energy-max-slowdown=80%"
    first, usual = lab.run(options, f"srun cat {CLOCK}; srun burn 1", 2)
    second, slower = lab.run(options, f"srun cat {CLOCK}; srun burn 1", 2)
    khz = int(slower["settings"]["freq_mhz"]["effective"] * 1000)
    assert lab.output(first).split()[:2] == ["3000000"] * 2
    assert lab.output(second).split()[:2] == [str(khz)] * 2 and khz < 3000000
    assert {lab.hardware(node, CLOCK) for node in lab.nodes} == {"3000000"}
    assert slower["tag"] == "a,b c" and usual["saved_j"] == 0 and slower["saved_j"] != 0
    assert json.loads(lab.user("joulery tags --cluster --json"))["tags"][0]["runs"] == 2
    assert "No tag" in lab.user("joulery tags --cluster", user="user2")


@pytest.mark.parametrize(
    "option, cause",
    [
        ("--node-cap=3GHz", "node-cap"),
        ("--energy-policy=cheap --energy-tag=x", "cheap"),
        ("--energy-policy=min-energy", "--energy-tag"),
    ],
)
def test_bad_options_are_refused_at_submission(cluster, option, cause):
    refusal = cluster.user(f"sbatch {option} --wrap true 2>&1 || echo refused")
    assert cause in refusal and refusal.endswith("refused\n")


def test_defaults_bounds_and_slurms_own_clock(lab):
    lab.configure(
        "[jobs]\nfreq = 2.7GHz\n[partition main]\nfreq = 2.4GHz\n[profile cfd]\nfreq = 1.8GHz\n"
        "[limits]\nmin-freq = 1.5GHz"
    )
    lab.node("n1", "lab-service jouleryd stop; lab-service jouleryd start")
    lab.await_idle()
    wait_for = f"until grep -q 2400000 {CLOCK}; do sleep 0.05; done"
    _, plain = lab.run("-w n1 --exclusive", wait_for)
    assert plain["settings"]["freq_mhz"]["effective"] == 2400
    for options, khz in ("--energy-profile=cfd", 1800000), ("--energy-freq=2.1GHz", 2100000):
        assert lab.output(lab.run(f"-w n1 {options}", f"cat {CLOCK}")[0]).startswith(str(khz))
    job, refused = lab.run("-w n1 --energy-freq=1.2GHz", f"cat {CLOCK}")
    assert lab.output(job).startswith("2400000") and "setting-refused" in flag_codes(refused)

    job, _ = lab.run("-w n1 --node-cap=100W", f"cat {LIMIT}")
    assert 80e6 < int(lab.output(job).split()[0]) <= 90e6
    job, yielded = lab.run("-w n1 --energy-freq=2.1GHz", f"srun --cpu-freq=high cat {CLOCK}")
    assert lab.output(job).startswith("3000000") and "setting-lost" in flag_codes(yielded)
    assert lab.hardware("n1", LIMIT) == "140000000"
    lab.configure()


def test_jobs_that_share_a_node_share_its_energy(lab):
    busy = lab.submit("-w n2 -n1", "until [ -e both ]; do sleep 0.05; done; burn 1; touch done")
    quiet = lab.submit("-w n2 -n1", "touch both; until [ -e done ]; do sleep 0.3; done")
    busy, quiet = lab.billed(busy, 1)[0], lab.billed(quiet, 1)[0]
    one, other = records(lab, busy)[0], records(lab, quiet)[0]
    ends_us = [own["start_boottime_us"] + 1e6 * own["time_s"] for own in (one, other)]
    start_us = min(one["start_boottime_us"], other["start_boottime_us"])
    both = {"node": "n2", "start_boottime_us": start_us, "time_s": (max(ends_us) - start_us) / 1e6}
    assert busy["job_energy_j"] + quiet["job_energy_j"] <= 1.005 * true_j(lab, both)
    assert busy["job_energy_j"] > quiet["job_energy_j"] > 0


def test_cancelled_timed_out_requeued_and_array_jobs_keep_their_records(lab):
    late, cancelled, again = (lab.submit(f"-w n{i} --exclusive -t 5", FOREVER) for i in (1, 2, 3))
    array = lab.submit("-w n4 --array=1-3", "exit $((SLURM_ARRAY_TASK_ID - 1))")
    for job in late, cancelled, again:
        lab.await_output(job, "up")
    lab.root(f"scontrol update job={late} EndTime=now+1; scancel {cancelled}")
    lab.root(f"scontrol requeue {again}")
    lab.await_state(again, "PENDING")
    lab.root(f"scontrol update job={again} StartTime=now+3")
    wait_until(lambda: lab.json(f"show {again}").get("attempt") == 2)
    lab.root(f"scancel {again}")

    assert lab.billed(cancelled, 1)[0]["state"] == "CANCELLED"
    assert "joulery: job" in lab.output(cancelled)
    attempts = lab.billed(again, 1, 2)
    assert [(own["attempt"], own["state"]) for own in attempts] == [
        (1, "REQUEUED"),
        (2, "CANCELLED"),
    ]
    lab.billed(array, 1, 3)
    for task in 1, 2, 3:
        assert lab.billed(f"{array}_{task}", 1)[0]["exit_status"] == task - 1
    assert lab.billed(late, 1)[0]["state"] == "TIMEOUT"


def test_records_wait_for_the_store_and_arrive_once(lab):
    store = lab.folder / "var/joulery-cluster/store/runs"
    lab.root("lab-service controller kill")
    job = lab.submit("-N2 -w n[1-2] --wait --energy-tag=alone", "srun true")
    assert "on n1" in lab.output(job)
    lab.await_state(job, "COMPLETED")
    spool = lab.folder / "nodes/n2/var/joulery/spool"
    lab.root("cp -a /srv/nodes/n2/var/joulery/spool /tmp/spool")

    store.chmod(0)
    lab.configure()
    wait_until(lambda: "Permission denied" in lab.log("n2-agent"))
    store.chmod(0o700)
    summary = lab.billed(job, 2)[0]
    assert summary["tag"] == "alone" and summary["is_whole"]

    wait_until(lambda: not list(spool.glob("runs/*/*")))
    lab.root("cp -a /tmp/spool /srv/nodes/n2/var/joulery")
    lab.node("n2", "lab-service agent kill; lab-service agent start")
    wait_until(lambda: not list(spool.glob("runs/*/*")))
    assert lab.billed(job, 2) == [summary]


def test_a_job_outlives_its_daemon(lab):
    job = lab.submit("-w n1 --energy-freq=1.8GHz", "echo up; until [ -e back ]; do sleep 0.1; done")
    lab.await_output(job, "up")
    lab.node("n1", "lab-service jouleryd kill; lab-service jouleryd start")
    lab.user("touch back")
    summary = lab.billed(job, 1)[0]
    wait_until(lambda: len(records(lab, summary)) == 2)
    assert summary["state"] == "COMPLETED" and "sampling-gap" in flag_codes(lab.billed(job, 1)[0])
    assert lab.hardware("n1", CLOCK) == "3000000"


def test_a_node_without_a_daemon_runs_the_job_which_says_so(lab):
    lab.node("n2", "lab-service jouleryd stop")
    _, summary = lab.run("-N2 -w n[1-2]", "srun true")
    lab.node("n2", "lab-service jouleryd start")
    assert summary["state"] == "COMPLETED" and not summary["is_whole"]
    assert "no record has come from n2" in summary["flags"][0]["message"]
    assert "drain" not in lab.root("sinfo")


def test_a_killed_node_sends_its_part_after_it_boots(lab):
    job = lab.submit("-N2 -w n[3-4] --no-requeue", "echo up; srun sleep 600")
    lab.await_output(job, "up")
    lab.root("lab-suspend n4; until [ ! -e /srv/nodes/n4/pid ]; do sleep 0.02; done")
    lab.root("scontrol update nodename=n4 state=down reason=lost")
    wait_until(lambda: lab.json(f"acct --job {job}")["jobs"])
    assert "nodes-missing" in flag_codes(lab.json(f"show {job}"))
    lab.root("lab-resume n4")
    summary = lab.billed(job, 2)[0]
    assert flag_codes(summary) == {"incomplete"} and "went down" in summary["flags"][0]["message"]
    lab.root("scontrol update nodename=n4 state=resume", status=None)


def test_the_accounts_add_up_and_are_private(lab):
    job = lab.submit("--energy-tag==1+1", "true", user="user2")
    lab.billed(job, 1)
    own = json.loads(lab.user("joulery acct --json", user="user2"))
    assert [row["job_id"] for row in own["jobs"]] == [job] and "cluster" not in own
    assert json.loads(lab.user(f"joulery acct --job {job} --json"))["jobs"] == []
    assert "of yours" in lab.user(f"joulery show {job}", status=2)
    assert "only administrators" in lab.user("joulery acct --user user2", status=1)
    assert "only root" in lab.user("joulery power suspend n1", status=1)

    lab.await_idle()
    everything = lab.json("acct --price 0.5EUR/kWh --carbon 200g/kWh")
    jobs_j = sum(row["job_energy_j"] for row in everything["jobs"])
    for by in "user", "account", "tag", "node":
        groups = lab.json(f"acct --by {by}")["groups"]
        assert sum(group["energy_j"] for group in groups) == pytest.approx(jobs_j)
    cluster = everything["cluster"]
    parts_j = [cluster[part]["energy_j"] for part in ("jobs", "idle", "asleep", "gaps")]
    assert sum(parts_j) == pytest.approx(cluster["total"]["energy_j"])
    assert jobs_j + cluster["idle"]["energy_j"] == pytest.approx(cluster["metered_j"], rel=0.02)
    assert cluster["total"]["bill"]["cost"] == pytest.approx(sum(parts_j) / 3.6e6 * 0.5)

    rows = list(csv.DictReader(io.StringIO(lab.root("joulery acct --user user2 --csv"))))
    assert [(row["job_id"], row["tag"]) for row in rows] == [(job, "'=1+1")]
    assert lab.json("acct --until 2001-01-01")["jobs"] == []
    assert "cannot tell when" in lab.root("joulery acct --since 01/02/2027", status=2)

    lab.root("lab-as slurm joulery prune -d /var/lib/joulery-cluster/store --max-size 0 --yes")
    assert lab.json("acct")["total"]["energy_j"] == pytest.approx(jobs_j)
    assert "pruned" in lab.root(f"joulery show {job}", status=1)


def test_forged_and_replayed_messages_are_refused(lab):
    shutil.copy(ROOT / "tests/lab/forge.py", lab.folder / "bin")
    assert lab.root("python3 /srv/bin/forge.py").split() == "200 401 200 401 401 401 401".split()
    assert lab.user("python3 /srv/bin/forge.py report").split() == ["409"]


def test_doctor_names_each_missing_line(lab):
    assert "FAILS" not in lab.root("joulery doctor")
    lab.root("mv /etc/slurm/plugstack.conf /etc/slurm/job_submit.lua /tmp")
    findings = lab.root("joulery doctor", status=1)
    lab.root("mv /tmp/plugstack.conf /tmp/job_submit.lua /etc/slurm")
    assert "plugstack.conf: optional /srv/prefix/libexec/joulery/joulery-spank.so" in findings
    assert 'dofile("/srv/prefix/share/joulery/slurm/job_submit.lua")' in findings


def test_a_sensor_that_fails_during_a_job_is_flagged_and_named_by_doctor(lab):
    def control(commands):
        lab.root(f"echo '{commands}' > /srv/nodes/n1/machine/emulator/control")

    memory = "/sys/class/powercap/intel-rapl:0:0"
    job = lab.submit("--exclusive -w n1", "echo up; until [ -e go ]; do sleep 0.05; done")
    lab.await_output(job, "up")
    control(f"unload {memory}; fail intel-rapl:0:0; load {memory}")
    findings = "on n1, package-0/dram cannot be read"
    wait_until(lambda: findings in lab.root("joulery doctor", status=None))
    lab.user("touch go")
    (attempt,) = lab.billed(job, 1)
    lab.user("rm go")
    control("heal intel-rapl:0:0")
    assert "sensors-changed" in {flag["code"] for flag in attempt["flags"]}
    wait_until(lambda: "FAILS" not in lab.root("joulery doctor", status=None))
    (attempt,) = lab.billed(job, 1)
    assert attempt["exit_status"] == 0 and attempt["job_mean_power_w"] > 20


def test_idle_nodes_sleep_and_a_job_wakes_only_those_it_needs(lab):
    lab.configure("[sleep]\nidle-time = 1s\nexclude = n1")
    sleepers = {"n1": "idle", "n2": "asleep", "n3": "asleep", "n4": "asleep"}
    wait_until(lambda: lab.states() == sleepers)
    assert not (lab.folder / "nodes/n3/pid").exists()
    awake, woken = (lab.submit("--exclusive", FOREVER) for _ in range(2))
    lab.await_output(woken, "up")
    wait_until(lambda: sorted(lab.states().values()) == ["asleep", "asleep", "busy", "busy"])
    assert lab.field(awake, "NodeList") == "n1"

    lab.configure()
    lab.root(f"scancel {awake} {woken}; joulery power resume n[2-4]")
    lab.await_idle()
    events = [(event["action"], event["who"]) for event in lab.json("power history n4")["history"]]
    assert events[-4:] == [
        ("suspend", "joulery"),
        ("asleep", "slurm"),
        ("resume", "root"),
        ("awake", "slurm"),
    ]
    assert lab.json("acct")["cluster"]["asleep"]["energy_j"] > 0


def test_a_node_that_fails_to_wake_is_retried_and_then_reported(lab):
    lab.configure("[sleep]\nwake-retries = 1")
    lab.root(
        "sed -i s/ResumeTimeout=60/ResumeTimeout=2/ /etc/slurm/slurm.conf; scontrol reconfigure"
    )
    lab.await_idle()
    lab.root("touch /srv/nodes/n3/broken; joulery power suspend n3")
    wait_until(lambda: lab.states()["n3"] == "asleep")
    lab.root("joulery power resume n3")
    wait_until(lambda: lab.states()["n3"] == "failed to wake")
    actions = [event["action"] for event in lab.json("power history n3")["history"]]
    assert actions[-5:] == ["resume", "failed to wake", "resume", "failed to wake", "given up"]
    assert "n3 failed to wake 2 times" in lab.log("head-controller")

    lab.root(
        "sed -i s/ResumeTimeout=2/ResumeTimeout=60/ /etc/slurm/slurm.conf; scontrol reconfigure"
    )
    lab.root("rm /srv/nodes/n3/broken; joulery power resume n3")
    lab.await_idle()
