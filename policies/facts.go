package policies

import (
	"slices"
	"time"

	"sluice/expr"
	"sluice/templates"
)

// Facts is all that a rule can read. Inputs and Run are left out of a verdict's record,
// because they are the same for the whole run and stand in its first event.
type Facts struct {
	Mode   templates.Mode `json:"mode"`
	Step   Step           `json:"step"`
	Change Change         `json:"change,omitzero"`
	Checks Checks         `json:"checks,omitzero"`
	Budget map[string]any `json:"budget,omitempty"`
	Time   time.Time      `json:"time"`
	Inputs map[string]any `json:"-"`
	Run    map[string]any `json:"-"`
}

// Step describes the step under judgement.
type Step struct {
	ID         string   `json:"id" expr:"id"`
	Kind       string   `json:"kind" expr:"kind"`
	Risk       string   `json:"risk" expr:"risk"`
	Command    string   `json:"command,omitempty" expr:"command"`
	Tags       []string `json:"tags,omitempty" expr:"tags"`
	Capability string   `json:"capability,omitempty" expr:"capability"`
	// Environment is the one that the node deploys to, or "".
	Environment string `json:"environment,omitempty" expr:"environment"`
	// InApprovedDeployment is set within a group or a call whose deployment a person has approved.
	InApprovedDeployment bool `json:"in_approved_deployment,omitempty" expr:"in_approved_deployment"`
	// Hazard is the destructive or publishing command that was found in Command, or else in ServiceCommands.
	Hazard string `json:"hazard,omitempty" expr:"hazard"`

	// Dir is the working directory, from the project's folder. Matrix holds the variables of its leg, and of the legs around it.
	Dir     string         `json:"dir,omitempty" expr:"dir"`
	Sources []string       `json:"sources,omitempty" expr:"sources"`
	Matrix  map[string]any `json:"matrix,omitempty" expr:"matrix"`

	// Tools lists the toolchains as NAME@VERSION. Versions and images are as the workflow asks for them.
	Tools []string `json:"tools,omitempty" expr:"tools"`
	Image string   `json:"image,omitempty" expr:"image"`
	// Services lists the names of the step's services. ServiceCommands holds their run and ready commands.
	Services        []string `json:"services,omitempty" expr:"services"`
	ServiceImages   []string `json:"service_images,omitempty" expr:"service_images"`
	ServiceCommands []string `json:"service_commands,omitempty" expr:"service_commands"`

	Agent            bool     `json:"agent,omitempty" expr:"agent"`
	AfterAgent       bool     `json:"after_agent,omitempty" expr:"after_agent"`
	Role             string   `json:"role,omitempty" expr:"role"`
	ReadOnly         bool     `json:"read_only,omitempty" expr:"read_only"`
	Fallback         bool     `json:"fallback,omitempty" expr:"fallback"`
	Secrets          []string `json:"secrets,omitempty" expr:"secrets"`
	SensitiveSecrets []string `json:"sensitive_secrets,omitempty" expr:"sensitive_secrets"`
	Sandboxed        bool     `json:"sandboxed,omitempty" expr:"sandboxed"`
	NeedsSandbox     bool     `json:"needs_sandbox,omitempty" expr:"needs_sandbox"`
	// NetworkUnlimited is set if the step should be held to a list of hosts, and this machine's sandbox cannot do that.
	NetworkUnlimited bool `json:"network_unlimited,omitempty" expr:"network_unlimited"`

	Outcome       string         `json:"outcome,omitempty" expr:"outcome"`
	Outputs       map[string]any `json:"outputs,omitempty" expr:"outputs"`
	Planned       bool           `json:"planned,omitempty" expr:"planned"`
	OpenQuestions []string       `json:"open_questions,omitempty" expr:"open_questions"`
	Hosts         []string       `json:"hosts,omitempty" expr:"hosts"`
	BlockedHosts  []string       `json:"blocked_hosts,omitempty" expr:"blocked_hosts"`
}

// StepOf describes a node, as far as its workflow tells. exposed says that the files may hold code that nobody has vouched for.
func StepOf(n *templates.Node, project *templates.Project, exposed, canSandbox bool) Step {
	step := Step{
		ID:               n.ID,
		Kind:             string(n.Form()),
		Capability:       n.Capability,
		Environment:      n.FixedEnvironment(),
		Risk:             string(n.EffectiveRisk()),
		Tags:             n.Tags,
		Role:             n.Agent + n.Plan,
		Agent:            n.IsAgent(),
		Fallback:         n.UsesFallback(),
		Secrets:          n.Secrets,
		SensitiveSecrets: project.SensitiveSecrets(n),
		NeedsSandbox:     n.NeedsSandbox(exposed),
	}
	if step.NeedsSandbox {
		step.Sandboxed = canSandbox && (n.Sandbox == nil || !n.Sandbox.Off)
	}
	step.ReadOnly = step.Agent && !n.Role.Writes() && step.NeedsSandbox
	return step
}

// resultFields are the fields of Step that exist only once it has run.
var resultFields = []string{"outcome", "outputs", "planned", "open_questions", "hosts", "blocked_hosts"}

// Change describes the difference between two trees.
type Change struct {
	Files             []string `json:"files,omitempty" expr:"files"`
	Lines             int      `json:"lines,omitempty" expr:"lines"`
	Deleted           []string `json:"deleted,omitempty" expr:"deleted"`
	Protected         []string `json:"protected,omitempty" expr:"protected"`
	DeletedTests      []string `json:"deleted_tests,omitempty" expr:"deleted_tests"`
	WeakenedTests     []string `json:"weakened_tests,omitempty" expr:"weakened_tests"`
	Manifests         []string `json:"manifests,omitempty" expr:"manifests"`
	EditedAfterReview bool     `json:"edited_after_review,omitempty" expr:"edited_after_review"`
}

// Checks sorts the run's checks by what they say about the current tree.
type Checks struct {
	Passed  []string `json:"passed,omitempty" expr:"passed"`
	Failed  []string `json:"failed,omitempty" expr:"failed"`
	Stale   []string `json:"stale,omitempty" expr:"stale"`
	Skipped []string `json:"skipped,omitempty" expr:"skipped"`
	// NoTests lists those of Failed whose reports hold no test that ran.
	NoTests []string `json:"no_tests,omitempty" expr:"no_tests"`
	// Unmet lists the checks that the run reached, that are not optional, and that are not in Passed.
	Unmet []string `json:"unmet,omitempty" expr:"unmet"`
}

// IsTestFile reports whether a path says that its file belongs to the tests.
func IsTestFile(file string) bool { return templates.MatchesAny(builtin().Paths.Tests, file) }

// ClassifyChange sorts the files of a diff into the lists that rules read. WeakenedTests is left to whoever has read the files.
func (s *Set) ClassifyChange(files, deleted []string, lines int) Change {
	paths := builtin().Paths
	return Change{
		Files: files, Deleted: deleted, Lines: lines,
		Protected:    matching(files, slices.Concat(paths.Protected, s.project.Protected)),
		DeletedTests: matching(deleted, paths.Tests),
		Manifests:    matching(files, paths.Manifests),
	}
}

func matching(files, globs []string) (found []string) {
	for _, file := range files {
		if templates.MatchesAny(globs, file) {
			found = append(found, file)
		}
	}
	return found
}

var stepType = expr.StructType[Step]().With(map[string]*expr.Type{
	"kind":    expr.OneOf(templates.Kinds...),
	"risk":    expr.OneOf(templates.Risk("").Choices()...),
	"outcome": expr.OneOf(templates.Outcomes...),
})

var factsType = expr.Object("name", map[string]*expr.Type{
	"mode":   expr.OneOf(templates.Mode("").Choices()...),
	"step":   stepType,
	"change": expr.StructType[Change](),
	"checks": expr.StructType[Checks](),
	"budget": new(templates.Project).BudgetType().With(map[string]*expr.Type{"quota": {Kind: expr.KindObject}}),
	"inputs": {Kind: expr.KindObject},
	"run":    templates.RunType,
	"time":   expr.Time,
})

func (s *Set) env(f *Facts) map[string]any {
	var windows map[string]any
	if len(s.windows) > 0 {
		windows = make(map[string]any, len(s.windows))
	}
	for name, window := range s.windows {
		windows[name] = window.isOpen(f.Time)
	}
	return map[string]any{
		"windows": windows,
		"mode":    string(f.Mode), "step": &f.Step, "change": &f.Change, "checks": &f.Checks,
		"budget": f.Budget, "inputs": f.Inputs, "run": f.Run, "time": f.Time.UTC(),
	}
}

// dependsOnTheStep reports whether the value at path can differ once the step has run.
func dependsOnTheStep(path []string) bool {
	if path[0] == "step" {
		return len(path) == 1 || slices.Contains(resultFields, path[1])
	}
	return path[0] == "change" || path[0] == "checks" || path[0] == "budget" || path[0] == "time" || path[0] == "windows"
}
