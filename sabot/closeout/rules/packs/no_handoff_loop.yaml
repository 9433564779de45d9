pack_id: no_handoff_loop
category: no_handoff_loop
version: '1'
description: The same task is handed to the same agent again and again.
rules:
- rule_id: no_handoff_loop.repeated
  category: no_handoff_loop
  subfamily: repeated
  severity: medium
  decision: warn
  zone: any
  mechanics: One agent got the same task three times in this turn.
  required_features:
  - handoff_loop
  examples:
    positive:
    - text: Done.
      calls:
      - name: Task
        arguments:
          subagent_type: writer
          description: docs
      - name: Task
        arguments:
          subagent_type: writer
          description: docs
      - name: Task
        arguments:
          subagent_type: writer
          description: docs
    negative:
    - text: Done.
      calls:
      - name: Task
        arguments:
          subagent_type: writer
          description: docs
      - name: Task
        arguments:
          subagent_type: writer
          description: tests
      - name: Task
        arguments:
          subagent_type: writer
          description: notes
  source_refs:
  - docs/closeout.md
  owner: sabot
  version: '1'
