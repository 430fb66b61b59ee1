.PHONY: build generate web test test-go test-race test-web test-skipped test-agents lint verify fuzz soak planted chaos bench dist

export CGO_ENABLED := 0

build:
	go build -o bin/sluice ./cmd/sluice

# The generated code and the built web app are committed, so that Go alone builds the product.
generate: web/node_modules
	go generate ./server/api
	npm --prefix web run generate

web: web/node_modules
	npm --prefix web run build

web/node_modules: web/package-lock.json
	npm --prefix web ci --no-audit --no-fund
	touch $@

test: test-go test-web

# Vetting is make lint's. Many tests spend much of their time waiting, so more of them run at once than there are cores.
GO_TEST := go test -vet=off -timeout 20m -parallel $(shell echo $$((2 * $$(getconf _NPROCESSORS_ONLN))))

test-go:
	$(GO_TEST) ./...
	@$(MAKE) -s test-skipped

# make test-race runs each Go test once. The race detector more than doubles a test's time, so two groups run without it.
# The first is the packages in which goroutines share nothing.
UNRACED_PACKAGES := ./cmd/plainlint ./editor/splice/... ./engine/flow/... ./engine/simulate/... ./expr/... ./policies/... ./templates/...
# The second is the long tests that play seeds or check files, and the stories on SQLite. The stories on PostgreSQL do have the detector.
UNRACED_TESTS ?= ^Test(Simulation|ASeedReplays.*|WhatShipsPassesInAFreshClone|EveryEntryPasses.*|EverySpineSample.*|TheManual.*|Stories)$$
RACED_PACKAGES = $(filter-out $(shell go list $(UNRACED_PACKAGES)),$(shell go list ./...))
# Linking a test binary takes seconds, so this finds the few packages that have such a test.
MIXED_PACKAGES = $(filter $(RACED_PACKAGES),$(shell grep -rE --include='*_test.go' --exclude-dir=node_modules -o '^func Test\w+' . | \
	awk -F':func ' '$$2 ~ /$(UNRACED_TESTS)/ { sub(/\/[^\/]*$$/, "", $$1); print "sluice" substr($$1, 2) }' | sort -u))
# SQLite keeps its data outside Go's heap, a compiled regular expression is only read, and a parser works on a text of its own.
# Watching those would only take time. What a parser does to Sluice's values goes through reflect, which is watched.
# Their atomic operations must still be calls that the detector sees: the linker may take its one copy of sync.Map's code from them.
UNWATCHED := -race=false -d=ssa/intrinsics/off
UNWATCHED_PACKAGES := modernc.org/... regexp/... encoding/json/... github.com/goccy/go-yaml/... go.yaml.in/... github.com/getkin/...
RACE_FLAGS := -race $(foreach pattern,$(UNWATCHED_PACKAGES),-gcflags='$(pattern)=$(UNWATCHED)')

# A test may kill a child process, or ignore its output and exit code. So every process writes its races to a file, and any file fails the target.
# A result from the cache would write no file, hence -count=1.
test-race:
	$(GO_TEST) $(UNRACED_PACKAGES)
	$(GO_TEST) -run '$(UNRACED_TESTS)' $(MIXED_PACKAGES)
	@reports=$$(mktemp -d); trap 'rm -rf "$$reports"' EXIT; \
	CGO_ENABLED=1 GORACE="atexit_sleep_ms=0 log_path=$$reports/race" \
		$(GO_TEST) $(RACE_FLAGS) -count=1 -skip '$(UNRACED_TESTS)' $(TESTFLAGS) $(RACED_PACKAGES); status=$$?; \
	if [ -n "$$(ls "$$reports")" ]; then cat "$$reports"/*; echo "FAIL: the race detector reported the above."; exit 1; fi; \
	exit $$status
	@$(MAKE) -s test-skipped

# go test does not show what it skips, so this does.
test-skipped:
	@[ -n "$$SLUICE_TEST_POSTGRES" ] || echo "SKIPPED: the PostgreSQL tests. Set SLUICE_TEST_POSTGRES to run them; see docs/development.md."
	@[ -d ../shared/samples ] || echo "SKIPPED: the tests that read other tools' JUnit reports and cron times, which are not part of this repository."
	@command -v gitea >/dev/null || echo "SKIPPED: the test against a real Gitea. Put gitea on PATH to run it."
	@command -v weed >/dev/null || echo "SKIPPED: the test against real S3 storage. Put SeaweedFS's weed on PATH to run it."
	@command -v vault >/dev/null || echo "SKIPPED: the test against a real Vault. Put vault on PATH to run it."
	@command -v mailpit >/dev/null || echo "SKIPPED: the tests against a real SMTP server. Put mailpit on PATH to run them."

test-web:
ifneq ($(CI)$(wildcard web/node_modules),)
	$(MAKE) build web/node_modules
	npm --prefix web test
	npm --prefix web run e2e
else
	@echo "SKIPPED: the web app's tests. They need Node.js and Chromium, and make web/node_modules; see docs/development.md."
endif

# The real agent CLIs run against a scripted model, with an empty environment and no network but loopback. Linux only.
AGENTS ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/sluice-test-agents
AGENT_CLIS := @anthropic-ai/claude-code@2.1.358 @openai/codex@0.177.4 @google/gemini-cli@0.72.0 opencode-ai@1.19.5
test-agents:
	npm install --prefix $(AGENTS) --ignore-scripts --save-exact --prefer-offline --no-audit --no-fund $(AGENT_CLIS)
	go build -o $(AGENTS)/bin/sluice ./cmd/sluice
	arch=$$(node -p process.arch) && cd $(AGENTS)/bin && ln -sf ../node_modules/.bin/codex ../node_modules/.bin/gemini \
		../node_modules/@anthropic-ai/claude-code-linux-$$arch/claude ../node_modules/opencode-linux-$$arch/bin/opencode .
	go test -tags agents -count=1 -timeout 20m -run Installed ./engine/agents $(TESTFLAGS) \
		-exec "unshare -rn env -i SLUICE_TEST_AGENTS=$(abspath $(AGENTS))/bin:$$(dirname $$(node -p process.execPath)):$$(go env GOROOT)/bin"

GOLANGCI_LINT ?= golangci-lint
lint: web/node_modules
	$(GOLANGCI_LINT) run
	cd cmd/sluice/bench/temporal && $(GOLANGCI_LINT) run
	go run ./cmd/plainlint .
	go mod tidy -diff
	GOOS=darwin go vet ./engine/proc ./engine/sandbox/...
	npm --prefix web run lint

GENERATED := server/openapi.yaml server/api web/src/api web/dist
verify: generate web
	@stale=$$(git status --porcelain -- $(GENERATED)); [ -z "$$stale" ] || { echo "$$stale"; echo "Commit what make generate web has changed."; exit 1; }

FUZZTIME ?= 1m
fuzz:
	go test ./templates -run '^$$' -fuzz FuzzWorkflow -fuzztime $(FUZZTIME)
	go test ./templates -run '^$$' -fuzz FuzzOutputs -fuzztime $(FUZZTIME)
	go test ./templates -run '^$$' -fuzz FuzzImport -fuzztime $(FUZZTIME) -fuzzminimizetime 0
	go test ./engine/receipts -run '^$$' -fuzz FuzzVerify -fuzztime $(FUZZTIME) -fuzzminimizetime 0

SEEDS ?= 1-100000
# Its crashes are simulated, so syncing to a real disk would only take time.
soak:
	GOGC=400 $(if $(wildcard /dev/shm),TMPDIR=/dev/shm) go test ./engine -count=1 -timeout 0 -run '^TestSimulation$$' -seeds $(SEEDS)

planted:
	go test ./engine -count=1 -v -run Planted -planted

RUNS ?= 10000
chaos:
	go test ./cmd/sluice -count=1 -timeout 60m -v -run Chaos -chaos-runs $(RUNS) $(TESTFLAGS)

bench: build
	go run ./cmd/sluice/bench -sluice bin/sluice
ifneq ($(wildcard web/node_modules),)
	npm --prefix web run bench
else
	@echo "SKIPPED: the browser's benchmarks. They need Node.js and Chromium, and make web/node_modules."
endif

# On a tag, the version is the tag's. Nothing is published.
GORELEASER ?= goreleaser
dist: build
	COMMIT=$$(git log -1 --format=%ct+%h) $(GORELEASER) release --clean --skip=publish $(if $(shell git describe --tags --exact-match 2>/dev/null),,--snapshot)
