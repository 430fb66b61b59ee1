package store

import (
	"database/sql"
	"slices"
	"strings"

	"github.com/pressly/goose/v3"
	"gorm.io/gorm"
)

type column struct {
	Owner, Name, Kind string
	// Sequence names what numbers the column on PostgreSQL.
	Sequence string
}

type table struct {
	name    string
	columns []column
}

func (t table) column(name string) (column, bool) {
	i := slices.IndexFunc(t.columns, func(c column) bool { return c.Name == name })
	if i < 0 {
		return column{}, false
	}
	return t.columns[i], true
}

// numbered returns the column that PostgreSQL numbers by itself, if there is one.
func (t table) numbered() (column, bool) {
	i := slices.IndexFunc(t.columns, func(c column) bool { return c.Sequence != "" })
	if i < 0 {
		return column{}, false
	}
	return t.columns[i], true
}

func quoted(names ...string) string {
	names = slices.Clone(names)
	for i, name := range names {
		names[i] = `"` + strings.ReplaceAll(name, `"`, `""`) + `"`
	}
	return strings.Join(names, ", ")
}

// tables asks the database, so that no table can be forgotten. They come in the order they were made, so each after those it refers to.
// River's are left out: its jobs only deliver what the runs say.
func (s *Store) tables(tx *gorm.DB) (tables []table, err error) {
	query := `SELECT t.name AS owner, c.name, lower(c.type) AS kind FROM sqlite_master t, pragma_table_info(t.name) c
		WHERE t.type = 'table' ORDER BY t.rowid, c.cid`
	if s.IsShared() {
		query = `SELECT t.relname AS owner, c.attname AS name, format_type(c.atttypid, NULL) AS kind,
			COALESCE(pg_get_serial_sequence(t.oid::regclass::text, c.attname), '') AS sequence
			FROM pg_class t JOIN pg_attribute c ON c.attrelid = t.oid AND c.attnum > 0 AND NOT c.attisdropped
			WHERE t.relkind = 'r' AND t.relnamespace = (SELECT oid FROM pg_namespace WHERE nspname = current_schema()) ORDER BY t.oid, c.attnum`
	}
	var columns []column
	err = tx.Raw(query).Scan(&columns).Error
	for _, c := range columns {
		if c.Owner == goose.DefaultTablename || strings.HasPrefix(c.Owner, "river_") || strings.HasPrefix(c.Owner, "sqlite_") {
			continue
		}
		if len(tables) == 0 || tables[len(tables)-1].name != c.Owner {
			tables = append(tables, table{name: c.Owner})
		}
		last := &tables[len(tables)-1]
		last.columns = append(last.columns, c)
	}
	return tables, err
}

// longTransaction runs a transaction that may take any time, and is tried once.
//
//nolint:wrapcheck // The error is mostly that of use, which must reach the caller as it is.
func (s *Store) longTransaction(db *gorm.DB, options *sql.TxOptions, use func(*gorm.DB) error) error {
	return db.Transaction(func(tx *gorm.DB) error {
		if s.IsShared() {
			if err := tx.Exec("SET LOCAL idle_in_transaction_session_timeout = 0").Error; err != nil {
				return err
			}
		}
		return use(tx)
	}, options)
}
