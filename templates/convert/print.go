package convert

import (
	"slices"
	"strconv"
	"strings"
	"unicode"

	"sluice/templates/yamldoc"
)

const lineWidth = 110

// nodeKeys is the order in which people write a node: when it runs, what it does, and where it leads.
var nodeKeys = []string{
	"description", "needs", "always", "if", "for_each", "agent", "prompt", "approval", "capability", "with", "wait", "shell", "env", "secrets",
	"run", "check", "outputs", "artifacts", "channel", "preconditions", "retry", "timeout", "optional", "transitions",
}

// shortMaps are the keys whose map goes on one line if it fits.
var shortMaps = []string{"budget", "retry", "outputs", "with", "env", "push", "pull_request"}

type printer struct {
	strings.Builder
	comments map[*Node][]string
}

// Text returns the workflow as YAML.
func (r *Result) Text() string {
	p := &printer{comments: r.comments}
	p.comment(r.Root, "")
	if p.Len() > 0 {
		p.WriteString("\n")
	}
	for i, field := range r.Root.Fields {
		if field.Key.Text != "nodes" {
			p.field(field, "")
			continue
		}
		if i > 0 {
			p.WriteString("\n")
		}
		p.WriteString("nodes:\n")
		for i, node := range field.Value.Fields {
			if i > 0 {
				p.WriteString("\n")
			}
			p.comment(node.Value, "  ")
			p.WriteString("  " + scalar(node.Key, false) + ":\n")
			for _, field := range slices.SortedStableFunc(slices.Values(node.Value.Fields), byNodeKey) {
				p.field(field, "    ")
			}
		}
	}
	return p.String()
}

func byNodeKey(a, b yamldoc.Field) int {
	return slices.Index(nodeKeys, a.Key.Text) - slices.Index(nodeKeys, b.Key.Text)
}

func (p *printer) comment(n *Node, margin string) {
	for _, comment := range p.comments[n] {
		line := margin + "#"
		for _, word := range strings.FieldsFunc(comment, func(r rune) bool { return r == ' ' || !unicode.IsPrint(r) }) {
			if len(line)+len(word) >= lineWidth && line != margin+"#" {
				p.WriteString(line + "\n")
				line = margin + "#"
			}
			line += " " + word
		}
		p.WriteString(line + "\n")
	}
}

func (p *printer) field(field yamldoc.Field, margin string) {
	value, lead := field.Value, margin+scalar(field.Key, false)+":"
	p.comment(value, margin)
	switch short := flow(value); {
	case value.Kind == yamldoc.Scalar && fitsBlock(value.Text):
		p.block(lead, value.Text, margin+"  ")
	case value.Kind <= yamldoc.Scalar:
		p.WriteString(lead + " " + scalar(value, false) + "\n")
	case len(value.Items)+len(value.Fields) == 0, len(lead)+len(short) < lineWidth && isShort(field):
		p.WriteString(lead + " " + short + "\n")
	default:
		p.WriteString(lead + "\n")
		for _, inner := range value.Fields {
			p.field(inner, margin+"  ")
		}
		for _, item := range value.Items {
			p.item(item, margin+"  ")
		}
	}
}

func (p *printer) item(item *Node, margin string) {
	if item.Kind <= yamldoc.Scalar {
		p.WriteString(margin + "- " + scalar(item, false) + "\n")
		return
	}
	if short := flow(item); len(item.Fields) == 0 || len(margin)+len(short) < lineWidth {
		p.WriteString(margin + "- " + short + "\n")
		return
	}
	inner := &printer{}
	for _, field := range item.Fields {
		inner.field(field, margin+"  ")
	}
	p.WriteString(margin + "- " + strings.TrimLeft(inner.String(), " "))
}

// isShort reports whether a collection holds only single values that read well side by side.
func isShort(field yamldoc.Field) bool {
	parts := slices.Clone(field.Value.Items)
	for _, inner := range field.Value.Fields {
		parts = append(parts, inner.Value)
	}
	if field.Value.Kind == yamldoc.Map && !slices.Contains(shortMaps, field.Key.Text) {
		return false
	}
	return !slices.ContainsFunc(parts, func(part *Node) bool { return part.Kind == yamldoc.Map || strings.ContainsAny(part.Text, " \n") })
}

// fitsBlock reports whether a | block holds text exactly.
func fitsBlock(text string) bool {
	lines := strings.TrimSuffix(text, "\n")
	return strings.Contains(lines, "\n") && lines == strings.TrimSpace(lines) && !strings.Contains(lines, "\n\t") &&
		!strings.ContainsFunc(lines, func(r rune) bool { return !unicode.IsPrint(r) && r != '\n' && r != '\t' })
}

func (p *printer) block(lead, text, margin string) {
	lines, endsLine := strings.CutSuffix(text, "\n")
	p.WriteString(lead + " |")
	if !endsLine {
		p.WriteString("-")
	}
	for line := range strings.SplitSeq(lines, "\n") {
		p.WriteString("\n")
		if line != "" {
			p.WriteString(margin + line)
		}
	}
	p.WriteString("\n")
}

func flow(n *Node) string {
	var parts []string
	for _, item := range n.Items {
		parts = append(parts, flow(item))
	}
	for _, field := range n.Fields {
		parts = append(parts, scalar(field.Key, true)+": "+flow(field.Value))
	}
	switch n.Kind {
	case yamldoc.List:
		return "[" + strings.Join(parts, ", ") + "]"
	case yamldoc.Map:
		return "{" + strings.Join(parts, ", ") + "}"
	case yamldoc.Null, yamldoc.Scalar:
	}
	return scalar(n, true)
}

func scalar(n *Node, inFlow bool) string {
	switch text := n.Text; {
	case n.Kind == yamldoc.Null:
		return "null"
	case strings.ContainsFunc(text, func(r rune) bool { return !unicode.IsPrint(r) }):
		return strconv.Quote(text)
	case !n.Quoted && text != "" && yamldoc.LooksTyped(text) && !strings.Contains(text, ":"):
		return text
	case yamldoc.CanBePlain(text, inFlow) && (!n.Quoted || !yamldoc.LooksTyped(text)):
		return text
	case strings.ContainsAny(text, `"\`):
		return "'" + strings.ReplaceAll(text, "'", "''") + "'"
	default:
		return `"` + text + `"`
	}
}
