"""Running a plan: concurrently, within a budget, and so that an interruption loses nothing."""

from sabot.engine.estimate import Estimate, Expected, dry_run
from sabot.engine.run import Engine, run_here, run_plan
from sabot.engine.settings import Settings
from sabot.engine.subject import HasSideEffects, Job, JobResult, Subject
from sabot.engine.summary import Summary

__all__ = [
    "Engine",
    "Estimate",
    "Expected",
    "HasSideEffects",
    "Job",
    "JobResult",
    "Settings",
    "Subject",
    "Summary",
    "dry_run",
    "run_here",
    "run_plan",
]
