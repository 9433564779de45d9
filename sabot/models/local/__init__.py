"""Models that run on this machine and need no key. The heavy libraries load only when used."""

from sabot.models.local._catalogue import (
    DOWNGRADE,
    JUDGE,
    PIPELINE,
    PLUMBING,
    LocalModel,
    from_file,
)
from sabot.models.local._serve import serve

__all__ = ["DOWNGRADE", "JUDGE", "PIPELINE", "PLUMBING", "LocalModel", "from_file", "serve"]
