package templates_test

import (
	"fmt"
	"strings"
	"testing"
)

func TestImportExplainsAVariableThatNeedsAShell(t *testing.T) {
	for _, variable := range []string{`PATH: "./bin:$PATH"`, `FLAGS: "${FLAGS} -v"`, `GOPATH: "$HOME/go"`, `PATH: "${{ github.sha }}:$PATH"`} {
		for _, workflow := range []string{
			"on: push\nenv: {%s}\njobs: {a: {runs-on: ubuntu-latest, steps: [{run: make}]}}",
			"on: push\njobs: {a: {runs-on: ubuntu-latest, env: {%s}, steps: [{run: make}]}}",
			"on: push\njobs: {a: {runs-on: ubuntu-latest, steps: [{run: make, env: {%s}}]}}",
		} {
			source := fmt.Sprintf(workflow, variable)
			_, err := importText(t, source)
			said := fmt.Sprint(err)
			if !strings.HasPrefix(said, "in.yaml:2:") || !strings.Contains(said, "is not expanded in env") || !strings.Contains(said, "export ") {
				t.Errorf("importing\n%s\nmust name the line, the reason and the remedy, and said: %s", source, said)
			}
		}
	}
}
