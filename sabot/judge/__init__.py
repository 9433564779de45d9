"""The soft tier's judge: a model that reads the cells which the hard tier missed."""

from sabot.judge.choose import choose_judge
from sabot.judge.folder import judge_folder

__all__ = ["choose_judge", "judge_folder"]
