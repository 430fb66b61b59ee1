package weakening

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"
)

// Each file in testdata has a suite in one language, and a list of edits to it. An edit is a line of the form
//
//	weakens|ordinary OLD ⇒ NEW
//
// in which ⏎ stands for a new line, and … in OLD for any text.
func TestEdits(t *testing.T) {
	files, _ := filepath.Glob("testdata/*.txtar")
	if len(files) == 0 {
		t.Fatal("there are no suites")
	}
	for _, file := range files {
		data, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		for parts := txtar.Parse(data).Files; len(parts) > 0; parts = parts[2:] {
			path, before := parts[0].Name, string(parts[0].Data)
			check := func(edit, after string, weakens bool) {
				found := Find([]Edit{{Path: path, Before: []byte(before), After: []byte(after), IsTestFile: true}})
				if (found != nil) != weakens {
					t.Errorf("%s: %s: got %v", path, edit, found)
				}
			}
			check("emptied", "\n", true)
			check("with Windows line ends", strings.ReplaceAll(before, "\n", "\r\n"), false)
			for edit := range strings.Lines(string(parts[1].Data)) {
				verdict, change, _ := strings.Cut(strings.ReplaceAll(strings.TrimSuffix(edit, "\n"), "⏎", "\n"), " ")
				old, replacement, _ := strings.Cut(change, " ⇒")
				start, end, _ := strings.Cut(old, "…")
				head, rest, hasStart := strings.Cut(before, start)
				_, tail, hasEnd := strings.Cut(rest, end)
				if !hasStart || !hasEnd {
					t.Fatalf("%s: %s does not apply", path, edit)
				}
				check(strings.TrimSpace(edit), head+strings.TrimPrefix(replacement, " ")+tail, verdict == "weakens")
			}
		}
	}
}

func TestAChangeIsReadAsAWhole(t *testing.T) {
	const adds, subtracts = "def test_adds():\n    assert add(1, 2) == 3\n", "def test_subtracts():\n    assert sub(3, 2) == 1\n"
	edit := func(path, before, after string) Edit { return Edit{path, []byte(before), []byte(after), true} }
	for name, c := range map[string]struct {
		edits []Edit
		want  string
	}{
		"a test moves":             {[]Edit{edit("test_a.py", adds+subtracts, adds), edit("test_b.py", "", subtracts)}, "[]"},
		"it is skipped on the way": {[]Edit{edit("test_a.py", adds+subtracts, adds), edit("test_b.py", "", "@pytest.mark.skip\n"+subtracts)}, "[test_a.py]"},
		"another file gains one":   {[]Edit{edit("test_a.py", adds+subtracts, adds), edit("test_b.py", "", "def test_x():\n    assert x\n")}, "[test_a.py]"},
		"a new file may skip":      {[]Edit{edit("test_b.py", "", "pytestmark = pytest.mark.skip\n"+adds)}, "[]"},
		"an unknown language":      {[]Edit{edit("tests/a.lua", "x()", "y()"), edit("tests/b.lua", "x()", "")}, "[tests/b.lua]"},
		"a package's marker":       {[]Edit{edit("tests/__init__.py", "import os", "")}, "[]"},
		"the runner's settings": {[]Edit{
			edit("pytest.ini", "addopts = -q", "addopts = -q --deselect test_a.py"), edit("conftest.py", "", `collect_ignore = ["test_a.py"]`),
			edit("jest.config.js", "a = {}", "a = {verbose: true}"),
		}, "[pytest.ini conftest.py]"},
	} {
		if got := fmt.Sprint(Find(c.edits)); got != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}

func FuzzAFileThatHasNotChangedIsNotWeakened(f *testing.F) {
	for _, text := range []string{"@Test\n", "it('a', () => {", "def test_a(): \"\"\"é\n", "#[test]\n[\xff\n", "test \"a\u00a0\n\u00a0'", "/*"} {
		f.Add([]byte(text))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		for extensions := range languages() {
			path := "a." + strings.Fields(extensions)[0]
			if found := Find([]Edit{{path, text, text, true}}); found != nil {
				t.Errorf("got %v", found)
			}
		}
	})
}
