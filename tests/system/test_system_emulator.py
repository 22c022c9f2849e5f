"""The same writes to the emulator and to the kernel must give the same errors and files."""

import shlex
import subprocess

import pytest
from waiting import wait_until

pytest_plugins = ["guest"]

RAPL = """
[rapl-limit intel-rapl:0]
tdp_w = 125
locked = {0}
[rapl-limit intel-rapl:0:0]
locked = {0}
"""
RAPL_WRITES = """
    60200000 intel-rapl:0/constraint_0_power_limit_uw
    4100000000 intel-rapl:0/constraint_0_power_limit_uw
    -1 intel-rapl:0/constraint_0_power_limit_uw
    60W intel-rapl:0/constraint_0_power_limit_uw
    90000000 intel-rapl:0/constraint_1_power_limit_uw
    0 intel-rapl:0/enabled
    2 intel-rapl:0/enabled
    1 intel-rapl:0:0/enabled
    9000000 intel-rapl:0:0/constraint_0_power_limit_uw
"""
RAPL_FILES = """
    intel-rapl/enabled intel-rapl:0{,:0}/{name,enabled,max_energy_range_uj}
    intel-rapl:0{,:0}/constraint_?_{name,power_limit_uw,max_power_uw,min_power_uw}
"""

CPUFREQ_WRITES = """
    1850000 policy0/scaling_max_freq
    100 policy0/scaling_max_freq
    9000000 policy0/scaling_max_freq
    1900000 policy0/scaling_min_freq
    1600000 policy0/scaling_max_freq
    2200000 policy0/scaling_max_freq
    fast policy0/scaling_max_freq
    performance policy0/scaling_governor
    nonsense policy0/scaling_governor
    2000000 policy0/scaling_setspeed
"""
CPUFREQ_FILES = """
    boost policy0/{boost,bios_limit,cpuinfo_m??_freq,scaling_m??_freq,scaling_setspeed,related_cpus}
"""

STEPS = """
[cpufreq]
min_mhz = 1500
max_mhz = 2250
table_khz = 2250000 2000000 1500000
boost_mhz = 3400
own_boost = true
"""
BOOST_WRITES = """\
    0 policy0/boost
    0 boost
    1 policy0/boost
    1 boost
"""

UNCORE_WRITES = """
    1850000 package_00_die_00/max_freq_khz
    12750000 package_00_die_00/max_freq_khz
    12800000 package_00_die_00/max_freq_khz
    0 package_00_die_00/min_freq_khz
"""

# The module and its parameters, the emulator's like of it, a folder, writes there, and files.
CASES = {
    "rapl": ("rapl", "", RAPL.format("false"), "class/powercap", RAPL_WRITES, RAPL_FILES),
    "locked rapl": (
        "rapl",
        "locks_package=1 locks_dram=1",
        RAPL.format("true"),
        "class/powercap",
        RAPL_WRITES,
        RAPL_FILES,
    ),
    "clock range": (
        "cpufreq",
        "",
        "[cpufreq]\nmax_mhz = 3000",
        "devices/system/cpu/cpufreq",
        CPUFREQ_WRITES,
        CPUFREQ_FILES,
    ),
    "clock steps": (
        "cpufreq",
        "table=1",
        STEPS,
        "devices/system/cpu/cpufreq",
        CPUFREQ_WRITES + BOOST_WRITES,
        CPUFREQ_FILES,
    ),
    "uncore": (
        "uncore",
        "",
        "",
        "devices/system/cpu/intel_uncore_frequency",
        UNCORE_WRITES,
        "package_00_die_00/*",
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_the_emulator_answers_as_the_kernel_does(node, emulate, case):
    module, parameters, changes, folder, writes, files = CASES[case]
    node.load(module, parameters)
    root = emulate("knobs", changes).root

    def in_kernel(script):
        return node(f"cd /sys/{folder}; bash -c {shlex.quote(script)}", status=None).splitlines()

    def in_emulator(script):
        options = {"cwd": root / "sys" / folder, "capture_output": True, "text": True}
        return subprocess.run(["bash", "-c", script], **options).stdout.splitlines()

    look = f"LC_ALL=C; grep -s . {' '.join(files.split())} | sed 's/ *$//'"
    assert in_emulator(look) == in_kernel(look) != []
    for line in writes.strip().splitlines():
        text, path = line.split()
        write = f"{{ echo {text} >{path}; }} 2>&1 | sed 's/.*: //'"
        assert in_emulator(write) == in_kernel(write), line

        # The cpufreq core applies a limit a moment after the write.
        expected = in_emulator(look)
        try:
            wait_until(lambda: in_kernel(look) == expected)
        except AssertionError:
            assert expected == in_kernel(look), line
