"""What sampling costs on a large node: 8 sockets, 8 GPUs and 256 CPUs, with per-core channels."""

import os
import subprocess
import tempfile
from pathlib import Path

from harness import JOULERY, report
from run_bench import COUNTER, per_sample_us

SOCKETS, GPUS, CPUS = 8, 8, 256
RATE_HZ = 50


def make_machine(root: Path) -> None:
    """Plain files, since a read through the emulator costs far more than one in sysfs."""

    def put(path: str, text: str = "") -> None:
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        if text:
            (root / path).write_text(text)
        else:
            (root / path).symlink_to(COUNTER)

    for socket in range(SOCKETS):
        for zone, name in ((f"{socket}", f"package-{socket}"), (f"{socket}:0", "dram")):
            put(f"sys/class/powercap/intel-rapl:{zone}/name", name)
            put(f"sys/class/powercap/intel-rapl:{zone}/energy_uj")
    put("sys/devices/system/cpu/online", f"0-{CPUS - 1}")
    put("sys/class/hwmon/hwmon0/name", "amd_energy")
    for cpu in range(CPUS):
        put(f"sys/devices/system/cpu/cpu{cpu}/topology/physical_package_id", str(cpu % SOCKETS))
        put(f"sys/devices/system/cpu/cpu{cpu}/cpufreq/scaling_cur_freq")
        put(f"sys/class/hwmon/hwmon0/energy{cpu + 1}_label", f"Ecore{cpu:03}")
        put(f"sys/class/hwmon/hwmon0/energy{cpu + 1}_input")
    for gpu in range(GPUS):
        put(f"sys/class/hwmon/hwmon{gpu + 1}/name", "i915")
        put(f"sys/class/hwmon/hwmon{gpu + 1}/energy1_input")
    cpus = ["", *range(CPUS)]
    put("proc/stat", "".join(f"cpu{cpu} 9000 0 900 90000 0 0 0 0 0 0\n" for cpu in cpus))
    for name in ("self", "meminfo", "net", "mounts"):
        (root / "proc" / name).symlink_to(f"/proc/{name}")


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder, "root")
        os.environ["JOULERY_STORE"] = str(Path(folder, "store"))
        make_machine(root)
        subprocess.run([JOULERY, "run", "-q", "--sysroot", root, "true"], check=True)
        cost_us = min(
            per_sample_us(
                lambda s: [JOULERY, "run", "--per-core", "--sysroot", root, "sleep", str(s)],
                RATE_HZ,
            )
            for _ in range(3)
        )
        percent = cost_us * RATE_HZ / 1e4
        report(
            "8 sockets, 8 GPUs, 256 CPUs at 50 Hz", f"{percent:.2f}% of a core", "1%", percent < 1
        )


if __name__ == "__main__":
    main()
