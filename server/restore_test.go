package server

import (
	"net/http"
	"path/filepath"
	"testing"
	"time"

	"sluice/engine"
	"sluice/engine/home"
	"sluice/engine/projects"
)

func TestTriggersDoNotCatchUpAcrossARestore(t *testing.T) {
	t.Parallel()
	for _, kind := range []string{"local", "remote"} {
		t.Run(kind, func(t *testing.T) {
			s := newSite(t, polling(100*time.Millisecond))
			s.commit("other", "workflows/ci.yaml", "on: {push: {}}\nnodes: {a: "+passing+"}", "workflows/tick.yaml", scheduled("cron: '@every 1h'", passing))
			address := filepath.Join(s.dir, "other")
			if kind == "remote" {
				address = "file://" + address
			}
			s.want(http.StatusCreated, s.admin, "POST /api/v1/projects", projects.AddRequest{HostAccess: true, Path: address, Name: "p"})
			await(s, "/projects", func(all []projects.Served) bool { return all[0].InForce != "" })
			s.change("other", "file", "before the backup")
			s.pushes("ci", "main:succeeded")
			backup := must(s.Engine.Backup.Write(t.Context(), filepath.Join(s.dir, "all.zip"), "test"))
			s.change("other", "file", "after the backup")
			s.pushes("ci", "main:succeeded main:succeeded")
			s.stop()

			const gap = 3 * time.Hour
			restored := home.Dir(filepath.Join(s.dir, "restored"))
			must(engine.Restore(t.Context(), engine.Config{Home: restored, Now: func() time.Time { return time.Now().Add(gap) }}, backup.File))
			s = s.another(gap, polling(100*time.Millisecond), func(c *Config) { c.Engine.Home = restored })
			contains(t, s.pushes("ci", "main:succeeded main:ignored")[0].Reason, "restored")
			s.change("other", "file", "after the restore")
			s.pushes("ci", "main:succeeded main:ignored main:succeeded")

			// The schedule's first tick after the restore is its only one.
			s.later(time.Hour)
			s.fates("tick", "succeeded")
		})
	}
}
