package templates

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"sluice/expr"
	"sluice/lazy"
	"sluice/templates/yamldoc"
)

// This file holds wait nodes, and the rules on who may read the address of one that waits for a callback.

// MaxCallbackBytes bounds the body of a callback.
const MaxCallbackBytes = 64 << 10

const (
	callbackWord = "callback"
	// callbacksName is the name under which expressions read the addresses.
	callbacksName = "callbacks"
)

// Wait is what a wait node waits for: a length of time, or a callback.
type Wait struct {
	Length     Duration
	IsCallback bool
}

// DecodeYAML implements yamldoc.Unmarshaler.
func (w *Wait) DecodeYAML(f *yamldoc.File, name string, n *yamldoc.Node) {
	w.IsCallback = n.Kind == yamldoc.Scalar && n.Text == callbackWord
	switch {
	case w.IsCallback:
	case strings.HasPrefix(strings.ToLower(n.Text), "call"):
		f.Report(n, fmt.Sprintf("%s must be a duration or callback, not %q", name, n.Text), `did you mean "callback"?`)
		w.IsCallback = true
	default:
		w.Length.DecodeYAML(f, name, n)
	}
}

// String spells the wait as it is written.
func (w Wait) String() string {
	if w.IsCallback {
		return callbackWord
	}
	return w.Length.String()
}

// AwaitsCallback reports whether the node is a wait for a callback.
func (n *Node) AwaitsCallback() bool { return n.Wait != nil && n.Wait.IsCallback }

func (c *checker) checkWait(n *Node) {
	if n.AwaitsCallback() {
		n.Timeout = cmp.Or(n.Timeout, new(Duration(DefaultTimeout)))
		return
	}
	for _, key := range []string{"timeout", "outputs"} {
		if n.Has(key) {
			c.report(n.Source.Key(key), "it works with wait: callback", "%s does nothing on a wait for a length of time", key)
		}
	}
}

// ParseCallback reads the body of a callback. A node without outputs takes any body, and keeps none of it.
func (n *Node) ParseCallback(body []byte) (expr.Values, error) {
	if len(body) > MaxCallbackBytes {
		return nil, fmt.Errorf("the body is larger than the limit of %d KB", MaxCallbackBytes>>10)
	}
	if len(n.Outputs) == 0 {
		return nil, nil
	}
	var values expr.Values
	if err := values.UnmarshalJSON(body); err != nil || values == nil {
		return nil, errors.New("the body must be one JSON object, with " + strings.Join(n.Fields().Names(), ", "))
	}
	for name, value := range values {
		// A choice is text, even if it is written as 10.
		if output := n.Outputs[name]; output != nil && output.Choices != nil && value != nil {
			values[name] = expr.Text(value)
		}
		if text, isText := value.(string); isText && strings.ContainsRune(text, 0) {
			return nil, fmt.Errorf("output %.80q holds a NUL, which no step could be given", name)
		}
	}
	return n.checkOutputs(values, false)
}

// withCallbacks adds to a scope the addresses of the workflow's callbacks. A node of a group hides an outer one of the same name.
func (c *checker) withCallbacks(scope *expr.Type) *expr.Type {
	addresses := map[string]*expr.Type{}
	if outer := scope.Fields[callbacksName]; outer != nil {
		maps.Copy(addresses, outer.Fields)
	}
	for _, n := range c.Order {
		delete(addresses, n.ID)
		if n.AwaitsCallback() {
			addresses[n.ID] = expr.String
		}
	}
	if len(addresses) == 0 && scope.Fields[callbacksName] == nil {
		return scope
	}
	callbacks := &expr.Type{Kind: expr.KindObject, Noun: "callback", ByName: true, Fields: addresses}
	return scope.With(map[string]*expr.Type{callbacksName: callbacks})
}

var loneCallback = lazy.Regexp(`^callbacks(\.[\pL\pN\pM_]+|\[("[^"]+"|'[^']+')\])$`)

// checkCallbackRead reports an address that is read where it could be stored, shown or changed.
// An expression gives only a placeholder, for which the step's process alone gets the address.
func (s exprSite) checkCallbackRead(at *yamldoc.Node, program *expr.Program, read expr.Read) {
	switch {
	case !s.reachesProcess:
		const hint = "read it in the env, the arguments or the with of a step that comes before the wait"
		s.File.ReportNear(at, read.Near, "a callback's address is a credential, and cannot be read here", hint)
	case !loneCallback().MatchString(strings.TrimSpace(program.Source)):
		hint := fmt.Sprintf("write ${{ callbacks.%s }} by itself; text may stand around it", read.Path[1])
		s.File.ReportNear(at, read.Near, "a callback's address cannot be part of a longer expression", hint)
	default:
		s.addCallbackReader(at, read)
	}
}

// addCallbackReader records who is given an address. A read inside a group counts as one by the group, if the wait is outside it.
func (s exprSite) addCallbackReader(at *yamldoc.Node, read expr.Read) {
	reader, wait := s.reader, s.Nodes[read.Path[1]]
	if reader != nil && (reader.Agent != "" || reader.Plan != "" || reader.AfterAgent) {
		message := fmt.Sprintf("%s is an agent or comes after one, so it may not have a callback's address", reader.ID)
		s.File.ReportNear(at, read.Near, message, "hand the address out in a step before any agent")
		return
	}
	switch {
	case wait == nil:
		exprSite{checker: s.outer, reader: s.Group}.addCallbackReader(at, read)
	case reader == nil:
		s.File.ReportNear(at, read.Near, "a group's env cannot read a callback of the group itself", "read it in the env of a step")
	case !s.Precedes(reader, wait):
		message := fmt.Sprintf("node %q reads the address of %q, and does not come before it", reader.ID, wait.ID)
		s.File.ReportNear(at, read.Near, message, fmt.Sprintf("add %s to the needs of %s", reader.ID, wait.ID))
	case !slices.Contains(reader.Callbacks, wait):
		reader.Callbacks = append(reader.Callbacks, wait)
		wait.AddressReaders = append(wait.AddressReaders, reader)
	}
}
