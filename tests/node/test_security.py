"""One test for each property that docs/security.md claims of jouleryd."""

import json
import os
import random
import subprocess
from pathlib import Path

import pytest

import daemons
from conftest import flag_codes
from daemons import JOULERYD, POLICY, ZONE, connect, hold, knobs, peer_pid, request

# Everything in /proc is made up, so that a test can say which cgroup the client is in.
JOB = "/system.slice/slurmstepd.scope/job_7"
ENTER = 'mkdir "$0/proc/$$"; echo "0::$1/step_0" > "$0/proc/$$/cgroup"; shift; exec "$@"'


@pytest.fixture
def plain(joulery, tmp_path):
    """A machine of plain files with four CPUs, of which 0 and 1 are threads of one core."""
    root = tmp_path / "plain"
    files = {
        "sys/devices/system/cpu/online": "0-3",
        "sys/devices/system/cpu/cpu0/topology/thread_siblings_list": "0-1",
        "proc/self/mountinfo": "30 20 0:26 / /sys/fs/cgroup rw - cgroup2 cgroup2 rw",
        ZONE + "0/name": "package-0",
        ZONE + "0/enabled": 1,
        ZONE + "0/constraint_0_name": "long_term",
        ZONE + "0/constraint_0_power_limit_uw": 100000000,
        ZONE + "0/constraint_0_max_power_uw": 150000000,
    }
    for cpu in range(4):
        files[f"{POLICY}{cpu}/related_cpus"] = cpu
        for name in "cpuinfo", "scaling":
            files[f"{POLICY}{cpu}/{name}_min_freq"] = 1000000
            files[f"{POLICY}{cpu}/{name}_max_freq"] = 3000000
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(f"{text}\n")
    (root / "proc").chmod(0o777)
    joulery.env["JOULERY_SYSROOT"] = str(root)
    return root


def run_in(joulery, plain, user, group, cpuset, *options):
    """Runs a job that prints every CPU's limit, from within a cgroup."""
    folder = plain / f"sys/fs/cgroup{group}"
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "cpuset.cpus").write_text(cpuset)
    limits = sorted(plain.glob(POLICY + "*/scaling_max_freq"))
    command = ["sh", "-c", ENTER, plain, group, joulery.path, "run", *options, "cat", *limits]
    env = {**joulery.env, "SLURM_JOB_ID": "7"}
    return subprocess.run(command, env=env, capture_output=True, text=True, **user)


def test_nobody_may_set_anything_by_default(joulery, plain, user, jouleryd):
    jouleryd()
    result = joulery("run", "--freq", "2GHz", "true", status=125, **user)
    assert "the site does not allow you" in result.stderr


def test_without_a_daemon_a_user_is_told_what_to_do(joulery, user):
    assert "jouleryd" in joulery("run", "--freq", "2GHz", "true", status=125, **user).stderr


@pytest.mark.parametrize(
    "config, option, allowed",
    [
        ("", "--cpu-cap=90", True),
        ("", "--cpu-cap=110", False),
        ("[limits]\nmax-cpu-cap = 80", "--cpu-cap=90", False),
        ("[limits]\nmin-freq = 2GHz", "--freq=1.9GHz", False),
        ("controls = freq", "--cpu-cap=90", False),
        ("controls = freq", "--freq=2GHz", True),
    ],
)
def test_users_stay_within_the_sites_bounds(
    joulery, plain, user, jouleryd, config, option, allowed
):
    jouleryd(f"[access]\nmachine = @nogroup, @nobody\n{config}")
    joulery("run", option, "true", status=0 if allowed else 125, **user)


def test_a_job_sets_its_own_cores_and_no_others(joulery, plain, user, jouleryd):
    jouleryd("[access]\njobs = *")
    result = run_in(joulery, plain, user, JOB, "2-3", "--freq=2GHz")
    assert result.stdout.split() == ["3000000", "3000000", "2000000", "2000000"]
    assert run_in(joulery, plain, user, JOB, "0-3", "--cpu-cap=90").returncode == 0


@pytest.mark.parametrize(
    "group, cpuset, options, cause",
    [
        (JOB, "2-3", ["--freq=2GHz", "--cpus=1"], "not this job's"),
        (JOB, "0,2", ["--freq=2GHz"], "not this job's"),
        (JOB, "2-3", ["--cpu-cap=90"], "acts on other jobs"),
        (JOB, "", ["--freq=2GHz"], "its own cpuset"),
        ("/user.slice/user-1.slice/user@1.service/job_7", "0-3", ["--freq=2GHz"], "its own cpuset"),
    ],
)
def test_ownership_needs_proof(joulery, plain, user, jouleryd, group, cpuset, options, cause):
    jouleryd("[access]\njobs = *")
    result = run_in(joulery, plain, user, group, cpuset, *options)
    assert result.returncode == 125 and cause in result.stderr


def test_a_user_gets_measured_energy_from_root_only_counters(joulery, emulate, user, jouleryd):
    emulate("xeon2")
    joulery.env["LD_PRELOAD"] = ""
    assert joulery.run("true", **user)["components"]["cpu"]["basis"] == "estimated"
    jouleryd()
    summary = joulery.run("sleep", "1", **user)
    cpu = summary["components"]["cpu"]
    assert cpu["basis"] == "measured" and "sensor-denied" not in flag_codes(summary)
    assert cpu["range_j"][0] < 120 * summary["time_s"] < cpu["range_j"][1]


def test_coarse_readings_are_fitted_to_the_runs_two_ends(joulery, emulate, user, jouleryd):
    """The readings span a whole number of intervals, which is a fifth more or less than the run."""
    emulate("xeon2")
    joulery.env["LD_PRELOAD"] = ""
    jouleryd("[daemon]\nread-interval = 600ms")
    summary = joulery.run("sleep", "1.5", **user)
    power_w = summary["components"]["cpu"]["energy_j"] / summary["time_s"]
    assert power_w == pytest.approx(120, rel=0.12)


def test_the_site_can_refuse_readings(joulery, emulate, user, jouleryd):
    emulate("xeon2")
    jouleryd("[access]\nread = root")
    assert joulery.run("true", **user)["components"]["cpu"]["basis"] == "estimated"


def test_readings_are_coarse_however_fast_one_asks(joulery, emulate, jouleryd):
    emulate("knobs")
    jouleryd("[daemon]\nread-interval = 200ms")
    job = hold(joulery, "--node-cap", "300")
    with connect(joulery) as client:
        client.send(request(daemons.CHANNELS))
        client.recv(1 << 16)
        times = set()
        while len(times) < 4:
            client.send(request(daemons.READ))
            times.add(json.loads(client.recv(1 << 16))["readings"][0][0])
    job.communicate()
    assert all(b - a >= 200e6 for a, b in zip(sorted(times), sorted(times)[1:]))


def test_it_has_no_network_socket_and_its_files_are_its_own(joulery, plain, jouleryd):
    jouleryd()
    job = hold(joulery, "--freq", "2GHz")
    with connect(joulery) as client:
        client.send(request(daemons.DESCRIBE))
        client.recv(1 << 16)
        links = [os.readlink(fd) for fd in Path(f"/proc/{peer_pid(client)}/fd").iterdir()]
        unix = {line.split()[6] for line in Path("/proc/net/unix").read_text().splitlines()}
    assert {link[8:-1] for link in links if link.startswith("socket:")} <= unix
    for name in "journal.json", "lock":
        assert (Path(joulery.env["JOULERY_RUNTIME_DIR"]) / name).stat().st_mode & 0o077 == 0
    job.communicate()


def test_it_refuses_a_folder_that_others_can_write(joulery, plain):
    folder = Path(joulery.env["JOULERY_RUNTIME_DIR"])
    folder.mkdir()
    folder.chmod(0o777)
    result = subprocess.run([JOULERYD], env=joulery.env, capture_output=True, text=True, timeout=60)
    assert result.returncode == 1 and "only this user can write" in result.stderr


def test_a_failed_restore_keeps_the_journal_and_refuses_new_leases(joulery, plain, jouleryd):
    jouleryd()
    limit = plain / (ZONE + "0/constraint_0_power_limit_uw")
    job = hold(joulery, "--cpu-cap", "80")
    limit.rename(plain / "away")
    assert "tell an administrator" in job.communicate()[1]
    assert "could not be restored" in joulery("run", "--freq=2GHz", "true", status=125).stderr
    (plain / "away").rename(limit)
    daemons.wait_until(lambda: limit.read_text() == "100000000\n")
    joulery("run", "--freq=2GHz", "true")


def test_clients_that_stall_or_hoard_do_not_shut_out_others(joulery, plain, user, jouleryd):
    jouleryd()
    os.seteuid(user["user"])
    try:
        clients = [connect(joulery) for _ in range(80)]
    finally:
        os.seteuid(0)
    assert clients[-1].recv(1) == b""
    with pytest.raises(OSError):
        while True:
            clients[0].send(request(daemons.DESCRIBE))
    joulery("run", "--freq", "2GHz", "true")


def test_fuzzed_requests_change_nothing_for_good(joulery, plain, jouleryd):
    before = knobs(plain)
    daemon = jouleryd()
    chance = random.Random(1)
    odd = [0, 0, 0, 0, 0, 1, 2, 80, 2000, -1, 0.5, 1e300, float("nan"), float("inf")]
    for _ in range(1500):
        message = bytearray(
            request(chance.randrange(7), *chance.choices(odd, [40] + [1] * 13, k=9))
        )
        for _ in range(chance.choice([0, 0, 1, 50])):
            message[chance.randrange(len(message))] = chance.randrange(256)
        size = chance.choice([len(message)] * 8 + [1, len(message) - 1, len(message) + 1])
        with connect(joulery) as client:
            client.send((message + b"x")[:size])
            assert isinstance(json.loads(client.recv(1 << 16)), dict)
    daemons.wait_until(lambda: knobs(plain) == before)
    assert daemon.poll() is None
