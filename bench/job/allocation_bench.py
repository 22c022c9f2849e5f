"""What the meters on an allocation's other nodes add to a command, on the lab."""

import statistics

from harness import report
from on_lab import open_lab

SCRIPT = """
for round in $(seq 15); do for command in "joulery run -q true" "srun true"; do
    began=$(date +%s%N); $command; echo ${command%% *} $(($(date +%s%N) - began))
done; done"""

with open_lab(4) as lab:
    job = lab.submit("-N 4 --exclusive --wait", SCRIPT)
    rows = [line.split() for line in lab.output(job).splitlines()]
ours, floor = (
    statistics.median(int(row[1]) for row in rows if row[0] == name) / 1e6
    for name in ("joulery", "srun")
)
figures = f"{ours:.0f} ms, {ours / floor:.2f} of an empty step"
report("run true in an allocation of 4 nodes", figures, "1.5", ours < 1.5 * floor)
