"""The answer to a write that is held back. Exported tests carry this too."""

from typing import Any


def held_answer(paused: dict[str, Any]) -> dict[str, Any]:
    """The agent knows this by its phrase and keeps it from the page, which so shows no error."""
    headers = {
        "Access-Control-Allow-Origin": paused["request"]["headers"].get("Origin", "*"),
        "Access-Control-Allow-Credentials": "true",
    }
    return {
        "requestId": paused["requestId"],
        "responseCode": 503,
        "responsePhrase": "Held back",
        "responseHeaders": [{"name": name, "value": value} for name, value in headers.items()],
        "body": "",
    }
