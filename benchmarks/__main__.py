"""Measures everything beside its baseline. No time is reported for a wrong result."""

import argparse
import sys
import traceback
from importlib import import_module

from benchmarks.harness import compile_source, scratch_folder

GROUPS = (
    "link_graph",
    "analysis",
    "shapes",
    "interfaces",
    "peers",
    "harvest",
    "content",
    "machines",
    "real_sites",
    "xquery",
    "limits",
    "scale",
    "browser",
    "screens",
    "design",
)


def passes(name, case):
    """A case that fails does not cost the others their run."""
    print(f"{name}: {case.__doc__}", flush=True)
    try:
        with scratch_folder() as folder:
            case(folder)
    except Exception, SystemExit:
        traceback.print_exc()
        return False
    return True


def main():
    cases = {
        f"{group}.{case.__name__}": case
        for group in GROUPS
        for case in import_module(f"benchmarks.{group}").CASES
    }
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument("names", nargs="*", help=f"groups, or some of: {', '.join(cases)}")
    chosen = parser.parse_args().names or GROUPS
    if unknown := set(chosen) - {*cases, *GROUPS}:
        parser.error(f"unknown: {', '.join(unknown)}")
    compile_source()
    failed = [
        name
        for name, case in cases.items()
        if (name in chosen or name.partition(".")[0] in chosen) and not passes(name, case)
    ]
    sys.exit(f"failed: {', '.join(failed)}" if failed else 0)


main()
