# Play with: sluice test release
x-given: &given
  mode: hybrid
  run: {tag: v1.0.0}
  decisions: {approve: approve}
cases:
  - name: a tag reaches staging by itself, and production after one approval
    <<: *given
    expect: {status: succeeded, requests: [approve], nodes: {production/verify: succeeded, production/rollback: not_reached}}
  - name: a slow start is waited for
    <<: *given
    steps: {production/verify: [failure, failure, success]}
    expect: {status: succeeded, attempts: {production/deploy: 1, production/verify: 3, production/rollback: 0}}
  - name: a failed deploy is rolled back
    <<: *given
    steps: {production/deploy: failure}
    expect: {status: failed, reason: rolled back, attempts: {production/verify: 0, production/rollback: 1}}
  - name: a release that is unhealthy in staging is rolled back, and goes no further
    <<: *given
    steps: {staging/verify: failure}
    decisions: {}
    expect: {status: failed, reason: rolled back, requests: [], nodes: {production: not_reached}}
  - name: a rollback that fails is not reported as done
    <<: *given
    steps: {production/deploy: failure, production/rollback: failure}
    expect: {status: failed, nodes: {production/rolled_back: not_reached}}
<%- range .Steps %>
  - name: after a failure of <% .ID %> nothing is deployed
    <<: *given
    steps: {<% .ID %>: failure}
    decisions: {}
    expect: {status: failed, requests: [], nodes: {staging: not_reached}}
<%- end %>
  - name: a rejected release stays in staging
    <<: *given
    decisions: {approve: reject}
    expect: {status: rejected, nodes: {production: not_reached}}
  - name: so does one that nobody answers for
    <<: *given
    decisions: {approve: expire}
    expect: {status: failed, nodes: {production: not_reached}}
