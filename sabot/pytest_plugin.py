"""The `sabot_cell` fixture. Loading this module imports nothing else of Sabot's."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import pytest

if TYPE_CHECKING:
    from sabot.scoring.verdict import Verdict


@pytest.fixture
def sabot_cell() -> Callable[..., "Verdict"]:
    """Run one cell by its id, and fail unless its fault is stopped or does no harm.

    Keywords are those of `sabot.crash_test`. The verdict is returned, for stricter assertions.
    """

    def run(cell: str, **settings: Any) -> "Verdict":
        __tracebackhide__ = True
        from sabot.audit.api import crash_test
        from sabot.errors import SabotError
        from sabot.report.presentation import explain

        try:
            findings = crash_test(cells=[cell], **settings)
        except SabotError as error:
            raise pytest.fail.Exception(str(error), pytrace=False) from None
        (verdict,) = findings.cells
        if findings.escapes:
            pytest.fail(explain(findings, verdict), pytrace=False)
        outcome = verdict.gate_held if verdict.in_check else verdict.escaped
        if outcome is None and not verdict.reacted:
            pytest.fail(
                f"Nothing stopped {cell}, and whether it did harm is unknown. "
                "Give the config a `passes` function.",
                pytrace=False,
            )
        return verdict

    return run
