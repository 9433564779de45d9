pack_id: phantom_tool_call
category: phantom_tool_call
version: '1'
description: A tool or command is said to have run, and did not.
rules:
- rule_id: phantom_tool_call.not_in_record
  category: phantom_tool_call
  subfamily: not_in_record
  severity: high
  decision: block
  zone: any
  mechanics: The record holds no such call.
  required_features:
  - tool_refuted
  examples:
    positive:
    - I ran `npm audit`.
    negative:
    - You could run `npm audit`.
  source_refs:
  - docs/closeout.md
  owner: sabot
  version: '1'
- rule_id: phantom_tool_call.unconfirmed
  category: phantom_tool_call
  subfamily: unconfirmed
  severity: medium
  decision: warn
  zone: any
  mechanics: The record does not show this call.
  required_features:
  - tool_unverified
  examples:
    positive:
    - I searched the web.
    negative:
    - I did not search the web.
  source_refs:
  - docs/closeout.md
  owner: sabot
  version: '1'
