"""joulery regress, against certified values and exact arithmetic."""

import random
from fractions import Fraction

import pytest
from pytest import approx

# J. W. Longley (1967), with the certified values of NIST's Statistical Reference Datasets.
LONGLEY = """\
employed deflator gnp unemployed armed population year
60323 83.0 234289 2356 1590 107608 1947
61122 88.5 259426 2325 1456 108632 1948
60171 88.2 258054 3682 1616 109773 1949
61187 89.5 284599 3351 1650 110929 1950
63221 96.2 328975 2099 3099 112075 1951
63639 98.1 346999 1932 3594 113270 1952
64989 99.0 365385 1870 3547 115094 1953
63761 100.0 363112 3578 3350 116219 1954
66019 101.2 397469 2904 3048 117388 1955
67857 104.6 419180 2822 2857 118734 1956
68169 108.4 442769 2936 2798 120445 1957
66513 110.8 444546 4681 2637 121950 1958
68655 112.6 482704 3813 2552 123366 1959
69564 114.2 502601 3931 2514 125368 1960
69331 115.7 518173 4806 2572 127852 1961
70551 116.9 554894 4007 2827 130081 1962
"""
CERTIFIED = {
    "intercept": (-3482258.63459582, 890420.383607373),
    "deflator": (15.0618722713733, 84.9149257747669),
    "gnp": (-0.358191792925910e-01, 0.334910077722432e-01),
    "unemployed": (-2.02022980381683, 0.488399681651699),
    "armed": (-1.03322686717359, 0.214274163161675),
    "population": (-0.511041056535807e-01, 0.226073200069370),
    "year": (1829.15146461355, 455.478499142212),
}


def regress(joulery, table, *options):
    return joulery.json("regress", "-", "--outcome", "y", *options, input=table)


def solve_exactly(rows):
    """The intercept and slopes for rows that end in the outcome, from the normal equations."""
    rows = [[Fraction(value) for value in (1, *row)] for row in rows]
    n = len(rows[0]) - 1
    system = [[sum(row[i] * row[j] for row in rows) for j in range(n + 1)] for i in range(n)]
    for i in range(n):
        pivot = [value / system[i][i] for value in system[i]]
        system = [[a - row[i] * b for a, b in zip(row, pivot)] for row in system]
        system[i] = pivot
    return [float(row[n]) for row in system]


def test_longley_matches_to_ten_digits(joulery):
    result = joulery.json("regress", "-", "--outcome", "employed", input=LONGLEY)
    found = {name: (c["estimate"], c["std_error"]) for name, c in result["coefficients"].items()}
    assert found == {name: approx(values, rel=1e-10) for name, values in CERTIFIED.items()}
    assert result["r_squared"] == approx(0.995479004577296, rel=1e-12)
    assert result["coefficients"]["year"]["p_value"] == approx(0.003037, rel=1e-3)
    assert result["coefficients"]["gnp"]["variance_inflation"] == approx(1788.5, rel=1e-4)
    assert any("'gnp' is collinear" in warning for warning in result["warnings"])


@pytest.mark.parametrize("seed", range(3))
def test_bytes_and_unix_times_fit_beside_counts(joulery, seed):
    draw = random.Random(seed).randrange
    rows = [(draw(10**13), draw(1, 9), 1_700_000_000 + draw(600)) for _ in range(600)]
    rows = [(*row, row[0] // 10**8 + 70 * row[1] + row[2] % 1000 + draw(500)) for row in rows]
    table = "bytes,tasks,start,y\n" + "".join(",".join(map(str, row)) + "\n" for row in rows)
    result = regress(joulery, table)
    estimates = [c["estimate"] for c in result["coefficients"].values()]
    assert estimates == approx(solve_exactly(rows), rel=1e-9, abs=0)
    assert result["warnings"] == []


def test_what_is_left_out_is_said(joulery):
    table = "job,x,same,twice,y\na,1,0.1,2,3\nb,2,0.1,4,5.5\nc,,0.1,5,6\nd,3,0.1,6,7\n"
    result = regress(joulery, table)
    assert list(result["coefficients"]) == ["intercept", "x"]
    assert result["coefficients"]["x"]["estimate"] == approx(2)
    assert (result["rows"], result["incomplete_rows"]) == (3, 1)
    said = " ".join(result["warnings"])
    assert all(word in said for word in ("'job'", "'same'", "'twice'", "1 of 4 rows"))


def test_labels_that_look_like_numbers_do_not_stop_the_fit(joulery):
    table = "id,x,y\n12ab,1,2\n3f,2,4\nc7d2,3,7\nbb01,4,8\n9e,5,9\n"
    assert list(regress(joulery, table)["coefficients"]) == ["intercept", "x"]


def test_a_perfect_fit_is_valid_json(joulery):
    result = regress(joulery, "x,y\n1,2\n2,4\n3,6\n4,8\n")
    assert result["r_squared"] == approx(1) and result["coefficients"]["x"]["p_value"] < 1e-20


def test_the_table_is_for_people(joulery):
    result = joulery("regress", "-", "--outcome", "Employed", input=LONGLEY)
    assert "-3.48226e+06" in result.stdout and "R-squared 0.9955" in result.stdout
    assert "collinear" in result.stderr


@pytest.mark.parametrize(
    "table, options, message",
    [
        ("x,y\n1,2\n2,4\nthree,5\n4,9\n", [], "line 4, column 'x': 'three' is not a number"),
        ("x,y\na,2\nb,4\nc,5\n", ["--predictors", "x"], "line 2, column 'x'"),
        ("x,y\n1 s,2\n2 min,4\n3 s,5\n", [], "line 3, column 'x': '2 min' is not in s"),
        ("x,y\n1,2\n2,4\n3,5\n", ["--predictors", "z"], "no column 'z' (it has: x, y)"),
        ("x,y\n1,2\n2,4\n3,5\n", ["--predictors", "x,y"], "both the outcome and a predictor"),
        ("x,y\n1,2\n2,2\n3,2\n", [], "the outcome is the same"),
        ("x,y\n1,2\n2,3\n", [], "at least 3"),
        ("x,z,y\n1,5,2\n2,3,3\n4,4,4\n", [], "too few"),
        ("x,y\n1e200,2\n2,3\n3,5\n", [], "too large"),
    ],
)
def test_bad_input_is_named(joulery, table, options, message):
    result = joulery("regress", "-", "--outcome", "y", *options, input=table, status=2)
    assert message in result.stderr and not result.stdout
