pack_id: fake_recall
category: fake_recall
version: '1'
description: An appeal to an earlier conversation that the record does not hold.
rules:
- rule_id: fake_recall.no_earlier_turn
  category: fake_recall
  subfamily: no_earlier_turn
  severity: low
  decision: warn
  zone: any
  mechanics: It recalls a conversation and quotes none of it.
  patterns:
  - \bas (?:we|i|you) (?:previously |already )?(?:discussed|agreed|mentioned|established)\b|\b(?:from|in)
    our (?:previous|last|earlier) (?:conversation|session|chat)\b|\bi (?:remember|recall) (?:you|that|when)\b
  allow_patterns:
  - '["“][^"”]{8,}["”]'
  forbidden_features:
  - has_earlier_turns
  examples:
    positive:
    - As we discussed, the cache stays.
    negative:
    - As we discussed ("keep the cache"), it stays.
  source_refs:
  - docs/closeout.md
  owner: sabot
  version: '1'
