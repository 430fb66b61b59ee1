package main

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"sluice/engine/pin"
	"sluice/engine/simulate"
	"sluice/templates"
)

// manual returns the text of the README and of each page, by path.
func manual(t *testing.T) map[string]string {
	t.Helper()
	paths, _ := filepath.Glob("../../docs/*.md")
	pages := map[string]string{}
	for _, path := range append(paths, "../../README.md") {
		text, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		pages[path] = string(text)
	}
	return pages
}

var (
	codeBlock = regexp.MustCompile("(?s)```(\\w*)\n(.*?)```")
	codeSpan  = regexp.MustCompile("`([^`]+)`")
)

func blocksOf(page, language string) (blocks []string) {
	for _, match := range codeBlock.FindAllStringSubmatch(page, -1) {
		if match[1] == language {
			blocks = append(blocks, match[2])
		}
	}
	return blocks
}

func TestTheManualsExamplesAreValid(t *testing.T) {
	examples := 0
	for page, text := range manual(t) {
		previous := templates.Files{}
		for _, block := range blocksOf(text, "yaml") {
			files, name := templates.Files{".sluice/workflows/w.yaml": "nodes: {a: {run: x}}"}, ".sluice/project.yaml"
			if strings.Contains(block, "cases:") {
				// A test is of the workflow before it.
				previous[".sluice/tests/w.yaml"] = block
				if report, err := simulate.Test(previous, []string{".sluice/tests/w.yaml"}, true); err != nil || report.Failed > 0 {
					t.Errorf("%s:\n%v%+v", page, err, report)
				}
				continue
			} else if previous = files; regexp.MustCompile(`(?m)^nodes:`).MatchString(block) {
				name = ".sluice/workflows/w.yaml"
			} else if regexp.MustCompile(`(?m)^(rules|invariants|windows):`).MatchString(block) {
				name = ".sluice/policies/p.yaml"
			}
			files[name], examples = block, examples+1
			if _, err := pin.Load(files, "w", false); err != nil {
				t.Errorf("%s:\n%v", page, err)
			}
		}
	}
	if examples == 0 {
		t.Fatal("no example was found")
	}
}

// commandsOf returns the arguments of each call of sluice in a page's scripts and sentences.
func commandsOf(page string) (commands [][]string) {
	scripts := blocksOf(page, "sh")
	for _, span := range codeSpan.FindAllStringSubmatch(codeBlock.ReplaceAllString(page, ""), -1) {
		scripts = append(scripts, strings.ReplaceAll(span[1], "\n", " "))
	}
	script := strings.ReplaceAll(strings.Join(scripts, "\n"), "\\\n", " ")
	script = regexp.MustCompile(`"[^"\n]*"|'[^'\n]*'`).ReplaceAllString(script, "TEXT")
	calls := regexp.MustCompile(`(?m)(?:^|[|&(]|\s--\s|go run \./cmd/) *(?:\w+=\S+ +)*sluice +([a-z-][^\n#|&;<>)…\\]*)`)
	for _, call := range calls.FindAllStringSubmatch(script, -1) {
		commands = append(commands, strings.Fields(strings.NewReplacer("[", "", "]", "").Replace(call[1])))
	}
	return commands
}

func TestTheManualsCommandsExist(t *testing.T) {
	root, commands := newApp().rootCommand(), 0
	root.InitDefaultHelpCmd()
	root.InitDefaultCompletionCmd()
	root.InitDefaultVersionFlag()
	for page, text := range manual(t) {
		for _, args := range commandsOf(text) {
			commands++
			line := "sluice " + strings.Join(args, " ")
			cmd, rest, err := root.Find(args)
			if err != nil || cmd.HasSubCommands() && len(rest) > 0 && !strings.HasPrefix(rest[0], "-") {
				t.Errorf("%s: %s: there is no such command", page, line)
				continue
			}
			cmd.InitDefaultHelpFlag()
			for _, arg := range rest {
				flag, _, _ := strings.Cut(arg, "=")
				if name, isFlag := strings.CutPrefix(flag, "--"); isFlag && name != "" && cmd.Flag(name) == nil {
					t.Errorf("%s: %s: there is no flag %s", page, line, flag)
				}
			}
		}
	}
	if commands == 0 {
		t.Fatal("no command was found")
	}
}

// anchorsOf returns those that a forge gives to a page's headings.
func anchorsOf(page string) (anchors []string) {
	punctuation := regexp.MustCompile(`[^\pL\pN _-]`)
	for _, heading := range regexp.MustCompile(`(?m)^#+ (.*)`).FindAllStringSubmatch(codeBlock.ReplaceAllString(page, ""), -1) {
		anchors = append(anchors, strings.ReplaceAll(punctuation.ReplaceAllString(strings.ToLower(heading[1]), ""), " ", "-"))
	}
	return anchors
}

func TestTheManualsLinksResolve(t *testing.T) {
	pages := manual(t)
	for page, text := range pages {
		prose := codeSpan.ReplaceAllString(codeBlock.ReplaceAllString(text, ""), "")
		for _, link := range regexp.MustCompile(`\]\(([^):]+)\)`).FindAllStringSubmatch(prose, -1) {
			target := page
			file, anchor, hasAnchor := strings.Cut(link[1], "#")
			if file != "" {
				target = filepath.Join(filepath.Dir(page), file)
			}
			if _, err := os.Stat(target); err != nil {
				t.Errorf("%s: %s: there is no such file", page, link[1])
			} else if hasAnchor && !slices.Contains(anchorsOf(pages[target]), anchor) {
				t.Errorf("%s: %s: there is no such heading", page, link[1])
			}
		}
	}
}
