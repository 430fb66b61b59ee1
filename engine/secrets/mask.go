// Package secrets stores the secrets of projects, and masks them in what steps give out.
//
// A secret is sealed with the key in the state directory before it goes into the database (seal.go, service.go).
// A Masker finds a secret in its usual encodings, and replaces it before a text is stored or sent (mask.go).
// A secret that a command fetches is never stored, and is found by its fingerprint (fetched.go, fingerprint.go).
package secrets

import (
	"encoding/binary"
	"io"
	"maps"
	"slices"
	"strings"

	"sluice/expr"
)

// Mask stands where a secret was.
const Mask = "***"

// Limits on a value. A shorter one would be masked in the middle of ordinary words.
const (
	MinBytes = 4
	MaxBytes = 64 << 10
	// A line of a secret, or an encoding of it, is masked by itself from this length.
	shortestPart = 8
)

// Masker replaces secrets. The nil Masker knows none.
type Masker struct {
	needles []needle
	// starts is set at the hash of each needle's first letters, so that one pass over a text looks for all.
	starts  [1 << startBits]bool
	byStart map[uint32][]needle
	forData *Masker
	// fetched holds further values, to which a run may still add. isForData is set on the masker that ForData returns.
	fetched   *Fetched
	isForData bool
}

const startBits = 14

func hashOfStart(text []byte) uint32 {
	return binary.LittleEndian.Uint32(text) * 0x9E3779B1 >> (32 - startBits)
}

// With returns a masker that also knows some keys of runtimes, as they are and as programs tend to print them.
func (m *Masker) With(keys ...string) *Masker {
	var needles []needle
	for _, key := range keys {
		needles = append(needles, needlesOf("", key)...)
	}
	return m.with(needles)
}

// WithSecrets is With for a project's secrets, by name.
func (m *Masker) WithSecrets(values map[string]string) *Masker {
	var needles []needle
	for _, name := range slices.Sorted(maps.Keys(values)) {
		needles = append(needles, needlesOf(name, values[name])...)
	}
	return m.with(needles)
}

// WithFetched returns a masker that also knows what a run has fetched, and what it is yet to fetch.
func (m *Masker) WithFetched(fetched *Fetched) *Masker {
	if m == nil {
		return maskerPair(nil, fetched)
	}
	return maskerPair(slices.Clone(m.needles), fetched)
}

func (m *Masker) with(needles []needle) *Masker {
	if m == nil {
		return maskerPair(needles, nil)
	}
	return maskerPair(slices.Concat(m.needles, needles), m.fetched)
}

// maskerPair returns a masker that has its masker for data, or nil if it would know nothing.
func maskerPair(needles []needle, fetched *Fetched) *Masker {
	if len(needles) == 0 && fetched == nil {
		return nil
	}
	m := newMasker(needles)
	m.fetched = fetched
	m.forData = newMasker(slices.DeleteFunc(needles, func(n needle) bool { return n.isCommon }))
	m.forData.fetched = fetched
	m.forData.isForData = true
	return m
}

func newMasker(needles []needle) *Masker {
	type identity struct {
		text            string
		wraps, isCommon bool
	}
	m := &Masker{byStart: map[uint32][]needle{}}
	known := map[identity]bool{}
	for _, n := range needles {
		id := identity{string(n.text), n.wraps, n.isCommon}
		if known[id] {
			continue
		}
		known[id] = true
		hash := hashOfStart(n.text)
		m.needles = append(m.needles, n)
		m.starts[hash] = true
		m.byStart[hash] = append(m.byStart[hash], n)
	}
	return m
}

// ForData returns the masker for files and outputs. It passes over the parts of a secret that public files have too.
// To mask too much does a log no harm, but it would spoil a file or refuse a change.
func (m *Masker) ForData() *Masker {
	if m == nil || m.forData == nil {
		return m
	}
	return m.forData
}

// Find returns the names of the secrets in a text or in any other plain value.
func (m *Masker) Find(value any) []string {
	w := m.Writer(io.Discard)
	var search func(value any)
	search = func(value any) {
		switch v := value.(type) {
		case []any:
			for _, item := range v {
				search(item)
			}
		case map[string]any:
			for key, item := range v {
				search(key)
				search(item)
			}
		default:
			_, _ = io.WriteString(w, expr.Text(v)) // Nothing is kept, so nothing can fail.
			_ = w.Flush()
		}
	}
	search(value)
	return w.Names
}

// Describe words the names that Find or a Writer gives.
func Describe(names []string) string {
	words := make([]string, len(names))
	for i, name := range names {
		words[i] = "the secret " + name
		if name == "" {
			words[i] = "a runtime's key"
		}
	}
	return strings.Join(words, " and ")
}

// Text masks a whole text.
func (m *Masker) Text(text string) string {
	if m == nil {
		return text
	}
	var masked strings.Builder
	w := m.Writer(&masked)
	_, _ = w.Write([]byte(text)) // A builder takes everything.
	_ = w.Flush()
	return masked.String()
}

// Values masks every text in some values.
func (m *Masker) Values(values expr.Values) expr.Values {
	if m == nil || values == nil {
		return values
	}
	return m.value(map[string]any(values)).(map[string]any)
}

func (m *Masker) value(value any) any {
	switch v := value.(type) {
	case string:
		return m.Text(v)
	case []any:
		masked := make([]any, len(v))
		for i, item := range v {
			masked[i] = m.value(item)
		}
		return masked
	case map[string]any:
		masked := make(map[string]any, len(v))
		for key, item := range v {
			masked[m.Text(key)] = m.value(item)
		}
		return masked
	default:
		return value
	}
}

// Writer masks a stream. It holds back only an end that could be the start of a secret.
type Writer struct {
	masker *Masker
	// write takes the masked text. Its errors are returned as they are, since masking itself cannot fail.
	write func([]byte) (int, error)
	held  []byte
	// masked is a buffer that is reused between writes.
	masked []byte
	// covered is how much of held has been masked already.
	covered int
	// Found counts the masks written.
	Found int
	// Names lists the secrets that were masked.
	Names []string
}

// Writer returns a writer that masks what it passes on to out.
func (m *Masker) Writer(out io.Writer) *Writer { return &Writer{masker: m, write: out.Write} }

func (w *Writer) Write(data []byte) (int, error) {
	if w.masker == nil {
		return w.write(data)
	}
	text := data
	if len(w.held) > 0 {
		w.held = append(w.held, data...)
		text = w.held
	}
	return len(data), w.pass(text, w.masker.undecidedFrom(text))
}

// Flush passes on what is held.
func (w *Writer) Flush() error {
	if len(w.held) == 0 {
		return nil
	}
	return w.pass(w.held, len(w.held))
}

// undecidedFrom returns where the longest end of text starts that more text could make a secret.
func (m *Masker) undecidedFrom(text []byte) int {
	from := len(text)
	if m.fetched != nil {
		from = m.fetched.undecidedFrom(text)
	}
	for _, needle := range m.needles {
		for at := max(0, len(text)-needle.longest()+1); at < from; at++ {
			if text[at] != needle.text[0] {
				continue
			}
			if _, mayYet := needle.match(text[at:]); mayYet {
				from = at
			}
		}
	}
	return from
}

// match is where a secret starts and ends in a text.
type match struct {
	start, end int
	name       string
}

// find returns the secrets that start before a point, in order.
func (m *Masker) find(text []byte, before int) (matches []match) {
	for at := range min(before, len(text)-anchor+1) {
		if hash := hashOfStart(text[at:]); m.starts[hash] {
			for _, needle := range m.byStart[hash] {
				if length, _ := needle.match(text[at:]); length > 0 {
					matches = append(matches, match{at, at + length, needle.name})
				}
			}
		}
	}
	if m.fetched != nil {
		matches = append(matches, m.fetched.find(text, before, m.isForData)...)
		slices.SortStableFunc(matches, func(a, b match) int { return a.start - b.start })
	}
	return matches
}

// pass masks and writes text up to a point, and holds the rest. Secrets that overlap get one mask.
func (w *Writer) pass(text []byte, upTo int) error {
	done, masked := w.covered, w.masked[:0]
	for _, match := range w.masker.find(text, upTo) {
		if match.start >= done {
			masked = append(append(masked, text[done:match.start]...), Mask...)
			w.Found++
		}
		if !slices.Contains(w.Names, match.name) {
			w.Names = append(w.Names, match.name)
		}
		done = max(done, match.end)
	}
	rest := text[min(done, upTo):upTo]
	if len(masked) == 0 {
		masked = rest
	} else {
		masked = append(masked, rest...)
		w.masked = masked
	}
	_, err := w.write(masked)
	w.held = append(w.held[:0], text[upTo:]...)
	w.covered = max(0, done-upTo)
	return err
}
