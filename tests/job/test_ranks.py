"""Ranks share their node's meter, and the nodes of a launch make one run."""

import json
import os
import shutil
import signal
import subprocess

import pytest

from conftest import flag_codes, wait_until

# Each rank waits until all have started, as the ranks of an MPI program do.
BARRIER = 'touch up.$$; until test $(ls up.* | wc -l) -ge "$0"; do sleep 0.02; done'


def slurm_rank(rank, size, node, nodes="n[1-2]", step=0):
    return {
        "SLURM_JOB_ID": 41,
        "SLURM_STEP_ID": step,
        "SLURM_PROCID": rank,
        "SLURM_STEP_NUM_TASKS": size,
        "SLURM_STEP_NODELIST": nodes,
        "SLURMD_NODENAME": node,
        "SLURM_CLUSTER_NAME": os.environ["PYTEST_CURRENT_TEST"] + str(os.getpid()),
    }


def launch(joulery, ranks, *command):
    """Starts a `joulery run` for each rank, and returns what they printed."""
    processes = [joulery.start("run", *command, env=rank) for rank in ranks]
    return "".join(process.communicate(timeout=120)[1] for process in processes)


def records(joulery):
    return [json.loads(path.read_text()) for path in joulery.store.glob("runs/*/*/n*.json")]


def test_four_ranks_on_two_nodes_make_one_run_with_two_meters(joulery):
    ranks = [slurm_rank(rank, 4, f"n{rank // 2 + 1}") for rank in range(4)]
    printed = launch(joulery, ranks, "--export-json", "out.json", "sh", "-c", BARRIER, 4)
    (summary,) = joulery.json("list")["runs"]
    assert printed.count("EDP") == 1
    assert (
        summary == joulery.json("show", 41) == json.loads((joulery.folder / "out.json").read_text())
    )
    assert summary["nodes"] == ["n1", "n2"] and summary["complete"]
    assert sorted(sorted(record["launch"]["ranks"]) for record in records(joulery)) == [
        [0, 1],
        [2, 3],
    ]
    assert summary["energy_j"] == pytest.approx(
        sum(r["energy_j"] for r in records(joulery)), abs=1e-4
    )
    assert "nodes-missing" not in flag_codes(summary)


def test_a_node_that_nobody_measured_is_named(joulery):
    launch(joulery, [slurm_rank(0, 3, "n1", "n[1-3]")], "true")
    (flag,) = [f for f in joulery.json("show")["flags"] if f["code"] == "nodes-missing"]
    assert "n[2-3]" in flag["message"]


def test_a_late_rank_joins_the_same_run(joulery):
    launch(joulery, [slurm_rank(1, 2, "n1", "n1")], "true")
    launch(joulery, [slurm_rank(0, 2, "n1", "n1")], "true")
    (summary,) = joulery.json("list")["runs"]
    assert summary["nodes"] == ["n1"] and len(records(joulery)) == 2


def test_each_step_and_each_next_command_is_a_run_of_its_own(joulery):
    for step in 0, 0, 1:
        launch(joulery, [slurm_rank(1, 2, "n1", "n1", step)], "true")
    assert len(joulery.json("list")["runs"]) == 3


def test_a_rank_that_fails_leaves_at_once_and_killed_ranks_still_finish_the_run(joulery):
    other = joulery.start(
        "run",
        "sh",
        "-c",
        "echo up; exec sleep 60",
        env=slurm_rank(1, 2, "n1", "n1"),
        start_new_session=True,
    )
    other.stdout.readline()
    joulery("run", "sh", "-c", "exit 5", env=slurm_rank(0, 2, "n1", "n1"), status=5)
    os.killpg(other.pid, signal.SIGKILL)
    other.communicate()
    wait_until(lambda: [record for record in records(joulery) if record["complete"]])
    assert joulery.json("show")["exit_status"] == 5


def test_an_unwritable_store_still_gives_a_summary(joulery):
    ranks = [slurm_rank(rank, 2, "n1", "n1") for rank in range(2)]
    printed = launch(joulery, ranks, "-d", "/dev/null/store", "sh", "-c", BARRIER, 2)
    assert printed.count("EDP") == 1 and "not kept" in printed


@pytest.mark.parametrize(
    "arguments, env, named",
    [
        (["-n", "4", "--host", "a:2,b.example:2", "app"], {}, "a,b"),
        (["--hostfile", "hosts", "app"], {}, "c[1-2]"),
        (["app", "--host", "database"], {"SLURM_JOB_NODELIST": "n[1-3]"}, "n[2-3]"),
        (["app", "--host", "database"], {}, None),
        (["--host", "localhost:2,n1", "app"], {}, None),
    ],
)
def test_a_launcher_that_reaches_other_nodes_is_flagged(joulery, arguments, env, named):
    (joulery.folder / "hosts").write_text("# the cluster\nc1 slots=4\n\nc2:4\n")
    (joulery.folder / "mpirun").symlink_to(shutil.which("true"))
    summary = joulery.run("./mpirun", *arguments, env={"SLURMD_NODENAME": "n1", **env})
    messages = [flag["message"] for flag in summary["flags"] if flag["code"] == "nodes-missing"]
    assert [f"reach {named}," in message for message in messages] == ([True] if named else [])


@pytest.mark.skipif(not shutil.which("mpirun.openmpi"), reason="Open MPI is not installed")
def test_under_a_real_mpirun(joulery):
    command = ["mpirun.openmpi", "--allow-run-as-root", "--oversubscribe", "-n", "4"]
    command += [joulery.path, "run", "sh", "-c", BARRIER, "4"]
    subprocess.run(command, env=joulery.env, cwd=joulery.folder, check=True, capture_output=True)
    (record,) = [json.loads(path.read_text()) for path in joulery.store.glob("runs/*/*/*.json")]
    assert sorted(record["launch"]["ranks"]) == [0, 1, 2, 3]
    assert "nodes-missing" not in flag_codes(joulery.json("show"))
