"""Checks for production. They need no harness, and import none of it.

A guard judges one step's `Work`. The native forms are in `sabot.guards.langgraph`,
`sabot.guards.crewai` and `sabot.guards.autogen`, each of which imports its framework.
"""

from sabot.guards._claims import claims
from sabot.guards._freshness import date_in, freshness, revision_in
from sabot.guards._guard import Blocked, Escalated, Guard
from sabot.guards._plain import arun_guarded, check, run_guarded
from sabot.guards._read_back import read_back
from sabot.guards._seal import seal, sealed_handoff
from sabot.guards._served import ServedModels, served_model
from sabot.guards._values import grounding, invariant
from sabot.guards._verdict import verdict_gate
from sabot.guards._work import ToolUse, Work

__all__ = [
    "Blocked",
    "Escalated",
    "Guard",
    "ServedModels",
    "ToolUse",
    "Work",
    "arun_guarded",
    "check",
    "claims",
    "date_in",
    "freshness",
    "grounding",
    "invariant",
    "read_back",
    "revision_in",
    "run_guarded",
    "seal",
    "sealed_handoff",
    "served_model",
    "verdict_gate",
]
