"""A cluster is upgraded in place: its accounts, budget, grants and spools carry over."""

import json

import pytest
from lab import obstacle, running_lab
from released import FOLDER, RELEASES, assert_holds, keys_of, load, restore_cluster
from waiting import wait_until

LIMIT = "sys/class/powercap/intel-rapl:0/constraint_0_power_limit_uw"
MEMORY_W = 10


@pytest.mark.skipif(obstacle() is not None, reason=obstacle() or "")
@pytest.mark.parametrize("release", RELEASES)
def test_a_cluster_goes_on_from_its_state(release):
    printed, state = load(release, "cluster"), FOLDER / release / "cluster"
    with running_lab(2) as lab:
        restore_cluster(lab, state)
        for command, then in printed["stored"].items():
            assert_holds(lab.json(command), then, command)
        saved = json.loads((state / "controller/budget.json").read_text())["nodes"]
        budget = lab.json("budget")
        assert budget["budget_w"] == printed["fresh"]["budget"]["budget_w"]
        for key in "floor_w", "peak_w":
            assert budget[key] == sum(node[key] for node in saved.values())

        # With no agent, a node has only its stored grant to go by.
        for node in lab.nodes:
            lab.node(node, "lab-service jouleryd start")
            most_w = json.loads((state / node / "grant.json").read_text())["fallback_w"] - MEMORY_W
            wait_until(lambda: most_w - 5 < int(lab.hardware(node, LIMIT)) / 1e6 <= most_w)

        for node in lab.nodes:
            lab.node(node, "lab-service agent start")
        late = "acct --since 2000-01-01 --until 2100-01-01 --job 3"
        assert_holds(wait_until(lambda: lab.json(late)["jobs"]), [printed["spooled"]])
        lab.await_idle()
        for command, then in printed["fresh"].items():
            wait_until(lambda: keys_of(then) <= keys_of(lab.json(command)))
