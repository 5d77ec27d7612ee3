"""Real input, for the pages that ignore events made by a script. Exported tests carry this too."""

from typing import Any

Command = tuple[str, dict[str, Any]]

TRUSTED_ACTIONS = ("click", "dblclick", "contextmenu", "hover", "press")
# Outside the window, where the pointer hovers over nothing.
REST_POINTER: Command = ("Input.dispatchMouseEvent", {"type": "mouseMoved", "x": -1, "y": -1})


def input_commands(action: str, aim: dict[str, Any]) -> list[Command]:
    """The DevTools commands for an action, at the point or with the key that the agent gave."""
    if action == "press":
        key = {
            "key": str(aim["key"]),
            "code": str(aim["code"]),
            "windowsVirtualKeyCode": int(aim["keyCode"]),
            "modifiers": 2 * bool(aim["ctrlKey"]) + 8 * bool(aim["shiftKey"]),
        }
        return [("Input.dispatchKeyEvent", {**key, "type": type}) for type in ("keyDown", "keyUp")]
    point = {"x": float(aim["x"]), "y": float(aim["y"])}
    button = "right" if action == "contextmenu" else "left"
    events = [{**point, "type": "mouseMoved"}] + [
        {**point, "type": type, "button": button, "clickCount": count}
        for count in {"hover": (), "dblclick": (1, 2)}.get(action, (1,))
        for type in ("mousePressed", "mouseReleased")
    ]
    return [("Input.dispatchMouseEvent", event) for event in events]
