"""The commands, options and JSON keys of each release are still there."""

import pytest
from released import FRESH, RELEASES, TABLES, load, options_of, printed_keys

pytestmark = pytest.mark.parametrize("release", RELEASES)


def test_commands_and_options(joulery, release):
    for command, options in load(release, "options").items():
        now = options_of(joulery, command)
        assert not set(options) - {*now, *(option.split()[-1] for option in now)}, command


@pytest.mark.parametrize("name", [*FRESH, *TABLES])
def test_json_keys(joulery, emulate, release, name):
    emulate("knobs")
    then = load(release, "keys")[name]
    assert then and not set(then) - printed_keys(joulery, name)
