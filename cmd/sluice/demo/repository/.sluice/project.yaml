inherit_env: [BAKERY_SITES]

environments:
  staging: {}
  production: {after: staging}

agents:
  default:
    description: A script stands in for the agent. No model is called, and the costs are made up.
    runtime: command
    command: [sh, .sluice/scripted-agent.sh]
    model: scripted
