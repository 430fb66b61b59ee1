package engine_test

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"sluice/engine"
	"sluice/engine/auth/access"
	"sluice/engine/git"
	"sluice/engine/goals/backlog"
	"sluice/engine/store/storetest"
)

func TestAMachineWithoutTheKeySaysOnceThatItClaimsNoGoal(t *testing.T) {
	dir, admin := t.TempDir(), access.Caller{Person: "ann"}
	e := open(dir, engine.Config{DatabaseURL: storetest.Postgres(t), Serving: true})
	ctx, stop := context.WithCancel(t.Context())
	var dispatching sync.WaitGroup
	defer func() { stop(); dispatching.Wait(); check(e.Close()) }()
	repo := filepath.Join(dir, "repo")
	check(os.MkdirAll(filepath.Join(repo, ".sluice"), 0o700))
	check(os.WriteFile(filepath.Join(repo, ".sluice", "project.yaml"), []byte("branch: main"), 0o600))
	check(git.Init(ctx, repo, "Begin"))
	must(e.AddProject(ctx, admin, engine.NewProject{Name: "shop", Path: repo}))
	check(e.SetSecret(ctx, admin, must(e.Registry(ctx))[0].Path, "WORD", "swordfish"))
	check(os.Remove(filepath.Join(dir, "home", "secrets.key")))

	reports := make(chan error, 100)
	dispatching.Go(func() { e.Dispatch(ctx, func(err error) { reports <- err }) })
	select {
	case err := <-reports:
		if !strings.Contains(err.Error(), "claims no goal of shop") {
			t.Fatal(err)
		}
	case <-time.After(30 * time.Second):
		t.Fatal("it does not say why")
	}
	// A pause has it look again.
	check(e.PauseWork(ctx, admin, backlog.Agents, "", true))
	select {
	case err := <-reports:
		t.Fatalf("it goes on to say: %v", err)
	case <-time.After(500 * time.Millisecond):
	}
}
