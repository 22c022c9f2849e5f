"""What every benchmark shares: where things are, how to time a command, how to print a result."""

import os
import resource
import statistics
import subprocess
import time
from pathlib import Path
from typing import Sequence, Union

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("JOULERY_BUILD", ROOT / "build"))
DATA = Path(os.environ.get("JOULERY_DATA", ROOT.parent / "shared" / "data"))
JOULERY = BUILD / "bin" / "joulery"

Command = Sequence[Union[str, Path]]


def wall_s(command: Command) -> float:
    """The elapsed time of one run, with its output discarded."""
    start = time.perf_counter()
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    return time.perf_counter() - start


def children_cpu_s() -> float:
    """The CPU time of all the commands that have ended so far."""
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def interleaved_s(commands: Sequence[Command], rounds: int, pause_s: float = 0) -> list[float]:
    """Each command's median time. They take turns, so that noise falls on all alike."""
    times: list[list[float]] = [[] for _ in commands]
    for _ in range(rounds):
        for command, samples in zip(commands, times):
            time.sleep(pause_s)
            samples.append(wall_s(command))
    return [statistics.median(samples) for samples in times]


def report(what: str, figures: str, target: str, met: bool) -> None:
    """One line of results. A missed target is shown, and does not fail the benchmark."""
    print(f"{what:<44} {figures:<48} target {target}: {'met' if met else 'MISSED'}", flush=True)
