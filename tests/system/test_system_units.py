"""The package's units under systemd, the undo journal, and drivers that come late."""

import pytest
from conftest import flag_codes
from guest import CAPS, CLOCKS, NODE_W, SERVICES
from waiting import wait_until

pytest_plugins = ["guest"]

JOURNAL = "/run/joulery/journal.json"
USUAL = [3000000, 2400000, 125000000, 125000000]
HELD = [1500000, 1500000, 60000000, 60000000]
USERS = {
    "jouleryd": "root",
    "joulery-agent": "joulery",
    "joulery-cluster": "slurm",
    "joulery-portal": "joulery-portal",
}


def await_settings(node, settings):
    wait_until(lambda: node.numbers(CLOCKS, CAPS) == settings)


def hold_settings(node):
    """Starts the daemon and a job that holds a clock and a cap until /run/release exists."""
    node.load("cpufreq")
    node.load("rapl")
    node.configure("machine = ada")
    node.start()
    node(
        """
        rm -f /run/release /home/ada/held.json
        systemd-run --unit held --collect --uid ada --working-directory /home/ada \\
            joulery run --freq 1.5GHz --cpu-cap 60W --export-json held.json \\
            sh -c 'touch started; until [ -e /run/release ]; do sleep 0.5; done'
        until rm /home/ada/started; do systemctl is-active held; sleep 0.5; done
        """
    )
    assert node.numbers(CLOCKS, CAPS) == HELD
    node(f"test -s {JOURNAL}")


def release(node):
    node("touch /run/release")
    wait_until(lambda: node.property("held", "ActiveState") == "inactive")
    return node.json("cat /home/ada/held.json")


@pytest.mark.parametrize("unit", SERVICES.split())
def test_the_unit_is_sound(guest, unit):
    assert guest(f"systemd-analyze verify --man=no {unit}.service 2>&1") == ""


@pytest.mark.parametrize("victims", ["main", "all"])
def test_a_killed_daemon_restores_the_machine_and_comes_back(node, victims):
    hold_settings(node)
    killed = node.property("jouleryd", "MainPID")
    # Neither process may see the other die, or it would restore the machine itself.
    for signal in ("STOP", "KILL") if victims == "all" else ("KILL",):
        node(f"systemctl kill --kill-whom={victims} --signal={signal} jouleryd")
    await_settings(node, USUAL)
    assert "setting-lost" in flag_codes(release(node))

    wait_until(lambda: node.property("jouleryd", "SubState") == "running")
    assert node.property("jouleryd", "MainPID") != killed
    node(f"test ! -e {JOURNAL}")
    assert node.run("--freq 2GHz", f"cat {CLOCKS}", user="ada")["printed"] == [2000000] * 2


def test_stopping_the_unit_restores_the_machine(node):
    hold_settings(node)
    node("systemctl stop jouleryd")
    assert node.numbers(CLOCKS, CAPS) == USUAL
    assert node.property("jouleryd", "Result") == "success"
    assert "setting-lost" in flag_codes(release(node))


def test_the_sites_limits_reach_drivers_that_load_after_the_daemon(node):
    node.configure("[limits]\nmax-freq = 1.5GHz\nmax-cpu-cap = 60W")
    node.start()
    node.load("cpufreq")
    node.load("rapl")
    await_settings(node, HELD)

    node("rmmod test_cpufreq")
    node.load("cpufreq")
    await_settings(node, HELD)
    node("systemctl stop jouleryd")
    assert node.numbers(CLOCKS, CAPS) == USUAL


def test_after_a_crash_of_the_node_everything_starts_and_nothing_old_is_restored(node):
    hold_settings(node)
    node(f"cp {JOURNAL} /root/old-journal.json; sync")
    node.reboot("echo b >/proc/sysrq-trigger")

    assert node("systemctl is-system-running; systemctl --failed --no-legend") == "running"
    for unit, user in USERS.items():
        assert node(f"ps -o user:20= {node.property(unit, 'MainPID')}") == user
        assert node.property(unit, "NRestarts") == "0"
    node(f"test ! -e {JOURNAL}")

    # udev loaded the meter's driver, before or after the daemon started.
    assert node.bill(node.submit("--exclusive", "sleep 3"))["mean_power_w"] == pytest.approx(
        NODE_W, rel=0.05
    )

    # A journal that a site keeps on a disk outlives the boot that its values belong to.
    node("systemctl stop jouleryd")
    node.load("cpufreq", "top_khz=3500000,3500000")
    node(f"cp /root/old-journal.json {JOURNAL}; jouleryd --restore; test ! -e {JOURNAL}")
    assert node.numbers(CLOCKS) == [3500000] * 2
