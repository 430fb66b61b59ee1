package store

import (
	"encoding/json"
	"fmt"
	"time"

	"sluice/engine/flow"
)

type version struct {
	Digest string `gorm:"primaryKey"`
	Files  string
}

type run struct {
	ID           string
	RootID       string
	Project      string
	Workflow     string
	StartKey     *string
	Version      string
	StartedAt    int64
	Search       string
	Status       string
	State        string
	Fence        int64
	Driven       bool
	Idle         bool
	ExpiresAt    int64
	Machine      string
	Requirements *Requirements `gorm:"column:wants"`
	IsOpen       bool
	ReadyAt      int64
	// Unapplied counts the run's UnappliedEvents.
	Unapplied int `gorm:"column:arrears"`
}

const nodeItself = -1

type node struct {
	RunID string
	Node  string
	Item  int
	State string
}

type event struct {
	RunID   string
	Seq     int
	At      int64
	Type    string
	Node    string
	Actor   string
	Version string
	Rule    string
	Reason  string
	Data    string
	Hash    string
}

const eventColumns = "run_id, seq, at, type, node, actor, version, rule, reason, data, hash"

func (row *event) fields() []any {
	return []any{&row.RunID, &row.Seq, &row.At, &row.Type, &row.Node, &row.Actor, &row.Version, &row.Rule, &row.Reason, &row.Data, &row.Hash}
}

type request struct {
	ID       string
	RunID    string
	Node     string
	State    string
	OpenedAt int64
}

type signal struct {
	ID     int64
	RootID string
	Body   string
	Answer *string
}

// Claim is a node's place in line for a lock.
type Claim struct {
	ID      int64
	Project string
	Name    string
	RootID  string
	RunID   string
	Node    string
	Held    bool
}

func (row event) decode() (flow.Event, error) {
	payload, err := flow.DecodePayload(row.Type, []byte(row.Data))
	if err != nil {
		return flow.Event{}, fmt.Errorf("event %d of run %s: %w", row.Seq, row.RunID, err)
	}
	return flow.Event{
		Run: row.RunID, Seq: row.Seq, Time: time.UnixMilli(row.At).UTC(), Type: row.Type, Node: row.Node,
		Actor: row.Actor, Version: row.Version, Rule: row.Rule, Reason: row.Reason, Data: payload,
	}, nil
}

// encoder keeps the first error of several encodings.
type encoder struct{ err error }

func (e *encoder) json(value any) string {
	data, err := json.Marshal(value)
	if e.err == nil {
		e.err = err
	}
	return string(data)
}

func millis(t time.Time) int64 {
	if t.IsZero() {
		return 0
	}
	return t.UnixMilli()
}

// decodes reads stored JSON, and reports whether that worked.
func decodes(text string, into any) bool { return json.Unmarshal([]byte(text), into) == nil }
