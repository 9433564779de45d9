"""Whether a model can be the judge, decided before any work is done."""

from importlib.util import find_spec
from typing import Literal

from sabot.errors import UsageError, missing_extra
from sabot.models.local import JUDGE, PIPELINE
from sabot.models.preflight import preflight
from sabot.models.spec import ModelSpec, parse_model
from sabot.trace import ModelLabel


def choose_judge(
    text: str, pipeline: ModelLabel, base_url: str | None = None, *, same_lineage: bool = False
) -> ModelSpec:
    """Read a model's name and check that it can judge `pipeline`. `local` is the local judge."""
    judge = parse_model(text, base_url)
    if judge.local == PIPELINE:
        judge = ModelSpec.of_local(JUDGE)
    if judge.scripted:
        raise UsageError(
            f"{judge} cannot judge. Use local, local:FILE.gguf, openai:NAME or anthropic:NAME."
        )
    compare_lineage(judge, pipeline, allow_same=same_lineage)
    if not find_spec(judge.endpoint().wire):
        raise missing_extra("judge", "The judge")
    preflight(judge)
    return judge


def compare_lineage(
    judge: ModelSpec, pipeline: ModelLabel, *, allow_same: bool
) -> Literal["other", "same", "unknown"]:
    known = judge.lineage is not None and pipeline.lineage is not None
    if str(judge) != pipeline.name and not (known and judge.lineage == pipeline.lineage):
        return "other" if known or pipeline.scripted else "unknown"
    if not allow_same:
        raise UsageError(
            f"The judge {judge} is of the same lineage as the pipeline's model {pipeline.name}, "
            "so it may favour that model's words. Choose another judge, or use "
            "`sabot judge --allow-same-lineage`."
        )
    return "same"
