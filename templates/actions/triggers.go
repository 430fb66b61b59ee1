package actions

import (
	"cmp"
	"slices"
	"strings"

	"sluice/lazy"

	"github.com/bmatcuk/doublestar/v4"

	"sluice/templates/convert"
	"sluice/templates/yamldoc"
)

func (r *reader) triggers() {
	source, on := r.Open(r.from, "on"), convert.Map(r.from)
	if source != nil && source.Kind != yamldoc.Map {
		names := r.Items(r.from, "on", yamldoc.Scalar)
		source = convert.Map(source)
		for _, name := range names {
			source.Fields = append(source.Fields, yamldoc.Field{Key: name, Value: &node{}})
		}
	}
	for _, field := range source.Entries() {
		switch event := field.Key.Text; event {
		case "push", "pull_request":
			if filter := r.filter(field.Key, r.Map(source, event)); filter != nil && on.Get(event) == nil {
				convert.Add(on, event, filter)
			}
		case "schedule":
			r.schedules(r.Items(source, event, yamldoc.Map), on)
		case "workflow_dispatch", "workflow_call":
		case "merge_group":
			r.LeaveOut(source, event, "pull_request also starts a run for each entry of the merge queue")
		default:
			r.LeaveOut(source, event, "Sluice has no such trigger; a webhook can stand in for it")
		}
	}
	inputs := convert.Map(r.from)
	for _, event := range []string{"workflow_dispatch", "workflow_call"} {
		declared := r.Map(r.Map(source, event), "inputs")
		for _, field := range declared.Entries() {
			r.declare(inputs, field.Key, r.Map(declared, field.Key.Text), len(on.Fields) > 0)
		}
	}
	// The steps that use a secret name it.
	r.Whole(source.Get("workflow_call"), "secrets")
	r.LeaveOut(source.Get("workflow_call"), "outputs", "write them under outputs, from the nodes that give them")
	convert.Set(convert.Set(r.root, "inputs", inputs), "on", on)
}

func (r *reader) schedules(sources []*node, on *node) {
	for _, source := range sources {
		schedule := convert.Set(convert.Set(convert.Map(source), "cron", r.Require(source, "cron")), "timezone", r.Scalar(source, "timezone"))
		if r.from.Get("concurrency") == nil {
			convert.Set(schedule, "overlap", convert.Plain(source, "allow"))
		}
		convert.Append(on, "schedule", schedule)
	}
}

// tagsAdvice stands in for a translation. The workflow's tests of github.ref are translated for branches, and would be wrong for a tag.
const tagsAdvice = "tags are not imported; list them under on.push.tags, and read the tag as run.tag"

// filter returns a trigger on commits, or nil if it would start runs that GitHub does not.
func (r *reader) filter(event, source *node) *node {
	leaveOut := func(why string) *node {
		r.Cover(source)
		r.Warn(event, "%s is left out: %s", event.Text, why)
		return nil
	}
	hasTags := source.Key("tags") != nil || source.Key("tags-ignore") != nil
	hasBranches := source.Key("branches") != nil || source.Key("branches-ignore") != nil
	if hasTags && !hasBranches {
		return leaveOut("it is for tags, and " + tagsAdvice)
	}
	types := r.Items(source, "types", yamldoc.Scalar)
	if len(types) > 0 && !slices.ContainsFunc(types, func(kind *node) bool { return kind.Text == "synchronize" }) {
		return leaveOut("Sluice starts a run for each new head, and these types do not")
	}
	if len(types) > 0 {
		r.Notice(source.Key("types"), "types is left out: each new head starts a run, and nothing else does")
	}
	filter := convert.Map(event)
	for _, key := range []string{"branches", "paths"} {
		translate := globsOf
		if key == "paths" {
			translate = pathGlobsOf
		}
		for _, list := range []string{key, key + "-ignore"} {
			for _, pattern := range withoutLeadingNegations(r.Items(source, list, yamldoc.Scalar)) {
				globs := translate(pattern.Text)
				if globs == nil {
					return leaveOut("no glob of Sluice's means " + pattern.Text)
				}
				appendGlobs(filter, key, pattern, globs, list != key)
			}
		}
	}
	r.LeaveOut(source, "tags", tagsAdvice)
	r.LeaveOut(source, "tags-ignore", tagsAdvice)
	return filter
}

// appendGlobs adds the globs of one pattern to a filter's list. Those of an ignored pattern are negated.
func appendGlobs(filter *node, key string, pattern *node, globs []string, isIgnored bool) {
	for _, glob := range globs {
		if isIgnored {
			glob = negated(glob)
		}
		convert.Append(filter, key, convert.Text(pattern, glob))
	}
}

// withoutLeadingNegations drops the patterns with ! before the first pattern without. On GitHub they have nothing to take back,
// while in Sluice they would make the list start from everything.
func withoutLeadingNegations(patterns []*node) []*node {
	first := slices.IndexFunc(patterns, func(pattern *node) bool { return !strings.HasPrefix(pattern.Text, "!") })
	return patterns[max(first, 0):]
}

func negated(glob string) string {
	if positive, isNegative := strings.CutPrefix(glob, "!"); isNegative {
		return positive
	}
	return "!" + glob
}

var (
	optionalLetter = lazy.Regexp(`[A-Za-z0-9]\?`)
	starsThenName  = lazy.Regexp(`(^|/)\*\*([^/*]+)$`)
	nameThenStars  = lazy.Regexp(`([^/*])\*\*$`)
	strayStars     = lazy.Regexp(`[^/]\*\*|\*\*[^/]`)
)

// globsOf returns globs that match what one of GitHub's patterns does, or nil. There, ** need not be a whole
// part of the path, and ? and + repeat the character before them.
func globsOf(pattern string) []string {
	// Each ? doubles the globs.
	const mostOptional = 4
	at := optionalLetter().FindStringIndex(pattern)
	if at != nil && strings.Count(pattern, "?") <= mostOptional && !strings.ContainsAny(pattern, `[\`) {
		without := globsOf(pattern[:at[0]] + pattern[at[1]:])
		with := globsOf(pattern[:at[1]-1] + pattern[at[1]:])
		if without == nil || with == nil {
			return nil
		}
		return append(without, with...)
	}
	pattern, leavesOut := strings.CutPrefix(pattern, "!")
	globs := []string{starsThenName().ReplaceAllString(strings.TrimPrefix(pattern, "./"), "$1**/*$2")}
	if nameThenStars().MatchString(globs[0]) {
		globs = []string{strings.TrimSuffix(globs[0], "*"), strings.TrimSuffix(globs[0], "*") + "/**"}
	}
	for i, glob := range globs {
		if glob == "" || glob[0] == '/' || strings.ContainsAny(glob, "?+{}") || strings.Contains(glob, "..") {
			return nil
		}
		if strayStars().MatchString(glob) || !doublestar.ValidatePattern(glob) {
			return nil
		}
		if leavesOut {
			globs[i] = "!" + glob
		}
	}
	return globs
}

// pathGlobsOf is globsOf for a pattern of files. On GitHub a pattern that matches a folder says nothing about the files in it.
func pathGlobsOf(pattern string) []string {
	globs := globsOf(pattern)
	for i, glob := range globs {
		folder, isWholeFolder := strings.CutSuffix(glob, "/**")
		switch {
		case isWholeFolder && strings.HasSuffix(pattern, "/**") && strings.Contains(folder, "*"):
			// In Sluice, src/*/** would also match the file src/main.go.
			globs[i] += "/*$"
		case !strings.HasSuffix(glob, "**"):
			globs[i] += "$"
		}
	}
	return globs
}

// declare converts an input. A trigger gives none on GitHub, where Sluice gives the default.
func (r *reader) declare(inputs, key, source *node, hasTriggers bool) {
	if _, isDeclared := r.inputs[strings.ToLower(key.Text)]; isDeclared {
		r.Cover(source)
		r.Notice(key, "the input %s is declared twice, and the first stands", key.Text)
		return
	}
	input := convert.Map(key)
	read := value{kind: text, code: convert.Member("inputs", key.Text)}
	empty := known("")
	switch kind := r.Text(source, "type"); kind {
	case "boolean":
		read.kind, empty = boolean, known(false)
		convert.Set(input, "type", convert.Plain(key, kind))
	case "number":
		read.kind, empty = number, known(0.0)
		convert.Set(input, "type", convert.Plain(key, kind))
	}
	options := r.Items(source, "options", yamldoc.Scalar)
	if len(options) > 0 {
		convert.Set(input, "choices", convert.List(key, options...))
	}
	nothing := empty.asText().known.(string)
	given, isRequired := r.Scalar(source, "default"), strings.EqualFold(r.Text(source, "required"), "true")
	if given != nil && strings.Contains(given.Text, "${{") {
		given = nil
		r.LeaveOut(source, "default", "a default cannot hold ${{ }}")
	}
	if given == nil && (!isRequired || hasTriggers) {
		given = cmp.Or(append(options, convert.Plain(key, nothing))...)
		if isRequired {
			r.Warn(key, "the input %s is no longer required, since a trigger has to do without it", key.Text)
		}
	}
	if hasTriggers && given.Text != nothing {
		kind := read.kind
		read = choose(isTriggered, empty, read)
		read.kind = kind
	}
	r.inputs[strings.ToLower(key.Text)] = read
	convert.Add(inputs, key.Text, convert.Set(convert.Set(input, "default", given), "description", r.Scalar(source, "description")))
}

func (r *reader) input(name string) value {
	if read, isDeclared := r.inputs[name]; isDeclared {
		return read
	}
	return known(nil)
}
