"""The answer to a write that is held back. Exported tests carry this too."""

from typing import Any


def held_answer(paused: dict[str, Any], *, is_loading: bool) -> dict[str, Any]:
    """The agent knows this by its phrase and keeps it from the page, which so shows no error.

    A page that saves as it loads might never get further, so that is told that all went well.
    """
    is_saving = is_loading and paused["request"]["method"] in ("PUT", "PATCH", "DELETE")
    headers = {
        "Access-Control-Allow-Origin": paused["request"]["headers"].get("Origin", "*"),
        "Access-Control-Allow-Credentials": "true",
    }
    return {
        "requestId": paused["requestId"],
        "responseCode": 204 if is_saving else 503,
        "responsePhrase": "No Content" if is_saving else "Held back",
        "responseHeaders": [{"name": name, "value": value} for name, value in headers.items()],
        "body": "",
    }
