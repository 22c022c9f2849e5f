"""joulery allocate, beside CBC and on tables as people write them."""

import shutil

import allocations
import pytest

HEADER = "job,running,nodes,power_w,value\n"
TABLE = HEADER + "a,1,2,200,5\nb,0,4,400,7\na,1,4,380,8\nb,0,2,180,4.5\nc,0,1,90,1\n"


def allocate(joulery, table, *options, **more):
    return joulery("allocate", "-", *options, input=table, **more)


@pytest.mark.skipif(not shutil.which("cbc"), reason="CBC is not installed")
def test_it_agrees_with_cbc(joulery):
    faults, n_infeasible = allocations.compare_with_cbc(joulery.path, joulery.folder, range(60))
    assert faults == {} and 0 < n_infeasible < 30


@pytest.mark.parametrize("table", [TABLE, "Plan\n\n" + TABLE.replace(",", ";").replace(".", ",")])
def test_the_best_choice(joulery, table):
    answer = joulery.json("allocate", "-", "--nodes", 6, "--budget", "0.56kW", input=table)
    assert answer["value"] == 12.5 == pytest.approx(answer["bound"], rel=1e-4)
    assert [(c["job"], c["nodes"]) for c in answer["choices"]] == [("a", 4), ("b", 2)]


def test_a_spent_work_limit_leaves_a_feasible_answer_and_a_true_bound(joulery):
    problem, stem = allocations.large(1, 40, True), joulery.folder / "p"
    problem.write(stem)
    command = problem.command(stem, "0")[:-1]
    best = joulery.json(*command)
    hasty, again = (joulery.json(*command, "--work-limit", 0) for _ in range(2))
    assert hasty["value"] <= best["value"] <= hasty["bound"]
    assert hasty["choices"] == again["choices"]
    assert sum(choice["power_w"] for choice in hasty["choices"]) <= problem.budget_w


@pytest.mark.parametrize(
    "table, words",
    [
        (HEADER + "big,1,9,100,1\n", "no option of running job big fits"),
        (HEADER + "a,1,4,100,1\nb,1,4,100,1\n", "at least 8 nodes"),
        (HEADER + "a,0,1.5,100,1\n", "whole number"),
        (HEADER + "a,0,1,100,1\na,1,2,100,1\n", "differs from the earlier rows"),
        ("job,running,nodes,value\na,0,1,1\n", "power_w"),
    ],
)
def test_what_cannot_be_done_is_named(joulery, table, words):
    assert words in allocate(joulery, table, "--nodes", 6, "--budget", 900, status=2).stderr
