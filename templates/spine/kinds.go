package spine

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"sluice/templates/convert"
)

// roles holds the kinds that an agent does. Those that only look get a role that cannot write.
var roles = map[string]string{"agent": "builder", "router": "steward", "hydrate": "steward"}

const (
	// An agent is told what this many agents before it have found, out of that many nodes.
	mostFindings, farthestLook = 8, 100
	// summary is the output in which an agent that has to give fields says the rest.
	summary = "summary"
)

// vertex writes what a node does.
func (r *reader) vertex(v *vertex) {
	n, description := convert.Map(v.source), r.Scalar(v.source, "description")
	text := cmp.Or(description, &node{}).Text
	switch {
	case v.isAgent():
		r.agent(v, n, cmp.Or(text, "Do the step named "+v.id+"."))
	case v.kind == "approval_gate":
		convert.Set(n, "approval", convert.Text(v.source, convert.Literal(cmp.Or(text, "Go on past "+v.id+"?"))))
	default:
		r.work(v, convert.Set(n, "description", description))
	}
	r.limits(v, n)
	r.LeaveOut(v.source, "escalation_model", "a model belongs to a role in the project file, and a retry keeps it")
	v.node = r.Annotate(n)
	v.guards = r.preconditions(v.source, v.id, n)
	v.entryID = append(v.guards, v.id)[0]
	v.entry = r.add(v.id, n)
	if v.entryID != v.id {
		v.entry = r.nodes.Get(v.entryID)
	}
}

func (r *reader) work(v *vertex, n *node) {
	kind := v.source.Get("kind")
	var outputs []string
	for _, answer := range v.answers {
		outputs = append(outputs, fmt.Sprintf("%s (%s)", answer.field, answer.kind()))
	}
	switch {
	case v.kind == "speculative_fork":
		r.Warn(kind, "speculative_fork is a plain fork: every branch runs to its end, and in the same workspace")
	case v.isJunction():
	case v.hasCommand() && v.kind == "muscle_exec":
		convert.Set(n, "run", r.Scalar(v.source, "command"))
	case v.hasCommand():
		convert.Set(convert.Set(n, "shell", convert.Text(kind, "sh")), "check", r.Scalar(v.source, "command"))
	case v.kind == "verify" || v.kind == "checkpoint":
		r.Scalar(v.source, "command")
		r.capability(n, kind, v.id, v.id+" is a check with no command", nil, outputs)
	default:
		why := fmt.Sprintf("Sluice has no equivalent of the kind %.80s", v.kind)
		r.capability(n, kind, v.id, why, r.arguments(v.source, v.kind+"_config"), outputs)
	}
}

// agent writes an agent node. Its prompt carries what agent-spine keeps in its state: the task, and what earlier agents found.
func (r *reader) agent(v *vertex, n *node, instruction string) {
	task := convert.Set(convert.Map(r.from), "default", convert.Text(r.from, ""))
	convert.Set(task, "description", convert.Text(r.from, "What the agents are to work on"))
	convert.Set(r.root, "inputs", convert.Set(convert.Map(r.from), "task", task))
	var finders []*vertex
	looked := 0
	for before := range v.ancestors(func(*vertex) bool { return true }) {
		looked++
		if looked > farthestLook || len(finders) == mostFindings {
			break
		}
		if before.isAgent() {
			finders = append(finders, before)
		}
	}
	lines := []string{convert.Literal(strings.TrimSpace(instruction)), "", "Task: " + convert.Interpolate("inputs.task")}
	for _, before := range slices.SortedFunc(slices.Values(finders), byRank) {
		lines = append(lines, "From "+before.id+": "+convert.Interpolate(before.finding()))
	}
	convert.Set(n, "agent", convert.Text(v.source.Get("kind"), roles[v.kind]))
	convert.Set(n, "prompt", convert.Text(v.source, strings.Join(lines, "\n")+"\n"))
	if len(v.answers) > 0 {
		outputs := convert.Map(v.source)
		convert.Set(outputs, summary, convert.Plain(v.source, "string"))
		for _, answer := range v.answers {
			convert.Set(outputs, answer.field, v.typeOf(answer))
		}
		convert.Set(n, "outputs", outputs)
	}
}

// typeOf offers an agent the values that the edges name, where any other would lead nowhere.
func (v *vertex) typeOf(answer *comparison) *node {
	var choices []string
	for _, e := range v.out {
		if e.test == nil || e.test.field != answer.field || e.test.operator != "==" || e.test.kind() != "string" {
			return convert.Plain(v.source, answer.kind())
		}
		choices = append(choices, e.test.value.(string))
	}
	if names := convert.Names(v.source, choices...); len(names.Each()) > 1 {
		return names
	}
	return convert.Plain(v.source, answer.kind())
}

func (v *vertex) finding() string {
	field := "text"
	if len(v.answers) > 0 {
		field = summary
	}
	return convert.Member("nodes", v.id) + ".outputs." + field + ` ?? "nothing"`
}

func (r *reader) limits(v *vertex, n *node) {
	if v.isJunction() || v.kind == "approval_gate" {
		for _, key := range []string{"retry_policy", "timeout_secs", "timeout_s"} {
			r.LeaveOut(v.source, key, "it does nothing on this kind of node")
		}
		return
	}
	for _, key := range []string{"timeout_secs", "timeout_s"} {
		if n.Get("timeout") != nil {
			break
		}
		if at, seconds := r.Number(v.source, key); at != nil {
			convert.Set(n, "timeout", convert.Duration(at, seconds, time.Second))
		}
	}
	if v.kind == "verify" {
		r.LeaveOut(v.source, "retry_policy", "agent-spine never retries a verify node")
	} else if policy := r.Map(v.source, "retry_policy"); policy != nil && r.Require(policy, "max_attempts") != nil {
		// Whatever its name says, agent-spine makes this many attempts after the first.
		retries, _ := r.Number(policy, "max_attempts")
		retry := convert.Set(convert.Map(policy), "max", retries)
		if at, milliseconds := r.Number(policy, "backoff_ms"); at != nil {
			convert.Set(convert.Set(retry, "delay", convert.Duration(at, milliseconds, time.Millisecond)), "backoff", convert.Plain(at, "2"))
		}
		convert.Set(n, "retry", retry)
	}
}
