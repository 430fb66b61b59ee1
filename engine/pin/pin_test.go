package pin

import (
	"testing"

	"sluice/engine/flow"
	"sluice/templates"
)

func TestAStoredRunOpensThoughItsWorkflowCouldNoLongerStart(t *testing.T) {
	const file = ".sluice/workflows/w.yaml"
	files := templates.Files{file: `nodes: {a: {run: x, env: {PATH: "./bin:$PATH"}}}`}
	if _, err := Load(files, file, true); err == nil {
		t.Error("a new run may start with a PATH that is not expanded")
	}
	if _, err := Restore(files, &flow.Origin{File: file, Version: flow.Version{Digest: Digest(files)}}); err != nil {
		t.Error(err)
	}
}
