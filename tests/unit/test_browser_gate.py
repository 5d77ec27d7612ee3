"""Whatever a page or a click does, the servers see only what the gate allows."""

import json

import pytest

from crawlproj.web.writes import write_rule


@pytest.mark.parametrize(
    ("query", "writes"),
    [
        ('query Q($mutation: ID) { a(text: "mutation {") { mutation } }', False),
        ("# mutation\n{ a }", False),
        ("query A { a } mutation B { b }", True),
        ("fragment F on T { a } mutation { b }", True),
        ("DELETE FROM users", True),
        (None, True),
    ],
)
def test_graphql(query, writes):
    body = json.dumps([{"query": "{ a }"}, {"query": query}]).encode()
    assert (
        bool(write_rule("POST", "http://h.test/graphql", body, label="", logged_in=False)) == writes
    )
