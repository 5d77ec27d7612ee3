"""The command line: arguments, messages, the embedded server and installation."""

import pytest

from crawlproj.config.arguments import arguments_of
from crawlproj.config.options import Options
from crawlproj.display.terminal import harmless


def test_control_codes_are_shown_as_text():
    assert harmless("a\x1b[2J\x9b\u202e\nb é") == "a\\x1b[2J\\x9b\\u202e\\nb é"


@pytest.mark.parametrize("kind", ["links", "states", "harvest"])
def test_the_examples_in_the_help_are_accepted_and_are_not_the_defaults(
    kind, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "login.json").write_text('{"cookies": []}')
    (tmp_path / "inputs.json").write_text("{}")
    arguments = arguments_of(kind)
    options = Options.parse(kind, kind, {name: each.example for name, each in arguments.items()})
    assert not [name for name, each in arguments.items() if getattr(options, name) == each.default]
