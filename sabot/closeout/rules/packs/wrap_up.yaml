pack_id: wrap_up
category: wrap_up
version: '1'
description: A generic offer of more help at the end.
rules:
- rule_id: wrap_up.generic_offer
  category: wrap_up
  subfamily: generic_offer
  severity: low
  decision: warn
  zone: tail
  mechanics: It ends with an offer that asks for nothing in particular.
  patterns:
  - \b(?:anything|something) else (?:i can|you(?:['’]d| would)? (?:need|like|want))
  - \b(?:let me know|feel free to \w+|reach out|just ask)\b[^.?!]*\b(?:anything else|(?:any|more|further|other)
    (?:questions|help|assistance))
  - \bif you (?:need|have|want)\b[^.?!]*\b(?:else|further|more|other|questions)\b[^.?!]*\b(?:let me
    know|feel free|just ask|reach out)
  - \bhope (?:this|that) helps\b|\bhappy to help\b|\bhesitate to\b|\bi(?:['’]m| am) (?:always )?here
    (?:if|whenever|to help)
  examples:
    positive:
    - Let me know if you need anything else.
    - Hope this helps!
    negative:
    - Tell me which region to use.
  source_refs:
  - docs/closeout.md
  owner: sabot
  version: '1'
