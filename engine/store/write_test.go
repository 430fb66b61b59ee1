package store

import (
	"errors"
	"path/filepath"
	"testing"

	"gorm.io/gorm"

	"sluice/engine/background"
)

func TestAPanicInAWriteIsThatWritesError(t *testing.T) {
	s := must(OpenSQLite(t.Context(), filepath.Join(t.TempDir(), "db")))
	defer s.Close()
	err := s.write(t.Context(), func(*gorm.DB) error { panic("planted") })
	if !errors.As(err, new(*background.PanicError)) {
		t.Fatalf("the write returned %v", err)
	}
	if err := s.AddBaseline(t.Context(), "record"); err != nil {
		t.Fatalf("the next write returned %v", err)
	}
}
