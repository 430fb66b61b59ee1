package actions

import (
	"cmp"
	"slices"
	"strings"

	"sluice/templates/convert"
	"sluice/templates/yamldoc"
)

type job struct {
	key, source *node
	needs       []*job
	// ends holds the nodes that have all opened the way once it has succeeded, and work those whose failure is its.
	ends, work []string
	// passage holds the nodes that a job after it needs. If it outlasts failures, that is more than its ends.
	passage []string
	// allWork is its work, with that of all the jobs before it.
	allWork []string
	outputs map[string]value
	// read holds the outputs that a later job reads.
	read map[string]bool
}

// sortJobs returns the jobs as the file lists them, but each after those that it needs.
func (r *reader) sortJobs() (order []*job) {
	source := r.Map(r.from, "jobs")
	needs := 0
	for _, field := range source.Fields {
		needs += len(field.Value.Get("needs").Each())
	}
	if at := r.from.Key("jobs"); r.exceeds(at, len(source.Fields), mostJobs, "jobs") || r.exceeds(at, needs, mostNeeds, "needs") {
		return nil
	}
	jobs := map[string]*job{}
	for _, field := range source.Fields {
		definition := cmp.Or(r.Map(source, field.Key.Text), convert.Map(field.Key))
		jobs[strings.ToLower(field.Key.Text)] = &job{key: field.Key, read: map[string]bool{}, source: definition}
	}
	isDone := map[*job]bool{}
	var visit func(j *job)
	visit = func(j *job) {
		if _, isSeen := isDone[j]; isSeen {
			return
		}
		isDone[j] = false
		for _, name := range r.Items(j.source, "needs", yamldoc.Scalar) {
			needed := jobs[strings.ToLower(name.Text)]
			if needed == nil {
				r.Refuse(name, "unknown job %.80q", name.Text)
				continue
			}
			if done, isSeen := isDone[needed]; isSeen && !done {
				r.Refuse(name, "the jobs %s and %s need each other", j.key.Text, name.Text)
				continue
			}
			visit(needed)
			if !slices.Contains(j.needs, needed) {
				j.needs = append(j.needs, needed)
			}
		}
		isDone[j], order = true, append(order, j)
	}
	for _, field := range source.Fields {
		visit(jobs[strings.ToLower(field.Key.Text)])
	}
	return order
}

func (s scope) convertJob() {
	j := s.job
	s.Remark("--- " + cmp.Or(s.Text(j.source, "name"), j.key.Text) + " ---")
	s.leaveOutSettings(j.source)
	var passage []string
	for _, needed := range j.needs {
		passage, j.allWork = union(passage, needed.passage), union(j.allWork, needed.allWork)
	}
	s.status = map[string]value{
		"success": not(either(anyIs(j.allWork, "failed", "rejected", "cancelled"), anyIs(passage, "not_reached"))),
		"failure": anyIs(j.allWork, "failed"), "cancelled": known(false),
	}
	condition := s.Scalar(j.source, "if")
	holds, outlasts := s.condition(condition)
	if outlasts {
		// GitHub passes a failure on through such a job, to those that need it.
		j.passage, passage = passage, nil
		s.Notice(condition, "the job can run after a failure, but not after a cancel")
	}
	legs, items, isKnown := s.legs()
	if s.expanded += len(legs) * sizeOf(j.source.Get("steps")); s.exceeds(j.key, s.expanded, mostBytes, "bytes of steps in all the legs") ||
		s.exceeds(j.key, len(j.source.Get("steps").Each()), mostSteps, "steps") {
		return
	}
	for _, l := range legs {
		c := &chain{reader: s.reader, name: j.nameOf(l), items: items, steps: map[string]*step{}, asked: map[string]value{}}
		s.chain = c
		s.matrix = l.values
		s.isFannedOut = items != nil
		s.takeTurn(passage, outlasts)
		if holds.kind == unknown {
			c.addDecision(c.name+"_if", condition, verdictOf(c.add(c.name+"_condition", c.judge(condition))))
		} else if !holds.is(true) {
			c.addDecision(c.name+"_if", condition, holds)
		}
		s.convertLeg(isKnown, len(legs) > 1)
		c.start(j.key)
		s.turn = union(s.turn, c.settled())
		j.ends = union(j.ends, c.next)
		j.work = union(j.work, c.work)
		if s.isFull() {
			return
		}
	}
	j.passage, j.allWork = union(j.passage, j.ends), union(j.allWork, j.work)
}

// nameOf has no hyphen, which would take brackets in every expression.
func (j *job) nameOf(l leg) string {
	name := j.key.Text
	for _, word := range l.label {
		name += "_" + strings.TrimSuffix(word, "-latest")
	}
	return strings.ReplaceAll(convert.Slug(name), "-", "_")
}

// ownSteps returns the steps that do more than the worktree has done already.
func (j *job) ownSteps() []*node {
	return slices.DeleteFunc(slices.Clone(j.source.Get("steps").Each()), isPlainCheckout)
}

// nameUnread tells of the outputs that no job reads. The others are read from their steps.
func (r *reader) nameUnread(j *job) {
	for _, field := range j.source.Get("outputs").Entries() {
		if !j.read[strings.ToLower(field.Key.Text)] {
			r.Notice(field.Key, "the output %s is left out: no job reads it", field.Key.Text)
		}
	}
}

// union returns a new list that has each id of two once.
func union(a, b []string) (all []string) {
	seen := map[string]bool{}
	for _, id := range slices.Concat(a, b) {
		if !seen[id] {
			seen[id], all = true, append(all, id)
		}
	}
	return all
}

// legs returns the combinations to write out, or one with the items of a for_each. isKnown is false if only a run can tell.
func (s scope) legs() (legs []leg, items *node, isKnown bool) {
	strategy, one := s.Map(s.job.source, "strategy"), []leg{{values: map[string]any{}}}
	// Legs take turns, which keeps within any max-parallel.
	s.Scalar(strategy, "max-parallel")
	failFast, matrix := s.Text(strategy, "fail-fast"), s.Whole(strategy, "matrix")
	switch {
	case matrix == nil:
		return one, nil, true
	case matrix.Kind != yamldoc.Map || mentions(matrix, hasExpression):
		return []leg{{}}, nil, false
	case failFast != "false":
		s.Notice(strategy.Key("matrix"), "every leg runs, also after one has failed")
	}
	legs = s.expand(matrix)
	if items = s.asItems(legs); items != nil {
		return one, items, true
	}
	return legs, nil, true
}

// takeTurn starts a chain after the one before it, however that ends, unless it has to wait for its success anyway.
func (s scope) takeTurn(needs []string, outlasts bool) {
	c, last := s.chain, s.last
	s.last = s.job
	c.next = needs
	if last == nil || !outlasts && slices.Contains(s.job.needs, last) {
		return
	}
	id, turn := s.names.Name(c.name+"_turn"), convert.DoNothing(convert.Map(s.job.key))
	convert.Set(convert.Set(turn, "needs", convert.Names(turn, s.turn...)), "always", convert.Plain(turn, "true"))
	s.place(id, turn)
	s.turn, c.next = []string{id}, append([]string{id}, needs...)
}

func (s scope) convertLeg(isKnown, hasSiblings bool) {
	source, c := s.job.source, s.chain
	if environment := s.Whole(source, "environment"); environment != nil {
		name := cmp.Or(environment.Get("name"), environment).Text
		if written, isKnown := s.fill(name).known.(string); isKnown {
			name = written
		}
		s.Warn(environment,
			"an environment's reviewers and rules are not in the file, so a person is asked; its url, secrets and variables are left out")
		question := convert.Text(environment, convert.Literal("Run "+c.name+" in the environment "+name+"?"))
		c.addGate(c.name+"_environment", convert.Set(convert.Map(environment), "approval", question))
	}
	if !isKnown {
		s.Cover(source)
		s.Warn(source.Key("strategy"), "the matrix is known only in a run, so the job and its steps are left to the capability %s; "+
			"define it in the project file", convert.Slug(c.name))
		c.add(c.name, capability(s.job.key, convert.Slug(c.name)))
		return
	}
	if !s.setting(s.Scalar(source, "continue-on-error")).truth().is(false) {
		s.Warn(source.Key("continue-on-error"),
			"continue-on-error is left out: a failure of the job fails the run; mark its nodes optional if it should not")
	}
	if uses := s.Scalar(source, "uses"); uses != nil {
		s.LeaveOut(source, "secrets", "a capability names its own")
		c.add(c.name, s.use(source, uses))
		return
	}
	s.machine()
	// These count as read even where no step has a use for them.
	s.runSetting(nil, "shell")
	s.runSetting(nil, "working-directory")
	s.Scalar(source, "timeout-minutes")
	s.env, c.hasOneStep = s.withEnv(source), len(s.job.ownSteps()) == 1
	steps := s.Items(source, "steps", yamldoc.Map)
	if len(steps) == 0 {
		s.Refuse(s.job.key, "the job %s has no steps", s.job.key.Text)
	}
	for i := 0; i < len(steps) && !s.isFull(); i++ {
		s.status = c.status()
		s.env = s.convertStep(steps[i])
	}
	s.job.outputs = map[string]value{}
	outputs := s.Map(source, "outputs")
	for _, field := range outputs.Entries() {
		// Of a matrix, GitHub keeps the outputs of whichever leg ends last. Those stay unknown.
		if output := s.fill(s.Text(outputs, field.Key.Text)).summed(); !hasSiblings && output.expression() != "" {
			s.job.outputs[strings.ToLower(field.Key.Text)] = output
		}
	}
}

// machine stops a job that needs what the machine which runs Sluice may not be, or have.
func (s scope) machine() {
	source, c := s.job.source, s.chain
	gate := func(at *node, name, lacks string) {
		s.Warn(at, "the job %s; define the capability %s to provide that or to check for it, or remove the job", lacks, name)
		c.addGate(c.name+"_"+name, capability(at, name))
	}
	runsOn := s.Whole(source, "runs-on")
	labelled := func(words ...string) bool {
		return mentions(runsOn, func(text string) bool {
			label, _ := s.fill(text).known.(string)
			return slices.ContainsFunc(words, func(word string) bool { return strings.Contains(strings.ToLower(label), word) })
		})
	}
	switch {
	case labelled("windows"):
		c.system = "Windows"
		gate(runsOn, "windows_machine", "runs on Windows")
	case labelled("macos"):
		c.system = "macOS"
		gate(runsOn, "macos_machine", "runs on macOS")
	case labelled("ubuntu", "linux"):
		c.system = "Linux"
		s.Notice(runsOn, "runs-on is left out: the steps run on Sluice's machine, with the tools that it has")
	case runsOn != nil:
		gate(runsOn, "own_runner", "asks for a runner whose system cannot be told")
	}
	if s.Whole(source, "container") != nil {
		gate(source.Key("container"), "job_container", "runs in a container, whose settings are left out")
	}
	for _, service := range s.Whole(source, "services").Entries() {
		gate(service.Key, convert.Slug("service_"+service.Key.Text), "needs a service, whose settings are left out")
	}
}
