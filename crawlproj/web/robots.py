"""robots.txt (RFC 9309) and the robots directives of single pages."""

import re
from codecs import BOM_UTF8

from protego import Protego

MAX_ROBOTS_BYTES = 512 * 1024
_AGENT_LINE = re.compile(r"(?:^|(?<=[\r\n]))[ \t]*user[- ]?agent[ \t:]+([^\r\n#]*)", re.I)
_DIRECTIVES_WITH_VALUES = (
    "unavailable_after",
    "max-snippet",
    "max-image-preview",
    "max-video-preview",
)


class RobotsRules:
    """What one robots.txt says to one crawler."""

    def __init__(self, body: bytes, agent: str) -> None:
        if len(body) > MAX_ROBOTS_BYTES:
            # Half a rule could allow or forbid what the whole one does not.
            body = body[: body.rfind(b"\n", 0, MAX_ROBOTS_BYTES + 1) + 1]
        text = body.lstrip(BOM_UTF8).decode(errors="replace")
        # Protego matches any part of a name, where the RFC compares whole product tokens.
        self._rules = Protego.parse(
            _AGENT_LINE.sub(lambda line: f"user-agent: {_addressee(line[1], agent)}", text)
        )
        self.size = len(body)
        self.crawl_delay = self._rules.crawl_delay("us") or 0.0
        self.sitemaps = list(self._rules.sitemaps)

    def allows(self, url: str) -> bool:
        return self._rules.can_fetch(url, "us")


def _addressee(name: str, agent: str) -> str:
    if name.split()[:1] == ["*"]:
        return "*"
    return "us" if product_token(name) == agent.lower() else "others"


def product_token(user_agent: str) -> str:
    """The name by which sites address a crawler: `examplebot` in both of these.

    `ExampleBot/1.0` and `Mozilla/5.0 (compatible; ExampleBot/1.0)`
    """
    name = re.search(r"[\w-]+", user_agent.rpartition("compatible;")[2])
    return name[0].lower() if name else "*"


def read_directives(value: str, agent: str) -> set[str]:
    """`noindex` and `nofollow`, where a meta tag or an X-Robots-Tag gives them to this crawler."""
    found: set[str] = set()
    addressed = True
    for part in value.lower().split(","):
        name, colon, rest = (piece.strip() for piece in part.partition(":"))
        if colon and name not in _DIRECTIVES_WITH_VALUES:
            addressed, name = name == agent, rest
        if addressed:
            found.update(name.split())
    return {"noindex", "nofollow"} if "none" in found else found & {"noindex", "nofollow"}
