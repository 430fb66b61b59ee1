// Package suggest words the hint for a name that is not one of the valid ones.
package suggest

import (
	"fmt"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

const (
	longestName = 128
	mostListed  = 24
)

// Hint suggests the valid name nearest to wrong, or lists the valid names when none is near.
func Hint(wrong string, valid []string) string {
	if near := Nearest(wrong, valid); near != "" {
		return fmt.Sprintf("did you mean %q?", near)
	}
	if len(valid) == 0 || len(valid) > mostListed {
		return ""
	}
	return "choose from: " + strings.Join(slices.Sorted(slices.Values(valid)), ", ")
}

// Clause is Hint as the end of a message: after a semicolon, or "" if there is none.
func Clause(wrong string, valid []string) string {
	if hint := Hint(wrong, valid); hint != "" {
		return "; " + hint
	}
	return ""
}

// Nearest returns the valid name that wrong is most likely a slip for, or "".
func Nearest(wrong string, valid []string) string {
	if len(wrong) > longestName {
		return ""
	}
	wrong = strings.ToLower(wrong)
	best := ""
	// limit is the largest distance that still counts. It shrinks to that of the best name so far.
	limit := max(2, len(wrong)/3)
	for _, name := range valid {
		if max(len(name)-len(wrong), len(wrong)-len(name)) > limit {
			continue
		}
		distance := levenshtein.ComputeDistance(wrong, strings.ToLower(name))
		if distance == 2 && slices.Equal(letters(wrong), letters(strings.ToLower(name))) {
			distance = 1 // Two letters swapped are one slip.
		}
		if distance >= max(len(name), 2) || distance > limit {
			continue
		}
		if best == "" || distance < limit || name < best {
			best = name
			limit = distance
		}
	}
	return best
}

func letters(word string) []rune { return slices.Sorted(slices.Values([]rune(word))) }
