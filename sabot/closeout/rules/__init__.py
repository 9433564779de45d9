"""Rule packs and the vocabulary: their format, their hash, and matching."""
