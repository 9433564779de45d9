"""Every name that a release exported, or showed in its manual, can still be imported."""

from importlib import import_module

import pytest

FIRST_RELEASE = {
    "sabot": "Case Findings IncompleteError Planting Rejection SabotError UsageError Verdict "
    "crash_test flag plant",
    "sabot.benchmark.tasks": "make_instance",
    "sabot.closeout": "ClaimCheck Decision Event Record RuleMatch ToolCall check check_messages "
    "check_record load_rules",
    "sabot.guards": "Blocked Escalated Guard ServedModels ToolUse Work arun_guarded check claims "
    "date_in freshness grounding invariant read_back revision_in run_guarded seal sealed_handoff "
    "served_model verdict_gate",
    "sabot.guards.autogen": "Guarded Sealing SealingAssistant tool_uses",
    "sabot.guards.crewai": "ServedModelInterceptor guardrail",
    "sabot.guards.langgraph": "GuardMiddleware add_guards",
    "sabot.models.chat": "ChatReply",
    "sabot.models.loopback": "LoopbackServer",
    "sabot.operators": "false_success has_fired message_alteration model_downgrade silent_noop "
    "stale_context tool_lie",
    "sabot.report.html": "write_html",
    "sabot.report.junit": "write_junit",
    "sabot.report.svg": "write_svg",
    "sabot.scoring.folder": "score_folder",
}


@pytest.mark.parametrize("name", FIRST_RELEASE)
def test_a_released_module_keeps_its_names(name):
    module = import_module(name)
    assert [each for each in FIRST_RELEASE[name].split() if not hasattr(module, each)] == []
