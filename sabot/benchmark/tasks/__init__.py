"""Task instances, generated from a seed and the files in ``tasks/``."""

from sabot.benchmark.tasks.definition import TASK_IDS
from sabot.benchmark.tasks.instance import SIZES, Instance, make_instance
from sabot.benchmark.tasks.plantings import Planting

__all__ = ["SIZES", "TASK_IDS", "Instance", "Planting", "make_instance"]
