package actions

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"sluice/lazy"

	"mvdan.cc/sh/v3/syntax"
)

// exports names what a script hands to later steps. Each is an output of its node.
type exports struct{ outputs, variables, paths []string }

var (
	commandFile = lazy.Regexp(`GITHUB_(OUTPUT|ENV|PATH|STATE)\b`)
	oldCommand  = lazy.Regexp(`::(set-output|set-env|add-path|save-state|add-mask)\b`)
	fileWord    = lazy.Regexp(`^"?\$\{?GITHUB_(OUTPUT|ENV|PATH)\}?"?$`)
	assignment  = lazy.Regexp(`^["']?([A-Za-z_][\w-]*)["']?=`)

	errUnclearExport = errors.New(`it uses GITHUB_OUTPUT, GITHUB_ENV or GITHUB_PATH in another way than echo "name=value" >> FILE`)
)

type edit struct {
	from, to int
	text     string
}

// exporter turns what a script appends to GitHub's three files into outputs.
type exporter struct {
	exports
	script string
	edits  []edit
	// written holds the first line that writes each name, and defaults a line for each that may not be written.
	written  map[string]string
	defaults []string
	files    int
	err      error
}

func redirectExports(script string) (string, exports, error) {
	if found := oldCommand().FindString(script); found != "" {
		return "", exports{}, fmt.Errorf("it gives the runner the command %s", found)
	}
	if !commandFile().MatchString(script) {
		return script, exports{}, nil
	}
	x := &exporter{script: script, written: map[string]string{}}
	if err := walk(script, x.visit); err != nil {
		return "", exports{}, err
	}
	if x.err != nil || x.files != len(commandFile().FindAllString(script, -1)) {
		return "", exports{}, errUnclearExport
	}
	slices.SortFunc(x.edits, func(a, b edit) int { return b.from - a.from })
	for _, e := range x.edits {
		script = script[:e.from] + e.text + script[e.to:]
	}
	return strings.Join(append(x.defaults, script), "\n"), x.exports, nil
}

func (x *exporter) visit(stack []syntax.Node) {
	switch n := stack[len(stack)-1].(type) {
	case *syntax.Comment:
		x.files += len(commandFile().FindAllString(n.Text, -1))
	case *syntax.Redirect:
		file := fileWord().FindStringSubmatch(sourceOf(x.script, n.Word))
		if file == nil || n.Op != syntax.AppOut {
			return
		}
		x.files++
		x.edits = append(x.edits, edit{int(n.Word.Pos().Offset()), int(n.Word.End().Offset()), `"$SLUICE_OUTPUT"`})
		statements := []*syntax.Stmt{stack[len(stack)-2].(*syntax.Stmt)}
		if block, isBlock := statements[0].Cmd.(*syntax.Block); isBlock {
			statements = block.Stmts
		}
		for _, statement := range statements {
			x.echo(statement, file[1], len(stack) > 3 || strings.Contains(x.script, "exit"))
		}
	}
}

func (x *exporter) echo(statement *syntax.Stmt, file string, mayBePassedBy bool) {
	call, _ := statement.Cmd.(*syntax.CallExpr)
	if call == nil || len(call.Args) < 2 || call.Args[0].Lit() != "echo" || strings.HasPrefix(call.Args[1].Lit(), "-") {
		x.err = errUnclearExport
		return
	}
	line := sourceOf(x.script, call.Args[1])
	name := ""
	before := ""
	names := map[string]*[]string{"OUTPUT": &x.outputs, "ENV": &x.variables, "PATH": &x.paths}[file]
	match := assignment().FindStringSubmatch(line)
	switch {
	case file == "PATH":
		// ~ is the home folder only at the start of a word, or after the = of what looks like an assignment.
		name = fmt.Sprint("path_", len(x.paths)+1)
		x.edits = append(x.edits, edit{int(call.Args[1].Pos().Offset()), int(call.Args[1].Pos().Offset()), name + "="})
	case match == nil || file == "ENV" && strings.Contains(match[1], "-"):
		x.err = errUnclearExport
		return
	case file == "ENV":
		name = match[1]
		before = "${" + name + "-}"
	default:
		name = match[1]
	}
	first, isWritten := x.written[name]
	if slices.Contains(*names, name) {
		return
	}
	if isWritten && first != line {
		x.err = errUnclearExport // An output and a variable of one name would be one output.
	}
	x.written[name] = line
	*names = append(*names, name)
	if mayBePassedBy {
		// A missing output would fail the step, so write a default first. A later line overrides it.
		x.defaults = append(x.defaults, `echo "`+name+"="+before+`" >> "$SLUICE_OUTPUT"`)
	}
}
