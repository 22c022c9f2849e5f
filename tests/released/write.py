"""Has a release write one of each stored format, into a new folder beside this file. As root:

    JOULERY_BUILD=THAT-RELEASES-BUILD pytest-3 tests/released/write.py

The hardware is emulated. A release's folder is written once, and never edited.
"""

import ctypes
import json
import os
import re
import shutil
import signal
import socket
import subprocess
import tempfile
from pathlib import Path

import pytest
from conftest import BUILD, ROOT, Joulery, wait_until
from daemons import connect, hold, knobs, peer_pid
from lab import running_lab
from readers import SCALING
from released import (
    FOLDER,
    FRESH,
    SEARCH,
    STEADY,
    TABLES,
    WHOLE_NODE,
    ask,
    copy,
    options_of,
    printed_keys,
    restore_cluster,
    state_folders,
    stop_services,
)
from test_phases import spark_log

VERSION = subprocess.check_output([BUILD / "bin/joulery", "--version"], text=True).split()[1]
OUT = FOLDER / VERSION
HOST = socket.gethostname()
CLONE_NEWUTS = 0x04000000
FOREVER = "--since 2000-01-01 --until 2100-01-01"


@pytest.fixture(scope="module", autouse=True)
def folder():
    (OUT / "printed").mkdir(parents=True)
    assert ctypes.CDLL(None).unshare(CLONE_NEWUTS) == 0
    socket.sethostname("n1")
    yield
    places = [str(ROOT), str(BUILD.parent), "/pytest-"]
    private = "|".join([f'["/]{re.escape(HOST)}[".]', *map(re.escape, places)])
    for path in filter(Path.is_file, OUT.rglob("*")):
        assert not re.search(private.encode(), path.read_bytes()), path


def save(name, printed):
    lines = [f"{json.dumps(key)}: {json.dumps(value)}" for key, value in printed.items()]
    (OUT / "printed" / f"{name}.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")


def save_store(name, joulery, *commands):
    """Keeps the store, and what these commands and those on each of its runs print."""
    for run in joulery.json("list")["runs"]:
        commands += (f"show {run['id']}", f"export {run['id']} -r --interval 0.5s")
    save(name, {command: ask(joulery, command) for command in commands})
    copy(joulery.store, OUT / name)


def test_interface(joulery):
    commands = re.findall(r"^  ([a-z-]+)  ", joulery("--help").stdout, re.MULTILINE)
    save("options", {name: options_of(joulery, name) for name in [*commands, "jouleryd"]})


def test_keys(emulate, tmp_path):
    machine, keys = emulate("knobs"), {}
    for name in *FRESH, *TABLES:
        (tmp_path / name).mkdir()
        joulery = Joulery(tmp_path / name)
        joulery.env.update(machine.env)
        keys[name] = sorted(printed_keys(joulery, name))
    save("keys", keys)


def test_runs(joulery, emulate):
    emulate("gpu", STEADY)
    joulery("run", "--repeat", 2, "sleep", "0.2", env={"CUDA_VISIBLE_DEVICES": "1"})
    joulery("run", "sh", "-c", "sleep 0.3; exit 3", status=3, env={"SLURM_JOB_ID": 4711})

    meter = "".join(f"{1_700_000_000 + second},{200 + 10 * second}\n" for second in range(7))
    (joulery.folder / "wall.csv").write_text("time,power_w\n" + meter)
    joulery("import", "wall.csv", spark_log(joulery, ("map", 1, 3), ("reduce", 2, 5)))

    with hold(joulery) as killed:
        wait_until(lambda: not (run := joulery.json("show"))["complete"] and run["time_s"] > 1)
        killed.kill()
    save_store("runs", joulery, "list", "show 4711", "cost 4711 --price 0.3EUR/kWh --pue 1.2")


def test_tags(joulery, emulate):
    machine = emulate("knobs")
    joulery.env.update(WHOLE_NODE)
    script = joulery.folder / "kernel"
    work = "sensitivity cpu* $1; work cpu* 0.5; finish"
    script.write_text(f'#!/bin/sh\necho "{work}" >{machine.root}/emulator/control')
    script.chmod(0o755)
    joulery("learn", *(f"--kernel=./kernel {part}" for part in (0.1, 0.5, 1)))
    for _ in range(3):
        joulery("run", "--tag", "solver", "--policy", "min-energy", "./kernel", 0.3)
    save_store("tags", joulery, "tags", "tags solver", "tags --site", "list --tag solver")


def test_searches(joulery, emulate):
    emulate("xeon2")
    joulery("tune", "--param", "T=0.1,0.05", "--grid", "--repeat", 2, "sleep", "{T}")
    log, joulery.folder = joulery.folder / "log", Path("/")
    search = joulery.start(*SEARCH, env={"LOG": log, "STOP": 4}, start_new_session=True)
    tried = wait_until(lambda: log.exists() and len(now := log.read_text().split()) == 4 and now)
    os.killpg(search.pid, signal.SIGKILL)
    search.communicate()
    finished = next(joulery.store.glob("searches/*.json")).stem
    commands = f"show search:{finished}", f"list --search {finished}"
    save("searches", {command: ask(joulery, command) for command in commands})
    copy(joulery.store, OUT / "searches")

    joulery(*SEARCH, env={"LOG": log})
    save("resumed", {"before": tried[:3], "after": log.read_text().split()[4:]})


def test_files(joulery, emulate):
    (OUT / "files").mkdir()
    emulate("gpu", STEADY)
    joulery.folder = OUT / "files"
    joulery("sensors", "--capture", "capture.json")
    joulery("run", "--repeat", 2, "--export-json", "before.json", "sleep", "0.2")
    joulery("run", "--repeat", 2, "--export-json", "after.json", "sleep", "0.1")
    joulery("fit", "-", "--export-json", "profiles.json", input=SCALING)
    (OUT / "files/jobs.txt").write_text(
        "JobID|JobName|Submit|Elapsed|Timelimit|NNodes\n1|cfd|2024-01-31T14:00:00|10:00|30:00|2\n"
    )
    commands = [
        "sensors --sysroot capture.json",
        "compare before.json after.json",
        "sim jobs.txt --nodes 8 --policy parm --budget 2kW --profiles profiles.json",
    ]
    joulery.env.update(JOULERY_SYSROOT="", LD_LIBRARY_PATH="", LD_PRELOAD="")
    printed = {command: ask(joulery, command) for command in commands}
    simulated = printed[commands[-1]]
    printed[commands[-1]] = {key: simulated[key] for key in ("jobs", "makespan_s", "energy_j")}
    save("files", printed)


def test_calibration(joulery, emulate):
    machine = emulate("bare", "[use]\nfollow = process\ncpus = 1")
    watts = "90,130,170,210,250,260"
    process = joulery.start("calibrate", "--no-disk", "--step", 0.5, "--watts", watts)
    machine.control(f"follow {process.pid}")
    assert process.wait() == 0, process.stderr.read()
    copy(joulery.folder / "config/joulery/calibration", OUT / "calibration")
    emulate("bare", STEADY)
    save("calibration", {"mean_power_w": joulery.run("sleep", "0.5")["mean_power_w"]})


def test_undo_journal(joulery, emulate, jouleryd):
    machine = emulate("gpu-knobs")
    before = knobs(machine.root)
    guard = jouleryd()
    with connect(joulery) as client:
        worker = peer_pid(client)
    job = hold(joulery, "--freq=1500", "--uncore-freq=1500", "--cpu-cap=80", "--gpu-cap=200")
    for number in signal.SIGSTOP, signal.SIGKILL:
        for pid in job.pid, guard.pid, worker:
            os.kill(pid, number)
    left = {path: text for path, text in knobs(machine.root).items() if text != before[path]}
    shutil.copy(joulery.folder / "run/journal.json", OUT)
    save("journal", {"left": left})
    job.stdin.close()


def test_portal(joulery, emulate, portal):
    emulate("xeon2")
    portal.data = Path(tempfile.mkdtemp(prefix="portal-"))
    portal.start()
    [account] = portal.accounts("add", "ann", "--full-name", "Ann Student")
    portal.accounts("add", "bob")
    portal.accounts("role", "bob", "closed")
    ann = portal.log_in("ann", account["password"])
    ann("POST", "programs", {"language": "shell", "title": "Draft", "source": "echo é"})
    ann.run("sleep 0.2; echo 42", title="Week 1", repeats=2)
    ann.run("echo oops >&2; exit 3", title="Week 2")
    paths = ["programs", "programs/1", "jobs", "jobs/1", "jobs/2", "jobs/1/program"]
    printed = {"password": account["password"], "accounts": portal.accounts("list")}
    printed["ann"] = {path: ann.get(path) for path in paths}
    printed["owner"] = {"class?show=all": portal.owner.get("class?show=all")}
    save("portal", printed)
    portal.stop()
    (portal.data / "portal.sqlite-shm").unlink(missing_ok=True)  # SQLite builds it again
    shutil.move(portal.data, OUT / "portal")


def test_cluster(joulery):
    with running_lab(2) as lab:
        lab.await_idle()
        nbody = "/srv/prefix/share/joulery/examples/nbody/nbody.c"
        link = "-I/srv/prefix/include -L/srv/prefix/lib -Wl,-rpath,/srv/prefix/lib -ljoulery -lm"
        lab.root(f"cd /srv; cc -O2 -g -fopenmp {nbody} -o bin/nbody {link}")
        sbatch = "cd /srv; OMP_WAIT_POLICY=passive sbatch --wait --exclusive -o /dev/null"
        run = "joulery run -d /srv/store"
        lab.root(f"{sbatch} -N2 -J wide --wrap '{run} --tag wide srun burn 0.5'")
        lab.root(f"{sbatch} -N1 -J nbody --energy-tag=stars --wrap '{run} --openmp nbody 2000 40'")
        copy(lab.folder / "store", joulery.store)
        save_store("nodes", joulery, "list", "show 1", "report 2")

        lab.root("joulery power suspend n2")
        wait_until(lambda: lab.states()["n2"] == "asleep")
        lab.root("joulery power resume n2")
        lab.await_idle()
        lab.root("joulery budget 250W")
        wait_until(lambda: lab.json("budget")["fallback_w"] <= 250)
        fresh = {name: lab.json(name) for name in ("budget", "power status", "doctor")}

        # Job 3 stays in n1's spool.
        lab.root("lab-service controller stop; rm -f /var/lib/joulery-cluster/gate")
        lab.root(f"{sbatch} -w n1 -J late --wrap 'srun burn 0.3'")
        spool = state_folders(lab)["n1"] / "spool"
        wait_until(lambda: any('"complete": true' in p.read_text() for p in spool.rglob("*.json")))
        stop_services(lab)
        for name, folder in state_folders(lab).items():
            copy(folder, OUT / "cluster" / name)

    with running_lab(2) as lab:
        restore_cluster(lab, OUT / "cluster")
        commands = [f"acct {FOREVER}", f"acct {FOREVER} --by node", "show 1", "power history"]
        stored = {command: lab.json(command) for command in [*commands, "tags --cluster"]}
        lab.node("n1", "lab-service jouleryd start; lab-service agent start")
        [late] = wait_until(lambda: lab.json(f"acct {FOREVER} --job 3")["jobs"])
        late = {key: late[key] for key in ("job_id", "nodes", "time_s", "job_energy_j")}
        save("cluster", {"stored": stored, "fresh": fresh, "spooled": late})
