"""The portal's sandbox, from its unit, in the cgroups that systemd delegates to it."""

import json
import re
import shlex

import pytest
from portal import Client
from waiting import wait_until

pytest_plugins = ["guest"]

CGROUP = "/sys/fs/cgroup/system.slice/joulery-portal.service"
GLUTTON = "dd if=/dev/zero of=/dev/null bs=300M count=1000"
SETTINGS = """
[portal]
memory = 100MB
processes = 20
time = 600s
compile-time = 600s
"""


class Student(Client):
    """Talks to the portal with the guest's curl."""

    def __call__(self, method, path, body=None):
        options = [f"-H{name}: {value}" for name, value in self.headers.items()]
        options += ["-d", json.dumps(body)] if body else []
        options += ["-HContent-Type: application/json", f"127.0.0.1:8790/api/{path}"]
        return self.portal.json(f"curl -sS --fail-with-body -X {method} {shlex.join(options)}")


@pytest.fixture
def student(node, request):
    node.load("rapl")
    node.configure(f"{SETTINGS}queue = {getattr(request, 'param', 'local')}")
    node("systemctl stop joulery-portal; rm -rf /var/lib/joulery-portal")
    node.start("jouleryd joulery-agent joulery-portal")
    wait_until(lambda: node("curl -s 127.0.0.1:8790/api/server", status=None))
    add = "joulery accounts add ann --data /var/lib/joulery-portal --json"
    [account] = node.json(f"runuser -u joulery-portal -- {add}")["accounts"]
    login = {"name": "ann", "password": account["password"]}
    return Student(node, Student(node)("POST", "session", login)["token"])


def test_a_submission_is_compiled_measured_and_confined(student, node):
    source = '#include <stdio.h>\n#include <unistd.h>\nint main() { sleep(2); puts("42"); }'
    job = student.run(source, "c")
    assert (job["outcome"], job["stdout"]) == ("ok", "42\n")
    assert job["summary"]["components"]["cpu"]["basis"] == "measured"

    job = student.run("grep CapEff /proc/self/status; ls /var/lib/joulery-portal /run/joulery")
    assert job["stdout"].split() == ["CapEff:", "0" * 16]
    assert job["stderr"].count("No such file") == 2


def test_the_cgroup_holds_a_submission_to_its_limits_and_goes_with_it(student, node):
    server = node.property("joulery-portal", "MainPID")
    job = student.occupy()
    limits = node.numbers(
        *(f"{CGROUP}/joulery-sandbox-*/{name}.max" for name in ("memory", "pids"))
    )
    assert limits == [pytest.approx(100e6, abs=4096), 20]
    assert student.cancel(job)["outcome"] == "cancelled"

    assert student.run(GLUTTON)["outcome"] == "memory-limit"
    assert re.search(r"^oom_kill [1-9]", node(f"cat {CGROUP}/memory.events"), re.M)

    forks = student.run("for n in $(seq 60); do sleep 600 & echo $n; done")
    assert 10 < len(forks["stdout"].split()) < 20

    assert node.property("joulery-portal", "MainPID") == server
    wait_until(lambda: "sandbox" not in node(f"ls {CGROUP}"))


def test_a_killed_server_comes_back_without_its_submissions_processes(student, node):
    job = student.occupy()
    node("systemctl kill --kill-whom=main --signal=KILL joulery-portal")
    wait_until(lambda: node.property("joulery-portal", "NRestarts") == "1")
    wait_until(lambda: node("curl -s 127.0.0.1:8790/api/server", status=None))
    assert student.get(f"jobs/{job}")["outcome"] == "interrupted"
    assert node("pgrep -x -u joulery-portal sleep", status=None) == ""
    assert student.run("echo again")["stdout"] == "again\n"


@pytest.mark.parametrize("student", ["slurm"], indirect=True)
def test_under_slurm_a_submission_is_measured_and_limited_in_the_jobs_cgroup(student):
    job = student.run("sleep 2; echo 42")
    assert (job["outcome"], job["stdout"]) == ("ok", "42\n")
    assert job["summary"]["components"]["cpu"]["basis"] == "measured"
    assert student.run(GLUTTON)["outcome"] == "memory-limit"
