"""The Python module, as pip installs it."""

import json
import shutil
import subprocess
import sys

import pytest
from conftest import ROOT
from probes import QUIET, calls, cpu_j, row, spend


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("python")
    shutil.copytree(ROOT / "python", folder / "source")
    install = ["install", "-q", "--no-index", "--no-build-isolation", "--target", folder / "site"]
    subprocess.run([sys.executable, "-m", "pip", *install, folder / "source"], check=True)
    return folder / "site"


@pytest.fixture
def python(joulery, site):
    """Runs code with joulery on the PATH, and returns the JSON that it prints."""
    joulery.env["PYTHONPATH"] = str(site)

    def run(code, path=joulery.path.parent):
        env = {**joulery.env, "PATH": f"{path}:/nonexistent"}
        command = [sys.executable, "-c", "import joulery, json, os, sys, types\n" + code]
        return json.loads(subprocess.check_output(command, env=env, timeout=120))

    return run


def test_measure_starts_its_own_meter_each_time(python, emulate):
    machine = emulate("xeon2", QUIET)
    first, inner, second, running = python(
        f"""
@joulery.region("step")
def step():
    os.system({spend(machine, 2)!r})
    joulery.work()

with joulery.measure() as first:
    step()
    with joulery.measure() as inner:
        step()
    running = joulery.energy_j()
with joulery.region("unmetered"):
    joulery.work()
try:
    with joulery.measure() as second:
        step()
        raise KeyError
except KeyError:
    assert joulery.energy_j() is None and first.energy_j == first.summary["job_energy_j"]
print(json.dumps([first.summary, inner.summary, second.summary, running]))"""
    )
    assert (calls(first), calls(inner), calls(second)) == ({"step": 2}, {}, {"step": 1})
    assert [cpu_j(s) for s in (first, inner, second)] == pytest.approx([4, 2, 2], abs=0.15)
    assert cpu_j(row(first, name="step")) == pytest.approx(4, abs=0.15)
    assert first["work"]["units"] == 2 and running >= 3.99


def test_the_process_itself_is_the_job(python):
    code = """
import time
with joulery.measure() as m:
    start = time.process_time()
    while time.process_time() < start + 0.1:
        pass
print(m.summary["cpu_s"])"""
    assert python(code) >= 0.1


def test_regions_reach_joulery_run(joulery, python):
    code = "import joulery\nwith joulery.measure(), joulery.region('a'): joulery.work(3)"
    summary = joulery.run(sys.executable, "-c", code)
    assert calls(summary) == {"a": 1} and summary["work"]["units"] == 3


def test_edges_wait_for_a_loaded_framework(python):
    code = """
events = []
cuda = types.SimpleNamespace(is_initialized=lambda: True, synchronize=lambda: events.append("wait"))
sys.modules["torch"] = types.SimpleNamespace(cuda=cuda)
with joulery.region("unmetered"):
    pass
with joulery.measure():
    with joulery.region("waits"):
        events.append("launch")
    with joulery.region("does not", sync=False):
        events.append("launch")
print(json.dumps(events))"""
    assert python(code) == ["wait", "wait", "launch", "wait", "launch", "wait"]


def test_without_joulery_regions_are_harmless_and_measure_says_why(python):
    code = """
with joulery.region("a"):
    joulery.work()
try:
    with joulery.measure():
        pass
except joulery.Error as error:
    print(json.dumps(str(error)))"""
    assert "not installed" in python(code, path="/nonexistent")
