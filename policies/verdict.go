package policies

import (
	"slices"
	"strings"

	"sluice/expr"
)

// Verdict is what policy says about a step.
type Verdict struct {
	Effect Effect `json:"effect"`
	// Matches holds every rule that decided so. The first names the verdict.
	Matches []Match `json:"matches"`
}

// Match is one rule that applied.
type Match struct {
	Rule   string `json:"rule"`
	Reason string `json:"reason"`
	// Approvers names who may answer an ask; anyone, if it is empty.
	Approvers []string `json:"approvers,omitempty"`
}

// Rule returns the name of the deciding rule.
func (v Verdict) Rule() string { return v.Matches[0].Rule }

// Reason returns the reasons of all the deciding rules.
func (v Verdict) Reason() string {
	reasons := make([]string, len(v.Matches))
	for i, match := range v.Matches {
		reasons[i] = match.Reason
	}
	return strings.Join(reasons, " ")
}

// Join returns the stricter of two verdicts, or both if they agree.
func (v Verdict) Join(other Verdict) Verdict {
	if other.Effect.StricterThan(v.Effect) {
		return other
	}
	for _, match := range other.Matches {
		known := slices.ContainsFunc(v.Matches, func(m Match) bool { return m.Rule == match.Rule })
		if other.Effect == v.Effect && !known {
			v.Matches = append(slices.Clip(v.Matches), match)
		}
	}
	return v
}

// Judge evaluates the rules of one stage.
func (s *Set) Judge(stage Stage, facts *Facts) Verdict {
	env := s.env(facts)
	verdict := strictest(s.rules, stage, facts, env)
	if verdict.Effect == "" {
		verdict = strictest(builtin().Modes, stage, facts, env)
	}
	verdict = strictest(builtin().Guardrails, stage, facts, env).Join(verdict)
	if verdict.Effect == "" {
		return NoObjection()
	}
	return verdict
}

// NoObjection is the verdict after a step that no rule matches.
func NoObjection() Verdict {
	return Verdict{Allow, []Match{{Rule: "mode/no-objection", Reason: "No rule objects to what the step did."}}}
}

func strictest(rules []*Rule, stage Stage, facts *Facts, env map[string]any) (verdict Verdict) {
	for _, rule := range rules {
		if rule.Stage != stage || rule.isRuledOut(env) {
			continue
		}
		if holds, err := rule.When.Holds(env); err != nil {
			reason := "The rule could not be evaluated, so it denies: " + err.Error() + "."
			verdict = verdict.Join(Verdict{Deny, []Match{{Rule: rule.Name, Reason: reason}}})
		} else if holds {
			verdict = verdict.Join(rule.verdict(facts))
		}
	}
	return verdict
}

func (r *Rule) verdict(facts *Facts) Verdict {
	return Verdict{r.Then, []Match{{Rule: r.Name, Reason: r.explain(facts), Approvers: r.Approvers}}}
}

func (r *Rule) explain(facts *Facts) string {
	switch {
	case r.Reason == "":
		return "Rule " + r.Name + " applies."
	case r.Name == "guardrail/dangerous-command":
		return strings.TrimSuffix(r.Reason, ".") + ": " + facts.Step.Hazard + "."
	default:
		return strings.TrimSpace(r.Reason)
	}
}

func (r *Rule) isRuledOut(env map[string]any) bool {
	return slices.ContainsFunc(r.foreseeable, func(part *expr.Program) bool {
		holds, err := part.Holds(env)
		return err == nil && !holds
	})
}

// Explain returns the condition of a rule, and the values that it read among some facts.
func (s *Set) Explain(name string, facts *Facts) (condition string, saw expr.Values) {
	for _, rule := range s.all() {
		if rule.Name == name {
			return rule.When.Program.Source, rule.When.Saw(s.env(facts))
		}
	}
	return "", nil
}

// MayJudgeAfter reports, before a step runs, whether an after-rule could apply to it.
func (s *Set) MayJudgeAfter(facts *Facts) bool {
	env := s.env(facts)
	return slices.ContainsFunc(s.all(), func(rule *Rule) bool {
		return rule.Stage == After && !rule.isRuledOut(env)
	})
}

// HasAfterRules reports whether the project has after-rules of its own.
func (s *Set) HasAfterRules() bool {
	return slices.ContainsFunc(s.rules, func(rule *Rule) bool { return rule.Stage == After })
}

// JudgesAfterLike reports whether another set has the same protected paths and the same rules after a step.
func (s *Set) JudgesAfterLike(other *Set) bool {
	after := func(set *Set) []*Rule {
		return slices.DeleteFunc(slices.Clone(set.rules), func(rule *Rule) bool { return rule.Stage != After })
	}
	isSame := func(a, b *Rule) bool {
		sameApprovers := slices.Equal(s.project.People(a.Approvers), other.project.People(b.Approvers))
		return a.When.String() == b.When.String() && a.Then == b.Then && sameApprovers
	}
	return slices.Equal(s.project.Protected, other.project.Protected) && slices.EqualFunc(after(s), after(other), isSame)
}

// Reads reports whether a project rule reads a name. Callers use it to skip facts that are costly to gather.
func (s *Set) Reads(name string) bool {
	return slices.ContainsFunc(s.rules, func(rule *Rule) bool {
		return slices.ContainsFunc(rule.When.Reads, func(read expr.Read) bool { return read.Path[0] == name })
	})
}

// ReadsMeters reports whether a project rule reads a part of the budget that only a metered run measures.
func (s *Set) ReadsMeters() bool {
	alwaysMeasured := []string{"usd", "usd_left", "tokens", "tokens_left"}
	return slices.ContainsFunc(s.rules, func(rule *Rule) bool {
		return slices.ContainsFunc(rule.When.Reads, func(read expr.Read) bool {
			return read.Path[0] == "budget" && (len(read.Path) == 1 || !slices.Contains(alwaysMeasured, read.Path[1]))
		})
	})
}

// Len returns the number of project rules.
func (s *Set) Len() int { return len(s.rules) }

// Names lists the project's rules.
func (s *Set) Names() (names []string) {
	for _, rule := range s.rules {
		names = append(names, rule.Name)
	}
	return names
}
