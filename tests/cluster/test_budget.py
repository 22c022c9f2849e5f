"""A power budget on a live Slurm, judged by the emulator's true power."""

import json
import re
import time

import pytest
from lab import ROOT, obstacle, running_lab
from waiting import wait_until

# Eight nodes draw 240 W idle and 1,200 W flat out, and can be held to 540 W.
MEMORY_W = 10
BUSY = "echo up; srun lab-work"
# Given a file `finish`, jacobi's next start ends a little after its checkpoint.
SET_AN_END = (
    "[ -e finish ] && [ ! -e end ] && echo $(($(od -An -j4 -N4 -td4 ./*.checkpoint) + 20)) >end\n"
    "[ -e end ] && set 200 $(cat end)"
)
SCALING = {"form": "amdahl", "parallelism": 100}
SCALES = {"format": 1, "profiles": [{"app": "jacobi", "time_s": 60000, "scaling": SCALING}]}


@pytest.fixture(scope="module")
def cluster():
    if obstacle():
        pytest.skip(obstacle())
    with running_lab(8) as lab:
        yield lab


@pytest.fixture
def lab(cluster):
    yield from cluster.turn()


def hold(lab, budget_w):
    """Sets the budget, and returns the time by which every node was within it."""
    lab.root(f"joulery budget {budget_w}")

    def is_held():
        status = lab.json("budget")
        return max(status["granted_w"], status["fallback_w"]) <= budget_w

    wait_until(is_held)
    wait_until((lab.folder / "var/joulery-cluster/gate").exists)
    return time.monotonic()


def caps_w(lab):
    return {node["node"]: node.get("cap_w") for node in lab.json("power status")["nodes"]}


def limit_w(lab, node):
    path = "sys/class/powercap/intel-rapl:0/constraint_0_power_limit_uw"
    return int(lab.hardware(node, path)) / 1e6


def is_at_fallback(lab, node):
    stored = json.loads((lab.folder / f"nodes/{node}/var/joulery/grant.json").read_text())
    return limit_w(lab, node) + MEMORY_W <= stored["fallback_w"]


def test_a_budget_that_cannot_be_held_is_refused_with_the_arithmetic(lab):
    for budget in "400W", "08:00=900W,20:00=400W":
        refusal = lab.root(f"joulery budget {budget}", status=1)
        assert "400 W" in refusal and "lowest caps of 8 nodes add up to 5" in refusal
    assert "only root" in lab.user("joulery budget 1MW", status=1)
    assert lab.json("budget")["budget_w"] == 100000


def test_the_budget_holds_through_a_cut_and_every_fault(lab):
    began_s = hold(lab, 800)
    sizes = "-N2", "-N1-3", "-N1", "-N2"
    jobs = [
        lab.submit(f"{size} --exclusive --ntasks-per-node=1 -t 30 --no-requeue", BUSY)
        for size in sizes
    ]
    wait_until(lambda: lab.json("budget")["power_w"] > 770)
    for job in jobs:
        lab.await_output(job, "up")
    jobs.append(lab.submit("-N3 --ntasks-per-node=1 -t 30", BUSY))
    wait_until(lambda: lab.json("budget")["waiting_jobs"] == 1)
    assert "waits for" in lab.user(f"joulery budget --explain {jobs[-1]}")
    assert "is planned at" in lab.user(f"joulery budget --explain {jobs[0]}")
    wait_until(lambda: lab.json("budget")["power_w"] > 770 and time.monotonic() > began_s + 3)

    cut_s = time.monotonic()
    held_s = hold(lab, 620)
    wait_until(lambda: lab.json("budget")["power_w"] > 600)
    assert int(lab.field(jobs[0], "TimeLimit").split(":")[-2]) != 30

    # A node that is cut off goes to its fallback, and is charged that.
    lab.root("ip link set n1 down")
    wait_until(lambda: lab.states()["n1"] == "silent")
    wait_until(lambda: is_at_fallback(lab, "n1"))
    assert lab.json("power status")["nodes"][0]["charged_w"] >= limit_w(lab, "n1") + MEMORY_W
    wait_until(lambda: lab.json("budget")["granted_w"] <= 620)
    lab.root("ip link set n1 up")
    wait_until(lambda: lab.states()["n1"] == "busy")

    lab.root("lab-suspend n2")
    wait_until(lambda: lab.states()["n2"] != "busy")

    # Without the controller, the queue starts by itself, at the fallbacks.
    lab.root(f"lab-service controller kill; scancel {jobs[1]} {jobs[2]} {jobs[3]}")
    lab.await_output(jobs[-1], "up")
    lab.root("lab-service controller start")
    wait_until(
        lambda: "is planned at" in lab.root(f"joulery budget --explain {jobs[-1]}", status=None)
    )
    wait_until(lambda: lab.json("budget")["granted_w"] <= 620)
    wait_until(lambda: max(filter(None, caps_w(lab).values())) > 85)

    # The fallback outlasts a reboot with no controller.
    lab.root("lab-service controller kill; lab-resume n2")
    wait_until(lambda: is_at_fallback(lab, "n2"))
    ended_s = time.monotonic()
    lab.root("lab-service controller start")

    assert 770 < lab.peak_w(began_s, cut_s) <= 800
    assert 600 < lab.peak_w(held_s, ended_s) <= 620


def test_a_late_reading_does_not_raise_a_nodes_floor(lab):
    """The memory draws a steady 10 W, but a counter that is read 0.3 s late seems to show 40."""
    hold(lab, 800)
    job = lab.submit("-w n1 --exclusive", BUSY)
    lab.await_output(job, "up")
    late = "hang intel-rapl:0:0 0.4; await intel-rapl:0:0 3"
    lab.root(f"for i in 1 2 3 4 5; do echo '{late}' >/srv/nodes/n1/machine/emulator/control; done")
    assert lab.json("budget")["floor_w"] <= 8 * 68


def test_unused_watts_move_to_the_node_that_is_held_back(lab):
    hold(lab, 560)
    job = lab.submit("-N7 --ntasks-per-node=1 -w n[1-7] -t 30", "exec lab-work")

    def has_moved():
        first_w, *others_w = (cap_w or 0 for cap_w in caps_w(lab).values())
        return first_w > 100 and all(60 < cap_w < 73 for cap_w in others_w[:6])

    wait_until(has_moved)

    # A limit that stayed stretched could be over its partition's, and the job would never restart.
    wait_until(lambda: lab.field(job, "TimeLimit") != "30:00")
    lab.root(f"scontrol requeue {job}")
    wait_until(lambda: lab.field(job, "TimeLimit") == "30:00")


def test_slurms_own_conditions_still_hold(lab):
    hold(lab, 700)
    first = lab.submit("-N2", "until [ -e go ]; do sleep 0.1; done")
    after = lab.submit(f"-N2 --dependency=afterok:{first}", "true")
    later = lab.submit("-N2 --begin=now+1hour", "true")
    held = lab.submit("-N2 --hold", "true")
    lab.run("-N2", "true", 2)
    for job, cause in (after, "depends"), (later, "begin time"), (held, "held"):
        assert cause in lab.user(f"joulery budget --explain {job}")
    lab.user(f"scontrol update job={after} StartTime=now", status=1)
    lab.user("touch go")
    lab.await_state(after, "COMPLETED")
    lab.root("joulery budget --reset")
    wait_until(lambda: "size=0" in lab.field(later, "admin_comment"))
    assert int(lab.field(later, "EligibleTime")) > time.time() + 3000
    wait_until(lambda: {limit_w(lab, node) for node in lab.nodes} == {140})


def test_a_size_that_slurm_cannot_give_does_not_strand_a_job(lab):
    hold(lab, 1100)
    assert len(lab.run("-N1-4 -n6", "srun true", 3)[1]["nodes"]) == 3
    job = lab.submit("-N1-4 -n4 --mem-per-cpu=1 -w n[1-2]", "srun true")
    lab.await_state(job, "COMPLETED")


def test_reservations_partitions_and_deadlines_strand_no_job(lab):
    hold(lab, 1100)
    lab.root("scontrol create partitionname=narrow nodes=n[1-8] minnodes=2 maxnodes=3")
    moldable = "-p narrow -N1-8 --ntasks-per-node=1 --energy-tag=narrow"
    for _ in "the first run", "one that it has taught":
        job = lab.submit(moldable, "true")
        lab.await_state(job, "COMPLETED")
        assert re.search("size=[23]", lab.field(job, "admin_comment"))
        lab.billed(job, int(lab.field(job, "NumNodes")))
    lab.root("scontrol delete partitionname=narrow")

    lab.root("scontrol create res=all start=now duration=9 flags=ignore_jobs user=user1 nodes=ALL")
    late = lab.submit("-N2 -t1 --deadline=now+1hour", "true")
    lab.run("-N4 --reservation=all", "true", 4)
    wait_until(lambda: "size=0" in lab.field(late, "admin_comment"))
    lab.root("scontrol delete reservation=all")


def test_a_job_wakes_every_node_under_a_budget_that_has_room_for_few_boots(lab):
    hold(lab, 570)
    lab.root("joulery power suspend n[1-8]")
    wait_until(lambda: lab.json("budget")["granted_w"] == 8 * 6)
    lab.submit("-N8", "true")
    wait_until(lambda: all(caps_w(lab).values()))
    events = lab.root("joulery power history n8").split()
    assert events.count("awake") <= 1


def test_jacobi_is_shrunk_and_grown_with_the_same_answer(lab):
    (lab.folder / "etc/joulery/profiles.json").write_text(json.dumps(SCALES))
    lab.configure("[budget]\nprofiles = /etc/joulery/profiles.json\nresize-interval = 1s")
    # Every size has a clear best here. At 1,100 W, 7 and 8 nodes tie, and so do 2 and 3.
    hold(lab, 1190)
    (lab.folder / "home/user1/job.sh").write_text(
        (lab.folder / "bin/jacobi.sh").read_text().replace("\nsrun", f"\n{SET_AN_END}\nsrun")
    )
    job = lab.submit("-t 600 --energy-malleable=1s job.sh 200 1000000000")
    lab.await_output(job, "iteration 0 on 8 ranks")
    urgent = lab.submit("-N5 --exclusive -t 1", "echo up; until [ -e yield ]; do sleep 0.1; done")
    lab.await_output(urgent, "up")
    lab.await_output(job, "on 3 ranks")
    lab.user("touch finish yield")
    lab.await_output(job, "checksum")

    starts = re.findall(r"iteration (\d+) on (\d+) ranks", lab.output(job))
    iterations, sizes = ([int(start[i]) for start in starts] for i in (0, 1))
    assert sizes[-1] > 3 and iterations == sorted(set(iterations))
    alone = lab.user("jacobi 200 $(cat end) plate")
    assert alone.splitlines()[-1] in lab.output(job)
    assert [len(own["nodes"]) for own in lab.billed(job, sizes[-1], len(sizes))] == sizes


def test_a_rack_keeps_to_its_own_budget(lab):
    lab.root("joulery budget off")
    lab.configure("[rack a]\nnodes = n[1-2]\npower = 180W")
    wait_until(lambda: 0 < lab.json("budget")["racks"][0]["granted_w"] <= 180)
    began_s = time.monotonic()
    lab.submit("-N3 -w n[1-3] --ntasks-per-node=1", BUSY)
    wait_until(lambda: lab.json("budget")["power_w"] > 470)
    ended_s = time.monotonic() + 1
    wait_until(lambda: time.monotonic() > ended_s)
    assert 160 < lab.peak_w(began_s, ended_s, ["n1", "n2"]) <= 180
    fetch = (
        "import urllib.request as u; print(u.urlopen('http://head:8791/metrics').read().decode())"
    )
    metrics = lab.root(f'python3 -c "{fetch}"')
    assert 'joulery_cluster_budget_watts{rack="a"} 180\n' in metrics
    assert 'joulery_cluster_nodes{state="busy"} 3\n' in metrics


def test_advisory_mode_only_logs(lab):
    lab.configure("[budget]\nadvisory = yes")
    lab.root("joulery budget 600W")
    wait_until(lambda: {limit_w(lab, node) for node in lab.nodes} == {140})
    wait_until(lambda: not (lab.folder / "var/joulery-cluster/gate").exists())
    job = lab.submit("-N8 --ntasks-per-node=1 -t 30", BUSY)
    wait_until(lambda: f"advisory: would cap job {job} on 8 nodes at" in lab.log("head-controller"))
    wait_until(lambda: lab.json("budget")["power_w"] > 700)
    assert (lab.field(job, "TimeLimit"), lab.field(job, "admin_comment")) == ("30:00", "(null)")


def test_nodes_of_mixed_types_keep_to_the_budget():
    if obstacle():
        pytest.skip(obstacle())
    with running_lab(3, JOULERY_LAB_TYPES=str(ROOT / "tests/lab/types")) as lab:
        began_s = hold(lab, 600)
        lab.submit("-N3 --ntasks-per-node=1", BUSY)
        wait_until(lambda: lab.json("budget")["power_w"] > 570)
        ended_s = time.monotonic() + 1
        wait_until(lambda: time.monotonic() > ended_s)
        assert 500 < lab.peak_w(began_s, ended_s) <= 600
        gpu, locked, large = lab.json("power status")["nodes"]
        assert locked["charged_w"] == pytest.approx(locked["peak_w"], rel=0.03)
        assert gpu["peak_w"] > large["peak_w"] > locked["peak_w"]
        assert "a job on n2 is charged" in lab.root("joulery doctor", status=1)
