"""Running jouleryd in the black-box tests, and looking at what it has set."""

import json
import os
import shutil
import signal
import socket
import struct
import subprocess
import tempfile
from pathlib import Path

import pytest

from emulator import PROGRAMS
from waiting import wait_until

BUILD = PROGRAMS.parents[1]
JOULERYD = BUILD / "sbin" / "jouleryd"
NOBODY = 65534
POLICY = "sys/devices/system/cpu/cpufreq/policy"
ZONE = "sys/class/powercap/intel-rapl:"
KNOB_FILES = [
    POLICY + "*/scaling_m??_freq",
    POLICY + "*/scaling_governor",
    "sys/devices/system/cpu/cpufreq/**/boost",
    POLICY + "*/energy_performance_preference",
    "sys/devices/system/cpu/intel_uncore_frequency/*/m??_freq_khz",
    ZONE + "*/constraint_?_power_limit_uw",
    ZONE + "*/enabled",
    "sys/class/hwmon/*/power1_cap",
    "sys/class/hwmon/*/power1_max",
    "emulator/hsmp/*/limit",
    "emulator/nvml/*/limit",
    "emulator/nvml/*/locked_clock",
]

# A request on the wire: version, type, nine values, a mask of CPUs, and a list of GPUs.
REQUEST = struct.Struct("=II9d512sI1020s1280x")
VERSION = 0x6A6F0001
DESCRIBE, CHANNELS, READ, APPLY, RELEASE = range(5)
STATUS = 11


def knobs(root):
    """The text of every knob of a machine."""
    paths = [path for pattern in KNOB_FILES for path in root.glob(pattern)]
    return {str(path.relative_to(root)): path.read_text().strip() for path in paths}


def request(kind, *values):
    return REQUEST.pack(VERSION, kind, *values, *[0] * (9 - len(values)), b"", 0, b"")


def connect(joulery):
    client = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
    client.settimeout(60)
    client.connect(joulery.env["JOULERY_RUNTIME_DIR"] + "/socket")
    return client


def peer_pid(client):
    return struct.unpack("3i", client.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12))[0]


def parent_of(pid):
    return int(Path(f"/proc/{pid}/stat").read_text().rsplit(")", 1)[1].split()[1])


def hold(joulery, *options, **more):
    """Starts a job with some settings, which runs until its input is closed."""
    job = joulery.start("run", *options, "sh", "-c", "echo up; cat", stdin=subprocess.PIPE, **more)
    assert job.stdout.readline() == "up\n", job.stderr.read()
    return job


@pytest.fixture
def jouleryd(joulery):
    """jouleryd(CONFIG) starts the daemon on the machine that `joulery` points at."""
    daemons = []

    def start(config=""):
        (joulery.folder / "site.conf").write_text(config)
        env = {**joulery.env, "JOULERY_CONFIG": str(joulery.folder / "site.conf")}
        notify = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
        notify.bind("")
        notify.setblocking(False)
        env["NOTIFY_SOCKET"] = "@" + notify.getsockname()[1:].decode()
        daemon = subprocess.Popen([JOULERYD], env=env, stderr=subprocess.PIPE, text=True)
        daemons.append(daemon)

        def is_ready():
            try:
                return notify.recv(64) == b"READY=1"
            except BlockingIOError:
                return daemon.poll() is not None

        wait_until(is_ready)
        return daemon

    yield start
    for daemon in daemons:
        daemon.send_signal(signal.SIGTERM)
        daemon.communicate(timeout=60)


@pytest.fixture
def user(joulery, tmp_path):
    """The options that make a command run as an ordinary user, from a place that they can reach."""
    if os.geteuid() != 0:
        pytest.skip("only root can play another user")
    for folder in tmp_path, *(p for p in tmp_path.parents if "pytest-of-" in str(p)):
        folder.chmod(0o755)
    with tempfile.TemporaryDirectory() as home:
        os.chown(home, NOBODY, NOBODY)
        shutil.copytree(BUILD / "bin", f"{home}/bin")
        joulery.path = Path(home, "bin", "joulery")
        joulery.folder = Path(home)
        joulery.env.update(JOULERY_STORE=f"{home}/store", LD_PRELOAD="")
        yield {"user": NOBODY, "group": NOBODY, "extra_groups": []}


@pytest.fixture
def job_record(joulery, jouleryd):
    """job_record(during, *options) has jouleryd meter a job while a function runs."""

    if os.geteuid() != 0:
        pytest.skip("only root may start a job")

    def run(during, *options, env=None):
        state = joulery.folder / "state"
        jouleryd(f"[daemon]\nstate = {state}\n[cluster]\ncontroller = 127.0.0.1:1\n")
        joulery("job", "start", "7", *options, env=env)
        during()
        joulery("job", "stop", "7")
        (path,) = state.glob("spool/runs/*/*/*.json")
        return json.loads(path.read_text())

    return run
