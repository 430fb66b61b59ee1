package engine_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"sluice/engine"
	"sluice/engine/auth/access"
	"sluice/engine/background"
	"sluice/engine/git"
	"sluice/engine/goals/backlog"
	"sluice/engine/projects"
	"sluice/engine/runner"
	"sluice/engine/store/storetest"
)

func TestAMachineWithoutTheKeySaysOnceThatItClaimsNoGoal(t *testing.T) {
	dir, admin := t.TempDir(), access.Caller{Person: "ann"}
	e := open(dir, engine.Config{DatabaseURL: storetest.Postgres(t), Options: runner.Options{Serving: true}})
	ctx := t.Context()
	defer e.Close()
	repo := filepath.Join(dir, "repo")
	check(os.MkdirAll(filepath.Join(repo, ".sluice"), 0o700))
	check(os.WriteFile(filepath.Join(repo, ".sluice", "project.yaml"), []byte("branch: main"), 0o600))
	check(git.Init(ctx, repo, "Begin"))
	must(e.Projects.Add(ctx, admin, projects.AddRequest{HostAccess: true, Name: "shop", Path: repo}))
	check(e.Secrets.Set(ctx, admin, must(e.Projects.Registry(ctx))[0].Path, "WORD", "swordfish"))
	check(os.Remove(filepath.Join(dir, "home", "secrets.key")))

	reports := make(chan error, 100)
	loops := background.NewGroup(ctx, func(_ string, err error) { reports <- err })
	defer loops.Stop(nil)
	e.Goals.StartLoops(loops)
	select {
	case err := <-reports:
		if !strings.Contains(err.Error(), "claims no goal of shop") {
			t.Fatal(err)
		}
	case <-time.After(30 * time.Second):
		t.Fatal("it does not say why")
	}
	// A pause has it look again.
	check(e.Limits.PauseWork(ctx, admin, backlog.Agents, "", true))
	select {
	case err := <-reports:
		t.Fatalf("it goes on to say: %v", err)
	case <-time.After(500 * time.Millisecond):
	}
}
