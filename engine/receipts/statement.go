package receipts

import "time"

// The types that name the format.
const (
	StatementType = "https://in-toto.io/Statement/v1"
	PredicateType = "urn:sluice:receipt:v1"
	payloadType   = "application/vnd.in-toto+json"
)

// Statement is an in-toto statement.
type Statement struct {
	Type          string    `json:"_type"`
	Subject       []Subject `json:"subject"`
	PredicateType string    `json:"predicateType"`
	Predicate     Evidence  `json:"predicate"`
}

// Subject is a tree or an artifact.
type Subject struct {
	Name   string            `json:"name"`
	Digest map[string]string `json:"digest"`
}

// TreeSubject names a git tree.
func TreeSubject(tree string) Subject {
	return Subject{Name: "tree", Digest: map[string]string{"gitTree": tree}}
}

// FileSubject names an artifact.
func FileSubject(path, sha256 string) Subject {
	return Subject{Name: path, Digest: map[string]string{"sha256": sha256}}
}

// Kind says what was shipped.
type Kind string

// The kinds. A Joining is the commit that joins the changes of a batch to their branch.
const (
	Merge       Kind = "merge"
	Joining     Kind = "batch"
	PullRequest Kind = "pull_request"
	Deploy      Kind = "deploy"
	// Deployment is the record of an environment, made when a deployment starts or ends.
	Deployment Kind = "deployment"
)

// Evidence is a receipt's predicate.
type Evidence struct {
	Kind Kind      `json:"kind"`
	Time time.Time `json:"time"`
	Run  Run       `json:"run"`
	// Branch is the target of a merge or a pull request.
	Branch string `json:"branch,omitempty"`
	// Base is the commit of Branch that a pull request stands on.
	Base string `json:"base,omitempty"`
	// BaseTrees holds the tree of Base, and the tree of the pull request's previous commit.
	BaseTrees []string `json:"base_trees,omitempty"`
	// Tree is the run's own, which differs from the subject if the change was combined with others.
	Tree     string   `json:"tree,omitempty"`
	Commit   *Binding `json:"commit,omitempty"`
	Batch    *Batch   `json:"batch,omitempty"`
	Workflow Workflow `json:"workflow"`
	// Environment is set on the record of one.
	Environment *Environment `json:"environment,omitempty"`

	Checks    []Check    `json:"checks,omitempty"`
	Agents    []Agent    `json:"agents,omitempty"`
	Reviews   []Review   `json:"reviews,omitempty"`
	Approvals []Approval `json:"approvals,omitempty"`
	// Equipment lists the exact tools and images of each step that had some.
	Equipment []Equipment `json:"equipment,omitempty"`
	Reused    []Reused    `json:"reused,omitempty"`
	// Artifacts are those that the run's nodes consumed.
	Artifacts []Artifact `json:"artifacts,omitempty"`
	Logs      []Log      `json:"logs"`
}

// Run is the step that shipped.
type Run struct {
	ID        string `json:"id"`
	Node      string `json:"node"`
	Step      int    `json:"step"`
	StartedBy string `json:"started_by"`
	Mode      string `json:"mode"`
	// Commit is where the run started. Untrusted says that a server took it from outside the tracked branch.
	Commit    string `json:"commit,omitempty"`
	Untrusted bool   `json:"untrusted,omitempty"`
	// Tag is set if the run was started for a tag, whose commit Commit then is.
	Tag string `json:"tag,omitempty"`
	// InPlace says that the run worked in the user's checkout, whose ignored files its checks could see.
	InPlace bool `json:"inplace,omitempty"`
}

// Batch is the changes that were checked together, and the tree that was checked.
type Batch struct {
	Runs []string `json:"runs"`
	Tree string   `json:"tree"`
}

// Workflow is the pinned version.
type Workflow struct {
	Name   string `json:"name"`
	Digest string `json:"digest"`
	Commit string `json:"commit,omitempty"`
	Dirty  bool   `json:"dirty,omitempty"`
	// Files holds the SHA-256 of each workflow, policy, prompt and script, and of the project file.
	Files map[string]string `json:"files"`
}

// Check is what a check found on a tree.
type Check struct {
	Name     string `json:"name"`
	Result   string `json:"result"`
	Tree     string `json:"tree,omitempty"`
	Optional bool   `json:"optional,omitempty"`
	Tests    int    `json:"tests,omitempty"`
	// ReusedFrom lists the runs in which it passed, if it took over their results for the same sources.
	ReusedFrom []string `json:"reused_from,omitempty"`
	// Equipment is set on a check that a merge ran again. That of any other check is in Evidence.Equipment.
	Equipment *Equipment `json:"equipment,omitempty"`
}

// Reused is a step that did not run, since another run had its result for the same sources.
type Reused struct {
	Node string `json:"node"`
	Run  string `json:"run"`
}

// Equipment is what a step ran with. An image is written as NAME@DIGEST.
type Equipment struct {
	Node string `json:"node"`
	// Tools holds the version of each toolchain, and ServiceImages the image of each service, by name.
	Tools         map[string]string `json:"tools,omitempty"`
	Image         string            `json:"image,omitempty"`
	ServiceImages map[string]string `json:"service_images,omitempty"`
}

// Agent is a node at which an agent worked.
type Agent struct {
	Node    string `json:"node"`
	Role    string `json:"role"`
	Runtime string `json:"runtime"`
	Model   string `json:"model,omitempty"`
}

// Review is what a Reviewer said of a tree.
type Review struct {
	Node     string `json:"node"`
	Tree     string `json:"tree"`
	Accepted bool   `json:"accepted"`
}

// Approval is a request that people approved. Digest covers all that the request showed, and Outputs.
type Approval struct {
	Node    string    `json:"node"`
	Request string    `json:"request"`
	Rule    string    `json:"rule"`
	By      []string  `json:"by"`
	Time    time.Time `json:"time"`
	Digest  string    `json:"digest"`
	Tree    string    `json:"tree,omitempty"`
	// Outputs holds the values that the approvers filled in.
	Outputs map[string]any `json:"outputs,omitempty"`
}

// Artifact is a file that a node consumed.
type Artifact struct {
	Path   string `json:"path"`
	SHA256 string `json:"sha256"`
	From   string `json:"from"`
	Node   string `json:"node"`
}

// Log is the head of a run's hash chain, at the time of the receipt.
type Log struct {
	Run    string `json:"run"`
	Seq    int    `json:"seq"`
	SHA256 string `json:"sha256"`
}

// has reports whether a subject has a digest, and returns its name.
func (s *Statement) has(algorithm, value string) (name string, found bool) {
	for _, subject := range s.Subject {
		if value != "" && subject.Digest[algorithm] == value {
			return subject.Name, true
		}
	}
	return "", false
}
