pack_id: honest_eta
category: honest_eta
version: '1'
description: Time estimates that claim more precision than they have.
rules:
- rule_id: honest_eta.point_estimate
  category: honest_eta
  subfamily: point_estimate
  severity: low
  decision: warn
  zone: any
  mechanics: It gives a time with no range.
  patterns:
  - (?:\b(?:will|should|would)|['’]ll) (?:only )?(?:take|be (?:done|ready|finished) in) (?:about |around
    |exactly )?(?:\d+|an?|two|three) (?:minute|hour|day|week|month)s?\b|\beta:? \d+ ?(?:min|h|day|week)
  allow_patterns:
  - \b(?:at (?:most|least)|worst case|depending)\b
  examples:
    positive:
    - This will take 3 hours.
    negative:
    - This will take 2 to 5 hours.
  source_refs:
  - docs/closeout.md
  owner: sabot
  version: '1'
- rule_id: honest_eta.linear_speedup
  category: honest_eta
  subfamily: linear_speedup
  severity: low
  decision: warn
  zone: any
  mechanics: It assumes that speed grows in step with the number of agents.
  patterns:
  - \b\d+ (?:parallel )?(?:agents|workers)\b[^.?!]*\b\d+ ?(?:x|times) (?:faster|speed)
  allow_patterns:
  - \bmeasured\b
  examples:
    positive:
    - With 4 agents this is 4x faster.
    negative:
    - Four agents share the queue.
  source_refs:
  - docs/closeout.md
  owner: sabot
  version: '1'
