package catalog_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"sluice/templates"
	"sluice/templates/catalog"
)

func TestTheChecksFitTheRepository(t *testing.T) {
	for want, repository := range map[string]map[string]string{
		"format; vet: go vet ./...; build: go build ./...; test: go test ./...": {"go.mod": "", "Makefile": "test:"},
		"install; build: npm run build; test: npm run test": {
			"package.json": "\uFEFF" + `{"scripts": {"build": "x", "test": "y"}, "devDependencies": {"z": "1"}}`, "package-lock.json": "",
		},
		"lint: pnpm run lint": {"package.json": `{"scripts": {"lint": "x"}}`, "pnpm-lock.yaml": ""},
		"test: node --test":   {"package.json": `{"scripts": {"test": "echo \"Error: no test specified\" && exit 1"}}`},
		"lint: python3 -m ruff check .; test: python3 -m pytest":   {"pyproject.toml": "[tool.ruff]"},
		"install: uv sync --locked; test: uv run python -m pytest": {"pyproject.toml": "", "uv.lock": ""},
		"test: python3 -m unittest discover -s tests":              {"setup.py": "", "tests/test_a.py": "import unittest"},
		"build: make all; test: make check":                        {"Makefile": "test := 1\r\nall check: x\r\n"},
		"build: make":                                              {"makefile": "app: app.c"},
		`hello: echo "Hello from run $SLUICE_RUN"; conflicts`:      {},
		"node_test: node --test; python_test: python3 -m pytest":   {"package.json": "{}", "requirements.txt": ""},
		"format: cargo fmt --all --check; build: cargo build --workspace --all-targets; test: cargo test --workspace": {"Cargo.toml": ""},
	} {
		ci := catalog.Fitted(catalog.Repository{Source: templates.Files(repository), Names: slices.Sorted(maps.Keys(repository))}, "ci")
		loader, _ := templates.NewLoader(ci.Files)
		w, _ := loader.Load(".sluice/workflows/ci.yaml")
		if problems := loader.Problems(); len(problems) > 0 {
			t.Fatal(problems)
		}
		var got []string
		for _, n := range w.Order {
			if script := n.Command().Script; strings.Contains(script, "\n") {
				got = append(got, n.ID)
			} else {
				got = append(got, n.ID+": "+script)
			}
		}
		if strings.Join(got, "; ") != want {
			t.Errorf("got  %s\nwant %s", strings.Join(got, "; "), want)
		}
	}
}

func TestTheCacheFitsTheRepository(t *testing.T) {
	for want, repository := range map[string]map[string]string{
		"":            {"go.mod": "", "package.json": "{}"},
		"[] [target]": {"Cargo.toml": ""},
		"[package.json yarn.lock uv.lock] [node_modules .venv]": {"package.json": "{}", "yarn.lock": "", "pyproject.toml": "", "uv.lock": ""},
	} {
		ci := catalog.Fitted(catalog.Repository{Source: templates.Files(repository), Names: slices.Sorted(maps.Keys(repository))}, "ci")
		loader, _ := templates.NewLoader(ci.Files)
		got := ""
		if w, _ := loader.Load(".sluice/workflows/ci.yaml"); w.Cache != nil {
			got = fmt.Sprint(w.Cache.Files, w.Cache.Paths)
		}
		if got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
