"""The records that the daemon keeps of a scheduler's jobs."""

import os

import pytest
from conftest import flag_codes

pytestmark = pytest.mark.skipif(os.geteuid() != 0, reason="only root may start a job")

HIDDEN = "[nvidia gpu0]\nhidden = true\n[nvidia gpu3]\nhidden = true"


@pytest.fixture
def record_of(emulate, job_record):
    """Runs a job on a node whose whole-node meter includes its GPUs, and returns the record."""

    def run(changes, *options):
        machine = emulate("gpu-acpi", changes)
        machine.control("fail gpu*.energy EOPNOTSUPP")
        return job_record(
            lambda: machine.control("await gpu1.instant 3"),
            *options,
            env={"CUDA_VISIBLE_DEVICES": "0"},
        )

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
