"""The emulator and its stand-in libraries behave as the kernel and NVML are documented to."""

import ctypes
import errno
import os
import platform
import struct
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from emulator import MACHINES, PROGRAMS
from pytest import approx

ZONES = "sys/class/powercap"
PACKAGE = f"{ZONES}/intel-rapl:0/energy_uj"
STILL = "[use]\nscale = 0\n"


def after_update(machine, path):
    time.sleep(0.003)
    return int(machine.read(path))


def error_of(function, *args):
    with pytest.raises(OSError) as caught:
        function(*args)
    return caught.value.errno


@pytest.mark.parametrize("name", sorted(path.stem for path in MACHINES.glob("*.ini")))
def test_every_machine_mounts_and_draws_power(emulate, name):
    assert emulate(name).by_component("power_w")["cpu"] > 0


@pytest.mark.parametrize(
    "changes, complaint",
    [
        ("[rapl intel-rapl:0]\nnmae = x", "unknown key 'nmae'"),
        ("[rapl intel-rapl:0]\nmeasures = gpu", "no load is named gpu"),
        ("[load board]\npower_w = lots", "not a number"),
        ("[load board]\nscript = 1", "not SECONDS:WATTS"),
        ("[toaster]", "unknown kind"),
    ],
)
def test_mistakes_in_a_description_are_named(emulate, changes, complaint):
    with pytest.raises(ValueError, match=complaint):
        emulate("xeon2", changes)


def test_zones_are_listed_flat_and_nested_with_hexadecimal_indices(emulate):
    machine = emulate("xeon16")
    assert machine.read(f"{ZONES}/intel-rapl:a/name") == "package-10"
    assert machine.read(f"{ZONES}/intel-rapl:a:0/name") == "dram"
    assert machine.read(f"{ZONES}/intel-rapl/intel-rapl:a/intel-rapl:a:0/name") == "dram"
    link = os.readlink(machine.root / ZONES / "intel-rapl:a")
    assert link.endswith("devices/virtual/powercap/intel-rapl/intel-rapl:a")


def test_plain_folders_hold_no_links(emulate):
    machine = emulate("xeon2", options=["--plain-folders"])
    assert not (machine.root / ZONES / "intel-rapl:0").is_symlink()
    assert "intel-rapl:0:0" in os.listdir(machine.root / ZONES / "intel-rapl:0")


def test_ranges_are_those_of_real_hardware(emulate):
    xeon, amd = emulate("xeon2"), emulate("amd")
    assert xeon.read(f"{ZONES}/intel-rapl:0/max_energy_range_uj") == "262143328850"
    assert xeon.read(f"{ZONES}/intel-rapl:0:0/max_energy_range_uj") == "65712999613"
    assert amd.read(f"{ZONES}/intel-rapl:0/max_energy_range_uj") == "65532610987"


def test_a_counter_follows_the_truth(emulate):
    machine = emulate("xeon2")
    first = int(machine.read(PACKAGE))
    time.sleep(0.05)
    used_j = (int(machine.read(PACKAGE)) - first) / 1e6
    truth = machine.truth()
    assert used_j > 2.9
    assert used_j == approx(truth["sensors"]["intel-rapl:0"]["watched_j"], abs=0.061)
    assert used_j == approx(truth["loads"]["cpu0"]["watched_j"], abs=0.061)
    assert truth["loads"]["cpu0"]["energy_j"] == approx(60 * truth["time_s"])


def test_counters_wrap_reset_freeze_and_glitch(emulate):
    machine = emulate("xeon2", STILL)
    machine.control("wrap-in intel-rapl:0 1", "spend cpu0 3")
    assert after_update(machine, PACKAGE) == approx(2e6, abs=62)
    machine.control("reset intel-rapl:0", "spend cpu0 5")
    assert after_update(machine, PACKAGE) == approx(5e6, abs=62)
    machine.control("freeze intel-rapl:0", "spend cpu0 5")
    assert after_update(machine, PACKAGE) == approx(5e6, abs=62)
    machine.control("heal *", "glitch intel-rapl:0")
    assert after_update(machine, PACKAGE) == 0
    assert after_update(machine, PACKAGE) == approx(10e6, abs=62)
    machine.control("slow intel-rapl:0 3600000")
    assert after_update(machine, PACKAGE) == after_update(machine, PACKAGE)


def test_faults_reach_a_held_descriptor(emulate):
    machine = emulate("xeon2")
    with open(machine.root / PACKAGE) as held:
        machine.control("fail intel-rapl:0 ENODATA")
        assert error_of(os.pread, held.fileno(), 32, 0) == errno.ENODATA
        machine.control("fail intel-rapl:0 EACCES")
        assert error_of(machine.read, PACKAGE) == errno.EACCES
        machine.control("vanish intel-rapl:0")
        assert error_of(os.pread, held.fileno(), 32, 0) == errno.ENODEV
        assert not (machine.root / PACKAGE).exists()


def test_a_hung_sensor_blocks_only_its_readers(emulate):
    machine = emulate("xeon2")
    machine.control("hang intel-rapl:0")
    with ThreadPoolExecutor() as pool:
        reading = pool.submit(machine.read, PACKAGE)
        time.sleep(0.05)
        answered_early = reading.done()
        machine.control("heal *")
        assert int(reading.result()) > 0 and not answered_early


def test_bad_commands_fail(emulate):
    machine = emulate("xeon2")
    assert error_of(machine.control, "reset nothing") == errno.ENOENT
    for command in ("explode", "power cpu0", "power cpu0 much", "reset", "scale 1 2"):
        assert error_of(machine.control, command) == errno.EINVAL


@pytest.mark.skipif(os.getuid() != 0, reason="needs root, to become another user")
def test_energy_is_for_root_only(emulate):
    root = os.open(emulate("xeon2").root, os.O_RDONLY)

    def status(name):
        path = f"/proc/self/fd/{root}/{ZONES}/intel-rapl:0/{name}"
        return subprocess.run(["cat", path], user=65534, pass_fds=[root]).returncode

    assert (status("name"), status("energy_uj")) == (0, 1)
    os.close(root)


def test_power_follows_a_script(emulate):
    machine = emulate("board", "[load cpu]\nscript = 0.001:100 0.003:20")
    time.sleep(0.05)
    truth = machine.truth()
    assert truth["loads"]["cpu"]["energy_j"] == approx(40 * truth["time_s"], abs=0.07)


def test_power_follows_a_cgroup(emulate, tmp_path):
    usage = tmp_path / "cpu.stat"
    usage.write_text("usage_usec 5000000\n")
    machine = emulate("vm", f"[use]\nfollow = {usage}\ncpus = 2")
    usage.write_text("usage_usec 5020000\n")
    time.sleep(0.02)
    truth = machine.truth()
    assert truth["loads"]["cpu"]["energy_j"] == approx(5 * truth["time_s"] + 15 * 0.01, abs=1e-4)


def test_hwmon_gives_microwatts(emulate):
    assert emulate("board").read("sys/class/hwmon/hwmon0/power1_input") == "22040000"
    acpi = emulate("acpi")
    assert acpi.read("sys/class/hwmon/hwmon0/device/power1_average") == "230000000"
    assert acpi.read("sys/class/hwmon/hwmon0/device/power1_average_interval") == "1000"


def test_topology_proc_and_disks(emulate):
    machine = emulate("storage")
    topology = "sys/devices/system/cpu/cpu61/topology"
    assert machine.read("sys/devices/system/cpu/online") == "0-79"
    assert machine.read(f"{topology}/thread_siblings_list") == "21,61"
    assert machine.read(f"{topology}/package_cpus_list") == "20-39,60-79"
    assert machine.read("proc/cpuinfo").count("model name") == 80
    assert machine.read("proc/self/stat").split()[0] == str(os.getpid())
    (machine.root / "emulator/disks/sda").write_text("2 8192 1 1024 9")
    assert machine.read("sys/block/sda/stat").split()[:8] == "2 0 16 6 1 0 2 3".split()
    assert not (machine.root / "sys/block/dm-0/device").exists()


@pytest.fixture
def standin(emulate, monkeypatch):
    def load(library, *description):
        machine = emulate(*description)
        monkeypatch.setenv("EMULATOR_ROOT", str(machine.root))
        return machine, ctypes.CDLL(str(PROGRAMS / library), use_errno=True)

    return load


def answer(function, *args, kind=ctypes.c_uint):
    """The status of an NVML call and the value of its last argument."""
    out = kind()
    return function(*args, ctypes.byref(out)), out.value


def handle(function, *args):
    status, value = answer(function, *args, kind=ctypes.c_void_p)
    assert status == 0
    return ctypes.c_void_p(value)


def test_nvml_reports_power_faults_instances_and_processes(standin):
    changes = "[nvidia gpu0]\nhidden = true\n[nvidia gpu1]\npids = 1 7"
    machine, nvml = standin("libnvidia-ml.so.1", "mig", changes)
    assert answer(nvml.nvmlDeviceGetCount_v2)[0] == 1
    assert nvml.nvmlInit_v2() == 0
    assert answer(nvml.nvmlDeviceGetCount_v2) == (0, 3)
    assert len(os.listdir(machine.root / "proc/driver/nvidia/gpus")) == 4

    gpu = handle(nvml.nvmlDeviceGetHandleByIndex_v2, 0)
    assert answer(nvml.nvmlDeviceGetPowerUsage, gpu) == (0, 100000)
    field = ctypes.create_string_buffer(struct.pack("I", 186), 40)
    assert nvml.nvmlDeviceGetFieldValues(gpu, 1, field) == 0
    assert struct.unpack_from("iiI", field, 24) == (1, 0, 100000)
    count = ctypes.c_uint(0)
    assert nvml.nvmlDeviceGetComputeRunningProcesses_v3(gpu, ctypes.byref(count), None) == 7
    assert count.value == 2
    for command, status in [("heal *", 0), ("fail gpu1.* EOPNOTSUPP", 3), ("vanish gpu1.*", 15)]:
        machine.control(command)
        energy = answer(nvml.nvmlDeviceGetTotalEnergyConsumption, gpu, kind=ctypes.c_ulonglong)
        assert energy[0] == status

    uuid = machine.read("emulator/nvml/2/mig/1/uuid").encode()
    instance = handle(nvml.nvmlDeviceGetHandleByUUID, uuid)
    attributes = ctypes.create_string_buffer(40)
    assert nvml.nvmlDeviceGetAttributes_v2(instance, attributes) == 0
    assert struct.unpack_from("I", attributes, 24) == (2,)
    assert answer(nvml.nvmlDeviceGetPowerUsage, instance)[0] == 3
    assert nvml.nvmlShutdown() == 0


def test_nvml_without_a_driver(standin):
    assert standin("libnvidia-ml.so.1", "xeon2")[1].nvmlInit_v2() == 9


def test_perf_counts_from_zero_on_any_cpu_of_a_package(standin):
    machine, library = standin("libperf-power.so", "perf", STILL)
    number = {"x86_64": 298, "ppc64le": 319}.get(platform.machine(), 241)
    pmu = int(machine.read("sys/bus/event_source/devices/power/type"))
    attr = struct.pack("IIQ", pmu, 128, 2).ljust(128, b"\0")
    assert library.syscall(number, attr, 0, -1, -1, 0) == -1
    assert ctypes.get_errno() == errno.EINVAL
    with open(library.syscall(number, attr, -1, 21, -1, 0), "rb", buffering=0) as event:
        assert struct.unpack("Q", event.read(8)) == (0,)
        machine.control("spend cpu1 3", "spend cpu0 50")
        time.sleep(0.003)
        assert struct.unpack("Q", event.read(8)) == (3 << 32,)
