"""Runs the `sh` blocks of each docs/guide-NAME.md in order, in a shell that stops at a failure.

A guide joins with a row in GUIDES. What cannot run unattended goes in a `console` block.
"""

import os
import re
import subprocess
import tempfile

import pytest
from conftest import BUILD, ROOT
from daemons import NOBODY
from lab import obstacle, running_lab


def at_home(script, stays_root=False):
    """As an ordinary user, whose home has an installed joulery."""
    with tempfile.TemporaryDirectory() as home:
        install = ["cmake", "--install", BUILD, "--prefix", f"{home}/.local"]
        subprocess.run(install, check=True, stdout=subprocess.DEVNULL)
        identity = {}
        if os.geteuid() == 0 and not stays_root:
            os.chown(home, NOBODY, NOBODY)
            subprocess.run(["chown", "-R", str(NOBODY), f"{home}/.local"], check=True)
            identity = {"user": NOBODY, "group": NOBODY, "extra_groups": []}
        # Files, unlike pipes, do not wait for what a guide leaves in the background.
        with tempfile.TemporaryFile("w+") as output:
            status = subprocess.call(
                ["timeout", "300", "sh", "-c", script],
                cwd=home,
                env={"HOME": home, "PATH": f"{home}/.local/bin:{os.defpath}", "LANG": "C.UTF-8"},
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                **identity,
            )
            output.seek(0)
            text = output.read()
    assert status == 0, text
    return text


def on_a_server(script):
    if os.geteuid() != 0 or not (BUILD / "libexec/joulery/joulery-serve").exists():
        pytest.skip("a portal for a class needs root, and the portal's libraries")
    return at_home(script, stays_root=True)


def on_the_lab(script):
    """As root on the head node of a lab with four nodes."""
    if obstacle():
        pytest.skip(obstacle())
    with running_lab(4) as lab:
        lab.await_idle()
        return lab.root(f"exec 2>&1\n{script}")


# Where each guide runs, and patterns that its output must have.
GUIDES = {
    "administrator": (
        on_the_lab,
        [r"parm.*350 ?W", "It is advisory", r"\nroot +2 .*measured", "EUR"],
    ),
    "lecturer": (on_a_server, ["49999995000000", r"s1001,.*Week 1,.*,ok,", "s1002"]),
    "researcher": (at_home, ["10 units of work", r"attract \(nbody.c:\d+\)", r"0\.06 EUR"]),
}


@pytest.mark.parametrize("name", GUIDES)
def test_a_guide_runs(name):
    place, patterns = GUIDES[name]
    guide = (ROOT / "docs" / f"guide-{name}.md").read_text()
    blocks = re.findall(r"^```sh\n(.*?)^```$", guide, re.MULTILINE | re.DOTALL)
    output = place("set -e\n" + "".join(blocks))
    for pattern in patterns:
        assert re.search(pattern, output), output


def test_no_guide_is_left_out():
    assert {path.stem for path in ROOT.glob("docs/guide-*.md")} == {f"guide-{n}" for n in GUIDES}
