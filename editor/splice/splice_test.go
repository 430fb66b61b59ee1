package splice_test

import (
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/aymanbagabas/go-udiff/lcs"
	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"

	"sluice/editor/splice"
	"sluice/templates/yamldoc"
)

func TestMain(m *testing.M) {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "2500", "rapid.nofailfile": "true"} {
		must(0, flag.Set(name, value))
	}
	os.Exit(m.Run())
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestEditsAreTheOnesAPersonWouldType(t *testing.T) {
	for _, c := range []struct{ before, path, value, after string }{
		{"a:   1  # why\nb: 2\n", "a", "3", "a:   3  # why\nb: 2\n"},
		{"a: 'x'\n", "a", `"it's"`, "a: 'it''s'\n"},
		{"a: x\n", "a", `"10"`, "a: \"10\"\n"},
		{"a: x\n", "a", `"say \"a: b\""`, "a: 'say \"a: b\"'\n"},
		{"a: x # why\nb: 1\n", "a", `"one\ntwo\n"`, "a: | # why\n  one\n  two\nb: 1\n"},
		{"a: |\n     one\n     two\n\nb: 1\n", "a", `"one\nthree\n"`, "a: |\n     one\n     three\n\nb: 1\n"},
		{"a: >-\n  one two\n  three four\n", "a", "one two 3 four", "a: >-\n  one two\n  3 four\n"},
		{"a: {x: 1, y: 2}\n", "a.z", "[p, q]", "a: {x: 1, y: 2, z: [p, q]}\n"},
		{"a: { x: 1, y: 2 }\n", "a.y", "", "a: { x: 1 }\n"},
		{"a: {\n  x: 1,  # one\n  y: 2  # two\n}\n", "a.y", "", "a: {\n  x: 1  # one\n}\n"},
		{"a: {\n  x: 1,  # one\n  y: 2  # two\n}\n", "a.x", "", "a: {\n  y: 2  # two\n}\n"},
		{"a: {\n  x: 1  # one\n}\n", "a.y", "2", "a: {\n  x: 1,  # one\n  y: 2\n}\n"},
		{"a: &m\n  r: { max: 2 }\n  l:\n  - x # why\n  k: 1\nb:\n    c: *m\n", "b.c.k", "", "a: &m\n  r: { max: 2 }\n  l:\n  - x # why\n  k: 1\nb:\n    c:\n      r: { max: 2 }\n      l:\n      - x # why\n"},
		{"a: &m\n  # why\n  k: 'x'\nb: *m\n", "a", "", "b: &m\n  # why\n  k: 'x'\n"},
		{"a: [x, y]\n", "a.0", "", "a: [y]\n"},
		{"a:\n- x\nb: 1\n", "c", "[{k: v, m: \"1\\n2\"}]", "a:\n- x\nb: 1\nc:\n- k: v\n  m: |-\n    1\n    2\n"},
		{"n:\n    a:\n        k: 1\n\n    b:\n        k: 2\n# end\n", "n.c", "{k: 3}", "n:\n    a:\n        k: 1\n\n    b:\n        k: 2\n\n    c:\n        k: 3\n# end\n"},
		{"n:\n  a: {k: 1}\n", "n.b", "{k: 2}", "n:\n  a: {k: 1}\n  b: {k: 2}\n"},
		{"n:\n  a: 1\n\n  # of b\n  b: 2\n\n  c: 3\n", "n.b", "", "n:\n  a: 1\n\n  c: 3\n"},
		{"n:\n  # of both\n  a: 1\n  b: 2\n", "n.a", "", "n:\n  # of both\n  b: 2\n"},
		{"n: # why\n  a: 1\n", "n.a", "", "n: {} # why\n"},
		{"n: {} # why\n", "n.a", "{k: 1}", "n: # why\n  a:\n    k: 1\n"},
		{"l:\n  - a: 1\n    b: 2\n", "l.0.a", "", "l:\n  - b: 2\n"},
		{"# header\n", "n.a", "1", "# header\nn:\n  a: 1\n"},
		{"{\n  \"a\": 1\n}\n", "b", "x", "{\n  \"a\": 1,\n  \"b\": \"x\"\n}\n"},
		{"a: &t 5m\nb: *t\nc: *t\n", "b", "1h", "a: &t 5m\nb: 1h\nc: *t\n"},
		{"a: &t 5m\nb: *t\n", "a", "1h", "a: &t 1h\nb: 5m\n"},
		{"a: &t 5m\nb: *t\nc: *t\n", "a", "", "b: &t 5m\nc: *t\n"},
		{"a: &m {x: 1, y: 2}\nb: *m\n", "b.y", "3", "a: &m {x: 1, y: 2}\nb:\n  <<: *m\n  y: 3\n"},
		{"a: &m {x: 1, y: 2}\nb:\n  <<: *m\n  z: 0\n", "b.y", "3", "a: &m {x: 1, y: 2}\nb:\n  <<: *m\n  z: 0\n  y: 3\n"},
		{"a: &m {x: 1, y: 2}\nb:\n  <<: *m\n  z: 0\n", "b.y", "", "a: &m {x: 1, y: 2}\nb:\n  z: 0\n  x: 1\n"},
	} {
		doc := must(splice.Open("", c.before))
		var value *splice.Value
		if c.value != "" {
			value = must(splice.Parse(c.value))
		}
		if got, err := doc.Rewrite(must(splice.With(doc.Root, strings.Split(c.path, "."), value))); err != nil || got.Text != c.after {
			t.Errorf("%q with %s = %s\n got %#v, %v\nwant %q", c.before, c.path, c.value, got, err, c.after)
		}
	}
}

type dice struct{ *rapid.T }

// roll scrambles rapid's draw, which favours small numbers.
func (d dice) roll(n int) int {
	return int(rapid.Uint32().Draw(d.T, "roll") * 2654435761 >> 8 % uint32(n))
}

func (d dice) pick(choices ...string) string { return choices[d.roll(len(choices))] }

// scribe writes a random file, in a random style, with numbered comments.
type scribe struct {
	dice
	step, listStep, count int
	withAnchors           bool
	anchors, mapAnchors   []string
}

func (s *scribe) next(prefix string) string {
	s.count++
	return fmt.Sprint(prefix, s.count)
}

func (s *scribe) remark() string {
	if s.roll(4) == 0 {
		return s.pick(" ", "   ") + s.next("# note")
	}
	return ""
}

func (s *scribe) inline(depth int) string {
	var parts []string
	switch kind := s.roll(6); {
	case kind == 0 && len(s.anchors) > 0:
		return "*" + s.pick(s.anchors...)
	case kind == 1 && depth > 0:
		for range s.roll(4) {
			parts = append(parts, s.inline(depth-1))
		}
		return "[" + strings.Join(parts, s.pick(", ", ",  ")) + "]"
	case kind == 2 && depth > 0:
		for range s.roll(4) {
			parts = append(parts, s.next("k")+": "+s.inline(depth-1))
		}
		pad := s.pick("", " ")
		return "{" + pad + strings.Join(parts, ", ") + pad + "}"
	default:
		return s.pick("word", "two words", "é", "10", "1.10", "true", `'it''s'`, `"a: \"b\""`, `"# no"`, "a#b", "5m")
	}
}

// value writes what follows a colon or a dash, to the end of its last line.
func (s *scribe) value(indent, depth int, isItem bool) (text string) {
	anchor, deeper := "", "\n"+strings.Repeat(" ", indent+s.step)
	if s.withAnchors && s.roll(4) == 0 {
		anchor = s.next("a")
		text = " &" + anchor
		defer func() { s.anchors = append(s.anchors, anchor) }()
	}
	switch kind := s.roll(9); {
	case kind < 3 && depth > 0 && isItem && anchor == "":
		return " " + strings.TrimLeft(s.block(indent+2, depth-1, kind == 0, true), " ")
	case kind == 0 && depth > 0 && !isItem:
		return text + s.remark() + "\n" + s.block(indent+s.listStep, depth-1, true, false)
	case kind < 3 && depth > 0:
		text += s.remark() + "\n" + s.block(indent+s.step, depth-1, false, false)
		if anchor != "" {
			s.mapAnchors = append(s.mapAnchors, anchor)
		}
		return text
	case kind == 3:
		return text + " " + s.pick("|", "|-", ">", ">-") + s.remark() + deeper + "one: line" + s.pick("", "\n") + deeper + "# of text\n"
	case kind == 4 && anchor == "":
		return " " + s.pick("goes on"+deeper+"below", `"goes on`+deeper+`below"`, "["+deeper+"p,"+deeper+"q"+deeper+"]") + "\n"
	case anchor != "":
		return text + " " + s.pick("word", "[p, q]", "{p: q}", `"q"`) + s.remark() + "\n"
	default:
		return s.pick(" ", " ", "  ") + s.inline(2) + s.remark() + "\n"
	}
}

func (s *scribe) block(indent, depth int, isList, compact bool) (text string) {
	margin := strings.Repeat(" ", indent)
	if !isList && len(s.mapAnchors) > 0 && s.roll(3) == 0 {
		text = margin + "<<: *" + s.pick(s.mapAnchors...) + "\n"
	}
	for i := range 1 + s.roll(4) {
		if i > 0 || !compact {
			text += s.pick("", "", "", "\n", margin+s.next("# note")+"\n")
		}
		if isList {
			text += margin + "-" + s.value(indent, depth, true)
		} else {
			text += margin + fmt.Sprintf(s.pick("%s", "%s", "%s", "%q"), s.next("k")) + ":" + s.value(indent, depth, false)
		}
	}
	return text
}

func randomFile(d dice, withAnchors bool) *splice.Document {
	s := &scribe{dice: d, step: 2 + d.roll(3), withAnchors: withAnchors}
	s.listStep = s.step * d.roll(2)
	text := d.pick("", "---\n", "# header\n\n") + s.block(0, 3, false, false)
	d.Log(text)
	doc, err := splice.Open("", text)
	if err != nil {
		d.Skip("the YAML library does not read it")
	}
	return doc
}

var awkward = []string{
	"plain", "10", "true", "", " padded ", "a: b", "# hash", "x #y", "- dash", "${{ a ? b : c }}", "[x]", "it's \"q\"", "é😀", "tab\there",
	"one\ntwo\n", "one\n  two", "\nlate", "keep\n\n", "null", "*star", "back\\slash", "a,b", "\x1b[0m", "1.10", "trail \nx",
}

func randomValue(d dice, depth int) any {
	switch kind := d.roll(7); {
	case kind == 0 && depth > 0:
		return []any{randomValue(d, depth-1), randomValue(d, depth-1)}[:d.roll(3)]
	case kind == 1 && depth > 0:
		return map[string]any{d.pick("new", "on", "a b", "x: y"): randomValue(d, depth-1), "z": randomValue(d, depth-1)}
	case kind == 2:
		return []any{true, 7}[d.roll(2)]
	default:
		return d.pick(awkward...)
	}
}

// change makes a random edit to plain data, which is the model that the file is held against.
func change(d dice, model any, path *splice.Path, value *any) any {
	goesOn := func() bool { return d.roll(3) > 0 }
	switch m := model.(type) {
	case map[string]any:
		if len(*path) == 0 || goesOn() {
			keys := []string{"added"}
			for key := range m {
				keys = append(keys, key)
			}
			slices.Sort(keys)
			key := d.pick(keys...)
			if *path = append(*path, key); m[key] != nil && d.roll(4) == 0 {
				delete(m, key)
			} else {
				m[key] = change(d, m[key], path, value)
			}
			return m
		}
	case []any:
		if i := d.roll(len(m) + 1); goesOn() {
			if *path = append(*path, fmt.Sprint(i)); i == len(m) {
				return append(m, change(d, nil, path, value))
			} else if d.roll(4) == 0 {
				return slices.Delete(m, i, i+1)
			}
			m[i] = change(d, m[i], path, value)
			return m
		}
	}
	*value = randomValue(d, 2)
	return *value
}

func spelled(value any) string { return string(must(json.Marshal(value))) }

func randomEdit(d dice, doc *splice.Document) (after *splice.Document, path splice.Path, old, value *splice.Value) {
	var plain any
	model := change(d, doc.Root.Value(), &path, &plain)
	if plain != nil {
		value = must(splice.Parse(spelled(plain)))
	}
	after, err := doc.Rewrite(must(splice.With(doc.Root, path, value)))
	if err != nil {
		d.Fatalf("%s = %s: %v\n%s", path, spelled(plain), err, doc.Text)
	} else if got := spelled(yamldoc.Parse("", []byte(after.Text)).Root.Value()); got != spelled(model) {
		d.Fatalf("%s = %s gives\n%s", path, spelled(plain), after.Text)
	}
	return after, path, splice.At(doc.Root, path...), value
}

func TestRandomEditsChangeOnlyTheirValue(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		d := dice{t}
		for doc, i := randomFile(d, true), 0; i < 3; i++ {
			doc, _, _, _ = randomEdit(d, doc)
		}
	})
}

var notes = regexp.MustCompile(`# note\d+`)

func TestRandomEditsTouchOnlyTheirLines(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		d := dice{t}
		doc := randomFile(d, false)
		after, path, old, value := randomEdit(d, doc)
		if value == nil || old != nil && old.Kind > yamldoc.Scalar {
			return
		}
		if !slices.Equal(notes.FindAllString(doc.Text, -1), notes.FindAllString(after.Text, -1)) {
			t.Fatalf("%s lost a comment:\n%s", path, after.Text)
		}
		removed := 0
		for _, diff := range lcs.DiffLines(strings.Split(doc.Text, "\n"), strings.Split(after.Text, "\n")) {
			removed += diff.End - diff.Start
		}
		if removed > 1 && (old == nil || !strings.Contains(old.Text, "line") && !strings.Contains(old.Text, "below")) {
			t.Fatalf("%s changed %d lines:\n%s", path, removed, after.Text)
		}
	})
}

func TestAFileIsSavedAsItWas(t *testing.T) {
	wide := func(order unicode.Endianness) func(string) string {
		return func(text string) string { return must(unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(text)) }
	}
	crlf := func(text string) string { return strings.ReplaceAll(text, "\n", "\r\n") }
	for name, save := range map[string]func(string) string{
		"CRLF": crlf, "CR": func(text string) string { return strings.ReplaceAll(text, "\n", "\r") }, "UTF-16BE": wide(unicode.BigEndian),
		"UTF-16LE": func(text string) string { return wide(unicode.LittleEndian)(crlf(text)) }, "BOM": func(text string) string { return "\uFEFF" + text },
		"mixed": func(text string) string { return strings.Replace(text, "\n", "\r\n", 1) }, "no last end": func(text string) string { return strings.TrimSpace(crlf(text)) },
	} {
		const before, after = "# é\na: 1\nb: 2\nc: 3\n", "# é\na: 1\nb: 5\nc: 3\nd: 😀\n"
		saved := []byte(save(before))
		if must(splice.Decode(saved)) != before || string(splice.Encode(before, saved)) != string(saved) || string(splice.Encode(after, saved)) != save(after) {
			t.Errorf("%s: got %q", name, splice.Encode(after, saved))
		}
	}
}

func TestMerges(t *testing.T) {
	const base = "n:\n  a:\n    k: 1\n    m: {x: 1, y: 1}\n"
	for _, c := range []struct{ draft, branch, want string }{
		{"n:\n  a:\n    k: 2\n    m: {x: 1, y: 1}\n", "n:\n  a:\n    k: 1\n    m: {x: 2, y: 1}\n", "n:\n  a:\n    k: 2\n    m: {x: 2, y: 1}\n"},
		{"n:\n  a:\n    k: 1\n    m: {x: 2, y: 1}\n", "n:\n  a:\n    k: 1\n    m: {x: 1, y: 2}\n", "n:\n  a:\n    k: 1\n    m: {x: 2, y: 2}\n"},
		{base + "  b: 1\n", base + "  c: 1 # why\n", base + "  c: 1 # why\n  b: 1\n"},
		{base + "    t: 1\n", base + "  c:\n    k: 1\n", base + "    t: 1\n  c:\n    k: 1\n"},
		{base + "  b: 1\n", base + "  b: 2\n", base + "<<<<<<< yours\n  b: 1\n=======\n  b: 2\n>>>>>>> theirs\n"},
		{"t: 1\n" + base, base + "t: 2\n", "<<<<<<< yours\nt: 1\n=======\n>>>>>>> theirs\n" + base + "<<<<<<< yours\n=======\nt: 2\n>>>>>>> theirs\n"},
		{"n:\n  z:\n    k: 1\n" + base[3:] + "    t: 1\n", "n:\n  z:\n    k: 1\n", "n:\n  z:\n    k: 1\n<<<<<<< yours\n" + base[3:] + "    t: 1\n=======\n>>>>>>> theirs\n"},
		{"n: # mine\n" + base[3:], "n: # theirs\n" + base[3:], "<<<<<<< yours\nn: # mine\n=======\nn: # theirs\n>>>>>>> theirs\n" + base[3:]},
	} {
		if got := splice.Merge(base, c.draft, c.branch).Text(); got != c.want {
			t.Errorf("%q and %q\n got %q\nwant %q", c.draft, c.branch, got, c.want)
		}
	}
}

func TestAKeyNeverLandsInTheNodeAboveOneThatWasDeleted(t *testing.T) {
	const above, script = "n:\n  a:\n    run: |\n      1\n      2\n      3\n", "  b:\n    k: 1\n"
	if merged := splice.Merge(above+script, above+script+"    optional: true\n", above); merged.Conflicts == nil {
		t.Errorf("got %q", merged.Text())
	}
	edited := func(line, to string) string { return strings.Replace(above, line, to, 1) }
	if got := splice.Merge(above, edited("1", "one"), edited("3", "three")).Text(); got != strings.Replace(edited("1", "one"), "3", "three", 1) {
		t.Errorf("got %q", got)
	}
}

func TestEditsOfDifferentKeysAlwaysMerge(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		d := dice{t}
		base := randomFile(d, false)
		draft, ours, _, _ := randomEdit(d, base)
		branch, theirs, _, _ := randomEdit(d, base)
		if ours[0] == theirs[0] {
			return
		}
		merged := splice.Merge(base.Text, draft.Text, branch.Text)
		if doc, err := splice.Open("", merged.Text()); err != nil || !splice.Equal(doc.Root, splice.Put(draft.Root, theirs[0], branch.Root.Get(theirs[0]))) {
			t.Fatalf("%s and %s merge as\n%s", ours, theirs, merged.Text())
		}
	})
}

func TestARenameMergesWithAnEditOfWhatWasRenamed(t *testing.T) {
	for _, base := range []string{
		"nodes:\n  test: # slow\n    check: make\n    timeout: 5m # why\n  ship:\n    needs: test\n",
		"nodes:\n  test: {check: make, timeout: 5m} # why\n  ship: {needs: test}\n",
	} {
		renamed, slower := strings.ReplaceAll(base, "test", "unit"), strings.Replace(base, "5m", "9m", 1)
		want := strings.Replace(renamed, "5m", "9m", 1)
		for _, got := range []string{splice.Merge(base, renamed, slower).Text(), splice.Merge(base, slower, renamed).Text()} {
			if got != want {
				t.Errorf("got\n%s", got)
			}
		}
	}
}

func TestAConflictHoldsOnlyTheLinesThatDisagree(t *testing.T) {
	const base = "first: 1\nnodes:\n  a:\n    run: x\n  b:\n    run: y\nlast: 1\n"
	draft := strings.NewReplacer("first: 1", "first: 2", "run: y\n", "run: y\n    optional: true\n").Replace(base)
	branch := strings.NewReplacer("last: 1", "last: 2", "  b:\n    run: y\n", "").Replace(base)
	const want = "first: 2\nnodes:\n  a:\n    run: x\n<<<<<<< yours\n  b:\n    run: y\n    optional: true\n=======\n>>>>>>> theirs\nlast: 2\n"
	if got := splice.Merge(base, draft, branch).Text(); got != want {
		t.Errorf("got\n%s", got)
	}
}

func TestTextMergesWordByWord(t *testing.T) {
	for _, c := range []struct{ base, ours, theirs, want string }{
		{"one\ntwo", "one 1\ntwo", "one\ntwo 2", "one 1\ntwo 2"},
		{"make test", "gmake test", "make tests", "gmake tests"},
		{"one\ntwo", "one\ntwo 2", "one\ntwo\nthree", "one\ntwo 2\nthree"},
		{"one\ntwo", "one\ntwo\nthree", "one\ntwo 2", "one\ntwo 2\nthree"},
		{"echo", "echo a", "echo b", "echo b a"},
		{"5m", "7m", "5h", ""},
		{"", "7m", "5h", ""},
	} {
		if got, _ := splice.MergeText(c.base, c.ours, c.theirs); got != c.want {
			t.Errorf("%+v gives %q", c, got)
		}
	}
}
