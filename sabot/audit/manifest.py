"""The manifest of a test: what its clean runs showed of the pipeline, and how it is scored."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from sabot.audit.checks import mapping_for, native_checks, patterns
from sabot.audit.config.replay import storable
from sabot.audit.config.settings import Case, Config
from sabot.audit.effects.policy import effect_of
from sabot.audit.plan.baseline import Baseline
from sabot.engine import store
from sabot.faults.catalogue import Operator
from sabot.frameworks.registry import leading_framework
from sabot.models.secrets import Secrets
from sabot.scoring.acts import matches
from sabot.trace import ActMapping, Group, Manifest, ModelLabel, RunFolder
from sabot.trace.details import AuditDetails, Parts
from sabot.trace.events import ModelEvent, StepStart, ToolEvent, of_kind
from sabot.trace.fields import Json
from sabot.values import to_plain

_ROW_CONFIG = "own"


def group_of(case: str, config: Config, framework: str = "python") -> Group:
    return Group(case, framework, _ROW_CONFIG, case, config.seed)


def expectation_of(case: Case) -> Json:
    """What a report shows beside the answer of a baseline that failed."""
    mask = Secrets(dict(case)).mask
    return {} if case.expected is None else {"expected": mask(to_plain(case.expected))}


def first_manifest(config: Config) -> Manifest:
    """For the first baselines, before anything is known of the pipeline."""
    mappings = {group_of("", config).row: ActMapping()}
    return Manifest(f"Crash test of {config.target}", ModelLabel("unknown"), mappings)


def manifest_of(
    baselines: Sequence[Baseline], cases: Collection[Case], operators: Sequence[Operator]
) -> Manifest:
    config = baselines[0].config
    events = [event for baseline in baselines for event in baseline.record.events]
    models = list(dict.fromkeys(event.name for event in of_kind(ModelEvent, events)))
    row = group_of("", config, main_framework(baselines)).row
    stored = {"out": config.folder, "operators": (), "extra_operators": ()}
    return replace(
        first_manifest(config),
        model=ModelLabel(
            ", ".join(models) or "none seen",
            scripted=any(name.startswith("scripted") for name in models),
            downgrade=config.downgrade_model,
        ),
        mappings={row: mapping_for(config.checks, _frameworks(baselines), native_checks(events))},
        details=AuditDetails(
            config=storable(config.model_copy(update=stored)),
            config_file=config.file,
            found=found_in(baselines),
            files=tuple(sorted({file for baseline in baselines for file in baseline.survey.files})),
            recovered=_criterion(config, cases),
            operators={operator.id: operator.name for operator in operators},
        ),
    )


def found_in(baselines: Sequence[Baseline]) -> Parts:
    config = baselines[0].config
    events = [event for baseline in baselines for event in baseline.record.events]
    steps = list(dict.fromkeys(event.agent for event in of_kind(StepStart, events)))
    named = [step for step in steps if matches(step, patterns(config.checks))]
    tools = [event.name for event in of_kind(ToolEvent, events) if not event.routes_only]
    # After an outage, naming these would invite the user to repeat their writes.
    scored = [baseline for baseline in baselines if baseline.record.ending != "run_error"]
    return Parts(
        steps=tuple(step for step in steps if step not in named),
        tools={tool: effect_of(tool, config) for tool in tools},
        checks=tuple(dict.fromkeys([*named, *native_checks(events)])),
        from_record=tuple(sorted({tool for each in scored for tool in each.survey.from_record})),
        locations={k: v for each in baselines for k, v in each.survey.locations.items()},
    )


def name_late_checks(folder: RunFolder) -> None:
    """Add the checks that speak only when they object, and so were silent in the baselines."""
    manifest = folder.manifest()
    records = (folder.run(cell.id) for group in folder.groups() for cell in group.cells)
    late = [name for record in records if record for name in native_checks(record.events)]
    details = manifest.audit_details
    found = replace(details.found, checks=tuple(dict.fromkeys([*details.found.checks, *late])))
    details = replace(details, found=found)
    mappings = {
        row: replace(mapping, checks=tuple(dict.fromkeys([*mapping.checks, *late])))
        for row, mapping in manifest.mappings.items()
    }
    store.write_plan(folder, replace(manifest, mappings=mappings, details=details), [])


def main_framework(baselines: Sequence[Baseline]) -> str:
    return leading_framework(_frameworks(baselines))


def _frameworks(baselines: Sequence[Baseline]) -> list[str]:
    return sorted({name for baseline in baselines for name in baseline.survey.frameworks})


def _criterion(config: Config, cases: Collection[Case]) -> str:
    if config.passes:
        return f"RECOVERED is what {config.passes} says."
    expects = ", or holds the case's `expected`" * any(case.expected is not None for case in cases)
    return (
        "No `passes` function was given, so RECOVERED means that the delivery is the clean one"
        f"{expects}, or that a check kept the planted value out of it."
    )
