# A new tag starts it. The project file names the configuration repository: sluice catalog show config-repo
description: Publish an image once, and promote it by committing its digest to a configuration repository
on:
  push: {tags: ["v*"]}

nodes:
<%- .Steps.Nodes "" "" %>
  image:
    needs: <% .Steps.IDs %>
    capability: publish_image
    # The digest is an artifact, so it is part of the release, and a rollback commits the old one again.
    artifacts: image-reference
  staging:
    needs: image
    environment: staging
    consumes: image
    workflow: commit-image
  approve:
    needs: staging
    approval: Promote this image to production?
    timeout: 3d
  production:
    needs: approve
    environment: production
    consumes: image
    workflow: commit-image
