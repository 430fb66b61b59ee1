package storetest

import (
	"crypto/sha256"
	"database/sql"
	"fmt"

	_ "github.com/jackc/pgx/v5/stdlib" // The driver "pgx".
	_ "github.com/libtnb/sqlite"       // The driver "sqlite".
)

// Tamper runs a statement as the database's owner can, past the triggers that keep the event log append-only.
// With rehash, it then gives every event the hash that the manual describes. Without a URL, it opens the SQLite file.
func Tamper(databaseURL, file, statement string, rehash bool) error {
	driver := "pgx"
	source := databaseURL
	unguard := "DROP TRIGGER IF EXISTS events_are_append_only ON events; DROP TRIGGER IF EXISTS events_are_not_deleted ON events"
	if databaseURL == "" {
		driver = "sqlite"
		source = file + "?_pragma=busy_timeout(10000)"
		unguard = "DROP TRIGGER IF EXISTS events_are_not_updated; DROP TRIGGER IF EXISTS events_are_not_deleted"
	}
	db, err := sql.Open(driver, source)
	if err != nil {
		return fmt.Errorf("opening the database: %w", err)
	}
	defer db.Close()
	if _, err := db.Exec(unguard + "; " + statement); err != nil {
		return fmt.Errorf("running the statement: %w", err)
	}
	if rehash {
		return rehashEvents(db)
	}
	return nil
}

// rehashEvents works out the chain of hashes of every run anew.
func rehashEvents(db *sql.DB) error {
	rows, err := db.Query("SELECT run_id, seq, at, type, node, actor, version, rule, reason, data FROM events ORDER BY run_id, seq")
	if err != nil {
		return fmt.Errorf("selecting the events: %w", err)
	}
	defer rows.Close()
	updates, heads := "", map[string]string{}
	for rows.Next() {
		var f [10]string
		if err := rows.Scan(&f[0], &f[1], &f[2], &f[3], &f[4], &f[5], &f[6], &f[7], &f[8], &f[9]); err != nil {
			return fmt.Errorf("reading an event: %w", err)
		}
		text := ""
		for _, field := range append([]string{heads[f[0]]}, f[:]...) {
			text += fmt.Sprintf("%d:%s", len(field), field)
		}
		heads[f[0]] = fmt.Sprintf("%x", sha256.Sum256([]byte(text)))
		updates += fmt.Sprintf("UPDATE events SET hash = '%s' WHERE run_id = '%s' AND seq = %s;", heads[f[0]], f[0], f[1])
	}
	if err := rows.Err(); err != nil {
		return fmt.Errorf("reading the events: %w", err)
	}
	if _, err := db.Exec(updates); err != nil {
		return fmt.Errorf("storing the hashes: %w", err)
	}
	return nil
}
