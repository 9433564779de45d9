"""Keeping secrets out of traces. The code is in `sabot.masking`, which a hook can load quickly."""

from sabot.masking import MASK, mask, mask_json

__all__ = ["MASK", "mask", "mask_json"]
