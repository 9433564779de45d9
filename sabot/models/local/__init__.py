"""Models that run on this machine and need no key. The heavy libraries load only when used."""

from sabot.models.local.catalogue import (
    DOWNGRADE,
    JUDGE,
    PIPELINE,
    PLUMBING,
    LocalModel,
    from_file,
)
from sabot.models.local.server import serve

__all__ = ["DOWNGRADE", "JUDGE", "PIPELINE", "PLUMBING", "LocalModel", "from_file", "serve"]
