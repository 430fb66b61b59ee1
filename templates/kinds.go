package templates

import (
	"cmp"
	"strings"

	"sluice/expr"
)

// kindSpec is one row of the table in node.go. The method of Kind with the same name explains each boolean.
type kindSpec struct {
	kind Kind

	hasExecutor     bool
	startsProcess   bool
	calls           bool
	builds          bool
	verifies        bool
	isGate          bool
	delivers        bool
	rechecks        bool
	usesCredentials bool

	// isIdempotent and risk are the defaults for a node that declares neither. An empty risk is low.
	isIdempotent bool
	risk         Risk
	// verb says what a node of the kind does, as in "open a pull request". A kind that delivers must have one.
	// Requests and checklists show it for a kind that has no wording of its own there.
	verb string
	// keys lists the keys that work on this kind, among those that do not work on every kind.
	keys []string
	// outputs holds the outputs that a node has without declaring them.
	outputs map[string]*expr.Type
	// command returns the node's script or arguments, if the kind's key holds a command.
	command func(*Node) *Command
	// arguments returns the texts that the executor is given, if the kind's key holds expressions and is not a command.
	// They are checked with the workflow, and the executor finds them filled in, in the same order, in its action's Args.
	arguments func(*Node) []*Text
	// check validates what is particular to the kind. It is optional.
	check func(*checker, *Node)
}

var (
	kindSpecs []kindSpec
	// unknownKind has no properties. It stands for the kind of a node whose action is missing or misspelt.
	unknownKind kindSpec
	// kindsByKey lists the kinds that a key works on. A key that is not in it works on every kind.
	kindsByKey = map[string][]Kind{}
)

// Kinds lists every kind of node.
var Kinds []Kind

// The table refers to the checker and the checker reads the table, which Go does not allow in a variable's initialiser.
func init() {
	kindSpecs = describeKinds()
	for _, spec := range kindSpecs {
		Kinds = append(Kinds, spec.kind)
		for _, key := range spec.keys {
			kindsByKey[key] = append(kindsByKey[key], spec.kind)
		}
	}
}

// spec returns the kind's row. The state machine asks often, and scanning a dozen short names is quicker than hashing one.
func (k Kind) spec() *kindSpec {
	for i := range kindSpecs {
		if kindSpecs[i].kind == k {
			return &kindSpecs[i]
		}
	}
	return &unknownKind
}

// HasExecutor reports whether the kind's attempts are carried out by an executor in engine/steps.
func (k Kind) HasExecutor() bool { return k.spec().hasExecutor }

// StartsProcess reports whether the kind runs a command or an agent in the workspace.
func (k Kind) StartsProcess() bool { return k.spec().startsProcess }

// Calls reports whether each attempt of the kind is a run of another workflow.
func (k Kind) Calls() bool { return k.spec().calls }

// HasAttempts reports whether the kind does work that takes a slot, can fail and can be retried.
func (k Kind) HasAttempts() bool {
	spec := k.spec()
	return spec.hasExecutor || spec.calls
}

// Builds reports whether the kind may edit files and leave build output. A merge may have to repeat such a step.
func (k Kind) Builds() bool { return k.spec().builds }

// Verifies reports whether the kind's result is evidence about the files that it ran on.
// The files that such a step creates stay out of the run's change.
func (k Kind) Verifies() bool { return k.spec().verifies }

// IsGate reports whether the kind exists to stop work that is not good enough: it is a check or an approval.
func (k Kind) IsGate() bool { return k.spec().isGate }

// Delivers reports whether the kind takes the workspace's change to a branch.
func (k Kind) Delivers() bool { return k.spec().delivers }

// Rechecks reports whether the kind may repeat earlier builds and checks on other files.
// Such a step has the workspace to itself while it runs.
func (k Kind) Rechecks() bool { return k.spec().rechecks }

// UsesCredentials reports whether the kind may read secrets that its node does not name, such as the forge's token.
func (k Kind) UsesCredentials() bool { return k.spec().usesCredentials }

// Verb says what a node of the kind does. It is the kind's name, unless the table has better words.
func (k Kind) Verb() string { return cmp.Or(k.spec().verb, string(k)) }

// Key returns the key that selects the kind. It is the kind's name, except for a group.
func (k Kind) Key() string {
	if k == KindGroup {
		return groupKey
	}
	return string(k)
}

// hasKey reports whether a key of the same name selects the kind.
func (k Kind) hasKey() bool { return k != KindDecision && k != KindGroup && k.spec() != &unknownKind }

// kindsWithKey lists the kinds that a key of the same name selects.
func kindsWithKey() (kinds []Kind) {
	for _, kind := range Kinds {
		if kind.hasKey() {
			kinds = append(kinds, kind)
		}
	}
	return kinds
}

func joinKinds(kinds []Kind) string {
	names := make([]string, len(kinds))
	for i, kind := range kinds {
		names[i] = string(kind)
	}
	return strings.Join(names, ", ")
}

func withArticle(kind Kind) string {
	if strings.IndexAny(string(kind), "aeiou") == 0 {
		return "an " + string(kind)
	}
	return "a " + string(kind)
}
