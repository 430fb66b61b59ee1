description: Deploy the packaged shop, test it, and put the last one back if that fails

inputs:
  shops: {default: all, description: Which shops get the release}

nodes:
  deploy:
    description: Unpack it on the site
    run: |
      site="$BAKERY_SITES/$SLUICE_ENVIRONMENT"
      mkdir -p "$site"
      tar -cf "$site.before.tar" -C "$site" .
      tar -xvf dist/shop.tar -C "$site"
      sleep 0.8
      echo "Deployed $SLUICE_RELEASE to $SLUICE_ENVIRONMENT, for $INPUT_SHOPS of the shops."
      echo "site=$site" >> "$SLUICE_OUTPUT"
    outputs: {site: string}
  smoke:
    needs: deploy
    workflow: smoke
    with: {site: "${{ nodes.deploy.outputs.site }}"}
    transitions:
      - {on: failure, to: restore}
  restore:
    description: Put the last release back
    run: |
      site="$BAKERY_SITES/$SLUICE_ENVIRONMENT"
      rm -f "$site"/*/*
      tar -xvf "$site.before.tar" -C "$site"
      echo "$SLUICE_ENVIRONMENT has ${SLUICE_PREVIOUS_RELEASE:-nothing} again."
