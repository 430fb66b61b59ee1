package store

import (
	"context"
	"database/sql"
	"fmt"
	"strings"

	"github.com/libtnb/sqlite"
)

// Document is a text to be found, in parts of falling weight.
type Document struct{ Title, Summary, Body string }

// Rank returns the indexes of the documents that have any of some words, best first.
// It is SQLite's full-text search, with Porter stemming and BM25, in memory: no store has to be open.
func Rank(ctx context.Context, documents []Document, words []string) (order []int, err error) {
	if len(words) == 0 {
		return nil, nil
	}
	db, err := sql.Open(sqlite.DriverName, ":memory:")
	if err != nil {
		return nil, fmt.Errorf("opening the search index: %w", err)
	}
	defer db.Close()
	db.SetMaxOpenConns(1) // Each connection would have a database of its own.
	_, err = db.ExecContext(ctx, "CREATE VIRTUAL TABLE texts USING fts5(title, summary, body, tokenize = 'porter unicode61')")
	if err != nil {
		return nil, fmt.Errorf("creating the search index: %w", err)
	}
	const add = "INSERT INTO texts (rowid, title, summary, body) VALUES (?, ?, ?, ?)"
	for i, document := range documents {
		if _, err := db.ExecContext(ctx, add, i, document.Title, document.Summary, document.Body); err != nil {
			return nil, fmt.Errorf("filling the search index: %w", err)
		}
	}
	// In quotes, a word is never an operator.
	quoted := make([]string, len(words))
	for i, word := range words {
		quoted[i] = `"` + strings.ReplaceAll(word, `"`, `""`) + `"`
	}
	const query = "SELECT rowid FROM texts WHERE texts MATCH ? ORDER BY bm25(texts, 10, 5, 0.5), rowid"
	rows, err := db.QueryContext(ctx, query, strings.Join(quoted, " OR "))
	if err != nil {
		return nil, fmt.Errorf("searching: %w", err)
	}
	defer rows.Close()
	for rows.Next() {
		var index int
		if err := rows.Scan(&index); err != nil {
			return nil, fmt.Errorf("reading a search result: %w", err)
		}
		order = append(order, index)
	}
	if err := rows.Err(); err != nil {
		return nil, fmt.Errorf("reading the search results: %w", err)
	}
	return order, nil
}
