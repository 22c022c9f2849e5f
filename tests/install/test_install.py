"""What an installed tree gives besides its programs. tests/install/check tries the packages."""

import json
import os
import pty
import re
import subprocess
from pathlib import Path

import pytest
from conftest import BUILD, ROOT
from probes import needs

MODULES = "/usr/share/modules/init/bash"

# How each shell is started, and told of the installed completion.
SHELLS = {
    "bash": ("bash --norc", "source {}/bash-completion/completions/joulery"),
    "zsh": (
        "zsh -f",
        "bindkey -e; fpath+=({}/zsh/site-functions); autoload compinit; compinit -uD",
    ),
    "fish": ("fish --no-config", "source {}/fish/vendor_completions.d/joulery.fish"),
}


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("install")
    install = ["cmake", "--install", BUILD, "--prefix", folder / "first"]
    subprocess.run(install, check=True, stdout=subprocess.DEVNULL)
    return (folder / "first").rename(folder / "moved")


def candidates(prefix, *words):
    program = prefix / "libexec/joulery/joulery-candidates"
    lines = subprocess.check_output([program, *words], text=True).splitlines()
    return sorted(line.split("\t")[0] for line in lines)


def test_the_main_job_and_outside_programs_work(prefix, joulery):
    for script in ("job", "link"):
        subprocess.run([ROOT / "tests/install" / script, prefix], check=True, env=joulery.env)


@pytest.mark.parametrize("name", sorted(path.stem for path in ROOT.glob("packaging/*.service.in")))
def test_every_unit_is_installed_and_names_the_prefix(prefix, name):
    unit = (prefix / "lib/systemd/system" / name).read_text()
    program = "sbin/jouleryd\n" if name == "jouleryd.service" else "bin/joulery "
    assert f"\nExecStart={prefix.parent}/first/{program}" in unit


def test_every_command_and_option_is_completed(prefix, joulery):
    commands = candidates(prefix, "")
    assert {"run", "sim"} < set(commands)
    for command in commands:
        text = joulery(command, "--help").stdout.split("Help Options:")[1].split("Examples:")[0]
        options = re.findall(r"^  (?:-\w, )?(--[\w-]+)", text, re.MULTILINE)
        assert candidates(prefix, command, "--") == sorted(options)


@pytest.mark.parametrize(
    "words, expected",
    [
        (["help", "se"], ["sensors", "serve"]),
        (["run", "--policy", "min-e"], ["min-edp", "min-energy"]),
        (["run", "--policy=min-t"], ["--policy=min-time"]),
        (["run", "--export-json", ""], []),
        (["run", "-d", "folder", "--mpi", "x"], [":command 1"]),
        (["run", "--", "xz", "--fr"], [":command 2"]),
        (["run", "xz", "-k", ""], [":command 3"]),
        (["power", "s"], ["status", "suspend"]),
        (["power", "suspend", ""], []),
        (["import", "a.csv", "--js"], ["--json"]),
        (["nonesuch", ""], []),
    ],
)
def test_candidates(prefix, words, expected):
    assert candidates(prefix, *words) == expected


@pytest.mark.parametrize("shell", SHELLS)
def test_a_shell_completes(prefix, tmp_path, shell):
    needs(shell)
    cases = {
        "comp": "compare",
        "run --max-s": "run --max-slowdown",
        "run --policy=min-t": "run --policy=min-time",
        "run --mpi sha512s": "run --mpi sha512sum",
        "import wall-": "import wall-meter.csv",
        "run cat wall-": "run cat wall-meter.csv",
    }
    (tmp_path / "wall-meter.csv").touch()
    start, load = SHELLS[shell]
    # After the tab, the line is made to write itself down.
    keys = "".join(f"joulery {typed}\t\x01echo >>typed \n" for typed in cases)
    env = {"PATH": f"{prefix}/bin:/usr/bin:/bin", "HOME": str(tmp_path), "TERM": "vt100"}
    ours, theirs = pty.openpty()
    streams = {"stdin": theirs, "stdout": theirs, "stderr": theirs}
    command = ["setsid", "--ctty", "--wait", *start.split()]
    with subprocess.Popen(command, env=env, cwd=tmp_path, **streams) as process:
        os.write(ours, f"{load.format(prefix / 'share')}\n{keys}exit\n".encode())
        with subprocess.Popen(["cat"], stdin=ours, stdout=subprocess.DEVNULL) as screen:
            try:
                process.wait(timeout=60)
            finally:
                process.kill()
                screen.kill()
    os.close(ours)
    os.close(theirs)
    lines = (tmp_path / "typed").read_text().splitlines()
    assert lines == [f"joulery {completed}" for completed in cases.values()]


@pytest.mark.skipif(not Path(MODULES).exists(), reason="needs Environment Modules")
def test_the_module_file_works_through_a_link(prefix, joulery, tmp_path):
    (file,) = (prefix / "share/joulery/modulefiles/joulery").iterdir()
    (tmp_path / "site/joulery").mkdir(parents=True)
    (tmp_path / "site/joulery" / file.name).symlink_to(file)
    script = f"""
        source {MODULES}; module use {tmp_path}/site; module load joulery
        command -v joulery; pkg-config --modversion joulery
        python3 -c 'import joulery; print(joulery.__file__)'"""
    found = subprocess.check_output(["bash", "-ec", script], text=True, env=joulery.env).split()
    module = f"{prefix}/share/joulery/python/joulery/__init__.py"
    assert found == [f"{prefix}/bin/joulery", file.name, module]


def test_apptainer_is_told_of_the_probes(joulery, tmp_path):
    runtime = tmp_path / "apptainer"
    runtime.write_text("#!/usr/bin/python3\nimport os, json\nprint(json.dumps(dict(os.environ)))")
    runtime.chmod(0o755)

    def seen(*words):
        return json.loads(joulery("run", *words, env={"APPTAINER_BINDPATH": "/data"}).stdout)

    plain = seen(runtime, "exec", "--cleanenv")
    assert plain["APPTAINERENV_JOULERY_PROBES"] == plain["JOULERY_PROBES"]
    assert plain["APPTAINER_BINDPATH"] == "/data"

    hidden = seen("--mpi", runtime, "exec", "--containall")
    binds = [
        f"{hidden[name]}:{hidden['APPTAINERENV_' + name]}"
        for name in ("JOULERY_PROBES", "LD_PRELOAD")
    ]
    assert hidden["APPTAINER_BINDPATH"].split(",") == ["/data", *binds]
    assert hidden["SINGULARITY_BINDPATH"] == hidden["APPTAINER_BINDPATH"]
    assert "APPTAINER" not in joulery("run", "env").stdout
