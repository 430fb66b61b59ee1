keywords: deploy, ship, publish or roll out a version to production or staging; go live; get a build out to users; cut a release with sign-off and rollback
environments:
  staging: "{}"
  production: "{after: staging}"
capabilities:
  package: |
    description: Builds what is shipped, into the folder release-files.
    inputs: {version: {type: string}}
    idempotent: true
    run: ./scripts/package "$INPUT_VERSION" release-files
  deploy: |
    description: Puts release-files live in $SLUICE_ENVIRONMENT.
    inputs: {version: {type: string}}
    run: ./scripts/deploy "$SLUICE_ENVIRONMENT" "$INPUT_VERSION" release-files
  verify_deploy: |
    description: Fails unless this version is live and healthy.
    inputs: {version: {type: string}}
    observes: true
    run: ./scripts/verify-deploy "$SLUICE_ENVIRONMENT" "$INPUT_VERSION"
  rollback: |
    description: Puts back what was live before this version.
    inputs: {version: {type: string}}
    run: ./scripts/rollback "$SLUICE_ENVIRONMENT" "$SLUICE_PREVIOUS_RELEASE"
next:
  - {run: git add .sluice && git commit, why: only committed work can deploy}
  - {run: sluice validate, why: it proves that no path reaches production without a check and an approval}
  - {run: sluice run release --dry-run, why: see what would run}
  - {run: sluice environments, why: see what is deployed where}
