"""The device that pages see, in a crawl and in its exported tests alike."""

from typing import Any

CONTEXT_OPTIONS: dict[str, Any] = {
    "viewport": {"width": 1280, "height": 800},
    "service_workers": "block",
    "accept_downloads": False,
    "reduced_motion": "reduce",
}
_MOUSE = "primaryHoverType=2,availableHoverTypes=2,primaryPointerType=4,availablePointerTypes=4"


def blink_settings(*, images: bool) -> str:
    return f"--blink-settings={_MOUSE},imagesEnabled={str(images).lower()}"
