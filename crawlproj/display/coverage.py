"""What a summary or a report says about how much of an application was explored."""

from collections.abc import Iterator, Mapping

# For each count in `meta.coverage` of something left out: what it is, and what would include it.
_LEFT_OUT = {
    "waiting": "controls not fired yet (the same command goes on with them)",
    "unreachable": "controls not fired, as their state could not be reached again",
    "sampled": "controls not fired, as others like them all did the same (-a rows, -a explore=all)",
    "bounded": "states not explored, as a list keeps growing (see `states.bounded`)",
    "after_write": "states that follow a write that was held back (see `states.after_write`)",
    "hidden_state": "events that led somewhere else another time (see `transitions.hidden_state`)",
}
_TESTS_LEFT_OUT = {
    "tests_unverified": "tests not verified yet, and so not exported (resume the crawl)",
    "tests_left_out": "tests left out, as they did not repeat from a reset",
}


def coverage_lines(coverage: Mapping[str, int]) -> Iterator[str]:
    yield "{screens:,} screens, {states:,} states, {transitions:,} transitions".format(**coverage)
    if coverage["controls"]:
        yield "{fired:,} of {controls:,} controls fired, {tests:,} tests verified".format(
            **coverage
        )
    yield from _counts(coverage, _LEFT_OUT)
    yield from tests_not_exported(coverage)


def tests_not_exported(coverage: Mapping[str, int]) -> Iterator[str]:
    return _counts(coverage, _TESTS_LEFT_OUT)


def _counts(coverage: Mapping[str, int], meanings: Mapping[str, str]) -> Iterator[str]:
    return (f"{coverage[name]:,} {what}" for name, what in meanings.items() if coverage[name])
