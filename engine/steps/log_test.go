package steps

import (
	"errors"
	"path/filepath"
	"testing"
)

func TestALogThatPassesItsLimitStopsItsStep(t *testing.T) {
	var cause error
	log := &LogFile{path: filepath.Join(t.TempDir(), "log"), stop: func(err error) { cause = err }, size: MaxLogBytes - 1}
	for range 3 {
		_, _ = log.Write([]byte("ab")) // It never fails.
	}
	info, _ := log.file.Stat()
	if _, err := log.Finish(); !errors.Is(cause, errFlood) || !errors.Is(err, errFlood) || info.Size() != MaxLogBytes+1 {
		t.Errorf("stopped by %v, finished with %v, and has %d bytes", cause, err, info.Size())
	}
}
