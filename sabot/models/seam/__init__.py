"""Where a pipeline's model calls are recorded, replayed and given their faults."""

from sabot.models.seam._calls import ModelCalls
from sabot.models.seam._transport import bind, installed

__all__ = ["ModelCalls", "bind", "installed"]
