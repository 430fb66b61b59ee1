package store

import (
	"path/filepath"
	"testing"
)

func TestOnlyAnInstallationsOnlyProjectKeepsHostAccessAtTheUpgrade(t *testing.T) {
	const formatBeforeHostAccess = 16
	for _, names := range [][]string{{"only"}, {"one", "other"}} {
		file := filepath.Join(t.TempDir(), "sluice.db")
		old, err := openSQLite(t.Context(), file, formatBeforeHostAccess)
		if err != nil {
			t.Fatal(err)
		}
		for _, name := range names {
			if err := old.db.Exec("INSERT INTO projects (name, path, branch) VALUES (?, ?, 'main')", name, "/"+name).Error; err != nil {
				t.Fatal(err)
			}
		}
		if err := old.Close(); err != nil {
			t.Fatal(err)
		}
		upgraded, err := OpenSQLite(t.Context(), file)
		if err != nil {
			t.Fatal(err)
		}
		defer upgraded.Close()
		projects, err := upgraded.Projects(t.Context())
		if err != nil || len(projects) != len(names) {
			t.Fatalf("got %v and %v", projects, err)
		}
		for _, project := range projects {
			if project.HostAccess != (len(names) == 1) {
				t.Errorf("of %v, %s has host access: %t", names, project.Name, project.HostAccess)
			}
		}
	}
}
