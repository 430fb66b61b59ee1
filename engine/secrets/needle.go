package secrets

import "bytes"

// needle is one form of a secret. One that wraps is also found when it is broken into lines, as base64 is.
type needle struct {
	text  []byte
	wraps bool
	// name is the secret's, or "" for a runtime's key.
	name string
	// isCommon is that of the part that the needle is a form of.
	isCommon bool
}

const (
	// No break is looked for in a needle's first letters, or the end of nearly every line of a log would be held back.
	// Every needle has that many.
	anchor = 4
	// A break is a line's end and the next one's indent.
	longestBreak, shortestLine = 32, 32
)

// longest bounds the length of a match.
func (n needle) longest() int {
	if n.wraps {
		return len(n.text) + (len(n.text)/shortestLine+1)*longestBreak
	}
	return len(n.text)
}

// match returns the length of the needle at the start of a text. If there is none, it returns 0, and whether more text could complete it.
func (n needle) match(text []byte) (length int, mayYet bool) {
	if !n.wraps {
		if bytes.HasPrefix(text, n.text) {
			return len(n.text), false
		}
		return 0, bytes.HasPrefix(n.text, text)
	}
	found := 0
	gap := 0
	nextBreak := anchor
	for at, b := range text {
		switch {
		case b == n.text[found]:
			if gap > 0 {
				gap, nextBreak = 0, found+shortestLine
			}
			found++
			if found == len(n.text) {
				return at + 1, false
			}
		case found >= nextBreak && gap < longestBreak && (b == '\n' || b == '\r' || b == ' ' && gap > 0):
			gap++
		default:
			return 0, false
		}
	}
	return 0, true
}
