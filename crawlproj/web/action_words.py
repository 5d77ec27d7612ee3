"""Reads the words by which actions are recognised."""

import tomllib
from importlib.resources import files


def _read() -> dict[str, list[str]]:
    """Each list by its name, with those of all languages joined."""
    data = tomllib.loads(files(__package__).joinpath("action_words.toml").read_text("utf-8"))
    languages = [table for table in data.values() if isinstance(table, dict)]
    lists: dict[str, list[str]] = {}
    for table in (data, *languages):
        for name, words in table.items():
            if isinstance(words, str):
                lists.setdefault(name, []).extend(word.strip() for word in words.split(","))
    return lists


ACTION_WORDS = _read()
