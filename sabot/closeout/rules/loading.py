"""Reading and linting YAML rule packs."""

from __future__ import annotations

import json
from functools import cache
from pathlib import Path
from typing import Annotated, Any, Literal

import yaml
from pydantic import BaseModel, ConfigDict, Field, JsonValue, ValidationError

from sabot.closeout.features import FEATURES
from sabot.closeout.patterns import Patterns
from sabot.closeout.rules.ruleset import RULES_FORMAT, RuleSet
from sabot.closeout.sources.text import read_text
from sabot.errors import UsageError, unknown_name

_HERE = Path(__file__).parent
_Name = Annotated[str, Field(pattern=r"^[A-Za-z][\w.:-]{0,99}$")]
_Pattern = Annotated[str, Field(min_length=1, max_length=1000)]


class _PackModel(BaseModel):
    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)


class _Call(_PackModel):
    name: str
    arguments: JsonValue = None
    result: JsonValue = None
    error: str | None = None
    agent: str = ""


class _Example(_PackModel):
    text: str
    calls: list[_Call] = []


class _Examples(_PackModel):
    positive: list[str | _Example] = []
    negative: list[str | _Example] = []


class _Rule(_PackModel):
    rule_id: _Name
    category: _Name
    subfamily: str
    severity: Literal["low", "medium", "high", "critical"]
    decision: Literal["pass", "warn", "block"]
    zone: Literal["opening", "tail", "body", "any"]
    source_refs: list[str] = Field(min_length=1)
    examples: _Examples | list[str]
    owner: str = Field(min_length=1)
    version: str
    mechanics: str | list[str] = ""
    patterns: list[_Pattern] = []
    allow_patterns: list[_Pattern] = []
    required_features: list[str] = []
    forbidden_features: list[str] = []
    score: float = Field(1.0, allow_inf_nan=False)
    known_false_positives: list[str] = []
    known_false_negatives: list[str] = []


class _Pack(_PackModel):
    pack_id: _Name
    category: _Name
    version: str
    description: str
    rules: list[_Rule] = Field(min_length=1)


def load(paths: tuple[Path, ...]) -> RuleSet:
    """Return the shipped packs with those at `paths`. One with a shipped `pack_id` replaces it."""
    if not paths:
        return _shipped()
    own: dict[str, dict[str, Any]] = {}
    for file in (file for path in paths for file in _pack_files(path)):
        pack = _read_pack(file)
        if own.setdefault(pack["pack_id"], pack) != pack:
            raise UsageError(f"{file} repeats the pack_id {pack['pack_id']!r}. Rename one of them.")
    data = json.loads(_shipped().canonical)
    return _compile(data["vocabulary"], {pack["pack_id"]: pack for pack in data["packs"]} | own)


def with_shipped_vocabulary(rules: RuleSet) -> RuleSet:
    """Keep the packs that an earlier release pinned, and give them today's word lists."""
    packs = {pack["pack_id"]: pack for pack in json.loads(rules.canonical)["packs"]}
    return _compile(_read_yaml(_HERE / "vocabulary.yaml"), packs)


@cache
def _shipped() -> RuleSet:
    packs = map(_read_pack, _pack_files(_HERE / "packs"))
    vocabulary = _read_yaml(_HERE / "vocabulary.yaml")
    return _compile(vocabulary, {pack["pack_id"]: pack for pack in packs})


def _compile(vocabulary: Any, packs: dict[str, dict[str, Any]]) -> RuleSet:
    seen: set[str] = set()
    for rule in (rule for pack in packs.values() for rule in pack["rules"]):
        if rule["rule_id"] in seen:
            raise UsageError(f"Two rules have the rule_id {rule['rule_id']!r}. Rename one of them.")
        seen.add(rule["rule_id"])
    ordered = [packs[name] for name in sorted(packs)]
    data = {"format": RULES_FORMAT, "vocabulary": vocabulary, "packs": ordered}
    return RuleSet(json.dumps(data, sort_keys=True, separators=(",", ":")).encode())


def _pack_files(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    files = sorted(
        file
        for file in path.iterdir()
        if file.suffix.lower() in (".yaml", ".yml") and not file.name.startswith(".")
    )
    if not files:
        raise UsageError(f"{path} holds no .yaml rule packs. Give a pack, or a folder of them.")
    return files


def _read_yaml(path: Path) -> Any:
    try:
        return yaml.load(read_text(path), getattr(yaml, "CSafeLoader", yaml.SafeLoader))
    except (yaml.YAMLError, ValueError) as error:
        raise UsageError(f"{path} is not valid YAML: {error}") from error


def _read_pack(path: Path) -> dict[str, Any]:
    try:
        pack = _Pack.model_validate(_read_yaml(path))
    except ValidationError as error:
        problems = (
            f"{'.'.join(map(str, e['loc'])) or 'the file'}: {e['msg']}" for e in error.errors()[:5]
        )
        raise UsageError(f"{path} is not a valid rule pack. {'; '.join(problems)}.") from error
    for rule in pack.rules:
        if isinstance(rule.examples, list):
            rule.examples = _Examples(positive=[*rule.examples])
        if isinstance(rule.mechanics, list):
            rule.mechanics = ", ".join(rule.mechanics)
        if problem := _problem(rule, pack):
            raise UsageError(f"{path}, rule {rule.rule_id}: {problem}")
    return pack.model_dump()


def _problem(rule: _Rule, pack: _Pack) -> str | None:
    if rule.category != pack.category:
        return f"its category should be the pack's, {pack.category!r}."
    if not rule.patterns and not rule.required_features:
        return "it needs patterns or required_features."
    if rule.examples == _Examples():
        return "it needs at least one example."
    for name in rule.required_features + rule.forbidden_features:
        if name not in FEATURES:
            return str(unknown_name("feature", name, sorted(FEATURES)))
    for pattern in rule.patterns + rule.allow_patterns:
        try:
            if Patterns([pattern]).search(""):
                return f"the pattern {pattern!r} matches empty text."
        except ValueError as error:
            return (
                f"the pattern {pattern!r} is refused ({error}). Patterns are RE2, which has no "
                "lookaround or backreferences, so that matching takes linear time."
            )
    return None
