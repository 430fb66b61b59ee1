package actions

import (
	"cmp"
	"path"
	"slices"
	"strings"
	"time"

	"sluice/templates/convert"
	"sluice/templates/yamldoc"
)

// convertStep returns the environment that the step leaves to those after it.
func (s scope) convertStep(source *node) *environment {
	c, after := s.chain, s.env
	s.env = s.withEnv(source)
	condition, result := s.Scalar(source, "if"), &step{outcome: "success"}
	holds, outlasts := s.condition(condition)
	defer func() { c.steps[strings.ToLower(s.Text(source, "id"))] = result }()
	if holds.is(false) {
		result.outcome = "skipped"
		s.passOver(source)
		s.Notice(condition, "the step is left out of %s, where its condition never holds", c.name)
		return after
	}
	if why := s.whyNeedless(source); why != "" {
		s.passOver(source)
		s.Notice(source.Get("uses"), "%s is left out: %s", actionOf(source), why)
		return after
	}
	name := c.name
	own := s.stepName(source)
	if source.Get("id") != nil || !c.hasOneStep {
		name += "_" + own
	}
	add := func(name string, n *node, holds value) string {
		if outlasts {
			return c.addOutlasting(name, n, holds)
		}
		return c.add(name, setCondition(n, holds))
	}
	if holds.kind == unknown {
		holds = verdictOf(add(name+"_condition", c.judge(condition), known(true)))
	} else if outlasts && parse(bare(condition.Text)).calls("cancelled") {
		s.Notice(condition,
			"cancelled() holds only if the cancel stopped a step of this job, so this may run after one that came between two steps")
	}
	var n *node
	var exported exports
	if uses := s.Scalar(source, "uses"); uses != nil {
		n = s.use(source, uses)
		for _, variable := range s.env.own() {
			s.Warn(variable.at, "%s is not given to %s, which gets only its inputs and the workflow's plain env", variable.name, actionOf(source))
		}
	} else if script := s.Require(source, "run"); script != nil {
		n, exported = s.script(source, name, func(v value, at *node) value {
			return c.ask(v, at, outlasts || !holds.is(true), func(n *node) string { return add(name+"_value", n, holds) })
		})
	} else {
		return after
	}
	if title := s.Text(source, "name"); title != "" {
		filled, _ := s.fill(title).known.(string)
		convert.Set(n, "description", convert.Text(source.Get("name"), cmp.Or(filled, title)))
	}
	s.limits(source, n)
	result.id, result.isOptional = add(name, n, holds), n.Get("optional") != nil
	if n.Get("run") != nil {
		result.outputs = append([]string{}, exported.outputs...)
	}
	return c.passOn(exported, result.id, after, source)
}

// passOver accounts for a step that gets no node. A key that no step has is still named, since another leg may get one.
func (s scope) passOver(source *node) {
	for _, key := range []string{"name", "uses", "with", "run", "shell", "working-directory", "timeout-minutes", "continue-on-error"} {
		s.Whole(source, key)
	}
}

// ask has a capability work out a value that has no translation. Answers that cannot change are asked for once.
func (c *chain) ask(v value, at *node, isConditional bool, add func(*node) string) value {
	if answer, isAsked := c.asked[v.code]; isAsked && !isConditional {
		return answer
	}
	c.Warn(at, "%.200s cannot be translated; "+
		"write its value in, or define the capability github_value, with the input expression and the output value", v.code)
	answer := compose(text, "string(%s)", outputOf(add(capability(at, "github_value", "expression", v.code)), "value", known("")))
	if !isConditional && !strings.ContainsAny(v.code, "( ") && !strings.HasPrefix(v.code, "env") && !strings.HasPrefix(v.code, "steps") {
		c.asked[v.code] = answer
	}
	return answer
}

// passOn gives later steps what one wrote to $GITHUB_ENV and $GITHUB_PATH.
func (c *chain) passOn(exported exports, id string, env *environment, at *node) *environment {
	for _, name := range exported.variables {
		otherwise := known("")
		if before := env.get(name).summed(); before.expression() != "" {
			otherwise = before
		}
		env = &environment{name: name, value: outputOf(id, name, otherwise), at: at, outer: env}
	}
	for _, name := range exported.paths {
		c.paths = append(c.paths, outputOf(id, name, known("")))
	}
	return env
}

func (s scope) stepName(source *node) string {
	title, _ := s.fill(matrixLookUp().ReplaceAllString(s.Text(source, "name"), "")).known.(string)
	script, _ := split(cmp.Or(source.Get("run"), &node{}).Text)
	firstLine, _, _ := strings.Cut(strings.TrimSpace(script[0]), "\n")
	words := strings.FieldsFunc(convert.Slug(firstLine), func(r rune) bool { return r == '_' || r == '-' })
	if source.Get("uses") != nil {
		words = []string{path.Base(actionOf(source))}
	}
	if title != "" {
		words = strings.Split(convert.Slug(title), "_")
		words = words[:min(len(words), 4)]
	} else {
		words = words[:min(len(words), 2)]
	}
	return cmp.Or(s.Text(source, "id"), strings.ToLower(strings.ReplaceAll(strings.Join(words, "_"), "-", "_")))
}

func (s scope) limits(source, n *node) {
	at := s.Scalar(source, "timeout-minutes")
	if ofJob := s.Scalar(s.job.source, "timeout-minutes"); at == nil && ofJob != nil {
		at = ofJob
		s.Notice(at, "the job's timeout holds for each of its steps, not for their sum")
	}
	if minutes, _ := s.setting(at).asNumber().known.(float64); minutes > 0 {
		convert.Set(n, "timeout", convert.Duration(at, minutes, time.Minute))
	} else if at != nil {
		s.Warn(at, "timeout-minutes is left out: it is not a fixed number, so the step has an hour")
	}
	if goesOn := s.setting(s.Scalar(source, "continue-on-error")).truth(); goesOn.is(true) {
		convert.Set(n, "optional", convert.Plain(source, "true"))
	} else if !goesOn.is(false) {
		s.Warn(source.Key("continue-on-error"), "continue-on-error is left out: only a run can tell it, so a failure counts")
	}
}

func actionOf(source *node) string {
	name, _, _ := strings.Cut(cmp.Or(source.Get("uses"), &node{}).Text, "@")
	return name
}

// isPlainCheckout reports whether a step fetches the run's commit into the workspace, and nothing else.
func isPlainCheckout(source *node) bool {
	return actionOf(source) == "actions/checkout" && !slices.ContainsFunc(source.Get("with").Entries(), func(field yamldoc.Field) bool {
		return !slices.Contains([]string{"fetch-depth", "fetch-tags", "persist-credentials", "show-progress"}, field.Key.Text)
	})
}

func (s scope) whyNeedless(source *node) string {
	switch action := actionOf(source); {
	case isPlainCheckout(source):
		return "the worktree is a checkout already"
	case (action == "actions/cache" || strings.HasPrefix(action, "actions/cache/")) && source.Get("with").Get("fail-on-cache-miss") == nil:
		return "every look is a miss; the workflow's cache key keeps folders between runs"
	default:
		return ""
	}
}

// use leaves an action that has no equivalent, or a reusable workflow, to a capability of its name.
func (s scope) use(source, uses *node) *node {
	if n := s.upload(source); n != nil {
		return n
	}
	name := convert.Slug(strings.TrimPrefix(strings.TrimPrefix(actionOf(source), "./.github/"), "actions/"))
	s.Warn(uses, "Sluice has no equivalent of %.200s; "+
		"define the capability %s in the project file, or remove the node if the machine does not need it", uses.Text, name)
	given, with := s.Map(source, "with"), convert.Map(uses)
	for _, field := range given.Entries() {
		argument := s.Whole(given, field.Key.Text)
		if argument == nil {
			convert.Add(with, field.Key.Text, convert.Text(field.Key, ""))
		} else if written, ok := s.fill(argument.Text).template(); ok && argument.Kind == yamldoc.Scalar {
			convert.Add(with, field.Key.Text, convert.Copy(argument, func(string) string { return written }))
			with.Fields[len(with.Fields)-1].Value.Quoted = argument.Quoted || written != argument.Text
		} else {
			s.Warn(field.Key, "%s is left out: the capability has to get %.200s by itself", field.Key.Text, argument.Text)
		}
	}
	return convert.Set(capability(uses, name), "with", with)
}
