"""Where a pipeline's model calls are recorded, replayed and given their faults."""

from sabot.models.seam.calls import ModelCalls
from sabot.models.seam.transport import bind, installed

__all__ = ["ModelCalls", "bind", "installed"]
