package actions

import (
	"slices"
	"strconv"
	"strings"

	"sluice/templates/convert"
)

const heads = "refs/heads/"

var (
	branch        = value{kind: text, code: "run.branch"}
	isPullRequest = value{kind: boolean, code: "run.pull_request > 0", isLoose: true}
	// isTriggered is false for a run that a person started.
	isTriggered = value{kind: boolean, code: `run.actor in ["push", "pull_request", "schedule"]`, isLoose: true}
	events      = []string{"push", "pull_request", "schedule", "workflow_dispatch"}
)

// cannotTell reports whether a test asks about a tag or an event. An imported workflow has no trigger for those,
// so the answer would always be no.
func (v value) cannotTell(other value) bool {
	wanted, _ := other.known.(string)
	return v.context == "ref" && !strings.HasPrefix(wanted, heads) || v.context == "event" && !slices.Contains(events, wanted)
}

// read translates a name with the fields that follow it.
func (s scope) read(t *term) value {
	var path []string
	for ; t.form == "."; t = t.operands[0] {
		key := s.evaluate(t.operands[1]).asText()
		if key.kind != constant {
			return value{}
		}
		path = slices.Insert(path, 0, strings.ToLower(key.known.(string)))
	}
	if t.form != "name" {
		return within(s.evaluate(t), path)
	}
	if len(path) == 0 {
		return value{}
	}
	switch name := strings.Join(path, "."); {
	case t.name == "github":
		return s.github(name)
	case t.name == "matrix" && s.isFannedOut:
		return value{kind: text, code: convert.Member("item", name)}
	case t.name == "matrix" && s.matrix != nil:
		return within(known(s.matrix), path)
	case t.name == "inputs":
		return s.input(name)
	case t.name == "env":
		return s.env.get(name)
	case t.name == "secrets" && convert.IsIdentifier(name):
		return value{kind: secret, code: strings.ToUpper(name)}
	case t.name == "runner" && name == "temp":
		return value{kind: variable, code: "RUNNER_TEMP"}
	case t.name == "runner" && name == "os" && s.chain != nil && s.chain.system != "":
		return known(s.chain.system)
	case t.name == "job" && name == "status":
		return choose(s.status["success"], known("success"), choose(s.status["cancelled"], known("cancelled"), known("failure")))
	case t.name == "steps" && s.chain != nil:
		return s.chain.steps[path[0]].read(path[1:])
	case t.name == "needs" && s.job != nil:
		return s.job.readNeeded(path)
	default:
		return value{}
	}
}

// within follows a path into a constant. What is not there is null.
func within(v value, path []string) value {
	for _, key := range path {
		if v.kind != constant || key == "*" {
			return value{}
		}
		container := v.known
		v = known(nil)
		if items, isList := container.([]any); isList {
			if i, err := strconv.Atoi(key); err == nil && i >= 0 && i < len(items) {
				v = known(items[i])
			}
		}
		fields, _ := container.(map[string]any)
		for name, field := range fields {
			if strings.EqualFold(name, key) {
				v = known(field)
			}
		}
	}
	return v
}

func (s scope) github(name string) value {
	if input, isInput := strings.CutPrefix(name, "event.inputs."); isInput {
		return s.input(input).asText()
	}
	switch name {
	case "sha":
		return value{kind: text, code: "run.commit", isLower: true}
	case "ref":
		mergeRef := value{kind: text, code: `"refs/" + run.branch + "/merge"`}
		branchRef := value{kind: text, code: `"refs/heads/" + run.branch`}
		ref := choose(isPullRequest, mergeRef, branchRef)
		ref.context = "ref"
		return ref
	case "ref_name":
		return choose(isPullRequest, value{kind: text, code: `string(run.pull_request) + "/merge"`}, branch)
	case "event_name":
		event := choose(isTriggered, value{kind: text, code: "run.actor"}, known("workflow_dispatch"))
		event.context, event.isLower = "event", true
		return event
	case "event.repository.default_branch":
		return value{kind: text, code: "run.tracked_branch"}
	case "event.number", "event.pull_request.number":
		return choose(isPullRequest, value{kind: text, code: "string(run.pull_request)"}, known(""))
	case "event.pull_request.head.repo.fork":
		return value{kind: boolean, code: "run.fork"}
	case "run_id":
		return value{kind: text, code: "run.id"}
	case "workflow":
		if title := s.from.Get("name"); title != nil {
			return known(title.Text)
		}
	case "job":
		if s.job != nil {
			return known(s.job.key.Text)
		}
	case "workspace":
		return value{kind: variable, code: "GITHUB_WORKSPACE"}
	case "token":
		return value{kind: secret, code: "GITHUB_TOKEN"}
	}
	return value{}
}

// step is what later steps can read of one.
type step struct {
	// id is that of its node, and "" for a step that has none. Such a step always ends as outcome says.
	id, outcome string
	isOptional  bool
	// outputs is nil for a capability, whose outputs are the project's to declare.
	outputs []string
}

func (st *step) read(path []string) value {
	if st == nil || len(path) == 0 {
		return value{}
	}
	status := value{kind: text, code: convert.Member("nodes", st.id) + ".status"}
	switch isOutput := path[0] == "outputs" && len(path) == 2; {
	case isOutput && st.id == "" && (st.outcome == "skipped" || path[1] == "cache-hit"):
		return known("")
	case isOutput && st.id != "" && st.outputs == nil:
		return compose(text, "string(%s)", outputOf(st.id, path[1], known("")))
	case isOutput:
		if i := slices.IndexFunc(st.outputs, func(name string) bool { return strings.EqualFold(name, path[1]) }); i >= 0 {
			return outputOf(st.id, st.outputs[i], known(""))
		}
	case len(path) > 1 || path[0] != "outcome" && path[0] != "conclusion":
	case st.id == "":
		return known(st.outcome)
	default:
		failed := known("failure")
		if st.isOptional && path[0] == "conclusion" {
			failed = known("success")
		}
		outcome := compose(text, `%s == "succeeded" ? "success" : %s == "failed" ? %s : "skipped"`, status, status, failed)
		outcome.isLower = true
		return outcome
	}
	return value{}
}

func outputOf(id, name string, otherwise value) value {
	return compose(text, "%s ?? %s", value{kind: text, code: convert.Member(convert.Member("nodes", id)+".outputs", name)}, otherwise)
}

func statuses(ids []string) value { return value{kind: list, code: convert.Statuses(ids)} }

// anyIs tests whether one of some nodes has one of some statuses.
func anyIs(ids []string, wanted ...string) value {
	if len(ids) == 0 {
		return known(false)
	}
	if len(wanted) == 1 {
		return compose(boolean, "%s in %s", known(wanted[0]), statuses(ids))
	}
	found := compose(boolean, `any(%s, # in ["`+strings.Join(wanted, `", "`)+`"])`, statuses(ids))
	found.isLoose = false
	return found
}

func (j *job) readNeeded(path []string) value {
	var results []value
	for _, needed := range j.needs {
		unlessFailed := choose(anyIs(needed.ends, "not_reached"), known("skipped"), known("success"))
		result := choose(anyIs(needed.work, "failed", "rejected", "cancelled"), known("failure"), unlessFailed)
		result.isLower = true
		results = append(results, result)
		switch {
		case !strings.EqualFold(needed.key.Text, path[0]):
		case len(path) == 2 && path[1] == "result":
			return result
		case len(path) == 3 && path[1] == "outputs":
			needed.read[path[2]] = true
			return needed.outputs[path[2]]
		}
	}
	if len(results) > 0 && slices.Equal(path, []string{"*", "result"}) {
		return compose(list, "["+strings.Repeat("%s, ", len(results)-1)+"%s]", results...)
	}
	return value{}
}
