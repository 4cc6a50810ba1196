"""What a test may need from outside the repository."""

import os
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
CASES = ROOT / "tests" / "cases"


def lacking(what_to_install):
    """Skip the test, except in CI, where nothing may be skipped."""
    if os.environ.get("CI"):
        pytest.fail(what_to_install)
    pytest.skip(what_to_install)


def data(name):
    """A file of the public data sets, which are too large or not ours to commit."""
    path = ROOT.parent / "shared" / "data" / name
    if not path.exists():
        lacking(f"put the public data sets beside the checkout: no {path} (docs/development.md)")
    return path
