"""tests/hardware/check passes a sound machine, and names each fault of a broken one."""

import re
import subprocess

import pytest
from conftest import ROOT

PERF = """
[perf perf-pkg{n}]
count = 2
event = energy-pkg
die = {n}
measures = cpu{n}
"""

BROKEN = """
[load cpu1]
active_w = 0
[load dram1]
power_w = 1500
[perf perf-pkg0]
measures = board cpu*
[hwmon meter]
measures = board
"""


@pytest.fixture
def check(joulery, tmp_path):
    def run(machine, smi="50.00 100.00 200.00 400.00"):
        nvidia_smi = tmp_path / "nvidia-smi"
        nvidia_smi.write_text(f"#!/bin/sh\nprintf '%s\\n' {smi}\n")
        nvidia_smi.chmod(0o755)
        load = f"{machine.shell('use 1')}; sleep 100"
        return subprocess.run(
            [ROOT / "tests/hardware/check", "--joulery", joulery.path, "--load", load],
            env={**joulery.env, "PATH": f"{tmp_path}:{joulery.env['PATH']}"},
            stdout=subprocess.PIPE,
            text=True,
        )

    return run


def verdicts(report):
    lines = [line for line in report.splitlines() if line.startswith(("ok ", "FAIL "))]
    return {line[6 : line.index(" (")]: line.split()[0] for line in lines}


CHECKS = [
    "believable",
    "advances",
    "no faults in a run",
    "rises under load",
    "parts fit the whole",
    "rapl agrees with perf",
    "nvml agrees with nvidia-smi",
    "NVML's counter agrees with its power",
]


def test_a_sound_machine_passes(emulate, check):
    result = check(emulate("gpu-acpi", PERF + "[hwmon meter]\nupdate_ms = 1\nwindow_ms = 1"))
    assert [verdicts(result.stdout)[name] for name in CHECKS] == ["ok"] * 8, result.stdout
    assert result.returncode == 0
    assert "NVML started in" in result.stdout
    assert re.search(r"\n  power +[0-9.]+ .?s +- +50.0 W\n", result.stdout), result.stdout


def test_each_fault_of_a_broken_machine_is_named(emulate, check):
    machine = emulate("gpu-acpi", PERF + BROKEN)
    machine.control("freeze intel-rapl:0:0", "freeze gpu1.energy")
    result = check(machine, smi="50.00 100.00 [N/A] 90.00")
    assert [verdicts(result.stdout)[name] for name in CHECKS] == ["FAIL"] * 8, result.stdout
    assert "package-0/dram shows no power" in result.stdout
    assert any("gpu1" in line for line in result.stdout.splitlines() if line[:1] == " ")
    assert result.returncode == 1


def test_a_node_meter_that_does_not_rise_with_its_processors_fails(emulate, check):
    result = check(emulate("acpi", "[load board]\npower_w = 600\n[hwmon meter]\nmeasures = board"))
    assert verdicts(result.stdout)["rises under load"] == "FAIL", result.stdout
    assert "goes from 600.0 W to 600.0 W while its processors rise" in result.stdout


def test_a_machine_without_sensors_does_not_pass(emulate, check):
    result = check(emulate("vm"))
    assert result.returncode == 2 and "nothing was checked" in result.stdout
