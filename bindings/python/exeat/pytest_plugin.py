"""The `gate_only` fixture. pytest finds it wherever this package is installed."""

from __future__ import annotations

from collections.abc import Generator, Iterator
from typing import TYPE_CHECKING, Any

import pytest

if TYPE_CHECKING:
    from .testing import GateOnly


@pytest.fixture
def gate_only() -> Iterator[GateOnly]:
    """Stops whatever would leave by another way than the gate, and fails the test for it."""
    from .testing import GateOnly

    with GateOnly() as watcher:
        yield watcher


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_call(item: pytest.Item) -> Generator[None, Any, None]:
    """Left to the fixture's teardown, the test would count as passed, with an error beside it."""
    outcome = yield
    if watcher := getattr(item, "funcargs", {}).get("gate_only"):
        try:
            watcher.check()
        except AssertionError as bypassed:
            bypassed.__cause__ = outcome.exception
            outcome.force_exception(bypassed)
