"""What submitted code can see and use. Every program here is bounded even without a sandbox."""

import os
import pwd
import shutil
import tempfile
from pathlib import Path

import pytest

GLUTTON = """
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
char *volatile kept;
int main() { memset(kept = malloc(300 << 20), 1, 300 << 20); sleep(30); }
"""

FORKER = """
#include <stdio.h>
#include <unistd.h>
int main() {
    int n = 0;
    for (int i = 0, pid; i < 60 && (pid = fork()) >= 0; i++, n++)
        if (pid == 0) { sleep(30); _exit(0); }
    printf("%d", n);
}
"""

NETWORK = """
import socket
print(*[name for _, name in socket.if_nameindex()])
print(socket.socket().connect_ex(("127.0.0.1", %d)) != 0)
try:
    socket.socket(socket.AF_VSOCK)
except OSError as error:
    print(error.strerror)
"""


@pytest.fixture(params=["this user", "an ordinary user"])
def start(request, portal, joulery):
    """Root has cgroups and gives the sandbox to nobody. An ordinary user has neither."""
    options = {}
    with tempfile.TemporaryDirectory() as home:
        os.chmod(home, 0o755)
        portal.data = Path(home, "portal")
        if request.param == "an ordinary user":
            if os.geteuid() != 0:
                pytest.skip("this user is an ordinary one")
            build = joulery.path.parent.parent
            programs = [
                f"libexec/joulery/joulery-{name}" for name in ("serve", "runner", "sandbox-init")
            ]
            for name in ["bin/joulery", *programs]:
                Path(home, name).parent.mkdir(parents=True, exist_ok=True)
                shutil.copy(build / name, Path(home, name))
            shutil.copytree(build / "share/joulery/portal", Path(home, "share/joulery/portal"))
            user = pwd.getpwnam("daemon")
            os.chown(home, user.pw_uid, user.pw_gid)
            joulery.folder, joulery.path = Path(home), Path(home, "bin/joulery")
            options = {"user": user.pw_uid, "group": user.pw_gid, "extra_groups": []}

        def start(**settings):
            portal.configure(**settings)
            return portal.start(env={"SECRET": "x"}, **options).owner

        yield start
        portal.stop()


def test_it_has_no_privileges_and_sees_nothing_of_the_server(start, portal):
    owner = start(folders=f"{portal.data.parent}")
    owner.run("echo left >/tmp/behind; echo left >/dev/shm/behind")
    job = owner.run(
        f"""
        id -u; grep -E 'CapEff|NoNewPrivs' /proc/self/status | cut -f2
        for path in /usr/x /x /etc/x /dev/x /joulery/run; do touch $path && echo wrote $path; done
        cat {portal.data}/portal.sqlite /etc/shadow /tmp/behind /dev/shm/behind
        find {portal.data} -type f; ls -A /home /root /run /var/log /sys/class /proc/1/fd/
        env | grep -E 'SECRET|JOULERY'
        unshare -U true && echo nested
        kill -9 1; cat /proc/1/comm
        """
    )
    assert job["stdout"].split() == ["1000", "0" * 16, "1", "init"]


def test_seen_from_outside_it_is_not_root(portal):
    portal.start().owner.occupy()
    family = [portal.process.pid]
    for pid in family:
        for children in Path(f"/proc/{pid}/task").glob("*/children"):
            family += map(int, children.read_text().split())
    [init] = [pid for pid in family if Path(f"/proc/{pid}/comm").read_text() == "init\n"]
    uid = os.geteuid() or pwd.getpwnam("nobody").pw_uid
    assert f"Uid:\t{uid}\t{uid}\t{uid}" in Path(f"/proc/{init}/status").read_text()


def test_the_compiler_is_in_it_too(start, portal):
    job = start().run(f'#include "{portal.data}/server.lock"\nint main() {{}}', "c")
    assert job["outcome"] == "compile-error" and "No such file" in job["stderr"]


def test_no_network(start, portal):
    owner = start()
    lines = owner.run(NETWORK % portal.port, "python")["stdout"].splitlines()
    assert "lo" in lines[0] and "eth" not in lines[0]
    assert lines[1:] == ["True", "Address family not supported by protocol"]


def test_time(start):
    job = start(time="0.3s").run("trap '' TERM; setsid sleep 30 & sleep 30")
    assert job["outcome"] == "time-limit" and "300 ms" in job["message"]


def test_compile_time(portal):
    portal.configure("[language slow]\nfile = a\ncompile = sleep 30\nrun = true", compile_time=0.2)
    job = portal.start().owner.run("", "slow")
    assert job["outcome"] == "time-limit" and "compiler" in job["message"]


def test_memory(start):
    job = start(memory="100MB").run(GLUTTON, "c")
    assert job["outcome"] == "memory-limit" and "100 MB" in job["message"]


def test_processes(start):
    assert 10 < int(start(processes=20).run(FORKER, "c")["stdout"]) < 20


def test_disk(start):
    job = start(disk="1MB").run(
        "for n in 1 2 3; do for folder in . /dev/shm; do head -c 900000 /dev/zero >$folder/$n; "
        "done; done; cat ? | wc -c; cat /dev/shm/? | wc -c"
    )
    assert "No space left" in job["stderr"]
    assert [900000 <= int(size) < 1100000 for size in job["stdout"].split()] == [True, True]


def test_output(start):
    job = start(output="10kB").run("yes | head -c 1000000; sleep 30")
    assert job["outcome"] == "output-limit" and len(job["stdout"]) == 10000


@pytest.mark.parametrize("bwrap", [None, "#!/bin/sh\necho 'no user namespaces' >&2; exit 1"])
def test_without_a_sandbox_nothing_runs_and_it_says_why(portal, joulery, bwrap):
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o755)
        if bwrap:
            Path(folder, "bwrap").write_text(bwrap)
            Path(folder, "bwrap").chmod(0o755)
        owner = portal.start(env={"PATH": folder}).owner
    cause = "no user namespaces" if bwrap else "install bubblewrap"
    assert cause in portal.greeting and cause in owner.get("session")["obstacle"]
    assert cause in owner("POST", "jobs", {"language": "c", "source": ""}, status=503)["error"]


def test_a_class_is_not_served_without_cgroups(start, portal):
    start()
    if "no cgroup" not in portal.greeting:
        assert portal.user("ann").run("true")["state"] == "done"
        return
    portal.stop()
    owner = start(proxy_header="X-User")
    assert "cgroup" in owner("POST", "jobs", {"language": "c", "source": ""}, status=503)["error"]
