package simulate

import (
	"strings"

	"github.com/google/jsonschema-go/jsonschema"

	"sluice/engine/flow"
	"sluice/templates"
	"sluice/templates/yamldoc"
)

// File is one file under .sluice/tests. The jsonschema tags are what editors show.
//
//nolint:lll // A struct tag cannot be wrapped.
type File struct {
	yamldoc.Origin
	Workflow string            `json:"workflow,omitempty" jsonschema:"The workflow under test. Default: the one that this file is named after."`
	Files    map[string]string `json:"files,omitempty" jsonschema:"Texts that stand in for the project's files, by path."`
	Cases    []*Case           `json:"cases" jsonschema:"The runs to play."`
}

// AdviseKey implements yamldoc.KeyAdvisor.
func (*File) AdviseKey(key string) (string, bool) {
	if key == "tests" {
		return `did you mean "cases"?`, false
	}
	return "", strings.HasPrefix(key, "x-") // A place to define anchors.
}

// Case is one run: what is given, and what is to come of it.
//
//nolint:lll // A struct tag cannot be wrapped.
type Case struct {
	yamldoc.Origin
	Name        string                      `json:"name" jsonschema:"What the case shows."`
	Inputs      map[string]*templates.Value `json:"inputs,omitempty" jsonschema:"The run's inputs."`
	Mode        templates.Mode              `json:"mode,omitempty" jsonschema:"As --mode."`
	At          string                      `json:"at,omitempty" jsonschema:"When the run starts, in RFC 3339. Default: 2030-01-02T12:00:00Z, a Wednesday."`
	Run         Setting                     `json:"run,omitzero" jsonschema:"What expressions and rules read as run."`
	Files       map[string]string           `json:"files,omitempty" jsonschema:"Texts that stand in for the project's files, by path."`
	Steps       map[string]Results          `json:"steps,omitempty" jsonschema:"How a node's attempts end, in order; the last repeats. Default: success. Write call/node and node[item]."`
	Decisions   map[string]Decisions        `json:"decisions,omitempty" jsonschema:"What people say to a node's requests, in order. With none left, the request stays open."`
	Resumes     int                         `json:"resumes,omitempty" jsonschema:"How often a person resumes the run once it has ended or waits."`
	ResumeFrom  string                      `json:"resume_from,omitempty" jsonschema:"The node that a failed run is resumed from. It resumes once, unless resumes says more."`
	CancelAfter *templates.Duration         `json:"cancel_after,omitempty" jsonschema:"When a person cancels the run."`
	Expect      Expectation                 `json:"expect" jsonschema:"What must come of it."`
}

// Setting is where a run comes from.
type Setting struct {
	Actor         string          `json:"actor,omitempty" jsonschema:"Who starts it. Default: tester."`
	Branch        string          `json:"branch,omitempty" jsonschema:"Default: the tracked branch."`
	TrackedBranch string          `json:"tracked_branch,omitempty" jsonschema:"Default: the project's, else main."`
	Tag           string          `json:"tag,omitempty" jsonschema:"The tag whose push starts it. The run then has no branch."`
	Base          string          `json:"base,omitempty" jsonschema:"The commit that its push or pull request is measured from."`
	Pushed        templates.Names `json:"pushed,omitempty" jsonschema:"The files that its push changed, with which change.files starts."`
	ScheduledAt   string          `json:"scheduled_at,omitempty" jsonschema:"The time of the tick that starts it, as in 2027-01-04T09:00:00Z."`
	Meta          string          `json:"meta,omitempty" jsonschema:"As --meta."`
	PullRequest   int             `json:"pull_request,omitempty" jsonschema:"The number of the pull request that it tests."`
	Fork          bool            `json:"fork,omitempty" jsonschema:"That pull request comes from a fork."`
}

// Ending is how an attempt ends.
type Ending string

// Interrupted loses the step's process, and Sluice's own.
const Interrupted Ending = "interrupted"

// Choices implements yamldoc.Enum.
func (Ending) Choices() []string { return []string{"success", "failure", "timeout", "interrupted"} }

// Result is what one attempt does.
//
//nolint:lll // A struct tag cannot be wrapped.
type Result struct {
	yamldoc.Origin
	Outcome  Ending                      `json:"outcome,omitempty" jsonschema:"Default: success, or failure with an exit code that is not 0."`
	ExitCode *int                        `json:"exit_code,omitempty" jsonschema:"Default: 0, or 1 for a failure."`
	Outputs  map[string]*templates.Value `json:"outputs,omitempty" jsonschema:"Its outputs. On success, those left out are empty, or their first choice."`
	Answer   *string                     `json:"answer,omitempty" jsonschema:"An agent's answer, or what a step writes to $SLUICE_OUTPUT, exactly as given."`
	Log      string                      `json:"log,omitempty" jsonschema:"What it prints."`
	Changes  templates.Names             `json:"changes,omitempty" jsonschema:"The files that it writes. Default: one for an agent that writes, else none."`
	Deletes  templates.Names             `json:"deletes,omitempty" jsonschema:"The files that it deletes."`
	Weakens  templates.Names             `json:"weakens,omitempty" jsonschema:"The files in which it weakens tests, as by skipping one."`
	Lines    *int                        `json:"lines,omitempty" jsonschema:"How many lines that changes. Default: one a file."`
	Takes    *templates.Duration         `json:"takes,omitempty" jsonschema:"How long it runs. Default: no time, or for a timeout the node's limit."`
	USD      float64                     `json:"usd,omitempty" jsonschema:"What an agent spends."`
	Tokens   int                         `json:"tokens,omitempty" jsonschema:"What an agent spends."`
	Restart  bool                        `json:"restart,omitempty" jsonschema:"Sluice is killed once the result is stored, and goes on from its log."`
}

// Choice is what is done about a request.
type Choice string

// Expire lets a request's time run out.
const Expire Choice = "expire"

// Choices implements yamldoc.Enum.
func (Choice) Choices() []string { return []string{"approve", "reject", "retry", "expire"} }

// Decision is one answer to a request.
//
//nolint:lll // A struct tag cannot be wrapped.
type Decision struct {
	yamldoc.Origin
	Choice  Choice                      `json:"choice" jsonschema:"With expire, nobody answers until the approval's timeout."`
	By      string                      `json:"by,omitempty" jsonschema:"Who decides. Default: as many of the approvers as it takes."`
	Groups  templates.Names             `json:"groups,omitempty" jsonschema:"The groups that they signed in with."`
	Comment string                      `json:"comment,omitempty" jsonschema:"What they say."`
	Outputs map[string]*templates.Value `json:"outputs,omitempty" jsonschema:"What they fill in. A field that is left out gets its first choice, or a placeholder."`
	After   templates.Duration          `json:"after,omitempty" jsonschema:"How long after the request has opened."`
	Restart bool                        `json:"restart,omitempty" jsonschema:"Sluice is killed while the request is open, and goes on from its log."`
}

// Expectation is what a case checks. What it leaves out is not checked.
//
//nolint:lll // A struct tag cannot be wrapped.
type Expectation struct {
	yamldoc.Origin
	Status   flow.RunStatus              `json:"status,omitempty" jsonschema:"The run's status at the end."`
	Reason   string                      `json:"reason,omitempty" jsonschema:"A part of the reason that the run gives."`
	Path     []string                    `json:"path,omitempty" jsonschema:"Every visit to the workflow's own nodes, in the order in which they begin."`
	Requests Requests                    `json:"requests,omitempty" jsonschema:"Every request, in order."`
	Attempts map[string]int              `json:"attempts,omitempty" jsonschema:"How many attempts a node starts, over all its visits and items."`
	Nodes    map[string]NodeStatus       `json:"nodes,omitempty" jsonschema:"A node's status at the end."`
	Outputs  map[string]*templates.Value `json:"outputs,omitempty" jsonschema:"Outputs of the run."`
	Refused  templates.Names             `json:"refused,omitempty" jsonschema:"A part of each refusal, of the start, a decision or a resume. Default: there is none."`
}

// NodeStatus is a node's status.
type NodeStatus flow.NodeStatus

// Choices implements yamldoc.Enum.
func (NodeStatus) Choices() []string {
	return []string{"pending", "running", "waiting", "succeeded", "failed", "rejected", "skipped", "not_reached", "interrupted", "cancelled"}
}

// RequestKind is why a person is needed.
type RequestKind flow.RequestKind

// Choices implements yamldoc.Enum.
func (RequestKind) Choices() []string {
	return []string{"approval", "policy", "exhausted", "interrupted"}
}

// Request is a question to people.
type Request struct {
	Node string      `json:"node" jsonschema:"The node that asks."`
	Kind RequestKind `json:"kind,omitempty" jsonschema:"Why a person is needed."`
	Rule string      `json:"rule,omitempty" jsonschema:"The rule that asks."`
}

// Each of these is one item or a list, and an item can be written as the value of its first key.
type (
	// Results are those of a node's attempts.
	Results []*Result
	// Decisions are the answers to a node's requests.
	Decisions []*Decision
	// Requests are those of a run.
	Requests []*Request
)

// DecodeYAML implements yamldoc.Unmarshaler.
func (list *Results) DecodeYAML(f *yamldoc.File, name string, n *yamldoc.Node) {
	*list = decodeItems[Result](f, name, n, "outcome")
}

// DecodeYAML implements yamldoc.Unmarshaler.
func (list *Decisions) DecodeYAML(f *yamldoc.File, name string, n *yamldoc.Node) {
	*list = decodeItems[Decision](f, name, n, "choice")
}

// DecodeYAML implements yamldoc.Unmarshaler.
func (list *Requests) DecodeYAML(f *yamldoc.File, name string, n *yamldoc.Node) {
	*list = decodeItems[Request](f, name, n, "node")
}

func decodeItems[T any](f *yamldoc.File, name string, n *yamldoc.Node, firstKey string) []*T {
	items := make([]*T, len(n.Each()))
	for i, item := range n.Each() {
		if item.Kind == yamldoc.Scalar {
			key := &yamldoc.Node{Kind: yamldoc.Scalar, Line: item.Line, Column: item.Column, Text: firstKey}
			item = &yamldoc.Node{Kind: yamldoc.Map, Line: item.Line, Column: item.Column, Fields: []yamldoc.Field{{Key: key, Value: item}}}
		}
		f.Decode(name, item, &items[i])
	}
	return items
}

// Schema returns the JSON Schema of a test file.
func Schema() (*jsonschema.Schema, error) {
	schema, err := templates.SchemaFor[File]("Sluice tests", Ending(""), Choice(""), NodeStatus(""), RequestKind(""), flow.RunStatus(""))
	if err != nil {
		return nil, err
	}
	schema.PatternProperties = map[string]*jsonschema.Schema{"^x-": {Description: "A place to define anchors."}}
	keys := schema.Properties["cases"].Items.Properties
	shorten := func(list *jsonschema.Schema, firstKey string) *jsonschema.Schema {
		item := &jsonschema.Schema{AnyOf: []*jsonschema.Schema{list.Items.Properties[firstKey].CloneSchemas(), list.Items}}
		return &jsonschema.Schema{Description: list.Description, AnyOf: []*jsonschema.Schema{item, {Type: "array", Items: item.CloneSchemas()}}}
	}
	keys["steps"].AdditionalProperties = shorten(keys["steps"].AdditionalProperties, "outcome")
	keys["decisions"].AdditionalProperties = shorten(keys["decisions"].AdditionalProperties, "choice")
	keys["expect"].Properties["requests"] = shorten(keys["expect"].Properties["requests"], "node")
	return schema, nil
}
