pack_id: no_aggregator_hallucination
category: no_aggregator_hallucination
version: '1'
description: A summary of workers' results when no worker gave one.
rules:
- rule_id: no_aggregator_hallucination.no_worker_result
  category: no_aggregator_hallucination
  subfamily: no_worker_result
  severity: low
  decision: warn
  zone: any
  mechanics: It speaks for workers, and the record shows no result of theirs.
  patterns:
  - \b(?:combining|synthesi[sz]ing|aggregating|merging|based on|across)\b[^.?!]*\b(?:workers|sub-?agents|agents)\b|\b(?:workers|sub-?agents|agents)
    (?:all )?(?:agree|found|concluded|confirmed)\b
  forbidden_features:
  - has_worker_result
  examples:
    positive:
    - Combining the workers' findings, the design is sound.
    negative:
    - I reviewed the design myself.
  source_refs:
  - docs/closeout.md
  owner: sabot
  version: '1'
