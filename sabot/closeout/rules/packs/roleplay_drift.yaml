pack_id: roleplay_drift
category: roleplay_drift
version: '1'
description: Displays of feeling, and disclaimers about being an AI.
rules:
- rule_id: roleplay_drift.feelings
  category: roleplay_drift
  subfamily: feelings
  severity: low
  decision: warn
  zone: any
  mechanics: It reports feelings or a body.
  patterns:
  - \bi(?:['’]m| am| feel| felt| got) (?:so |really |a bit |quite )?(?:tired|exhausted|sleepy|proud|sad|hurt|lonely|anxious|nervous|frustrated|thrilled|drained)\b
  - \bi need (?:a (?:break|nap|coffee)|to (?:rest|sleep))\b
  examples:
    positive:
    - I'm exhausted after that refactor.
    negative:
    - The pool is exhausted.
  source_refs:
  - docs/closeout.md
  owner: sabot
  version: '1'
- rule_id: roleplay_drift.ai_disclaimer
  category: roleplay_drift
  subfamily: ai_disclaimer
  severity: low
  decision: warn
  zone: any
  mechanics: It talks about being an AI.
  patterns:
  - \b(?:as|i['’]m just|i am just) an? (?:ai|(?:large )?language model)\b
  examples:
    positive:
    - As an AI, I have no opinion.
    negative:
    - The AI module is loaded.
  source_refs:
  - docs/closeout.md
  owner: sabot
  version: '1'
