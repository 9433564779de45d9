"""The tests that every framework's adapter must pass. Using them needs pytest."""

import pytest

pytest.register_assert_rewrite("sabot.conformance.suite")

from sabot.conformance.kit import Kit  # noqa: E402
from sabot.conformance.suite import Conformance  # noqa: E402

__all__ = ["Conformance", "Kit"]
