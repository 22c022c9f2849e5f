"""joulery import, on logs of power."""

import csv
import os
import shutil
import subprocess
from datetime import datetime

import pytest
from conftest import flag_codes

T0 = 1_700_000_000


def trapezoid(points):
    return sum((b[0] - a[0]) * (a[1] + b[1]) / 2 for a, b in zip(points, points[1:]))


def integrate(path):
    """The energy of a public log, worked out with none of joulery's code."""
    lines = path.read_text().replace("\0", "").split("\n")
    rows = [line.split(",") for line in lines if line]
    if "nvidia" in path.name:
        form = "%Y/%m/%d %H:%M:%S.%f"
        return trapezoid(
            [(datetime.strptime(r[0], form).timestamp(), float(r[5])) for r in rows[1:]]
        )
    if "wall" in path.name:
        return trapezoid([(float(row[0]), float(row[1])) for row in rows[1:-1]])
    if "wattsup" in path.name:
        return sum(int(row[3]) / 10 for row in rows)
    if "gadget" in path.name:
        samples = list(csv.DictReader(lines))
        times = [0] + [float(sample["Elapsed Time (sec)"]) for sample in samples]
        watts = [
            float(s["Processor Power_0(Watt)"]) + float(s["DRAM Power_0(Watt)"]) for s in samples
        ]
        return sum((b - a) * w for a, b, w in zip(times, times[1:], watts))
    if "ipmitool" in path.name:
        times = [float(line.split()[2]) for line in lines if line.startswith("Timestamp")]
        return trapezoid(list(zip(times, [float(x.split()[3]) for x in lines if "Watts" in x])))
    column = next(line for line in lines if "PkgWatt" in line).split().index("PkgWatt")
    blocks = [line.split() for line in lines if "\t-\t" in line]
    times = [float(blocks[0][0]) - 5] + [float(block[0]) for block in blocks]
    return sum((b - a) * float(block[column]) for a, b, block in zip(times, times[1:], blocks))


@pytest.mark.parametrize(
    "name",
    "a100-nvidia-smi.csv broadwell-turbostat.txt genoa-ipmitool.txt genoa-turbostat.txt "
    "genoa-wall-meter.csv power-gadget-resaved.csv wattsup-serial.txt".split(),
)
def test_public_logs(joulery, data, name):
    summary = joulery.json("import", data / "logs" / name)
    assert summary["energy_j"] == pytest.approx(integrate(data / "logs" / name), rel=0.001)
    assert summary["basis"] == "measured" and flag_codes(summary) <= {"clock-assumed"}
    assert joulery.json("show", "last") == summary


def test_logs_of_one_run_are_not_added_twice(joulery, data):
    ipmi, turbostat, wall = sorted((data / "logs").glob("genoa-*"))
    summary = joulery.json("import", ipmi, turbostat, wall)
    assert summary["energy_j"] == pytest.approx(integrate(wall), rel=1e-4)
    cpu_j = summary["components"]["cpu"]["energy_j"]
    assert cpu_j == pytest.approx(integrate(turbostat) - 0.525 * 200.91, rel=1e-4)
    assert len(joulery.json("export", "-l", "cpucore", "-s")["rows"]) == 64


def write(joulery, text, name="log"):
    (joulery.folder / name).write_text(text)
    return name


def each(template, values=(100, 200, 100), first=0):
    """The template for each value `w`, two seconds apart: `s` from zero, and `t` in Unix time."""
    seconds = range(first, first + 2 * len(values), 2)
    return "".join(template.format(w=w, s=s, t=T0 + s) for s, w in zip(seconds, values))


def energies(summary):
    return {name: part["energy_j"] for name, part in summary["components"].items()}


GADGET = '"System Time","Elapsed Time (sec)","Cumulative Processor Energy_0(Joules)"\n'
DCMI = "  Instantaneous power reading:  {w} Watts\n  Maximum during sampling period: 999 Watts\n"
SMI = "timestamp, power.draw [W]\n"
NODE, CPU = {"other": 600}, {"cpu": 600}

# Each covers four seconds.
FORMS = {
    "table": ("time,power\n" + each("{t},{w}\n") + "Interrupted, exiting\n", NODE),
    "resaved": ("\ufeffRack 4\r\n\r\nTIME;Power [kW]\r\n" + each("{s};0,{w}0\r\n"), NODE),
    "bare": (each("{t} {w}\n"), NODE),
    "date and time": ("Date,Time,Watts\n" + each("31.01.2024,14:05:0{s},{w}\n"), NODE),
    "midnight": ("time,watts\n23:59:58,100\n00:00:00,200\n00:00:02,100\n", NODE),
    "suffixes": ("time_ms,gpu_power_mw,cap_w\n" + each("{s}000,{w}000,5\n"), {"gpu": 600}),
    "supplies": ("time,PSU1 [W],PSU2 [W]\n" + each("{s},{w},{w}\n", (50, 100, 50)), NODE),
    "tabs": ("time\tPSU1 [W]\tPSU2 [W]\n" + each("{s}\t{w}\t{w}\n", (50, 100, 50)), NODE),
    "spaced": ("time, PSU1 [W], PSU2 [W]\n" + each("{s}, {w}, {w}\n", (50, 100, 50)), NODE),
    "energy": ("time,energy (J)\n" + each("{t},{w}\n", (1000, 1200, 1600)), NODE),
    "wattsup": (each("[{t}] #d,-,18,{w}0,1203,0;\0\r\n"), NODE),
    "sdr elist": (each("{t}\nPwr Consumption | 77h | ok | 7.1 | {w} Watts\n"), NODE),
    "sensor": (each("Tue Nov 14 22:13:0{s} UTC 2023\nSys Power | {w}.000 | Watts | ok\n"), NODE),
    "sdr -c": (each("{t}\nFan1,6840,RPM,ok\nPwr Consumption,{w},Watts,ok\n"), NODE),
    "german": ("Zeit;Leistung\n" + each("31.01.2024 14:05:0{s};{w},0\n"), NODE),
    "dcmi": (each(DCMI + "  IPMI timestamp:  Thu Feb 15 08:36:0{s} 2024\n"), NODE),
    "nvidia-smi": (
        "timestamp, index, power.draw [W]\n"
        + each("2024/01/31 14:05:0{s}.000, 0, {w}.00 W\n2024/01/31 14:05:0{s}.000, 1, [N/A]\n"),
        {"gpu": 600},
    ),
    "unnamed GPUs": (
        SMI + each("2024/01/31 14:05:0{s}.000, {w} W\n2024/01/31 14:05:0{s}.000, 10 W\n"),
        {"gpu": 640},
    ),
    "dmon": (
        "#Date  Time  gpu  pwr gtemp\n#YYYYMMDD  HH:MM:SS  Idx  W  C\n"
        + each(" 20240131  14:05:0{s}  0  {w}  40\n 20240131  14:05:0{s}  1  10  -\n"),
        {"gpu": 640},
    ),
    "gadget": (
        GADGET + '"12:11:07:769","  2.000"," 250.000"\n"12:11:09:769","  4.000"," 600.000"\n\n'
        '"Total Elapsed Time (sec) = 4.0"\n"Cumulative Processor Energy_0 (Joules) = 600.0"\n',
        CPU,
    ),
    "turbostat summary": (
        "Time_Of_Day_Seconds\tPkgWatt\tRAMWatt\n" + each("{t}.0\t{w}.00\t5.00\n", (100, 200)),
        {"cpu": 600, "dram": 20},
    ),
    "turbostat command": (
        "cpu0: remark\n" * 200
        + "4.000000 sec\nCore\tCPU\tPkg_J\n-\t-\t600.00\n0\t0\t600.00\n0\t1\n",
        CPU,
    ),
    "perf": (
        each("  {s}.000000000,{w}.00,Joules,power/energy-pkg/,9,100.00,,\n", (1, 599), 2),
        CPU,
    ),
    "perf comma": (
        each("{s}.000000000,{w},50,Joules,power/energy-pkg/,9,100,00,,\n", (0, 599), 2),
        CPU,
    ),
    "perf sockets": (
        "S0;1;250.00;Joules;power/energy-pkg/;4000000000;100.00;;\n"
        "S1;1;350.00;Joules;power/energy-pkg/;4000000000;100.00;;\n",
        CPU,
    ),
    "perf whole": (
        "600.00,Joules,power/energy-pkg/,8000000000,100.00,,\n"
        "4000000000,ns,duration_time,4000000000,100.00,,\n",
        CPU,
    ),
}


@pytest.mark.parametrize("form", FORMS)
def test_forms(joulery, form):
    text, expected = FORMS[form]
    summary = joulery.json("import", write(joulery, text))
    assert (energies(summary), summary["time_s"]) == (pytest.approx(expected), 4)


@pytest.mark.parametrize(
    "text, cause",
    [
        ("time,power\n2,1\n4,1\n3,1\n", "line 4: time goes back"),
        ("time,power\n1,1\n2,-5\n", "line 3: -5 cannot"),
        ("time,power\n1,1\n2,oops\n3,1\n", "line 3, column 'power'"),
        (f"time,energy\nNA,1\n{T0},2\n", "a reading has no time"),
        ("time,power\n1,1\n", "too few readings"),
        ("time,left power,right power\n1,1,1\n2,1,1\n", "--column"),
        ("time,host,power\n1,a,1\n1,b,1\n", "differs from 'a'"),
        ("power\n1\n2\n", "--interval"),
        ("time,power\n01/02/2024 10:00,1\n01/02/2024 10:01,1\n", "--date-order"),
        ("CPU\tPkgWatt\n-\t5\n-\toops\n", "line 3, column 'PkgWatt'"),
        ("", "empty"),
    ],
)
def test_bad_logs_name_the_cause_and_store_nothing(joulery, text, cause):
    assert cause in joulery("import", write(joulery, text), status=2).stderr
    assert joulery.json("list")["runs"] == []


def test_a_local_clock_is_merged_by_its_zone(joulery):
    wall = write(joulery, "time,watts\n" + each("{t},{w}\n", [300] * 21), "wall")
    gpu = write(joulery, SMI + "".join(f"2023/11/14 23:13:{s}, 100 W\n" for s in range(30, 41)))
    assert "--timezone" in joulery("import", wall, gpu, "--timezone", "UTC", status=2).stderr
    summary = joulery.json("import", gpu, wall, env={"TZ": "CET-1"})
    assert energies(summary) == pytest.approx({"gpu": 1000, "other": 11000})
    assert "log-partial" in flag_codes(summary)
    assert energies(joulery.json("import", f"disk={wall}")) == {"disk": 12000}


def test_a_late_counter_stays_at_its_own_time(joulery):
    wall = write(joulery, "time,watts\n" + each("{t},{w}\n", [300] * 21), "wall")
    cpu = write(joulery, "Time_Of_Day_Seconds\tPkgWatt\n" + each("{t}\t{w}\n", [50] * 3, 22))
    joulery("import", wall, cpu)
    watts = [row["power_w"] for row in joulery.json("export")["rows"] if row["component"] == "cpu"]
    assert watts == [0] * 10 + [50] * 3 + [0] * 7


def test_a_long_log_from_a_pipe(joulery):
    text = "time,power\n" + each("{t},{w}\n", [100, 200] * 5000 + [100])
    assert joulery.json("import", "-", input=text)["energy_j"] == 150 * 20000


def test_an_external_parser_is_chosen_by_extension(joulery):
    write(joulery, '#!/bin/sh\necho time,power; tr : , < "$1"\n', "joulery-import-pdu")
    (joulery.folder / "joulery-import-pdu").chmod(0o755)
    path = {"PATH": f"{joulery.folder}:{os.environ['PATH']}"}
    log = write(joulery, each("{t}:{w}\n"), "a b.pdu")
    assert joulery.json("import", log, env=path)["energy_j"] == 600
    assert "failed on" in joulery("import", "absent.pdu", env=path, status=2).stderr


def test_cpu_use_gives_an_estimate_that_follows_it(joulery):
    def mean_w(idle):
        header = "# hostname;interval;timestamp;CPU;%user;%iowait;%idle\n"
        rows = each("n7;2;{t};-1;0,00;5,00;{w},00\nn7;2;{t};0;99,00;0,00;1,00\n", [idle] * 3)
        summary = joulery.json("import", write(joulery, header + rows))
        assert (summary["nodes"], summary["time_s"], summary["basis"]) == (["n7"], 6, "estimated")
        return summary["mean_power_w"]

    assert mean_w(95) < mean_w(50) < mean_w(0)


def test_real_sar(joulery):
    if not shutil.which("sar"):
        pytest.skip("sysstat is not installed")
    subprocess.run(
        ["sar", "-o", "sa", "1", "2"], cwd=joulery.folder, check=True, capture_output=True
    )
    energy_j = joulery.json("import", "sa")["energy_j"]
    for form in (["-d", "sa", "--", "-A"], ["-p", "sa"]):
        text = subprocess.check_output(["sadf", *form], cwd=joulery.folder, text=True)
        assert joulery.json("import", "-", input=text)["energy_j"] == pytest.approx(energy_j)
    assert energy_j > 0


@pytest.mark.parametrize("options", [[], ["-I", "50"]])
def test_real_perf(joulery, options):
    command = ["perf", "stat", "-x,", "-o", joulery.folder / "log", *options, "sleep", "0.2"]
    if not shutil.which("perf") or subprocess.run(command, capture_output=True).returncode:
        pytest.skip("perf cannot count here")
    summary = joulery.json("import", "log")
    assert summary["time_s"] > 0.1 and summary["energy_j"] > 0
    assert "estimated-from-load" in flag_codes(summary)
