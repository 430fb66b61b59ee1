# Play with: sluice test config-repo
x-given: &given
  mode: hybrid
  run: {tag: v1.0.0}
  decisions: {approve: approve}
cases:
  - name: a tag reaches staging by itself, and production after one approval
    <<: *given
    expect: {status: succeeded, requests: [approve], attempts: {image: 1, staging/commit: 1, production/commit: 1}}
  - name: an image that does not become healthy is replaced by the one before it
    <<: *given
    steps:
      production/commit: {outputs: {previous: "shop:0.9"}}
      production/sync: failure
    expect: {status: failed, reason: previous image, attempts: {production/restore: 1}}
  - name: a rejected image stays in staging
    <<: *given
    decisions: {approve: reject}
    expect: {status: rejected, nodes: {production: not_reached}}
