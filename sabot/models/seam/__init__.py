"""Where a pipeline's model calls are recorded, replayed and given their faults."""

from sabot.models.seam.binding import bind, installed, lending
from sabot.models.seam.calls import ModelCalls
from sabot.models.seam.unread import unread_clients

__all__ = ["ModelCalls", "bind", "installed", "lending", "unread_clients"]
