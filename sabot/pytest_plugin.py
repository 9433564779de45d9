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
        if verdict.outcome == "unknown":
            pytest.fail(f"The outcome of {cell} is unknown. {verdict.reason}", pytrace=False)
        return verdict

    return run
