"""joulery estimate, and the program that fits its model."""

import csv
import re
import subprocess

import pytest
from conftest import BUILD, ROOT

HEADER = "cpu,make,year,chips,cores,threads,mhz,tdp_w,ram_gb\n"
CPUS = "sys/devices/system/cpu/"


def estimate(joulery, table):
    return joulery.json("estimate", "-", input=table)["machines"]


def cpuinfo(name, cpus, siblings, cores, flags="fpu", vendor="AuthenticAMD", family=25, model=1):
    return "".join(
        f"processor\t: {n}\nvendor_id\t: {vendor}\ncpu family\t: {family}\nmodel\t\t: {model}\n"
        f"model name\t: {name}\nsiblings\t: {siblings}\ncpu cores\t: {cores}\n"
        f"flags\t\t: {flags}\n\n"
        for n in range(cpus)
    )


def machine(joulery, name, files):
    """The estimate for a machine that has only these files."""
    for path, text in files.items():
        (joulery.folder / name / path).parent.mkdir(parents=True, exist_ok=True)
        (joulery.folder / name / path).write_text(text)
    return joulery.json("estimate", "--sysroot", name)["machines"][0]


def test_rows_come_in_order_with_ranges(joulery):
    rows = "Xeon E3-1270,,2011,1,4,8,3400,80,8\nEPYC 7763,amd,2021,2,128,256,2450,280,512\n"
    small, large = estimate(joulery, HEADER + rows)
    assert 70 < small["power_w"][10] < 130 and 450 < large["power_w"][10] < 750
    assert len(large["power_w"]) == 11 and large["power_w"] == sorted(large["power_w"])
    assert all(low < w < high for w, (low, high) in zip(large["power_w"], large["range_w"]))


def test_a_row_of_empty_cells_is_a_machine_that_nothing_is_known_of(joulery):
    machines = estimate(joulery, "name,cores,tdp_w\na,,\nb,64,\n")
    assert len(machines) == 2
    assert machines[0]["range_w"][10][1] > 4 * machines[0]["range_w"][10][0]


def test_a_typed_table_gives_what_a_clean_one_does(joulery):
    typed = "Our machines\n\nCPU;Sockets;MHz;TDP (W);RAM [TB];Room\nXeon 6248;2;2,5 GHz;150;0,5;B\n"
    assert estimate(joulery, typed) == estimate(joulery, HEADER + "Xeon 6248,,,2,,,2500,150,500\n")


@pytest.mark.parametrize(
    "table, message",
    [
        ("cores,year\n8,2020\nmany,2020\n", "line 3, column 'cores': 'many' is not a number"),
        ("cores,tdp_w\n8,-5\n", "line 2, column 'tdp_w': '-5' is outside"),
        ("cores,threads\n8,2\n", "fewer than the cores"),
        ("name,price\na,1\n", "none of the columns"),
        (HEADER, "no rows"),
    ],
)
def test_bad_input_is_named_and_prints_nothing(joulery, table, message):
    result = joulery("estimate", "-", input=table, status=2)
    assert message in result.stderr and not result.stdout


def test_this_machine_is_labelled_an_estimate(joulery):
    assert re.search(r"\d W .*Estimated at the wall", joulery("estimate").stdout, re.S)


def test_guests_and_containers_get_their_share(joulery):
    name = "AMD EPYC 7763 64-Core Processor"
    whole = machine(joulery, "whole", {"proc/cpuinfo": cpuinfo(name, 256, 128, 64)})
    guest = machine(joulery, "guest", {"proc/cpuinfo": cpuinfo(name, 4, 4, 2, "fpu hypervisor")})
    narrowed = {
        "proc/cpuinfo": cpuinfo(name, 4, 128, 64),
        "proc/meminfo": "MemTotal:        2097152 kB\n",
        CPUS + "online": "0-3\n",
        CPUS + "possible": "0-255\n",
        CPUS + "offline": "\n",
    }
    container = machine(joulery, "container", narrowed)
    assert 400 < whole["power_w"][10] < 750 and not whole["outside_data"]
    assert container["power_w"][10] == pytest.approx(whole["power_w"][10] / 64, rel=0.01)
    assert guest["power_w"][10] == pytest.approx(whole["power_w"][10] / 64, rel=0.4)


def test_a_laptop_is_not_priced_as_a_server(joulery):
    intel = {"vendor": "GenuineIntel", "family": 6, "model": 140}
    by_name = {"proc/cpuinfo": cpuinfo("Intel(R) Core(TM) i7-1165G7", 8, 8, 4, **intel)}
    by_chassis = {
        "proc/cpuinfo": cpuinfo("Genuine Intel(R) 0000", 8, 8, 4, **intel),
        "sys/class/dmi/id/chassis_type": "10\n",
    }
    for name, files in ("name", by_name), ("chassis", by_chassis):
        power_w = machine(joulery, name, files)["power_w"]
        assert 3 < power_w[0] < 10 and 20 < power_w[10] < 45


def test_arm_servers_boards_and_guests_differ(joulery):
    def arm(part, cpus, **more):
        text = f"processor\t: 0\nCPU implementer\t: 0x41\nCPU part\t: {part}\n"
        return {"proc/cpuinfo": text, CPUS + "online": f"0-{cpus - 1}\n", **more}

    cloud = {"sys/class/dmi/id/sys_vendor": "Amazon EC2\n"}
    assert 150 < machine(joulery, "server", arm("0xd0c", 80))["power_w"][10] < 500
    assert 4 < machine(joulery, "board", arm("0xd08", 4))["power_w"][10] < 10
    assert 6 < machine(joulery, "guest", arm("0xd0c", 4, **cloud))["power_w"][10] < 25


def test_the_committed_coefficients_are_what_the_fit_derives(data):
    def numbers(source):
        return [float(n) for n in re.findall(r"-?\d[\d.]*(?:e[-+]\d+)?", source.split("= {", 1)[1])]

    program = [BUILD / "src/cli/fit-servers", data / "servers/specpower.csv"]
    derived = numbers(subprocess.check_output(program, text=True))
    committed = numbers((ROOT / "src/model/server_coefficients.c").read_text())
    assert len(derived) > 700 and committed == pytest.approx(derived, rel=1e-5, abs=1e-8)


def test_the_command_reproduces_the_servers_it_was_fitted_on(joulery, data):
    path = data / "servers/specpower.csv"
    machines = joulery.json("estimate", path)["machines"]
    errors = [
        abs(power_w / float(row[f"p{10 * level}"]) - 1)
        for row, estimated in zip(csv.DictReader(path.read_text().splitlines()), machines)
        for level, power_w in enumerate(estimated["power_w"])
    ]
    assert len(errors) == 530 * 11 and sum(errors) / len(errors) < 0.12
