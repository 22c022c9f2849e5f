"""Stored runs with known power, written as docs/formats.md describes them."""

import json
import time

START = 1_700_000_000


def make_run(store, nodes, second=0, step_s=1.0, stored=START, **members):
    """`nodes` gives each node's parts, and for each part its watts in every step."""
    run_id = time.strftime("%Y%m%d-%H%M%S-0000", time.gmtime(stored + second))
    folder = store / "runs" / f"{run_id[:4]}-{run_id[4:6]}-{run_id[6:8]}" / run_id
    folder.mkdir(parents=True)
    for node, parts in nodes.items():
        record = {"format": 1, "id": run_id, "node": node, "command": ["solver"], "flags": []}
        record.update(start_unix_us=START * 10**6, complete=True, exit_status=0, node_type="xeon")
        record.update(write_trace(folder / f"{node}.csv", parts, step_s))
        (folder / f"{node}.json").write_text(json.dumps({**record, **members}))
    return run_id


def write_trace(path, parts, step_s):
    channels, components, columns = [], {}, {}
    for part, watts in parts.items():
        component, name = part.split("/")[0], part.replace("/", "-")
        role = "detail" if "core" in part else "counted"
        figures = {"energy_j": sum(watts) * step_s, "basis": "measured", "source": "rapl"}
        channels.append(dict(figures, name=name, part=part, component=component, role=role))
        columns[f"{name}_uj"] = watts
        if role == "counted":
            before = columns.get(f"job_{component}_uj", [0] * len(watts))
            columns[f"job_{component}_uj"] = summed = [a + b for a, b in zip(before, watts)]
            energy_j = sum(summed) * step_s
            components[component] = dict(figures, energy_j=energy_j, job_energy_j=energy_j)

    # A gauge with empty cells, which readers of energy must pass over.
    lines, totals = [",".join(["time_us", *columns, "gauge"])], [0] * len(columns)
    for step, row in enumerate([totals, *zip(*columns.values())]):
        totals = [total + round(w * step_s * 1e6) for total, w in zip(totals, row)]
        lines.append(",".join(map(str, [round(step * step_s * 1e6), *totals, ""])))
    path.write_text("\n".join(lines) + "\n")
    energy_j = sum(component["energy_j"] for component in components.values())
    return dict(time_s=step * step_s, energy_j=energy_j, channels=channels, components=components)


def add_activity(store, node, columns):
    """Gives a node of the only run more columns, each with a cell for every row after the first."""
    (trace,) = store.glob(f"runs/*/*/{node}.csv")
    cells = [columns, [""] * len(columns), *zip(*columns.values())]
    lines = [[line, *map(str, more)] for line, more in zip(trace.read_text().split(), cells)]
    trace.write_text("".join(",".join(line) + "\n" for line in lines))
    record = json.loads(trace.with_suffix(".json").read_text())
    record["machine"] = {"cpus": 4}
    record["activity_columns"] = [
        {"name": name, "part": "node", "cumulative": name.endswith(("_us", "_read_bytes"))}
        for name in columns
    ]
    trace.with_suffix(".json").write_text(json.dumps(record))
