package yamldoc_test

import (
	"fmt"
	"reflect"
	"runtime"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"sluice/expr"
	"sluice/templates/yamldoc"
)

func parse(t *testing.T, text string) any {
	t.Helper()
	f := yamldoc.Parse("f.yaml", []byte(text))
	if len(f.Problems) > 0 {
		t.Fatal(f.Problems)
	}
	return f.Root.Value()
}

func TestValues(t *testing.T) {
	for text, want := range map[string]string{
		"a: 1.10\nb: 010\nc: 10\nd: '10'\ne: no\nf: true":                       `{"a":"1.10","b":"010","c":10,"d":"10","e":"no","f":true}`,
		"a: 0x1F\nb: 1_000\nc: .inf\nd: 1e3\ne: 12:30":                          `{"a":"0x1F","b":"1_000","c":".inf","d":"1e3","e":"12:30"}`,
		"a: one\ttwo\nb: x":                                                     `{"a":"one\ttwo","b":"x"}`,
		"a:\tone\t# note\nb: x":                                                 `{"a":"one","b":"x"}`,
		"a: |\n  one\n  \ttwo\nb: >-\n  x\n  y\n":                               `{"a":"one\n\ttwo\n","b":"x y"}`,
		"a: &x {p: 1, q: 2}\nb:\n  <<: *x\n  q: 3":                              `{"a":{"p":1,"q":2},"b":{"p":1,"q":3}}`,
		"a: &x {p: 1}\nb: &y {p: 2, q: 2}\nc: {<<: [*x, *y]}":                   `{"a":{"p":1},"b":{"p":2,"q":2},"c":{"p":1,"q":2}}`,
		"a: &x 1\nb: *x\nc: &x 2\nd: *x":                                        `{"a":1,"b":1,"c":2,"d":2}`,
		"%YAML 1.2\n---\na: !!str 1\n...\n":                                     `{"a":"1"}`,
		"---\na:\nb: ~\n---\n# nothing more\n":                                  `{"a":null,"b":null}`,
		"a-key-of-more-than-16-bytes: {'another key, just as long': 1, b, c: }": `{"a-key-of-more-than-16-bytes":{"another key, just as long":1,"b":null,"c":null}}`,
		"a: {b: [x.y:8443, 1:2, c:d:e f, g: h, 'i':j], k: l:m}":                 `{"a":{"b":["x.y:8443","1:2","c:d:e f",{"g":"h"},{"i":"j"}],"k":"l:m"}}`,
		"# only a comment\n":                                                    `null`,
		"on: [a, b]\nnull: é":                                                   `{"null":"é","on":["a","b"]}`,
	} {
		if got := expr.Text(parse(t, text)); got != want {
			t.Errorf("%q\n got %s\nwant %s", text, got, want)
		}
	}
}

func TestEverySavedFormReadsAlike(t *testing.T) {
	const clean = "# café\na: |\n  echo é\n  echo b\n# note\nb: 1\nb: 2\n"
	crlf := strings.ReplaceAll(clean, "\n", "\r\n")
	little, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(crlf)
	big, _ := unicode.UTF16(unicode.BigEndian, unicode.UseBOM).NewEncoder().String(clean)
	want := yamldoc.Parse("f.yaml", []byte(clean))
	if len(want.Problems) != 1 || want.Problems[0].Line != 7 {
		t.Fatalf("want the duplicate on line 7, got %v", want.Problems)
	}
	for name, text := range map[string]string{"BOM": "\uFEFF" + clean, "CRLF": crlf, "UTF-16LE": little, "UTF-16BE": big} {
		if got := yamldoc.Parse("f.yaml", []byte(text)); !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %v", name, got.Problems)
		}
	}
}

func TestLongBlocksAreReadWhole(t *testing.T) {
	var text strings.Builder
	want := map[string]any{}
	for _, section := range []string{"first", "second"} {
		fmt.Fprintf(&text, "%s:\n", section)
		entries := map[string]any{}
		for i := range 450 {
			key := fmt.Sprint("k", i)
			switch i % 7 {
			case 0:
				fmt.Fprintf(&text, "  %s: &a%d {n: %d}\n", key, i, i)
				entries[key] = map[string]any{"n": i}
			case 1:
				fmt.Fprintf(&text, "  %s:\n  - x: 1\n    y: 2\n  - z\n", key)
				entries[key] = []any{map[string]any{"x": 1, "y": 2}, "z"}
			case 2:
				fmt.Fprintf(&text, "  %s: |\n    a: b\n  # note\n", key)
				entries[key] = "a: b\n"
			case 3:
				fmt.Fprintf(&text, "  %q: *a0\n", key)
				entries[key] = map[string]any{"n": 0}
			case 4:
				fmt.Fprintf(&text, "  %s:\n", key)
				entries[key] = nil
			case 5:
				fmt.Fprintf(&text, "  &name %s: |\n", key)
				entries[key] = ""
			default:
				fmt.Fprintf(&text, "  %s: one\n    two\n", key)
				entries[key] = "one two"
			}
		}
		want[section] = entries
	}
	text.WriteString("list:\n" + strings.Repeat("- a: 1\n  b: 2\n-\n- c\n", 120) + "last: 1\n")
	var list []any
	for range 120 {
		list = append(list, map[string]any{"a": 1, "b": 2}, nil, "c")
	}
	want["list"], want["last"] = list, 1
	if got := parse(t, text.String()); !reflect.DeepEqual(got, want) {
		t.Fatalf("got %s", expr.Text(got))
	}
}

func aliasBomb() string {
	text := "a0: &a0 [x, x, x, x, x, x, x, x, x]\n"
	for i := 1; i < 12; i++ {
		text += fmt.Sprintf("a%d: &a%d [%s]\n", i, i, strings.Repeat(fmt.Sprintf("*a%d,", i-1), 9))
	}
	return text
}

func TestRefusalsNameTheCauseCheaply(t *testing.T) {
	for name, c := range map[string]struct{ text, want string }{
		"duplicate":       {"a: 1\nb: {x: 1, x: 2}", `2:11: duplicate key "x"`},
		"second document": {"a: 1\n---\nb: 2", "2:1: a second YAML document"},
		"tag":             {"l: !x", "reads !x as a tag"},
		"negation":        {"if: !inputs.dry", "put a value that starts with ! in quotes"},
		"ternary":         {"a: ${{ a ? b : c }}", "put the whole value in quotes"},
		"flow template":   {"a: {b: ${{ c }}}", "put the whole value in quotes"},
		"tab":             {"a:\n\tb: 1", "indent with spaces"},
		"latin-1":         {"a: 1\nb: caf\xe9", "2:7: the file is not in UTF-8"},
		"bare UTF-16":     {"a\x00:\x00", "UTF-16 without a byte order mark"},
		"own alias":       {"a: &a [*a]", `unknown anchor "a"`},
		"too large":       {strings.Repeat("#", yamldoc.MaxBytes+1), "larger than the limit of 4 MB"},
		"brackets":        {"a: " + strings.Repeat("[", 4_000_000), "nested more than 64 levels"},
		"braces":          {strings.Repeat("{a: ", 900_000), "nested more than 64 levels"},
		"dashes":          {strings.Repeat("- ", 2_000_000), "nested more than 64 levels"},
		"colons":          {strings.Repeat("a: ", 1_000_000), "nested more than 64 levels"},
		"anchors":         {strings.Repeat("&a ", 1_000_000), "nested more than 64 levels"},
		"bare keys":       {"a: {" + strings.Repeat("k: , j, ", 400_000) + "}", "have no value"},
		"tabs":            {`a: "` + strings.Repeat("\t ", 2_000_000) + `"`, "tabs stand in a row"},
		"markers":         {strings.Repeat("---\n", 1000), "several YAML documents"},
		"long key":        {strings.Repeat("k", 1<<20) + ": [" + strings.Repeat("a,", 5000) + "]\nb: *c", `unknown anchor "c"`},
		"alias bomb":      {aliasBomb(), "aliases expand the file"},
		"text bomb":       {"a: &a " + strings.Repeat("x", 1<<20) + "\nb: [" + strings.Repeat("*a,", 100) + "]", "aliases expand the file"},
	} {
		t.Run(name, func(t *testing.T) {
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			got := yamldoc.Parse("f.yaml", []byte(c.text)).Problems.Error()
			runtime.ReadMemStats(&after)
			if !strings.Contains(got, c.want) || strings.Contains(got, `duplicate key ""`) {
				t.Errorf("got %q, want %q", got, c.want)
			}
			if spent := (after.TotalAlloc - before.TotalAlloc) >> 20; spent > 200 {
				t.Errorf("allocated %d MB", spent)
			}
		})
	}
}
