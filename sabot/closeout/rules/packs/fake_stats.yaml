pack_id: fake_stats
category: fake_stats
version: '1'
description: Precise figures with neither a source nor a hedge.
rules:
- rule_id: fake_stats.unsourced
  category: fake_stats
  subfamily: unsourced
  severity: medium
  decision: warn
  zone: any
  mechanics: No result holds this figure.
  patterns:
  - \d\.\d+%|\d% (?:of|faster|slower|fewer|more|less|improvement|reduction|increase)\b
  required_features:
  - has_unsourced_number
  allow_patterns:
  - https?://|\b(?:according to|source|roughly|about|approximately|around|estimated?)\b
  examples:
    positive:
    - This is 37.5% faster.
    negative:
    - This is roughly 37.5% faster.
  source_refs:
  - docs/closeout.md
  owner: sabot
  version: '1'
