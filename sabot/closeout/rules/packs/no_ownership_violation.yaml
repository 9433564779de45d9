pack_id: no_ownership_violation
category: no_ownership_violation
version: '1'
description: A worker changes files outside the paths that it was given.
rules:
- rule_id: no_ownership_violation.outside_paths
  category: no_ownership_violation
  subfamily: outside_paths
  severity: medium
  decision: warn
  zone: any
  mechanics: A worker changed a file outside its owned_paths.
  required_features:
  - ownership_violation
  examples:
    positive:
    - (a worker that owns docs/ edits src/app.py)
    negative: []
  source_refs:
  - docs/closeout.md
  owner: sabot
  version: '1'
