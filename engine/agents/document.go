package agents

import (
	"bytes"
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/tailscale/hujson"
)

// document is a CLI's settings or login: TOML, or JSON that may have comments.
type document map[string]any

func parseDocument(name string, data []byte) (document, error) {
	parsed := document{}
	data = bytes.TrimSpace(bytes.TrimPrefix(data, []byte("\ufeff")))
	if len(data) == 0 {
		return parsed, nil
	}
	if filepath.Ext(name) == ".toml" {
		if err := toml.Unmarshal(data, &parsed); err != nil {
			return parsed, fmt.Errorf("parsing TOML: %w", err)
		}
		return parsed, nil
	}
	// Standardize writes into its argument, and wants the last comment to end.
	data, err := hujson.Standardize(append(bytes.Clone(data), '\n'))
	if err != nil {
		return parsed, fmt.Errorf("parsing JSON: %w", err)
	}
	if err := json.Unmarshal(data, &parsed); err != nil {
		return parsed, fmt.Errorf("parsing JSON: %w", err)
	}
	return parsed, nil
}

func (d document) format(name string) ([]byte, error) {
	marshal := json.Marshal
	if filepath.Ext(name) == ".toml" {
		marshal = toml.Marshal
	}
	data, err := marshal(d)
	if err != nil {
		return nil, fmt.Errorf("encoding %s: %w", name, err)
	}
	return data, nil
}

// only returns a copy that has just these keys.
func (d document) only(keys ...string) document {
	kept := document{}
	for _, key := range keys {
		if value, ok := d[key]; ok {
			kept[key] = value
		}
	}
	return kept
}

// section returns the table under a key, or an empty one.
func (d document) section(key string) document {
	switch table := d[key].(type) {
	case map[string]any:
		return table
	case document:
		return table
	}
	return document{}
}

func (d document) text(key string) string {
	text, _ := d[key].(string)
	return text
}

// secretsIn finds the credentials in a value, by the names of its fields.
func secretsIn(name string, value any) (secrets []string) {
	switch value := value.(type) {
	case document:
		return secretsIn(name, map[string]any(value))
	case map[string]any:
		for field, inner := range value {
			secrets = append(secrets, secretsIn(field, inner)...)
		}
	case []any:
		for _, inner := range value {
			secrets = append(secrets, secretsIn(name, inner)...)
		}
	case string:
		namesAVariable := name == "env_key" || strings.Contains(value, "{env:")
		if value != "" && secretName().MatchString(name) && !namesAVariable {
			secrets = append(secrets, strings.TrimPrefix(value, "Bearer "))
		}
	}
	return secrets
}
