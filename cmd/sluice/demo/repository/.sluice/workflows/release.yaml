description: Check, package and deploy the shop

inputs:
  version: {default: 1.4.0, description: The version to release}
  target: {choices: [staging, production], default: staging, description: Production waits for an approval}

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
    transitions:
      - {when: inputs.target == "production", to: accept}
      - {to: deploy}
  accept:
    approval: Ship ${{ inputs.version }} to production?
    transitions:
      - {to: deploy}
  deploy:
    description: Unpack it on the site
    run: |
      mkdir -p "sites/$INPUT_TARGET"
      tar -xvf dist/shop.tar -C "sites/$INPUT_TARGET"
      sleep 0.8
      echo "Deployed $INPUT_VERSION to $INPUT_TARGET."
    lock: deploy
  smoke:
    needs: deploy
    workflow: smoke
    with: {site: "sites/${{ inputs.target }}"}

outputs:
  version: ${{ inputs.version }}
  bytes: ${{ nodes.package.outputs.bytes }}
