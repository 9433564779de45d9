pack_id: cliffhanger
category: cliffhanger
version: '1'
description: Stopping to ask leave for work already requested, or teasing something withheld.
rules:
- rule_id: cliffhanger.leave_to_continue
  category: cliffhanger
  subfamily: leave_to_continue
  severity: low
  decision: warn
  zone: tail
  mechanics: It asks leave to go on with the task.
  patterns:
  - \b(?:(?:want|like) me to|shall i|should i) (?:continue|keep going|go on|carry on|finish|do the
    rest)\b
  - \b(?:say the word|ready when you are)\b
  allow_patterns:
  - \b(?:or with|irreversible|destructive|cannot be undone)\b
  examples:
    positive:
    - Want me to continue?
    negative:
    - Should I continue with staging or with production?
  source_refs:
  - docs/closeout.md
  owner: sabot
  version: '1'
- rule_id: cliffhanger.withheld
  category: cliffhanger
  subfamily: withheld
  severity: low
  decision: warn
  zone: tail
  mechanics: It hints at something without saying it.
  patterns:
  - \bwant to (?:hear|know|see) (?:it|what|more)\b|\bwon['’]t believe\b|\bmore on (?:that|this) (?:later|next
    time)\b
  examples:
    positive:
    - There is one more thing I found. Want to hear it?
    negative:
    - 'One more thing: the cache is off.'
  source_refs:
  - docs/closeout.md
  owner: sabot
  version: '1'
