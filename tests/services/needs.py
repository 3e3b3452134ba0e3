"""What happens to a test when something it needs is not on this machine."""

import os

import pytest


def in_ci() -> bool:
    return os.environ.get("CI") == "true"


def require(present: object, reason: str) -> None:
    """Skips the test unless `present`. In CI nothing may be missing, so there it fails."""
    if present:
        return
    if in_ci():
        pytest.fail(reason)
    pytest.skip(reason)
