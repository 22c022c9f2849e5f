"""Driving scripts/lab: a real Slurm with emulated nodes."""

import json
import os
import shlex
import shutil
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

from waiting import wait_until

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("JOULERY_BUILD", ROOT / "build")).resolve()
STEPS_PER_S = 50
ENDED = ("COMPLETED", "FAILED", "CANCELLED", "TIMEOUT", "NODE_FAIL")


def obstacle():
    """Why the lab cannot run here, or None."""
    if os.geteuid() != 0 or not os.path.exists("/dev/fuse"):
        return "the lab needs root and /dev/fuse"
    if subprocess.run(["unshare", "--mount", "--net", "--pid", "--fork", "true"]).returncode:
        return "the lab needs namespaces"
    if not (BUILD / "libexec/joulery/joulery-spank.so").exists() or not shutil.which("slurmctld"):
        return "the lab needs Slurm and its headers"
    return None


class Lab:
    def __init__(self, folder, n):
        self.folder = folder
        self.nodes = [f"n{i + 1}" for i in range(n)]
        self.env = {**os.environ, "JOULERY_LAB": str(folder), "JOULERY_BUILD": str(BUILD)}

    def call(self, *words, status=0, user="user1"):
        """Runs scripts/lab, and returns both of its streams."""
        result = subprocess.run(
            [ROOT / "scripts/lab", *map(str, words)],
            env={**self.env, "JOULERY_LAB_USER": user},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=180,
        )
        assert status in (None, result.returncode), result.stdout + result.stderr
        return result.stdout if result.returncode == 0 else result.stdout + result.stderr

    def root(self, line, **options):
        return self.call("root", "sh", "-c", line, **options)

    def user(self, line, **options):
        return self.call("user", "sh", "-c", line, **options)

    def node(self, name, line, **options):
        return self.call("node", name, "sh", "-c", line, **options)

    def json(self, arguments):
        return json.loads(self.root(f"joulery {arguments} --json"))

    def submit(self, options, script=None, **more):
        wrap = f"--wrap {shlex.quote(script)}" if script else ""
        return self.user(f"sbatch --parsable {options} {wrap}", **more).strip()

    def field(self, job, name):
        return self.root(f"SLURM_TIME_FORMAT=%s squeue -h -t all -j {job} -O {name}:").strip()

    def await_state(self, job, *states):
        wait_until(lambda: self.field(job, "State") in states)

    def await_output(self, job, text):
        wait_until(lambda: text in self.output(job))

    def output(self, job):
        path = self.folder / f"home/user1/slurm-{job}.out"
        return path.read_text() if path.exists() else ""

    def billed(self, job, n_nodes, n_attempts=1):
        """The job's attempts, once they have ended and so many nodes' records have arrived."""

        def attempts():
            found = self.json(f"acct --job {job}")["jobs"]
            is_whole = len(found) == n_attempts and len(found[-1]["nodes"]) == n_nodes
            return is_whole and found[-1].get("state") in ENDED and found

        return wait_until(attempts)

    def run(self, options, script, n_nodes=1):
        job = self.submit(options, script)
        return job, self.billed(job, n_nodes)[0]

    def states(self):
        return {node["node"]: node["state"] for node in self.json("power status")["nodes"]}

    def await_idle(self):
        def is_idle():
            status = self.root("joulery power status; sinfo -h -t idle -o %D,%T", status=None)
            return (
                status.count(" idle ") == len(self.nodes) and f"{len(self.nodes)},idle\n" in status
            )

        wait_until(is_idle)

    def configure(self, text=""):
        """Restarts the controller with more in its configuration."""
        base = (self.folder / "joulery.conf").read_text()
        (self.folder / "etc/joulery/joulery.conf").write_text(f"{base}\n{text}\n")
        self.root("lab-service controller stop; lab-service controller start")
        wait_until(lambda: "NODE" in self.root("joulery power status", status=None))

    def hardware(self, node, path):
        return self.root(f"cat /srv/nodes/{node}/machine/{path}").strip()

    def history(self, node):
        """A node's true energy at each step of the monotonic clock."""
        rows = (line.split() for line in self.hardware(node, "emulator/history").splitlines())
        return {int(step): float(energy) for step, energy in rows}

    def peak_w(self, from_s, to_s, nodes=None):
        """The nodes' highest true power together, over any one second between two times."""
        histories = [self.history(node) for node in nodes or self.nodes]
        steps = range(int(from_s * STEPS_PER_S) + 1, int((to_s - 1) * STEPS_PER_S))
        return max(sum(own[step + STEPS_PER_S] - own[step] for own in histories) for step in steps)

    def describe(self):
        """Prints what a failed test's report should show."""
        look = "joulery power; joulery budget; sinfo; squeue; tail /srv/log/head-controller.log"
        print(self.root(look, status=None))

    def turn(self):
        """The body of a fixture that gives one test the idle lab, and clears up after it."""
        self.await_idle()
        yield self
        self.describe()
        self.root("scancel --user user1; scancel --user user2")

    def log(self, name):
        return (self.folder / "log" / f"{name}.log").read_text()


@contextmanager
def running_lab(n, **env):
    with tempfile.TemporaryDirectory(dir="/var/tmp") as parent:
        lab = Lab(Path(parent, "lab"), n)
        lab.env.update(env)
        try:
            lab.call("up", n)
            yield lab
        finally:
            lab.call("down")
        assert not lab.folder.exists()
