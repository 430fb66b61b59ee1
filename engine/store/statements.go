package store

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"gorm.io/gorm"
)

// These run the statements that every step or request costs, without the time that GORM spends on building and scanning.

func inDialect(tx *gorm.DB, statement string) string {
	if tx.Name() != "postgres" {
		return statement
	}
	parts := strings.Split(statement, "?")
	for i := 1; i < len(parts); i++ {
		parts[i] = "$" + strconv.Itoa(i) + parts[i]
	}
	return strings.Join(parts, "")
}

//nolint:wrapcheck // It stands in for GORM, which returns the database's errors unchanged.
func execute(tx *gorm.DB, statement string, values []any) (rows int64, err error) {
	result, err := tx.Statement.ConnPool.ExecContext(tx.Statement.Context, inDialect(tx, statement), values...)
	if err != nil {
		return 0, err
	}
	return result.RowsAffected()
}

// selectAll scans each row into the fields of a new T.
//
//nolint:wrapcheck // It stands in for GORM, which returns the database's errors unchanged.
func selectAll[T any](tx *gorm.DB, fields func(*T) []any, statement string, values ...any) (all []T, err error) {
	rows, err := tx.Statement.ConnPool.QueryContext(tx.Statement.Context, inDialect(tx, statement), values...)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	var row T
	for into := fields(&row); rows.Next(); all = append(all, row) {
		if err := rows.Scan(into...); err != nil {
			return nil, err
		}
	}
	return all, rows.Err()
}

func selectOne[T any](tx *gorm.DB, fields func(*T) []any, statement string, values ...any) (row T, err error) {
	all, err := selectAll(tx, fields, statement, values...)
	if len(all) == 0 {
		return row, cmp.Or(err, ErrNotFound)
	}
	return all[0], err
}

// placeholders stands for a list of that many values.
func placeholders(count int) string { return "(?" + strings.Repeat(",?", count-1) + ")" }

// Rows go in small statements, since the SQLite driver's time to bind grows with the square of their size.
const rowsPerStatement = 32

// insert adds rows, whose values come one row after another.
func insert(tx *gorm.DB, table, columns, onConflict string, values []any) error {
	width := strings.Count(columns, ",") + 1
	row := "," + placeholders(width)
	for some := range slices.Chunk(values, width*rowsPerStatement) {
		rows := strings.Repeat(row, len(some)/width)[1:]
		if _, err := execute(tx, "INSERT INTO "+table+" ("+columns+") VALUES "+rows+" "+onConflict, some); err != nil {
			return err
		}
	}
	return nil
}
