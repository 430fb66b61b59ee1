# A new tag starts it. By hand: sluice run release --ref v1.0.0
# The project file says how to package, deploy, verify and roll back: sluice catalog show release
description: Package and check a release once, deploy it to staging, and to production when a person approves
on:
  push: {tags: ["v*"]}
inputs:
  version: {default: "", description: "The version to release. Default: the tag, else the commit"}

nodes:
<%- (.Steps.Only "install").Nodes "" "" %>
  package:
<%- with .Steps.Only "install" %>
    needs: <% .IDs %>
<%- end %>
    capability: package
    with:
      version: &version '${{ find([inputs.version, run.tag], # != "") ?? run.commit[0:min(7, len(run.commit))] }}'
    artifacts: release-files
<%- .Steps.Checks.Nodes "package" "" %>
  staging:
    needs: <% .Steps.Checks.IDs %>
    environment: staging
    release: *version
    consumes: package
    workflow: rollout
  approve:
    needs: staging
    approval: Deploy this release to production?
    timeout: 3d
  production:
    needs: approve
    environment: production
    release: *version
    consumes: package
    workflow: rollout
