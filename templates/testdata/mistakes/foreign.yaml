on:
  workflow_dispatch: {}
  release: {}
  push: {tags: ["v*"], paths: src, cancel-in-progress: true}
  pull_request: {overlap: skip}
stages: [test]
container: node:22
go-version: "1.25"
nodes:
  github: {run: make, working-directory: web, strategy: {}, continue-on-error: true, timeout-minutes: 5}
  gitlab: {run: make, variables: {}, resource_group: db, interruptible: true}
  circleci: {run: make, docker: [], requires: [github], store_test_results: {}}
  buildkite: {run: make, steps: [], artifact_paths: dist}
  turborepo: {run: make, dependsOn: [github], inputs: [src]}
  task: {run: make, deps: [github], generates: [dist]}
