package expr_test

import (
	"testing"

	"sluice/expr"
)

func TestComparedNamesAreRenamed(t *testing.T) {
	rename := func(old string) (string, bool) {
		return map[string]string{"own": "new", "shared": "also"}[old], old == "shared"
	}
	for source, want := range map[string]string{
		`step.id == 'own' && "é" != step.role`:         `step.id == 'new' && "é" != step.role`,
		`"own" != step.id || step.role == "own"`:       `"new" != step.id || step.role == "own"`,
		`step.id != "shared"`:                          `step.id not in ["shared", "also"]`,
		`"shared" == step.id`:                          `step.id in ["shared", "also"]`,
		`step.id not in ["a", "own", "shared"]`:        `step.id not in ["a", "new", "shared", "also"]`,
		`"own" in checks.passed && "own" in step.tags`: `"new" in checks.passed && "own" in step.tags`,
		`"shared" not in checks.failed`:                `("shared" not in checks.failed && "also" not in checks.failed)`,
		`inputs.step.id == "own"`:                      `inputs.step.id == "own"`,
		`step.id == "own`:                              `step.id == "own`,
	} {
		got := expr.RenameCompared(expr.RenameCompared(source, "step", "id", rename), "checks", "", rename)
		if got != want {
			t.Errorf("%s gives %s", source, got)
		}
	}
}
