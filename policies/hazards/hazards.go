// Package hazards finds well-known destructive and publishing commands in what a step is about to run.
// It is a net for honest mistakes, not a sandbox: it does not look inside the files that a command runs.
package hazards

import (
	"maps"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"sluice/templates"
)

// Command is what a step will run: a script for a shell, or else arguments.
type Command struct {
	Shell  []string
	Script string
	Args   []string
	Env    map[string]string
	// Disposable is set when the working directory belongs to the run, so that cleaning it harms nobody.
	Disposable bool
}

const (
	// unknown stands for text that only the running script can tell.
	unknown = "…"
	// scratch stands for a path from mktemp.
	scratch     = "‹temporary›"
	deepest     = 8
	longestWord = 64 << 10
)

type scanner struct {
	vars       map[string]string
	disposable bool
	depth      int
	usesSQL    bool
	found      string
}

// Find returns the first hazardous command, or "".
func Find(c Command) string {
	s := &scanner{vars: c.Env, disposable: c.Disposable}
	switch {
	case c.Args != nil:
		s.command(c.Args)
	case len(c.Shell) == 0 || slices.ContainsFunc(c.Shell, templates.IsShell):
		s.script(c.Script)
	default:
		s.prose(c.Script)
	}
	if s.found == "" && s.usesSQL {
		return dropsData.FindString(strings.Join(slices.Concat([]string{c.Script}, c.Args, slices.Sorted(maps.Values(c.Env))), "\n"))
	}
	return s.found
}

var (
	sqlClients = []string{"psql", "mysql", "mariadb", "sqlite3", "sqlcmd", "clickhouse-client", "mongosh", "mongo", "cqlsh"}
	dropsData  = regexp.MustCompile(`(?i)\b(drop\s+(table|database|schema|keyspace)|truncate\s+\w+|delete\s+from|dropDatabase)\b`)
	// wrappers run the command that their arguments hold.
	wrappers = []string{
		"sudo", "doas", "env", "time", "timeout", "nice", "nohup", "setsid", "exec", "command", "xargs", "stdbuf", "flock", "find",
		"npx", "pnpx", "bunx", "uvx", "pipx", "uv", "poetry", "bundle", "python", "python3", "npm", "pnpm", "yarn", "busybox",
	}
	// remotes run it somewhere else, as a script.
	remotes = []string{"ssh", "eval", "watch", "trap"}
)

func (s *scanner) script(text string) {
	if s.found != "" || s.depth > deepest {
		return
	}
	s.depth++
	defer func() { s.depth-- }()
	file, err := syntax.NewParser().Parse(strings.NewReader(text), "")
	if err != nil {
		s.prose(text)
		return
	}
	syntax.Walk(file, func(node syntax.Node) bool {
		switch n := node.(type) {
		case *syntax.Assign:
			if n.Name != nil && n.Value != nil {
				s.set(n.Name.Value, s.text(n.Value.Parts))
			}
		case *syntax.WordIter:
			s.set(n.Name.Value, unknown)
		case *syntax.Stmt:
			s.statement(n)
		}
		return s.found == ""
	})
}

func (s *scanner) set(name, value string) {
	if s.vars = maps.Clone(s.vars); s.vars == nil {
		s.vars = map[string]string{}
	}
	s.vars[name] = value
}

func (s *scanner) statement(stmt *syntax.Stmt) {
	call, ok := stmt.Cmd.(*syntax.CallExpr)
	if !ok {
		return
	}
	var args []string
	for _, word := range call.Args {
		if _, splits := word.Parts[0].(*syntax.ParamExp); splits {
			args = append(args, strings.Fields(s.text(word.Parts))...)
		} else {
			args = append(args, s.text(word.Parts))
		}
	}
	s.command(args)
	for _, redirect := range stmt.Redirs {
		if redirect.Hdoc != nil && slices.ContainsFunc(args, func(arg string) bool { return templates.IsShell(arg) || arg == "ssh" }) {
			s.elsewhere(s.text(redirect.Hdoc.Parts))
		}
	}
}

// text returns a word as far as it is known before the script runs.
func (s *scanner) text(parts []syntax.WordPart) string {
	var out strings.Builder
	for _, part := range parts {
		switch p := part.(type) {
		case *syntax.Lit:
			out.WriteString(strings.ReplaceAll(p.Value, `\`, ""))
		case *syntax.SglQuoted:
			out.WriteString(p.Value)
		case *syntax.DblQuoted:
			out.WriteString(s.text(p.Parts))
		case *syntax.ParamExp:
			out.WriteString(s.parameter(p))
		case *syntax.CmdSubst:
			out.WriteString(substitution(p))
		default:
			out.WriteString(unknown)
		}
		if out.Len() > longestWord {
			return out.String()[:longestWord] + unknown
		}
	}
	return out.String()
}

func (s *scanner) parameter(p *syntax.ParamExp) string {
	if p.Param == nil || p.Index != nil || p.Slice != nil || p.Repl != nil || p.Excl || p.Length || p.Exp != nil {
		return unknown
	}
	if value, ok := s.vars[p.Param.Value]; ok {
		return value
	}
	return unknown
}

func substitution(sub *syntax.CmdSubst) string {
	if len(sub.Stmts) == 1 {
		if call, ok := sub.Stmts[0].Cmd.(*syntax.CallExpr); ok && len(call.Args) > 0 && call.Args[0].Lit() == "mktemp" {
			return scratch
		}
	}
	return unknown
}

// prose scans text in a language that we do not parse: any word of a line may start a command.
func (s *scanner) prose(text string) {
	const longestCommand = 12
	for line := range strings.Lines(text) {
		words := strings.FieldsFunc(line, func(r rune) bool { return strings.ContainsRune(" \t\n\"'`,;()[]", r) })
		for i := range words {
			// Lone words such as "shutdown" are everyday identifiers.
			end := min(len(words), i+longestCommand)
			if !isListed(path.Base(words[i]), nil) {
				s.judge(words[i:end])
			}
		}
	}
}

func (s *scanner) elsewhere(script string) {
	disposable := s.disposable
	s.disposable = false
	s.script(script)
	s.disposable = disposable
}

func (s *scanner) command(args []string) {
	if len(args) == 0 {
		return
	}
	starts := 1
	program := path.Base(args[0])
	if slices.Contains(wrappers, program) && (program != "command" || !slices.Contains(args, "-v")) {
		starts = min(len(args), 32) // Its own flags and values come first.
	}
	if program == "find" && slices.Contains(args, "-delete") && !s.isOwn(args[1]) && (args[1] != "." || !s.disposable) {
		s.report(args)
	}
	for i := range starts {
		s.judge(args[i:])
		if at := templates.InlineScript(args[i:]); at >= 0 && (templates.IsShell(args[i]) || args[i] == "su") {
			s.script(args[i+at])
		} else if at >= 0 {
			s.prose(args[i+at])
		}
		if slices.Contains(remotes, path.Base(args[i])) {
			for from := i + 1; from < min(len(args), i+deepest); from++ {
				s.remote(path.Base(args[i]), strings.Join(args[from:], " "))
			}
		}
	}
}

func (s *scanner) remote(program, script string) {
	// Trying each argument as the start multiplies the work, so it costs more depth than a plain nesting.
	s.depth += 2
	if program == "ssh" {
		s.elsewhere(script)
	} else {
		s.script(script)
	}
	s.depth -= 2
}

func (s *scanner) judge(args []string) {
	switch program := path.Base(args[0]); {
	case program == "cd" || program == "pushd":
		s.disposable = s.disposable && len(args) > 1 && (s.isOwn(args[len(args)-1]) || args[1] == ".")
	case program == "rm":
		if s.removesOthersFiles(args[1:]) {
			s.report(args)
		}
	case slices.Contains(sqlClients, program):
		s.usesSQL = true
	case isListed(program, args[1:]):
		s.report(args)
	}
}

func (s *scanner) report(args []string) {
	const longest = 120
	if s.found == "" {
		if s.found = strings.Join(args, " "); len(s.found) > longest {
			s.found = strings.ToValidUTF8(s.found[:longest], "") + unknown
		}
	}
}

func (s *scanner) removesOthersFiles(args []string) bool {
	if !slices.ContainsFunc(args, choice{"-r", "-R", "--recursive"}.matchesFlag) {
		return false
	}
	targets := slices.DeleteFunc(slices.Clone(args), isFlag)
	return len(targets) == 0 || slices.ContainsFunc(targets, func(target string) bool { return !s.isOwn(target) })
}

// isOwn reports whether a path is surely a part, and not the whole, of what the run may throw away.
func (s *scanner) isOwn(target string) bool {
	if strings.Contains(target, unknown) || strings.Contains(target, "..") {
		return false
	}
	if strings.HasPrefix(target, scratch) {
		return true
	}
	first, _, _ := strings.Cut(path.Clean(target), "/")
	isInside := filepath.IsLocal(target) && !strings.HasPrefix(first, "~")
	mayBeEverything := slices.Contains([]string{".", "*", ".*", ".git", "{}"}, first)
	return s.disposable && isInside && !mayBeEverything
}
