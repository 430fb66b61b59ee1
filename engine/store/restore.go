package store

import (
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	"gorm.io/gorm"
)

// Restore says how a dump goes into an empty database: PostgreSQL at URL, or else the SQLite file at Path.
type Restore struct {
	Contents
	URL, Path string
	Open      func(table string) (io.ReadCloser, error)
	// Machine gets the runs that cannot move. UpdateRequirements says what a portable run needs from now on.
	// Both are for PostgreSQL.
	Machine            string
	UpdateRequirements func(required Requirements, project, folder string) Requirements
	// Spill takes the chunks of files for SQLite, where files are only on disk.
	Spill func(Chunk) error
	// Ready is called last before the commit.
	Ready func() error
}

// ErrNotEmpty says that a database has been used.
var ErrNotEmpty = errors.New("the database is not empty; restore into a new database or schema")

// Do stores all of the dump or none, in the format that it was made in. Opening the database then migrates it.
func (r Restore) Do(ctx context.Context) (err error) {
	var s *Store
	if r.URL != "" {
		s, err = openPostgres(ctx, r.URL, r.Format)
	} else {
		s, err = openSQLite(ctx, r.Path, r.Format)
	}
	if err != nil {
		return err
	}
	defer s.Close()
	return s.longTransaction(s.db.WithContext(ctx), nil, func(tx *gorm.DB) error {
		tables, err := s.tables(tx)
		if err != nil {
			return err
		}
		if err := r.clear(s, tx, tables); err != nil {
			return err
		}
		for _, t := range tables {
			if err := r.fill(s, tx, t); err != nil {
				return fmt.Errorf("table %s: %w", t.name, err)
			}
		}
		if err := r.settle(s, tx); err != nil {
			return err
		}
		return r.Ready()
	})
}

// clear refuses a database that holds anything but the row that its migrations put there.
func (r Restore) clear(s *Store, tx *gorm.DB, tables []table) error {
	var format int
	if err := tx.Raw(formatQuery).Scan(&format).Error; err != nil || format != r.Format {
		return cmp.Or(err, ErrNotEmpty)
	}
	if s.IsShared() {
		// A second restore waits here, and then finds the rows of the first.
		if err := tx.Exec("LOCK TABLE fleet").Error; err != nil {
			return err
		}
	}
	if err := tx.Exec("DELETE FROM fleet WHERE settings = '{}'").Error; err != nil {
		return err
	}
	for _, t := range tables {
		var found []int
		if err := tx.Raw("SELECT 1 FROM " + quoted(t.name) + " LIMIT 1").Scan(&found).Error; err != nil || len(found) > 0 {
			return cmp.Or(err, ErrNotEmpty)
		}
	}
	return nil
}

func (r Restore) fill(s *Store, tx *gorm.DB, t table) error {
	file, err := r.Open(t.name)
	if err != nil {
		return err
	}
	defer file.Close()
	in := json.NewDecoder(file)
	in.UseNumber()
	var names []string
	if err := in.Decode(&names); err != nil || len(names) != len(t.columns) {
		return cmp.Or(err, errors.New("it has other columns"))
	}
	start := "INSERT INTO " + quoted(t.name) + " (" + quoted(names...) + ") "
	if s.IsShared() {
		start += "OVERRIDING SYSTEM VALUE "
	}
	var count int64
	for in.More() {
		var values []any
		for rows := 0; rows < rowsPerStatement && in.More(); rows, count = rows+1, count+1 {
			var row []any
			if err := in.Decode(&row); err != nil || len(row) != len(names) {
				return cmp.Or(err, errors.New("a row has other columns"))
			}
			for i, name := range names {
				c, _ := t.column(name) // The database refuses one that it lacks.
				if row[i], err = c.value(row[i]); err != nil {
					return fmt.Errorf("column %s: %w", name, err)
				}
			}
			values = append(values, row...)
		}
		marks := strings.Repeat(","+placeholders(len(names)), len(values)/len(names))[1:]
		if _, err := execute(tx, start+"VALUES "+marks, values); err != nil {
			return err
		}
	}
	if count != r.Rows[t.name] {
		return fmt.Errorf("it has %d rows of %d", count, r.Rows[t.name])
	}
	return r.setCounter(s, tx, t)
}

// value converts a dumped value, from either database, to the type of this column.
//
//nolint:wrapcheck // The caller names the value's table and column.
func (c column) value(dumped any) (any, error) {
	switch v := dumped.(type) {
	case json.Number:
		switch c.Kind {
		case "boolean":
			return v != "0", nil
		case "real", "double precision":
			return v.Float64()
		default:
			return v.Int64()
		}
	case map[string]any:
		text, _ := v["base64"].(string)
		data, err := base64.StdEncoding.DecodeString(text)
		if c.Kind == "text" {
			return string(data), err
		}
		return data, err
	default:
		return v, nil
	}
}

func (r Restore) setCounter(s *Store, tx *gorm.DB, t table) error {
	last := r.Counters[t.name]
	if id, isNumbered := t.numbered(); isNumbered {
		query := fmt.Sprintf("SELECT setval(?::text::regclass, GREATEST(MAX(%s), ?) + 1, FALSE) FROM %s", quoted(id.Name), quoted(t.name))
		return tx.Exec(query, id.Sequence, last).Error
	}
	if s.IsShared() || last == 0 {
		return nil
	}
	if err := tx.Exec("DELETE FROM sqlite_sequence WHERE name = ?", t.name).Error; err != nil {
		return err
	}
	return tx.Exec("INSERT INTO sqlite_sequence VALUES (?, ?)", t.name, last).Error
}

// settle forgets the processes of the installation that was dumped. Its statements must hold in every format that a dump can have.
func (r Restore) settle(s *Store, tx *gorm.DB) error {
	if err := tx.Exec("DELETE FROM machines").Error; err != nil {
		return err
	}
	if err := tx.Exec("DELETE FROM signals").Error; err != nil {
		return err
	}
	if !s.IsShared() {
		const here = "UPDATE runs SET machine = '', wants = NULL, is_open = FALSE, ready_at = 0, job = 0 WHERE machine <> '' OR wants IS NOT NULL"
		if err := tx.Exec(here).Error; err != nil {
			return err
		}
		return r.spill(tx)
	}
	// A run that can move is left with its machine, which is now lost, and so is taken over as from any other.
	var kinds []struct{ Project, Wants string }
	if err := tx.Exec("UPDATE runs SET machine = ? WHERE wants IS NULL AND id = root_id", r.Machine).Error; err != nil {
		return err
	}
	if err := tx.Raw("SELECT DISTINCT project, wants FROM runs WHERE wants IS NOT NULL").Scan(&kinds).Error; err != nil {
		return err
	}
	folders, err := r.movedFolders(tx)
	if err != nil {
		return err
	}
	const update = "UPDATE runs SET job = 0, wants = ? WHERE project = ? AND wants = ?"
	for _, kind := range kinds {
		required := r.UpdateRequirements(Requirements(kind.Wants), kind.Project, cmp.Or(folders[kind.Project], kind.Project))
		if err := tx.Exec(update, required, kind.Project, kind.Wants).Error; err != nil {
			return err
		}
	}
	return nil
}

// foldersFormat is the first format in which a project can move.
const foldersFormat = 18

// movedFolders returns the path of each project that has moved.
func (r Restore) movedFolders(tx *gorm.DB) (map[string]string, error) {
	if r.Format < foldersFormat {
		return nil, nil
	}
	var moved []ProjectFolder
	if err := tx.Where("path <> project").Find(&moved).Error; err != nil {
		return nil, err
	}
	paths := map[string]string{}
	for _, folder := range moved {
		paths[folder.Project] = folder.Path
	}
	return paths, nil
}

func (r Restore) spill(tx *gorm.DB) error {
	rows, err := tx.Table("chunks").Rows()
	if err != nil {
		return fmt.Errorf("selecting the stored files: %w", err)
	}
	defer rows.Close()
	for rows.Next() {
		var chunk Chunk
		if err := tx.ScanRows(rows, &chunk); err != nil {
			return fmt.Errorf("reading a chunk of a stored file: %w", err)
		}
		if err := r.Spill(chunk); err != nil {
			return err
		}
	}
	if err := rows.Err(); err != nil {
		return fmt.Errorf("reading the stored files: %w", err)
	}
	return tx.Exec("DELETE FROM chunks").Error
}
