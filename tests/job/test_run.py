"""`joulery run` is transparent, as `time` is."""

import os
import pty
import resource
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from conftest import flag_codes, wait_until

# Prints the name of each signal that it gets, until a line arrives on its input.
LISTENER = """
import os, signal, sys
for name in "SIGINT", "SIGTERM", "SIGUSR1", "SIGHUP":
    signal.signal(getattr(signal, name), lambda n, _: os.write(1, b"%d\\n" % n))
print(os.getpid(), flush=True)
sys.stdin.readline()
"""


def state(pid):
    return Path(f"/proc/{pid}/stat").read_text().rsplit(")", 1)[1].split()[0]


def start_listener(joulery, **options):
    process = joulery.start("run", sys.executable, "-c", LISTENER, stdin=subprocess.PIPE, **options)
    pid = int(process.stdout.readline())
    wait_until(lambda: list(joulery.store.glob("runs/*/*/*.json")))
    return process, pid


def test_the_summary_adds_up(joulery):
    summary = joulery.run("--tag", "nap", "sleep", "0.3")
    parts = summary["components"].values()
    assert (summary["command"], summary["tag"]) == (["sleep", "0.3"], "nap")
    assert summary["time_s"] >= 0.3
    assert summary["energy_j"] == pytest.approx(sum(part["energy_j"] for part in parts))
    assert summary["job_energy_j"] == pytest.approx(sum(part["job_energy_j"] for part in parts))
    assert 0 <= summary["job_energy_j"] <= summary["energy_j"]
    assert summary["peak_power_w"] >= summary["mean_power_w"] > 0
    assert joulery.json("show", "last") == summary


def test_streams_pass_through_and_the_summary_is_on_stderr(joulery):
    result = joulery("run", "sh", "-c", "cat; echo oops >&2", input="a\nb")
    assert result.stdout == "a\nb"
    assert result.stderr.startswith("oops\n")
    assert all(word in result.stderr for word in ("energy", "time", "peak", "EDP", "cpu"))


def test_the_commands_own_options_are_left_alone(joulery):
    assert joulery("run", "echo", "--rate", "--", "-x", "--help").stdout == "--rate -- -x --help\n"
    assert joulery("run", "--", "echo", "--", "-x").stdout == "-- -x\n"


def test_the_job_gets_our_descriptors_and_none_of_the_meters(joulery):
    read, write = os.pipe()
    listing = joulery("run", "ls", "/proc/self/fd", pass_fds=[write]).stdout.split()
    os.close(read), os.close(write)
    assert set(listing) == {"0", "1", "2", "3", str(write)}


def test_the_job_gets_our_signal_settings(joulery):
    command = ["grep", "^Sig[BI]", "/proc/self/status"]
    options = {"preexec_fn": lambda: signal.signal(signal.SIGHUP, signal.SIG_IGN)}
    expected = subprocess.check_output(command, text=True, **options)
    assert joulery("run", "--repeat", "2", *command, **options).stdout == 2 * expected


@pytest.mark.parametrize("script, status", [("exit 7", 7), ("kill -SEGV $$", 139)])
def test_exit_status(joulery, script, status):
    assert joulery.run("sh", "-c", script, status=status)["exit_status"] == status


def test_a_command_that_cannot_start_leaves_no_run(joulery):
    (joulery.folder / "plain").write_text("")
    assert "no-such-program" in joulery("run", "no-such-program", status=127).stderr
    joulery("run", "./plain", status=126)
    assert joulery.json("list") == {"runs": []}


def test_a_script_without_an_interpreter_line_runs(joulery):
    script = joulery.folder / "script"
    script.write_text('echo "$1"')
    script.chmod(0o755)
    assert joulery("run", script, "a b").stdout == "a b\n"


@pytest.mark.parametrize(
    "options",
    [["--rate", "5000"], ["--rate", "fast"], ["--repeat", "0"], ["--export-json", "no/such/x"]],
)
def test_bad_options_stop_it_before_the_job(joulery, options):
    result = joulery("run", *options, "echo", "ran", status=125)
    assert result.stdout == "" and options[1] in result.stderr


@pytest.mark.parametrize("send", [os.kill, os.killpg])
def test_each_signal_arrives_once(joulery, send):
    process, _ = start_listener(joulery, start_new_session=True)
    for number in signal.SIGINT, signal.SIGTERM, signal.SIGUSR1, signal.SIGHUP:
        send(process.pid, number)
        assert process.stdout.readline() == f"{number}\n"
    assert process.communicate("\n")[0] == ""
    assert process.returncode == 0


def test_stop_and_continue(joulery):
    process, pid = start_listener(joulery, preexec_fn=os.setpgrp)
    os.killpg(process.pid, signal.SIGTSTP)
    assert os.WSTOPSIG(os.waitpid(process.pid, os.WUNTRACED)[1]) == signal.SIGTSTP
    wait_until(lambda: state(pid) == "T")
    os.killpg(process.pid, signal.SIGCONT)
    process.communicate("\n")
    assert process.returncode == 0


def test_ctrl_c_on_a_terminal_ends_the_job_and_keeps_the_run(joulery):
    pid, terminal = pty.fork()
    if pid == 0:
        script = "test -t 0 && echo on-a-terminal && exec sleep 60"
        os.execve(joulery.path, ["joulery", "run", "sh", "-c", script], joulery.env)
    assert b"on-a-terminal" in os.read(terminal, 1024)
    os.write(terminal, b"\x03")
    assert os.WTERMSIG(os.waitpid(pid, 0)[1]) == signal.SIGINT
    os.close(terminal)
    assert joulery.json("show")["exit_status"] == 130


def test_a_closed_stderr_changes_nothing(joulery):
    joulery("run", "sh", "-c", "exit 3", status=3, preexec_fn=lambda: os.close(2))
    read, write = os.pipe()
    os.close(read)
    joulery("run", "sh", "-c", "exit 3", status=3, stderr=write)
    os.close(write)
    assert [run["complete"] for run in joulery.json("list")["runs"]] == [True, True]


def test_an_unwritable_store_costs_only_the_trace(joulery):
    summary = joulery.run("--store", "/dev/null/store", "sh", "-c", "sleep 0.2; exit 4", status=4)
    assert summary["energy_j"] > 0
    assert flag_codes(summary) >= {"not-stored"}


def test_a_full_disk_costs_only_the_trace(joulery):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (200, 200))

    result = joulery("run", "--rate", "1000", "sleep", "0.3", preexec_fn=limit)
    assert "energy" in result.stderr and "File too large" in result.stderr
    assert all(trace.read_text()[-1:] in "\n" for trace in joulery.store.glob("runs/*/*/*.csv"))


def test_after_a_kill_the_run_is_there_and_incomplete(joulery):
    process, pid = start_listener(joulery)
    before = wait_until(lambda: (run := joulery.json("show"))["time_s"] > 1 and run)
    process.kill()
    process.wait()
    assert state(pid) in "RS"
    process.communicate("\n")
    summary = joulery.json("show")
    assert summary["time_s"] >= before["time_s"] and summary["energy_j"] >= before["energy_j"] > 0
    assert (summary["complete"], summary["exit_status"]) == (False, None)
    assert "incomplete" in flag_codes(summary) and "incomplete" in joulery("list").stdout


def test_orphans_count_towards_the_cpu_time(joulery):
    burn = "import time\nwhile time.process_time() < 0.3: pass"
    summary = joulery.run("sh", "-c", '("$0" -c "$1" &) | cat', sys.executable, burn)
    assert summary["cpu_s"] >= 0.28


def test_only_performance_variables_are_recorded(joulery):
    summary = joulery.run("true", env={"API_TOKEN": "hunter2", "OMP_NUM_THREADS": 3})
    assert summary["environment"]["OMP_NUM_THREADS"] == "3"
    assert not any(b"hunter2" in path.read_bytes() for path in joulery.store.glob("runs/*/*/*"))


def test_repeat_gives_the_mean_and_its_interval(joulery):
    mean = joulery.run("--repeat", "3", "sleep", "0.05")
    energies = [run["energy_j"] for run in mean["runs"]]
    assert mean["energy_j"] == pytest.approx(sum(energies) / 3, abs=1e-5)
    low, high = mean["ci95"]["time_s"]
    assert low <= mean["time_s"] <= high
    assert len(joulery.json("list")["runs"]) == 3


def test_repeat_stops_at_a_failure_and_leaves_it_out(joulery):
    script = "echo >> count; test $(wc -l < count) -lt 3"
    mean = joulery.run("--repeat", "5", "sh", "-c", script, status=1)
    assert len(mean["runs"]) == 2 and "repeats-cut" in flag_codes(mean)
