package secrets

import (
	"bytes"
	"crypto/rand"
	"crypto/sha256"
	"slices"
)

// Fingerprint lets a process recognise a value that it has never seen. It holds a salted digest of each form of the value.
type Fingerprint struct {
	Name  string       `json:"name"`
	Salt  string       `json:"salt"`
	Forms []formDigest `json:"forms"`
}

// formDigest stands for a needle.
type formDigest struct {
	Length int `json:"length"`
	// Start is a short hash of the needle's first bytes. It spares nearly every place in a text the work of a digest.
	Start    uint16 `json:"start"`
	Digest   []byte `json:"digest"`
	Wraps    bool   `json:"wraps,omitempty"`
	IsCommon bool   `json:"common,omitempty"`
}

// The hash of a needle's start covers this many bytes. A hash of only a few would give those bytes away.
const startWidth = 32

// rollingFactor is any large odd number. Stored fingerprints depend on it.
const rollingFactor = 0x9E3779B97F4A7C15

func fingerprintOf(name, value string) Fingerprint {
	made := Fingerprint{Name: name, Salt: rand.Text()}
	for _, n := range newMasker(needlesOf(name, value)).needles {
		form := formDigest{Length: len(n.text), Digest: made.digest(n.text), Wraps: n.wraps, IsCommon: n.isCommon}
		rollOver(n.text[:form.width()], form.width(), func(_ int, hash uint16) { form.Start = hash })
		made.Forms = append(made.Forms, form)
	}
	return made
}

func (f formDigest) width() int { return min(f.Length, startWidth) }

func (f *Fingerprint) digest(text []byte) []byte {
	sum := sha256.Sum256(append([]byte(f.Salt), text...))
	return sum[:]
}

// isOf reports whether the fingerprint was made of a value.
func (f *Fingerprint) isOf(name, value string) bool {
	digest := f.digest([]byte(value))
	return f.Name == name && slices.ContainsFunc(f.Forms, func(form formDigest) bool { return bytes.Equal(form.Digest, digest) })
}

// rollOver calls visit with the hash of each stretch of a text that has some width.
func rollOver(text []byte, width int, visit func(at int, hash uint16)) {
	var hash, weightOfOldest uint64 = 0, 1
	for range width {
		weightOfOldest *= rollingFactor
	}
	for i, b := range text {
		hash += uint64(b)
		if i >= width {
			hash -= uint64(text[i-width]) * weightOfOldest
		}
		hash *= rollingFactor
		if i >= width-1 {
			visit(i-width+1, uint16(hash>>48))
		}
	}
}

// recognizer finds the values of some fingerprints in texts.
type recognizer struct {
	widths []int
	// starts is set at each key of byStart. It is much quicker to look at.
	starts  [1 << 16]bool
	byStart map[uint16][]candidate
	longest int
}

type candidate struct {
	formDigest
	of *Fingerprint
}

// newRecognizer returns nil if there are no fingerprints.
func newRecognizer(prints []Fingerprint) *recognizer {
	if len(prints) == 0 {
		return nil
	}
	r := &recognizer{byStart: map[uint16][]candidate{}}
	for i := range prints {
		for _, form := range prints[i].Forms {
			r.starts[form.Start] = true
			r.byStart[form.Start] = append(r.byStart[form.Start], candidate{formDigest: form, of: &prints[i]})
			r.longest = max(r.longest, form.Length)
			if !slices.Contains(r.widths, form.width()) {
				r.widths = append(r.widths, form.width())
			}
		}
	}
	return r
}

// undecidedFrom returns where a value could start that more text would complete.
// A digest cannot tell the start of a value, so that is anywhere near the end of the last line.
func (r *recognizer) undecidedFrom(text []byte) int {
	return max(len(text)-r.longest+1, bytes.LastIndexByte(text, '\n')+1)
}

// find returns the values that start before a point, in no order. isForData leaves out the parts that public files have too.
func (r *recognizer) find(text []byte, before int, isForData bool) []match {
	isWanted := func(c candidate) bool { return !isForData || !c.IsCommon }
	matches := r.search(text, isWanted)
	if joined, places := joinLines(text); len(joined) < len(text) {
		for _, found := range r.search(joined, func(c candidate) bool { return c.Wraps && isWanted(c) }) {
			matches = append(matches, match{start: places[found.start], end: places[found.end-1] + 1, name: found.name})
		}
	}
	return slices.DeleteFunc(matches, func(found match) bool { return found.start >= before })
}

func (r *recognizer) search(text []byte, isWanted func(candidate) bool) (matches []match) {
	for _, width := range r.widths {
		rollOver(text, width, func(at int, hash uint16) {
			if !r.starts[hash] {
				return
			}
			for _, c := range r.byStart[hash] {
				end := at + c.Length
				if c.width() == width && end <= len(text) && isWanted(c) && bytes.Equal(c.of.digest(text[at:end]), c.Digest) {
					matches = append(matches, match{start: at, end: end, name: c.of.Name})
				}
			}
		})
	}
	return matches
}

// joinLines returns a text without its line breaks and indents, and where each of the bytes that are left was.
func joinLines(text []byte) (joined []byte, places []int) {
	joined = make([]byte, 0, len(text))
	places = make([]int, 0, len(text))
	isInBreak := false
	for at, b := range text {
		isInBreak = b == '\n' || b == '\r' || b == ' ' && isInBreak
		if !isInBreak {
			joined = append(joined, b)
			places = append(places, at)
		}
	}
	return joined, places
}
