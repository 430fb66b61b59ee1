package flow

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"strings"

	"sluice/expr"
	"sluice/templates"
)

// This file deals with an approval that has outputs, whose values the approvers fill in.

// AcceptOutputs checks the values that come with a decision, and returns them in the types of the request's fields.
func (r *Request) AcceptOutputs(d Decision) (expr.Values, error) {
	switch {
	case len(d.Outputs) > 0 && d.Choice != Approve:
		return nil, fmt.Errorf("values go with an approval, not with a %s", d.Choice)
	case len(d.Outputs) > 0 && r.Fields == nil:
		return nil, errors.New("this request has no fields to fill in")
	case d.Choice != Approve || r.Fields == nil:
		return nil, nil
	}
	values, err := r.Fields.Accept(d.Outputs)
	if err != nil {
		return nil, err
	}
	for name, fixed := range r.Fixed {
		if !bytes.Equal(canonical(values[name]), canonical(fixed)) {
			return nil, errors.New(fixedInWords(r.Fixed) + " To refuse that, reject the request.")
		}
	}
	return values, nil
}

func fixedInWords(fixed expr.Values) string {
	return fmt.Sprintf("These values must stay as they were, since steps that do not run again have used them: %.2000s.", expr.Text(fixed))
}

// disagreement says why some values cannot be added to the approvals that the request has, or "".
func (r *Request) disagreement(outputs expr.Values) string {
	if r.Outputs == nil || outputs == nil || bytes.Equal(canonical(r.Outputs), canonical(outputs)) {
		return ""
	}
	const refusal = "%s approved other values: %.2000s; approve the same values, or reject the request"
	return fmt.Sprintf(refusal, strings.Join(r.Approvals, " and "), expr.Text(r.Outputs))
}

// digestWith names what a request showed, together with the values that were filled in.
func (r *Request) digestWith(outputs expr.Values) string {
	if outputs == nil {
		return r.Digest
	}
	sum := sha256.Sum256(canonical([]any{r.Digest, outputs}))
	return hex.EncodeToString(sum[:])
}

// pendingNodeValues is what a preview reads of the approval that is being asked.
func pendingNodeValues() map[string]any {
	values := map[string]any{}
	for _, name := range []string{"status", "outcome", "outputs", "visits", "exit_code", "log"} {
		values[name] = expr.Pending("")
	}
	return values
}

// takesValuesOf reports whether a node's action holds the values of an approval, and nothing else that is typed there.
// A comment is one person's, so the other approvers have not agreed to it.
func takesValuesOf(approval, n *templates.Node) bool {
	return slices.Contains(approval.OutputReaders, n) && !slices.Contains(approval.CommentReaders, n)
}

// previewWithBlanks shows the action of a node that takes an approval's values. Each expression that reads them is shown as written.
func (v approvalView) previewWithBlanks(approval, n *templates.Node) Preview {
	preview := Preview{Node: n.ID}
	others := slices.DeleteFunc(slices.Clone(n.Uses), func(used *templates.Node) bool { return used == approval })
	if !v.haveSettled(others) {
		return preview
	}
	if actions, err := (exprView{runView: v.runView, undecided: approval}).resolve(n); err == nil {
		preview.Action = Describe(n, actions)
		preview.Digest = v.digest(n, "with blanks", actions)
		return preview
	}
	// The values decide the action's shape, as in a for_each. The definition says it all, unless the action holds other nodes' values too.
	if consumed, err := v.artifacts().consumed(n); err == nil && len(others) == 0 {
		preview.Action = "# as the workflow has it\n" + expr.Text(n.Source.Value())
		preview.Digest = v.digest(n, "as written", consumed)
	}
	return preview
}

// coversFilledIn reports whether a node's action is the one that an approval showed, with the approved values in its blanks.
func (v approvalView) coversFilledIn(approval, n *templates.Node) bool {
	shown := v.node(approval).Grant.Covers[n.ID]
	if shown == "" || !takesValuesOf(approval, n) || v.previewWithBlanks(approval, n).Digest != shown {
		return false
	}
	actions, err := v.exprs().resolve(n)
	return err == nil && bytes.Equal(canonical(actions), canonical(v.node(n).actions()))
}
