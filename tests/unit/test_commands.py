"""The command line: arguments, messages, the embedded server and installation."""

from crawlproj.display.terminal import harmless


def test_control_codes_are_shown_as_text():
    assert harmless("a\x1b[2J\x9b\u202e\nb é") == "a\\x1b[2J\\x9b\\u202e\\nb é"
