"""The records that the daemon keeps of a scheduler's jobs."""

import json
import os

import pytest
from conftest import flag_codes

pytestmark = pytest.mark.skipif(os.geteuid() != 0, reason="only root may start a job")

HIDDEN = "[nvidia gpu0]\nhidden = true\n[nvidia gpu3]\nhidden = true"


@pytest.fixture
def record_of(joulery, emulate, jouleryd):
    """Runs a job on a node whose whole-node meter includes its GPUs, and returns the record."""

    def run(changes, *options):
        machine = emulate("gpu-acpi", changes)
        machine.control("fail gpu*.energy EOPNOTSUPP")
        state = joulery.folder / "state"
        jouleryd(f"[daemon]\nstate = {state}\n[cluster]\ncontroller = 127.0.0.1:1\n")
        joulery("job", "start", "7", *options, env={"CUDA_VISIBLE_DEVICES": "0"})
        machine.control("await gpu1.instant 3")
        joulery("job", "stop", "7")
        (path,) = state.glob("spool/runs/*/*/*.json")
        return json.loads(path.read_text())

    return run


def test_a_job_that_shares_the_node_is_not_charged_for_hidden_gpus(record_of):
    record = record_of(HIDDEN, "--cpus", 1)
    other, cpu = record["components"]["other"], record["components"]["cpu"]
    assert other["energy_j"] > 0 and other["job_energy_j"] == 0 and cpu["job_energy_j"] > 0
    assert [flag["code"] for flag in record["flags"]].count("hidden-gpus") == 1


def test_with_every_gpu_read_it_has_its_share_of_the_rest(record_of):
    record = record_of("", "--cpus", 1)
    assert record["components"]["other"]["job_energy_j"] > 0
    assert "hidden-gpus" not in flag_codes(record)


def test_a_job_with_the_whole_node_is_charged_for_all_of_it(record_of):
    record = record_of(HIDDEN)
    other = record["components"]["other"]
    assert other["job_energy_j"] == pytest.approx(other["energy_j"])
    assert "hidden-gpus" not in flag_codes(record)
