"""Power caps of AMD's processors and of every vendor's GPUs, and which devices a job means."""

import os
import signal
import subprocess

import pytest

from conftest import wait_until
from daemons import JOULERYD, connect, hold, knobs, parent_of, peer_pid

CHIP = "sys/class/hwmon/hwmon"
HSMP = (
    "[hsmp socket{n}]\ncount = 2\nsocket = {n}\nmeasures = cpu{n}-*\nload = cpu{n}-rest\n"
    "limit_w = 225.5\nmin_w = 100\n"
)
HSMP_HWMON = (
    "[hwmon socket{n}]\ncount = 2\nchip = {n}\ndriver = amd_hsmp_hwmon\nfile = power1_input\n"
    "measures = cpu{n}-*\n[hwmon-cap {n}]\ncount = 2\nload = cpu{n}-rest\nmax_w = 280\n"
)
# On this machine, hwmon0 is the second board.
AMD_CAPS = "[hwmon-cap 0]\nload = gpu1\nmax_w = 560\n[hwmon-cap 1]\nload = gpu0\nmax_w = 560\n"
INTEL_CAPS = "[hwmon-cap {n}]\ncount = 2\nload = gpu{n}\nintel = true\nmax_w = 600\n"


@pytest.mark.parametrize(
    "name, changes, option, variables, expected",
    [
        ("amd-bare", HSMP, "cpu", {}, {f"emulator/hsmp/{n}/limit": "150000" for n in (0, 1)}),
        (
            "amd-bare",
            HSMP + HSMP_HWMON,
            "cpu",
            {},
            {f"{CHIP}{n}/power1_cap": "150000000" for n in (0, 1)},
        ),
        ("mi250", AMD_CAPS, "gpu", {}, {f"{CHIP}{n}/power1_cap": "150000000" for n in (0, 1)}),
        (
            "mi250",
            AMD_CAPS,
            "gpu",
            {"ROCR_VISIBLE_DEVICES": "3", "CUDA_VISIBLE_DEVICES": "3"},
            {CHIP + "0/power1_cap": "150000000"},
        ),
        (
            "max1550",
            INTEL_CAPS + "enabled = false",
            "gpu",
            {"ZE_AFFINITY_MASK": "2,3"},
            {CHIP + "1/power1_max": "150000000"},
        ),
        (
            "gpu-knobs",
            "[gpu first]\ndriver = amdgpu\nid = 0x740f\nbus = 0",
            "gpu",
            {"CUDA_VISIBLE_DEVICES": "1"},
            {"emulator/nvml/1/limit": "150000"},
        ),
    ],
)
def test_the_jobs_devices_are_capped_and_restored(
    joulery, emulate, name, changes, option, variables, expected
):
    root = emulate(name, changes).root
    before = knobs(root)
    job = hold(joulery, f"--{option}-cap=150.4", env=variables)
    changed = {name: text for name, text in knobs(root).items() if text != before[name]}
    job.communicate()
    assert changed == expected and knobs(root) == before
    assert joulery.json("show")["settings"][f"{option}_cap_w"]["effective"] == 150


@pytest.mark.parametrize("cap, cause", [("300", "takes 1 W to 280 W"), ("50", "but shows 100 W")])
def test_a_limit_that_the_firmware_would_clip_is_refused(joulery, emulate, cap, cause):
    root = emulate("amd-bare", HSMP).root
    before = knobs(root)
    assert cause in joulery("run", "--cpu-cap", cap, "true", status=125).stderr
    assert knobs(root) == before


def test_caps_are_restored_from_the_journal(joulery, emulate):
    root = emulate("mi250", AMD_CAPS + "[hsmp socket]\nlimit_w = 225.5").root
    before = knobs(root)
    job = hold(joulery, "--cpu-cap=150", "--gpu-cap=300")
    with connect(joulery) as client:
        pids = job.pid, peer_pid(client), parent_of(peer_pid(client))
    for number in signal.SIGSTOP, signal.SIGKILL:
        for pid in pids:
            os.kill(pid, number)
    assert sum(text != before[name] for name, text in knobs(root).items()) == 3
    subprocess.run([JOULERYD, "--restore"], env=joulery.env, check=True)
    assert knobs(root) == before
    job.communicate()


@pytest.mark.parametrize(
    "name, changes, busy, idle",
    [
        (
            "mi250",
            AMD_CAPS + "[load gpu0]\npower_w = 90\n[load gpu1]\npower_w = 90\nactive_w = 400",
            CHIP + "0/power1_cap",
            CHIP + "1/power1_cap",
        ),
        # With another vendor's GPU first on the bus, NVML's board 1 is gpu/2.
        (
            "gpu-knobs",
            "[gpu first]\ndriver = amdgpu\nid = 0x740f\nbus = 0",
            "emulator/nvml/1/limit",
            "emulator/nvml/0/limit",
        ),
    ],
)
def test_a_budget_reaches_the_gpu_that_is_busy(joulery, emulate, name, changes, busy, idle):
    machine = emulate(name, changes)
    job = hold(joulery, "--node-cap", "800W" if name == "mi250" else "480W")
    machine.control("work gpu1 1000")
    wait_until(lambda: int(machine.read(busy)) > 1.5 * int(machine.read(idle)))
    job.communicate()


def test_a_gpu_is_named_rightly_where_the_job_sees_fewer_than_the_daemon(
    joulery, emulate, jouleryd
):
    """Within a device cgroup, the job's GPU 0 is the daemon's GPU 1."""
    whole = emulate("gpu-knobs")
    jouleryd()
    emulate("gpu-knobs", "[nvidia gpu0]\nhidden = true\n[nvidia-limit 1]\npresent = false")
    job = hold(joulery, "--gpu-cap=100", env={"CUDA_VISIBLE_DEVICES": "0"})
    assert [whole.read(f"emulator/nvml/{n}/limit") for n in (0, 1)] == ["300000", "100000"]
    job.communicate()


def test_sensors_lists_what_can_be_set(joulery, emulate):
    emulate("gpu-knobs")
    controls = {control.pop("name"): control for control in joulery.json("sensors")["controls"]}
    assert len(controls) == 7
    assert controls["gpu-cap"] == {"devices": 2, "now": 300, "min": 60, "max": 300}
    assert "1.2 GHz to 2.4 GHz" in joulery("sensors").stdout
