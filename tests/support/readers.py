"""A good sample for every reader of users' files, and a command that reads it as `input`."""

import json

from made_runs import START, make_run
from test_import import FORMS, each
from test_phases import avro

JOBS = "; MaxProcs: 8\n" + each(
    "{w} {s} -1 {w} 4 -1 -1 4 300 -1 1 1 1 1 -1 -1 -1 -1\n", (50, 70, 90)
)
SACCT = "JobID|JobName|Submit|Elapsed|Timelimit|NNodes|State\n" + each(
    "{w}|cfd|2024-01-31T14:05:0{s}|00:{w}:10|1-00:00:00|4|COMPLETED\n", (10, 20, 30)
)
SWEEP = "app,mhz,time_s,power_w\na,1200,19.5,61.5\na,1800,13.5,80.25\na,2400,10.5,110.5\n"
SCALING = "app,nodes,time_s\ncfd,1,100.5\ncfd,2,52.5\ncfd,4,28.5\ncfd,8,17.25\n"
SAR = "# hostname;interval;timestamp;CPU;%user;%iowait;%steal;%idle\n" + each(
    "n1;2;2024-01-31 14:05:0{s} UTC;-1;{w}.50;0.00;0.00;{w}.50\n", (49, 49, 49)
)
STAGE = {"Stage ID": 0, "Stage Name": "map", "Number of Tasks": 2}
STAGE.update({"Submission Time": 1000 * START, "Completion Time": 1000 * START + 2000})
SPARK = json.dumps({"Event": "SparkListenerStageCompleted", "Stage Info": STAGE}) + "\n"
COLLECTOR = "joulery-collector 1\nchannel wall node W period=1s\nchannel a cpu J within=wall\n"
COLLECTOR += "ready\n1 wall 100 a 5\nwindow wall 2s\n- wall 110.5\n"


def record(name, **types):
    fields = [{"name": key, "type": kind} for key, kind in types.items()]
    return {"type": "record", "name": name, "fields": fields}


def history(is_binary):
    attempt = record("Attempt", attemptId="string", startTime="long", finishTime="long")
    attempt["fields"].append({"name": "splits", "type": {"type": "array", "items": "int"}})
    schema = record("Event", type="string", event=["null", attempt])
    body = dict(attemptId="a", startTime=1000 * START, finishTime=1000 * START + 2000, splits=[1])
    events = [
        {"type": f"MAP_ATTEMPT_{stage}", "event": {"Attempt": body}}
        for stage in ("STARTED", "FINISHED")
    ]
    if is_binary:
        head = f"Avro-Binary\n{json.dumps(schema)}\n".encode()
        return head + b"".join(avro(schema, event, {}) for event in events)
    return "\n".join(["Avro-Json", *map(json.dumps, [schema, *events])]) + "\n"


def written(*words):
    """A sample that joulery itself writes, as `input`."""

    def write(joulery):
        joulery(*words, status=None)
        return (joulery.folder / "input").read_bytes()

    return write


# The sample, or a function that makes it, and the command.
READERS = {f"import {name}": (form[0], "import input") for name, form in FORMS.items()} | {
    "sar": (SAR, "import input"),
    "spark": (SPARK, "import --run last input"),
    "hadoop": (history(False), "import --run last input"),
    "avro": (history(True), "import --run last input"),
    "swf": (JOBS, "sim input --policy parm --budget 800W"),
    "sacct": (SACCT, "sim input --nodes 8"),
    "budget": ("time,budget_w\n0,900\n60,700.5\n120,900\n", "sim jobs --budget input"),
    "prices": (
        "time,Price [EUR/MWh]\n" + each("{t},{w}.5\n", (100, 200, 100, 50)),
        "cost --price input",
    ),
    "options": (
        "job,running,nodes,power_w,value\na,1,2,200,5\na,1,4,380,8\nb,0,2,180,4.5\n",
        "allocate input --nodes 6 --budget 560W",
    ),
    "sweep": (SWEEP, "predict input --policy min-energy"),
    "scaling": (SCALING, "fit input"),
    "regression": ("x,y\n1,2.5\n2,4.5\n3,7.25\n4,8.5\n", "regress input --outcome y"),
    "machines": (
        "cpu,year,chips,cores,mhz,tdp_w,ram_gb\nIntel Xeon Gold 6148,2017,2,40,2400,150,192\n",
        "estimate input",
    ),
    "loads": ("load,power_w\n0,60.5\n50,150.5\n100,200.5\n", "proportion input"),
    "racks": ("a: n[1-2,07]\nb: gpu1\n", "export -l rack -s --topology input"),
    "rack table": ("rack,node\na,n1\nb,n2\n", "export -l rack -s --topology input"),
    "rows": ("size,ratio\n16,1.5\n32,2.5\n", "tune --dry-run --rows input echo {size} {ratio}"),
    "space": (
        "[tune]\ncommand = echo {B}\nruns = 9\n[param B]\nvalues = 16..256*2\n"
        "[env S]\nvalues = static, dynamic\\,10\n",
        "tune --dry-run --space input",
    ),
    "config": (
        "[sensors]\ncalibration = none\n\n[collector a]\ntype = wattsup\ndevice = meter\n",
        "JOULERY_CONFIG=input collector",
    ),
    "collector": (COLLECTOR, "JOULERY_CONFIG=replay.conf collector replay watch 2"),
    "profiles": (
        written("fit", "scaling", "--export-json", "input"),
        "sim sacct --nodes 8 --policy parm --budget 800W --profiles input",
    ),
    "capture": (written("sensors", "--capture", "input"), "estimate --sysroot input"),
    "summary": (written("run", "--export-json", "input", "true"), "compare input input"),
}


def furnish(joulery):
    """Makes what the commands need besides their input, and returns the folder of the one run."""
    replay = "[collector replay]\ncommand = cat input\n"
    for name, text in {
        "jobs": JOBS,
        "sacct": SACCT,
        "scaling": SCALING,
        "replay.conf": replay,
    }.items():
        (joulery.folder / name).write_text(text)
    run = make_run(joulery.store, {"n1": {"cpu/0": [10, 20, 30], "dram/0": [1, 2, 3]}})
    return next(joulery.store.glob(f"runs/*/{run}"))


def sample_of(name, joulery):
    sample = READERS[name][0]
    sample = sample(joulery) if callable(sample) else sample
    return sample if isinstance(sample, bytes) else sample.encode()
