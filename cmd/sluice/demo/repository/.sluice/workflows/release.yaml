description: Check, package and deploy the shop

inputs:
  version: {default: 1.4.0, description: The version to release}
  target: {choices: [staging, production], default: staging, description: How far it goes. Production waits for an approval}

nodes:
  lint:
    description: Parse every script
    check: |
      for script in bin/*.sh; do
        sh -n "$script"
        printf '\033[32mok\033[0m  %s\n' "$script"
        sleep 0.25
      done
  test:
    description: Run each suite
    for_each: [single, dozen, unknown]
    check: sh bin/test.sh "$SLUICE_ITEM"
  package:
    description: Build the archive
    needs: [lint, test]
    run: |
      mkdir -p dist
      tar -cvf "dist/shop.tar" bin/total.sh data
      echo "$INPUT_VERSION" > dist/VERSION
      echo "bytes=$(wc -c < dist/shop.tar)" >> "$SLUICE_OUTPUT"
      sleep 0.8
    outputs: {bytes: number}
    artifacts: dist
    idempotent: true
  staging:
    needs: package
    environment: staging
    release: ${{ inputs.version }}
    consumes: package
    workflow: rollout
    transitions:
      - {when: inputs.target == "production" || run.redeploy != "", to: accept}
  accept:
    approval: Ship ${{ inputs.version }} to production?
    outputs: {shops: [one, all]}
  production:
    needs: accept
    environment: production
    release: ${{ inputs.version }}
    consumes: package
    workflow: rollout
    with: {shops: "${{ nodes.accept.outputs.shops }}"}

outputs:
  version: ${{ inputs.version }}
  bytes: ${{ nodes.package.outputs.bytes }}
