"""A Debian guest under QEMU with our package, as a pytest plugin. See docs/system.md.

PYTEST_DONT_REWRITE, since the tests import it before pytest does.
"""

import base64
import json
import os
import shlex
import socket
import subprocess
import time

import pytest
from conftest import BUILD
from lab import ENDED
from waiting import wait_until

# Relative, since a socket's path must be short.
FOLDER = os.path.relpath(BUILD / "system")
PATIENCE_S = 600

# The kernel picks RAPL's units by the model's number, and joulery its estimates by the name.
CPU = "Nehalem,-hypervisor,model=85,model-id=Intel(R) Xeon(R) Gold 6130 CPU @ 2.10GHz"

KERNEL = [
    "root=/dev/vda rw console=ttyS0 quiet mitigations=off panic=-1",
    # Our modules take the place of the drivers that read a Xeon's own registers.
    "modprobe.blacklist=intel_rapl_msr,rapl,intel_uncore_frequency",
    # The rest only saves time.
    "modprobe.blacklist=intel_uncore,intel_cstate,skx_edac,isst_if_mbox_msr,ahci,i2c_i801,lpc_ich",
    "modprobe.blacklist=drm,psmouse systemd.getty_auto=no systemd.mask=getty.target",
]

SERVICES = "jouleryd joulery-agent joulery-cluster joulery-portal"
INSTALL = f"""
    cp -r /mnt/etc /
    dpkg -i /mnt/joulery.deb
    cp /mnt/joulery-spank.so /usr/libexec/joulery
    id ada || useradd --create-home ada
    systemctl daemon-reload
    systemctl enable second-address slurmctld slurmd {SERVICES}
"""

# The kernel's own module that each of ours feeds.
DRIVERS = {
    "rapl": "intel_rapl_common",
    "cpufreq": None,
    "uncore": "intel_uncore_frequency_common",
}

NODE_W = 250
CLOCKS = "/sys/devices/system/cpu/cpufreq/policy?/scaling_max_freq"
CAPS = "/sys/class/powercap/intel-rapl:?/constraint_0_power_limit_uw"


class Guest:
    """Commands go through QEMU's guest agent, on a virtio port. The guest has no network device."""

    def __init__(self):
        self.agent = None

    def boot(self):
        options = f"""
            -nodefaults -display none -no-reboot -daemonize -pidfile {FOLDER}/pid
            -machine q35 -accel tcg -smp 2,sockets=2 -m 2G -acpitable file={FOLDER}/power-meter.aml
            -kernel {FOLDER}/tree/vmlinuz -initrd {FOLDER}/tree/initrd.img
            -drive file={FOLDER}/disk.qcow2,if=virtio,cache=unsafe
            -virtfs local,path={FOLDER}/share,mount_tag=host,security_model=none,readonly=on
            -serial file:{FOLDER}/console.log -monitor unix:{FOLDER}/monitor,server,nowait
            -chardev socket,id=agent,path={FOLDER}/agent,server=on,wait=off -device virtio-serial
            -device virtserialport,chardev=agent,name=org.qemu.guest_agent.0
        """
        qemu = ["qemu-system-x86_64", *options.split(), "-cpu", CPU, "-append", " ".join(KERNEL)]
        subprocess.run(qemu, check=True)
        self.connect()
        self("systemctl is-system-running --wait", status=None)

    def connect(self):
        with socket.socket(socket.AF_UNIX) as connection:
            connection.settimeout(PATIENCE_S)
            connection.connect(f"{FOLDER}/agent")
            self.agent = connection.makefile("rw")

    def reboot(self, command="systemctl reboot"):
        self.ask("guest-exec", path="sh", arg=["-c", f"sleep 0.5; {command}"])
        self.agent.read()
        self.wait_for_exit()
        self.boot()

    def switch_off(self):
        with socket.socket(socket.AF_UNIX) as monitor:
            if monitor.connect_ex(f"{FOLDER}/monitor") == 0:
                monitor.sendall(b"quit\n")
                self.wait_for_exit()

    def wait_for_exit(self):
        wait_until(lambda: not os.path.exists(f"{FOLDER}/pid"))

    def ask(self, command, **arguments):
        print(json.dumps({"execute": command, "arguments": arguments}), file=self.agent, flush=True)
        line = self.agent.readline()
        assert line, f"the guest has stopped; see {FOLDER}/console.log"
        answer = json.loads(line)
        assert "return" in answer, answer
        return answer["return"]

    def __call__(self, script, user="root", status=0):
        """Runs a script to its end, checks its exit status unless that is None, and returns what it
        printed. A script that has to fail returns its errors."""
        home = "/root" if user == "root" else f"/home/{user}"
        arguments = [f"--reuid={user}", f"--regid={user}", "--init-groups", "--reset-env"]
        arguments += ["env", "-C", home, "timeout", str(PATIENCE_S), "sh", "-ec", script]
        pid = self.ask("guest-exec", path="setpriv", arg=arguments, **{"capture-output": True})
        while not (result := self.ask("guest-exec-status", **pid))["exited"]:
            time.sleep(0.1)
        out, err = (base64.b64decode(result.get(f"{s}-data", "")).decode() for s in ("out", "err"))
        assert status in (None, result.get("exitcode")), f"{script}\n{out}{err}"
        return (err if status else out).strip()

    def json(self, script, **options):
        return json.loads(self(script, **options))

    def numbers(self, *patterns):
        return [int(word) for word in self(f"cat {' '.join(patterns)}").split()]

    def run(self, options="", script="sleep 1", user="root"):
        """The summary of `joulery run`, with the numbers that the script printed as `printed`."""
        line = f"joulery run --export-json run.json {options} sh -ec {shlex.quote(script)}"
        printed = [int(word) for word in self(line, user=user).split()]
        return {**self.json("cat run.json", user=user), "printed": printed}

    def load(self, module, parameters=""):
        if DRIVERS[module]:
            self(f"modprobe {DRIVERS[module]}")
        self(f"insmod /mnt/test_{module}.ko {parameters}")

    def load_meter(self, watts=NODE_W):
        self("modprobe acpi_power_meter")
        self.set_meter(watts)

    def set_meter(self, watts):
        self(f"echo {round(watts * 1e6)} >/sys/bus/acpi/devices/ACPI000D:00/power1_cap")

    def configure(self, more=""):
        """Gives the guest the tests' joulery.conf, with more after it."""
        self(
            f"echo {shlex.quote(more)} | "
            "cat /mnt/etc/joulery/joulery.conf - >/etc/joulery/joulery.conf"
        )

    def start(self, unit="jouleryd"):
        self(f"systemctl reset-failed; systemctl restart {unit}")

    def submit(self, options, script):
        return self(f"sbatch --parsable {options} --wrap {shlex.quote(script)}", user="ada")

    def bill(self, job):
        """The controller's account of a job, once it has ended and the node's record has come."""
        self(f"while squeue -h -j {job} | grep -q .; do sleep 1; done")

        def ended():
            attempts = self.json(f"joulery acct --job {job} --json")["jobs"]
            return [each for each in attempts if each["nodes"] and each.get("state") in ENDED]

        return wait_until(ended)[0]

    def property(self, unit, name):
        return self(f"systemctl show --value -p {name} {unit}")


@pytest.fixture(scope="session")
def guest():
    """With $KEEP_GUEST the guest stays up, and the next such run only installs the package."""
    guest = Guest()
    is_kept = bool(os.environ.get("KEEP_GUEST"))
    try:
        if is_kept and os.path.exists(f"{FOLDER}/pid"):
            guest.connect()
            guest(INSTALL)
        else:
            guest.switch_off()
            disk = f"qemu-img create -q -f qcow2 -F raw -b base.img {FOLDER}/disk.qcow2"
            subprocess.run(disk.split(), check=True)
            guest.boot()
            guest(INSTALL)
            guest.reboot()
            guest(f"for unit in {SERVICES} slurmctld slurmd; do systemctl status $unit; done")
        yield guest
    finally:
        if not is_kept:
            guest.switch_off()


@pytest.fixture
def node(guest):
    """The guest with no power driver loaded, and jouleryd stopped."""
    guest(
        """
        systemctl stop jouleryd joulery-agent
        for module in test_rapl test_cpufreq test_uncore acpi_power_meter; do
            [ ! -e /sys/module/$module ] || rmmod $module
        done
        rm -f /run/joulery/journal.json
        """
    )
    guest.configure()
    return guest
