# Run with: sluice run ci
# Nodes run side by side unless one needs another.
description: Check the code
<%- .Tools %>
<%- .Cache %>

nodes:
<%- if not .Languages %>
  hello:
    run: echo "Hello from run $SLUICE_RUN"
    idempotent: true
<%- end %>
<%- .Steps.Nodes "" "" %>
