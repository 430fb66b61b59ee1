package policies

// RuleSummary is a rule as people read it.
type RuleSummary struct {
	Name, When, Reason string
	Then               Effect
	Approvers          []string
	IsBuiltIn          bool
}

// Summarize returns those of a rule that a forecast names.
func (s *Set) Summarize(name string) RuleSummary {
	for i, rule := range s.all() {
		if rule.Name == name {
			return RuleSummary{name, rule.Source.Get("when").Text, rule.Reason, rule.Then, rule.Approvers, i >= len(s.rules)}
		}
	}
	return RuleSummary{Name: name, IsBuiltIn: true}
}
