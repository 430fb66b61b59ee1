package steps

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strings"

	"sluice/engine/flow"
	"sluice/engine/secrets"
	"sluice/expr"
	"sluice/templates"
)

// Stopped is the result of a step that was stopped before it ended.
var Stopped = flow.Result{Reason: "stopped"}

// Failure returns the result of a step that failed for the given reason.
func Failure(format string, args ...any) flow.Result {
	return flow.Result{Outcome: templates.Failure, Reason: fmt.Sprintf(format, args...)}
}

// Fail turns a success into a failure, if there is a problem. A step that has failed already keeps its first reason.
func Fail(result *flow.Result, problem error) {
	if problem != nil && result.Outcome == templates.Success {
		result.Outcome = templates.Failure
		result.Reason = problem.Error()
	}
}

// ParseOutputs parses a step's outputs, and refuses those that hold a secret.
// Outputs are stored, and a later step must not get a mask in the place of a value.
func (a *Attempt) ParseOutputs(text string, parse func(text string) (expr.Values, error)) (expr.Values, error) {
	masker := a.Masker.ForData()
	values, err := parse(text)
	if err != nil {
		// The error can quote the start of a secret, which could not be masked afterwards.
		if _, maskedErr := parse(masker.Text(text)); maskedErr != nil {
			return nil, maskedErr
		}
		return nil, err
	}
	for _, name := range slices.Sorted(maps.Keys(values)) {
		if found := masker.Find(values[name]); found != nil {
			const remedy = "name the secret in the step that needs it, or keep a value that is public out of the secrets"
			return nil, fmt.Errorf("the output %s holds %s, and outputs are stored; %s", name, secrets.Describe(found), remedy)
		}
	}
	return values, nil
}

// FormatOutputs writes outputs as paragraphs for a person or an agent to read. It leaves out the empty ones.
func FormatOutputs(outputs expr.Values) string {
	var parts []string
	for _, name := range slices.Sorted(maps.Keys(outputs)) {
		if text := expr.Text(outputs[name]); text != "[]" && text != "" {
			parts = append(parts, name+": "+text)
		}
	}
	return strings.Join(parts, "\n\n")
}

// Storable replaces what a database cannot hold in text: invalid UTF-8, and NUL.
func Storable(text string) string {
	return strings.ReplaceAll(strings.ToValidUTF8(text, "\uFFFD"), "\x00", "\uFFFD")
}

// Digest returns the SHA-256 of plain data, in hexadecimal.
func Digest(value any) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(expr.Text(value)))) }
