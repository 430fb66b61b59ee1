keywords: GitOps with Argo CD or Flux; commit an image digest to a configuration repository; update Kubernetes manifests; container image promotion
programs: git
environments:
  staging: "{}"
  production: "{after: staging}"
capabilities:
  publish_image: |
    description: Builds and pushes the image, and writes its NAME@sha256:DIGEST to the file image-reference.
    run: ./scripts/publish-image image-reference
  commit_image: |
    description: Commits an image to the environment's manifests in the configuration repository.
    inputs: {image: {default: "", description: "Default: the release's own"}}
    outputs: {previous: string}
    # For an https address, add secrets: [CONFIG_TOKEN], and store a token that may push.
    run: sh .sluice/scripts/commit-image.sh git@example.com:team/config.git "apps/shop/$SLUICE_ENVIRONMENT"
  await_sync: |
    description: Fails unless the cluster has taken the commit up, and is healthy.
    observes: true
    run: argocd app wait "shop-$SLUICE_ENVIRONMENT" --sync --health
next:
  - {run: git add .sluice && git commit, why: only committed work can deploy}
  - {run: sluice run config-repo --dry-run, why: see what would run}
  - {run: sluice environments, why: see what is deployed where}
