"""The portal with a real Slurm as its queue, run by an ordinary user of the lab."""

import ctypes
import os
import signal
import subprocess
from pathlib import Path

import pytest
from lab import ROOT, obstacle, running_lab
from portal import TOKEN

CLONE_NEWNET = 0x40000000


def enter_network(namespace):
    assert ctypes.CDLL(None).setns(namespace.fileno(), CLONE_NEWNET) == 0


@pytest.fixture
def lab():
    """The test itself moves into the network of the head node."""
    if obstacle():
        pytest.skip(obstacle())
    with running_lab(2) as lab, open("/proc/self/ns/net") as own:
        with open(f"/proc/{int((lab.folder / 'head.pid').read_text())}/ns/net") as head:
            enter_network(head)
        yield lab
        enter_network(own)


def serve(lab, portal, settings=""):
    """Returns the server's process id."""
    (lab.folder / "home/user1/portal.conf").write_text(f"[portal]\nqueue = slurm\n{settings}")
    variables = [f"JOULERY_TOKEN={TOKEN}", "JOULERY_CONFIG=portal.conf"]
    # Filters from a user's profile must not hide the portal's jobs from it.
    variables += ["SQUEUE_USERS=root", "SCANCEL_USER=root"]
    command = [ROOT / "scripts/lab", "user", "env", *variables, "joulery", "serve", "--listen=0"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    portal.adopt(subprocess.Popen(command, env=lab.env, **pipes))
    return int(Path(f"/proc/{portal.process.pid}/task/{portal.process.pid}/children").read_text())


def test_jobs_get_whole_nodes_and_outlive_the_server(portal, lab):
    server = serve(lab, portal)
    owner = portal.owner
    job = owner.run("sleep 0.5; id -u; ls -A /home /srv; grep -c : /proc/net/dev", repeats=2)
    assert job["stdout"].split() == ["1000", "1"], job.get("message")
    assert job["summary"]["nodes"][0] in lab.nodes and job["summary"]["job_id"]
    assert job["summary"]["components"]["cpu"]["basis"] != "estimated"
    assert owner.get(f"report?jobs={job['id']}")["sections"]

    first, second = owner.occupy(), owner.occupy()
    assert lab.root("squeue -h -o %C,%h").split() == ["2,NO"] * 2
    pending, last = owner.submit("echo never"), owner.submit("echo last")
    assert owner.wait(pending, lambda job: job.get("stage") == "scheduled")["state"] == "queued"
    assert owner.cancel(pending)["outcome"] == "cancelled"

    os.kill(server, signal.SIGKILL)
    portal.process.communicate()
    server = serve(lab, portal, "slurm-options = --partition=none")
    assert owner.get(f"jobs/{first}")["state"] == "running"
    assert [owner.cancel(job)["outcome"] for job in (first, second)] == ["cancelled"] * 2
    assert owner.wait(last)["stdout"] == "last\n"
    assert "partition" in owner.run("true")["message"]
    os.kill(server, signal.SIGTERM)
