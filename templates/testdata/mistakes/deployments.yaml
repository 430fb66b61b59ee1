nodes:
  misspelt: {run: x, environment: prodution}
  unlabelled: {run: x, release: v1}
  tested: {check: x, environment: staging}
  locked: {run: x, environment: staging, lock: db}
  legs: {run: x, matrix: {to: [staging, production]}, environment: "${{ matrix.to }}"}
  keyed: {run: x, environment: staging, secrets: LIVE}
  nested:
    environment: staging
    nodes:
      inner: {run: x, environment: staging}
  deploy: {run: x, environment: production}
  smoke: {needs: deploy, check: x, transitions: [{on: failure, to: back}]}
  back: {run: x, environment: production}
  building:
    environment: staging
    nodes:
      build: {run: x, artifacts: dist}
      upload: {needs: build, consumes: build, run: x}
  around:
    nodes:
      inner: {run: x, environment: staging}
  probe: {needs: around, check: x, transitions: [{on: failure, to: [undo, tell]}]}
  tell: {run: x, risk: low}
  undo: {run: x}
  excused:
    environment: staging
    nodes:
      plan: {run: x, artifacts: plan, risk: low}
      backup: {run: x, artifacts: dump}
      apply: {needs: [plan, backup], consumes: plan, run: x}
      smoke: {needs: apply, check: x, optional: true, transitions: [{on: failure, to: restore}]}
      restore: {consumes: backup, run: x}
