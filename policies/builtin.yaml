# The modes and the guardrails, in the language of project rules.

# The strictest matching mode rule decides, unless a project rule matches.
modes:
  - name: mode/low-risk
    when: step.risk == "low"
    then: allow
    reason: The step is low-risk.
  - name: mode/supervised
    when: step.risk != "low" && mode == "supervised"
    then: ask
    reason: In supervised mode, a step that can change things waits for a person.
  - name: mode/unsupervised
    when: step.risk != "low" && mode != "supervised"
    then: allow
    reason: The mode lets the step run unasked.
  - name: mode/delivery
    when: step.kind in ["merge", "pull_request"] && mode != "autonomous"
    then: ask
    reason: The change is about to be delivered.
  - name: mode/agent-work
    stage: after
    when: step.agent && mode == "supervised" && (len(change.files) > 0 || step.planned)
    then: ask
    reason: In supervised mode, a person reviews an agent's changes and plans.
  - name: mode/agent-doubt
    stage: after
    when: >-
      step.agent && mode != "autonomous" && (len(step.open_questions) > 0 || change.lines > 500
      || len(change.deleted_tests) > 0 || len(change.weakened_tests) > 0 || len(change.manifests) > 0)
    then: ask
    reason: The agent raised questions, changed over 500 lines, deleted or weakened a test, or changed a dependency manifest.

# Guardrails apply on top, and nothing loosens them.
guardrails:
  - name: guardrail/high-risk
    when: step.risk == "high" && !step.in_approved_deployment
    then: ask
    reason: The step is marked as high-risk.
  - name: guardrail/dangerous-command
    when: step.hazard != ""
    then: ask
    reason: The step runs a destructive or publishing command.
  - name: guardrail/secret
    when: len(step.sensitive_secrets) > 0
    then: ask
    reason: The step uses a secret that is not marked as routine.
  - name: guardrail/protected-path
    stage: after
    when: (step.agent || step.after_agent) && len(change.protected) > 0
    then: ask
    reason: An agent, or a step after one, changed a protected path.
  - name: guardrail/no-sandbox
    when: step.needs_sandbox && !step.sandboxed
    then: ask
    reason: The step would run without the sandbox that it has by default.
  - name: guardrail/open-network
    when: step.network_unlimited
    then: ask
    reason: This machine's sandbox cannot limit the step's network. sluice doctor says why.
  - name: guardrail/read-only
    stage: after
    when: step.read_only && !step.sandboxed && len(change.files) > 0
    then: deny
    reason: The agent changed files, and its role may only read.
  - name: guardrail/edited-after-review
    when: step.kind == "merge" && change.edited_after_review
    then: ask
    reason: The change was edited after it was reviewed or approved.
  - name: guardrail/unchecked-merge
    when: step.kind == "merge" && (len(checks.passed) == 0 || len(checks.unmet) > 0)
    then: deny
    reason: A merge needs a check that passed on this very tree, and every required check with it.
  - name: guardrail/draft-merge
    when: step.kind in ["merge", "pull_request"] && run.draft
    then: deny
    reason: A draft is tried, and delivers nothing.
  - name: guardrail/pull-request-delivery
    when: step.kind in ["merge", "pull_request"] && run.pull_request != 0
    then: deny
    reason: A pull request is tested, and its run delivers nothing.

# What change.protected, change.deleted_tests and change.manifests are made of. Tests are also read for change.weakened_tests.
paths:
  protected:
    - "**/.sluice"
    - "**/.github/{workflows,actions}"
    - "**/.{gitea,forgejo}/workflows"
    - "**/.{circleci,buildkite,woodpecker,ci,teamcity}"
    - "**/.{gitlab-ci,travis,drone,woodpecker,cirrus}.{yml,yaml}"
    - "**/{azure-pipelines,bitbucket-pipelines,cloudbuild,appveyor}.{yml,yaml}"
    - "**/.gitlab/ci"
    - "**/Jenkinsfile"
    - "**/.gitattributes"
  tests:
    - "**/{test,tests,spec,__tests__}/*"
    - "**/*{_test,_spec,.test,.spec}.*"
    - "**/test_*.py"
    - "**/{tests.py,*_tests.{py,rs},*_unittest.*,*.cy.{js,ts},*.bats}"
    - "**/*{Test,Tests}.{java,kt,groovy,cs,php,swift}"
    - "**/*{Tests,.Test}/**/*.{cs,swift}"
  manifests:
    - "**/go.{mod,sum,work}"
    - "**/{package.json,package-lock.json,yarn.lock,pnpm-lock.yaml,bun.lock,deno.json}"
    - "**/{pyproject.toml,setup.py,setup.cfg,requirements*.txt,Pipfile,Pipfile.lock,poetry.lock,uv.lock}"
    - "**/Cargo.{toml,lock}"
    - "**/{Gemfile,Gemfile.lock,*.gemspec,composer.json,composer.lock,mix.exs,mix.lock}"
    - "**/{pom.xml,build.gradle,build.gradle.kts,*.csproj,Package.swift,pubspec.yaml}"
