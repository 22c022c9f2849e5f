"""What a setting adds to a job, and how well the governor holds a budget, on the emulator."""

import os
import subprocess
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

from harness import BUILD, JOULERY, ROOT, Command, interleaved_s, report, wall_s

BUDGET_W = 480
EMULATOR = BUILD / "tests/emulator"
PHASES = "work cpu* 1; finish; work gpu* 1; finish; work cpu* 1; finish; work gpu* 1; finish"

# The board has a meter of its own, so the budget is for everything that the machine draws.
WHOLE_NODE = "[hwmon node]\ndriver = power_meter\nfile = power1_average\nmeasures = *\n"


def start(stack: ExitStack, command: Command, ready: Path) -> None:
    process = stack.enter_context(subprocess.Popen(command, stdout=subprocess.DEVNULL))
    stack.callback(process.terminate)
    while not ready.exists() and process.poll() is None:
        time.sleep(0.01)


def bench_overhead(stack: ExitStack) -> None:
    """Plain files in memory stand in for sysfs, since a write through FUSE costs far more."""
    root = Path(stack.enter_context(tempfile.TemporaryDirectory(dir="/dev/shm")))
    for cpu in range(64):
        policy = root / f"sys/devices/system/cpu/cpufreq/policy{cpu}"
        policy.mkdir(parents=True)
        (policy / "related_cpus").write_text(str(cpu))
        for name in "cpuinfo", "scaling":
            (policy / f"{name}_min_freq").write_text("1000000")
            (policy / f"{name}_max_freq").write_text("3000000")
    os.environ["JOULERY_RUNTIME_DIR"] = str(root / "run")
    plain: Command = [JOULERY, "run", "--sysroot", root, "true"]
    slowed: Command = [JOULERY, "run", "--sysroot", root, "--freq=2GHz", "true"]

    without_s, with_s = interleaved_s([plain, slowed], 20, 0.02)
    print(f"  a private daemon adds {1e3 * (with_s - without_s):.1f} ms")
    start(stack, [BUILD / "sbin/jouleryd", "--sysroot", root], root / "run/socket")
    without_s, with_s = interleaved_s([plain, slowed], 100)
    added_ms = 1e3 * (with_s - without_s)
    report("setting and undoing 64 clocks", f"{added_ms:.1f} ms", "5 ms", added_ms < 5)


def bench_governor(stack: ExitStack, folder: Path) -> None:
    root = folder / "root"
    root.mkdir()
    (folder / "meter.ini").write_text(WHOLE_NODE)
    machine = [ROOT / "tests/emulator/machines/gpu-knobs.ini", folder / "meter.ini"]
    start(stack, [EMULATOR / "emulator", root, *machine], root / "emulator")
    os.environ.update(JOULERY_SYSROOT=str(root), EMULATOR_ROOT=str(root))
    os.environ.update(LD_LIBRARY_PATH=str(EMULATOR), JOULERY_RUNTIME_DIR=str(folder / "run"))

    def run(*options: str) -> tuple[float, float]:
        script = f"echo > {root}/emulator/peak_w; echo '{PHASES}' > {root}/emulator/control"
        time_s = wall_s([JOULERY, "run", *options, "sh", "-c", script])
        return time_s, float((root / "emulator/peak_w").read_text())

    time_s, peak_w = run(f"--node-cap={BUDGET_W}")
    figures = f"{peak_w:.0f} W of {BUDGET_W} W (emulated)"
    report("the governor's highest one-second mean", figures, "+2%", peak_w <= 1.02 * BUDGET_W)

    # Memory and the board draw up to 76 W, and each pair of caps must leave room for that.
    pair_w = (BUDGET_W - 76) // 2
    splits = [(f"--cpu-cap={w}", f"--gpu-cap={pair_w - w}") for w in (50, 65, 80, 95)]
    best_s = min(run(*split)[0] for split in splits)
    figures = f"{time_s:.2f} s, {time_s / best_s:.2f} of the best fixed split's"
    report("a job that alternates CPU and GPU", figures, "below 1", time_s < best_s)


def main() -> None:
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        os.environ["JOULERY_STORE"] = str(folder / "store")
        bench_overhead(stack)
        bench_governor(stack, folder)


if __name__ == "__main__":
    main()
