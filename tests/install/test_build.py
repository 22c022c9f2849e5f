"""A part that is not built, or a test that does not run, cannot leave CI green."""

import subprocess
import sys

import pytest
from conftest import BUILD, ROOT

PARTS = dict(line.split("|") for line in (BUILD / "optional-parts.txt").read_text().splitlines())


@pytest.mark.parametrize("part", PARTS)
def test_an_optional_part_was_built(part):
    if PARTS[part] == "out":
        pytest.skip(f"the build left out: {part}")
    assert PARTS[part] == "in"


@pytest.mark.parametrize(
    "source, is_allowed",
    [
        ("def test_a(): pytest.skip('FUSE is unavailable')", False),
        ("@pytest.mark.skipif(True, reason='no lab')\ndef test_a(): pass", False),
        ("pytest.importorskip('no_such_module')", False),
        ("def test_a(): pytest.skip('the language c needs gcc')", False),
        ("def test_a(): pytest.skip('the language go needs go')", True),
    ],
)
def test_a_skip_fails_unless_it_is_listed(tmp_path, source, is_allowed):
    (tmp_path / "test_sample.py").write_text(f"import pytest\n{source}\n")
    result = subprocess.run(
        [sys.executable, "-m", "pytest", "-p", "skips", "--no-skips"],
        cwd=tmp_path,
        env={"PYTHONPATH": str(ROOT / "tests/support"), "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"},
        capture_output=True,
        text=True,
    )
    assert (result.returncode == 0) == is_allowed, result.stdout + result.stderr
    assert ("does not allow" in result.stdout) != is_allowed
