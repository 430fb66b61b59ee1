package flow

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"sluice/policies"
)

// uncheckedMerge is the built-in rule that denies a merge without passed checks.
const uncheckedMerge = "guardrail/unchecked-merge"

var findingsInWords = map[Finding]string{
	CheckFailed:  "failed",
	NoTests:      "ran no test",
	CheckSkipped: "was skipped",
	Stale:        "is stale, since the files or the inputs have changed",
}

// nameUnmetChecks adds to the denial of a merge which checks stand in its way.
func (v policyView) nameUnmetChecks(decided *PolicyDecided) {
	i := slices.IndexFunc(decided.Matches, func(match policies.Match) bool { return match.Rule == uncheckedMerge })
	if i < 0 {
		return
	}
	var required, optional []string
	for _, check := range v.evidence().allChecks() {
		finding := check.On(v.tree())
		if finding == Passed {
			continue
		}
		words := fmt.Sprintf("check %s %s", check.Name, cmp.Or(findingsInWords[finding], "has not finished"))
		if check.Optional {
			optional = append(optional, words)
		} else {
			required = append(required, words)
		}
	}
	// An optional check is the cause only if no other check was reached.
	causes := required
	if len(causes) == 0 {
		causes = optional
	}
	decided.Matches[i].Reason = causesInWords(causes) + " " + decided.Matches[i].Reason
}

func causesInWords(causes []string) string {
	const mostNamed = 5
	if len(causes) == 0 {
		return "No check has run."
	}
	words := "The " + strings.Join(causes[:min(len(causes), mostNamed)], "; the ")
	if len(causes) > mostNamed {
		words += fmt.Sprintf("; and %d more did not pass", len(causes)-mostNamed)
	}
	return words + "."
}
