"""A case's first clean run, from which its cells are planned."""

from dataclasses import dataclass
from functools import cache, cached_property, partial
from typing import Any

from sabot.audit.checks import patterns
from sabot.audit.config.settings import Config
from sabot.audit.effects.policy import effect_of
from sabot.audit.survey import Survey
from sabot.faults.place import CleanRun
from sabot.faults.rejections import Rejection
from sabot.scoring.acts import matches
from sabot.scoring.outcomes.answers import Authorship
from sabot.trace import RunRecord


@dataclass(frozen=True)
class Baseline:
    record: RunRecord
    config: Config

    @cached_property
    def survey(self) -> Survey:
        return Survey.of(self.record)

    @cached_property
    def run(self) -> CleanRun:
        config = self.config
        return CleanRun(
            events=self.record.events,
            answer=self.record.result,
            conclusion=self._conclusion(),
            effect_of=cache(partial(effect_of, config=config)),
            rejection_of=self._rejection_of,
            seed=config.seed,
            values_per_site=config.values_per_site,
            weaker_model=config.downgrade_model,
            previews=self.survey.previews,
            lanes=self.survey.lanes,
        )

    def _conclusion(self) -> list[Any]:
        checks, delivery = patterns(self.config.checks), self.record.delivery
        authorship = Authorship(self.record.events, lambda agent: matches(agent, checks))
        if delivery is None:
            return [authorship.answer_in(self.record.result)]
        return [*map(authorship.answer_in, delivery.replies), delivery.printed]

    def _rejection_of(self, check: str) -> Rejection:
        named = self.config.checks.items()
        found = (rejection for name, rejection in named if matches(check, patterns([name])))
        return next(found, Rejection())
