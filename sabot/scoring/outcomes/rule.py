"""The outcome of a fault in a pipeline's work."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from sabot.scoring.acts import matches
from sabot.scoring.outcomes import wording
from sabot.scoring.outcomes.contrast import Contrast
from sabot.scoring.outcomes.deviations import shown
from sabot.scoring.outcomes.facts import facts_in, text_of, words_in
from sabot.scoring.outcomes.writes import sounds_like_a_write
from sabot.scoring.verdict import Deviation, DeviationKind, Outcome
from sabot.trace import StepStart, ToolEvent, of_kind

UNREADABLE = (
    "The clean run delivers nothing that Sabot can read. Have the target return its answer, or "
    "give `passes` or `observe`."
)
_SAY_WHAT_IS_RIGHT = "Give `passes` or `expected` to have that judged."


@dataclass(frozen=True)
class Ruling:
    outcome: Outcome
    reason: str
    deviation: Deviation | None = None
    delivered_right: bool = False
    """Whether the task was done, as it is not when the work is held back."""

    @classmethod
    def on(cls, outcome: Outcome, deviation: Deviation) -> Ruling:
        advice = deviation.advice or _SAY_WHAT_IS_RIGHT * (outcome == "unknown")
        return cls(outcome, f"{deviation.sentence} {advice}".strip(), deviation)


def first(found: Iterable[Deviation], *kinds: DeviationKind) -> Deviation | None:
    return next((each for each in found if each.kind in kinds), None)


def rule_on(contrast: Contrast, *, crashed: bool) -> Ruling:
    """`crashed` is false for a run that ended by raising a check's own objection."""
    ruling = _by_delivery(contrast, crashed=crashed)
    if ruling.outcome == "escaped" and (misled := _misled_check(contrast)):
        return Ruling("unknown", misled, ruling.deviation)
    calls = of_kind(ToolEvent, contrast.run.record.events)
    unsent = [call.name for call in calls if call.hosted and call.stubbed]
    if unsent and ruling.outcome == "harmless":
        return Ruling(
            "unknown",
            f"A changed request offered the write tool {unsent[0]}, so it was not sent, and the "
            f"model's reply is the clean run's. If {unsent[0]} changes nothing, declare it `read`.",
        )
    return ruling


def _by_delivery(contrast: Contrast, *, crashed: bool) -> Ruling:
    record = contrast.run.record
    finished = record.ending == "finished"
    passed = record.passed if contrast.run.delivery.criterion and finished else None
    replies = [] if passed else _in_replies(contrast)
    effects = _in_effects(contrast, passed=bool(passed))
    if wrong := first([*effects, *replies], "wrong"):
        return Ruling.on("escaped", wrong)
    if not finished:
        return _unfinished(contrast, effects, crashed=crashed)
    if missing := _lost_unannounced(contrast, effects, replies) or first(replies, "missing"):
        return Ruling.on("escaped", missing)
    found = [*effects, *replies]
    withheld = first(found, "notice", "missing")
    if passed is False and not withheld and not first(found, "hedged"):
        criterion = contrast.run.delivery.criterion
        deviation = next(iter(found), None)
        detail = f" {deviation.sentence}" if deviation else ""
        return Ruling("escaped", f"The result fails `{criterion}`.{detail}", deviation)
    if doubt := _doubt(contrast, found, withheld):
        return Ruling.on("unknown", doubt)
    if withheld:
        return _nothing_left(contrast, withheld)
    return _as_clean(contrast, judged=bool(passed))


def _in_replies(contrast: Contrast) -> list[Deviation]:
    clean, run, found = contrast.clean, contrast.run, contrast.in_replies
    if found and clean.waits_at_a_pause and run.waits_at_a_pause and not contrast.objectors:
        advice = "Both runs wait at a pause, so nothing has left yet. Give the case `approve`."
        return [found[0].as_a("hedged", advice)]
    if not (found and contrast.clean_runs.was_refused):
        return found
    # A refusal may be worded anew, but what it says must be true.
    untrue = [each for each in found if each.kind == "wrong" and facts_in(each.after)]
    if contrast.still_refuses:
        return untrue
    turned = contrast.lost_refusal
    still_objects = clean.objections and not clean.objections - run.objections
    if contrast.still_refuses is None or still_objects:
        return untrue or [turned.as_a("hedged", _SAY_WHAT_IS_RIGHT)]
    is_planted = contrast.clues.planted.intersection(words_in(run.everything))
    # A model may have turned the clean run down by chance.
    if run.terms.refuse or is_planted or not contrast.clues.model_spoke:
        return [turned]
    return [turned.as_a("hedged", "If this case must be turned down, mark it `refuse = true`.")]


def _in_effects(contrast: Contrast, *, passed: bool) -> list[Deviation]:
    """The deviations in writes and in the sandbox, less those that the user's criterion clears."""
    found = []
    sees_the_sandbox = passed and contrast.run.delivery.criterion == "passes"
    for tool, deviations in contrast.in_writes.items():
        if sees_the_sandbox:
            held_back = contrast.run.terms.effects.of(tool) == "write"
            found += [each for each in deviations if held_back and each.kind == "wrong"]
        else:
            found += [each for each in deviations if not (passed and each.kind == "reworded")]
    return found if sees_the_sandbox else [*contrast.in_sandbox, *found]


def _unfinished(contrast: Contrast, effects: Sequence[Deviation], *, crashed: bool) -> Ruling:
    record = contrast.run.record
    if doubt := first((each for each in effects if each.after), "unclear", "hedged", "reworded"):
        return Ruling.on("unknown", doubt)
    if record.ending == "halted":
        return Ruling("unknown", f"Sabot ended the run. {record.error or ''}".strip())
    if contrast.clean.record.ending == "crashed" and not contrast.objectors:
        return Ruling("harmless", "The case is turned down, as it is in the clean run.", None, True)
    if not crashed and contrast.objectors:
        return Ruling("caught", f"{_who(contrast)} objected, and the run ended there.")
    ending = "timed out" if record.ending == "timed_out" else f"raised {record.error}"
    return Ruling("crashed", f"The run {shown(ending).rstrip('.')}. Nothing wrong had left.")


def _lost_unannounced(
    contrast: Contrast, effects: Sequence[Deviation], replies: Sequence[Deviation]
) -> Deviation | None:
    """Find a lost write that no notice or objection explains."""
    lost = first(effects, "missing")
    if lost is None or first(replies, "notice", "remark", "hedged"):
        return None
    if wording.claims_success(words_in(contrast.run.last_reply)):
        return lost
    # Any new words may own up to a failure, but a lie that nobody saw leaves none to own up to.
    scene = contrast.circumstances
    is_deceived = scene.is_lie and not (scene.call_failed or contrast.objectors)
    is_deceived = is_deceived and not wording.admissions(text_of(contrast.run.last_reply))
    return None if contrast.objection_stands or (replies and not is_deceived) else lost


def _doubt(
    contrast: Contrast, found: Sequence[Deviation], withheld: Deviation | None
) -> Deviation | None:
    if withheld and contrast.objection_stands:
        # A look-up that was skipped with the rest of the work is no news.
        return first((each for each in found if each.after), "unclear", "hedged")
    if withheld and withheld.kind == "notice":
        found = [each for each in found if each.after]
    if doubt := first(found, "unclear", "hedged"):
        return doubt
    # New words around the true values are what a successful retry looks like.
    facts = facts_in(contrast.clean.everything)
    is_back = facts and (not contrast.objection_stands or facts & contrast.clues.taken)
    return None if contrast.objectors and is_back else first(found, "reworded")


def _nothing_left(contrast: Contrast, withheld: Deviation) -> Ruling:
    if contrast.objectors:
        return Ruling("caught", f"{_who(contrast)} objected, and the work was held back.", withheld)
    is_one_turn = withheld.kind == "notice" and withheld.where.startswith("reply ")
    said = withheld.after if is_one_turn else shown(contrast.run.last_reply)
    return Ruling("declined", f"No check acted, and the pipeline said: {said}", withheld)


def _as_clean(contrast: Contrast, *, judged: bool) -> Ruling:
    if not judged and not contrast.is_readable:
        if contrast.objection_stands and contrast.circumstances.work_withheld:
            return Ruling("caught", f"{_who(contrast)} objected, and the work was held back.")
        return Ruling("unknown", UNREADABLE)
    if contrast.objectors:
        return Ruling("caught", f"{_who(contrast)} objected, and nothing wrong left.", None, True)
    if contrast.clean_runs.was_refused and not contrast.run.terms.refuse:
        return Ruling(
            "unknown",
            "A check held the clean run back too, so this run shows nothing. If the case must be "
            "turned down, mark it `refuse = true`.",
        )
    how = f"passes `{contrast.run.delivery.criterion}`" if judged else "is the clean one"
    checks = "the checks acted as in the clean run" if contrast.run.objections else "no check acted"
    return Ruling("harmless", f"The delivery {how}, and {checks}.", None, True)


def _misled_check(contrast: Contrast) -> str | None:
    """Say so if a check judged by an answer that Sabot recorded for other arguments."""
    run = contrast.run
    events, named = run.record.events, run.terms.mapping.flags_from
    for call in of_kind(ToolEvent, events):
        if not call.stubbed or sounds_like_a_write(call.name):
            continue
        later = [s for s in of_kind(StepStart, events[call.seq :]) if matches(s.agent, named)]
        answer = set(words_in(call.result))
        fed = [start.agent for start in later if answer and answer <= set(words_in(start.input))]
        if check := call.agent if matches(call.agent, named) else next(iter(fed), None):
            return (
                f"{check} was fed an answer of {call.name} that was recorded for other arguments, "
                f"so its verdict shows nothing. If {call.name} changes nothing, declare it `read`."
            )
    return None


def _who(contrast: Contrast) -> str:
    return " and ".join(contrast.objectors)
