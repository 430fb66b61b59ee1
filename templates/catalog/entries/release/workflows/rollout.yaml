# The workflow release calls this for each environment. Its steps are one deployment, which holds the environment until they end.
description: Deploy a packaged release, verify it, and roll back if it is not healthy

nodes:
  deploy:
    capability: deploy
    with: {version: "${{ run.release }}"}
    transitions:
      - {on: failure, to: rollback}
  verify:
    needs: deploy
    capability: verify_deploy
    with: {version: "${{ run.release }}"}
    timeout: 5m
    retry: {max: 3, delay: 2s, backoff: 2}
    transitions:
      - {on: failure, to: rollback}
  rollback:
    capability: rollback
    with: {version: "${{ run.release }}"}
  rolled_back:
    needs: rollback
    end: failed
    message: ${{ run.release }} did not go live in ${{ run.environment }}, and has been rolled back.
