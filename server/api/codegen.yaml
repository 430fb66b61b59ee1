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
  - {package: sluice/engine/audit}
  - {package: sluice/engine/auth}
  - {package: sluice/engine/authoring}
  - {package: sluice/engine/diffs}
  - {package: sluice/engine/doctor}
  - {package: sluice/engine/environments}
  - {package: sluice/engine/gallery}
  - {package: sluice/engine/goals}
  - {package: sluice/engine/launch}
  - {package: sluice/engine/limits}
  - {package: sluice/engine/machines}
  - {package: sluice/engine/notify}
  - {package: sluice/engine/projects}
  - {package: sluice/engine/removal}
  - {package: sluice/engine/retention}
  - {package: sluice/engine/runs}
  - {package: sluice/engine/secrets}
  - {package: sluice/engine/triggers}
  - {package: sluice/engine/git}
  - {package: sluice/policies}
  - {package: sluice/engine/auth/access}
  - {package: sluice/engine/flow}
  - {package: sluice/engine/goals/backlog}
  - {package: sluice/engine/receipts}
  - {package: sluice/engine/simulate}
  - {package: sluice/engine/audit/auditlog}
  - {package: sluice/expr}
  - {package: sluice/templates}
  - {package: sluice/templates/yamldoc}
