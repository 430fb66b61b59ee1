package agents

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"sync"

	"sluice/lazy"
)

// login is a file in which a CLI keeps the user's tokens. The agent gets a copy.
type login struct {
	source, private string
	content         []byte
	// fields lists the only fields that the copy has. If it is nil, the copy is whole.
	fields []string
}

// given returns the agent's copy.
func (l login) given() []byte {
	if l.fields == nil {
		return l.content
	}
	return encode(document(exactJSON(l.content)).only(l.fields...))
}

// copyLogin adds the file, if the user has it.
func (s *setup) copyLogin(source, private string) bool {
	content := s.read(source)
	if len(content) > 0 {
		s.logins = append(s.logins, login{source: source, private: private, content: content})
	}
	return len(content) > 0
}

func (l login) secrets() []string {
	var fields any
	if json.Unmarshal(l.content, &fields) != nil {
		return []string{string(bytes.TrimSpace(l.content))}
	}
	return secretsIn("", fields)
}

// keepRefreshed hands new tokens back to the user, whose old ones the refresh may have ended.
func (s *setup) keepRefreshed(home string, progress *progress) {
	for _, login := range s.logins {
		if err := login.writeBack(home); err != nil {
			progress.notice(fmt.Sprintf("%s was left as it is, since %v. You may have to sign in again.", login.source, err))
		}
	}
}

// writingBack makes comparing and replacing one step among this process's agents.
var writingBack sync.Mutex

func (l login) writeBack(home string) error {
	root, err := os.OpenRoot(home)
	if err != nil {
		return err
	}
	defer root.Close()
	refreshed, err := readSmall(root.OpenFile, l.private, 0)
	switch {
	case errors.Is(err, fs.ErrNotExist), err == nil && bytes.Equal(refreshed, l.given()):
		return nil
	case err != nil:
		return fmt.Errorf("its copy cannot be read (%w)", err)
	}
	before := exactJSON(l.given())
	after := exactJSON(refreshed)
	if before == nil || !onlyRefreshed("", before, after) {
		return errors.New("more than the tokens changed in its copy")
	}

	writingBack.Lock()
	defer writingBack.Unlock()
	if current, _ := os.ReadFile(l.source); !bytes.Equal(current, l.content) {
		return errors.New("it changed while the agent ran")
	}
	// What was checked is written, and not the agent's bytes, in which a repeated key could hide something.
	whole := exactJSON(l.content)
	maps.Copy(whole, after)
	return replaceFile(l.source, encode(whole))
}

// exactJSON decodes an object without rounding its numbers, or returns nil.
func exactJSON(data []byte) (object map[string]any) {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	if decoder.Decode(&object) != nil {
		return nil
	}
	return object
}

var refreshedField = lazy.Regexp(`(?i)^((access|refresh|id)_?token|access|refresh|last_refresh|\w*expir\w*)$`)

func onlyRefreshed(field string, before, after any) bool {
	switch before := before.(type) {
	case map[string]any:
		after, ok := after.(map[string]any)
		for name := range before {
			_, kept := after[name]
			ok = ok && kept && onlyRefreshed(name, before[name], after[name])
		}
		return ok && len(before) == len(after)
	case string, json.Number:
		if refreshedField().MatchString(field) {
			return reflect.TypeOf(before) == reflect.TypeOf(after) && after != ""
		}
	}
	return reflect.DeepEqual(before, after)
}

// replaceFile swaps a file's content at once, and keeps a link to it a link.
func replaceFile(path string, content []byte) error {
	path, err := filepath.EvalSymlinks(path)
	if err != nil {
		return err
	}
	file, err := os.CreateTemp(filepath.Dir(path), ".sluice-*")
	if err != nil {
		return err
	}
	defer os.RemoveAll(file.Name())
	defer file.Close()
	if _, err := file.Write(content); err != nil {
		return err
	}
	if err := file.Sync(); err != nil {
		return err
	}
	if err := file.Close(); err != nil {
		return err
	}
	return os.Rename(file.Name(), path)
}
