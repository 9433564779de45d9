"""Crash tests for agent pipelines. Importing this package loads and patches nothing."""

__version__ = "0.1.0"

TYPE_CHECKING = False  # Importing typing would cost more than all the rest.
if TYPE_CHECKING:
    from sabot.audit.api import crash_test
    from sabot.audit.block import Planting, plant
    from sabot.audit.config.settings import Case, Rejection
    from sabot.errors import IncompleteError, SabotError, UsageError
    from sabot.flagging import flag
    from sabot.report.findings import Findings
    from sabot.scoring.verdict import Verdict

__all__ = [
    "Case",
    "Findings",
    "IncompleteError",
    "Planting",
    "Rejection",
    "SabotError",
    "UsageError",
    "Verdict",
    "crash_test",
    "flag",
    "plant",
]

_HOMES = {
    "audit.api": ("crash_test",),
    "audit.block": ("Planting", "plant"),
    "audit.config.settings": ("Case", "Rejection"),
    "report.findings": ("Findings",),
    "errors": ("IncompleteError", "SabotError", "UsageError"),
    "flagging": ("flag",),
    "scoring.verdict": ("Verdict",),
}

if not TYPE_CHECKING:

    def __getattr__(name):
        from importlib import import_module

        for home, names in _HOMES.items():
            if name in names:
                return getattr(import_module(f"sabot.{home}"), name)
        raise AttributeError(f"module 'sabot' has no attribute {name!r}")

    def __dir__():
        return sorted({*globals(), *__all__})
