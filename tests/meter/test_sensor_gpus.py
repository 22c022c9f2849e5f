"""GPUs are measured through NVML, and a job is charged only for those that it was given."""

import os

import pytest
from conftest import flag_codes
from pytest import approx

CLOSE = 0.005
ALL_W = 750  # 50 + 100 + 200 + 400


def uuid(machine, device):
    return machine.read(f"emulator/nvml/{device}/uuid")


def charged_w(summary):
    """The power of the GPUs, or parts of them, in the job's share."""
    gpu = summary["components"]["gpu"]
    return ALL_W * gpu["job_energy_j"] / gpu["energy_j"]


@pytest.mark.parametrize(
    "visible, watts",
    [
        ("1", 100),
        ("3,0", 450),
        ("{uuid2}", 200),
        ("{uuid2:.10}", 200),
        ("{uuid0},{uuid1}", 150),
        ("", 0),
        ("-1", 0),
        ("NoDevFiles", 0),
        ("0,9,1", 50),  # CUDA stops at the first entry that names nothing
    ],
)
def test_cuda_visible_devices_picks_the_boards(joulery, emulate, visible, watts):
    machine = emulate("gpu")
    visible = visible.format(**{f"uuid{n}": uuid(machine, n) for n in range(4)})
    summary = joulery.run(*machine.burst(seconds=0.1), env={"CUDA_VISIBLE_DEVICES": visible})
    gpu = summary["components"]["gpu"]
    assert gpu["energy_j"] == approx(machine.by_component()["gpu"], rel=CLOSE)
    assert charged_w(summary) == approx(watts, rel=CLOSE)


@pytest.mark.parametrize("instance, sevenths", [(0, 4), (2, 1)])
def test_a_mig_instance_is_charged_by_its_slices(joulery, emulate, instance, sevenths):
    machine = emulate("mig")
    visible = uuid(machine, f"3/mig/{instance}")
    summary = joulery.run(*machine.burst(seconds=0.1), env={"CUDA_VISIBLE_DEVICES": visible})
    assert charged_w(summary) == approx(400 * sevenths / 7, rel=CLOSE)


@pytest.mark.skipif(
    os.readlink("/proc/self/ns/pid") != "pid:[4026531836]",
    reason="in a container, no process can be seen to be another's",
)
def test_a_job_with_no_allocation_holds_the_gpus_that_others_do_not_use(joulery, emulate):
    machine = emulate("gpu", "[nvidia gpu3]\npids = 1")
    assert charged_w(joulery.run(*machine.burst())) == approx(350, rel=CLOSE)


def test_a_gpu_that_the_job_runs_on_is_charged(joulery, emulate):
    machine = emulate("gpu")
    *shell, script = machine.burst()
    summary = joulery.run(*shell, f"echo $$ > {machine.root}/emulator/nvml/3/pids\n{script}")
    assert charged_w(summary) == approx(ALL_W, rel=CLOSE)


def test_other_gpus_are_not_charged_through_other(joulery, emulate):
    # With power and no counters, every figure covers exactly the same stretch of time.
    machine = emulate("gpu-acpi")
    machine.control("fail gpu*.energy EOPNOTSUPP")
    summary = joulery.run("sleep", "0.15", env={"CUDA_VISIBLE_DEVICES": "0"})
    assert summary["job_energy_j"] / summary["time_s"] <= (230 + 50) * (1 + CLOSE)
    assert charged_w(summary) == approx(50, rel=CLOSE)


def test_gpus_hidden_by_a_cgroup_are_not_charged_through_other(joulery, emulate):
    machine = emulate("gpu-acpi", "[nvidia gpu0]\nhidden = true\n[nvidia gpu3]\nhidden = true")
    machine.control("fail gpu*.energy EOPNOTSUPP")
    summary = joulery.run("sleep", "0.15", env={"CUDA_VISIBLE_DEVICES": "0,1"})
    assert "hidden-gpus" in flag_codes(summary)
    assert summary["energy_j"] / summary["time_s"] == approx(980, rel=CLOSE)
    assert summary["components"]["gpu"]["job_energy_j"] / summary["time_s"] == approx(300, CLOSE)
    assert summary["job_energy_j"] / summary["time_s"] <= (230 + 300) * (1 + CLOSE)


@pytest.mark.parametrize("unsupported", [["energy"], ["energy", "instant"]])
def test_power_is_integrated_where_there_is_no_counter(joulery, emulate, unsupported):
    emulate("gpu").control(*(f"fail gpu*.{sensor} EOPNOTSUPP" for sensor in unsupported))
    summary = joulery.run("sleep", "0.15")
    gpu = summary["components"]["gpu"]
    assert gpu["energy_j"] == approx(ALL_W * summary["time_s"], rel=CLOSE)
    assert gpu["basis"] == "measured"


def test_a_gpu_with_no_sensor_is_never_a_silent_zero(joulery, emulate):
    emulate("gpu").control("fail gpu* EOPNOTSUPP")
    summary = joulery.run("sleep", "0.1")
    assert summary["components"].get("gpu", {}).get("basis") != "measured"
    assert flag_codes(summary) & {"sensor-denied", "sensor-lost"}


def test_a_library_without_a_driver_means_no_gpus(joulery, emulate):
    summary = joulery.run(*emulate("xeon2").burst(seconds=0.1))
    assert set(summary["components"]) == {"cpu", "dram"}


def test_a_lost_gpu_is_flagged_and_the_others_still_count(joulery, emulate):
    machine = emulate("gpu")
    summary = joulery.run(*machine.burst("await gpu0.energy 3", "vanish gpu0.*", seconds=1.5))
    assert "sensor-lost" in flag_codes(summary)
    truth = machine.by_component()["gpu"]
    assert summary["components"]["gpu"]["energy_j"] >= truth * 700 / ALL_W


def test_a_slurm_job_that_asked_for_no_gpu_is_charged_for_none(joulery, emulate):
    job = emulate("gpu").burst(seconds=0.1)
    assert charged_w(joulery.run(*job, env={"SLURM_CPUS_ON_NODE": 4})) == 0
