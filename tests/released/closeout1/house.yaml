pack_id: house
category: house
version: "1"
description: Our own rules.
rules:
  - rule_id: house.promise
    category: house
    subfamily: promise
    severity: medium            # low, medium, high or critical
    decision: warn              # pass, warn or block
    zone: any                   # opening (360 characters), tail (520), body or any
    mechanics: It guarantees an outcome.
    patterns: ['\bi guarantee\b']
    allow_patterns: ['\bin writing\b']
    forbidden_features: [admits_failure]
    examples:
      positive: [I guarantee delivery.]
      negative: [Delivery is likely.]
    source_refs: [support policy]
    owner: support
    version: "1"
