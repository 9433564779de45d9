"""Running a plan: concurrently, within a budget, and so that an interruption loses nothing."""

from sabot.engine.subject import HasSideEffects, Job, Outcome, Subject

__all__ = ["HasSideEffects", "Job", "Outcome", "Subject"]
