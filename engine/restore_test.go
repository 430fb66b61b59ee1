package engine_test

import (
	"archive/zip"
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"sluice/engine"
	"sluice/engine/backup/archive"
	"sluice/engine/home"
	"sluice/engine/store/storetest"
)

const storedState = "../cmd/sluice/testdata/stored/format-11.zip"

type extraEntry struct {
	name, text string
	mode       fs.FileMode
}

// reworked returns the fixture with sound checksums, one text replaced in all of it, and more entries.
func reworked(t *testing.T, from, to string, extra ...extraEntry) []byte {
	t.Helper()
	in, err := zip.OpenReader(storedState)
	if err != nil {
		t.Fatal(err)
	}
	defer in.Close()
	var entries []extraEntry
	for _, entry := range in.File {
		text, _ := fs.ReadFile(in, entry.Name) // A folder has none.
		entries = append(entries, extraEntry{strings.TrimSuffix(entry.Name, "/"), strings.ReplaceAll(string(text), from, to), entry.Mode()})
	}
	file := filepath.Join(t.TempDir(), "reworked.zip")
	err = archive.Write(file, func(w *archive.Writer) error {
		for _, entry := range append(entries, extra...) {
			out, err := w.Create(entry.name, entry.mode)
			if err != nil {
				return err
			}
			_, _ = io.WriteString(out, entry.text) // Closing reports it.
		}
		return nil
	})
	data, readErr := os.ReadFile(file)
	if err = errors.Join(err, readErr); err != nil {
		t.Fatal(err)
	}
	return data
}

func TestARefusedRestoreLeavesNothing(t *testing.T) {
	whole, outside := reworked(t, "", ""), t.TempDir()
	flipped, renamed := bytes.Clone(whole), bytes.Clone(whole)
	flipped[bytes.Index(whole, []byte("tables/events.jsonl"))+200] ^= 1
	renamed[bytes.LastIndex(whole, []byte("app.bin"))] = 'b'
	cases := []struct {
		data []byte
		want string
	}{
		{whole[:len(whole)/2], "not a whole backup"},
		{whole[:len(whole)-1], "not a whole backup"},
		{flipped, "not a whole backup"},
		{renamed, "does not match its checksum"},
		{reworked(t, `"format":11`, `"format":9999`), "newer Sluice"},
		{reworked(t, `"layout":1`, `"layout":2`), "newer Sluice"},
		{reworked(t, "", "", extraEntry{"files/../../escaped", "x", 0o600}), "leads outside"},
		{reworked(t, "", "", extraEntry{"files/mirrors/config", "x", 0o600}), "has no place"},
		{reworked(t, "", "", extraEntry{"files/runs/link", outside, fs.ModeSymlink}), "cannot be a link"},
		{reworked(t, "", "", extraEntry{"files/runs/a/link", outside, fs.ModeSymlink}, extraEntry{"files/runs/a/link/escaped", "x", 0o600}), "escapes"},
		// These fail once rows have been written.
		{reworked(t, `"goals":1,`, `"goals":2,`), "has 1 rows of 2"},
		{reworked(t, "PACK", "JUNK"), "the snapshots of"},
	}
	storetest.Each(t, func(t *testing.T, database string) {
		config, file := engine.Config{Home: home.Dir(t.TempDir()), DatabaseURL: database}, filepath.Join(t.TempDir(), "backup.zip")
		restore := func(data []byte) error {
			err := os.WriteFile(file, data, 0o600)
			if err == nil {
				_, err = engine.Restore(t.Context(), config, file)
			}
			return err
		}
		for _, c := range cases {
			if err := restore(c.data); !strings.Contains(fmt.Sprint(err), c.want) {
				t.Fatalf("got %v, want %q", err, c.want)
			}
		}
		if escaped, _ := os.ReadDir(outside); len(escaped) > 0 {
			t.Errorf("written outside: %v", escaped)
		}
		if err := restore(whole); err != nil {
			t.Fatalf("the refusals left something behind: %v", err)
		}
		if database != "" {
			config.Home = home.Dir(t.TempDir())
		}
		if err := restore(whole); !strings.Contains(fmt.Sprint(err), "not empty") {
			t.Errorf("a second restore: %v", err)
		}
	})
}
