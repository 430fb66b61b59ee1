package server

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"sluice/engine/store"
)

const defaultPageSize = 50

// oneMore is how many items to read for a page: the extra one shows that another page follows.
func oneMore(limit int) int { return cmp.Or(limit, defaultPageSize) + 1 }

// page cuts items that were read with oneMore down to a page, and returns the cursor of the next.
func page[T any](items []T, limit int, cursor func(last T) string) ([]T, string) {
	if size := oneMore(limit) - 1; len(items) > size {
		return items[:size], cursor(items[size-1])
	}
	return items, ""
}

func cursorAt(at store.Position) string { return fmt.Sprint(at.Millis, "_", at.ID) }

func positionOf(cursor string) (store.Position, error) {
	at, id, _ := strings.Cut(cursor, "_")
	millis, err := strconv.ParseInt(at, 10, 64)
	if cursor != "" && (err != nil || id == "") {
		return store.Position{}, badRequest("%.80q is not a cursor from this list", cursor)
	}
	return store.Position{Millis: millis, ID: id}, nil
}

// listRange returns the paths of the projects that a list covers, and the position after which its page starts.
// If both the project and the cursor are wrong, the error names both.
func (c *call) listRange(project, cursor string) (paths []string, after store.Position, err error) {
	paths, scopeErr := c.scope(project)
	after, cursorErr := positionOf(cursor)
	return paths, after, errors.Join(scopeErr, cursorErr)
}
