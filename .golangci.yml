version: "2"

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [sluice]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0

linters:
  default: standard
  enable:
    - bodyclose
    - depguard
    - errorlint
    - exhaustive
    - forbidigo
    - gocognit
    - gocritic
    - lll
    - nestif
    - nilerr
    - nolintlint
    - revive
    - unconvert
    - usetesting
    - wrapcheck
  settings:
    errcheck:
      exclude-functions:
        # Printing to a buffer or a hash cannot fail.
        - fmt.Fprintf
        - fmt.Fprint
    lll:
      line-length: 140
    gocognit:
      min-complexity: 25
    nestif:
      min-complexity: 6
    wrapcheck:
      # Sluice's own errors already say what failed. The others name the operation and its path, or are a handler's answer.
      ignore-package-globs: ["sluice/*", "sluice/**", os, io/fs, path/filepath, context, errors, cmp, github.com/gofiber/fiber/v2]
    exhaustive:
      ignore-enum-types: '^(reflect\.Kind|io/fs\.FileMode)$'
    nolintlint:
      require-explanation: true
      require-specific: true
    forbidigo:
      forbid:
        - {pattern: '^time\.(Now|Since|Until|Sleep|After|AfterFunc|NewTimer|NewTicker)$', msg: the pure packages are told the time}
    # Imports run one way: cmd → server → editor, engine → policies → templates → expr.
    depguard:
      rules:
        expr:
          files: ["${base-path}/expr/**"]
          deny:
            - {pkg: sluice/templates, desc: expr is the lowest layer}
            - {pkg: sluice/policies, desc: expr is the lowest layer}
        templates:
          files: ["${base-path}/templates/**"]
          deny:
            - {pkg: sluice/policies, desc: the language does not know the rules}
        below-the-editor:
          files: ["$all", "!${base-path}/cmd/**", "!${base-path}/server/**", "!${base-path}/editor/**"]
          deny:
            - {pkg: sluice/editor, desc: only the surfaces know the editor}
        below-the-engine:
          files: ["${base-path}/editor/**", "${base-path}/expr/**", "${base-path}/templates/**", "${base-path}/policies/**", "${base-path}/migrations/**"]
          deny:
            - {pkg: sluice/engine, desc: nothing below the engine knows it}
        pure-state-machine:
          files: ["${base-path}/engine/flow/**", "!$test"]
          deny:
            - {pkg: sluice/engine, desc: flow is the engine's lowest layer}
            - {pkg: os, desc: flow has no disk or process}
            - {pkg: net, desc: flow has no network}
            - {pkg: sync, desc: flow has no goroutine}
            - {pkg: math/rand, desc: flow is deterministic}
            - {pkg: crypto/rand, desc: flow is deterministic}
        one-store:
          files: ["$all", "!${base-path}/engine/store/**"]
          deny:
            - {pkg: database/sql, desc: only the store knows a database}
            - {pkg: gorm.io, desc: only the store knows a database}
            - {pkg: github.com/jackc, desc: only the store knows a database}
            - {pkg: github.com/libtnb/sqlite, desc: only the store knows a database}
            - {pkg: modernc.org/sqlite, desc: only the store knows a database}
            - {pkg: sluice/migrations, desc: only the store knows a database}
        below-the-surfaces:
          files: ["$all", "!${base-path}/cmd/**"]
          deny:
            - {pkg: sluice/cmd, desc: nothing imports the command line}
            - {pkg: github.com/spf13/cobra, desc: only cmd knows the command line}
        below-the-server:
          files: ["$all", "!${base-path}/cmd/**", "!${base-path}/server/**"]
          deny:
            - {pkg: sluice/server, desc: nothing below the server knows it}
            - {pkg: sluice/web, desc: nothing below the server knows the web app}
            - {pkg: github.com/gofiber, desc: nothing below the server serves HTTP}
            - {pkg: github.com/gorilla, desc: nothing below the server serves HTTP}
        surfaces-call-the-engine:
          files: ["${base-path}/cmd/**", "${base-path}/server/**"]
          deny:
            - {pkg: sluice/engine/driver, desc: a surface calls the engine's operations}
            - {pkg: sluice/engine/steps, desc: a surface calls the engine's operations}
            - {pkg: sluice/engine/workspace, desc: a surface calls the engine's operations}
  exclusions:
    rules:
      # A test reads best as a table or a story, however long its lines are.
      - linters: [exhaustive, gocognit, lll, nestif, wrapcheck]
        path: _test\.go$
      - linters: [forbidigo]
        path-except: ^(engine/flow|policies|templates|expr)/
      # This package may not import fmt or errors. Its errors are bare error numbers, and one function says what was being done.
      - linters: [errorlint, wrapcheck]
        path: ^engine/sandbox/enter/
      # Each response goes to a helper that closes it, which the linter cannot follow.
      - linters: [bodyclose]
        path: ^cmd/sluice/remote/
      # What is only read, or is being given up, has nothing to report on closing.
      - linters: [errcheck]
        source: 'defer .*\.(Close|RemoveAll)\('
