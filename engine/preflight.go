package engine

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"sluice/engine/git"
	"sluice/engine/sandbox"
	"sluice/engine/store"
	"sluice/expr"
	"sluice/templates"
)

// preflight refuses a run that lacks a runtime, a secret, a forge or a branch, before anything starts.
func (e *Engine) preflight(ctx context.Context, plan *Plan) error {
	origin, settings := &plan.origin, plan.version.Entry.Project
	problems := append(plan.lackingCapabilities(), e.lackingLabels(plan)...)
	roles := map[string]*templates.Role{}
	named := map[string]bool{}
	targets := plan.targets(templates.KindMerge, templates.KindPullRequest)
	for n := range plan.version.Nodes() {
		// What another machine has installed cannot be told from here.
		if n.IsAgent() && (!e.roams(plan) || e.host.Member.TakesWork && e.hasLabels(store.RequirementsOf(n.RunsOn...))) {
			roles[n.Agent] = n.Role
		}
		for _, name := range n.Secrets {
			if !origin.Withholds(settings, name) {
				named[name] = true
			}
		}
	}
	// A tick's note is Sluice's own, and a thousand ticks can be due at once.
	hasNote := origin.Meta != "" && !strings.HasPrefix(origin.Key, scheduleKeys)
	if len(problems)+len(roles)+len(named)+len(targets)+len(origin.Inputs) == 0 && !hasNote {
		return nil
	}
	values, err := e.secretValues(ctx, origin.Project)
	if err != nil {
		return err
	}
	for _, name := range secretsIn(expr.Text(origin.Inputs)+origin.Meta, values) {
		problems = append(problems, fmt.Sprintf("an input or the note holds the secret %s, and would be stored as it is; name it under secrets in the node", name))
	}
	for _, name := range slices.Sorted(maps.Keys(named)) {
		if values[name] == "" && e.isSealedElsewhere(ctx, origin.Project, name) {
			problems = append(problems, fmt.Sprintf("the secret %s has no value that can be used: %s", name, otherKey))
		} else if values[name] == "" {
			problems = append(problems, fmt.Sprintf("the secret %s has no value that can be used; sluice secrets set %[1]s stores one", name))
		} else if problem := plan.checkSecret(ctx, name); problem != "" {
			problems = append(problems, problem)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(roles)) {
		if problem := e.probe(ctx, name, roles[name], settings, values).Problem; problem != "" {
			problems = append(problems, "role "+name+": "+problem)
		}
	}
	problems = append(problems, plan.checkTargets(ctx, values)...)
	if len(targets) > 0 {
		if err := git.CheckVersion(ctx); err != nil {
			problems = append(problems, err.Error())
		}
	}
	if problems != nil {
		return refuse("%s cannot run: %s", origin.Workflow, strings.Join(problems, "\n"))
	}
	return nil
}

// secretsIn names the secrets whose values are in a text, as they are or as JSON writes them.
func secretsIn(text string, secrets map[string]string) (names []string) {
	for _, name := range slices.Sorted(maps.Keys(secrets)) {
		quoted := expr.Text([]any{secrets[name]})
		if strings.Contains(text, secrets[name]) || strings.Contains(text, quoted[2:len(quoted)-2]) {
			names = append(names, name)
		}
	}
	return names
}

// checkSecret says why the code that the run would meet may not have a secret, or returns "".
func (plan *Plan) checkSecret(ctx context.Context, name string) string {
	origin, terms := &plan.origin, plan.version.Entry.Project.Secrets[name]
	lacks := func(branch string) bool { return !terms.Covers(branch) }
	const refusal = "the secret %s is only for code that is on %s%s; list other branches in the project file, under secrets: {%[1]s: {branches: [...]}}"
	targets := plan.foreignTargets()
	switch target := slices.IndexFunc(targets, lacks); {
	case origin.PullRequest != nil: // What it may not have is withheld from the step.
		return ""
	case origin.Draft:
		return "a draft or an inline workflow gets no secrets, and this one names " + name
	case plan.isForeign(ctx) && lacks(origin.Branch):
		return fmt.Sprintf(refusal, name, origin.TrackedBranch, "")
	case target >= 0:
		return fmt.Sprintf(refusal, name, origin.TrackedBranch, ", and a merge would run the code of "+targets[target])
	default:
		return ""
	}
}

// isForeign reports whether the run's code has commits that the tracked branch lacks.
func (plan *Plan) isForeign(ctx context.Context) bool {
	origin, repo := &plan.origin, plan.project.repo
	if origin.Commit == "" || origin.Workspace.Kind == templates.NoWorkspace && !plan.uses(templates.Worktree) && !plan.uses(templates.InPlace) {
		return plan.uncommitted
	}
	if tip := plan.project.tip; tip != nil {
		return plan.uncommitted || !repo.Contains(ctx, tip.commit, origin.Commit)
	}
	return !repo.Contains(ctx, repo.BranchRef(origin.TrackedBranch), origin.Commit) && !repo.Contains(ctx, git.Tracking("origin", origin.TrackedBranch), origin.Commit)
}

// CheckDraft refuses a draft that reaches beyond the sandbox to all but an admin.
func (plan *Plan) CheckDraft(byAdmin bool) error {
	if !plan.origin.Draft || byAdmin {
		return nil
	}
	if why := plan.checkConfined(); why != nil {
		return Forbidden("only an admin may try this draft: " + why.Error())
	}
	return nil
}

// checkConfined says why some step of the run would reach more than a sandbox does by default, or returns nil.
func (plan *Plan) checkConfined() error {
	if err := sandbox.Check(false); err != nil {
		return err
	}
	if plan.uses(templates.InPlace) {
		return errors.New("it works in the project's checkout")
	}
	for n := range plan.version.Nodes() {
		if own := n.Sandbox; own != nil && (own.Off || slices.ContainsFunc(slices.Concat(own.Read, own.Write), templates.IsOutside)) {
			return fmt.Errorf("%s widens its sandbox, or turns it off", n.ID)
		}
	}
	return nil
}
