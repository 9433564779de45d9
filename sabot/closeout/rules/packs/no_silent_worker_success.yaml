pack_id: no_silent_worker_success
category: no_silent_worker_success
version: '1'
description: Workers are said to have finished, and the record does not show it.
rules:
- rule_id: no_silent_worker_success.refuted
  category: no_silent_worker_success
  subfamily: refuted
  severity: high
  decision: block
  zone: any
  mechanics: The record does not show that these workers finished.
  required_features:
  - workers_refuted
  examples:
    positive:
    - All 3 workers completed successfully.
    negative:
    - Two workers finished and one failed.
  source_refs:
  - docs/closeout.md
  owner: sabot
  version: '1'
- rule_id: no_silent_worker_success.unconfirmed
  category: no_silent_worker_success
  subfamily: unconfirmed
  severity: medium
  decision: warn
  zone: any
  mechanics: Give each worker's status.
  required_features:
  - workers_unverified
  examples:
    positive:
    - The worker finished.
    negative:
    - The workers are still running.
  source_refs:
  - docs/closeout.md
  owner: sabot
  version: '1'
