package spine

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"sluice/expr"
	"sluice/templates/convert"
	"sluice/templates/yamldoc"
)

// stage is a node of a pipeline. entry is the first of its guards, or the node itself.
type stage struct {
	source, node, entry *node
	entryID             string
	handlers            []string
}

func (r *reader) pipeline() {
	r.variables()
	concurrency, _ := r.Number(r.from, "concurrency")
	convert.Set(r.root, "concurrency", concurrency)
	var order []*stage
	stages := map[string]*stage{}
	for _, source := range r.listNodes("id") {
		id := r.idOf(source.Get("id"))
		s := &stage{source: source, node: r.Annotate(r.action(source))}
		s.entryID = append(r.preconditions(source, id, s.node), id)[0]
		s.entry = r.add(id, s.node)
		if s.entryID != id {
			s.entry = r.nodes.Get(s.entryID)
		}
		stages[id] = s
		order = append(order, s)
	}
	for _, s := range order {
		r.depend(s, stages)
	}
	for _, s := range order {
		s.handleFailure()
	}
}

// variables makes an input of each one, since agent-spine's --param replaces a variable.
func (r *reader) variables() {
	source := r.Map(r.from, "env")
	inputs := convert.Map(r.from)
	env := convert.Map(r.from)
	taken := map[string]bool{}
	for _, field := range source.Entries() {
		name, text := field.Key.Text, r.Text(source, field.Key.Text)
		if taken[strings.ToUpper(name)] || strings.Contains(text, expr.Open) || !convert.IsIdentifier(name) {
			convert.Add(env, name, convert.Text(field.Key, convert.Literal(text)))
			continue
		}
		taken[strings.ToUpper(name)] = true
		convert.Add(inputs, name, convert.Set(convert.Map(field.Key), "default", convert.Text(field.Key, text)))
		convert.Add(env, name, convert.Text(field.Key, convert.Interpolate("inputs."+name)))
	}
	convert.Set(convert.Set(r.root, "inputs", inputs), "env", env)
}

func (r *reader) action(source *node) *node {
	n := convert.Map(source)
	for _, key := range []struct {
		name string
		unit time.Duration
	}{{"timeout_seconds", time.Second}, {"timeout_minutes", time.Minute}} {
		if n.Get("timeout") != nil {
			break
		}
		if at, count := r.Number(source, key.name); at != nil {
			convert.Set(n, "timeout", convert.Duration(at, count, key.unit))
		}
	}
	if kind := source.Get("type"); kind != nil && strings.EqualFold(kind.Text, "approval_gate") {
		r.Scalar(source, "type")
		return r.gate(source, n)
	}
	convert.Set(n, "description", r.Scalar(source, "description"))
	if retries, _ := r.Number(source, "retries"); retries != nil {
		retry := convert.Set(convert.Map(retries), "max", retries)
		if at, seconds := r.Number(source, "retry_delay_seconds"); at != nil {
			convert.Set(retry, "delay", convert.Duration(at, seconds, time.Second))
		}
		convert.Set(n, "retry", retry)
	} else {
		r.LeaveOut(source, "retry_delay_seconds", "the node has no retries")
	}
	key := "action"
	if source.Key(key) == nil && source.Key("type") != nil {
		key = "type"
	}
	switch action, params := cmp.Or(r.Require(source, key), source), r.Map(source, "params"); {
	case action.Text == "muscle:execute_bash" && params.Get("command") != nil:
		convert.Set(n, "run", r.Require(params, "command"))
	case strings.HasPrefix(action.Text, "brain:") && params.Get("prompt") != nil:
		convert.Set(n, "agent", convert.Text(action, "builder"))
		convert.Set(n, "prompt", convert.Text(params, convert.Literal(r.Text(params, "prompt"))))
	default:
		why := fmt.Sprintf("Sluice has no equivalent of %.80s", action.Text)
		r.capability(n, action, convert.Slug(action.Text), why, r.arguments(source, "params"), nil)
	}
	return n
}

func (r *reader) gate(source, n *node) *node {
	question := strings.TrimSpace(r.Text(source, "title") + "\n" + r.Text(source, "description"))
	convert.Set(n, "approval", convert.Text(source, convert.Literal(cmp.Or(question, "Go on past "+r.Text(source, "id")+"?"))))
	if channel := r.Scalar(source, "channel"); channel != nil && slices.Contains(r.project.Channels, channel.Text) {
		convert.Set(n, "channel", channel)
	} else {
		r.LeaveOut(source, "channel", "the project file has no chat channel of that name, so the request goes where all others do")
	}
	return n
}

func (r *reader) depend(s *stage, stages map[string]*stage) {
	var handled []string
	for _, name := range r.Items(s.source, "on_failure_of", yamldoc.Scalar) {
		if id := r.idOf(name); id != "" {
			handled, stages[id].handlers = append(handled, id), append(stages[id].handlers, s.entryID)
		}
	}
	var needs []*node
	for _, name := range r.Items(s.source, "depends_on", yamldoc.Scalar) {
		// A handler follows the node that it handles already, and that node's failure opens no way.
		if id := r.idOf(name); id != "" && !slices.Contains(handled, id) {
			needs = append(needs, convert.Text(name, id))
		}
	}
	convert.Set(s.entry, "needs", convert.OneOrList(needs...))
}

func (s *stage) handleFailure() {
	if len(s.handlers) == 0 {
		return
	}
	outcomes := []string{"failure"}
	if s.node.Get("approval") != nil {
		outcomes = append(outcomes, "rejected")
	}
	t := convert.Set(convert.Map(s.source), "on", convert.Names(s.source, outcomes...))
	convert.Append(s.node, "transitions", convert.Set(t, "to", convert.Names(s.source, s.handlers...)))
}
