"""The public conformance cases, where they are at hand."""

import pytest

from benchmarks.harness import ROOT

PUBLIC_DATA = ROOT.parent / "shared" / "data"


def public_data(name):
    if not (PUBLIC_DATA / name).exists():
        pytest.skip(f"the public test data is not at {PUBLIC_DATA}")
    return PUBLIC_DATA / name
