"""What `joulery run` costs, beside perf stat and a loop that only wakes and reads."""

import os
import statistics
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Callable

from harness import BUILD, JOULERY, Command, interleaved_s, report

ZONES = {"0": "package-0", "0:0": "dram", "1": "package-1", "1:0": "dram"}

# A file that the kernel writes anew at each read, as it does energy_uj, and whose number rises.
COUNTER = "/proc/self/schedstat"


def make_machine(root: Path) -> None:
    """Two sockets with their memory, and this machine's drives."""
    for index, name in ZONES.items():
        zone = root / "sys/class/powercap" / f"intel-rapl:{index}"
        zone.mkdir(parents=True)
        (zone / "name").write_text(name)
        (zone / "max_energy_range_uj").write_text("262143328850")
        (zone / "energy_uj").symlink_to(COUNTER)
    (root / "sys/block").symlink_to("/sys/block")
    (root / "sys/devices").symlink_to("/sys/devices")


def cpu_s(command: Command) -> float:
    process = subprocess.Popen(command, stderr=subprocess.DEVNULL)
    usage = os.wait4(process.pid, 0)[2]
    return float(usage.ru_utime + usage.ru_stime)


def per_sample_us(command_for: Callable[[float], Command], rate_hz: int) -> float:
    """The difference between a long run and a short one leaves out starting and finishing."""
    long_s, short_s = (4.2 if rate_hz < 100 else 1.7), 0.2
    extra_s = cpu_s(command_for(long_s)) - cpu_s(command_for(short_s))
    return 1e6 * extra_s / (rate_hz * (long_s - short_s))


def bench_sampling(root: Path, rate_hz: int) -> None:
    floor = BUILD / "bench/sampling-floor"
    commands: list[Callable[[float], Command]] = [
        lambda s: [JOULERY, "run", "--sysroot", root, f"--rate={rate_hz}", "sleep", str(s)],
        lambda s: [floor, str(rate_hz), str(s), *[COUNTER] * len(ZONES)],
        lambda s: ["perf", "stat", "-e", "task-clock", f"-I{1000 // rate_hz}", "sleep", str(s)],
    ]
    rounds = [[per_sample_us(command, rate_hz) for command in commands] for _ in range(3)]
    ours, least, perf = (statistics.median(row[i] for row in rounds) for i in range(3))
    figures = f"{ours:.1f} us, {ours / least:.2f}x the floor; perf stat -I {perf:.1f} us"
    report(f"CPU per sample at {rate_hz} Hz", figures, "1.5x", ours <= 1.5 * least)


def bench_start(what: str, rounds: int, pause_s: float = 0) -> None:
    commands: list[Command] = [[JOULERY, "run", "true"], ["perf", "stat", "true"]]
    ours, perf = interleaved_s(commands, rounds, pause_s)
    figures = f"{1e3 * ours:.2f} ms, {ours / perf:.2f} of perf stat's {1e3 * perf:.1f} ms"
    report(f"run true, {what}", figures, "0.33", ours <= perf / 3)


def bench_memory(root: Path) -> None:
    def peak_mb() -> float:
        time.sleep(3)
        status = Path(f"/proc/{process.pid}/status").read_text()
        return int(status.split("VmHWM:")[1].split()[0]) / 1024

    command: Command = [JOULERY, "run", "-q", "--sysroot", root, "--rate=1000", "sleep", "9.5"]
    with subprocess.Popen(command) as process:
        early, _, late = peak_mb(), peak_mb(), peak_mb()
    figures = f"{early:.2f} MB after 3,000 samples, {late:.2f} after 9,000"
    report("resident memory", figures, "5 MB, level", late <= min(5, early + 0.1))


def fill_store(store: Path, count: int) -> None:
    (today,) = (store / "runs").iterdir()
    for number in range(count):
        (today / f"00000000-000000-{number:05x}").mkdir()


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        root, store = Path(folder, "root"), Path(folder, "store")
        os.environ["JOULERY_STORE"] = str(store)
        make_machine(root)
        bench_start("back to back", 200)
        bench_start("after a second's idling", 7, 1.2)
        fill_store(store, 50_000)
        bench_start("with 50,000 stored runs", 200)
        bench_sampling(root, 50)
        bench_sampling(root, 1000)
        bench_memory(root)


if __name__ == "__main__":
    main()
