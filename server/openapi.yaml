openapi: 3.0.3
info:
  title: Sluice
  version: "1"
  description: |
    Every operation needs a token or a session cookie, unless it is marked `security: []`.
    `x-role` is the least role that may call it, in the project that its path leads to. Where the path leads to
    none, the role is needed in some project, or with `x-everywhere` in all; lists then hold only what that role covers.
    A token that was made for MCP is taken only where `x-for-agents` is set.
    What a caller may not see is not found. Every error has the shape `Error`.
    A number of 0 in a query stands for the default. A list with a `next` cursor goes on when that is passed as `cursor`.
    The id of a run or request may be shortened.
    Every operation that changes something takes the header `Idempotency-Key`. Sent again with the same credential within a day,
    it gets its first answer and has no second effect. An operation with `x-repeatable` needs no stored answer: either it is safe
    to repeat, or it stores the key with the run or goal that it creates, and then also takes it as `key` in its body if it has one.
security: [{token: []}, {session: []}]

paths:
  /healthz:
    get:
      operationId: getHealth
      summary: Says whether the server can reach its database and takes work.
      security: []
      responses:
        "200": {description: It can., content: {application/json: {schema: {$ref: "#/components/schemas/Health"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /metrics:
    get:
      operationId: getMetrics
      summary: Returns Prometheus metrics.
      x-role: viewer
      x-everywhere: true
      responses:
        "200": {description: The text format., content: {text/plain: {schema: {type: string}}}}
        default: {$ref: "#/components/responses/Problem"}
  /mcp:
    post:
      operationId: callMCP
      summary: Speaks the Model Context Protocol, over streamable HTTP and without sessions. Each tool takes its own role.
      x-role: viewer
      x-repeatable: true
      x-for-agents: true
      requestBody: {required: true, description: JSON-RPC., content: {"*/*": {schema: {type: string, format: binary}}}}
      responses:
        default: {description: As the protocol has it.}
  /api/v1/openapi.json:
    get:
      operationId: getDescription
      summary: Returns this description.
      security: []
      responses:
        "200": {description: The description., content: {application/json: {schema: {type: object}}}}
        default: {$ref: "#/components/responses/Problem"}

  /api/v1/session:
    get:
      operationId: getSession
      summary: Says who the caller is, if anyone, and how one can sign in.
      security: []
      responses:
        "200": {description: The session., content: {application/json: {schema: {$ref: "#/components/schemas/Session"}}}}
        default: {$ref: "#/components/responses/Problem"}
    post:
      operationId: signIn
      summary: Trades a token for a session cookie, which ends when the token does.
      security: []
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/SignIn"}}}}
      responses:
        "204": {description: The cookie is set.}
        default: {$ref: "#/components/responses/Problem"}
    delete:
      operationId: signOut
      summary: Ends the session of the cookie, if there is one.
      security: []
      responses:
        "204": {description: The cookie is cleared.}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/session/link:
    get:
      operationId: followLink
      summary: Trades a one-time link for a session cookie.
      security: []
      parameters: [{name: code, in: query, required: true, schema: {type: string}}]
      responses:
        "303": {$ref: "#/components/responses/Onward"}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/session/oidc:
    get:
      operationId: beginOIDC
      summary: Sends the browser to the OpenID Connect provider.
      security: []
      parameters: [{name: next, in: query, description: The page to come back to., schema: {type: string}}]
      responses:
        "303": {$ref: "#/components/responses/Onward"}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/session/oidc/callback:
    get:
      operationId: finishOIDC
      summary: Takes the provider's answer, and sets a session cookie.
      security: []
      x-any-query: true
      parameters:
        - {name: code, in: query, schema: {type: string}}
        - {name: state, in: query, schema: {type: string}}
      responses:
        "303": {$ref: "#/components/responses/Onward"}
        default: {$ref: "#/components/responses/Problem"}

  /api/v1/tokens:
    get:
      operationId: listTokens
      summary: Lists the tokens that are in force, newest first.
      x-role: admin
      responses:
        "200": {description: The tokens., content: {application/json: {schema: {type: array, items: {$ref: "#/components/schemas/Token"}}}}}
        default: {$ref: "#/components/responses/Problem"}
    post:
      operationId: createToken
      summary: Makes a token for projects in which the caller is an admin.
      x-role: admin
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/NewToken"}}}}
      responses:
        "201": {description: "The token, with its secret, which is never shown again.", content: {application/json: {schema: {$ref: "#/components/schemas/Token"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/tokens/{token}:
    delete:
      operationId: revokeToken
      summary: Revokes a token, and the sessions made from it.
      x-role: admin
      parameters: [{name: token, in: path, required: true, description: Its id or name., schema: {type: string}}]
      responses:
        "200": {description: The token that was revoked., content: {application/json: {schema: {$ref: "#/components/schemas/Token"}}}}
        default: {$ref: "#/components/responses/Problem"}

  /api/v1/projects:
    get:
      operationId: listProjects
      summary: Lists the registered projects, by name.
      x-role: viewer
      responses:
        "200": {description: The projects., content: {application/json: {schema: {type: array, items: {$ref: "#/components/schemas/Project"}}}}}
        default: {$ref: "#/components/responses/Problem"}
    post:
      operationId: addProject
      summary: Registers a remote, which it fetches first, or a repository on the server's machine.
      x-role: admin
      x-everywhere: true
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/NewProject"}}}}
      responses:
        "201": {description: The project., content: {application/json: {schema: {$ref: "#/components/schemas/Project"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/projects/{project}:
    parameters: [{$ref: "#/components/parameters/projectName"}]
    patch:
      operationId: changeProject
      summary: Tracks another branch.
      x-role: admin
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/ProjectChange"}}}}
      responses:
        "200": {description: The project., content: {application/json: {schema: {$ref: "#/components/schemas/Project"}}}}
        default: {$ref: "#/components/responses/Problem"}
    delete:
      operationId: removeProject
      summary: Stops a project's open work, stops serving it, and revokes its tokens. Its repository and its history stay.
      x-role: admin
      responses:
        "204": {description: It is removed.}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/projects/{project}/host-access:
    parameters: [{$ref: "#/components/parameters/projectName"}]
    put:
      operationId: setHostAccess
      summary: Grants or withdraws host access. That holds for every step that starts later, also in unfinished runs.
      x-role: admin
      x-everywhere: true
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/HostAccess"}}}}
      responses:
        "200": {description: The project., content: {application/json: {schema: {$ref: "#/components/schemas/Project"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/projects/{project}/folder:
    parameters: [{$ref: "#/components/parameters/projectName"}]
    put:
      operationId: moveProject
      summary: Says that a local project is now in another folder, which gets its runs, secrets and host access. No file is moved.
      x-role: admin
      x-everywhere: true
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/ProjectFolder"}}}}
      responses:
        "200": {description: Where the project is now., content: {application/json: {schema: {$ref: "#/components/schemas/MovedProject"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/projects/{project}/open-work:
    parameters: [{$ref: "#/components/parameters/projectName"}]
    get:
      operationId: getOpenWork
      summary: Lists the runs and goals that removing a project would stop.
      x-role: viewer
      responses:
        "200": {description: What is open., content: {application/json: {schema: {$ref: "#/components/schemas/OpenWork"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/projects/{project}/fetch:
    parameters: [{$ref: "#/components/parameters/projectName"}]
    post:
      operationId: fetchProject
      summary: Fetches a remote project now.
      x-role: operator
      x-repeatable: true
      responses:
        "200": {description: The project., content: {application/json: {schema: {$ref: "#/components/schemas/Project"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/projects/{project}/credential:
    parameters: [{$ref: "#/components/parameters/projectName"}]
    put:
      operationId: setCredential
      summary: Replaces the key or token of a remote project, if the remote takes it.
      x-role: admin
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/SecretValue"}}}}
      responses:
        "200": {description: The project., content: {application/json: {schema: {$ref: "#/components/schemas/Project"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/projects/{project}/push-secret:
    parameters: [{$ref: "#/components/parameters/projectName"}]
    post:
      operationId: createPushSecret
      summary: Makes the secret of a remote project's push webhook, in place of any earlier one. It is never shown again.
      x-role: admin
      responses:
        "201": {description: The secret., content: {application/json: {schema: {$ref: "#/components/schemas/SecretValue"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/projects/{project}/push:
    parameters: [{$ref: "#/components/parameters/projectName"}]
    post:
      operationId: receivePush
      summary: Has a remote project fetched at once. The delivery's signature stands in for a token.
      security: []
      requestBody: {$ref: "#/components/requestBodies/Delivery"}
      responses:
        "202": {description: It is being fetched.}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/projects/{project}/flaky-tests:
    parameters: [{$ref: "#/components/parameters/projectName"}]
    get:
      operationId: listFlakyTests
      summary: Lists the tests that both passed and failed on the same content.
      x-role: viewer
      responses:
        "200": {description: "The tests, the one that failed last first.", content: {application/json: {schema: {type: array, items: {$ref: "#/components/schemas/FlakyTest"}}}}}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/projects/{project}/triggers:
    parameters: [{$ref: "#/components/parameters/projectName"}]
    get:
      operationId: listTriggers
      summary: Lists each on.push and on.webhook in force, with what became of the last pushes and deliveries.
      x-role: viewer
      responses:
        "200": {description: The triggers., content: {application/json: {schema: {type: array, items: {$ref: "#/components/schemas/Trigger"}}}}}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/projects/{project}/workflows/{workflow}/webhook:
    parameters: [{$ref: "#/components/parameters/projectName"}, {$ref: "#/components/parameters/workflowName"}]
    post:
      operationId: receiveWebhook
      summary: Starts a run for a delivery, once. Its signature stands in for a token.
      security: []
      requestBody: {$ref: "#/components/requestBodies/Delivery"}
      responses:
        "200": {description: "The run of an earlier try, or none if the workflow passes the delivery over.", content: {application/json: {schema: {$ref: "#/components/schemas/Receipt"}}}}
        "201": {description: The new run., content: {application/json: {schema: {$ref: "#/components/schemas/Receipt"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/projects/{project}/workflows:
    parameters: [{$ref: "#/components/parameters/projectName"}]
    get:
      operationId: listWorkflows
      summary: Lists the workflows at the tip of the tracked branch, by name, without graph or source.
      x-role: viewer
      responses:
        "200": {description: The workflows., content: {application/json: {schema: {type: array, items: {$ref: "#/components/schemas/Workflow"}}}}}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/projects/{project}/workflows/{workflow}:
    parameters: [{$ref: "#/components/parameters/projectName"}, {$ref: "#/components/parameters/workflowName"}]
    get:
      operationId: getWorkflow
      summary: Returns a workflow with its source and, if it is valid, its graph.
      x-role: viewer
      responses:
        "200": {description: The workflow., content: {application/json: {schema: {$ref: "#/components/schemas/Workflow"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/projects/{project}/workflows/{workflow}/badge.svg:
    parameters: [{$ref: "#/components/parameters/projectName"}, {$ref: "#/components/parameters/workflowName"}]
    get:
      operationId: getBadge
      summary: Draws how the workflow's newest run on the tracked branch ended. It takes the role viewer, unless the project has public_badges.
      security: []
      x-any-query: true
      responses:
        "200": {description: The badge., content: {image/svg+xml: {}}}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/projects/{project}/workflows/{workflow}/runs:
    parameters: [{$ref: "#/components/parameters/projectName"}, {$ref: "#/components/parameters/workflowName"}]
    post:
      operationId: startRun
      summary: Starts a run of the workflow at the tip of the tracked branch.
      x-role: operator
      x-repeatable: true
      parameters: [{name: Idempotency-Key, in: header, description: The same as key in the body., schema: {type: string}}]
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/NewRun"}}}}
      responses:
        "200": {description: The earlier run with the same key., content: {application/json: {schema: {$ref: "#/components/schemas/RunSummary"}}}}
        "201": {description: The new run., content: {application/json: {schema: {$ref: "#/components/schemas/RunSummary"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/projects/{project}/workflows/{workflow}/dry-run:
    parameters: [{$ref: "#/components/parameters/projectName"}, {$ref: "#/components/parameters/workflowName"}]
    post:
      operationId: dryRun
      summary: Says what a run would do and where it would ask, if every step succeeded. Nothing is stored or run.
      x-role: operator
      x-repeatable: true
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/NewRun"}}}}
      responses:
        "200": {description: The steps., content: {application/json: {schema: {$ref: "#/components/schemas/DryRun"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/projects/{project}/explanation:
    parameters: [{$ref: "#/components/parameters/projectName"}]
    get:
      operationId: explainPolicy
      summary: Says which rule decides for each node and mode, at the tip of the tracked branch.
      x-role: viewer
      parameters:
        - {name: workflow, in: query, description: "Default: all.", schema: {type: array, items: {type: string}}}
        - {name: at, in: query, description: "Default: any time.", schema: {type: string, format: date-time}}
      responses:
        "200": {description: One for each workflow., content: {application/json: {schema: {type: array, items: {$ref: "#/components/schemas/Explanation"}}}}}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/projects/{project}/backtest:
    parameters: [{$ref: "#/components/parameters/projectName"}]
    post:
      operationId: backtest
      summary: Judges the steps of the latest runs again, under other rules. Nothing is stored.
      x-role: operator
      x-repeatable: true
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/Trial"}}}}
      responses:
        "200": {description: The verdicts that would change., content: {application/json: {schema: {$ref: "#/components/schemas/Backtest"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/projects/{project}/validation:
    parameters: [{$ref: "#/components/parameters/projectName"}]
    get:
      operationId: validateProject
      summary: Checks the files at the tip of the tracked branch.
      x-role: viewer
      parameters: [{name: workflow, in: query, description: "Default: all.", schema: {type: array, items: {type: string}}}]
      responses:
        "200": {description: The result., content: {application/json: {schema: {$ref: "#/components/schemas/Validation"}}}}
        default: {$ref: "#/components/responses/Problem"}

  /api/v1/workers:
    get:
      operationId: listWorkers
      summary: Lists the servers and workers, and the runs that wait for one.
      x-role: viewer
      responses:
        "200": {description: The machines., content: {application/json: {schema: {$ref: "#/components/schemas/Workers"}}}}
        default: {$ref: "#/components/responses/Problem"}

  /api/v1/timetable:
    get:
      operationId: previewSchedule
      summary: Says in words when an expression fires, with its next five times.
      x-role: viewer
      parameters:
        - {name: cron, in: query, required: true, schema: {type: string}}
        - {name: timezone, in: query, description: "Default: UTC.", schema: {type: string}}
      responses:
        "200": {description: The timetable., content: {application/json: {schema: {$ref: "#/components/schemas/Timetable"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/projects/{project}/schedules:
    parameters: [{$ref: "#/components/parameters/projectName"}]
    get:
      operationId: listSchedules
      summary: Lists the schedules in force, with their next times and what became of their last ticks.
      x-role: viewer
      responses:
        "200": {description: The schedules., content: {application/json: {schema: {type: array, items: {$ref: "#/components/schemas/Schedule"}}}}}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/projects/{project}/workflows/{workflow}/schedules/{schedule}/pause:
    parameters: [{$ref: "#/components/parameters/projectName"}, {$ref: "#/components/parameters/workflowName"}, {$ref: "#/components/parameters/scheduleId"}]
    post:
      operationId: pauseSchedule
      summary: Pauses a schedule. Its runs are left alone.
      x-role: operator
      responses:
        "204": {description: It is paused.}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/projects/{project}/workflows/{workflow}/schedules/{schedule}/resume:
    parameters: [{$ref: "#/components/parameters/projectName"}, {$ref: "#/components/parameters/workflowName"}, {$ref: "#/components/parameters/scheduleId"}]
    post:
      operationId: resumeSchedule
      summary: Ends a schedule's pause. What fell within it is not caught up.
      x-role: operator
      responses:
        "204": {description: It is in force.}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/projects/{project}/workflows/{workflow}/schedules/{schedule}/runs:
    parameters: [{$ref: "#/components/parameters/projectName"}, {$ref: "#/components/parameters/workflowName"}, {$ref: "#/components/parameters/scheduleId"}]
    post:
      operationId: runSchedule
      summary: Starts a run with a schedule's inputs now, whatever its overlap and even if it is paused.
      x-role: operator
      x-repeatable: true
      responses:
        "201": {description: The run., content: {application/json: {schema: {$ref: "#/components/schemas/RunSummary"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/projects/{project}/environments:
    parameters: [{$ref: "#/components/parameters/projectName"}]
    get:
      operationId: listEnvironments
      summary: Says which release each environment has, since when, and who approved it.
      x-role: viewer
      responses:
        "200": {description: "The environments, in the order of the project file.", content: {application/json: {schema: {type: array, items: {$ref: "#/components/schemas/Environment"}}}}}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/projects/{project}/environments/{environment}/deployments:
    parameters: [{$ref: "#/components/parameters/projectName"}, {$ref: "#/components/parameters/environmentName"}]
    get:
      operationId: listDeployments
      summary: Lists an environment's deployments, newest first.
      x-role: viewer
      parameters:
        - {name: cursor, in: query, schema: {type: string}}
        - {name: limit, in: query, description: "Default: 20.", schema: {type: integer, minimum: 0, maximum: 200}}
      responses:
        "200": {description: A page., content: {application/json: {schema: {$ref: "#/components/schemas/DeploymentPage"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/projects/{project}/environments/{environment}/diff:
    parameters: [{$ref: "#/components/parameters/projectName"}, {$ref: "#/components/parameters/environmentName"}]
    get:
      operationId: diffEnvironment
      summary: Lists the commits that lie between two environments.
      x-role: viewer
      parameters:
        - {name: other, in: query, description: "Default: the environment before this one, or else the tracked branch.", schema: {type: string}}
      responses:
        "200": {description: What only each side has., content: {application/json: {schema: {$ref: "#/components/schemas/EnvironmentDiff"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/projects/{project}/environments/{environment}/metrics:
    parameters: [{$ref: "#/components/parameters/projectName"}, {$ref: "#/components/parameters/environmentName"}]
    get:
      operationId: getDeliveryMetrics
      summary: Returns an environment's deployment frequency, lead time, failure rate and time to restore.
      x-role: viewer
      parameters:
        - {name: days, in: query, description: "Default: 30.", schema: {type: integer, minimum: 0, maximum: 366}}
      responses:
        "200": {description: The figures of the period and of each day., content: {application/json: {schema: {$ref: "#/components/schemas/DeliveryMetrics"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/projects/{project}/environments/{environment}/promotions:
    parameters: [{$ref: "#/components/parameters/projectName"}, {$ref: "#/components/parameters/environmentName"}]
    post:
      operationId: promote
      summary: Starts a run that deploys the release of another environment to this one, with no rebuild.
      x-role: operator
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/Promotion"}}}}
      responses:
        "201": {description: The run., content: {application/json: {schema: {$ref: "#/components/schemas/RunSummary"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/projects/{project}/environments/{environment}/rollbacks:
    parameters: [{$ref: "#/components/parameters/projectName"}, {$ref: "#/components/parameters/environmentName"}]
    post:
      operationId: rollBack
      summary: Starts a run that deploys an earlier release again, with no rebuild. The environment is then held.
      x-role: operator
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/Rollback"}}}}
      responses:
        "201": {description: The run., content: {application/json: {schema: {$ref: "#/components/schemas/RunSummary"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/projects/{project}/environments/{environment}/hold:
    parameters: [{$ref: "#/components/parameters/projectName"}, {$ref: "#/components/parameters/environmentName"}]
    delete:
      operationId: liftHold
      summary: Lifts the hold that a rollback has put on an environment. If that has approvers, it takes one of them.
      x-role: operator
      parameters:
        - {name: expect, in: query, description: The deployment of the rollback that must still hold it., schema: {type: string}}
      responses:
        "200": {description: The environment., content: {application/json: {schema: {$ref: "#/components/schemas/Environment"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/projects/{project}/workflows/{workflow}/schedules/{schedule}/backfill:
    parameters: [{$ref: "#/components/parameters/projectName"}, {$ref: "#/components/parameters/workflowName"}, {$ref: "#/components/parameters/scheduleId"}]
    get:
      operationId: getBackfill
      summary: Says what has become of each tick of a schedule within a range, which is written as in Range. It starts nothing.
      x-role: viewer
      parameters: [{name: from, in: query, required: true, schema: {type: string}}, {name: to, in: query, required: true, schema: {type: string}}]
      responses:
        "200": {description: The ticks., content: {application/json: {schema: {$ref: "#/components/schemas/Backfill"}}}}
        default: {$ref: "#/components/responses/Problem"}
    post:
      operationId: backfillSchedule
      summary: Queues a run for each tick within a range that has had none. The range may have 1,000 ticks.
      x-role: operator
      x-repeatable: true
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/Range"}}}}
      responses:
        "200": {description: The ticks., content: {application/json: {schema: {$ref: "#/components/schemas/Backfill"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/projects/{project}/queue:
    parameters: [{$ref: "#/components/parameters/projectName"}]
    get:
      operationId: listQueue
      summary: Lists the changes that wait to be merged, by branch and in order.
      x-role: viewer
      responses:
        "200": {description: The changes., content: {application/json: {schema: {type: array, items: {$ref: "#/components/schemas/QueuedMerge"}}}}}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/projects/{project}/doctor:
    parameters: [{$ref: "#/components/parameters/projectName"}]
    get:
      operationId: getDoctor
      summary: Probes the sandbox and the runtime of each role on the server, and says what the project has spent.
      x-role: operator
      responses:
        "200": {description: The findings., content: {application/json: {schema: {$ref: "#/components/schemas/Doctor"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/projects/{project}/secrets:
    parameters: [{$ref: "#/components/parameters/projectName"}]
    get:
      operationId: listSecrets
      summary: Lists a project's secrets. No operation returns a value.
      x-role: editor
      responses:
        "200": {description: The secrets., content: {application/json: {schema: {type: array, items: {$ref: "#/components/schemas/Secret"}}}}}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/projects/{project}/secrets/{secret}:
    parameters: [{$ref: "#/components/parameters/projectName"}, {name: secret, in: path, required: true, schema: {type: string}}]
    put:
      operationId: setSecret
      summary: Stores a secret, in place of any with its name.
      x-role: admin
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/SecretValue"}}}}
      responses:
        "204": {description: It is stored.}
        default: {$ref: "#/components/responses/Problem"}
    delete:
      operationId: removeSecret
      summary: Forgets a stored secret.
      x-role: admin
      responses:
        "204": {description: It is gone.}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/projects/{project}/gc:
    parameters: [{$ref: "#/components/parameters/projectName"}]
    post:
      operationId: collect
      summary: Removes the workspaces of a project's finished runs. Their files stay reachable by a ref.
      x-role: admin
      x-repeatable: true
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/Sweep"}}}}
      responses:
        "200": {description: What was removed., content: {application/json: {schema: {type: array, items: {$ref: "#/components/schemas/Reclaimed"}}}}}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/projects/{project}/channels:
    parameters: [{$ref: "#/components/parameters/projectName"}]
    get:
      operationId: listChannels
      summary: Lists the channels under notify, each with its backlog and its last error.
      x-role: viewer
      responses:
        "200": {description: The channels., content: {application/json: {schema: {$ref: "#/components/schemas/Channels"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/projects/{project}/channels/{channel}/test:
    parameters: [{$ref: "#/components/parameters/projectName"}, {name: channel, in: path, required: true, schema: {type: string}}]
    post:
      operationId: testChannel
      summary: Sends a test message, ahead of any backlog. It is refused, with the cause, if that does not arrive.
      x-role: operator
      responses:
        "204": {description: The service took it.}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/callbacks/{callback}:
    parameters: [{name: callback, in: path, required: true, schema: {type: string}}]
    post:
      operationId: receiveCallback
      summary: Ends a wait for a callback, once. The address, which a step reads as callbacks.NODE, stands in for a token.
      security: []
      x-any-query: true
      requestBody: {description: "A JSON object with the node's outputs, of at most 64 KB. A node without outputs ignores it.", content: {"*/*": {schema: {type: string, format: binary}}}}
      responses:
        "204": {description: It is stored. The address is used up.}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/chat/{service}:
    parameters: [{name: service, in: path, required: true, schema: {type: string, enum: [slack, discord]}}]
    post:
      operationId: receiveClick
      summary: Takes a click on a message's button, in the service's own format. Its signature stands in for a token.
      security: []
      responses:
        "200": {description: "What the service expects: nothing for Slack, and an interaction response for Discord."}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/schemas/{kind}:
    parameters: [{name: kind, in: path, required: true, schema: {$ref: "#/components/schemas/FileKind"}}]
    get:
      operationId: getSchema
      summary: Returns the JSON Schema of a kind of file.
      x-role: viewer
      responses:
        "200": {description: The schema., content: {application/json: {schema: {type: object}}}}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/projects/{project}/files:
    parameters: [{$ref: "#/components/parameters/projectName"}]
    get:
      operationId: listFiles
      summary: Lists the workflows, policies and project file at the tip, and those that exist only as drafts.
      x-role: viewer
      responses:
        "200": {description: The files., content: {application/json: {schema: {type: array, items: {$ref: "#/components/schemas/File"}}}}}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/projects/{project}/gallery:
    parameters: [{$ref: "#/components/parameters/projectName"}]
    get:
      operationId: getGallery
      summary: Lists the project's workflows, and those that it could install from the built-in catalog and its own catalogs.
      x-role: viewer
      parameters:
        - {name: task, in: query, description: "Keeps those that fit these words, best first.", schema: {type: string}}
      responses:
        "200": {description: The workflows., content: {application/json: {schema: {$ref: "#/components/schemas/Gallery"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/projects/{project}/history:
    parameters: [{$ref: "#/components/parameters/projectName"}]
    get:
      operationId: listVersions
      summary: Lists the last 100 commits of the tracked branch that changed a file, newest first.
      x-role: viewer
      parameters:
        - {$ref: "#/components/parameters/filePath"}
      responses:
        "200": {description: The versions., content: {application/json: {schema: {type: array, items: {$ref: "#/components/schemas/Version"}}}}}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/projects/{project}/history/change:
    parameters: [{$ref: "#/components/parameters/projectName"}]
    get:
      operationId: getVersionChange
      summary: Returns what one of those commits did to the file.
      x-role: viewer
      parameters:
        - {$ref: "#/components/parameters/filePath"}
        - {name: commit, in: query, required: true, schema: {type: string}}
      responses:
        "200": {description: The change., content: {application/json: {schema: {$ref: "#/components/schemas/Change"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/projects/{project}/draft/socket:
    parameters: [{$ref: "#/components/parameters/projectName"}]
    get:
      operationId: editDraft
      summary: Opens a websocket on the one draft of a file, which need not exist yet.
      description: |
        The client sends `EditorCommand`s and gets `EditorMessage`s. The first has the text, and one comes at least every ten seconds.
        Operations are applied in the order that they arrive, and stored before they are confirmed. Close code 4401 says that access has ended.
      x-role: editor
      parameters:
        - {$ref: "#/components/parameters/filePath"}
        - {name: client, in: query, required: true, description: "A random name for the tab, under which its undo history is kept.", schema: {type: string}}
      responses:
        "101": {description: The socket is open.}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/projects/{project}/draft/names:
    parameters: [{$ref: "#/components/parameters/projectName"}]
    get:
      operationId: listNames
      summary: Lists the names that an expression in a draft can go on with.
      x-role: editor
      parameters:
        - {$ref: "#/components/parameters/filePath"}
        - {name: node, in: query, description: "The node that the expression is in, as group/node within a group.", schema: {type: string}}
        - {name: key, in: query, description: "The key of that node which it is under, such as if, env or transitions.", schema: {type: string}}
        - {name: after, in: query, description: "The names so far, as nodes and build for nodes.build.", schema: {type: array, items: {type: string}}}
      responses:
        "200": {description: The names., content: {application/json: {schema: {type: array, items: {$ref: "#/components/schemas/Name"}}}}}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/projects/{project}/draft/verdicts:
    parameters: [{$ref: "#/components/parameters/projectName"}]
    get:
      operationId: listVerdicts
      summary: Says by node what the committed policies would decide before it runs.
      x-role: editor
      parameters:
        - {$ref: "#/components/parameters/filePath"}
        - {name: mode, in: query, description: "The mode of the workflow. Default: its own.", schema: {$ref: "#/components/schemas/Mode"}}
      responses:
        "200": {description: The verdicts., content: {application/json: {schema: {type: object, additionalProperties: {$ref: "#/components/schemas/Forecast"}}}}}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/projects/{project}/draft/preview:
    parameters: [{$ref: "#/components/parameters/projectName"}]
    post:
      operationId: previewCommit
      summary: Fetches the remote, merges what the branch has gained into the draft if it can, and says what a commit would do.
      x-role: editor
      x-repeatable: true
      parameters:
        - {$ref: "#/components/parameters/filePath"}
      responses:
        "200": {description: The preview., content: {application/json: {schema: {$ref: "#/components/schemas/Preview"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/projects/{project}/draft/commit:
    parameters: [{$ref: "#/components/parameters/projectName"}]
    post:
      operationId: commitDraft
      summary: Commits a draft as the caller's person, and pushes it. Policies and the project file take an admin on the tracked branch.
      x-role: editor
      parameters:
        - {$ref: "#/components/parameters/filePath"}
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/NewCommit"}}}}
      responses:
        "200": {description: "The commit. A push that failed is no error: it is in unpushed.", content: {application/json: {schema: {$ref: "#/components/schemas/Committed"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/projects/{project}/draft/push:
    parameters: [{$ref: "#/components/parameters/projectName"}]
    post:
      operationId: pushDraft
      summary: Tries again to push a draft's commit, merging what the remote has gained. It never forces.
      x-role: editor
      parameters:
        - {$ref: "#/components/parameters/filePath"}
      responses:
        "200": {description: The commit., content: {application/json: {schema: {$ref: "#/components/schemas/Committed"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/projects/{project}/draft/runs:
    parameters: [{$ref: "#/components/parameters/projectName"}]
    post:
      operationId: tryDraft
      summary: Runs a draft under the committed policies. It takes an admin unless every step stays in the default sandbox.
      x-role: editor
      x-repeatable: true
      parameters:
        - {$ref: "#/components/parameters/filePath"}
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/DraftRun"}}}}
      responses:
        "201": {description: The run., content: {application/json: {schema: {$ref: "#/components/schemas/RunSummary"}}}}
        default: {$ref: "#/components/responses/Problem"}

  /api/v1/runs:
    get:
      operationId: listRuns
      summary: Lists runs, newest first.
      x-role: viewer
      parameters:
        - {$ref: "#/components/parameters/inProject"}
        - {name: workflow, in: query, schema: {type: string}}
        - {name: status, in: query, schema: {$ref: "#/components/schemas/RunStatus"}}
        - {name: search, in: query, description: "Text in the id, workflow, starter or note.", schema: {type: string}}
        - {name: called, in: query, description: Also list the runs of called workflows., schema: {type: boolean}}
        - {$ref: "#/components/parameters/cursor"}
        - {$ref: "#/components/parameters/limit"}
      responses:
        "200": {description: A page., content: {application/json: {schema: {$ref: "#/components/schemas/RunPage"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/runs/{run}:
    parameters: [{$ref: "#/components/parameters/runId"}]
    get:
      operationId: getRun
      summary: Returns a run as it stands, or as it stood after an event.
      x-role: viewer
      parameters: [{$ref: "#/components/parameters/at"}]
      responses:
        "200": {$ref: "#/components/responses/OneRun"}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/runs/{run}/pulse:
    parameters: [{$ref: "#/components/parameters/runId"}]
    get:
      operationId: getPulse
      summary: Returns the little that following a run needs, at a cost that does not grow with the run.
      x-role: viewer
      responses:
        "200": {description: The pulse., content: {application/json: {schema: {$ref: "#/components/schemas/Pulse"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/runs/{run}/cancel:
    parameters: [{$ref: "#/components/parameters/runId"}]
    post:
      operationId: cancelRun
      summary: Ends a run after its always nodes. A second cancel ends those too.
      x-role: operator
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/Cancellation"}}}}
      responses:
        "200": {$ref: "#/components/responses/OneRun"}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/runs/{run}/pause:
    parameters: [{$ref: "#/components/parameters/runId"}]
    post:
      operationId: pauseRun
      summary: Lets the running steps of a run's outermost caller finish, and starts no more.
      x-role: operator
      responses:
        "200": {$ref: "#/components/responses/OneRun"}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/runs/{run}/resume:
    parameters: [{$ref: "#/components/parameters/runId"}]
    post:
      operationId: resumeRun
      summary: Continues a run's outermost caller if it is paused or interrupted, or from its failed nodes.
      x-role: operator
      parameters:
        - {name: from, in: query, description: A node of a failed run to go on from. The approval before it is asked again., schema: {type: string}}
      responses:
        "200": {$ref: "#/components/responses/OneRun"}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/runs/{run}/rewind:
    parameters: [{$ref: "#/components/parameters/runId"}]
    post:
      operationId: rewindRun
      summary: Starts a linked run from the files and state before or after one of a run's steps.
      x-role: operator
      x-repeatable: true
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/Rewind"}}}}
      responses:
        "201": {description: The new run., content: {application/json: {schema: {$ref: "#/components/schemas/RunSummary"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/runs/{run}/case:
    parameters: [{$ref: "#/components/parameters/runId"}]
    get:
      operationId: recordCase
      summary: Returns a test file that plays the run again.
      x-role: viewer
      responses:
        "200": {description: The file., content: {application/json: {schema: {$ref: "#/components/schemas/RecordedCase"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/runs/{run}/report:
    parameters: [{$ref: "#/components/parameters/runId"}]
    get:
      operationId: getReport
      summary: Says which path a run took, why it stopped and where, and where time and money went.
      x-role: viewer
      responses:
        "200": {description: The report., content: {application/json: {schema: {$ref: "#/components/schemas/Report"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/runs/{run}/results:
    parameters: [{$ref: "#/components/parameters/runId"}]
    get:
      operationId: listTestResults
      summary: Lists the tests of each check's latest attempt, those of called workflows too.
      x-role: viewer
      parameters:
        - {name: status, in: query, schema: {$ref: "#/components/schemas/TestStatus"}}
        - {name: search, in: query, description: "A text in the name, the suite or the node, in any case.", schema: {type: string}}
        - {name: limit, in: query, description: "Default: all.", schema: {type: integer, minimum: 0}}
      responses:
        "200": {description: "The tests: failed, flaky, skipped and then passed.", content: {application/json: {schema: {type: array, items: {$ref: "#/components/schemas/TestResult"}}}}}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/runs/{run}/receipts:
    parameters: [{$ref: "#/components/parameters/runId"}]
    get:
      operationId: listReceipts
      summary: Lists the signed receipts of a run's merges, pull requests and deploys, those of called workflows too.
      x-role: viewer
      responses:
        "200": {description: "The receipts, oldest first.", content: {application/json: {schema: {type: array, items: {$ref: "#/components/schemas/SignedReceipt"}}}}}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/runs/{run}/chain:
    parameters: [{$ref: "#/components/parameters/runId"}]
    get:
      operationId: auditChain
      summary: Checks the hash chain of a run's events, and of every run that the same start led to.
      x-role: viewer
      responses:
        "200": {description: What was found., content: {application/json: {schema: {$ref: "#/components/schemas/ChainAudit"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/runs/{run}/graph:
    parameters: [{$ref: "#/components/parameters/runId"}]
    get:
      operationId: getGraph
      summary: Returns the graph that the run pinned. It never changes.
      x-role: viewer
      responses:
        "200": {description: The graph., content: {application/json: {schema: {$ref: "#/components/schemas/Graph"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/runs/{run}/nodes/{node}:
    parameters: [{$ref: "#/components/parameters/runId"}, {name: node, in: path, required: true, schema: {type: string}}]
    get:
      operationId: listVisits
      summary: Lists a node's visits, oldest first, each with its attempts and why it ran or did not.
      x-role: viewer
      parameters: [{$ref: "#/components/parameters/at"}]
      responses:
        "200": {description: The visits., content: {application/json: {schema: {type: array, items: {$ref: "#/components/schemas/Visit"}}}}}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/runs/{run}/timeline:
    parameters: [{$ref: "#/components/parameters/runId"}]
    get:
      operationId: getTimeline
      summary: Lists every visit in the order that they began, and marks the chain that decided how long the run took.
      x-role: viewer
      responses:
        "200": {description: The spans., content: {application/json: {schema: {type: array, items: {$ref: "#/components/schemas/Span"}}}}}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/runs/{run}/events:
    parameters: [{$ref: "#/components/parameters/runId"}]
    get:
      operationId: listEvents
      summary: Lists a run's own events in order. A page of 2,000 is not the last.
      x-role: viewer
      parameters:
        - {$ref: "#/components/parameters/after"}
        - {name: type, in: query, description: "Default: all.", schema: {type: array, items: {type: string}}}
      responses:
        "200": {description: The events., content: {application/json: {schema: {type: array, items: {$ref: "#/components/schemas/Event"}}}}}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/runs/{run}/socket:
    parameters: [{$ref: "#/components/parameters/runId"}]
    get:
      operationId: watchRun
      summary: Opens a websocket that sends a run's events, each once and in order.
      description: |
        Each message is a `RunMessage`. The first comes at once, and one comes at least every ten seconds.
        To go on after a break, pass the `seq` of the last event received. Close code 4401 says that the caller's access has ended.
      x-role: viewer
      parameters: [{$ref: "#/components/parameters/after"}]
      responses:
        "101": {description: The socket is open.}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/socket:
    get:
      operationId: watchProjects
      summary: Opens a websocket that says when a list of runs, requests or audit entries has changed.
      description: Each message is a `ChangeMessage`, timed as on a run's socket. After a break, read the lists again.
      x-role: viewer
      responses:
        "101": {description: The socket is open.}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/runs/{run}/logs:
    parameters: [{$ref: "#/components/parameters/runId"}]
    get:
      operationId: listLogs
      summary: Lists the logs of a run and of the workflows that it called, in the order that they began.
      x-role: viewer
      parameters: [{name: failed, in: query, description: List only the last log of each step that made the run fail., schema: {type: boolean}}]
      responses:
        "200": {description: The logs., content: {application/json: {schema: {type: array, items: {$ref: "#/components/schemas/Log"}}}}}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/runs/{run}/steps/{step}/log:
    parameters: [{$ref: "#/components/parameters/runId"}, {$ref: "#/components/parameters/step"}]
    get:
      operationId: getLog
      summary: Returns what an attempt has printed so far, as a file to save. It is empty until the step prints.
      x-role: viewer
      parameters:
        - {name: offset, in: query, description: The first byte. A negative one counts from the end., schema: {type: integer, format: int64}}
        - {name: length, in: query, description: "The most bytes. Default: all.", schema: {type: integer, format: int64, minimum: 0}}
        - {name: wait, in: query, description: Wait up to five seconds for there to be a byte at the offset., schema: {type: boolean}}
        - {name: service, in: query, description: "The name of a service that the attempt started, for that service's log.", schema: {type: string}}
        - {name: transcript, in: query, description: "What an agent said and did, as one TranscriptEvent a line, in place of the text.", schema: {type: boolean}}
      responses:
        "200":
          description: The bytes.
          headers: {Log-Size: {required: true, description: The size of the whole log., schema: {type: integer, format: int64}}}
          content: {application/octet-stream: {schema: {type: string, format: binary}}}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/runs/{run}/artifacts:
    parameters: [{$ref: "#/components/parameters/runId"}]
    get:
      operationId: listArtifacts
      summary: Lists the files that a run and the workflows that it called kept, oldest first.
      x-role: viewer
      responses:
        "200": {description: The artifacts., content: {application/json: {schema: {type: array, items: {$ref: "#/components/schemas/Artifact"}}}}}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/runs/{run}/steps/{step}/artifact:
    parameters: [{$ref: "#/components/parameters/runId"}, {$ref: "#/components/parameters/step"}]
    get:
      operationId: getArtifact
      summary: Returns a kept file, to save.
      x-role: viewer
      parameters: [{name: path, in: query, required: true, schema: {type: string}}]
      responses:
        "200": {description: The file., content: {application/octet-stream: {schema: {type: string, format: binary}}}}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/runs/{run}/snapshots:
    parameters: [{$ref: "#/components/parameters/runId"}]
    get:
      operationId: listSnapshots
      summary: Lists the state of the files before and after each attempt.
      x-role: viewer
      responses:
        "200": {description: The snapshots., content: {application/json: {schema: {type: array, items: {$ref: "#/components/schemas/Snapshot"}}}}}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/runs/{run}/bundle:
    parameters: [{$ref: "#/components/parameters/runId"}]
    get:
      operationId: getRunBundle
      summary: Returns a git bundle whose branch `run` has the run's files, as one commit. It is refused if they hold a secret.
      x-role: editor
      parameters:
        - name: have
          in: query
          description: Commits that you have. Without any, the bundle holds the whole history.
          schema: {type: array, maxItems: 100, items: {type: string}}
      responses:
        "200": {description: The bundle., content: {application/octet-stream: {schema: {type: string, format: binary}}}}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/runs/{run}/diff:
    parameters: [{$ref: "#/components/parameters/runId"}]
    get:
      operationId: getRunDiff
      summary: Returns what a run has changed, or one finished attempt of it.
      x-role: viewer
      parameters:
        - {name: step, in: query, schema: {type: integer, minimum: 0}}
        - {$ref: "#/components/parameters/patchBytes"}
      responses:
        "200": {$ref: "#/components/responses/OneDiff"}
        default: {$ref: "#/components/responses/Problem"}

  /api/v1/requests:
    get:
      operationId: listRequests
      summary: Lists the open requests, oldest first.
      x-role: viewer
      parameters:
        - {$ref: "#/components/parameters/inProject"}
        - {name: run, in: query, description: Only those of this run and of the workflows that it called., schema: {type: string}}
        - {$ref: "#/components/parameters/cursor"}
        - {$ref: "#/components/parameters/limit"}
      responses:
        "200": {description: A page., content: {application/json: {schema: {$ref: "#/components/schemas/RequestPage"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/requests/{request}:
    parameters: [{$ref: "#/components/parameters/requestId"}]
    get:
      operationId: getRequest
      summary: Returns an open request. For one that has closed, the error says what became of it.
      x-role: viewer
      responses:
        "200": {description: The request., content: {application/json: {schema: {$ref: "#/components/schemas/InboxItem"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/requests/{request}/diff:
    parameters: [{$ref: "#/components/parameters/requestId"}]
    get:
      operationId: getRequestDiff
      summary: Returns the change that an open request is about.
      x-role: viewer
      parameters: [{$ref: "#/components/parameters/patchBytes"}]
      responses:
        "200": {$ref: "#/components/responses/OneDiff"}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/requests/{request}/decision:
    parameters: [{$ref: "#/components/parameters/requestId"}]
    post:
      operationId: decide
      summary: Approves, rejects or retries, as the caller's person.
      x-role: operator
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/Decision"}}}}
      responses:
        "200": {description: What became of the request., content: {application/json: {schema: {$ref: "#/components/schemas/Decided"}}}}
        default: {$ref: "#/components/responses/Problem"}

  /api/v1/board:
    get:
      operationId: getBoard
      summary: Returns the first page of each state, with its count, as of one moment. The limit is for each column.
      x-role: viewer
      parameters:
        - {$ref: "#/components/parameters/inProject"}
        - {name: feature, in: query, schema: {type: string}}
        - {name: workflow, in: query, schema: {type: string}}
        - {name: search, in: query, description: "Text in the id, title, feature or name of whoever added it.", schema: {type: string}}
        - {$ref: "#/components/parameters/limit"}
      responses:
        "200": {description: The board., content: {application/json: {schema: {$ref: "#/components/schemas/Board"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/goals:
    get:
      operationId: listGoals
      summary: Lists goals by priority and then age, or in the states done, failed and cancelled with the latest first. It takes a column's cursor.
      x-role: viewer
      parameters:
        - {name: state, in: query, schema: {$ref: "#/components/schemas/GoalState"}}
        - {$ref: "#/components/parameters/inProject"}
        - {name: feature, in: query, schema: {type: string}}
        - {name: workflow, in: query, schema: {type: string}}
        - {name: search, in: query, description: "Text in the id, title, feature or name of whoever added it.", schema: {type: string}}
        - {$ref: "#/components/parameters/limit"}
        - {$ref: "#/components/parameters/cursor"}
      responses:
        "200": {description: A page., content: {application/json: {schema: {$ref: "#/components/schemas/GoalList"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/projects/{project}/goals:
    parameters: [{$ref: "#/components/parameters/projectName"}]
    post:
      operationId: addGoal
      summary: Adds a goal, if its workflow at the tip of the tracked branch would take it. It needs title and workflow.
      x-role: operator
      x-repeatable: true
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/NewGoal"}}}}
      responses:
        "200": {description: The earlier goal with the same key., content: {application/json: {schema: {$ref: "#/components/schemas/GoalPage"}}}}
        "201": {description: The new goal., content: {application/json: {schema: {$ref: "#/components/schemas/GoalPage"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/goals/{goal}:
    parameters: [{$ref: "#/components/parameters/goalName"}]
    get:
      operationId: getGoal
      summary: Returns a goal with its rounds. A round's diff, logs and report are its run's.
      x-role: viewer
      responses:
        "200": {description: The goal., content: {application/json: {schema: {$ref: "#/components/schemas/GoalPage"}}}}
        default: {$ref: "#/components/responses/Problem"}
    patch:
      operationId: changeGoal
      summary: Sets the fields that are given, on a goal that is not done. A round under way keeps what it started with.
      x-role: operator
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/GoalEdit"}}}}
      responses:
        "200": {description: The goal., content: {application/json: {schema: {$ref: "#/components/schemas/GoalPage"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/goals/{goal}/move:
    parameters: [{$ref: "#/components/parameters/goalName"}]
    post:
      operationId: moveGoal
      summary: Makes one of the goal's moves. Accepting and declining decide the request of its review, so with a quorum the goal may stay.
      x-role: operator
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/GoalMove"}}}}
      responses:
        "200": {description: The goal., content: {application/json: {schema: {$ref: "#/components/schemas/GoalPage"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/goals/{goal}/split:
    parameters: [{$ref: "#/components/parameters/goalName"}]
    post:
      operationId: splitGoal
      summary: Starts a run in which a Steward proposes smaller goals. They are added when that run's request is approved.
      x-role: operator
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/SplitWish"}}}}
      responses:
        "200": {description: The goal., content: {application/json: {schema: {$ref: "#/components/schemas/GoalPage"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/goal-batches/change:
    post:
      operationId: changeGoals
      summary: Changes each goal that has no run under way and is not done.
      x-role: operator
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/BulkChange"}}}}
      responses:
        "200": {description: "A result for each goal, in the order given.", content: {application/json: {schema: {type: array, items: {$ref: "#/components/schemas/GoalResult"}}}}}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/goal-batches/cancel:
    post:
      operationId: cancelGoals
      summary: Cancels each goal that is not done, with its run.
      x-role: operator
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/BulkCancel"}}}}
      responses:
        "200": {description: "A result for each goal, in the order given.", content: {application/json: {schema: {type: array, items: {$ref: "#/components/schemas/GoalResult"}}}}}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/fleet:
    get:
      operationId: getFleet
      summary: Says how the limits on goals stand, and what is paused.
      x-role: viewer
      parameters: [{$ref: "#/components/parameters/inProject"}]
      responses:
        "200": {description: The limits and pauses., content: {application/json: {schema: {$ref: "#/components/schemas/Fleet"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/fleet/limits:
    put:
      operationId: setLimit
      summary: Sets one of the installation's limits.
      x-role: admin
      x-everywhere: true
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/LimitChange"}}}}
      responses:
        "204": {description: It is set.}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/fleet/pause:
    post:
      operationId: pauseWork
      summary: Pauses agents, or everything.
      x-role: operator
      x-everywhere: true
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/PauseWish"}}}}
      responses:
        "204": {description: It is paused.}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/fleet/resume:
    post:
      operationId: resumeWork
      summary: Ends that pause, and no other.
      x-role: operator
      x-everywhere: true
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/PauseWish"}}}}
      responses:
        "204": {description: It has ended.}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/projects/{project}/pause:
    parameters: [{$ref: "#/components/parameters/projectName"}]
    post:
      operationId: pauseProject
      summary: Pauses a project. No goal is claimed, and no step starts in a run that nobody started by hand.
      x-role: operator
      responses:
        "204": {description: It is paused.}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/projects/{project}/resume:
    parameters: [{$ref: "#/components/parameters/projectName"}]
    post:
      operationId: resumeProject
      summary: Ends that pause, and no other.
      x-role: operator
      responses:
        "204": {description: It has ended.}
        default: {$ref: "#/components/responses/Problem"}

  /api/v1/audit:
    get:
      operationId: listAudit
      summary: Lists who started, decided and changed what, newest first. Only admins of every project see sign-ins and tokens.
      x-role: viewer
      parameters:
        - {$ref: "#/components/parameters/inProject"}
        - {$ref: "#/components/parameters/actor"}
        - {$ref: "#/components/parameters/auditType"}
        - {$ref: "#/components/parameters/cursor"}
        - {$ref: "#/components/parameters/limit"}
      responses:
        "200": {description: A page., content: {application/json: {schema: {$ref: "#/components/schemas/AuditPage"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/audit/chains:
    get:
      operationId: auditChains
      summary: Checks the hash chain of every run's events.
      x-role: viewer
      parameters: [{$ref: "#/components/parameters/inProject"}]
      responses:
        "200": {description: What was found., content: {application/json: {schema: {$ref: "#/components/schemas/ChainAudit"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/key:
    get:
      operationId: getSigningKey
      summary: Returns the public key that verifies the receipts which this server signs.
      x-role: viewer
      responses:
        "200": {description: The key., content: {application/json: {schema: {$ref: "#/components/schemas/SigningKey"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/audit/export:
    get:
      operationId: exportAudit
      summary: Returns all the entries that match as a file to save, one `AuditEntry` a line.
      x-role: viewer
      parameters:
        - {$ref: "#/components/parameters/inProject"}
        - {$ref: "#/components/parameters/actor"}
        - {$ref: "#/components/parameters/auditType"}
      responses:
        "200": {description: The entries., content: {application/octet-stream: {schema: {type: string, format: binary}}}}
        default: {$ref: "#/components/responses/Problem"}

components:
  securitySchemes:
    token: {type: http, scheme: bearer}
    session: {type: apiKey, in: cookie, name: sluice_session, description: "The name ends in the port, if the address has one."}

  requestBodies:
    Delivery: {description: "As GitHub, GitLab, Gitea or a sender of Standard Webhooks signs it.", content: {"*/*": {schema: {type: string, format: binary}}}}
  parameters:
    projectName: {name: project, in: path, required: true, schema: {type: string}}
    workflowName: {name: workflow, in: path, required: true, schema: {type: string}}
    environmentName: {name: environment, in: path, required: true, schema: {type: string}}
    scheduleId: {name: schedule, in: path, required: true, schema: {type: string}}
    goalName: {name: goal, in: path, required: true, schema: {type: string}}
    runId: {name: run, in: path, required: true, schema: {type: string}}
    requestId: {name: request, x-go-name: Ask, in: path, required: true, description: "Its id, or that of a run with one open request.", schema: {type: string}}
    step: {name: step, in: path, required: true, description: The number of the event that started the attempt; 0 is the project's setup., schema: {type: integer, minimum: 0}}
    filePath: {name: file, in: query, required: true, description: "As .sluice/workflows/ci.yaml, .sluice/policies/rules.yaml or .sluice/project.yaml.", schema: {type: string}}
    inProject: {name: project, in: query, description: "A project's name. Default: all.", schema: {type: string}}
    cursor: {name: cursor, in: query, schema: {type: string}}
    limit: {name: limit, in: query, description: "Default: 50.", schema: {type: integer, minimum: 0, maximum: 500}}
    at: {name: at, in: query, description: Replay the events up to this one., schema: {type: integer, minimum: 0}}
    after: {name: after, in: query, description: Start after this event., schema: {type: integer, minimum: 0}}
    patchBytes: {name: bytes, in: query, description: "Cut the patch off after this many bytes. Default: 1 MB.", schema: {type: integer, minimum: 0, maximum: 67108864}}
    actor: {name: actor, in: query, schema: {type: string}}
    auditType: {name: type, in: query, schema: {$ref: "#/components/schemas/AuditType"}}

  responses:
    Problem: {description: What went wrong., content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}}
    OneRun: {description: The run., content: {application/json: {schema: {$ref: "#/components/schemas/Run"}}}}
    OneDiff: {description: The change., content: {application/json: {schema: {$ref: "#/components/schemas/Diff"}}}}
    Onward:
      description: "Where to go next. A failed sign-in leads to `/signin?problem=`, with `link`, `provider` or `no-role`."
      headers: {Location: {required: true, schema: {type: string}}}

  # A schema with x-go-type is one of the engine's own types, which the command line prints too.
  schemas:
    Error:
      type: object
      required: [code, error]
      properties:
        code: {type: string, enum: [bad_request, unauthenticated, forbidden, not_found, refused, invalid_files, too_large, too_many_attempts, unavailable, internal]}
        error: {type: string, description: The cause in words.}
        rewind_before: {type: string, description: "Of a refused rewind: the node that it has to start before."}
        diagnostics: {type: array, items: {$ref: "#/components/schemas/Diagnostic"}}
    Diagnostic:
      x-go-type: yamldoc.Diagnostic
      type: object
      required: [file, line, column, message, source, caret]
      properties:
        file: {type: string}
        line: {type: integer}
        column: {type: integer}
        message: {type: string}
        hint: {type: string}
        source: {type: string, description: "The line, or the part of it around the mistake."}
        caret: {type: integer, description: "Where the mistake is in source, from 0."}
    Health:
      type: object
      required: [status]
      properties: {status: {type: string}}
    Time: {type: string, format: date-time}
    Names: {type: array, items: {type: string}}
    Values: {x-go-type: expr.Values, type: object, additionalProperties: true}

    Role: {x-go-type: access.Role, type: string, enum: [viewer, operator, editor, admin]}
    Grants:
      x-go-type: access.Grants
      description: Roles by project name; `*` stands for every project.
      type: object
      additionalProperties: {$ref: "#/components/schemas/Role"}
    Session:
      type: object
      required: [oidc]
      properties:
        oidc: {type: boolean, description: Whether an OpenID Connect provider is set up.}
        demo: {type: boolean, description: "Whether the server is the demo, which has a state directory of its own."}
        person: {type: string, description: Missing when the caller is not signed in.}
        grants: {$ref: "#/components/schemas/Grants"}
        groups: {$ref: "#/components/schemas/Names"}
        version: {type: string}
        stories: {type: array, description: The demo's one-click runs., items: {$ref: "#/components/schemas/Story"}}
    Story:
      type: object
      required: [title, description, project, workflow]
      properties: {title: {type: string}, description: {type: string}, project: {type: string}, workflow: {type: string}}
    SignIn:
      type: object
      required: [token]
      properties: {token: {type: string}}
    NewToken:
      x-go-type: auth.TokenRequest
      type: object
      required: [role]
      properties:
        role: {$ref: "#/components/schemas/Role"}
        name: {type: string, description: "Default: its id."}
        person: {type: string, description: "Who it acts as. Default: the caller."}
        projects: {type: array, items: {type: string}, description: "Default: every project."}
        expires: {type: string, description: "A duration, such as 12h or 30d. Default: 90d."}
        mcp: {type: boolean, description: "Makes it an agent's token, which works for MCP alone."}
    Token:
      x-go-type: access.Credential
      type: object
      required: [id, name, person, grants, created_by, created_at, expires_at]
      properties:
        id: {type: string}
        name: {type: string}
        person: {type: string}
        grants: {$ref: "#/components/schemas/Grants"}
        created_by: {type: string}
        created_at: {$ref: "#/components/schemas/Time"}
        expires_at: {$ref: "#/components/schemas/Time"}
        mcp: {type: boolean}
        token: {type: string, description: "The secret, only when the token is made."}

    NewProject:
      x-go-type: projects.AddRequest
      type: object
      required: [path]
      properties:
        path: {type: string, description: "An absolute path in a git checkout, or the URL of a remote."}
        credential: {type: string, description: "A private remote's token, user:token, or private SSH key."}
        name: {type: string, description: "Default: the folder's or the repository's."}
        branch: {type: string, description: "Default: the project file's, else the repository's own."}
        host_access: {type: boolean, description: "Lets its steps run outside the sandbox. A server with no sandbox requires it."}
    HostAccess:
      type: object
      required: [host_access]
      properties: {host_access: {type: boolean}}
    ProjectFolder:
      type: object
      required: [folder]
      properties: {folder: {type: string, description: An absolute path on the server's machine.}}
    MovedProject:
      x-go-type: projects.Moved
      type: object
      required: [folder]
      properties: {name: {type: string}, folder: {type: string}}
    OpenWork:
      x-go-type: removal.OpenWork
      type: object
      required: [runs, goals]
      properties:
        runs:
          type: array
          description: They are cancelled.
          items: {type: object, required: [id, workflow, status], properties: {id: {type: string}, workflow: {type: string}, status: {$ref: "#/components/schemas/RunStatus"}}}
        goals:
          type: array
          description: Those in todo go back to the backlog, and the others are cancelled with their runs.
          items: {type: object, required: [id, title, state], properties: {id: {type: string}, title: {type: string}, state: {$ref: "#/components/schemas/GoalState"}}}
    ProjectChange:
      type: object
      required: [branch]
      properties: {branch: {type: string}}
    Project:
      x-go-type: projects.Served
      type: object
      required: [name, path, branch, host_access]
      properties:
        host_access: {type: boolean, description: "Without it, every step of the project's runs is sandboxed."}
        name: {type: string}
        path: {type: string, description: "What its runs name as their project: the folder that it was first in, or the URL of a remote."}
        folder: {type: string, description: Where a local project is now.}
        branch: {type: string}
        commit: {type: string, description: "The tip of the branch, as last seen."}
        problem: {type: string, description: Why the tip cannot be read.}
        in_force: {type: string, description: "The last commit that had no mistakes. Workflows that are not broken run as they are at the tip."}
        broken: {type: array, description: The workflows that have mistakes at the tip., items: {type: string}}
        faulty: {type: array, description: The files that those mistakes are in., items: {type: string}}
        remote: {$ref: "#/components/schemas/Remote"}
    Remote:
      x-go-type: projects.Remote
      type: object
      required: [has_credential, has_hook]
      properties:
        fetched_at: {$ref: "#/components/schemas/Time"}
        problem: {type: string, description: Why the last fetch failed. What was seen before stays in force.}
        has_credential: {type: boolean}
        has_hook: {type: boolean}
    Trigger:
      x-go-type: triggers.Trigger
      type: object
      required: [project, workflow, kind, past]
      properties:
        project: {type: string, description: The project's name.}
        workflow: {type: string}
        kind: {type: string, enum: [push, webhook, pull_request]}
        branches: {type: array, items: {type: string}}
        tags: {type: array, items: {type: string}, description: "With tags and no branches, only tags start the workflow."}
        overlap: {type: string, enum: [skip, queue, replace, allow], description: What a push does while an earlier run of its branch has not ended.}
        paths: {type: array, items: {type: string}}
        secret: {type: string, description: Its name.}
        if: {type: string}
        problem: {type: string}
        stale: {type: boolean, description: "The workflow has mistakes, and this is its last good version's."}
        past: {type: array, description: Newest first., items: {$ref: "#/components/schemas/Firing"}}
    Firing:
      x-go-type: triggers.Firing
      type: object
      required: [time, subject, fate]
      properties:
        time: {$ref: "#/components/schemas/Time"}
        subject: {type: string, description: "The branch, the tag or the event."}
        tag: {type: boolean, description: The subject is a tag.}
        commit: {type: string}
        fate: {type: string, enum: [due, started, skipped, ignored, refused]}
        reason: {type: string}
        run: {type: string}
        status: {$ref: "#/components/schemas/RunStatus"}
    Receipt:
      x-go-type: triggers.WebhookResult
      type: object
      properties: {run: {type: string}, repeat: {type: boolean}, kept: {type: boolean, description: "Its run cannot start yet, and will once it can."}}
    Mode: {x-go-type: templates.Mode, type: string, enum: [supervised, hybrid, autonomous]}
    Workflow:
      x-go-type: authoring.Workflow
      type: object
      required: [name, project, file, commit, valid, diagnostics, inputs, modes, nodes]
      properties:
        name: {type: string}
        project: {type: string, description: The project's name.}
        file: {type: string}
        commit: {type: string}
        description: {type: string}
        valid: {type: boolean}
        diagnostics: {type: array, items: {$ref: "#/components/schemas/Diagnostic"}}
        in_force: {type: string, description: "The commit of the version that runs, which the inputs and graph are of. With mistakes, it is the last good one, if any."}
        inputs: {type: array, items: {$ref: "#/components/schemas/Input"}}
        mode: {$ref: "#/components/schemas/Mode"}
        modes: {type: array, description: The modes that a run may be started in., items: {$ref: "#/components/schemas/Mode"}}
        takes_ref: {type: boolean, description: "A run may start at another branch or commit, since it makes a worktree."}
        nodes: {type: integer}
        public_badge: {type: boolean, description: Anyone may see its badge. A list of workflows leaves this out.}
        last_run: {$ref: "#/components/schemas/RunSummary"}
        graph: {$ref: "#/components/schemas/Graph"}
        positions: {$ref: "#/components/schemas/Positions"}
        source: {type: string}
        notices: {type: array, description: "What means something else than it did, if it is an agent-spine file.", items: {$ref: "#/components/schemas/ImportNotice"}}
    Input:
      x-go-type: templates.Prompt
      type: object
      required: [name, type, required]
      properties:
        name: {type: string}
        type: {type: string, enum: [string, number, boolean, list]}
        required: {type: boolean}
        default: {}
        choices: {$ref: "#/components/schemas/Names"}
        description: {type: string}
    ImportNotice:
      type: object
      required: [file, line, message]
      properties: {file: {type: string}, line: {type: integer}, message: {type: string}}
    Validation:
      x-go-type: projects.Validation
      type: object
      required: [valid, workflows, rules, diagnostics]
      properties:
        valid: {type: boolean}
        rules: {type: integer}
        diagnostics: {type: array, items: {$ref: "#/components/schemas/Diagnostic"}}
        notices:
          type: array
          description: What means something else than it did, in agent-spine files.
          items: {$ref: "#/components/schemas/ImportNotice"}
        idle_invariants: {type: array, description: The invariants that guard no node of any workflow. Only a check of all the workflows has them., items: {type: string}}
        workflows:
          type: array
          items:
            type: object
            required: [name, file, nodes, critical_path, concurrency, proved]
            properties:
              name: {type: string}
              file: {type: string}
              nodes: {type: integer}
              critical_path: {$ref: "#/components/schemas/Names"}
              concurrency: {type: integer}
              proved: {type: array, description: "The invariants that guard a node of it, and hold.", items: {type: string}}
              only_called: {type: boolean, description: "It keeps the invariants only when it is called, and does not start by itself."}
    Workers:
      x-go-type: machines.Workers
      type: object
      required: [shared, items, waiting]
      properties:
        shared: {type: boolean, description: "False on SQLite, which has one machine."}
        items:
          type: array
          items:
            type: object
            required: [id, name, role, version, labels, state, runs, slots, started_at, seen_at]
            properties:
              id: {type: string}
              name: {type: string}
              role: {type: string, enum: [server, worker]}
              version: {type: string}
              labels: {$ref: "#/components/schemas/Names"}
              state: {type: string, enum: [up, leaving, lost]}
              runs: {type: integer, description: "Those that it answers for, also if they only wait for a time."}
              slots: {type: integer, description: -1 without a limit.}
              started_at: {type: string, format: date-time}
              seen_at: {type: string, format: date-time}
              key: {type: string, description: Tells apart the keys that secrets are sealed with.}
        waiting:
          type: array
          items:
            type: object
            required: [runs, since, needs, workers]
            properties:
              runs: {type: integer}
              since: {type: string, format: date-time}
              needs: {type: string, description: "What a machine must have for them, in words."}
              workers: {type: integer, description: How many that are up have it.}
    Effect: {type: string, enum: [allow, ask, deny]}
    DryRun:
      x-go-type: simulate.DryRun
      type: object
      required: [workflow, mode, steps, elsewhere, status]
      properties:
        workflow: {type: string}
        mode: {$ref: "#/components/schemas/Mode"}
        elsewhere: {type: array, description: The nodes that only another outcome leads to., items: {type: string}}
        status: {$ref: "#/components/schemas/RunStatus"}
        reason: {type: string}
        obstacle: {type: string, description: Why it could not start as the project stands.}
        steps:
          type: array
          items:
            type: object
            required: [node, kind, status, asks]
            properties:
              node: {type: string, description: "In a called workflow, as call/node."}
              kind: {$ref: "#/components/schemas/NodeKind"}
              action: {type: string}
              status: {$ref: "#/components/schemas/NodeStatus"}
              reason: {type: string}
              effect: {$ref: "#/components/schemas/Effect"}
              rule: {type: string}
              answered: {type: boolean, description: The approval before it answers the rule's ask.}
              asks:
                type: array
                items:
                  type: object
                  required: [kind, rule, reason, waits_for]
                  properties: {kind: {type: string}, stage: {type: string}, rule: {type: string}, reason: {type: string}, waits_for: {type: string}, fields: {type: array, items: {$ref: "#/components/schemas/Field"}}}
    RecordedCase:
      x-go-type: authoring.RecordedCase
      type: object
      required: [file, text, passes]
      properties:
        file: {type: string, description: Where it belongs in the project.}
        text: {type: string}
        passes: {type: boolean, description: It does on the version that the run had.}
    Explanation:
      x-go-type: authoring.Explanation
      type: object
      required: [workflow, mode, nodes]
      properties:
        workflow: {type: string}
        mode: {$ref: "#/components/schemas/Mode"}
        nodes:
          type: array
          items:
            type: object
            required: [node, kind, modes, invariants]
            properties:
              node: {type: string, description: "In a called workflow, as call/node."}
              kind: {$ref: "#/components/schemas/NodeKind"}
              modes: {type: object, additionalProperties: {$ref: "#/components/schemas/Forecast"}}
              invariants: {type: array, description: Those that guard it., items: {type: string}}
    Trial:
      x-go-type: authoring.Trial
      type: object
      properties:
        files: {type: object, description: "Policy files and the project file, by path, in the place of the tracked branch's. Null removes one.", additionalProperties: {type: string, nullable: true}}
        all_policies: {type: boolean, description: No other policy file counts.}
        workflow: {type: string, description: "Default: runs of all."}
        runs: {type: integer, description: "How many of the latest. Default: 200."}
    Backtest:
      x-go-type: authoring.Backtest
      type: object
      required: [runs, judged, unknown, shifts]
      properties:
        runs: {type: integer}
        judged: {type: integer, description: "The verdicts that were compared, one for each visit and stage."}
        unknown: {type: integer, description: Those whose facts are gone or were never measured.}
        shifts:
          type: array
          items:
            type: object
            required: [was, now, count, text, steps]
            properties:
              was: {$ref: "#/components/schemas/Effect"}
              now: {$ref: "#/components/schemas/Effect"}
              count: {type: integer}
              text: {type: string}
              steps:
                type: array
                description: The latest 50.
                items:
                  type: object
                  required: [run, workflow, node, stage, time, was_rule, rule, reason]
                  properties:
                    run: {type: string}
                    workflow: {type: string}
                    node: {type: string}
                    stage: {type: string, enum: [before, after]}
                    time: {type: string, format: date-time}
                    was_rule: {type: string}
                    rule: {type: string}
                    reason: {type: string}
    Breach:
      x-go-type: policies.Breach
      type: object
      required: [invariant, gate, node, path, message]
      properties:
        invariant: {type: string}
        gate: {type: string, enum: [approval, check]}
        node: {type: string, description: "The guarded node, or the call that leads to it."}
        message: {type: string}
        path:
          type: array
          items:
            type: object
            required: [node]
            properties:
              node: {type: string, description: "In a called workflow, as call/node."}
              ending: {type: string, enum: [success, failure, timeout, rejected, skipped, not_reached]}
              loops: {type: boolean, description: A loop leads to the next.}
              writes: {type: boolean, description: It is the writing step that no gate follows.}
    NodeKind: {type: string, enum: [run, check, agent, approval, wait, workflow, group, capability, plan, merge, pull_request, end, decision]}
    Graph:
      x-go-type: templates.Graph
      type: object
      required: [nodes, edges]
      properties:
        nodes: {type: array, items: {$ref: "#/components/schemas/GraphNode"}}
        edges: {type: array, items: {$ref: "#/components/schemas/GraphEdge"}}
    GraphNode:
      x-go-type: templates.GraphNode
      type: object
      required: [id, kind, line]
      properties:
        id: {type: string}
        kind: {$ref: "#/components/schemas/NodeKind"}
        line: {type: integer, description: Where it stands in the workflow's file.}
        description: {type: string}
        action: {type: string, description: "The command, role, question, duration, workflow, branch or ending, as written."}
        prompt: {type: string, description: The start of an agent's prompt.}
        runtime: {type: string}
        fallback: {type: boolean, description: "No runtime is configured, and the node's fallback answers."}
        if: {type: string}
        optional: {type: boolean}
        always: {type: boolean}
        for_each: {type: boolean, description: It has a for_each or a matrix.}
        matrix: {type: string, description: "Its matrix, as an expression or as JSON."}
        dir: {type: string}
        sources: {$ref: "#/components/schemas/Names"}
        tools: {type: array, items: {type: string}, description: "Those that the node itself names, as NAME@VERSION."}
        image: {type: string}
        services: {$ref: "#/components/schemas/Names"}
        retries: {type: integer}
        lock: {type: string}
        environment: {type: string, description: "Where it deploys, as written."}
        resources: {type: string, description: "The cores and memory of each of its steps, in words."}
        risk: {type: string, enum: [low, medium, high]}
        tags: {$ref: "#/components/schemas/Names"}
    GraphEdge:
      x-go-type: templates.GraphEdge
      type: object
      required: [id, from, to, kind]
      properties:
        id: {type: string}
        from: {type: string}
        to: {type: string}
        kind: {type: string, enum: [needs, transition, loop]}
        "on": {type: array, items: {type: string, enum: [success, failure, timeout, rejected, exhausted]}}
        when: {type: string}
        max: {type: integer}

    RunStatus:
      x-go-type: flow.RunStatus
      type: string
      enum: [queued, running, retrying, paused, waiting_approval, needs_human, succeeded, failed, rejected, cancelled]
    NodeStatus: {type: string, enum: [pending, running, waiting, interrupted, succeeded, failed, rejected, cancelled, skipped, not_reached]}
    Outcome: {type: string, enum: [success, failure, timeout, rejected]}
    NewRun:
      type: object
      properties:
        inputs: {$ref: "#/components/schemas/Values"}
        mode: {$ref: "#/components/schemas/Mode"}
        ref: {type: string, description: "Where the worktree starts. Default: the tip of the tracked branch."}
        meta: {type: string, description: A note.}
        key: {type: string, description: "Starts once: the same key for the same workflow returns the first run."}
        no_reuse: {type: boolean, description: "Runs every step with sources, even if an earlier run has its result."}
    Cancellation:
      type: object
      properties: {reason: {type: string}}
    Parent:
      type: object
      description: The step that called this run.
      required: [root, run, node, item]
      properties: {root: {type: string}, run: {type: string}, node: {type: string}, item: {type: integer}}
    RunSummary:
      x-go-type: runs.Overview
      type: object
      required: [id, workflow, status, project, file, version, mode, actor, started_at]
      properties:
        id: {type: string}
        workflow: {type: string}
        status: {$ref: "#/components/schemas/RunStatus"}
        reason: {type: string}
        interrupted: {type: boolean, description: The run lost the process that drove it.}
        restored: {type: boolean, description: A restore from a backup has paused the run.}
        repeat: {type: boolean, description: "In the answer to a rewind or to the trial of a draft: the run is that of an earlier request with the same key."}
        project: {type: string, description: The project's path.}
        project_name: {type: string, description: Missing if the project is not registered.}
        file: {type: string}
        version:
          type: object
          required: [digest, commit]
          properties: {digest: {type: string}, commit: {type: string}, dirty: {type: boolean}}
        mode: {$ref: "#/components/schemas/Mode"}
        actor: {type: string}
        meta: {type: string}
        key: {type: string}
        draft: {type: boolean, description: "It runs a draft, not what is committed."}
        parent: {$ref: "#/components/schemas/Parent"}
        from:
          type: object
          description: The moment of an earlier run that this one was rewound from.
          required: [run, snapshot, node, when]
          properties: {run: {type: string}, snapshot: {type: string}, node: {type: string}, when: {type: string, enum: [before, after]}}
        redeploy:
          type: object
          description: What the run promotes or rolls back. `from` then names the release's run.
          required: [kind, environment, release]
          properties: {kind: {$ref: "#/components/schemas/DeploymentKind"}, environment: {type: string}, release: {type: string}}
        commit: {type: string, description: The commit that the run works on.}
        branch: {type: string}
        item: {type: string, description: "For a called run, the legs or items that lead to it, outermost first."}
        tag: {type: string, description: "The tag whose push started the run, or that its ref names."}
        machine: {type: string, description: "Where it is, or last was, if it can move."}
        started_at: {$ref: "#/components/schemas/Time"}
        ended_at: {$ref: "#/components/schemas/Time"}
    RunPage:
      type: object
      required: [items]
      properties: {items: {type: array, items: {$ref: "#/components/schemas/RunSummary"}}, next: {type: string}}
    Run:
      x-go-type: runs.Run
      allOf:
        - {$ref: "#/components/schemas/RunSummary"}
        - type: object
          required: [summary, seq, updated_at, workspace, inputs, outputs, usage, order, nodes, edges, checks, requests]
          properties:
            summary: {type: string, description: "One sentence on what happened, or on what the run waits for and from whom."}
            seq: {type: integer, description: The last event that this view holds.}
            updated_at: {$ref: "#/components/schemas/Time"}
            pausing: {type: boolean}
            ending: {type: boolean}
            resumable: {type: boolean, description: "The run has failed, and a resume would continue it."}
            rolled_back: {type: string, description: "What the failure path of a failed run did, if that rules a plain resume out."}
            resume_from: {type: string, description: The node to resume such a run from.}
            queued: {type: string, description: "Why its workspace, or one of its steps, waits for capacity on its machine."}
            lock_holder:
              type: object
              description: The open request that keeps the run from a lock.
              required: [lock, run, node, request]
              properties: {lock: {type: string}, run: {type: string}, node: {type: string}, request: {type: string}, interrupted: {type: boolean}}
            no_reuse: {type: boolean, description: It was started without reuse.}
            services: {type: boolean, description: "The workflow, or one that it calls, has services. Their logs are among the run's."}
            setup: {type: boolean, description: "The project's setup runs for this run, with its log as step 0."}
            base: {type: string, description: The commit that its push or pull request is measured from.}
            ignored_edit:
              type: object
              description: "The run's commit has edited the workflow, and the run uses the tracked branch's version."
              required: [summary, files]
              properties:
                summary: {type: string}
                files: {$ref: "#/components/schemas/Names"}
                mistakes: {type: array, description: The first mistakes of the edited version., items: {$ref: "#/components/schemas/Diagnostic"}}
            workspace: {type: string}
            tree: {type: string}
            inputs: {$ref: "#/components/schemas/Values"}
            outputs: {$ref: "#/components/schemas/Values"}
            usage: {$ref: "#/components/schemas/Usage"}
            budgets: {type: array, items: {$ref: "#/components/schemas/BudgetStatus"}}
            rewindable: {type: boolean, description: A run can be started from its snapshots.}
            reclaimed: {type: boolean, description: Its worktree has been removed.}
            ref: {type: string, description: The ref that keeps its files.}
            repository: {type: string, description: "Sluice's own git folder for the project, which has that ref and the snapshots."}
            order: {$ref: "#/components/schemas/Names"}
            nodes: {type: object, additionalProperties: {$ref: "#/components/schemas/Node"}}
            edges:
              type: object
              description: By the graph's edge id. An edge that is not here has yet to be decided.
              additionalProperties: {$ref: "#/components/schemas/EdgeState"}
            checks: {$ref: "#/components/schemas/Checks"}
            requests: {type: array, items: {$ref: "#/components/schemas/Request"}}
            receipts: {type: array, description: "Those of each node's latest visit, without evidence and envelope.", items: {$ref: "#/components/schemas/SignedReceipt"}}
    EdgeState:
      x-go-type: runs.EdgeState
      type: object
      required: [taken]
      properties:
        taken: {type: boolean}
        round: {type: integer, description: "How often a loop has been taken, of the edge's max."}
    Node:
      x-go-type: runs.Node
      type: object
      description: Its values are those of its latest finished visit.
      required: [kind, status, visits, attempts, outputs]
      properties:
        kind: {$ref: "#/components/schemas/NodeKind"}
        status: {$ref: "#/components/schemas/NodeStatus"}
        visits: {type: integer}
        attempts: {type: integer}
        outputs: {description: "An object, or for a for_each a list of them."}
        optional: {type: boolean}
        outcome: {$ref: "#/components/schemas/Outcome"}
        exit_code: {type: integer}
        reason: {type: string}
        comment: {type: string}
        tests: {$ref: "#/components/schemas/Tests"}
        failed_tests: {type: array, description: The first ten tests that failed., items: {$ref: "#/components/schemas/TestResult"}}
        artifacts: {type: array, items: {$ref: "#/components/schemas/Artifact"}}
        children: {$ref: "#/components/schemas/Names"}
        items: {type: object, description: The progress of a for_each or a matrix., required: [done, total], properties: {done: {type: integer, description: It takes in those that failed.}, failed: {type: integer}, reused: {type: integer}, total: {type: integer}}}
        started_at: {$ref: "#/components/schemas/Time"}
        ended_at: {$ref: "#/components/schemas/Time"}
        until: {$ref: "#/components/schemas/Time"}
        lock: {type: string, description: The lock that it is in line for.}
        queued: {type: string, description: Why its next step waits for capacity on its machine.}
        hold: {type: string, description: "Why it waits, if that is for a budget or a quota."}
        evidence: {type: string, description: What a check says about the files as they are., enum: [passed, failed, no_tests, skipped, stale]}
        agent:
          type: object
          required: [role, writes]
          properties:
            role: {type: string}
            description: {type: string}
            runtime: {type: string}
            model: {type: string}
            writes: {type: boolean}
            fallback: {type: boolean, description: "No agent answers, and the node's fallback stands in."}
        usage: {$ref: "#/components/schemas/Usage"}
        earlier: {type: boolean, description: "The status is that of an earlier visit. A loop or a resume reset the node, and the run did not come back to it."}
        from: {type: string, description: "The run that did its work, if this one was rewound from there."}
        deployment:
          type: object
          description: What its latest visit deploys.
          required: [id, environment, release, status, summary]
          properties: {id: {type: string}, environment: {type: string}, url: {type: string}, release: {type: string}, status: {$ref: "#/components/schemas/DeploymentStatus"}, summary: {type: string}, rollback_to: {type: string}}
        reused_from: {type: string, description: "The run whose result was taken over. With items or legs, it is set if all were reused."}
        why_ran: {type: string, description: "Why a step with sources, and without items, could reuse no result."}
        question: {type: string, description: "What an approval asks, with its expressions filled in."}
        awaits_callback: {type: boolean, description: "It is a wait for a callback. While it waits, until is its deadline."}
    Usage:
      x-go-type: runs.Usage
      type: object
      description: What was spent on models. usd and tokens are null if any part of them is unknown.
      required: [usd, tokens, known_usd, known_tokens, calls, cost, count]
      properties:
        usd: {type: number, nullable: true}
        tokens: {type: integer, nullable: true}
        known_usd: {type: number}
        known_tokens: {type: integer}
        calls: {type: integer, description: Prompts given to agents.}
        requests: {type: integer, description: "What those asked of their models, where they say."}
        cost: {type: string, description: "The dollars in words: $1.20, at least $1.20, or unknown."}
        count: {type: string, description: The tokens in words.}
    BudgetStatus:
      x-go-type: runs.BudgetStatus
      type: object
      required: [name, limits, text]
      properties:
        name: {type: string}
        text: {type: string}
        limits:
          type: array
          items:
            type: object
            required: [unit, limit, spent, over]
            properties: {unit: {type: string, enum: [usd, tokens, seconds]}, limit: {type: number}, spent: {type: number}, over: {type: number}}
    Report:
      x-go-type: runs.Report
      type: object
      required: [run, workflow, status, summary, stopped_at, path, nodes, usage, budgets, seconds, working_seconds, waiting_seconds]
      properties:
        run: {type: string}
        workflow: {type: string}
        status: {$ref: "#/components/schemas/RunStatus"}
        summary: {type: string}
        stopped_at: {$ref: "#/components/schemas/Names"}
        receipts: {type: array, items: {$ref: "#/components/schemas/SignedReceipt"}}
        plans: {type: array, description: "Each visit of a plan node, with what ran beside its answer.", items: {$ref: "#/components/schemas/Planning"}}
        path:
          type: array
          description: "Every visit, those of called workflows too, in the order that they began."
          items:
            type: object
            required: [node, visit]
            properties:
              node: {type: string}
              visit: {type: integer}
              outcome: {$ref: "#/components/schemas/Outcome"}
              reason: {type: string}
              fallback: {type: boolean}
              loops_to: {$ref: "#/components/schemas/Names"}
        nodes:
          type: array
          items:
            type: object
            required: [node, visits, attempts, working_seconds, waiting_seconds]
            properties:
              node: {type: string}
              visits: {type: integer}
              attempts: {type: integer}
              working_seconds: {type: number}
              waiting_seconds: {type: number}
              model: {type: string}
              usage: {$ref: "#/components/schemas/Usage"}
        usage: {$ref: "#/components/schemas/Usage"}
        inherited: {$ref: "#/components/schemas/Usage"}
        budgets: {type: array, items: {$ref: "#/components/schemas/BudgetStatus"}}
        seconds: {type: number, description: From start to end.}
        working_seconds: {type: number, description: The time in which some step ran.}
        waiting_seconds: {type: number, description: The time in which none did and a request was open.}
    Rewind:
      x-go-type: launch.RewindRequest
      type: object
      required: [snapshot]
      properties:
        snapshot: {type: string}
        latest: {type: boolean, description: Take the workflow as it is now.}
        key: {type: string, description: A second rewind with the same key returns the first one's run.}
        inputs: {$ref: "#/components/schemas/Values"}
    TranscriptEvent:
      type: object
      required: [time, kind, text]
      properties:
        time: {$ref: "#/components/schemas/Time"}
        kind: {type: string, enum: [prompt, message, tool, result, notice]}
        tool: {type: string}
        text: {type: string}
        failed: {type: boolean}
    QueuedMerge:
      x-go-type: runs.QueuedMerge
      type: object
      required: [branch, position, state, title, run, workflow, node, joined_at]
      properties:
        branch: {type: string}
        position: {type: integer}
        state: {type: string, description: One that is away keeps its place for a resume., enum: [waiting, checking, landing, away]}
        title: {type: string}
        run: {type: string}
        workflow: {type: string}
        node: {type: string}
        joined_at: {$ref: "#/components/schemas/Time"}
        checked_by: {type: string, description: "The run whose merge checks it, alone or in a batch."}
    Planning:
      x-go-type: runs.Planning
      type: object
      required: [node, run, request, rounds]
      properties:
        node: {type: string, description: Its path.}
        run: {type: string, description: The run of the agent's rounds.}
        request: {type: string}
        rounds: {type: array, items: {$ref: "#/components/schemas/PlanTry"}}
        answer: {type: string, description: The agent's last word. Only the steps say what happened.}
    PlanTry:
      x-go-type: runs.PlanTry
      type: object
      required: [refused, steps]
      properties:
        refused: {type: array, description: Why preflight handed each earlier version back., items: {type: string}}
        why: {type: string}
        run: {type: string, description: "The plan's own run, once it has started."}
        steps: {type: array, items: {$ref: "#/components/schemas/Observation"}}
    Observation:
      x-go-type: flow.Observation
      type: object
      required: [plan, run, step, capability, status]
      properties:
        plan: {type: integer}
        run: {type: string}
        step: {type: string}
        capability: {type: string}
        with: {$ref: "#/components/schemas/Values"}
        status: {$ref: "#/components/schemas/NodeStatus"}
        outputs: {$ref: "#/components/schemas/Values"}
        reason: {type: string}
        times: {type: integer, description: "How often a loop has run it, if more than once. All else is of the last time."}
        acts: {type: boolean}
        fault: {type: boolean, description: It observed that something is wrong.}
    Timetable:
      x-go-type: triggers.Timetable
      type: object
      required: [words, next]
      properties: {words: {type: string}, next: {type: array, items: {$ref: "#/components/schemas/Time"}}}
    Schedule:
      x-go-type: triggers.Schedule
      type: object
      required: [id, project, workflow, cron, timezone, words, next, params, overlap, catch_up, past]
      properties:
        id: {type: string}
        project: {type: string, description: The project's name.}
        workflow: {type: string}
        cron: {type: string}
        timezone: {type: string}
        words: {type: string}
        next: {type: array, description: Empty while it is paused., items: {$ref: "#/components/schemas/Time"}}
        params: {$ref: "#/components/schemas/Values"}
        overlap: {type: string, enum: [skip, queue, replace, allow]}
        catch_up: {type: integer}
        paused_by: {type: string}
        stale: {type: boolean, description: "The workflow has mistakes, and this is its last good version's."}
        past: {type: array, description: Newest first., items: {$ref: "#/components/schemas/Tick"}}
        backfilling: {type: integer, description: How many ticks of backfills have yet to start. They are not in past.}
    Range:
      x-go-type: triggers.Range
      type: object
      description: "Each end is an RFC 3339 time, or in the schedule's time zone a time such as 2027-01-04T09:00 or a whole day such as 2027-01-04. Both are included."
      required: [from, to]
      properties: {from: {type: string}, to: {type: string}}
    Backfill:
      x-go-type: triggers.Backfill
      type: object
      required: [workflow, schedule, timezone, ticks, queued, under_way]
      properties:
        workflow: {type: string}
        schedule: {type: string}
        timezone: {type: string}
        ticks: {type: array, description: "Every tick of the range, oldest first. One of which nothing is known is missed.", items: {$ref: "#/components/schemas/Tick"}}
        queued: {type: integer, description: How many ticks this request has made due.}
        under_way: {type: boolean, description: "A run of the range is at work, or a tick is to start with no person's help."}
        held_by: {type: string, description: "The run that waits for a person, if the ticks that are due wait for it."}
    Tick:
      x-go-type: triggers.Tick
      type: object
      required: [time, fate, count]
      properties:
        time: {$ref: "#/components/schemas/Time"}
        fate: {type: string, description: One that is due waits for an earlier run to end., enum: [due, started, skipped, missed, refused]}
        count: {type: integer, description: "How many ticks were missed from this time on, and otherwise 1."}
        late: {type: boolean, description: It catches up.}
        backfilled_by: {type: string, description: "Who asked for it, if it is of a backfill."}
        reason: {type: string}
        run: {type: string}
        status: {$ref: "#/components/schemas/RunStatus"}
    Secret:
      x-go-type: secrets.Secret
      type: object
      required: [name, source]
      properties:
        name: {type: string}
        source: {type: string, enum: [stored, environment, command]}
        set_by: {type: string}
        set_at: {$ref: "#/components/schemas/Time"}
        problem: {type: string}
    Channels:
      x-go-type: notify.Channels
      type: object
      required: [channels]
      properties:
        channels: {type: array, items: {$ref: "#/components/schemas/Channel"}}
        problem: {type: string, description: "Why the project file cannot be used. Until it can, messages wait and clicks are refused."}
    Channel:
      x-go-type: notify.Channel
      type: object
      required: [name, service, target, gets, backlog, dropped]
      properties:
        name: {type: string}
        service: {type: string, enum: [slack, discord, teams, email, webhook]}
        target: {type: string, description: "The service's channel; for a webhook its host, or the name of the secret that holds its URL."}
        gets: {type: array, description: What it gets beside the approvals that name it., items: {type: string, enum: [requests, failures, events]}}
        problem: {type: string, description: "What is missing from its set-up, such as a secret."}
        backlog: {type: integer, description: How many messages wait.}
        dropped: {type: integer, description: How many were given up.}
        sent_at: {$ref: "#/components/schemas/Time"}
        error: {type: string, description: "The last error. It is over, unless retry_at is set."}
        error_at: {$ref: "#/components/schemas/Time"}
        retry_at: {$ref: "#/components/schemas/Time"}
    SecretValue:
      type: object
      required: [value]
      properties: {value: {type: string}}
    Sweep:
      type: object
      properties:
        older_than: {type: string, description: "Spares runs that ended more recently, such as 2d."}
        only:
          type: array
          description: "Spares all but these, as a dry run listed them."
          items: {x-go-type: retention.Removable, type: object, required: [run, what], properties: {run: {type: string}, what: {type: string}}}
        dry_run: {type: boolean}
    Reclaimed:
      x-go-type: retention.Reclaimed
      type: object
      required: [run, workflow, what]
      properties:
        run: {type: string}
        workflow: {type: string}
        what: {type: string, enum: [workspace, logs]}
        ref: {type: string, description: Keeps the files of a worktree that had a change in it.}
        problem: {type: string}
    Doctor:
      x-go-type: doctor.Health
      type: object
      required: [roles, missing_secrets, today, quotas]
      properties:
        capabilities: {$ref: "#/components/schemas/Names"}
        sandbox: {type: string, description: What it stands on.}
        no_host_access: {type: string, description: "Set if servers sandbox every step of the project. It says how to change that."}
        no_sandbox: {type: string, description: Why there is none.}
        sandbox_problem: {type: string, description: "Set if the sandbox cannot use namespaces. It says why, and what to do."}
        git_problem: {type: string, description: Why the installed git cannot merge.}
        equipment_problems: {type: array, items: {type: string}, description: "What keeps the project's tools, images or services from working here."}
        lfs_problem: {type: string, description: Set if the project uses Git LFS and the machine lacks it.}
        roles:
          type: array
          items:
            type: object
            required: [role, writes, tools, commands, schema, cost]
            properties:
              role: {type: string}
              description: {type: string}
              runtime: {type: string}
              model: {type: string}
              provider: {type: string}
              version: {type: string}
              writes: {type: boolean, description: The role may change files.}
              tools: {type: boolean, description: The runtime can read and change files.}
              commands: {type: boolean, description: It can be held to a list of commands.}
              schema: {type: boolean, description: It takes the schema of the answer.}
              cost: {type: boolean, description: It reports dollars as well as tokens.}
              sign_in: {type: string, description: The variable or file that it would sign in with.}
              problem: {type: string, description: Why a workflow that uses the role is refused.}
        missing_secrets: {$ref: "#/components/schemas/Names"}
        today: {$ref: "#/components/schemas/Usage"}
        budget: {$ref: "#/components/schemas/BudgetStatus"}
        quotas:
          type: array
          items: {type: object, required: [provider, percent, resets_at], properties: {provider: {type: string}, percent: {type: number}, resets_at: {$ref: "#/components/schemas/Time"}}}
    Tests:
      type: object
      required: [total, failed, skipped]
      properties: {total: {type: integer}, failed: {type: integer}, skipped: {type: integer}}
    TestStatus: {x-go-type: flow.TestStatus, type: string, enum: [failed, flaky, skipped, passed]}
    TestResult:
      x-go-type: flow.TestResult
      type: object
      required: [name, node, status, message, seconds]
      properties:
        name: {type: string}
        suite: {type: string, description: "Its class, package or file."}
        node: {type: string, description: "The path of its check, such as call/node[item]."}
        status: {$ref: "#/components/schemas/TestStatus"}
        message: {type: string, description: "Why it failed or was skipped. It is masked, and cut at 2,000 bytes."}
        seconds: {type: number}
    FlakyTest:
      x-go-type: runs.FlakyTest
      allOf:
        - {$ref: "#/components/schemas/TestResult"}
        - type: object
          required: [workflow, passes, failures, run, failed_at]
          properties:
            workflow: {type: string}
            passes: {type: integer}
            failures: {type: integer}
            run: {type: string, description: Where it last failed. The message and the seconds are those of that failure.}
            failed_at: {$ref: "#/components/schemas/Time"}
    Checks:
      type: object
      description: The run's checks, by what they say about its tree. Those in no_tests are in failed too.
      properties:
        passed: {$ref: "#/components/schemas/Names"}
        failed: {$ref: "#/components/schemas/Names"}
        stale: {$ref: "#/components/schemas/Names"}
        skipped: {$ref: "#/components/schemas/Names"}
        no_tests: {$ref: "#/components/schemas/Names"}
        unmet: {$ref: "#/components/schemas/Names"}
    Pulse:
      x-go-type: runs.RunCursor
      type: object
      required: [id, root, status, ended, at_rest]
      properties:
        id: {type: string}
        root: {type: string, description: The outermost caller.}
        status: {$ref: "#/components/schemas/RunStatus"}
        ended: {type: boolean}
        at_rest: {type: boolean, description: Nothing will happen soon without a person.}
    Visit:
      x-go-type: runs.Visit
      type: object
      required: [number, status, why, attempts]
      properties:
        number: {type: integer, description: "0 where the node was skipped, not reached, or has yet to start."}
        status: {$ref: "#/components/schemas/NodeStatus"}
        reason: {type: string}
        started_at: {$ref: "#/components/schemas/Time"}
        ended_at: {$ref: "#/components/schemas/Time"}
        why: {type: array, items: {$ref: "#/components/schemas/Why"}}
        attempts: {type: array, items: {$ref: "#/components/schemas/Attempt"}}
        message: {type: string, description: "An approval's question, or an end's message."}
    Why:
      x-go-type: runs.Why
      type: object
      description: "One thing that let a node run, held it back, or chose the way on."
      required: [kind, tone, text]
      properties:
        kind: {type: string, enum: [start, condition, policy, request, lock, deployment, transition, reset]}
        tone: {type: string, enum: [go, wait, stop]}
        text: {type: string}
        rule: {type: string}
        expression: {type: string}
        saw: {$ref: "#/components/schemas/Values"}
        time: {$ref: "#/components/schemas/Time"}
    Attempt:
      x-go-type: runs.Attempt
      type: object
      required: [step, number, status, started_at, inputs]
      properties:
        step: {type: integer}
        number: {type: integer}
        item: {type: string}
        status: {$ref: "#/components/schemas/NodeStatus"}
        reason: {type: string}
        exit_code: {type: integer}
        started_at: {$ref: "#/components/schemas/Time"}
        ended_at: {$ref: "#/components/schemas/Time"}
        command: {type: string, description: "The script, or the arguments with their expressions filled in."}
        inputs: {$ref: "#/components/schemas/Values"}
        outputs: {$ref: "#/components/schemas/Values"}
        tests: {$ref: "#/components/schemas/Tests"}
        failed_tests: {type: array, description: The first ten tests that failed., items: {$ref: "#/components/schemas/TestResult"}}
        artifacts: {type: array, items: {$ref: "#/components/schemas/Artifact"}}
        changed: {type: boolean, description: The files differed when it ended.}
        child: {type: string, description: The run of a called workflow. Such an attempt has no log.}
        sandboxed: {type: boolean}
        hosts: {type: array, items: {type: string}, description: The hosts that it reached through the sandbox's proxy.}
        blocked_hosts: {type: array, items: {type: string}, description: The hosts that the sandbox kept it from.}
        allow_with: {type: string, description: The line of YAML with which the node would allow the blocked hosts.}
        usage: {$ref: "#/components/schemas/Usage"}
        model: {type: string}
        trouble: {type: string, description: Why an agent gave no answer., enum: [sign_in, quota, timeout, refusal, budget, failure]}
        fallback: {type: boolean}
        dropped: {type: array, items: {type: string}, description: "The ignored files that an agent had made or changed, and that were put back as they were."}
        tree: {type: string, description: What a check saw.}
        before: {type: string, description: The snapshot from before it.}
        after: {type: string, description: The snapshot from after it.}
        reused_from: {type: string, description: "The run whose result was taken over, so that the step did not run."}
        why_ran: {type: string, description: Why a step with sources could reuse no result.}
        used: {$ref: "#/components/schemas/Used"}
    Used:
      type: object
      description: Exactly what a step ran with. An image is written as NAME@DIGEST.
      properties:
        tools: {type: object, description: The version of each toolchain., additionalProperties: {type: string}}
        image: {type: string}
        service_images: {type: object, description: The image of each service that has one., additionalProperties: {type: string}}
    Equipment:
      allOf:
        - {$ref: "#/components/schemas/Used"}
        - {type: object, required: [node], properties: {node: {type: string}}}
    Span:
      x-go-type: runs.Span
      type: object
      required: [node, visit, status, started_at, critical, work]
      properties:
        node: {type: string}
        visit: {type: integer}
        status: {$ref: "#/components/schemas/NodeStatus"}
        started_at: {$ref: "#/components/schemas/Time"}
        ended_at: {$ref: "#/components/schemas/Time"}
        critical: {type: boolean}
        work:
          type: array
          description: Its attempts. For the rest of the span it waited.
          items:
            type: object
            required: [status, started_at]
            properties: {status: {$ref: "#/components/schemas/NodeStatus"}, started_at: {$ref: "#/components/schemas/Time"}, ended_at: {$ref: "#/components/schemas/Time"}}
    EventHeader:
      description: What every event has beside its type and its data.
      type: object
      required: [run, seq, time, actor, version]
      properties:
        run: {type: string}
        seq: {type: integer, description: "Counts from 1 within the run, with no gaps."}
        time: {$ref: "#/components/schemas/Time"}
        node: {type: string}
        actor: {type: string}
        version: {type: string}
        rule: {type: string}
        reason: {type: string}
    RunMessage:
      type: object
      required: [events]
      properties: {events: {type: array, items: {$ref: "#/components/schemas/Event"}}}
    ChangeMessage:
      type: object
      required: [changed]
      properties: {changed: {type: boolean, description: False in a message that only shows the socket to be alive.}}
    Log:
      x-go-type: runs.Log
      type: object
      required: [run, step, node, visit, attempt]
      properties:
        run: {type: string}
        step: {type: integer}
        node: {type: string, description: "A path, as release/deploy within a called workflow."}
        item: {type: string}
        visit: {type: integer}
        attempt: {type: integer}
        service: {type: string, description: Set on the log of a service that the attempt started.}
    Artifact:
      x-go-type: runs.Artifact
      type: object
      required: [path, size, sha256, run, step, node, file]
      properties:
        path: {type: string}
        size: {type: integer, format: int64}
        sha256: {type: string}
        run: {type: string}
        step: {type: integer}
        node: {type: string}
        link: {type: string, description: The target of a symbolic link.}
        file: {type: string, description: Where the server keeps it.}
        masked:
          type: string
          description: Names the secrets that are masked in the kept copy. `size` and `sha256` are those of the file as the step made it.
    Environment:
      x-go-type: environments.Environment
      type: object
      required: [name, status, current, waiting]
      properties:
        name: {type: string}
        status: {type: string, enum: [empty, deployed, deploying, uncertain]}
        current:
          type: object
          nullable: true
          description: The last release that succeeded there.
          required: [release, run, commit, artifacts, since, approved_by, deployment, kind, digest]
          properties:
            release: {type: string}
            run: {type: string}
            commit: {type: string}
            artifacts: {type: array, items: {$ref: "#/components/schemas/ReleaseArtifact"}}
            since: {$ref: "#/components/schemas/Time"}
            approved_by: {$ref: "#/components/schemas/Names"}
            deployment: {type: string}
            kind: {$ref: "#/components/schemas/DeploymentKind"}
            digest: {type: string, description: It is the same for the same commit and the same bytes.}
        uncertain: {$ref: "#/components/schemas/Deployment"}
        elsewhere:
          type: object
          description: The last deployment in git's record, if this installation does not know it.
          required: [id, run, release, commit]
          properties: {id: {type: string}, run: {type: string}, release: {type: string}, commit: {type: string}}
        latest: {$ref: "#/components/schemas/Deployment"}
        hold: {$ref: "#/components/schemas/Deployment"}
        waiting: {type: array, items: {$ref: "#/components/schemas/Deployment"}}
        removed: {type: boolean, description: The project file no longer declares it.}
        url: {type: string}
        after: {type: string}
        approvers: {$ref: "#/components/schemas/Names"}
        branches: {$ref: "#/components/schemas/Names"}
        tags: {$ref: "#/components/schemas/Names"}
        problems: {type: array, items: {type: string}, description: "Why the receipts' branch or the forge has not been told of the project's latest deployments."}
    DeploymentKind: {x-go-type: flow.DeploymentKind, type: string, enum: [release, promotion, rollback]}
    DeploymentStatus:
      x-go-type: flow.DeploymentStatus
      type: string
      enum: [waiting, running, interrupted, succeeded, failed, rolled_back, skipped, rejected, superseded, cancelled]
    ReleaseArtifact:
      x-go-type: flow.Artifact
      type: object
      required: [path, size, sha256]
      properties: {path: {type: string}, size: {type: integer, format: int64}, sha256: {type: string}, link: {type: string}, masked: {type: string}}
    Deployment:
      x-go-type: environments.Deployment
      type: object
      required: [id, environment, kind, status, release, commit, artifacts, digest, run, workflow, node, started_by, approved_by, requested_at]
      properties:
        id: {type: string}
        environment: {type: string}
        kind: {$ref: "#/components/schemas/DeploymentKind"}
        status: {$ref: "#/components/schemas/DeploymentStatus"}
        reason: {type: string}
        uncertain: {type: boolean, description: It may have left the environment with any mix of two releases.}
        release: {type: string}
        commit: {type: string}
        tree: {type: string}
        artifacts: {type: array, items: {$ref: "#/components/schemas/ReleaseArtifact"}}
        digest: {type: string}
        replaces: {type: string, description: The release that was in place before it.}
        run: {type: string, description: The outermost run.}
        workflow: {type: string}
        node: {type: string}
        started_by: {type: string}
        approved_by: {$ref: "#/components/schemas/Names"}
        requested_at: {$ref: "#/components/schemas/Time"}
        started_at: {$ref: "#/components/schemas/Time"}
        ended_at: {$ref: "#/components/schemas/Time"}
    DeploymentPage:
      x-go-type: environments.HistoryPage
      type: object
      required: [items]
      properties: {items: {type: array, items: {$ref: "#/components/schemas/Deployment"}}, next: {type: string}}
    EnvironmentDiff:
      x-go-type: environments.Diff
      type: object
      required: [environment, other, same_release]
      properties:
        environment: {$ref: "#/components/schemas/DiffSide"}
        other: {$ref: "#/components/schemas/DiffSide"}
        same_release: {type: boolean, description: Both have the same commit and the same bytes.}
    DiffSide:
      x-go-type: environments.Side
      type: object
      required: [name, commit, commits, count]
      properties:
        name: {type: string}
        branch: {type: boolean, description: The name is that of the tracked branch.}
        release: {type: string}
        commit: {type: string}
        count: {type: integer, description: How many commits only this side has.}
        commits:
          type: array
          description: The newest 200 of those.
          items: {type: object, required: [commit, author, time, subject], properties: {commit: {type: string}, author: {type: string}, time: {$ref: "#/components/schemas/Time"}, subject: {type: string}}}
    DeliveryMetrics:
      x-go-type: environments.Metrics
      type: object
      required: [total, days]
      properties:
        total: {$ref: "#/components/schemas/DeliveryFigures"}
        days:
          type: array
          description: Each day in UTC, oldest first.
          items: {$ref: "#/components/schemas/DeliveryDay"}
    DeliveryDay:
      x-go-type: any
      allOf: [{$ref: "#/components/schemas/DeliveryFigures"}, {type: object, required: [date], properties: {date: {type: string}}}]
    DeliveryFigures:
      x-go-type: environments.Figures
      type: object
      required: [deployments, per_day, failures, failure_rate, lead_seconds, restore_seconds]
      properties:
        deployments: {type: integer, description: "Those that succeeded, but for rollbacks."}
        per_day: {type: number}
        failures: {type: integer, description: "Those that failed, and the releases that were rolled back later."}
        failure_rate: {type: number, nullable: true, description: From 0 to 1.}
        lead_seconds: {type: number, nullable: true, description: The mean time from a release's commit to its deployment.}
        restore_seconds: {type: number, nullable: true, description: The mean time from a bad deployment until a good release was in place again.}
    Promotion:
      x-go-type: environments.Promotion
      type: object
      additionalProperties: false
      required: [from]
      properties:
        from: {type: string}
        expect: {type: string, description: The deployment that must still be current there.}
    Rollback:
      type: object
      additionalProperties: false
      properties: {to: {type: string, description: "A release's label, a commit or a deployment's id. Default: the release before."}}
    DeploymentRecord:
      x-go-type: receipts.DeploymentRecord
      type: object
      required: [id, run, kind, status, release, commit]
      properties: {id: {type: string}, run: {type: string}, kind: {type: string}, status: {type: string}, release: {type: string}, commit: {type: string}, approved_by: {$ref: "#/components/schemas/Names"}, ended_at: {$ref: "#/components/schemas/Time"}}
    Consumed:
      x-go-type: flow.Consumed
      type: object
      required: [path, size, sha256, run, step, node]
      properties:
        path: {type: string}
        size: {type: integer, format: int64}
        sha256: {type: string}
        run: {type: string}
        step: {type: integer}
        link: {type: string, description: The target of a symbolic link.}
        node: {type: string, description: The node that kept it.}
        masked: {type: string, description: Names the secrets that are masked in the kept copy.}
    SignedReceipt:
      x-go-type: runs.SignedReceipt
      type: object
      description: As it is on record. Only `sluice verify` checks it.
      required: [run, node, step, kind, key, subject]
      properties:
        run: {type: string}
        node: {type: string}
        step: {type: integer}
        kind: {$ref: "#/components/schemas/ReceiptKind"}
        commit: {type: string, description: The commit that carries it. A deploy has none.}
        key: {type: string, description: The fingerprint of the key that signed it.}
        subject:
          type: array
          description: "What shipped: a `gitTree`, or artifacts with their `sha256`."
          items: {type: object, required: [name, digest], properties: {name: {type: string}, digest: {type: object, additionalProperties: {type: string}}}}
        evidence: {$ref: "#/components/schemas/Evidence"}
        envelope: {type: object, additionalProperties: true, description: "The DSSE envelope, whose payload is an in-toto statement of subject and evidence."}
    ReceiptKind: {x-go-type: receipts.Kind, type: string, enum: [merge, batch, pull_request, deploy, deployment]}
    Evidence:
      x-go-type: receipts.Evidence
      type: object
      required: [kind, time, run, workflow, logs]
      properties:
        kind: {$ref: "#/components/schemas/ReceiptKind"}
        time: {$ref: "#/components/schemas/Time"}
        run:
          type: object
          required: [id, node, step, started_by, mode]
          properties: {id: {type: string}, node: {type: string}, step: {type: integer}, started_by: {type: string}, mode: {type: string}, commit: {type: string}, tag: {type: string}, untrusted: {type: boolean}, inplace: {type: boolean}}
        branch: {type: string}
        base: {type: string, description: The commit that a pull request stands on.}
        environment:
          type: object
          description: What an environment has after a deployment has started or ended. The subjects are the release of `current`.
          required: [name, deployment]
          properties: {name: {type: string}, project: {type: string}, deployment: {$ref: "#/components/schemas/DeploymentRecord"}, current: {$ref: "#/components/schemas/DeploymentRecord"}, uncertain: {$ref: "#/components/schemas/DeploymentRecord"}}
        base_trees: {$ref: "#/components/schemas/Names"}
        tree: {type: string, description: "The run's own, before it was combined with other changes."}
        commit:
          type: object
          description: The commit as it is without its receipt.
          required: [sha256, parents, author, message_sha256]
          properties: {sha256: {type: string}, parents: {$ref: "#/components/schemas/Names"}, author: {type: string}, message_sha256: {type: string}}
        batch: {type: object, required: [runs, tree], properties: {runs: {$ref: "#/components/schemas/Names"}, tree: {type: string}}}
        workflow:
          type: object
          required: [name, digest, files]
          properties: {name: {type: string}, digest: {type: string}, commit: {type: string}, dirty: {type: boolean}, files: {type: object, additionalProperties: {type: string}}}
        checks:
          type: array
          items: {type: object, required: [name, result], properties: {name: {type: string}, result: {type: string}, tree: {type: string}, optional: {type: boolean}, tests: {type: integer}, reused_from: {$ref: "#/components/schemas/Names"}, equipment: {$ref: "#/components/schemas/Equipment"}}}
        reused:
          type: array
          description: The steps that took over the result of another run.
          items: {type: object, required: [node, run], properties: {node: {type: string}, run: {type: string}}}
        equipment: {type: array, description: The exact tools and images of each step that had some., items: {$ref: "#/components/schemas/Equipment"}}
        agents:
          type: array
          items: {type: object, required: [node, role, runtime], properties: {node: {type: string}, role: {type: string}, runtime: {type: string}, model: {type: string}}}
        reviews:
          type: array
          items: {type: object, required: [node, tree, accepted], properties: {node: {type: string}, tree: {type: string}, accepted: {type: boolean}}}
        approvals:
          type: array
          items:
            type: object
            required: [node, request, rule, by, time, digest]
            properties:
              node: {type: string}
              request: {type: string}
              rule: {type: string}
              by: {$ref: "#/components/schemas/Names"}
              time: {$ref: "#/components/schemas/Time"}
              digest: {type: string}
              tree: {type: string}
              outputs: {$ref: "#/components/schemas/Values"}
        artifacts:
          type: array
          items: {type: object, required: [path, sha256, from, node], properties: {path: {type: string}, sha256: {type: string}, from: {type: string}, node: {type: string}}}
        logs: {type: array, items: {$ref: "#/components/schemas/ChainLink"}}
    ChainLink:
      x-go-type: auditlog.Link
      type: object
      description: The hash that stands for a run's events up to one of them.
      required: [run, seq, sha256]
      properties: {run: {type: string}, seq: {type: integer}, sha256: {type: string}}
    ChainAudit:
      x-go-type: audit.Report
      type: object
      required: [verified, runs, events, anchored, breaks, missing, expired]
      properties:
        verified: {type: boolean}
        runs: {type: integer}
        events: {type: integer}
        anchored: {type: integer, description: How many of the events a signed receipt in git vouches for.}
        breaks:
          type: array
          description: The first fault of each broken log.
          items: {type: object, required: [run, seq, problem], properties: {run: {type: string}, seq: {type: integer}, problem: {type: string}}}
        missing:
          type: array
          description: The runs that are gone from the database, and that neither retention nor a baseline accounts for.
          items: {type: object, required: [run, problem], properties: {run: {type: string}, problem: {type: string}}}
        expired: {type: integer, description: How many runs retention removed.}
        excused:
          type: array
          description: For each baseline, the runs that receipts name and that were already gone at its time.
          items:
            type: object
            required: [reason, time, runs]
            properties:
              reason: {type: string, description: Either migration or restore.}
              time: {$ref: "#/components/schemas/Time"}
              runs: {$ref: "#/components/schemas/Names"}
        head: {$ref: "#/components/schemas/ChainLink"}
        notes: {$ref: "#/components/schemas/Names"}
    SigningKey:
      x-go-type: audit.SigningKey
      type: object
      required: [id, pem]
      properties: {id: {type: string}, pem: {type: string}}
    Snapshot:
      x-go-type: runs.Snapshot
      type: object
      required: [id, node, when, tree, commit, visit, attempt, time]
      properties:
        id: {type: string}
        node: {type: string}
        when: {type: string, enum: [before, after]}
        tree: {type: string}
        commit: {type: string}
        visit: {type: integer}
        attempt: {type: integer}
        item: {type: string}
        time: {$ref: "#/components/schemas/Time"}
    Diff:
      x-go-type: diffs.Diff
      type: object
      required: [stat, patch, truncated]
      properties:
        stat: {type: string, description: Git's summary. It is empty if nothing changed.}
        patch: {type: string}
        truncated: {type: boolean}
        divergence:
          type: object
          description: For a request, how the code that its run started from differs from the tracked branch as that stands now.
          required: [summary, ahead, behind, diff]
          properties:
            summary: {type: string}
            ahead: {type: integer}
            behind: {type: integer}
            uncommitted: {type: boolean}
            since: {type: string, description: The diff leads from this commit to the one in tree.}
            tree: {type: string}
            diff:
              type: object
              description: What the code has and the branch lacks. It is empty if the request's own diff holds that already.
              required: [stat, patch, truncated]
              properties: {stat: {type: string}, patch: {type: string}, truncated: {type: boolean}}

    Choice: {x-go-type: flow.Choice, type: string, enum: [approve, retry, reject]}
    Request:
      x-go-type: flow.OpenRequest
      type: object
      required: [id, run, root, workflow, project, started_by, inputs, node, kind, reason, rule, digest, choices, quorum, opened_at]
      properties:
        id: {type: string}
        run: {type: string}
        root: {type: string}
        workflow: {type: string}
        item: {type: string, description: The items of the for_each calls that lead to the run.}
        project: {type: string, description: The project's path.}
        started_by: {type: string}
        inputs: {$ref: "#/components/schemas/Values"}
        branch: {type: string}
        commit: {type: string, description: The commit that the run started from.}
        note: {type: string, description: The run's meta.}
        fixed: {$ref: "#/components/schemas/Values"}
        deploys: {type: string, description: "The deployments that it is about or leads to, in words."}
        renews: {$ref: "#/components/schemas/Names"}
        warnings: {$ref: "#/components/schemas/Names"}
        node: {type: string}
        kind: {type: string, enum: [approval, policy, exhausted, interrupted]}
        stage: {type: string, enum: [before, after]}
        reason: {type: string}
        rule: {type: string}
        digest: {type: string}
        action: {type: string}
        choices: {type: array, items: {$ref: "#/components/schemas/Choice"}}
        since: {type: string, description: The diff under review leads from this tree to the one in tree.}
        tree: {type: string}
        checks: {$ref: "#/components/schemas/Checks"}
        artifacts: {type: array, description: "What the node consumes or may ship, or the nodes after an approval will.", items: {$ref: "#/components/schemas/Consumed"}}
        next:
          type: array
          description: What directly follows an approval. An action without a digest is not known yet.
          items: {type: object, required: [node], properties: {node: {type: string}, action: {type: string}, digest: {type: string}, environment: {type: string}, release: {type: string}}}
        reruns: {$ref: "#/components/schemas/Names"}
        transition: {type: integer}
        budget: {type: string, description: "Names the budget that is used up, in place of a loop."}
        answer:
          type: object
          description: What the agent under review said.
          required: [node, outputs]
          properties: {node: {type: string}, outputs: {$ref: "#/components/schemas/Values"}, fallback: {type: boolean}}
        fields: {type: array, description: "What an approver fills in. Once one has, outputs holds the values, which every further approver must send too.", items: {$ref: "#/components/schemas/Field"}}
        outputs: {$ref: "#/components/schemas/Values"}
        approvers: {type: array, description: "One of each list must approve. An entry is a person, or group:NAME.", items: {$ref: "#/components/schemas/Names"}}
        voters: {$ref: "#/components/schemas/Names"}
        further_quorums:
          type: array
          description: These must be reached too, when the request stands in for several approvals.
          items: {type: object, required: [count], properties: {count: {type: integer}, voters: {$ref: "#/components/schemas/Names"}}}
        barred: {type: string, description: The person who started the run and so may not approve.}
        quorum: {type: integer}
        approvals: {$ref: "#/components/schemas/Names"}
        groups: {type: object, description: "The groups that those who approved signed in with.", additionalProperties: {$ref: "#/components/schemas/Names"}}
        comment: {type: string}
        opened_at: {$ref: "#/components/schemas/Time"}
        expires_at: {$ref: "#/components/schemas/Time"}
    Field:
      x-go-type: templates.Field
      type: object
      required: [name, type]
      properties:
        name: {type: string}
        type: {type: string, enum: [string, number, boolean, list, object]}
        choices: {$ref: "#/components/schemas/Names"}
    InboxItem:
      type: object
      required: [request, project, started_by, waits_for, options]
      properties:
        request: {$ref: "#/components/schemas/Request"}
        project: {type: string, description: "The project's name, or its path if it is not registered."}
        started_by: {type: string}
        waits_for: {type: string, description: "Who must decide, in words."}
        options: {type: array, items: {$ref: "#/components/schemas/Option"}}
    Option:
      type: object
      required: [choice, meaning]
      properties:
        choice: {$ref: "#/components/schemas/Choice"}
        meaning: {type: string, description: What it would do.}
        refusal: {type: string, description: Why the caller cannot choose it.}
    RequestPage:
      type: object
      required: [items, total]
      properties: {items: {type: array, items: {$ref: "#/components/schemas/InboxItem"}}, total: {type: integer}, next: {type: string}}
    Decision:
      type: object
      required: [choice]
      description: "To approve a request that has fields, outputs holds a value for each field, or the text of that value."
      properties: {choice: {$ref: "#/components/schemas/Choice"}, comment: {type: string}, outputs: {$ref: "#/components/schemas/Values"}}
    Decided:
      type: object
      required: [request, state]
      properties:
        request: {type: string}
        state:
          x-go-type: flow.RequestState
          type: string
          description: "`open` while a quorum is not met; `void` if the files had changed, so that a new request opens."
          enum: [open, approved, rejected, retried, void, withdrawn, expired]

    GoalId: {x-go-type: backlog.ID, type: string, example: g12}
    GoalIds: {type: array, items: {$ref: "#/components/schemas/GoalId"}}
    GoalState: {x-go-type: backlog.State, type: string, enum: [backlog, todo, in-progress, qa, ready-merge, build, review, done, failed, cancelled]}
    GoalQA: {x-go-type: backlog.QA, type: string, enum: [before-merge, after-merge]}
    Goal:
      x-go-type: goals.Goal
      type: object
      required: [id, project, title, state, priority, workflow, created_by, created_at, moved_at, round, moves]
      properties:
        id: {$ref: "#/components/schemas/GoalId"}
        project: {type: string, description: The project's path.}
        project_name: {type: string, description: Missing if the project is not registered.}
        title: {type: string}
        state: {$ref: "#/components/schemas/GoalState"}
        priority: {type: integer, description: A higher one is claimed sooner.}
        depends_on: {$ref: "#/components/schemas/GoalIds"}
        feature: {type: string}
        order: {type: integer, description: Its place in the feature.}
        workflow: {type: string}
        mode: {$ref: "#/components/schemas/Mode"}
        qa: {$ref: "#/components/schemas/GoalQA"}
        key: {type: string}
        created_by: {type: string}
        created_at: {$ref: "#/components/schemas/Time"}
        moved_at: {$ref: "#/components/schemas/Time"}
        round: {type: integer, description: "The latest round, or 0."}
        run: {type: string, description: That round's run.}
        run_status: {$ref: "#/components/schemas/RunStatus"}
        reason: {type: string, description: "How it came to its state, where that is not plain."}
        splitting: {type: string, description: "The run in which a Steward splits it, until that ends."}
        split_from: {$ref: "#/components/schemas/GoalId"}
        split_into: {$ref: "#/components/schemas/GoalIds"}
        why: {$ref: "#/components/schemas/GoalWhy"}
        moves:
          type: array
          description: The moves that the caller may make now.
          items:
            type: object
            required: [to, action]
            properties: {to: {$ref: "#/components/schemas/GoalState"}, action: {type: string, enum: [queue, shelve, retry, accept, decline, cancel]}}
        may_split: {type: boolean}
        review: {type: string, description: The request that accepts or declines it.}
        last_round: {type: boolean, description: "To decline the round under way fails the goal, since the limit on rounds allows no other."}
    GoalWhy:
      x-go-type: backlog.Why
      type: object
      description: Why a goal that has not ended is not being worked on.
      required: [cause, text]
      properties:
        cause: {type: string, enum: [backlog, dependency, feature, limit, pause, refusal, split, person, server]}
        text: {type: string}
        goals: {$ref: "#/components/schemas/GoalIds"}
        limit: {type: string}
    GoalPage:
      x-go-type: goals.Page
      allOf:
        - {$ref: "#/components/schemas/Goal"}
        - type: object
          required: [dependencies, dependants, rounds, usage]
          properties:
            description: {type: string}
            acceptance: {$ref: "#/components/schemas/Names"}
            params: {$ref: "#/components/schemas/Values"}
            comment: {type: string, description: What a person said about the last round.}
            dependencies: {type: array, items: {$ref: "#/components/schemas/GoalLink"}}
            dependants: {type: array, items: {$ref: "#/components/schemas/GoalLink"}}
            rounds: {type: array, description: The oldest first., items: {$ref: "#/components/schemas/GoalRound"}}
            split: {$ref: "#/components/schemas/GoalSplit"}
            usage: {$ref: "#/components/schemas/Usage"}
    GoalLink:
      x-go-type: goals.Link
      type: object
      required: [id, title, state]
      properties: {id: {$ref: "#/components/schemas/GoalId"}, title: {type: string}, state: {$ref: "#/components/schemas/GoalState"}}
    GoalRound:
      x-go-type: goals.Round
      type: object
      required: [number, run, status, summary, machine, started_at, checks, stages, rebuild, usage]
      properties:
        number: {type: integer}
        run: {type: string}
        status: {$ref: "#/components/schemas/RunStatus"}
        summary: {type: string}
        machine: {type: string}
        providers: {$ref: "#/components/schemas/Names"}
        qa: {type: string, description: The input qa that the round was started with.}
        started_at: {$ref: "#/components/schemas/Time"}
        ended_at: {$ref: "#/components/schemas/Time"}
        merged: {type: array, description: "The commits that it put on a branch, by a merge or a pull request.", items: {type: string}}
        pull_requests: {type: array, description: The addresses of those that it opened., items: {type: string}}
        checks: {$ref: "#/components/schemas/Checks"}
        stages:
          type: array
          description: "The nodes that have a goal_state, those of called workflows too."
          items:
            type: object
            required: [run, node, state, status]
            properties:
              run: {type: string}
              node: {type: string}
              state: {$ref: "#/components/schemas/GoalState"}
              status: {$ref: "#/components/schemas/NodeStatus"}
              outputs: {nullable: true}
              reason: {type: string}
        rebuild: {$ref: "#/components/schemas/NodeStatus"}
        declined: {type: object, required: [by], properties: {by: {type: string}, comment: {type: string}}}
        accepted: {type: array, items: {type: object, required: [by], properties: {by: {type: string}, comment: {type: string}}}}
        notes:
          type: array
          description: The last answer of each Reviewer agent.
          items: {type: object, required: [run, node, outputs], properties: {run: {type: string}, node: {type: string}, outputs: {$ref: "#/components/schemas/Values"}}}
        usage: {$ref: "#/components/schemas/Usage"}
    GoalSplit:
      x-go-type: goals.Split
      type: object
      required: [run, status, summary]
      properties:
        run: {type: string}
        status: {$ref: "#/components/schemas/RunStatus"}
        summary: {type: string}
        proposal:
          type: array
          items: {type: object, required: [title, description], properties: {title: {type: string}, description: {type: string}, acceptance: {$ref: "#/components/schemas/Names"}}}
        request: {type: string, description: "Approving it accepts the proposal, and a retry asks for another."}
    GoalList:
      x-go-type: goals.List
      type: object
      required: [items, total]
      properties: {items: {type: array, items: {$ref: "#/components/schemas/Goal"}}, total: {type: integer}, next: {type: string}}
    Board:
      x-go-type: goals.Board
      type: object
      required: [columns, features]
      properties:
        columns:
          type: array
          description: "One for each state, in their order."
          items:
            type: object
            required: [state, items, total]
            properties: {state: {$ref: "#/components/schemas/GoalState"}, items: {type: array, items: {$ref: "#/components/schemas/Goal"}}, total: {type: integer}, next: {type: string}}
        features: {type: array, description: Up to 500 features that have a goal left., items: {type: string}}
    GoalChange:
      x-go-type: backlog.Patch
      type: object
      description: An empty value clears a field. A list or an object replaces the whole.
      properties:
        title: {type: string, maxLength: 200}
        description: {type: string}
        acceptance: {$ref: "#/components/schemas/Names"}
        priority: {type: integer, minimum: -1000, maximum: 1000}
        depends_on: {$ref: "#/components/schemas/GoalIds"}
        feature: {type: string, maxLength: 100}
        order: {type: integer, minimum: 0, description: "Default: after the last goal of the feature."}
        workflow: {type: string}
        params: {$ref: "#/components/schemas/Values"}
        mode: {type: string, enum: ["", supervised, hybrid, autonomous], description: It can only tighten the workflow's.}
        qa: {type: string, enum: ["", before-merge, after-merge], description: The workflow must have the input qa.}
    GoalEdit:
      x-go-type: goals.Edit
      allOf:
        - {$ref: "#/components/schemas/GoalChange"}
        - type: object
          description: "was holds what you saw in the fields that you change. The edit is refused if someone has changed one of those since."
          properties:
            was: {$ref: "#/components/schemas/GoalChange"}
    NewGoal:
      x-go-type: goals.AddRequest
      allOf:
        - {$ref: "#/components/schemas/GoalChange"}
        - type: object
          properties:
            backlog: {type: boolean, description: "Start in backlog, not in todo."}
            key: {type: string, description: Makes the request idempotent within the project.}
    GoalMove:
      x-go-type: goals.Move
      type: object
      required: [to]
      description: The move is refused if from or request is given and no longer holds.
      properties:
        to: {$ref: "#/components/schemas/GoalState"}
        from: {$ref: "#/components/schemas/GoalState"}
        request: {type: string, description: The review that an accept or a decline is about.}
        comment: {type: string, description: "It goes to the next round after a decline or a retry, and is the reason of a cancel."}
    SplitWish:
      type: object
      properties: {comment: {type: string, description: What the Steward should keep in mind.}}
    BulkChange:
      x-go-type: goals.BulkChange
      type: object
      required: [goals]
      properties:
        goals: {type: array, minItems: 1, maxItems: 500, items: {type: string}}
        set: {$ref: "#/components/schemas/GoalChange"}
        to: {type: string, enum: [backlog, todo]}
    BulkCancel:
      x-go-type: goals.BulkCancel
      type: object
      required: [goals]
      properties: {goals: {type: array, minItems: 1, maxItems: 500, items: {type: string}}, reason: {type: string}}
    GoalResult:
      x-go-type: goals.Result
      type: object
      required: [id, result]
      properties:
        id: {type: string}
        result: {type: string, enum: [changed, cancelled, stopping, unchanged, refused], description: A goal is stopping while its run's last steps end.}
        state: {$ref: "#/components/schemas/GoalState"}
        reason: {type: string, description: Why it was left alone.}
    Fleet:
      x-go-type: limits.Status
      type: object
      required: [machine, limits, pauses]
      properties:
        machine: {type: string, description: The one that answers.}
        limits:
          type: array
          items:
            type: object
            required: [name, most, used]
            properties:
              name: {type: string, description: "global, machine:NAME, provider:NAME, review, or a project's goals."}
              project: {type: string, description: The name of the project whose file it is in.}
              most: {type: integer}
              used: {type: integer}
              default: {type: boolean}
        pauses:
          type: array
          items:
            type: object
            required: [scope, by, at]
            properties: {scope: {type: string, enum: [agents, project, everything]}, project: {type: string}, by: {type: string}, at: {$ref: "#/components/schemas/Time"}}
    LimitChange:
      type: object
      required: [name, most]
      properties:
        name: {type: string, description: "global, machine (each one), machine:NAME, provider:NAME or review."}
        most: {type: integer, minimum: 0, maximum: 1000, description: 0 takes it back to its default.}
    PauseWish:
      type: object
      required: [scope]
      properties: {scope: {x-go-type: backlog.Scope, type: string, enum: [agents, everything]}}

    AuditType:
      x-go-type: string
      type: string
      enum: [run_started, run_paused, run_resumed, run_interrupted, run_ending, run_finished, policy_decided,
        request_opened, request_answered, request_closed, signed_in, token_created, token_revoked, project_added, project_changed, project_moved, project_removed, host_access_granted, host_access_withdrawn,
        file_committed, budget_raised, deployment_changed, hold_lifted, secret_set, secret_removed, schedule_paused, schedule_resumed, schedule_backfilled, branch_rewritten, branch_broken, trigger_refused,
        goal_added, goal_changed, goal_moved, goal_split, limit_set, work_paused, work_resumed]
    AuditEntry:
      x-go-type: auditlog.Entry
      type: object
      description: It holds no input, output or command; digests stand in for them.
      required: [id, time, type, actor]
      properties:
        id: {type: integer, format: int64}
        time: {$ref: "#/components/schemas/Time"}
        type: {$ref: "#/components/schemas/AuditType"}
        actor: {type: string}
        project: {type: string, description: The project's path.}
        run: {type: string}
        seq: {type: integer}
        workflow: {type: string}
        node: {type: string}
        version: {type: string}
        rule: {type: string}
        subject: {type: string, description: "The request, token, project, goal or limit."}
        result: {type: string, description: "The mode, status, verdict, kind of request, choice, state, roles or branch."}
        comment: {type: string, description: What the person said with a decision.}
        digest: {type: string, description: The digest of the request.}
        inputs_digest: {type: string}
        outputs_digest: {type: string}
    AuditPage:
      type: object
      required: [items]
      properties: {items: {type: array, items: {$ref: "#/components/schemas/AuditEntry"}}, next: {type: string}}

    FileKind: {x-go-type: editor.Kind, type: string, enum: [workflow, policy, project]}
    File:
      x-go-type: editor.File
      type: object
      required: [file, kind, name, exists, changed]
      properties:
        file: {type: string}
        kind: {$ref: "#/components/schemas/FileKind"}
        name: {type: string}
        exists: {type: boolean, description: It is on the tracked branch.}
        changed: {type: boolean, description: It has a draft with changes.}
        unpushed: {type: boolean}
    Gallery:
      x-go-type: gallery.Gallery
      type: object
      required: [workflows, problems]
      properties:
        workflows: {type: array, items: {$ref: "#/components/schemas/Listing"}}
        problems: {type: array, description: Why a catalog is left out., items: {type: string}}
    Listing:
      x-go-type: catalog.Listing
      x-go-type-import: {path: sluice/templates/catalog}
      type: object
      required: [id, name, catalog, description, installed, inputs, needs, files]
      properties:
        id: {type: string, description: What the operation install takes.}
        name: {type: string}
        catalog: {type: string, description: "project, built-in, or the name of one of the project's catalogs."}
        description: {type: string}
        installed: {type: boolean, description: The project has a workflow of that name.}
        inputs: {type: array, items: {$ref: "#/components/schemas/Input"}}
        needs:
          type: array
          items:
            type: object
            required: [kind, lacking]
            properties:
              kind: {type: string, enum: [runtime, capability, environment, forge, secret, program]}
              name: {type: string}
              lacking: {type: boolean, description: "The project file should have it, and does not. Secrets and programs are not looked for."}
        settings: {type: string, description: What to add to the project file for the needs that are lacking.}
        files: {type: array, items: {type: string}}
    Version:
      x-go-type: git.Revision
      type: object
      required: [commit, author, time, subject, file]
      properties:
        commit: {type: string}
        author: {type: string}
        time: {$ref: "#/components/schemas/Time"}
        subject: {type: string}
        file: {type: string, description: The file's name at that commit.}
    Point:
      x-go-type: editor.Point
      type: object
      description: The top left corner of a node.
      required: [x, "y"]
      properties: {x: {type: number}, "y": {type: number}}
    Positions: {x-go-type: editor.Positions, type: object, description: By node., additionalProperties: {$ref: "#/components/schemas/Point"}}
    TextChange:
      x-go-type: editor.TextChange
      type: object
      description: Offsets count UTF-16 units in the text before the update. The changes of one update are in order and do not overlap.
      required: [from, to, insert]
      properties: {from: {type: integer}, to: {type: integer}, insert: {type: string}}
    Operation:
      x-go-type: editor.Operation
      type: object
      required: [op]
      description: |
        All but `text`, `merge`, `move`, `arrange` and those on the whole draft are refused while the text is not YAML.
        - `set` (`path`, `value`) and `delete` (`path`). The index after a list's last appends. A form also sends `item`, and with it
          `was`, `adds` and `prune`.
        - `raise` (`path` or `item`) swaps an item of a list with the one before it.
        - `add` (`value`: the node; `name`: a wish; `position`; `positions` of others; `edge`: insert it there, or `from`: it needs that node).
        - `connect` (`from`, `to`; `kind`; `on`). An edge that leads back becomes a loop with `max: 3`.
        - `remove` (`nodes`, `edges`). The paths through a removed node are joined up. It is refused if a node on a branch would run every time.
        - `insert` (`from`: a node with no edges; `edge`; `positions`) leads the edge through that node.
        - `rename` (`name`; `from`, which is `group/node` for a node of a group, or else `path` or `item`). Every reference follows.
        - `paste` (`text`: nodes by name, as YAML or JSON; `positions`, by those names) and `duplicate` (`nodes`; `positions`).
        - With the `path` or the `item` of a group, `add`, `connect`, `remove`, `insert`, `paste` and `duplicate` act on that group's nodes.
        - `move` (`positions`), and `arrange`, which forgets them all.
        - `text` (`version`, `updates`), refused as `stale` unless that is the draft's version. Each update makes one version.
        - `merge` (`base`, `text`) brings in what was typed without a connection. Conflicts are marked in the text.
        - `undo` and `redo`, of this client's own operations.
        - `discard`; `load` (`file`, and `commit` or else the tip) to copy or restore; `rename_file` (`name`); `delete_file` and `keep_file`.
        - `install` (`name`: an `id` from the gallery), in the empty draft of that workflow. Its tests and other files are committed with it.
        - `resume` brings the work on the branch of the draft's `proposal` back into the draft, which must have no changes.
        - `settle` (`commit` and `version` of a preview; `texts`: one for each of its conflicts).
      properties:
        op:
          type: string
          enum: [set, delete, raise, add, insert, connect, remove, rename, paste, duplicate, move, arrange, text, merge, undo, redo,
            discard, load, install, rename_file, delete_file, keep_file, settle, resume]
        path: {$ref: "#/components/schemas/Names"}
        value: {}
        name: {type: string}
        from: {type: string}
        to: {type: string}
        kind: {type: string, enum: [needs, transition]}
        "on": {type: string, enum: [success, failure, timeout, rejected, exhausted]}
        edge: {type: string}
        edges: {$ref: "#/components/schemas/Names"}
        nodes: {$ref: "#/components/schemas/Names"}
        position: {$ref: "#/components/schemas/Point"}
        positions: {$ref: "#/components/schemas/Positions"}
        text: {type: string}
        base: {type: string}
        version: {type: integer}
        updates: {type: array, items: {type: array, items: {$ref: "#/components/schemas/TextChange"}}}
        file: {type: string}
        commit: {type: string}
        texts: {$ref: "#/components/schemas/Names"}
        key: {type: string, description: An operation that this client sends again with the same key is applied once.}
        item: {type: string, description: "An id from the draft's `ids`. `path` starts at that value, wherever it now is."}
        was: {description: "The value that was edited, or null for none. If it has changed since, the two edits are merged as text, or refused."}
        adds: {type: string, description: "The id of an item of the list at `path`, which is appended if the list does not have it yet."}
        prune: {type: integer, description: "How many of the collections around a deleted value go with it, if it is their last part."}
        ids:
          type: object
          description: The ids of the nodes and transitions that it names, by name and by edge id. It acts on those, whatever they are now called.
          additionalProperties: {type: string}
    Identity:
      x-go-type: editor.Identity
      type: object
      description: Names a map, a list or an item of a list for as long as it lives, through renames and moves.
      required: [id]
      properties:
        id: {type: string}
        parts: {type: object, description: By key or by index., additionalProperties: {$ref: "#/components/schemas/Identity"}}
    Presence:
      x-go-type: editor.Presence
      type: object
      description: What one tab is doing. It is not stored.
      properties:
        client: {type: string, description: Set by the server.}
        person: {type: string, description: Set by the server.}
        nodes: {$ref: "#/components/schemas/Names"}
        edges: {$ref: "#/components/schemas/Names"}
        dragging: {$ref: "#/components/schemas/Positions"}
        cursor: {type: array, description: The two ends of its selection in the text., items: {type: integer}}
    EditorCommand:
      x-go-type: editor.Command
      type: object
      properties:
        id: {type: integer, description: Comes back in the reply to the operation.}
        operation: {$ref: "#/components/schemas/Operation"}
        presence: {$ref: "#/components/schemas/Presence"}
    EditorMessage:
      x-go-type: editor.Message
      type: object
      properties:
        text: {type: string, description: "The whole text, with LF line ends, in the first message only."}
        updates:
          type: array
          description: One for each version since the last message, so possibly with no changes.
          items: {$ref: "#/components/schemas/TextUpdate"}
        draft: {$ref: "#/components/schemas/Draft"}
        people: {type: array, description: "Every tab, this one too.", items: {$ref: "#/components/schemas/Presence"}}
        can: {$ref: "#/components/schemas/Abilities"}
        reply: {$ref: "#/components/schemas/Reply"}
    Abilities:
      type: object
      required: [undo, redo]
      properties: {undo: {type: boolean}, redo: {type: boolean}}
    Reply:
      type: object
      description: It comes with, or after, what the operation changed.
      required: [id]
      properties:
        id: {type: integer}
        error: {type: string, description: "Why it was refused, in words; or `stale`."}
        nodes: {type: array, description: The nodes that it made., items: {type: string}}
    TextUpdate:
      x-go-type: editor.Update
      type: object
      required: [changes]
      properties:
        client: {type: string, description: Only for what a client typed with `text`.}
        changes: {type: array, items: {$ref: "#/components/schemas/TextChange"}}
    Draft:
      x-go-type: editor.View
      type: object
      required: [file, kind, version, exists, changed, positions, diagnostics, breaches, broken, inputs]
      properties:
        file: {type: string}
        kind: {$ref: "#/components/schemas/FileKind"}
        version: {type: integer}
        exists: {type: boolean, description: The file is on the tracked branch.}
        changed: {type: boolean}
        rename_to: {type: string, description: The file that a commit moves it to.}
        deleted: {type: boolean, description: A commit deletes it.}
        brings: {type: array, description: "The files that a commit adds with it, from a catalog.", items: {type: string}}
        unpushed: {$ref: "#/components/schemas/Unpushed"}
        positions: {$ref: "#/components/schemas/Positions"}
        broken: {type: boolean, description: "The text is not YAML, so value and graph are those of the last text that was."}
        value: {description: "The file as JSON, in its order, with aliases and merge keys resolved. Missing for an empty one."}
        ids: {$ref: "#/components/schemas/Identity"}
        event:
          type: object
          description: The last thing that happened to the draft as a whole. `changed` is a commit from elsewhere.
          required: [id, kind]
          properties:
            id: {type: string}
            kind: {type: string, enum: [committed, changed, renamed, deleted, discarded, replaced]}
            person: {type: string}
            client: {type: string, description: "The tab that did it, if it was an operation."}
            commit: {type: string}
            branch: {type: string}
            file: {type: string, description: Where a renamed file is now.}
        proposal:
          type: object
          description: The branch, other than the tracked one, that the draft was last committed to. A commit can amend it.
          required: [branch, commit, person]
          properties:
            branch: {type: string}
            commit: {type: string}
            person: {type: string}
            resumed: {type: string, description: "The commit of that branch whose work the draft holds, if any."}
        graph: {$ref: "#/components/schemas/Graph"}
        inputs: {type: array, items: {$ref: "#/components/schemas/Input"}}
        diagnostics: {type: array, items: {$ref: "#/components/schemas/Mistake"}}
        breaches: {type: array, description: The paths that break an invariant. Each is among the diagnostics too., items: {$ref: "#/components/schemas/Breach"}}
        foreign: {type: boolean, description: "It is an agent-spine file, which can be edited only as text."}
        notices: {type: array, description: "What means something else than it did, if it is an agent-spine file.", items: {$ref: "#/components/schemas/ImportNotice"}}
    Mistake:
      x-go-type: editor.Mistake
      allOf:
        - {$ref: "#/components/schemas/Diagnostic"}
        - type: object
          required: [path]
          properties:
            path: {type: array, description: "The value that it is in, as nodes, test, timeout. Empty if it is in none, or in another file.", items: {type: string}}
    Unpushed:
      x-go-type: editor.Unpushed
      type: object
      required: [commit, branch, problem]
      properties: {commit: {type: string}, branch: {type: string}, problem: {type: string}}
    Name:
      x-go-type: editor.Name
      type: object
      required: [name, type]
      properties: {name: {type: string}, type: {type: string}}
    Forecast:
      x-go-type: policies.Forecast
      type: object
      required: [effect, rule, reason]
      properties:
        effect: {type: string, enum: [allow, ask, deny, depends]}
        rule: {type: string, description: "For depends, the rule that turns on the run."}
        reason: {type: string}
        answered_by: {type: string, description: The approval right before it that can answer its ask.}
        after: {type: array, description: The rules that could judge it after it has run., items: {type: string}}
    Change:
      x-go-type: editor.FileDiff
      type: object
      required: [patch, summary]
      properties:
        patch: {type: string, description: "As git diff prints it, for every file that changes."}
        summary:
          type: array
          items:
            type: object
            required: [text, serious]
            properties: {text: {type: string}, serious: {type: boolean, description: It takes a safeguard away.}}
        graph: {$ref: "#/components/schemas/Graph"}
        nodes: {$ref: "#/components/schemas/Marks"}
        edges: {$ref: "#/components/schemas/Marks"}
    Marks:
      type: object
      description: By id in the change's graph, which holds what was there before and what is after.
      additionalProperties: {type: string, enum: [added, removed, changed]}
    Conflict:
      x-go-type: editor.Conflict
      type: object
      required: [line, base, draft, branch]
      properties: {line: {type: integer, description: In the draft.}, base: {type: string}, draft: {type: string}, branch: {type: string}}
    Preview:
      x-go-type: editor.Preview
      type: object
      required: [version, branch, commit, change, message, conflicts, diagnostics]
      properties:
        version: {type: integer}
        branch: {type: string, description: The tracked branch.}
        commit: {type: string, description: Its tip.}
        remote: {type: string, description: "The remote's name, if there is one."}
        unreachable: {type: boolean, description: "The remote did not answer in time, so it may have newer commits."}
        gone: {type: boolean, description: "The branch has deleted or renamed the file, which conflicts with the draft's changes."}
        ahead: {type: integer, description: Earlier commits that a push would publish too.}
        change: {$ref: "#/components/schemas/Change"}
        message: {type: string, description: A proposal.}
        conflicts: {type: array, items: {$ref: "#/components/schemas/Conflict"}}
        diagnostics: {type: array, description: "The mistakes that forbid the commit, also those that it would cause in other files.", items: {$ref: "#/components/schemas/Diagnostic"}}
        refusal: {type: string, description: "Why the caller cannot commit it to the tracked branch, though they can to a new one."}
    NewCommit:
      x-go-type: editor.NewCommit
      type: object
      required: [version, message]
      properties:
        version: {type: integer, description: "That of the preview. If the draft has changed since, the commit is refused."}
        message: {type: string}
        branch: {type: string, description: "A new branch, or that of the draft's `proposal`. Default: the tracked one."}
    Committed:
      x-go-type: editor.Committed
      type: object
      required: [commit, branch, file, pushed]
      properties:
        commit: {type: string}
        branch: {type: string}
        file: {type: string, description: Where the file is now.}
        pushed: {type: boolean}
        unpushed: {$ref: "#/components/schemas/Unpushed"}
    DraftRun:
      type: object
      required: [version]
      properties:
        key: {type: string, description: A second request with the same key returns the first one's run.}
        version: {type: integer, description: "If the draft has changed since this version, the run is refused."}
        inputs: {$ref: "#/components/schemas/Values"}
        meta: {type: string}

    # The rest is generated from engine/flow by make generate. Do not edit it.
    Event:
      x-go-type: flow.Event
      oneOf:
        - {$ref: "#/components/schemas/BudgetRaisedEvent"}
        - {$ref: "#/components/schemas/CallbackIssuedEvent"}
        - {$ref: "#/components/schemas/CallbackReceivedEvent"}
        - {$ref: "#/components/schemas/ChargedEvent"}
        - {$ref: "#/components/schemas/ChildChangedEvent"}
        - {$ref: "#/components/schemas/DeploymentChangedEvent"}
        - {$ref: "#/components/schemas/EndorsedEvent"}
        - {$ref: "#/components/schemas/LockChangedEvent"}
        - {$ref: "#/components/schemas/LoopTakenEvent"}
        - {$ref: "#/components/schemas/NodeCarriedEvent"}
        - {$ref: "#/components/schemas/NodeCutEvent"}
        - {$ref: "#/components/schemas/NodeFinishedEvent"}
        - {$ref: "#/components/schemas/NodeResetEvent"}
        - {$ref: "#/components/schemas/NodeSettledEvent"}
        - {$ref: "#/components/schemas/NodeStartedEvent"}
        - {$ref: "#/components/schemas/PolicyDecidedEvent"}
        - {$ref: "#/components/schemas/QueueChangedEvent"}
        - {$ref: "#/components/schemas/RebasedEvent"}
        - {$ref: "#/components/schemas/RequestAnsweredEvent"}
        - {$ref: "#/components/schemas/RequestClosedEvent"}
        - {$ref: "#/components/schemas/RequestOpenedEvent"}
        - {$ref: "#/components/schemas/RestoreEndedEvent"}
        - {$ref: "#/components/schemas/RestoreStartedEvent"}
        - {$ref: "#/components/schemas/ReviewStartedEvent"}
        - {$ref: "#/components/schemas/RunEndingEvent"}
        - {$ref: "#/components/schemas/RunFinishedEvent"}
        - {$ref: "#/components/schemas/RunInterruptedEvent"}
        - {$ref: "#/components/schemas/RunPausedEvent"}
        - {$ref: "#/components/schemas/RunPlacedEvent"}
        - {$ref: "#/components/schemas/RunResumedEvent"}
        - {$ref: "#/components/schemas/RunRewoundEvent"}
        - {$ref: "#/components/schemas/RunStartedEvent"}
        - {$ref: "#/components/schemas/RunStatusEvent"}
        - {$ref: "#/components/schemas/StepEndedEvent"}
        - {$ref: "#/components/schemas/StepInterruptedEvent"}
        - {$ref: "#/components/schemas/StepQueuedEvent"}
        - {$ref: "#/components/schemas/StepStartedEvent"}
        - {$ref: "#/components/schemas/TreeChangedEvent"}
        - {$ref: "#/components/schemas/WaitStartedEvent"}
        - {$ref: "#/components/schemas/WorkspacePreparedEvent"}
        - {$ref: "#/components/schemas/WorkspaceWantedEvent"}
      discriminator:
        propertyName: type
        mapping:
          budget_raised: "#/components/schemas/BudgetRaisedEvent"
          callback_issued: "#/components/schemas/CallbackIssuedEvent"
          callback_received: "#/components/schemas/CallbackReceivedEvent"
          charged: "#/components/schemas/ChargedEvent"
          child_changed: "#/components/schemas/ChildChangedEvent"
          deployment_changed: "#/components/schemas/DeploymentChangedEvent"
          endorsed: "#/components/schemas/EndorsedEvent"
          lock_changed: "#/components/schemas/LockChangedEvent"
          loop_taken: "#/components/schemas/LoopTakenEvent"
          node_carried: "#/components/schemas/NodeCarriedEvent"
          node_cut: "#/components/schemas/NodeCutEvent"
          node_finished: "#/components/schemas/NodeFinishedEvent"
          node_reset: "#/components/schemas/NodeResetEvent"
          node_settled: "#/components/schemas/NodeSettledEvent"
          node_started: "#/components/schemas/NodeStartedEvent"
          policy_decided: "#/components/schemas/PolicyDecidedEvent"
          queue_changed: "#/components/schemas/QueueChangedEvent"
          rebased: "#/components/schemas/RebasedEvent"
          request_answered: "#/components/schemas/RequestAnsweredEvent"
          request_closed: "#/components/schemas/RequestClosedEvent"
          request_opened: "#/components/schemas/RequestOpenedEvent"
          restore_ended: "#/components/schemas/RestoreEndedEvent"
          restore_started: "#/components/schemas/RestoreStartedEvent"
          review_started: "#/components/schemas/ReviewStartedEvent"
          run_ending: "#/components/schemas/RunEndingEvent"
          run_finished: "#/components/schemas/RunFinishedEvent"
          run_interrupted: "#/components/schemas/RunInterruptedEvent"
          run_paused: "#/components/schemas/RunPausedEvent"
          run_placed: "#/components/schemas/RunPlacedEvent"
          run_resumed: "#/components/schemas/RunResumedEvent"
          run_rewound: "#/components/schemas/RunRewoundEvent"
          run_started: "#/components/schemas/RunStartedEvent"
          run_status: "#/components/schemas/RunStatusEvent"
          step_ended: "#/components/schemas/StepEndedEvent"
          step_interrupted: "#/components/schemas/StepInterruptedEvent"
          step_queued: "#/components/schemas/StepQueuedEvent"
          step_started: "#/components/schemas/StepStartedEvent"
          tree_changed: "#/components/schemas/TreeChangedEvent"
          wait_started: "#/components/schemas/WaitStartedEvent"
          workspace_prepared: "#/components/schemas/WorkspacePreparedEvent"
          workspace_wanted: "#/components/schemas/WorkspaceWantedEvent"
    BudgetRaisedEvent:
      x-go-type: any
      allOf:
        - {$ref: "#/components/schemas/EventHeader"}
        - type: object
          required: [type, data]
          properties: {type: {type: string, enum: [budget_raised]}, data: {$ref: "#/components/schemas/BudgetRaisedData"}}
    CallbackIssuedEvent:
      x-go-type: any
      allOf:
        - {$ref: "#/components/schemas/EventHeader"}
        - type: object
          required: [type, data]
          properties: {type: {type: string, enum: [callback_issued]}, data: {$ref: "#/components/schemas/CallbackIssuedData"}}
    CallbackReceivedEvent:
      x-go-type: any
      allOf:
        - {$ref: "#/components/schemas/EventHeader"}
        - type: object
          required: [type, data]
          properties: {type: {type: string, enum: [callback_received]}, data: {$ref: "#/components/schemas/CallbackReceivedData"}}
    ChargedEvent:
      x-go-type: any
      allOf:
        - {$ref: "#/components/schemas/EventHeader"}
        - type: object
          required: [type, data]
          properties: {type: {type: string, enum: [charged]}, data: {$ref: "#/components/schemas/ChargedData"}}
    ChildChangedEvent:
      x-go-type: any
      allOf:
        - {$ref: "#/components/schemas/EventHeader"}
        - type: object
          required: [type, data]
          properties: {type: {type: string, enum: [child_changed]}, data: {$ref: "#/components/schemas/ChildChangedData"}}
    DeploymentChangedEvent:
      x-go-type: any
      allOf:
        - {$ref: "#/components/schemas/EventHeader"}
        - type: object
          required: [type, data]
          properties: {type: {type: string, enum: [deployment_changed]}, data: {$ref: "#/components/schemas/DeploymentChangedData"}}
    EndorsedEvent:
      x-go-type: any
      allOf:
        - {$ref: "#/components/schemas/EventHeader"}
        - type: object
          required: [type, data]
          properties: {type: {type: string, enum: [endorsed]}, data: {$ref: "#/components/schemas/EndorsedData"}}
    LockChangedEvent:
      x-go-type: any
      allOf:
        - {$ref: "#/components/schemas/EventHeader"}
        - type: object
          required: [type, data]
          properties: {type: {type: string, enum: [lock_changed]}, data: {$ref: "#/components/schemas/LockChangedData"}}
    LoopTakenEvent:
      x-go-type: any
      allOf:
        - {$ref: "#/components/schemas/EventHeader"}
        - type: object
          required: [type, data]
          properties: {type: {type: string, enum: [loop_taken]}, data: {$ref: "#/components/schemas/LoopTakenData"}}
    NodeCarriedEvent:
      x-go-type: any
      allOf:
        - {$ref: "#/components/schemas/EventHeader"}
        - type: object
          required: [type, data]
          properties: {type: {type: string, enum: [node_carried]}, data: {$ref: "#/components/schemas/NodeCarriedData"}}
    NodeCutEvent:
      x-go-type: any
      allOf:
        - {$ref: "#/components/schemas/EventHeader"}
        - type: object
          required: [type, data]
          properties: {type: {type: string, enum: [node_cut]}, data: {$ref: "#/components/schemas/NodeCutData"}}
    NodeFinishedEvent:
      x-go-type: any
      allOf:
        - {$ref: "#/components/schemas/EventHeader"}
        - type: object
          required: [type, data]
          properties: {type: {type: string, enum: [node_finished]}, data: {$ref: "#/components/schemas/NodeFinishedData"}}
    NodeResetEvent:
      x-go-type: any
      allOf:
        - {$ref: "#/components/schemas/EventHeader"}
        - type: object
          required: [type, data]
          properties: {type: {type: string, enum: [node_reset]}, data: {$ref: "#/components/schemas/NodeResetData"}}
    NodeSettledEvent:
      x-go-type: any
      allOf:
        - {$ref: "#/components/schemas/EventHeader"}
        - type: object
          required: [type, data]
          properties: {type: {type: string, enum: [node_settled]}, data: {$ref: "#/components/schemas/NodeSettledData"}}
    NodeStartedEvent:
      x-go-type: any
      allOf:
        - {$ref: "#/components/schemas/EventHeader"}
        - type: object
          required: [type, data]
          properties: {type: {type: string, enum: [node_started]}, data: {$ref: "#/components/schemas/NodeStartedData"}}
    PolicyDecidedEvent:
      x-go-type: any
      allOf:
        - {$ref: "#/components/schemas/EventHeader"}
        - type: object
          required: [type, data]
          properties: {type: {type: string, enum: [policy_decided]}, data: {$ref: "#/components/schemas/PolicyDecidedData"}}
    QueueChangedEvent:
      x-go-type: any
      allOf:
        - {$ref: "#/components/schemas/EventHeader"}
        - type: object
          required: [type, data]
          properties: {type: {type: string, enum: [queue_changed]}, data: {$ref: "#/components/schemas/QueueChangedData"}}
    RebasedEvent:
      x-go-type: any
      allOf:
        - {$ref: "#/components/schemas/EventHeader"}
        - type: object
          required: [type, data]
          properties: {type: {type: string, enum: [rebased]}, data: {$ref: "#/components/schemas/RebasedData"}}
    RequestAnsweredEvent:
      x-go-type: any
      allOf:
        - {$ref: "#/components/schemas/EventHeader"}
        - type: object
          required: [type, data]
          properties: {type: {type: string, enum: [request_answered]}, data: {$ref: "#/components/schemas/RequestAnsweredData"}}
    RequestClosedEvent:
      x-go-type: any
      allOf:
        - {$ref: "#/components/schemas/EventHeader"}
        - type: object
          required: [type, data]
          properties: {type: {type: string, enum: [request_closed]}, data: {$ref: "#/components/schemas/RequestClosedData"}}
    RequestOpenedEvent:
      x-go-type: any
      allOf:
        - {$ref: "#/components/schemas/EventHeader"}
        - type: object
          required: [type, data]
          properties: {type: {type: string, enum: [request_opened]}, data: {$ref: "#/components/schemas/RequestOpenedData"}}
    RestoreEndedEvent:
      x-go-type: any
      allOf:
        - {$ref: "#/components/schemas/EventHeader"}
        - type: object
          required: [type, data]
          properties: {type: {type: string, enum: [restore_ended]}, data: {$ref: "#/components/schemas/RestoreEndedData"}}
    RestoreStartedEvent:
      x-go-type: any
      allOf:
        - {$ref: "#/components/schemas/EventHeader"}
        - type: object
          required: [type, data]
          properties: {type: {type: string, enum: [restore_started]}, data: {$ref: "#/components/schemas/RestoreStartedData"}}
    ReviewStartedEvent:
      x-go-type: any
      allOf:
        - {$ref: "#/components/schemas/EventHeader"}
        - type: object
          required: [type, data]
          properties: {type: {type: string, enum: [review_started]}, data: {$ref: "#/components/schemas/ReviewStartedData"}}
    RunEndingEvent:
      x-go-type: any
      allOf:
        - {$ref: "#/components/schemas/EventHeader"}
        - type: object
          required: [type, data]
          properties: {type: {type: string, enum: [run_ending]}, data: {$ref: "#/components/schemas/RunEndingData"}}
    RunFinishedEvent:
      x-go-type: any
      allOf:
        - {$ref: "#/components/schemas/EventHeader"}
        - type: object
          required: [type, data]
          properties: {type: {type: string, enum: [run_finished]}, data: {$ref: "#/components/schemas/RunFinishedData"}}
    RunInterruptedEvent:
      x-go-type: any
      allOf:
        - {$ref: "#/components/schemas/EventHeader"}
        - type: object
          required: [type, data]
          properties: {type: {type: string, enum: [run_interrupted]}, data: {$ref: "#/components/schemas/RunInterruptedData"}}
    RunPausedEvent:
      x-go-type: any
      allOf:
        - {$ref: "#/components/schemas/EventHeader"}
        - type: object
          required: [type, data]
          properties: {type: {type: string, enum: [run_paused]}, data: {$ref: "#/components/schemas/RunPausedData"}}
    RunPlacedEvent:
      x-go-type: any
      allOf:
        - {$ref: "#/components/schemas/EventHeader"}
        - type: object
          required: [type, data]
          properties: {type: {type: string, enum: [run_placed]}, data: {$ref: "#/components/schemas/RunPlacedData"}}
    RunResumedEvent:
      x-go-type: any
      allOf:
        - {$ref: "#/components/schemas/EventHeader"}
        - type: object
          required: [type, data]
          properties: {type: {type: string, enum: [run_resumed]}, data: {$ref: "#/components/schemas/RunResumedData"}}
    RunRewoundEvent:
      x-go-type: any
      allOf:
        - {$ref: "#/components/schemas/EventHeader"}
        - type: object
          required: [type, data]
          properties: {type: {type: string, enum: [run_rewound]}, data: {$ref: "#/components/schemas/RunRewoundData"}}
    RunStartedEvent:
      x-go-type: any
      allOf:
        - {$ref: "#/components/schemas/EventHeader"}
        - type: object
          required: [type, data]
          properties: {type: {type: string, enum: [run_started]}, data: {$ref: "#/components/schemas/RunStartedData"}}
    RunStatusEvent:
      x-go-type: any
      allOf:
        - {$ref: "#/components/schemas/EventHeader"}
        - type: object
          required: [type, data]
          properties: {type: {type: string, enum: [run_status]}, data: {$ref: "#/components/schemas/RunStatusData"}}
    StepEndedEvent:
      x-go-type: any
      allOf:
        - {$ref: "#/components/schemas/EventHeader"}
        - type: object
          required: [type, data]
          properties: {type: {type: string, enum: [step_ended]}, data: {$ref: "#/components/schemas/StepEndedData"}}
    StepInterruptedEvent:
      x-go-type: any
      allOf:
        - {$ref: "#/components/schemas/EventHeader"}
        - type: object
          required: [type, data]
          properties: {type: {type: string, enum: [step_interrupted]}, data: {$ref: "#/components/schemas/StepInterruptedData"}}
    StepQueuedEvent:
      x-go-type: any
      allOf:
        - {$ref: "#/components/schemas/EventHeader"}
        - type: object
          required: [type, data]
          properties: {type: {type: string, enum: [step_queued]}, data: {$ref: "#/components/schemas/StepQueuedData"}}
    StepStartedEvent:
      x-go-type: any
      allOf:
        - {$ref: "#/components/schemas/EventHeader"}
        - type: object
          required: [type, data]
          properties: {type: {type: string, enum: [step_started]}, data: {$ref: "#/components/schemas/StepStartedData"}}
    TreeChangedEvent:
      x-go-type: any
      allOf:
        - {$ref: "#/components/schemas/EventHeader"}
        - type: object
          required: [type, data]
          properties: {type: {type: string, enum: [tree_changed]}, data: {$ref: "#/components/schemas/TreeChangedData"}}
    WaitStartedEvent:
      x-go-type: any
      allOf:
        - {$ref: "#/components/schemas/EventHeader"}
        - type: object
          required: [type, data]
          properties: {type: {type: string, enum: [wait_started]}, data: {$ref: "#/components/schemas/WaitStartedData"}}
    WorkspacePreparedEvent:
      x-go-type: any
      allOf:
        - {$ref: "#/components/schemas/EventHeader"}
        - type: object
          required: [type, data]
          properties: {type: {type: string, enum: [workspace_prepared]}, data: {$ref: "#/components/schemas/WorkspacePreparedData"}}
    WorkspaceWantedEvent:
      x-go-type: any
      allOf:
        - {$ref: "#/components/schemas/EventHeader"}
        - type: object
          required: [type, data]
          properties: {type: {type: string, enum: [workspace_wanted]}, data: {$ref: "#/components/schemas/WorkspaceWantedData"}}
    BudgetRaisedData:
      x-go-type: any
      type: object
      required: [budget, spent]
      properties:
        budget: {type: string}
        spent: {$ref: "#/components/schemas/BudgetRaisedSpent"}
    CallbackIssuedData:
      x-go-type: any
      type: object
      required: [run, node, serial, visit]
      properties:
        run: {type: string}
        node: {type: string}
        serial: {type: string}
        visit: {type: integer}
        readers: {type: object, additionalProperties: {type: integer}}
        received: {type: boolean}
        outputs: {$ref: "#/components/schemas/Values"}
    CallbackReceivedData:
      x-go-type: any
      type: object
      properties:
        outputs: {$ref: "#/components/schemas/Values"}
    ChargedData:
      x-go-type: any
      type: object
      properties:
        usd: {type: number}
        tokens: {type: integer}
        millis: {type: integer}
        calls: {type: integer}
        requests: {type: integer}
        unpriced: {type: integer}
        uncounted: {type: integer}
        unmetered: {type: integer}
        provider: {type: string}
        relayed: {type: boolean}
        kin: {$ref: "#/components/schemas/ChargedKin"}
    ChildChangedData:
      x-go-type: any
      type: object
      required: [item, child]
      properties:
        item: {type: integer}
        child: {$ref: "#/components/schemas/ChildChangedChild"}
    DeploymentChangedData:
      x-go-type: any
      type: object
      required: [id, environment, kind, status, release]
      properties:
        id: {type: string}
        environment: {type: string}
        url: {type: string}
        kind: {type: string}
        status: {type: string}
        release: {$ref: "#/components/schemas/DeploymentChangedRelease"}
        branch: {type: string}
        source: {type: string}
        previous: {$ref: "#/components/schemas/DeploymentChangedPrevious"}
        hold: {type: string}
        approvers: {type: array, items: {type: string}}
        approved_by: {type: array, items: {type: string}}
        cleared_by: {type: array, items: {type: string}}
        path: {type: array, items: {$ref: "#/components/schemas/DeploymentChangedPath"}}
        evidence: {$ref: "#/components/schemas/DeploymentChangedEvidence"}
        tree_after: {type: string}
        uncertain: {type: boolean}
    EndorsedData:
      x-go-type: any
      type: object
      required: [node, tree]
      properties:
        node: {type: string}
        tree: {type: string}
        by: {type: array, items: {type: string}}
        objects: {type: boolean}
    LockChangedData:
      x-go-type: any
      type: object
      required: [lock, state]
      properties:
        lock: {type: string}
        state: {type: string}
    LoopTakenData:
      x-go-type: any
      type: object
      required: [transition, to, round, max]
      properties:
        transition: {type: integer}
        to: {nullable: true, type: array, items: {type: string}}
        round: {type: integer}
        max: {type: integer}
        saw: {$ref: "#/components/schemas/Values"}
        digest: {type: string}
    NodeCarriedData:
      x-go-type: any
      type: object
      required: [state]
      properties:
        state: {$ref: "#/components/schemas/NodeCarriedState"}
        tasks: {type: array, items: {$ref: "#/components/schemas/NodeCarriedTasks"}}
    NodeCutData:
      x-go-type: any
      type: object
      required: [fate]
      properties:
        fate: {type: string}
        reason: {type: string}
        comment: {type: string}
    NodeFinishedData:
      x-go-type: any
      type: object
      properties:
        outcome: {type: string}
        reason: {type: string}
        exit_code: {type: integer}
        outputs: {$ref: "#/components/schemas/Values"}
        items: {type: array, items: {nullable: true, allOf: [{$ref: "#/components/schemas/Values"}]}}
        log: {type: string}
        comment: {type: string}
        attempts: {type: integer}
        tree: {type: string}
        unsteady: {type: boolean}
        on_old_build: {type: boolean}
        left_files: {type: boolean}
        may_have_built: {type: boolean}
        left_only_caches: {type: boolean}
        edited: {type: boolean}
        artifacts: {type: array, items: {$ref: "#/components/schemas/NodeFinishedArtifacts"}}
        kept_at: {$ref: "#/components/schemas/Time"}
        tests: {$ref: "#/components/schemas/NodeFinishedTests"}
        receipt: {$ref: "#/components/schemas/NodeFinishedReceipt"}
        failed_tests: {type: array, items: {$ref: "#/components/schemas/NodeFinishedFailedTests"}}
        test_report: {type: string}
        reused_from: {type: string}
        why_ran: {type: string}
        hosts: {type: array, items: {type: string}}
        blocked_hosts: {type: array, items: {type: string}}
        used: {$ref: "#/components/schemas/NodeFinishedUsed"}
        spend: {$ref: "#/components/schemas/BudgetRaisedSpent"}
        model: {type: string}
        trouble: {type: string}
        retry_after: {type: integer}
        fallback: {type: boolean}
        dropped: {type: array, items: {type: string}}
        rebase: {$ref: "#/components/schemas/RebasedData"}
    NodeResetData:
      x-go-type: any
      type: object
      properties:
        restarted: {type: boolean}
        resumed: {type: boolean}
        comment: {type: string}
        sender: {$ref: "#/components/schemas/NodeResetSender"}
        recount: {type: array, items: {type: integer}}
        awaits: {type: array, items: {type: string}}
        before: {type: string}
        took: {type: integer}
        later: {type: boolean}
    NodeSettledData:
      x-go-type: any
      type: object
      required: [status]
      properties:
        status: {$ref: "#/components/schemas/NodeStatus"}
        way: {$ref: "#/components/schemas/NodeSettledWay"}
        saw: {$ref: "#/components/schemas/Values"}
        broken: {type: boolean}
    NodeStartedData:
      x-go-type: any
      type: object
      required: [visit]
      properties:
        visit: {type: integer}
        actions: {type: array, items: {$ref: "#/components/schemas/NodeStartedActions"}}
        kept: {type: array, items: {type: integer}}
        judged: {type: boolean}
        saw: {$ref: "#/components/schemas/Values"}
    PolicyDecidedData:
      x-go-type: any
      type: object
      required: [stage, effect, matches, facts]
      properties:
        stage: {type: string}
        effect: {type: string}
        matches: {nullable: true, type: array, items: {$ref: "#/components/schemas/PolicyDecidedMatches"}}
        facts: {nullable: true, allOf: [{$ref: "#/components/schemas/PolicyDecidedFacts"}]}
        approvers: {type: array, items: {nullable: true, type: array, items: {type: string}}}
        answer: {$ref: "#/components/schemas/PolicyDecidedAnswer"}
    QueueChangedData:
      x-go-type: any
      type: object
      required: [waiting]
      properties:
        waiting: {type: boolean}
    RebasedData:
      x-go-type: any
      type: object
      properties:
        tree: {type: string}
        commit: {type: string}
    RequestAnsweredData:
      x-go-type: any
      type: object
      required: [request, choice, digest]
      properties:
        request: {type: string}
        choice: {$ref: "#/components/schemas/Choice"}
        comment: {type: string}
        digest: {type: string}
        groups: {type: array, items: {type: string}}
        outputs: {$ref: "#/components/schemas/Values"}
    RequestClosedData:
      x-go-type: any
      type: object
      required: [request, state]
      properties:
        request: {type: string}
        state: {type: string}
        grant: {$ref: "#/components/schemas/PolicyDecidedAnswer"}
    RequestOpenedData:
      x-go-type: any
      type: object
      required: [request]
      properties:
        request: {$ref: "#/components/schemas/RequestOpenedRequest"}
    RestoreEndedData:
      x-go-type: any
      type: object
    RestoreStartedData:
      x-go-type: any
      type: object
      required: [tree]
      properties:
        tree: {type: string}
    ReviewStartedData:
      x-go-type: any
      type: object
    RunEndingData:
      x-go-type: any
      type: object
      required: [status]
      properties:
        status: {$ref: "#/components/schemas/RunStatus"}
        reason: {type: string}
        force: {type: integer}
        fault: {type: boolean}
        by_caller: {type: boolean}
    RunFinishedData:
      x-go-type: any
      type: object
      required: [status]
      properties:
        status: {$ref: "#/components/schemas/RunStatus"}
        outputs: {$ref: "#/components/schemas/Values"}
    RunInterruptedData:
      x-go-type: any
      type: object
    RunPausedData:
      x-go-type: any
      type: object
      properties:
        restored: {type: boolean}
    RunPlacedData:
      x-go-type: any
      type: object
      required: [machine, name]
      properties:
        machine: {type: string}
        name: {type: string}
    RunResumedData:
      x-go-type: any
      type: object
      properties:
        still_paused: {type: boolean}
        reopened: {type: boolean}
        from: {type: string}
        reclaimed: {type: boolean}
    RunRewoundData:
      x-go-type: any
      type: object
      required: [first, base_tree]
      properties:
        first: {type: string}
        base_tree: {type: string}
        first_tree: {type: string}
        rebased: {type: string}
        unjudged: {type: boolean}
        kin: {$ref: "#/components/schemas/ChargedKin"}
    RunStartedData:
      x-go-type: any
      type: object
      required: [id, project, workflow, file, version, inputs, actor, mode, workspace]
      properties:
        id: {type: string}
        project: {type: string}
        workflow: {type: string}
        file: {type: string}
        version: {$ref: "#/components/schemas/RunStartedVersion"}
        inputs: {nullable: true, allOf: [{$ref: "#/components/schemas/Values"}]}
        actor: {type: string}
        meta: {type: string}
        key: {type: string}
        ref: {type: string}
        bars_starter: {type: boolean}
        mode: {$ref: "#/components/schemas/Mode"}
        floor: {$ref: "#/components/schemas/Mode"}
        workspace: {$ref: "#/components/schemas/RunStartedWorkspace"}
        commit: {type: string}
        branch: {type: string}
        tracked_branch: {type: string}
        tag: {type: string}
        base: {type: string}
        push: {$ref: "#/components/schemas/RunStartedPush"}
        ignored_edit: {$ref: "#/components/schemas/RunStartedIgnoredEdit"}
        scheduled_at: {$ref: "#/components/schemas/Time"}
        no_reuse: {type: boolean}
        draft: {type: boolean}
        served: {type: boolean}
        untrusted: {type: boolean}
        pull_request: {$ref: "#/components/schemas/RunStartedPullRequest"}
        item: {type: string}
        parent: {$ref: "#/components/schemas/RunStartedParent"}
        group: {$ref: "#/components/schemas/RunStartedGroup"}
        consumes: {$ref: "#/components/schemas/RunStartedConsumes"}
        equipment: {$ref: "#/components/schemas/RunStartedEquipment"}
        after_agent: {type: boolean}
        fork: {type: string}
        from: {$ref: "#/components/schemas/RunStartedFrom"}
        uncommitted: {type: boolean}
        deployment: {$ref: "#/components/schemas/RunStartedDeployment"}
        redeploy: {$ref: "#/components/schemas/RunStartedRedeploy"}
    RunStatusData:
      x-go-type: any
      type: object
      required: [status]
      properties:
        status: {$ref: "#/components/schemas/RunStatus"}
    StepEndedData:
      x-go-type: any
      type: object
      required: [item, step, result]
      properties:
        item: {type: integer}
        step: {type: integer}
        result: {$ref: "#/components/schemas/StepEndedResult"}
        after: {$ref: "#/components/schemas/StepEndedAfter"}
        child: {type: string}
    StepInterruptedData:
      x-go-type: any
      type: object
      required: [item, step]
      properties:
        item: {type: integer}
        step: {type: integer}
    StepQueuedData:
      x-go-type: any
      type: object
      required: [item]
      properties:
        item: {type: integer}
        retry: {type: integer}
        at: {$ref: "#/components/schemas/Time"}
        held: {type: boolean}
        refund: {type: boolean}
    StepStartedData:
      x-go-type: any
      type: object
      required: [item, visit, attempt]
      properties:
        item: {type: integer}
        tree: {type: string}
        commit: {type: string}
        visit: {type: integer}
        attempt: {type: integer}
        child: {type: string}
        label: {type: string}
        agent: {type: boolean}
        judged: {type: boolean}
        sandboxed: {type: boolean}
        services: {type: array, items: {type: string}}
    TreeChangedData:
      x-go-type: any
      type: object
      properties:
        tree: {type: string}
        commit: {type: string}
        by_hand: {type: boolean}
    WaitStartedData:
      x-go-type: any
      type: object
      required: [until]
      properties:
        until: {$ref: "#/components/schemas/Time"}
    WorkspacePreparedData:
      x-go-type: any
      type: object
      required: [ready]
      properties:
        ready: {type: boolean}
        base_tree: {type: string}
    WorkspaceWantedData:
      x-go-type: any
      type: object
    BudgetRaisedSpent:
      x-go-type: any
      type: object
      properties:
        usd: {type: number}
        tokens: {type: integer}
        millis: {type: integer}
        calls: {type: integer}
        requests: {type: integer}
        unpriced: {type: integer}
        uncounted: {type: integer}
        unmetered: {type: integer}
    ChargedKin:
      x-go-type: any
      type: object
      properties:
        spent: {$ref: "#/components/schemas/BudgetRaisedSpent"}
        nodes: {type: object, additionalProperties: {$ref: "#/components/schemas/BudgetRaisedSpent"}}
        raised: {type: object, additionalProperties: {$ref: "#/components/schemas/BudgetRaisedSpent"}}
    ChildChangedChild:
      x-go-type: any
      type: object
      required: [id]
      properties:
        id: {type: string}
        status: {$ref: "#/components/schemas/RunStatus"}
        spent: {type: integer}
        busy_since: {$ref: "#/components/schemas/Time"}
        timed_out: {type: boolean}
        resumable: {type: boolean}
        proofs: {type: array, items: {$ref: "#/components/schemas/ChildChangedChildProofs"}}
        endorsements: {type: array, items: {$ref: "#/components/schemas/EndorsedData"}}
        consents: {type: array, items: {$ref: "#/components/schemas/ChildChangedChildConsents"}}
        artifacts: {type: array, items: {$ref: "#/components/schemas/RunStartedConsumes"}}
        consumable: {type: array, items: {$ref: "#/components/schemas/ChildChangedChildConsumable"}}
        rollback: {$ref: "#/components/schemas/ChildChangedChildRollback"}
        fillers: {type: array, items: {$ref: "#/components/schemas/ChildChangedChildFillers"}}
        impact: {type: string}
        approved: {type: string}
    DeploymentChangedRelease:
      x-go-type: any
      type: object
      required: [label, commit]
      properties:
        label: {type: string}
        commit: {type: string}
        committed_at: {$ref: "#/components/schemas/Time"}
        tree: {type: string}
        artifacts: {type: array, items: {$ref: "#/components/schemas/ChildChangedChildConsumable"}}
    DeploymentChangedPrevious:
      x-go-type: any
      type: object
      required: [id, run, release, commit]
      properties:
        id: {type: string}
        run: {type: string}
        release: {type: string}
        commit: {type: string}
    DeploymentChangedPath:
      x-go-type: any
      type: object
      required: [node]
      properties:
        run: {type: string}
        seq: {type: integer}
        node: {type: string}
        item: {type: string}
        snapshot: {type: string}
    DeploymentChangedEvidence:
      x-go-type: any
      type: object
      properties:
        tree: {type: string}
        checks: {type: array, items: {$ref: "#/components/schemas/DeploymentChangedEvidenceChecks"}}
        reviews: {type: array, items: {$ref: "#/components/schemas/EndorsedData"}}
    NodeCarriedState:
      x-go-type: any
      type: object
      properties:
        phase: {type: string}
        ended: {$ref: "#/components/schemas/NodeStatus"}
        why: {type: string}
        way: {$ref: "#/components/schemas/NodeSettledWay"}
        carried_visits: {type: integer}
        visits: {type: integer}
        finished: {type: integer}
        last: {$ref: "#/components/schemas/StepEndedResult"}
        rounds: {type: object, additionalProperties: {type: integer}}
        restarted: {type: boolean}
        resumed: {type: boolean}
        comment: {type: string}
        sender: {$ref: "#/components/schemas/NodeResetSender"}
        last_round: {type: string}
        first_tree: {type: string}
        has_left_files: {type: boolean}
        has_left_output: {type: boolean}
        dropped: {type: array, items: {type: string}}
        took: {type: array, items: {type: integer}}
        awaits: {type: array, items: {type: string}}
        fixed_outputs: {$ref: "#/components/schemas/Values"}
        callback: {$ref: "#/components/schemas/NodeCarriedStateCallback"}
        endorsed: {$ref: "#/components/schemas/EndorsedData"}
        spent: {$ref: "#/components/schemas/BudgetRaisedSpent"}
        inherited: {$ref: "#/components/schemas/BudgetRaisedSpent"}
        unreviewed: {type: string}
        deployment: {$ref: "#/components/schemas/NodeCarriedStateDeployment"}
        acted_at: {type: integer}
        started_at: {$ref: "#/components/schemas/Time"}
        ended_at: {$ref: "#/components/schemas/Time"}
        judged: {type: boolean}
        acting: {type: boolean}
        until: {$ref: "#/components/schemas/Time"}
        lock: {type: string}
        queued: {type: string}
        before: {type: string}
        changed: {type: boolean}
        request: {$ref: "#/components/schemas/RequestOpenedRequest"}
        grant: {$ref: "#/components/schemas/PolicyDecidedAnswer"}
        approvers: {type: array, items: {nullable: true, type: array, items: {type: string}}}
        continues: {type: string}
        may_rebuild: {type: boolean}
        may_lack_data: {type: boolean}
        cut: {$ref: "#/components/schemas/NodeCarriedStateCut"}
        broken: {type: boolean}
        task_count: {type: integer}
    NodeCarriedTasks:
      x-go-type: any
      type: object
      required: [status, action]
      properties:
        status: {type: string}
        action: {$ref: "#/components/schemas/NodeStartedActions"}
        step: {type: integer}
        attempts: {type: integer}
        retries: {type: integer}
        retry_at: {$ref: "#/components/schemas/Time"}
        hold: {type: string}
        waits: {type: integer}
        from: {type: string}
        result: {$ref: "#/components/schemas/StepEndedResult"}
        child: {$ref: "#/components/schemas/ChildChangedChild"}
    NodeFinishedArtifacts:
      x-go-type: any
      type: object
      required: [path, size, sha256]
      properties:
        path: {type: string}
        size: {type: integer}
        sha256: {type: string}
        link: {type: string}
        masked: {type: string}
    NodeFinishedTests:
      x-go-type: any
      type: object
      required: [total, failed, skipped]
      properties:
        total: {type: integer}
        failed: {type: integer}
        skipped: {type: integer}
    NodeFinishedReceipt:
      x-go-type: any
      type: object
      required: [envelope]
      properties:
        commit: {type: string}
        envelope: {nullable: true}
    NodeFinishedFailedTests:
      x-go-type: any
      type: object
      required: [name, node, status, message, seconds]
      properties:
        name: {type: string}
        suite: {type: string}
        node: {type: string}
        status: {type: string}
        message: {type: string}
        seconds: {type: number}
    NodeFinishedUsed:
      x-go-type: any
      type: object
      properties:
        tools: {type: object, additionalProperties: {type: string}}
        image: {type: string}
        service_images: {type: object, additionalProperties: {type: string}}
    NodeResetSender:
      x-go-type: any
      type: object
      required: [node, outcome]
      properties:
        node: {type: string}
        outcome: {type: string}
        reason: {type: string}
        outputs: {$ref: "#/components/schemas/Values"}
        log: {type: string}
        failed_tests: {type: array, items: {$ref: "#/components/schemas/NodeFinishedFailedTests"}}
    NodeSettledWay:
      x-go-type: any
      type: object
      properties:
        open: {type: boolean}
        to: {type: array, items: {type: string}}
        via: {type: integer}
    NodeStartedActions:
      x-go-type: any
      type: object
      properties:
        args: {type: array, items: {type: string}}
        env: {type: object, additionalProperties: {type: string}}
        with: {$ref: "#/components/schemas/Values"}
        message: {type: string}
        prompt: {type: string}
        item: {nullable: true}
        leg: {type: string}
        dir: {type: string}
        sources: {type: array, items: {type: string}}
        lock: {type: string}
        environment: {type: string}
        release: {type: string}
        consumes: {type: array, items: {$ref: "#/components/schemas/ChildChangedChildConsumable"}}
        outer: {$ref: "#/components/schemas/Values"}
        passed_in: {type: object, additionalProperties: {nullable: true, type: array, items: {$ref: "#/components/schemas/ChildChangedChildConsumable"}}}
        equipment: {$ref: "#/components/schemas/RunStartedEquipment"}
    PolicyDecidedMatches:
      x-go-type: any
      type: object
      required: [rule, reason]
      properties:
        rule: {type: string}
        reason: {type: string}
        approvers: {type: array, items: {type: string}}
    PolicyDecidedFacts:
      x-go-type: any
      type: object
      required: [mode, step, time]
      properties:
        mode: {$ref: "#/components/schemas/Mode"}
        step: {$ref: "#/components/schemas/PolicyDecidedFactsStep"}
        change: {$ref: "#/components/schemas/PolicyDecidedFactsChange"}
        checks: {$ref: "#/components/schemas/PolicyDecidedFactsChecks"}
        budget: {type: object, additionalProperties: {nullable: true}}
        time: {$ref: "#/components/schemas/Time"}
    PolicyDecidedAnswer:
      x-go-type: any
      type: object
      required: [request, digest, by, as]
      properties:
        request: {type: string}
        digest: {type: string}
        outputs: {$ref: "#/components/schemas/Values"}
        by: {nullable: true, type: array, items: {type: string}}
        as: {nullable: true, type: array, items: {type: string}}
        comment: {type: string}
        covers: {type: object, additionalProperties: {type: string}}
        artifacts: {type: object, additionalProperties: {type: string}}
        warnings: {type: array, items: {type: string}}
        consents: {type: array, items: {$ref: "#/components/schemas/ChildChangedChildConsents"}}
    RequestOpenedRequest:
      x-go-type: any
      type: object
      required: [id, run, node, kind, reason, rule, digest, choices, quorum, opened_at]
      properties:
        id: {type: string}
        run: {type: string}
        node: {type: string}
        kind: {type: string}
        stage: {type: string}
        reason: {type: string}
        rule: {type: string}
        digest: {type: string}
        action: {type: string}
        choices: {nullable: true, type: array, items: {$ref: "#/components/schemas/Choice"}}
        since: {type: string}
        tree: {type: string}
        checks: {$ref: "#/components/schemas/PolicyDecidedFactsChecks"}
        artifacts: {type: array, items: {$ref: "#/components/schemas/ChildChangedChildConsumable"}}
        next: {type: array, items: {$ref: "#/components/schemas/RequestOpenedRequestNext"}}
        reruns: {type: array, items: {type: string}}
        renews: {type: array, items: {type: string}}
        warnings: {type: array, items: {type: string}}
        transition: {type: integer}
        budget: {type: string}
        answer: {$ref: "#/components/schemas/RequestOpenedRequestAnswer"}
        fields: {type: array, items: {$ref: "#/components/schemas/RequestOpenedRequestFields"}}
        outputs: {$ref: "#/components/schemas/Values"}
        fixed: {$ref: "#/components/schemas/Values"}
        approvers: {type: array, items: {nullable: true, type: array, items: {type: string}}}
        voters: {type: array, items: {type: string}}
        further_quorums: {type: array, items: {$ref: "#/components/schemas/RequestOpenedRequestFurtherQuorums"}}
        barred: {type: string}
        quorum: {type: integer}
        approvals: {type: array, items: {type: string}}
        groups: {type: object, additionalProperties: {nullable: true, type: array, items: {type: string}}}
        comment: {type: string}
        opened_at: {$ref: "#/components/schemas/Time"}
        expires_at: {$ref: "#/components/schemas/Time"}
    RunStartedVersion:
      x-go-type: any
      type: object
      required: [digest, commit]
      properties:
        digest: {type: string}
        commit: {type: string}
        dirty: {type: boolean}
    RunStartedWorkspace:
      x-go-type: any
      type: object
      required: [kind, owner]
      properties:
        kind: {type: string}
        owner: {type: string}
        base: {type: string}
        prefix: {type: string}
    RunStartedPush:
      x-go-type: any
      type: object
      properties:
        overwritten: {type: string}
    RunStartedIgnoredEdit:
      x-go-type: any
      type: object
      required: [files]
      properties:
        files: {nullable: true, type: array, items: {type: string}}
        mistakes: {type: array, items: {$ref: "#/components/schemas/RunStartedIgnoredEditMistakes"}}
    RunStartedPullRequest:
      x-go-type: any
      type: object
      required: [number, url, author, head, branch, base]
      properties:
        number: {type: integer}
        url: {type: string}
        author: {type: string}
        head: {type: string}
        branch: {type: string}
        base: {type: string}
        fork: {type: boolean}
    RunStartedParent:
      x-go-type: any
      type: object
      required: [root, run, node, item]
      properties:
        root: {type: string}
        run: {type: string}
        node: {type: string}
        item: {type: integer}
    RunStartedGroup:
      x-go-type: any
      type: object
      required: [run]
      properties:
        run: {type: string}
        args: {type: array, items: {type: string}}
        env: {type: object, additionalProperties: {type: string}}
        with: {$ref: "#/components/schemas/Values"}
        message: {type: string}
        prompt: {type: string}
        item: {nullable: true}
        leg: {type: string}
        dir: {type: string}
        sources: {type: array, items: {type: string}}
        lock: {type: string}
        environment: {type: string}
        release: {type: string}
        consumes: {type: array, items: {$ref: "#/components/schemas/ChildChangedChildConsumable"}}
        outer: {$ref: "#/components/schemas/Values"}
        passed_in: {type: object, additionalProperties: {nullable: true, type: array, items: {$ref: "#/components/schemas/ChildChangedChildConsumable"}}}
        equipment: {$ref: "#/components/schemas/RunStartedEquipment"}
    RunStartedConsumes:
      x-go-type: any
      type: object
      required: [files]
      properties:
        files: {nullable: true, type: array, items: {$ref: "#/components/schemas/ChildChangedChildConsumable"}}
        globs: {type: array, items: {type: string}}
        kept_at: {$ref: "#/components/schemas/Time"}
        only_adds: {type: boolean}
        shipped_by_name: {type: boolean}
    RunStartedEquipment:
      x-go-type: any
      type: object
      properties:
        tools: {type: object, additionalProperties: {type: string}}
        image: {type: string}
        services: {type: array, items: {$ref: "#/components/schemas/RunStartedEquipmentServices"}}
    RunStartedFrom:
      x-go-type: any
      type: object
      required: [run, snapshot, node, when]
      properties:
        run: {type: string}
        snapshot: {type: string}
        node: {type: string}
        when: {type: string}
    RunStartedDeployment:
      x-go-type: any
      type: object
      required: [environment, release, kind]
      properties:
        environment: {type: string}
        url: {type: string}
        release: {type: string}
        kind: {type: string}
        previous: {$ref: "#/components/schemas/DeploymentChangedPrevious"}
        approved: {type: boolean}
        cleared_by: {type: array, items: {type: string}}
    RunStartedRedeploy:
      x-go-type: any
      type: object
      required: [kind, environment, source, release, path]
      properties:
        kind: {type: string}
        environment: {type: string}
        source: {type: string}
        release: {$ref: "#/components/schemas/DeploymentChangedRelease"}
        replaces: {type: string}
        path: {nullable: true, type: array, items: {$ref: "#/components/schemas/DeploymentChangedPath"}}
    StepEndedResult:
      x-go-type: any
      type: object
      properties:
        outcome: {type: string}
        reason: {type: string}
        exit_code: {type: integer}
        outputs: {$ref: "#/components/schemas/Values"}
        items: {type: array, items: {nullable: true, allOf: [{$ref: "#/components/schemas/Values"}]}}
        log: {type: string}
        comment: {type: string}
        attempts: {type: integer}
        tree: {type: string}
        unsteady: {type: boolean}
        on_old_build: {type: boolean}
        left_files: {type: boolean}
        may_have_built: {type: boolean}
        left_only_caches: {type: boolean}
        edited: {type: boolean}
        artifacts: {type: array, items: {$ref: "#/components/schemas/NodeFinishedArtifacts"}}
        kept_at: {$ref: "#/components/schemas/Time"}
        tests: {$ref: "#/components/schemas/NodeFinishedTests"}
        receipt: {$ref: "#/components/schemas/NodeFinishedReceipt"}
        failed_tests: {type: array, items: {$ref: "#/components/schemas/NodeFinishedFailedTests"}}
        test_report: {type: string}
        reused_from: {type: string}
        why_ran: {type: string}
        hosts: {type: array, items: {type: string}}
        blocked_hosts: {type: array, items: {type: string}}
        used: {$ref: "#/components/schemas/NodeFinishedUsed"}
        spend: {$ref: "#/components/schemas/BudgetRaisedSpent"}
        model: {type: string}
        trouble: {type: string}
        retry_after: {type: integer}
        fallback: {type: boolean}
        dropped: {type: array, items: {type: string}}
        rebase: {$ref: "#/components/schemas/RebasedData"}
    StepEndedAfter:
      x-go-type: any
      type: object
      properties:
        tree: {type: string}
        commit: {type: string}
    ChildChangedChildProofs:
      x-go-type: any
      type: object
      required: [name, file, node]
      properties:
        name: {type: string}
        file: {type: string}
        node: {type: string}
        inputs: {$ref: "#/components/schemas/Values"}
        actions: {type: array, items: {$ref: "#/components/schemas/NodeStartedActions"}}
        optional: {type: boolean}
        has_effects: {type: boolean}
        on_old_build: {type: boolean}
        reuse: {type: array, items: {nullable: true, allOf: [{$ref: "#/components/schemas/ChildChangedChildProofsReuse"}]}}
        reused_from: {type: array, items: {type: string}}
        finding: {type: string}
        tree: {type: string}
        tests: {$ref: "#/components/schemas/NodeFinishedTests"}
        build: {type: boolean}
        edit: {type: boolean}
        left_nothing: {type: boolean}
        has_artifacts: {type: boolean}
        outdated: {type: boolean}
        ran_first_on: {type: string}
        outputs: {type: array, items: {nullable: true, allOf: [{$ref: "#/components/schemas/Values"}]}}
        kept_by: {type: array, items: {$ref: "#/components/schemas/ChildChangedChildProofsKeptBy"}}
    ChildChangedChildConsents:
      x-go-type: any
      type: object
      required: [run, node, quorum]
      properties:
        run: {type: string}
        node: {type: string}
        tree: {type: string}
        globs: {type: array, items: {type: string}}
        artifacts: {type: string}
        approvers: {type: array, items: {nullable: true, type: array, items: {type: string}}}
        quorum: {$ref: "#/components/schemas/RequestOpenedRequestFurtherQuorums"}
        barred: {type: string}
        by: {type: array, items: {type: string}}
        spent: {type: boolean}
    ChildChangedChildConsumable:
      x-go-type: any
      type: object
      required: [path, size, sha256, node, run, step]
      properties:
        path: {type: string}
        size: {type: integer}
        sha256: {type: string}
        link: {type: string}
        masked: {type: string}
        node: {type: string}
        run: {type: string}
        step: {type: integer}
    ChildChangedChildRollback:
      x-go-type: any
      type: object
      required: [failed, step]
      properties:
        failed: {type: string}
        step: {type: string}
        undoes_own_work: {type: boolean}
    ChildChangedChildFillers:
      x-go-type: any
      type: object
      required: [run, node, name]
      properties:
        run: {type: string}
        node: {type: string}
        item: {type: integer}
        name: {type: string}
        groups: {type: array, items: {type: string}}
        why_not_again: {type: string}
        action: {$ref: "#/components/schemas/NodeStartedActions"}
        outputs: {$ref: "#/components/schemas/Values"}
        sandboxed: {type: boolean}
        tree: {type: string}
    DeploymentChangedEvidenceChecks:
      x-go-type: any
      type: object
      required: [name, file, node]
      properties:
        name: {type: string}
        file: {type: string}
        node: {type: string}
        inputs: {$ref: "#/components/schemas/Values"}
        actions: {type: array, items: {$ref: "#/components/schemas/NodeStartedActions"}}
        optional: {type: boolean}
        has_effects: {type: boolean}
        on_old_build: {type: boolean}
        reuse: {type: array, items: {nullable: true, allOf: [{$ref: "#/components/schemas/ChildChangedChildProofsReuse"}]}}
        reused_from: {type: array, items: {type: string}}
        finding: {type: string}
        tree: {type: string}
        tests: {$ref: "#/components/schemas/NodeFinishedTests"}
    NodeCarriedStateCallback:
      x-go-type: any
      type: object
      required: [run, node, serial, visit]
      properties:
        run: {type: string}
        node: {type: string}
        serial: {type: string}
        visit: {type: integer}
        readers: {type: object, additionalProperties: {type: integer}}
        received: {type: boolean}
        outputs: {$ref: "#/components/schemas/Values"}
    NodeCarriedStateDeployment:
      x-go-type: any
      type: object
      required: [id, environment, kind, status, release]
      properties:
        id: {type: string}
        environment: {type: string}
        url: {type: string}
        kind: {type: string}
        status: {type: string}
        release: {$ref: "#/components/schemas/DeploymentChangedRelease"}
        branch: {type: string}
        source: {type: string}
        previous: {$ref: "#/components/schemas/DeploymentChangedPrevious"}
        hold: {type: string}
        approvers: {type: array, items: {type: string}}
        approved_by: {type: array, items: {type: string}}
        cleared_by: {type: array, items: {type: string}}
        path: {type: array, items: {$ref: "#/components/schemas/DeploymentChangedPath"}}
        evidence: {$ref: "#/components/schemas/DeploymentChangedEvidence"}
        tree_after: {type: string}
        uncertain: {type: boolean}
    NodeCarriedStateCut:
      x-go-type: any
      type: object
      required: [fate]
      properties:
        fate: {type: string}
        reason: {type: string}
        comment: {type: string}
    PolicyDecidedFactsStep:
      x-go-type: any
      type: object
      required: [id, kind, risk]
      properties:
        id: {type: string}
        kind: {type: string}
        risk: {type: string}
        command: {type: string}
        tags: {type: array, items: {type: string}}
        capability: {type: string}
        environment: {type: string}
        in_approved_deployment: {type: boolean}
        hazard: {type: string}
        dir: {type: string}
        sources: {type: array, items: {type: string}}
        matrix: {type: object, additionalProperties: {nullable: true}}
        tools: {type: array, items: {type: string}}
        image: {type: string}
        services: {type: array, items: {type: string}}
        service_images: {type: array, items: {type: string}}
        service_commands: {type: array, items: {type: string}}
        agent: {type: boolean}
        after_agent: {type: boolean}
        role: {type: string}
        read_only: {type: boolean}
        fallback: {type: boolean}
        secrets: {type: array, items: {type: string}}
        sensitive_secrets: {type: array, items: {type: string}}
        sandboxed: {type: boolean}
        needs_sandbox: {type: boolean}
        network_unlimited: {type: boolean}
        outcome: {type: string}
        outputs: {type: object, additionalProperties: {nullable: true}}
        planned: {type: boolean}
        open_questions: {type: array, items: {type: string}}
        hosts: {type: array, items: {type: string}}
        blocked_hosts: {type: array, items: {type: string}}
    PolicyDecidedFactsChange:
      x-go-type: any
      type: object
      properties:
        files: {type: array, items: {type: string}}
        lines: {type: integer}
        deleted: {type: array, items: {type: string}}
        protected: {type: array, items: {type: string}}
        deleted_tests: {type: array, items: {type: string}}
        weakened_tests: {type: array, items: {type: string}}
        manifests: {type: array, items: {type: string}}
        edited_after_review: {type: boolean}
    PolicyDecidedFactsChecks:
      x-go-type: any
      type: object
      properties:
        passed: {type: array, items: {type: string}}
        failed: {type: array, items: {type: string}}
        stale: {type: array, items: {type: string}}
        skipped: {type: array, items: {type: string}}
        no_tests: {type: array, items: {type: string}}
        unmet: {type: array, items: {type: string}}
    RequestOpenedRequestNext:
      x-go-type: any
      type: object
      required: [node]
      properties:
        node: {type: string}
        action: {type: string}
        digest: {type: string}
        environment: {type: string}
        release: {type: string}
    RequestOpenedRequestAnswer:
      x-go-type: any
      type: object
      required: [node, outputs]
      properties:
        node: {type: string}
        outputs: {nullable: true, allOf: [{$ref: "#/components/schemas/Values"}]}
        fallback: {type: boolean}
    RequestOpenedRequestFields:
      x-go-type: any
      type: object
      required: [name, type]
      properties:
        name: {type: string}
        type: {type: string}
        choices: {type: array, items: {type: string}}
    RequestOpenedRequestFurtherQuorums:
      x-go-type: any
      type: object
      required: [count]
      properties:
        count: {type: integer}
        voters: {type: array, items: {type: string}}
    RunStartedIgnoredEditMistakes:
      x-go-type: any
      type: object
      required: [file, line, column, message, source, caret]
      properties:
        file: {type: string}
        line: {type: integer}
        column: {type: integer}
        message: {type: string}
        hint: {type: string}
        source: {type: string}
        caret: {type: integer}
    RunStartedEquipmentServices:
      x-go-type: any
      type: object
      required: [name, timeout]
      properties:
        name: {type: string}
        scope: {type: integer}
        run: {$ref: "#/components/schemas/RunStartedEquipmentServicesRun"}
        ready: {$ref: "#/components/schemas/RunStartedEquipmentServicesRun"}
        image: {type: string}
        port: {type: integer}
        env: {type: object, additionalProperties: {type: string}}
        tools: {type: object, additionalProperties: {type: string}}
        dir: {type: string}
        no_files: {type: boolean}
        limits: {$ref: "#/components/schemas/RunStartedEquipmentServicesLimits"}
        timeout: {type: integer}
    ChildChangedChildProofsReuse:
      x-go-type: any
      type: object
      required: [name, folder]
      properties:
        name: {type: string}
        folder: {type: string}
        group: {type: string}
        never: {type: string}
        earlier: {type: array, items: {$ref: "#/components/schemas/ChildChangedChildProofsReuseEarlier"}}
        services_on_all_files: {type: array, items: {type: string}}
        preparers: {type: array, items: {$ref: "#/components/schemas/ChildChangedChildProofsReusePreparers"}}
    ChildChangedChildProofsKeptBy:
      x-go-type: any
      type: object
      required: [run, step]
      properties:
        run: {type: string}
        step: {type: integer}
    RunStartedEquipmentServicesRun:
      x-go-type: any
      type: object
      properties:
        script: {type: string}
        args: {type: array, items: {type: string}}
    RunStartedEquipmentServicesLimits:
      x-go-type: any
      type: object
      properties:
        sandboxed: {type: boolean}
        allow_list: {type: boolean}
        no_network: {type: boolean}
        read_only: {type: boolean}
    ChildChangedChildProofsReuseEarlier:
      x-go-type: any
      type: object
      required: [node, action]
      properties:
        node: {type: string}
        item: {type: integer}
        action: {$ref: "#/components/schemas/NodeStartedActions"}
    ChildChangedChildProofsReusePreparers:
      x-go-type: any
      type: object
      required: [node, text]
      properties:
        node: {type: string}
        text: {type: string}
        sources: {type: array, items: {nullable: true, type: array, items: {type: string}}}
