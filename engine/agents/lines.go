package agents

import "bytes"

const (
	// maxAnswer bounds an answer, and maxEvent a line of a runtime's protocol, which can quote whole files.
	maxAnswer = 1 << 20
	maxEvent  = 16 << 20
)

// lines is a writer that hands on whole lines. One past the limit is dropped, since a cut could leave half a secret.
type lines struct {
	limit   int
	each    func(line []byte)
	dropped func()

	pending []byte
	tooLong bool
}

func (l *lines) Write(p []byte) (int, error) {
	for part := range bytes.Lines(p) {
		l.tooLong = l.tooLong || len(l.pending)+len(part) > l.limit
		if !l.tooLong {
			l.pending = append(l.pending, part...)
		}
		if part[len(part)-1] == '\n' {
			l.flush()
		}
	}
	return len(p), nil
}

// flush ends the current line.
func (l *lines) flush() {
	if l.tooLong {
		l.dropped()
	} else if len(bytes.TrimSpace(l.pending)) > 0 {
		l.each(bytes.TrimRight(l.pending, "\r\n"))
	}
	l.pending = l.pending[:0]
	l.tooLong = false
}

// capped is a writer that keeps up to maxAnswer bytes.
type capped struct {
	kept       []byte
	overflowed bool
	// full, if set, is called on a write past the limit.
	full func()
}

func (c *capped) Write(p []byte) (int, error) {
	c.overflowed = c.overflowed || len(c.kept)+len(p) > maxAnswer
	if !c.overflowed {
		c.kept = append(c.kept, p...)
	} else if c.full != nil {
		c.full()
	}
	return len(p), nil
}

func (c *capped) text() string { return string(bytes.TrimSpace(c.kept)) }
