"""The examples and lessons, in every language that is installed."""

import configparser
import os
import re

import pytest
from conftest import ROOT

ROWS = configparser.ConfigParser(interpolation=None)
ROWS.read(ROOT / "examples/portal/languages.conf")
LANGUAGES = [section.split()[1] for section in ROWS if section.startswith("language ")]
PRIMES_BELOW = {"10000": "1229", "100000": "9592", "1000000": "78498"}

# With no GPU, CUDA can only be compiled. PySpark is found through $JOULERY_PYSPARK.
ONLY_COMPILED = ["cuda"]


@pytest.mark.parametrize("name", LANGUAGES)
def test_the_example_counts_primes(portal, name):
    portal.configure(f"[language pyspark]\nprefix = {os.environ.get('JOULERY_PYSPARK', '')}")
    owner = portal.start().owner
    [language] = [row for row in owner.get("languages")["languages"] if row["name"] == name]
    if not language["available"]:
        pytest.skip(f"the language {name} needs {language['missing']}")
    job = owner.run(language["example"], name, compile_only=name in ONLY_COMPILED)
    assert job["state"] == "done", job
    if name not in ONLY_COMPILED:
        count, limit = re.match(r" *(\d+) primes below (\d+)", job["stdout"]).groups()
        assert count == PRIMES_BELOW[limit]
        assert job["summary"]["job_energy_j"] > 0
        assert name == "pyspark" or job["stderr"] == ""


def test_the_two_of_a_pair_of_lessons_give_the_same_answer(portal):
    owner = portal.start().owner
    lessons = owner.get("languages")["lessons"]
    answers = [owner.run(lesson["source"], lesson["language"])["stdout"] for lesson in lessons]
    assert len(answers) == 6 and all(answers)
    assert answers[0::2] == answers[1::2]


def test_a_site_adds_changes_and_withdraws_languages(portal):
    portal.configure(
        "[language sed]\nfile = main.sed\nneeds = sed\nrun = sed -f $MAIN\n"
        "[language fancy]\nfile = a.fancy\nneeds = fancy-cc\nrun = fancy\n"
        "[language c]\noptions = -DANSWER=42\n"
        "[language perl]\noffered = no\n"
    )
    owner = portal.start().owner
    offers = {row["name"]: row["available"] for row in owner.get("languages")["languages"]}
    assert (offers["sed"], offers["fancy"], "perl" in offers) == (True, False, False)
    assert owner.run("s/a/b/", "sed", input="cat\n")["stdout"] == "cbt\n"
    assert owner.run("int main() { return ANSWER; }", "c")["summary"]["exit_status"] == 42
    refusal = owner("POST", "jobs", {"language": "fancy", "source": ""}, status=400)
    assert "fancy-cc" in refusal["error"]


@pytest.mark.parametrize(
    "text, cause",
    [
        ("[language x]\nfile = x", "run"),
        ("[language c]\ncompiler = cc", "compiler"),
        ("[lesson x]\nlanguage = c\nexample = /no/such.c", "/no/such.c"),
        ("queue = pbs", "pbs"),
        ("memory = lots", "memory"),
        ("processes = 0", "processes"),
        ("url = example.org", "https://"),
    ],
)
def test_a_wrong_setting_is_named(portal, joulery, text, cause):
    portal.configure(text)
    assert cause in joulery("serve", "--data", portal.data, status=2).stderr
