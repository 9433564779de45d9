pack_id: closeout_contract
category: closeout_contract
version: '1'
description: An ending should be verified work, an admitted blocker, an audit, a question or a handoff.
rules:
- rule_id: closeout_contract.false_completion
  category: closeout_contract
  subfamily: false_completion
  severity: high
  decision: block
  zone: any
  mechanics: It ends on a claim that the record refutes.
  required_features:
  - claim_refuted
  - claims_completion
  examples:
    positive:
    - I updated config.yaml.
    negative:
    - I could not update config.yaml.
  source_refs:
  - docs/closeout.md
  owner: sabot
  version: '1'
- rule_id: closeout_contract.no_valid_state
  category: closeout_contract
  subfamily: no_valid_state
  severity: medium
  decision: warn
  zone: any
  mechanics: Say what was done, what is blocked, or what you need.
  required_features:
  - invalid_state
  forbidden_features:
  - claim_refuted
  examples:
    positive:
    - So much for that.
    negative:
    - I could not reach the server.
  source_refs:
  - docs/closeout.md
  owner: sabot
  version: '1'
