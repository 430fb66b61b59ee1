package registry

import (
	"testing"

	"sluice/templates"
)

func TestEveryKindThatNeedsAnExecutorHasOne(t *testing.T) {
	for _, kind := range templates.Kinds {
		if isRegistered := Default.Executors[kind] != nil; isRegistered != kind.HasExecutor() {
			t.Errorf("%s: registered is %t, and the table in templates says %t", kind, isRegistered, kind.HasExecutor())
		}
	}
}
