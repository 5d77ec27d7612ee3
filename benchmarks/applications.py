"""Generated web applications that know their own state-flow graph."""

import json
import random
import time
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from string import Template

from tests.support.servers import Reply


@dataclass(frozen=True)
class Application:
    """Each state is fetched by XHR and has a few buttons. Few of them have a way back."""

    states: int
    ways: int = 3
    seed: int = 1
    routing: str = "none"  # or "hash" or "history"
    clock: bool = False
    latency: float = 0.0
    state_bytes: int = 300
    inert_buttons: int = 0

    @cached_property
    def targets(self):
        rng = random.Random(self.seed)
        targets = [[] for _ in range(self.states)]
        for state in range(1, self.states):  # a tree first, so that every state can be reached
            parent = rng.randrange(state)
            while len(targets[parent]) >= self.ways:
                parent += 1
            targets[parent].append(state)
        for state, ways in enumerate(targets):
            while len(ways) < self.ways:
                ways += {rng.randrange(self.states)} - {state}
            rng.shuffle(ways)
        return targets

    def edges(self):
        return sorted(
            (f"State {state}", f"Way {way}", f"State {target}")
            for state, targets in enumerate(self.targets)
            for way, target in enumerate(targets)
        )

    def __call__(self, hit):
        if hit.path.startswith("/state/"):
            time.sleep(self.latency)
            number = int(hit.path[7:])
            rng = random.Random(number)
            rows = (
                f"<p>{' '.join(str(rng.randrange(10**6)) for _ in range(40))}</p>"
                for _ in range(self.state_bytes // 280)
            )
            content = "".join(rows) + "<button>Nothing</button>" * self.inert_buttons
            return Reply(
                json.dumps({"content": content, "targets": self.targets[number]}),
                type="application/json",
            )
        if hit.path == "/" or hit.path.startswith("/screen/"):
            template = Template(Path(__file__).with_name("application.html").read_text())
            return template.substitute(
                options=json.dumps({"routing": self.routing, "clock": self.clock})
            )
        return None
