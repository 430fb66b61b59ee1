description: Check Sluice itself

on:
  push: {branches: ["**"], overlap: replace}

tools: {go: "1.26", node: "20"}

env:
  CGO_ENABLED: 0

nodes:
  format:
    sources: ["**/*.go"]
    check: |
      unformatted=$(gofmt -l .)
      [ -z "$unformatted" ] || { echo "Run gofmt on:"; echo "$unformatted"; exit 1; }

  vet:
    matrix:
      os: [linux, darwin]
      include:
        - {os: linux, packages: ./...}
        - {os: darwin, packages: ./engine/proc ./engine/sandbox/...}
    sources: ["**", "!docs", "!*.md", "!web", web/dist, "web/*.go"]
    check: GOOS=$MATRIX_OS go vet $MATRIX_PACKAGES

  # These tests also read the manual, so they depend on every file.
  test:
    needs: vet
    sources: ["**"]
    services:
      db:
        run: |
          bin=$(dirname "$(ls /usr/lib/postgresql/*/bin/initdb | tail -n 1)")
          "$bin/initdb" -A trust -U postgres -E UTF8 --locale=C --no-sync -D "$TMPDIR/data"
          exec "$bin/postgres" -D "$TMPDIR/data" -p "$PORT" -k "" -c max_connections=1000
        ready: pg_isready -h 127.0.0.1 -p "$PORT"
    check: SLUICE_TEST_POSTGRES="postgres://postgres@$SERVICE_DB_HOST:$SERVICE_DB_PORT/postgres" make test-go
    timeout: 20m

  web:
    sources: [web, server/openapi.yaml, .gitignore]
    dir: web
    nodes:
      install: {run: npm ci --no-audit --no-fund}
      lint: {needs: install, check: npm run lint}
      test: {needs: install, check: npm test}
