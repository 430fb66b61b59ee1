tools: {go: system, "npm:left-pad": "1", node: "${{ nodes.a.log }}"}
services:
  db: {image: postgres}
  my-cache: {run: redis-server, port: 6379, env: {PORT: "1"}}
  my_cache: {ready: "true"}
  web: {image: nginx, port: http, timeout: 0s, run: "serve ${{ run.id }}"}
nodes:
  a: {run: make, image: "--privileged"}
  b: {run: make, image: "node:22", tools: {go: "1.25"}, sandbox: {read: /srv}}
  c: {run: make, services: {db: {run: postgres}}}
  d: {agent: builder, prompt: Go., image: "node:22"}
  e:
    image: golang
    tools: {go: "1.24"}
    nodes:
      test: {check: go test}
      outside: {check: go test, image: ""}
