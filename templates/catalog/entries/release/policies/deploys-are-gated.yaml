invariants:
  - name: deploys-are-gated
    nodes: '"deploy" in step.tags && step.environment != "staging"'
    require: [approval, check]
    harmless: step.environment == "staging"
    reason: Nothing ships beyond staging that was not checked and approved as it is.
