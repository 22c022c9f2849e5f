"""What every command has in common."""

import re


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
