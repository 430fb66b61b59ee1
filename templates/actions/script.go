package actions

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"sluice/lazy"

	"sluice/templates/convert"
)

// runnerVariable matches the variables that GitHub sets for each step and that have a context of the same name.
var runnerVariable = lazy.Regexp(`\b(GITHUB_(?:ACTOR|ACTIONS|API_URL|BASE_REF|EVENT_NAME|EVENT_PATH|HEAD_REF|JOB|` +
	`REF|REF_NAME|REF_TYPE|REPOSITORY|REPOSITORY_OWNER|` +
	`RUN_ATTEMPT|RUN_ID|RUN_NUMBER|SERVER_URL|SHA|STEP_SUMMARY|WORKFLOW|WORKSPACE)|RUNNER_(?:ARCH|NAME|OS|TEMP|TOOL_CACHE))\b`)

// shellValues holds those of them that only the step's shell can work out.
var shellValues = map[string]string{"GITHUB_WORKSPACE": `"$PWD"`, "RUNNER_TEMP": `"${TMPDIR:-/tmp}"`}

// command gathers what a run step's node needs besides its script.
type command struct {
	scope
	at  *node
	ask func(value, *node) value
	// variables is the node's env, and secrets its secrets.
	variables *node
	secrets   []string
	// given holds the variable of each value that has been moved out of the script.
	given map[string]string
	// tried counts the names that have been tried for each stem, so that none is tried twice.
	tried map[string]int
}

// script converts a run step. One that cannot be rewritten for certain is left to a capability.
func (s scope) script(source *node, name string, ask func(value, *node) value) (*node, exports) {
	at := source.Get("run")
	c := &command{scope: s, at: at, ask: ask, variables: convert.Map(at), given: map[string]string{}, tried: map[string]int{}}
	n, exported, err := c.build(source)
	if err != nil {
		name = convert.Slug(name)
		advice := "rewrite it as a run"
		if errors.Is(err, errIsCode) {
			advice = "move the value to the step's env and have the script check it before use (for arithmetic, that it is all digits)"
		}
		s.Warn(source.Key("run"), "the script is left out, with its env, since %v; %s, or define the capability %s in the project file",
			err, advice, name)
		return capability(at, name), exports{}
	}
	return n, exported
}

// runSetting returns a step's shell or working-directory, or the default of its job or workflow.
func (s scope) runSetting(source *node, key string) *node {
	var found []*node
	for _, parent := range []*node{source, s.Map(s.Map(s.job.source, "defaults"), "run"), s.Map(s.Map(s.from, "defaults"), "run")} {
		found = append(found, s.Scalar(parent, key))
	}
	return cmp.Or(found...)
}

func (c *command) build(source *node) (*node, exports, error) {
	folder, parts := c.runSetting(source, "working-directory"), c.fill(c.at.Text).pieces()
	shell, isPOSIX, err := c.shell(c.runSetting(source, "shell"))
	if err != nil {
		return nil, exports{}, err
	}
	// A first pass finds what cannot be done, before any value has been asked for.
	script, err := splice(parts, func(value) string { return "VALUE" })
	if err == nil {
		_, _, err = redirectExports(script)
	}
	isRewritten := len(parts) > 1 || parts[0].kind != constant || folder != nil || len(c.chain.paths) > 0
	if !isPOSIX && (isRewritten || commandFile().MatchString(script) || c.needsShell(script)) {
		err = errors.New("only a script for bash or sh can be given a folder, a ${{ }}, a secret under another name or GitHub's files")
	}
	if err != nil {
		return nil, exports{}, err
	}
	lines := c.environment()
	if folder != nil {
		enter := "cd " + c.word(c.fill(folder.Text))
		if len(shell) > 0 && !slices.Contains(shell, "-e") {
			enter += " || exit"
		}
		lines = append(lines, enter)
	}
	script, _ = splice(parts, c.variableOf)
	script, exported, _ := redirectExports(script)
	if slices.ContainsFunc(parts, func(part value) bool { return part.kind != constant }) {
		c.Notice(c.at, "each ${{ }} in the script is a variable now, so its value stays one piece of text")
	}
	script = strings.Join(append(lines, script), "\n")
	script = strings.Join(append(c.runnerVariables(script), script), "\n")
	script = strings.TrimSpace(script)
	if strings.Contains(script, "\n") {
		script += "\n"
	}
	n := convert.Set(convert.Map(source), "run", convert.Text(c.at, script))
	convert.Set(convert.Set(convert.Set(n, "shell", words(c.at, shell)), "env", c.variables), "secrets", convert.Names(c.at, c.secrets...))
	outputs := convert.Map(c.at)
	for _, name := range slices.Concat(exported.outputs, exported.variables, exported.paths) {
		convert.Set(outputs, name, convert.Plain(c.at, "string"))
	}
	if len(outputs.Fields) > 0 && len(c.secrets) > 0 {
		c.Warn(c.at, "what the step hands on is an output now, in which a secret is masked")
	}
	return convert.Set(convert.Set(n, "outputs", outputs), "for_each", c.chain.items), exported, nil
}

func words(at *node, texts []string) *node {
	var items []*node
	for _, text := range texts {
		items = append(items, convert.Text(at, text))
	}
	return convert.OneOrList(items...)
}

var pipe = lazy.Regexp(`[^|]\|[^|]`)

// shell returns the node's shell, which is none where Sluice's own means the same.
func (c *command) shell(at *node) (words []string, isPOSIX bool, err error) {
	name := map[bool]string{true: "pwsh"}[c.chain.system == "Windows"]
	if at != nil {
		if name, _ = c.fill(at.Text).known.(string); name == "" {
			return nil, false, errors.New("its shell is known only in a run")
		}
	}
	switch words = strings.Fields(name); {
	case name == "" && pipe().MatchString(c.at.Text):
		// GitHub's default has no pipefail.
		return []string{"bash", "-e"}, true, nil
	case name == "" || name == "bash":
		return nil, true, nil
	case name == "sh" || name == "python":
		return words, name == "sh", nil
	case len(words) > 1 && words[len(words)-1] == "{0}" && !strings.ContainsAny(name, `"'`):
		if words = words[:len(words)-1]; len(words) == 1 && (words[0] == "bash" || words[0] == "sh") {
			// Given alone, Sluice would have it stop at the first error.
			words = append(words, "+e")
		}
		return words, slices.Contains([]string{"bash", "sh", "zsh"}, path.Base(words[0])), nil
	default:
		return nil, false, fmt.Errorf("its shell, %.80s, has no equivalent", name)
	}
}

// needsShell reports whether a step needs a variable that only lines of shell can give it.
func (c *command) needsShell(script string) bool {
	return slices.ContainsFunc(runnerVariable().FindAllString(script, -1), func(name string) bool { return shellValues[name] != "" }) ||
		slices.ContainsFunc(c.env.own(), func(e *environment) bool {
			return !e.isOwnSecret() && slices.ContainsFunc(e.value.pieces(), value.isInShell)
		})
}

func (v value) isInShell() bool { return v.kind == secret || v.kind == variable }

func (e *environment) isOwnSecret() bool { return e.value.kind == secret && e.value.code == e.name }

// environment gives the node its variables, and returns the lines that set the rest.
func (c *command) environment() (lines []string) {
	var assignments []string
	for _, e := range c.env.own() {
		switch {
		case e.isOwnSecret():
			c.variableOf(e.value)
		case slices.ContainsFunc(e.value.pieces(), value.isInShell):
			assignments = append(assignments, e.name+"="+c.word(e.value))
		default:
			c.give(e.name, e.value, e.at)
		}
	}
	if len(assignments) > 0 {
		lines = append(lines, "export "+strings.Join(assignments, " "))
	}
	for _, folder := range c.chain.paths {
		lines = append(lines, fmt.Sprintf(`PATH="${%[1]s:+$%[1]s:}$PATH"`, c.variableOf(folder)))
	}
	return lines
}

// give puts a value in the node's env.
func (c *command) give(name string, v value, at *node) {
	parts := slices.Clone(v.pieces())
	for i, part := range parts {
		if part.kind == unknown {
			parts[i] = c.ask(part, at)
		}
	}
	written, _ := join(parts...).template() // What only a shell knows is never given here.
	convert.Set(c.variables, name, convert.Text(at, written))
}

var (
	needsNoQuotes = lazy.Regexp(`^[\w./][\w./@+-]*$`)
	inQuotes      = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "$", `\$`, "`", "\\`")
	firstName     = lazy.Regexp(`(?:inputs|outputs|item|github|vars|env|runner)(?:\.|\[")([\w.-]+)`)
)

// word writes a value as one word of shell.
func (c *command) word(v value) string {
	if text, _ := v.known.(string); needsNoQuotes().MatchString(text) {
		return text
	}
	word := ""
	for _, part := range v.pieces() {
		if text, isConstant := part.known.(string); isConstant {
			word += inQuotes.Replace(text)
		} else {
			word += "${" + c.variableOf(part) + "}"
		}
	}
	return `"` + word + `"`
}

// variableOf returns the variable in which the script finds a value.
func (c *command) variableOf(v value) string {
	if v.kind == secret {
		c.secrets = append(c.secrets, v.code)
		c.Notice(c.at, "the step needs the secret %[1]s: sluice secrets set %[1]s", v.code)
	}
	if v.isInShell() {
		return v.code
	}
	if name := c.given[v.code]; name != "" {
		return name
	}
	base := cmp.Or(map[string]string{"run.commit": "GH_SHA", "run.id": "GH_RUN_ID"}[v.code], "GH_VALUE")
	if match := firstName().FindStringSubmatch(v.code); match != nil {
		base = "GH_" + strings.ToUpper(strings.NewReplacer(".", "_", "-", "_").Replace(match[1]))
	}
	// The gh program takes these for its own settings.
	if strings.HasSuffix(base, "_TOKEN") || slices.Contains([]string{"GH_HOST", "GH_REPO", "GH_PATH", "GH_DEBUG"}, base) {
		base += "_VALUE"
	}
	name := c.freeName(base)
	c.given[v.code] = name
	c.give(name, v, c.at)
	return name
}

// freeName returns a variable's name that the step does not use: the stem, or the stem with a number.
func (c *command) freeName(stem string) string {
	for {
		name := stem
		c.tried[stem]++
		if c.tried[stem] > 1 {
			name = fmt.Sprint(stem, "_", c.tried[stem])
		}
		if c.variables.Get(name) == nil && c.env.find(name) == nil && !strings.Contains(c.at.Text, name) {
			return name
		}
	}
}

// runnerVariables provides those that a script names, and returns the lines that set some of them.
func (c *command) runnerVariables(script string) (lines []string) {
	for _, name := range union(runnerVariable().FindAllString(script, -1), nil) {
		switch {
		case c.env.find(name) != nil || slices.Contains(c.secrets, name):
		case shellValues[name] != "":
			lines = append(lines, "export "+name+"="+shellValues[name])
		case name == "GITHUB_STEP_SUMMARY":
			c.Notice(c.at, "what the step writes to GITHUB_STEP_SUMMARY goes to its log")
			c.give(name, known("/dev/stdout"), c.at)
		case name == "GITHUB_ACTIONS":
			c.Notice(c.at, "GITHUB_ACTIONS is not set")
		default:
			c.give(name, c.fill(convert.Interpolate(strings.Replace(strings.ToLower(name), "_", ".", 1))), c.at)
		}
	}
	return lines
}
