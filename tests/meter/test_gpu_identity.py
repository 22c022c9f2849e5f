"""A GPU is known by its address or UUID, whatever numbers drivers and runtimes give it."""

import pytest
from conftest import flag_codes
from daemons import hold, knobs
from pytest import approx

CLOSE = 0.01

# The host's minors run against the bus, and a container has the device files of only some boards.
MINORS = "".join(f"[nvidia gpu{n}]\nminor = {3 - n}\n" for n in range(4))
ONLY_THE_LAST = MINORS + "".join(f"[nvidia gpu{n}]\ndevice_file = false\n" for n in range(3))
NO_WAIT = "[file /etc/joulery/joulery.conf]\ntext = [sensors]\\npatience = 0s\n"
UNLIKE = "[nvidia gpu0]\nmodel = NVIDIA T400\n"


def amd_boards(device, *nodes):
    """Boards of 100 W, 200 W... in the order of the bus, each with its keys for KFD."""
    return "".join(
        f"[load gpu{n}]\ncomponent = gpu\npower_w = {100 << n}\n"
        f"[gpu card{n}]\ndriver = amdgpu\nid = {device}\nbus = {n + 1}\nmeasures = gpu{n}\n{node}\n"
        f"[hwmon power{n}]\nchip = {n}\ndriver = amdgpu\nfile = power1_input\nmeasures = gpu{n}\n"
        f"device = pci0000:00/0000:0{n + 1}:00.0\n"
        for n, node in enumerate(nodes)
    )


KFD_REVERSED = amd_boards("0x74a1", "kfd_node = 10", "kfd_node = 9", "kfd_node = 2")
PARTITIONED = amd_boards("0x74a1", "kfd_node = 6\npartitions = 4", "kfd_node = 2\npartitions = 4")


def charged(summary):
    gpu = summary["components"]["gpu"]
    return gpu["job_energy_j"] / gpu["energy_j"]


@pytest.mark.parametrize("waits", ["", NO_WAIT])
def test_a_container_has_the_board_of_its_device_file(joulery, emulate, waits):
    machine = emulate("gpu", ONLY_THE_LAST + waits)
    machine.control("fail gpu*.energy EOPNOTSUPP")
    summary = joulery.run(*machine.job("await gpu3.instant 6"), env={"CUDA_VISIBLE_DEVICES": "0"})
    assert summary["components"]["gpu"]["job_energy_j"] == approx(400 * summary["time_s"], CLOSE)


def test_a_container_caps_the_board_of_its_device_file(joulery, emulate):
    changes = "[nvidia gpu0]\nminor = 1\ndevice_file = false\n[nvidia gpu1]\nminor = 0\n"
    root = emulate(
        "gpu-knobs", changes + "[nvidia-limit 0]\nload = gpu1\n[nvidia-limit 1]\npresent = false"
    ).root
    job = hold(joulery, "--gpu-cap=150", env={"CUDA_VISIBLE_DEVICES": "0"})
    limit = knobs(root)["emulator/nvml/0/limit"]
    job.communicate()
    assert limit == "150000"


@pytest.mark.parametrize(
    "name, changes, variables, fraction",
    [
        ("amd", KFD_REVERSED, {"ROCR_VISIBLE_DEVICES": "0"}, 4 / 7),
        ("amd", KFD_REVERSED, {"ROCR_VISIBLE_DEVICES": "1,2", "HIP_VISIBLE_DEVICES": "1"}, 1 / 7),
        ("amd", PARTITIONED, {"ROCR_VISIBLE_DEVICES": "0,1,7"}, (100 + 25) / 300),
        ("mi250", "", {"ROCR_VISIBLE_DEVICES": "3"}, 1 / 3),
        ("max1550", "", {"ZE_AFFINITY_MASK": "1,2,3"}, 5 / 6),
        ("gpu", MINORS, {"CUDA_VISIBLE_DEVICES": "2"}, 200 / 750),
    ],
    ids=["kfd", "hip", "partitions", "die", "tiles", "nvidia"],
)
def test_a_run_and_the_daemon_charge_the_same_gpus(
    joulery, emulate, job_record, name, changes, variables, fraction
):
    machine = emulate(name, changes)
    assert charged(joulery.run(*machine.burst(), env=variables)) == approx(fraction, rel=0.05)
    machine.control("scale 1")
    record = job_record(lambda: joulery("run", "sleep", "1"), "--cpus", 1, env=variables)
    assert charged(record) == approx(fraction, rel=0.1)


def test_of_unlike_boards_the_one_that_the_job_uses_is_charged(joulery, emulate):
    machine = emulate("gpu", UNLIKE)
    *shell, script = machine.burst(seconds=1)
    uses = f"echo $$ > {machine.root}/emulator/nvml/3/pids\n"
    is_seen = machine.shell("await gpu3.energy 25")
    summary = joulery.run(*shell, f"{uses}{is_seen}\n{script}", env={"CUDA_VISIBLE_DEVICES": "0"})
    assert charged(summary) == approx(400 / 750, rel=0.02)
    assert "gpus-unclear" in flag_codes(summary)


@pytest.mark.parametrize(
    "variables, power_w",
    [
        ({"CUDA_VISIBLE_DEVICES": "1", "CUDA_DEVICE_ORDER": "PCI_BUS_ID"}, 100),
        ({"CUDA_VISIBLE_DEVICES": "GPU-02"}, 200),
        ({"CUDA_VISIBLE_DEVICES": "3,2,1,0"}, 750),
    ],
)
def test_unlike_boards_can_be_named_clearly(joulery, emulate, variables, power_w):
    summary = joulery.run(*emulate("gpu", UNLIKE).burst(), env=variables)
    assert charged(summary) == approx(power_w / 750, rel=0.05)
    assert "gpus-unclear" not in flag_codes(summary)


def test_unlike_boards_are_not_capped_by_number(joulery, emulate):
    root = emulate("gpu-knobs", UNLIKE).root
    before = knobs(root)
    done = joulery("run", "--gpu-cap=150", "true", env={"CUDA_VISIBLE_DEVICES": "0"}, status=125)
    assert "UUID" in done.stderr and knobs(root) == before


@pytest.mark.parametrize("error", ["EPERM", "EBUSY"])
def test_a_suspended_amd_gpu_joins_when_it_wakes(joulery, emulate, error):
    machine = emulate("radeon")
    machine.control(f"fail gpu0 {error}")
    asleep = joulery.run("sleep", "0.3")
    assert asleep["components"]["gpu"]["energy_j"] == 0 and not flag_codes(asleep)
    woken = joulery.run(*machine.job("await intel-rapl:0 25", "heal *", "await gpu0 10"))
    assert 22.04 * 0.8 < woken["components"]["gpu"]["energy_j"] < 22.04 * woken["time_s"]
    assert not flag_codes(woken)


def test_an_amd_gpu_that_refuses_while_it_is_active_is_flagged(joulery, emulate):
    state = "[file /sys/devices/pci0000:00/0000:03:00.0/power/runtime_status]\ntext = active"
    emulate("radeon", state).control("fail gpu0 EPERM")
    summary = joulery.run("sleep", "0.3")
    assert "gpu" not in summary["components"] and flag_codes(summary) == {"sensor-lost"}


@pytest.mark.parametrize(
    "name, fault", [("amd", "heal *"), ("amd", "fail intel* EACCES"), ("amd-bare", "heal *")]
)
def test_an_mi300as_processor_is_not_counted_again(joulery, emulate, name, fault):
    sockets = amd_boards("0x74a0", "", "")
    for n in range(2):
        sockets = sockets.replace(f"measures = gpu{n}", f"measures = gpu{n} cpu{n}-*")
    machine = emulate(name, sockets)
    machine.control(fault, "fail card* EOPNOTSUPP")
    summary = joulery.run("sleep", "0.3")
    assert summary["energy_j"] == approx((300 + 2 * 95) * summary["time_s"], rel=CLOSE)
    assert set(summary["components"]) == {"gpu"} and not flag_codes(summary)


def test_a_jetsons_rails_are_volts_times_amperes(joulery, emulate):
    rails = {"in1_label": "VDD_IN", "in1_input": 19000, "curr1_input": 500, "name": "ina3221"}
    rails |= {"in2_label": "VDD_SOC", "in2_input": 5000, "curr2_input": 400}
    rails |= {"in4_input": 2500, "curr4_input": 900}  # a shunt's voltage, and the currents' sum
    files = "".join(f"[file /sys/class/hwmon/hwmon7/{n}]\ntext = {v}\n" for n, v in rails.items())
    emulate("board", "[hwmon supply]\npresent = false\n" + files)
    summary = joulery.run("sleep", "0.3")
    assert summary["energy_j"] == approx(9.5 * summary["time_s"], rel=CLOSE)
    assert (summary["basis"], summary["components"]["cpu"]["basis"]) == ("measured", "estimated")


@pytest.mark.parametrize("has_card_counter, load", [(False, "gpu0"), (True, "board")])
def test_xes_package_counts_only_where_the_card_has_no_counter(
    joulery, emulate, has_card_counter, load
):
    counter = "[hwmon {0}]\ndriver = xe\nfile = energy{1}_input\nlabel = {0}\nmeasures = {2}\n"
    changes = "[hwmon gpu0]\npresent = false\n" + counter.format("pkg", 2, "gpu0")
    machine = emulate("radeon", changes + has_card_counter * counter.format("card", 1, "board"))
    gpu = joulery.run(*machine.burst())["components"]["gpu"]
    assert gpu["energy_j"] == approx(machine.truth()["loads"][load]["watched_j"], rel=CLOSE)
