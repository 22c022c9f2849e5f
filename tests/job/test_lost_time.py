"""Time that the meter could miss is counted, or flagged."""

import signal
import subprocess
import sys
from pathlib import Path

import pytest
from conftest import flag_codes, wait_until
from probes import SCRIPT, row

BURN = "import time\nwhile time.process_time() < {}: pass\n"

IGNORES_CHILDREN = """
import glob, os, signal, time
signal.signal(signal.SIGCHLD, signal.SIG_IGN)
def counts():
    (trace,) = glob.glob("store/runs/*/*/*.csv") or [os.devnull]
    return len({line.split(",")[0] for line in open(trace)})
seen = counts()
while counts() < seen + 120:  # rows enough for the meter to have looked at us
    time.sleep(0.05)
for _ in range(10):
    if os.fork() == 0:
        while time.process_time() < 0.1:
            pass
        os._exit(0)
    try:
        os.wait()
    except ChildProcessError:
        pass
"""


def test_children_count_although_their_parent_ignores_them(joulery):
    summary = joulery.run(sys.executable, "-c", IGNORES_CHILDREN)
    may_count = int(Path("/proc/sys/kernel/perf_event_paranoid").read_text()) <= 2
    assert summary["cpu_s"] >= 1 or (not may_count and "tasks-unseen" in flag_codes(summary))


def test_a_daemon_that_is_left_running_is_flagged(joulery):
    daemon = "setsid sh -c 'until [ -e stop ]; do sleep 0.1; done' >/dev/null 2>&1 &"
    try:
        summary = joulery.run("sh", "-c", daemon)
    finally:
        (joulery.folder / "stop").touch()
    assert "left-running" in flag_codes(summary)
    assert "left-running" not in flag_codes(joulery.run("sh", "-c", "sleep 0.1 & wait"))


def state(pid):
    return Path(f"/proc/{pid}/stat").read_text().split()[2]


def test_a_meter_that_was_stopped_at_the_end_says_so(joulery):
    process = joulery.start("run", "sh", "-c", "echo $$; read x; sleep 0.5", stdin=subprocess.PIPE)
    pid = int(process.stdout.readline())
    process.send_signal(signal.SIGSTOP)
    wait_until(lambda: state(process.pid) == "T")
    process.stdin.write("\n")
    process.stdin.flush()
    wait_until(lambda: state(pid) == "Z")
    process.send_signal(signal.SIGCONT)
    process.communicate()
    assert "end-unseen" in flag_codes(joulery.json("show"))


def test_a_killed_meter_keeps_its_cpu_time_and_regions(joulery):
    (joulery.folder / "burn.py").write_text(BURN.format(0.8))
    steps = "+solve", f"!{sys.executable} burn.py", "-solve", "=3", "!echo; cat"
    process = joulery.start("run", SCRIPT, *steps, stdin=subprocess.PIPE)
    process.stdout.readline()
    then_s = joulery.json("show")["time_s"]
    wait_until(
        lambda: (run := joulery.json("show"))["time_s"] > then_s + 2 and run["cpu_s"] >= 0.78
    )
    process.kill()
    process.wait()

    summary = wait_until(lambda: (run := joulery.json("show"))["regions"] and run)
    process.communicate("")
    assert not summary["complete"] and summary["cpu_s"] >= 0.78
    solve = row(summary, name="solve")
    assert solve["calls"] == 1 and summary["work"]["units"] == 3
    assert 0.75 <= solve["time_s"] <= then_s + 1
    assert 0 < solve["energy_j"] < summary["job_energy_j"]
    assert joulery.json("show", "--follow")["id"] == summary["id"]


def test_a_name_that_was_recorded_before_starts_a_new_run(joulery):
    def record(node):
        return joulery.json(
            "record", "--name", "io", "--duration", 0.05, env={"SLURMD_NODENAME": node}
        )

    runs = [record(node) for node in ("n1", "n2", "n1")]
    assert [run["nodes"] for run in runs] == [["n1"], ["n2"], ["n1"]]
    assert len({run["id"] for run in runs}) == 3


@pytest.mark.parametrize("is_name_reused", [False, True])
def test_nodes_that_record_at_once_make_one_run(joulery, is_name_reused):
    record = "record", "--name", "io", "--duration"
    if is_name_reused:
        joulery(*record, 0.05, env={"SLURMD_NODENAME": "n3"})
    first = joulery.start(*record, "1h", env={"SLURMD_NODENAME": "n1"})
    wait_until(lambda: list(joulery.store.glob("runs/*/*/n1.json")))
    assert joulery.json(*record, 0.05, env={"SLURMD_NODENAME": "n2"})["nodes"] == ["n1", "n2"]
    first.terminate()
    first.communicate()
