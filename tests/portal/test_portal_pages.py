"""The portal's pages, driven by Playwright. The screenshots are left in the test's folder."""

import shutil
import subprocess

import pytest
from conftest import BUILD, ROOT

MODULES = ROOT / "web/node_modules"


def test_a_student_and_a_lecturer_in_a_browser(portal, tmp_path):
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if not chromium or not (BUILD / "share/joulery/web/portal.js").exists():
        pytest.skip("it needs Chromium and the pages")
    if not (MODULES / "playwright-core").exists():
        install = "npm ci --ignore-scripts --prefer-offline --no-audit --no-fund"
        subprocess.run(install.split(), cwd=MODULES.parent, check=True)

    [ann] = portal.accounts("add", "ann", "--full-name", "Ann Student")
    portal.accounts("add", "bob")
    link = portal.start(token="").link
    script = [
        "node",
        ROOT / "web/tests/portal.js",
        link,
        "ann",
        ann["password"],
        chromium,
        tmp_path,
    ]
    result = subprocess.run(script, capture_output=True, text=True, timeout=600)
    assert result.returncode == 0, result.stderr
