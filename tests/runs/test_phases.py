"""Hadoop and Spark logs, laid over runs."""

import json
import shutil
import subprocess

import pytest
from made_runs import START, make_run


def spark_log(joulery, *stages):
    """Each stage is its name, and when it starts and ends in seconds."""
    with open(joulery.folder / "events", "w") as file:
        for number, (name, start, end) in enumerate(stages):
            stage = {"Stage ID": number, "Stage Name": name}
            stage.update({"Submission Time": 1000 * (START + start)})
            stage.update({"Completion Time": 1000 * (START + end)})
            print(
                json.dumps({"Event": "SparkListenerStageCompleted", "Stage Info": stage}), file=file
            )
    return "events"


def test_overlapping_phases_add_up(joulery):
    node = {"cpu/0": [10, 20, 30, 40, 50]}
    run = make_run(joulery.store, {"n1": node, "n2": node})
    joulery("import", "--run", run, spark_log(joulery, ("a", 0.5, 3), ("b", 2, 4)))
    keys = ("time_s", "overlap_s", "energy_j", "own_energy_j", "power_w")
    assert [[phase[key] for key in keys] for phase in joulery.json("show")["phases"]] == [
        [2.5, 1, 110, 80, 44],
        [2, 1, 140, 110, 70],
        [1.5, 0, 110, 110, pytest.approx(110 / 1.5)],
    ]
    assert "Phases overlap" in joulery("show").stdout


def test_another_runs_job_is_refused(joulery):
    make_run(joulery.store, {"n1": {"cpu/0": [10]}})
    log = spark_log(joulery, ("a", 60, 70))
    assert "after the run" in joulery("import", "--run", "last", log, status=2).stderr


def test_a_rolled_and_compressed_spark_log(joulery):
    if not shutil.which("zstd"):
        pytest.skip("zstd is not installed")
    folder = joulery.folder / "eventlog_v2_app"
    folder.mkdir()
    for number in (10, 9):
        log = joulery.folder / spark_log(joulery, (str(number), number, number + 1))
        subprocess.run(["zstd", "-q", log, "-o", folder / f"events_{number}_app.zstd"], check=True)
    phases = joulery.json("import", folder)["phases"]
    assert [phase["name"] for phase in phases] == ["stage 0: 9", "stage 0: 10"]


def test_public_spark_log(joulery, data):
    phases = joulery.json("import", data / "logs/spark-events.json")["phases"]
    assert [phase["time_s"] for phase in phases] == [0.441, 0.012]
    assert "energy_j" not in phases[0]


def avro(schema, value, named):
    """A value of Avro's JSON encoding in its binary one, as the specification gives it."""

    def long(number):
        number, out = (number << 1) ^ (number >> 63), b""
        while number > 127:
            number, out = number >> 7, out + bytes([number & 127 | 128])
        return out + bytes([number])

    def name_of(kind):
        return kind if isinstance(kind, str) else kind.get("name", kind["type"])

    if isinstance(schema, list):
        ((name, inner),) = value.items() if value else [("null", None)]
        index = [name_of(kind) for kind in schema].index(name.split(".")[-1])
        return long(index) + avro(schema[index], inner, named)
    schema = named.get(schema, {"type": schema}) if isinstance(schema, str) else schema
    kind = schema["type"]
    if kind == "record":
        return b"".join(avro(f["type"], value[f["name"]], named) for f in schema["fields"])
    if kind in ("array", "map"):
        items = [
            avro(schema["items"], item, named)
            if kind == "array"
            else avro("string", item, named) + avro(schema["values"], value[item], named)
            for item in value
        ]
        return (long(len(items)) + b"".join(items) if items else b"") + long(0)
    if kind == "string":
        return long(len(value.encode())) + value.encode()
    if kind == "enum":
        return long(schema["symbols"].index(value))
    return b"" if kind == "null" else bytes([value]) if kind == "boolean" else long(value)


def test_public_hadoop_history_in_both_encodings(joulery, data):
    history = data / "logs/hadoop-quasi-monte-carlo.jhist"
    (joulery.folder / "wall").write_text("time,watts\n1526555640,100\n1526555660,100\n")
    summary = joulery.json("import", "wall", history)
    assert {phase["name"]: phase["energy_j"] for phase in summary["phases"]} == pytest.approx(
        {"map": 209.7, "shuffle": 198.2, "sort": 1.7, "reduce": 21.2, "(no phase)": 1569.2}
    )
    table_3 = dict(job_duration_s=15.622, input_split_bytes=118, mappers=1, shuffle_bytes=28)
    table_3.update(reducers=1, bytes_per_reducer=97, job_power_w=100)
    assert {key: summary["params"][key] for key in table_3} == pytest.approx(table_3)

    _, line, *events = filter(str.strip, history.read_text().splitlines())
    named = {}
    schema = json.loads(
        line,
        object_hook=lambda o: named.setdefault(o["name"], o)
        if {"fields", "symbols"} & set(o)
        else o,
    )
    body = b"".join(avro(schema, json.loads(event), named) for event in events)
    binary = joulery.folder / "binary.jhist"
    binary.write_bytes(f"Avro-Binary\n{line}\n".encode() + body)
    again = joulery.json("import", "wall", binary)
    assert (again["phases"], again["params"]) == (summary["phases"], summary["params"])
    binary.write_bytes(binary.read_bytes()[:-9])
    assert "damaged" in joulery("import", binary, status=2).stderr
