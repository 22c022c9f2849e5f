"""Fixtures for the black-box tests, which use the built programs as a user would."""

import json
import os
import signal
import subprocess
from pathlib import Path

import pytest
from daemons import job_record, jouleryd, user  # noqa: F401 (fixtures)
from emulator import emulate  # noqa: F401 (a fixture)
from portal import portal  # noqa: F401 (a fixture)
from skips import (  # noqa: F401 (hooks)
    pytest_addoption,
    pytest_make_collect_report,
    pytest_runtest_makereport,
)
from waiting import wait_until  # noqa: F401 (for the tests)

ROOT = Path(__file__).resolve().parents[1]
BUILD = Path(os.environ.get("JOULERY_BUILD", ROOT / "build"))
DATA = Path(os.environ.get("JOULERY_DATA", ROOT.parent / "shared" / "data"))

# What would tie a test to the allocation or the settings of whoever runs it.
INHERITED = (
    "JOULERY_",
    "SLURM_",
    "OMPI_",
    "PMI",
    "PBS_",
    "LSB_",
    "CUDA_",
    "ROCR_",
    "HIP_",
    "ZE_",
    "XDG_",
)

# After `make test &` or nohup these are ignored, and so they would be in every program under test.
signal.signal(signal.SIGINT, signal.default_int_handler)
signal.signal(signal.SIGQUIT, signal.SIG_DFL)
signal.signal(signal.SIGHUP, signal.SIG_DFL)


class Joulery:
    """The joulery command, with a store and a working folder of the test's own."""

    def __init__(self, folder):
        self.path = BUILD / "bin" / "joulery"
        self.folder = folder
        self.store = folder / "store"
        self.env = {k: v for k, v in os.environ.items() if not k.startswith(INHERITED)}
        self.env.update(JOULERY_STORE=str(self.store), XDG_CONFIG_HOME=str(folder / "config"))
        self.env.update(JOULERY_RUNTIME_DIR=str(folder / "run"))

    def start(self, *args, env=None, **options):
        """Starts a command and returns its process."""
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True, **options}
        env = {**self.env, **{name: str(value) for name, value in (env or {}).items()}}
        return subprocess.Popen([self.path, *map(str, args)], env=env, cwd=self.folder, **options)

    def __call__(self, *args, status=0, input="", **options):
        """Runs a command to its end and checks its exit status, unless that is None."""
        with self.start(*args, stdin=subprocess.PIPE, **options) as process:
            try:
                out, err = process.communicate(input, timeout=120)
            finally:
                process.kill()
        assert status in (None, process.returncode), err
        return subprocess.CompletedProcess(args, process.returncode, out, err)

    def json(self, *args, **options):
        """What a command prints with --json."""
        return json.loads(self(*args, "--json", **options).stdout)

    def run(self, *args, **options):
        """The summary that `joulery run ARGS` exports."""
        export = self.folder / "export.json"
        self("run", "--export-json", export, *args, **options)
        return json.loads(export.read_text())


def flag_codes(summary):
    return {flag["code"] for flag in summary["flags"]}


@pytest.fixture
def joulery(tmp_path):
    return Joulery(tmp_path)


@pytest.fixture
def data():
    """The folder of public measurements, which is not part of the project."""
    if not DATA.is_dir():
        pytest.skip("no public data: set JOULERY_DATA")
    return DATA
