"""Emulated machines for the black-box tests. See docs/emulator.md."""

import json
import os
import shlex
import subprocess
import time
from collections import Counter
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
MACHINES = ROOT / "tests" / "emulator" / "machines"
PROGRAMS = Path(os.environ.get("JOULERY_BUILD", ROOT / "build")) / "tests" / "emulator"
NO_FUSE = 77

# The part of its power that a machine draws before and after a burst.
DIM = 0.002

# On a loaded test machine any source can be slow to open, and would start after the job.
PATIENT_SITE = "[file /etc/joulery/joulery.conf]\ntext = [sensors]\\npatience = 60s\n"


class Machine:
    """A machine from tests/emulator/machines, mounted at `root`, with `changes` as further INI."""

    def __init__(self, folder, name, changes="", options=()):
        if not (PROGRAMS / "emulator").exists():
            pytest.skip("the emulator was not built: it needs libfuse3")
        self.root = folder / "root"
        self.root.mkdir(parents=True)
        (folder / "site.ini").write_text(PATIENT_SITE)
        (folder / "changes.ini").write_text(changes)
        files = [MACHINES / f"{name}.ini", folder / "site.ini", folder / "changes.ini"]
        self.env = {
            "JOULERY_SYSROOT": str(self.root),
            "EMULATOR_ROOT": str(self.root),
            "LD_LIBRARY_PATH": str(PROGRAMS),
            "LD_PRELOAD": str(PROGRAMS / "libperf-power.so"),
        }
        self.process = subprocess.Popen(
            [PROGRAMS / "emulator", *options, self.root, *files],
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )
        if self.process.stdout.readline() != "ready\n":
            reason = self.process.communicate()[1].strip()
            if self.process.returncode == NO_FUSE:
                pytest.skip(f"FUSE is unavailable: {reason}")
            raise ValueError(reason)

    def stop(self):
        if self.process.returncode is not None:
            return
        self.process.terminate()
        try:
            self.process.communicate(timeout=10)
        except subprocess.TimeoutExpired:
            self.process.kill()
            subprocess.run(["fusermount3", "-uz", self.root], check=False)

    def read(self, path):
        return (self.root / path).read_text().strip()

    def control(self, *commands):
        """Changes power or injects faults, now."""
        with open(self.root / "emulator/control", "wb", buffering=0) as control:
            control.write(";".join(commands).encode())

    def shell(self, *commands):
        """Shell code that gives the same commands, for use inside a measured job."""
        control = shlex.quote(str(self.root / "emulator/control"))
        return f"echo {shlex.quote(';'.join(commands))} > {control}"

    def job(self, *commands):
        """The arguments of `joulery run` for a job that only gives these commands."""
        return ["--", "sh", "-c", self.shell(*commands)]

    def burst(self, *commands, seconds=0.15, update_s=0.03):
        """Dims the machine, and returns a job that lights it for a while and gives the commands.

        Nearly all of the energy then falls inside the job, so the true figure does not depend on
        just when the meter starts and stops.
        """
        self.control(f"scale {DIM}")
        time.sleep(update_s)  # longer than any counter takes to update
        self.control("forget")
        steps = [self.shell("scale 1", *commands), f"sleep {seconds}", self.shell(f"scale {DIM}")]
        return ["--", "sh", "-ec", "\n".join([*steps, "sleep 0.05"])]

    def truth(self):
        return json.loads(self.read("emulator/truth"))

    def by_component(self, key="watched_j"):
        """Each component's `power_w`, `energy_j`, or energy from the first read to the last."""
        totals = Counter()
        for load in self.truth()["loads"].values():
            totals[load["component"]] += load[key]
        return totals


@pytest.fixture
def emulate(tmp_path, joulery):
    """emulate(NAME, changes) mounts a machine, and points the `joulery` fixture at it."""
    machines = []

    def mount(name, changes="", options=()):
        machines.append(Machine(tmp_path / f"machine{len(machines)}", name, changes, options))
        joulery.env.update(machines[-1].env)
        return machines[-1]

    yield mount
    for machine in machines:
        machine.stop()
