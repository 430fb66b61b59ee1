package store

import (
	"context"
	"database/sql"
	"encoding/json"
	"fmt"
	"io"
	"unicode/utf8"

	"gorm.io/gorm"

	"sluice/engine/flow"
)

// Contents describes a dump. It is the same for both databases.
type Contents struct {
	Format int `json:"format"`
	// Rows counts each table's, and Counters holds the last id that a table gave out.
	Rows     map[string]int64 `json:"rows"`
	Counters map[string]int64 `json:"counters"`
}

// binary is a value that a JSON string cannot hold.
type binary struct {
	Base64 []byte `json:"base64"`
}

// Dump writes every table as of one instant: a line with its columns, then a JSON array for each row.
// It passes the runs of that instant to visit, without their nodes. The state of a damaged run is nil.
func (s *Store) Dump(
	ctx context.Context, create func(table string) (io.Writer, error), visit func(id string, state *flow.State),
) (Contents, error) {
	contents := Contents{Rows: map[string]int64{}, Counters: map[string]int64{}}
	options := &sql.TxOptions{ReadOnly: true}
	if s.IsShared() {
		options.Isolation = sql.LevelRepeatableRead
	}
	dumpTable := func(tx *gorm.DB, t table) error {
		out, err := create(t.name)
		if err != nil {
			return err
		}
		contents.Rows[t.name], err = dumpRows(tx, t, json.NewEncoder(out))
		if err != nil {
			return err
		}
		return s.readCounter(tx, t, contents.Counters)
	}
	err := s.longTransaction(s.db.WithContext(ctx), options, func(tx *gorm.DB) error {
		tables, err := s.tables(tx)
		if err != nil {
			return err
		}
		if err := tx.Raw(formatQuery).Scan(&contents.Format).Error; err != nil {
			return err
		}
		for _, t := range tables {
			if err := dumpTable(tx, t); err != nil {
				return fmt.Errorf("table %s: %w", t.name, err)
			}
		}
		return eachRun(tx, visit)
	})
	return contents, err
}

func dumpRows(tx *gorm.DB, t table, out *json.Encoder) (count int64, err error) {
	names := make([]string, len(t.columns))
	values := make([]any, len(t.columns))
	targets := make([]any, len(t.columns))
	for i, c := range t.columns {
		names[i], targets[i] = c.Name, &values[i]
	}
	rows, err := tx.Raw("SELECT " + quoted(names...) + " FROM " + quoted(t.name)).Rows()
	if err != nil {
		return 0, fmt.Errorf("selecting its rows: %w", err)
	}
	defer rows.Close()
	if err := out.Encode(names); err != nil {
		return 0, fmt.Errorf("writing its columns: %w", err)
	}
	for rows.Next() {
		if err := rows.Scan(targets...); err != nil {
			return count, fmt.Errorf("reading a row: %w", err)
		}
		for i, value := range values {
			switch v := value.(type) {
			case []byte:
				values[i] = binary{Base64: v}
			case string:
				if !utf8.ValidString(v) {
					values[i] = binary{Base64: []byte(v)}
				}
			}
		}
		if err := out.Encode(values); err != nil {
			return count, fmt.Errorf("writing a row: %w", err)
		}
		count++
	}
	if err := rows.Err(); err != nil {
		return count, fmt.Errorf("reading its rows: %w", err)
	}
	return count, nil
}

// readCounter keeps the id of a row that is gone, such as a goal's, from being given out again.
func (s *Store) readCounter(tx *gorm.DB, t table, into map[string]int64) (err error) {
	var last int64
	if id, isNumbered := t.numbered(); isNumbered {
		err = tx.Raw("SELECT COALESCE(pg_sequence_last_value(?::text::regclass), 0)", id.Sequence).Scan(&last).Error
	} else if !s.IsShared() {
		err = tx.Raw("SELECT COALESCE(MAX(seq), 0) FROM sqlite_sequence WHERE name = ?", t.name).Scan(&last).Error
	}
	if last > 0 {
		into[t.name] = last
	}
	return err
}

func eachRun(tx *gorm.DB, visit func(string, *flow.State)) error {
	for after := ""; ; {
		var rows []run
		if err := tx.Select("id", "state").Order("id").Limit(512).Find(&rows, "id > ?", after).Error; err != nil || len(rows) == 0 {
			return err
		}
		states, err := withOrigins(tx, rows)
		if err != nil {
			return err
		}
		readable := map[string]*flow.State{}
		for _, state := range states {
			readable[state.Origin.ID] = state
		}
		for _, row := range rows {
			visit(row.ID, readable[row.ID])
			after = row.ID
		}
	}
}
