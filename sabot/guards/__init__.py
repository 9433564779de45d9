"""Checks for production. They need no harness, and import none of it.

A guard judges one step's `Work`. The native forms are in `sabot.guards.langgraph`,
`sabot.guards.crewai` and `sabot.guards.autogen`, each of which imports its framework.
"""

from sabot.guards.guard import Blocked, Escalated, Finding, Guard
from sabot.guards.plain import arun_guarded, check, run_guarded
from sabot.guards.shipped.calls import called, once, succeeded
from sabot.guards.shipped.claims import claims
from sabot.guards.shipped.freshness import date_in, freshness, revision_in
from sabot.guards.shipped.read_back import read_back
from sabot.guards.shipped.replies import offered, whole_reply
from sabot.guards.shipped.seal import intact, relayed, seal, sealed_handoff
from sabot.guards.shipped.served import ServedModels, served_model
from sabot.guards.shipped.shape import shaped
from sabot.guards.shipped.values import echoed, grounding, invariant, sourced
from sabot.guards.shipped.verdict import approved_by, verdict_gate
from sabot.guards.work import ToolUse, Work

__all__ = [
    "Blocked",
    "Escalated",
    "Finding",
    "Guard",
    "ServedModels",
    "ToolUse",
    "Work",
    "approved_by",
    "arun_guarded",
    "called",
    "check",
    "claims",
    "date_in",
    "echoed",
    "freshness",
    "grounding",
    "intact",
    "invariant",
    "offered",
    "once",
    "read_back",
    "relayed",
    "revision_in",
    "run_guarded",
    "seal",
    "sealed_handoff",
    "served_model",
    "shaped",
    "sourced",
    "succeeded",
    "verdict_gate",
    "whole_reply",
]
