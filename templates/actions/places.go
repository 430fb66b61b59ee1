package actions

import (
	"strings"

	"sluice/lazy"

	"mvdan.cc/sh/v3/syntax"
)

// A place says what becomes of text at a node of a script. It follows from the parent's place, so one pass finds them all.
type place struct {
	// form is how a variable is written here so that it stays one piece of text.
	form string
	// isCode holds for all that is inside, however deep. In arithmetic a bare name is a variable too.
	isCode, isArithmetic bool
	// text is where a word here ends up. Commands here read input and write output.
	text, input, output *sink
	// pipe joins the two sides of the nearest pipe, and flags are those of the nearest declaration.
	pipe  *sink
	flags string
}

// A tracer follows text through a script.
type tracer struct {
	// places has one for each node of the stack, after that of the script's surroundings.
	places []place
	// arguments holds the places of words, which are settled for a whole command at once.
	arguments map[*syntax.Word]*place
	variables map[string]*sink
	code      *sink
}

const unquoted, quoted, singleQuoted = `"${%s}"`, "${%s}", `'"${%s}"'`

var variableName = lazy.Regexp(`\b[A-Za-z_]\w*`)

func newTracer() *tracer {
	return &tracer{places: []place{{form: unquoted}}, arguments: map[*syntax.Word]*place{}, variables: map[string]*sink{}, code: &sink{}}
}

func (t *tracer) variable(name string) *sink {
	if t.variables[name] == nil {
		t.variables[name] = &sink{variable: name}
	}
	return t.variables[name]
}

// visit returns the place of a stack's last node. It must see every node, in the order of walk.
func (t *tracer) visit(stack []syntax.Node) place {
	last := len(stack) - 1
	p := t.places[last]
	if last > 0 {
		p = t.asPartOf(stack[last-1], stack[last], p)
	}
	if p = t.inside(stack[last], p); p.isCode {
		p.text = t.code
	}
	t.places = append(t.places[:last+1], p)
	return p
}

// asPartOf returns a place as changed by the role that a part has in its node.
func (t *tracer) asPartOf(node, part syntax.Node, p place) place {
	switch n := node.(type) {
	case *syntax.CallExpr:
		if word, _ := part.(*syntax.Word); t.arguments[word] != nil {
			p = *t.arguments[word]
		}
	case *syntax.BinaryCmd:
		if isPipe(n) && part == n.X {
			p.output = p.pipe
		} else if isPipe(n) {
			p.input = p.pipe
		}
	case *syntax.Redirect:
		if n.Hdoc != nil {
			p.form = quoted
			// No variable is expanded in a delimiter, or after one that is quoted.
			p.isCode = p.isCode || part != n.Hdoc || n.Word.Lit() == "" || strings.Contains(n.Word.Lit(), `\`)
		}
	}
	if isArithmetic(node, part, p.flags) {
		p.isCode, p.isArithmetic = true, true
	} else if isName(node, part, p.flags) {
		p.isCode = true
	}
	return p
}

// inside returns a place as changed by the node that stands there, and records where that node sends text.
func (t *tracer) inside(node syntax.Node, p place) place {
	switch n := node.(type) {
	case *syntax.Comment:
		p.form, p.text = quoted, nil
	case *syntax.Lit:
		t.computeWith(n.Value, p)
	case *syntax.SglQuoted:
		t.computeWith(n.Value, p)
		p.form, p.isCode = singleQuoted, p.isCode || n.Dollar
	case *syntax.DblQuoted:
		p.form = quoted
	case *syntax.ParamExp:
		t.expand(n, p)
		p.isArithmetic = false
	case *syntax.CmdSubst:
		p.form = unquoted
		p.isArithmetic = false
		p.input = nil
		p.output = p.text
		if p.text != nil && p.text.variable != "" {
			p.text = nil // In n=$(curl URL), n holds the answer and not the URL.
		}
	case *syntax.ProcSubst:
		p.form = unquoted
		p.isArithmetic = false
		p.input = nil
		p.output = p.text
		p.text = nil
	case *syntax.BinaryCmd:
		p.pipe = &sink{}
	case *syntax.Stmt:
		if len(n.Redirs) > 0 {
			// What is redirected into this command does not reach its neighbours.
			shared := p.input
			p.input = &sink{}
			p.input.takes(shared)
		}
	case *syntax.Redirect:
		if n.Hdoc != nil || n.Op == syntax.WordHdoc || n.Op == syntax.RdrIn && isProcess(n.Word) {
			p.text = p.input
		}
	case *syntax.CallExpr:
		t.call(n.Args, p)
	case *syntax.DeclClause:
		p.flags = flagsOf(n)
	case *syntax.Assign:
		if name := nameGivenBy(n); name != "" {
			p.text = t.variable(name)
		}
	case *syntax.WordIter:
		p.text = t.variable(n.Name.Value)
	}
	return p
}

func (t *tracer) computeWith(text string, p place) {
	if p.isArithmetic {
		for _, name := range variableName().FindAllString(text, -1) {
			t.code.takes(t.variable(name))
		}
	}
}

func (t *tracer) expand(n *syntax.ParamExp, p place) {
	index, _ := n.Index.(*syntax.Word)
	switch listsKeys := n.Excl && (n.Names != 0 || textOf(index) == "@" || textOf(index) == "*"); {
	case n.Param == nil || n.Length || listsKeys:
		// None of the variable's text comes out.
	case n.Excl || p.isCode:
		t.code.takes(t.variable(n.Param.Value))
	default:
		p.text.takes(t.variable(n.Param.Value))
	}
}

func isPipe(n *syntax.BinaryCmd) bool { return n.Op == syntax.Pipe || n.Op == syntax.PipeAll }
