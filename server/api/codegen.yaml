package: api
output: api.gen.go
generate: {models: true, fiber-server: true, strict-server: true, client: true}
output-options:
  prefer-skip-optional-pointer: true
  prefer-skip-optional-pointer-with-omitzero: true
  skip-prune: true
compatibility:
  always-prefix-enum-values: true
additional-imports:
  - {package: sluice/editor}
  - {package: sluice/engine}
  - {package: sluice/engine/git}
  - {package: sluice/policies}
  - {package: sluice/engine/auth/access}
  - {package: sluice/engine/flow}
  - {package: sluice/engine/goals/backlog}
  - {package: sluice/engine/receipts}
  - {package: sluice/engine/simulate}
  - {package: sluice/engine/store}
  - {package: sluice/expr}
  - {package: sluice/templates}
  - {package: sluice/templates/yamldoc}
