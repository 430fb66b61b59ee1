package archive

import (
	"os"
	"path/filepath"
	"slices"
	"testing"
)

func namesIn(t *testing.T, dir string) (names []string) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		t.Fatal(err)
	}
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names
}

// What the folder holds while a backup is written is what a kill at that moment would leave.
func TestABackupHasNoNameUntilItIsWhole(t *testing.T) {
	dir := t.TempDir()
	probe, err := createUnnamed(dir)
	if err != nil {
		t.Skip("SKIPPED: this file system keeps no file without a name")
	}
	defer probe.Close()
	err = Write(filepath.Join(dir, "all.zip"), func(*Writer) error {
		if names := namesIn(t, dir); names != nil {
			t.Errorf("a kill would leave %v", names)
		}
		return nil
	})
	if names := namesIn(t, dir); err != nil || !slices.Equal(names, []string{"all.zip"}) {
		t.Errorf("got %v, %v", names, err)
	}
}

func TestTheNextBackupRemovesOnlyAbandonedDrafts(t *testing.T) {
	dir := t.TempDir()
	alive, aliveErr := newNamedDraft(dir)
	killed, killedErr := newNamedDraft(dir)
	if aliveErr != nil || killedErr != nil {
		t.Fatal(aliveErr, killedErr)
	}
	defer alive.discard()
	_ = killed.Close()
	err := Write(filepath.Join(dir, "all.zip"), func(*Writer) error { return nil })
	if names := namesIn(t, dir); err != nil || !slices.Equal(names, []string{filepath.Base(alive.Name()), "all.zip"}) {
		t.Errorf("got %v, %v", names, err)
	}
}
