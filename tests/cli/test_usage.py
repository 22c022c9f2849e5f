"""What every command has in common."""

import json
import os
import re

import pytest


def commands(joulery):
    return re.findall(r"^  ([a-z-]+)  ", joulery("--help").stdout, re.MULTILINE)


def test_every_command_has_help_with_an_example(joulery):
    for command in commands(joulery):
        text = joulery(command, "--help").stdout
        assert f"joulery {command}" in text.split("Examples:")[1]


def test_every_command_refuses_an_unknown_option(joulery):
    for command in commands(joulery):
        result = joulery(command, "--no-such-option", status=125 if command == "run" else 2)
        assert "--no-such-option" in result.stderr


def test_an_unknown_command_is_bad_usage(joulery):
    assert "frobnicate" in joulery("frobnicate", status=2).stderr


def test_version(joulery):
    assert re.fullmatch(r"joulery \d+\.\d+\.\d+\n", joulery("--version").stdout)


def test_a_short_option_means_one_thing(joulery):
    names = {}
    for command in commands(joulery):
        for short, long in re.findall(r"  -(\w), --([\w-]+)", joulery(command, "--help").stdout):
            assert names.setdefault(short, long) == long, command


@pytest.mark.parametrize(
    "words", [("run", "--repeat", 4, "cat"), ("compare", "--repeat", 2, "--commands", "cat", "cat")]
)
def test_every_repeat_gets_the_same_input(joulery, words):
    path = joulery.folder / "input"
    path.write_text("data\n")
    with path.open() as file, joulery.start(*words, stdin=file) as process:
        assert process.communicate()[0] == "data\n" * 4

    reader, writer = os.pipe()
    os.write(writer, b"data\n")
    with joulery.start(*words, stdin=reader) as process:
        assert "redirect the input from a file" in process.communicate()[1]
    assert process.returncode in (2, 125)


@pytest.mark.parametrize(
    "words, advice",
    [
        (["true"], "put 'run' before it"),
        (["run", "solver"], "put ./ before it"),
        (["run", "THREADS=2", "true"], "put 'env' before it"),
        (["run", "./solver -n=2"], "put 'sh -c' before it"),
        (["compare", "./solver 1", "./solver 2"], "--commands"),
        (["show", "tag:a"], "list --tag a"),
        (["report", "-o", "paper.pdf"], ".html"),
    ],
)
def test_a_likely_mistake_gets_the_next_step(joulery, words, advice):
    (joulery.folder / "solver").touch()
    joulery("run", "true")
    assert advice in joulery(*words, status=None).stderr


def test_a_dash_is_standard_output(joulery):
    assert json.loads(joulery("run", "--export-json", "-", "true").stdout)["command"] == ["true"]
    assert not (joulery.folder / "-").exists()


def test_a_search_is_shown_again(joulery):
    said = joulery("tune", "--grid", "--env", "A=1,2", "true").stderr
    assert joulery("show", "search:last").stdout in said
