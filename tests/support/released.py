"""What tests/released/write.py and the tests of its files share."""

import json
import re
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest
from lab import ROOT
from readers import READERS, furnish, sample_of

FOLDER = ROOT / "tests" / "released"
RELEASES = sorted(path.name for path in FOLDER.glob("[0-9]*"))

# Any release may reword its sentences, and gives its own version.
CHANGING = {"message", "reason", "advice", "version"}

# With a build step, a search is not tied to the dates of the machine's programs.
SEARCH = ["tune", "--build", "true", "--param", "A=1..9", "--random", "--runs", "6", "--timeout"]
SEARCH += ["1000", "sh", "-c", 'echo {A} >>"$LOG"; [ $(wc -l <"$LOG") != "$STOP" ] || sleep 1000']

STEADY = "[use]\nlevel = 0.37"

# A job of the same size on any host, which holds all of the machine "knobs".
WHOLE_NODE = {"OMP_NUM_THREADS": "8", "SLURM_CPUS_ON_NODE": "8"}

# Commands whose figures are new each time, or a model's, so that only their keys are kept.
FRESH = {
    "run": "run --tag a --freq 1.8GHz --export-json - sleep 0.3",
    "repeat": "run --repeat 2 --export-json - sleep 0.3",
    "record": "record --duration 0.3s --json",
    "sensors": "sensors --json",
    "tune": "tune --param T=0.1,0.2 --grid --repeat 2 --export-json - sleep {T}",
    "learn": "learn --kernel 'sleep 0.01' --json",
    "prune": "prune --older-than 1s --dry-run --json",
}
TABLES = ["sar", "spark", "swf", "sacct", "prices", "options", "sweep", "scaling", "regression"]
TABLES += ["machines", "loads"]

# These appear or not, by how the samples fall.
OCCASIONAL = re.compile(r"range_j|flags|activity|counters|estimated_j")


def load(release, name):
    return json.loads((FOLDER / release / "printed" / f"{name}.json").read_text())


def copy(source, target):
    shutil.copytree(source, target, symlinks=True, dirs_exist_ok=True)


def ask(joulery, command):
    return joulery.json(*shlex.split(command))


def by_name(rows):
    return {(row["group"], row["name"], row.get("kind"), row["unit"]): row for row in rows}


def corrected(now, then):
    """The two documents, after the corrections that CHANGELOG.md lists."""
    if "rows" in then and "sides" in then:
        # A comparison's "power" was the node's, which now has a row of its own.
        rows = [dict(r, name="node power") if r["name"] == "power" else r for r in then["rows"]]
        return dict(now, rows=by_name(now["rows"])), dict(then, rows=by_name(rows))
    if "workload" in then and (len(then["nodes"]) > 1 or "runs" in then):
        # It was that of one node or run, and is now their mean.
        workload = {key: value for key, value in then["workload"].items() if key != "unmetered_w"}
        return now, dict(then, workload=workload)
    return now, then


def assert_holds(now, then, where=""):
    """Every value that a release printed is still there. Objects may have gained keys."""
    if isinstance(then, dict):
        assert isinstance(now, dict) and not then.keys() - now.keys(), f"{where} has lost keys"
        now, then = corrected(now, then)
        for key in then.keys() - CHANGING:
            assert_holds(now[key], then[key], f"{where}.{key}")
    elif isinstance(then, list):
        assert isinstance(now, list) and len(now) == len(then), f"{where}: {now} was {then}"
        for index, pair in enumerate(zip(now, then)):
            assert_holds(*pair, f"{where}[{index}]")
    else:
        expected = pytest.approx(then, rel=1e-5, abs=1e-6) if isinstance(then, float) else then
        assert now == expected, f"{where}: {now} was {then}"


def keys_of(value, path=""):
    if isinstance(value, list):
        return set().union(*(keys_of(item, f"{path}[]") for item in value))
    if not isinstance(value, dict):
        return set()
    paths = {f"{path}.{key}": item for key, item in value.items() if not OCCASIONAL.fullmatch(key)}
    return set(paths).union(*(keys_of(item, path) for path, item in paths.items()))


def printed_keys(joulery, name):
    """The keys that one of FRESH or TABLES prints, as paths like `.runs[].time_s`."""
    furnish(joulery)
    if name in FRESH:
        return keys_of(json.loads(joulery(*shlex.split(FRESH[name])).stdout))
    (joulery.folder / "input").write_bytes(sample_of(name, joulery))
    return keys_of(ask(joulery, READERS[name][1]))


def options_of(joulery, command):
    """Those that its help lists, like `-d, --store=`, where `=` means that it takes a value."""
    program = [joulery.path, command]
    if command == "jouleryd":
        program = [joulery.path.parents[1] / "sbin" / command]
    text = subprocess.check_output([*program, "--help"], env=joulery.env, text=True)
    return re.findall(r"^ +((?:-\w, )?--[\w-]+=?)", text, re.MULTILINE)


def stop_services(lab):
    lab.root("lab-service controller stop")
    for node in lab.nodes:
        lab.node(node, "lab-service agent stop; lab-service jouleryd stop")


def state_folders(lab):
    """Where the lab keeps the state of the controller and of each node."""
    folders = {node: Path(lab.folder, "nodes", node, "var/joulery") for node in lab.nodes}
    return {"controller": lab.folder / "var/joulery-cluster", **folders}


def restore_cluster(lab, state):
    """Starts the controller on a saved state. No node reports, so the accounts stand still."""
    stop_services(lab)
    for name, folder in state_folders(lab).items():
        shutil.rmtree(folder, ignore_errors=True)
        copy(state / name, folder)
    lab.root("chown -hR slurm /var/lib/joulery-cluster")
    lab.configure()
