package engine_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"sluice/engine"
	"sluice/engine/launch"
	"sluice/engine/projects"
)

// BenchmarkChain is for profiles. The figures against a floor come from make bench.
func BenchmarkChain(b *testing.B) {
	var text strings.Builder
	text.WriteString("workspace: none\nnodes:\n  s0: {run: [sh, -c, 'true']}\n")
	for i := 1; i < 1000; i++ {
		fmt.Fprintf(&text, "  s%d: {needs: s%d, run: [sh, -c, 'true']}\n", i, i-1)
	}
	dir := newRepository(b, map[string]string{".sluice/workflows/main.yaml": text.String()})
	e := open(dir, engine.Config{})
	defer e.Close()
	for b.Loop() {
		plan := must(launch.Prepare(b.Context(), must(projects.Find(b.Context(), filepath.Join(dir, "repo"))), launch.Request{Workflow: "main", Actor: "ann"}))
		_, _, err := e.Launch.Start(b.Context(), plan)
		check(err)
		e.Settle()
	}
}
