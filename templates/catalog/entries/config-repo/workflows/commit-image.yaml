# The workflow config-repo calls this for each environment.
description: Commit a published image's digest, wait for the cluster, and commit the previous one if it does not become healthy

nodes:
  commit:
    capability: commit_image
  sync:
    needs: commit
    capability: await_sync
    timeout: 10m
    transitions:
      - {on: failure, to: restore}
  restore:
    capability: commit_image
    with: {image: "${{ nodes.commit.outputs.previous }}"}
  restored:
    needs: restore
    end: failed
    message: ${{ run.release }} did not become healthy in ${{ run.environment }}, and the previous image has been committed again.
