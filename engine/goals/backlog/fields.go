package backlog

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"sluice/expr"
	"sluice/expr/suggest"
	"sluice/templates"
)

// Limits on a goal. Those of a title and a feature count characters.
const (
	MaxTitle           = 200
	MaxFeature         = 100
	MaxTextBytes       = 32 << 10
	MaxCriteria        = 100
	MaxParamsBytes     = 128 << 10
	MaxDependencies    = 100
	MaxPriority        = 1000
	MaxOrder           = 1_000_000
	MaxParts           = 20
	MaxGoalsInOneBatch = 500
)

// Patch sets the fields of a goal that are not nil.
type Patch struct {
	Title       *string         `json:"title,omitempty"`
	Description *string         `json:"description,omitempty"`
	Acceptance  *[]string       `json:"acceptance,omitempty"`
	Priority    *int            `json:"priority,omitempty"`
	DependsOn   *[]ID           `json:"depends_on,omitempty"`
	Feature     *string         `json:"feature,omitempty"`
	Order       *int            `json:"order,omitempty"`
	Workflow    *string         `json:"workflow,omitempty"`
	Params      *expr.Values    `json:"params,omitempty"`
	Mode        *templates.Mode `json:"mode,omitempty"`
	QA          *QA             `json:"qa,omitempty"`
}

func set[T any](names *[]string, name string, field, value *T) {
	if value != nil {
		*field, *names = *value, append(*names, name)
	}
}

// Apply makes the change, and returns the names of the fields that it set. A goal that changes its feature goes to the end of it.
func (c Patch) Apply(g *Goal, brief *Brief) (names []string) {
	if c.Feature != nil && *c.Feature != g.Feature {
		g.Order = 0
	}
	set(&names, "title", &g.Title, c.Title)
	set(&names, "description", &brief.Description, c.Description)
	set(&names, "acceptance", &brief.Acceptance, c.Acceptance)
	set(&names, "priority", &g.Priority, c.Priority)
	set(&names, "depends_on", &g.DependsOn, c.DependsOn)
	set(&names, "feature", &g.Feature, c.Feature)
	set(&names, "order", &g.Order, c.Order)
	set(&names, "workflow", &g.Workflow, c.Workflow)
	set(&names, "params", &brief.Params, c.Params)
	set(&names, "mode", &g.Mode, c.Mode)
	set(&names, "qa", &g.QA, c.QA)
	g.Title, g.DependsOn = strings.TrimSpace(g.Title), slices.Compact(slices.Sorted(slices.Values(g.DependsOn)))
	return names
}

// Overtaken lists the fields that an edit sets and that no longer hold what its maker saw, unless they hold what the edit wants.
func (c Patch) Overtaken(seen Patch, g Goal, brief Brief) (names []string) {
	differing := func(other Patch) (names []string) {
		changed, changedBrief := g, brief
		other.Apply(&changed, &changedBrief)
		now, then := fieldTexts(g, brief), fieldTexts(changed, changedBrief)
		return slices.DeleteFunc(other.Apply(&Goal{}, &Brief{}), func(name string) bool { return now[name] == then[name] })
	}
	wanted := differing(c)
	return slices.DeleteFunc(differing(seen), func(name string) bool { return !slices.Contains(wanted, name) })
}

// fieldTexts gives each field of a change as text, so that an empty list equals none.
func fieldTexts(g Goal, brief Brief) map[string]string {
	return map[string]string{
		"title":       g.Title,
		"description": brief.Description,
		"acceptance":  strings.Join(brief.Acceptance, "\n"),
		"priority":    fmt.Sprint(g.Priority),
		"depends_on":  Join(g.DependsOn, ","),
		"feature":     g.Feature,
		"order":       fmt.Sprint(g.Order),
		"workflow":    g.Workflow,
		"params":      fmt.Sprint(brief.Params),
		"mode":        string(g.Mode),
		"qa":          string(g.QA),
	}
}

// CheckEncoding refuses what is not UTF-8, which JSON would quietly change.
func (c Patch) CheckEncoding() error {
	var g Goal
	var brief Brief
	c.Apply(&g, &brief)
	return g.checkEncoding(brief)
}

func (g *Goal) checkEncoding(brief Brief) error {
	texts := append([]string{g.Title, g.Feature, g.Workflow, brief.Description}, brief.Acceptance...)
	for _, value := range brief.Params {
		texts = append(texts, expr.Text(value))
	}
	if all := strings.Join(texts, "\n"); !utf8.ValidString(all) || strings.ContainsRune(all, 0) {
		return errors.New("a goal holds only UTF-8 text")
	}
	return nil
}

// TouchesTheRun reports whether the change bears on whether the goal's workflow can start.
func (c Patch) TouchesTheRun() bool {
	changesText := c.Title != nil || c.Description != nil || c.Acceptance != nil
	return changesText || c.Workflow != nil || c.Params != nil || c.Mode != nil || c.QA != nil
}

// TouchesTheOrder reports whether the change bears on which goals wait for which.
func (c Patch) TouchesTheOrder() bool {
	return c.DependsOn != nil || c.Feature != nil || c.Order != nil
}

func oneLine(text string) string {
	return strings.Join(strings.FieldsFunc(text, func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) }), " ")
}

// Check reports all that is wrong with a goal's own fields.
func (g *Goal) Check(brief Brief) error {
	problems := []error{g.checkEncoding(brief)}
	require := func(holds bool, format string, args ...any) {
		if !holds {
			problems = append(problems, fmt.Errorf(format, args...))
		}
	}
	isLine := func(text string, most int) bool {
		return utf8.RuneCountInString(text) <= most && !strings.ContainsFunc(text, unicode.IsControl) && text == strings.TrimSpace(text)
	}
	isBlank := func(text string) bool { return strings.TrimSpace(text) == "" }
	criteriaFit := len(brief.Acceptance) <= MaxCriteria && len(strings.Join(brief.Acceptance, "\n")) <= MaxTextBytes
	isKnownQA := g.QA == "" || slices.Contains(g.QA.Choices(), string(g.QA))
	require(g.Title != "" && isLine(g.Title, MaxTitle), "a title is one line of 1 to %d characters", MaxTitle)
	require(isLine(g.Feature, MaxFeature), "a feature is one line of up to %d characters, with no space around it", MaxFeature)
	require(g.Workflow != "", "a goal needs a workflow")
	require(len(brief.Description) <= MaxTextBytes, "the description is longer than the limit of %d KB", MaxTextBytes>>10)
	require(criteriaFit, "a goal has at most %d acceptance criteria, of %d KB in all", MaxCriteria, MaxTextBytes>>10)
	require(!slices.ContainsFunc(brief.Acceptance, isBlank), "an acceptance criterion is empty")
	require(len(expr.Text(brief.Params)) <= MaxParamsBytes, "the params are larger than the limit of %d KB", MaxParamsBytes>>10)
	require(g.Priority >= -MaxPriority && g.Priority <= MaxPriority, "a priority is from %d to %d", -MaxPriority, MaxPriority)
	require(g.Order >= 0 && g.Order <= MaxOrder, "an order is from 1 to %d", MaxOrder)
	require(g.Order == 0 || g.Feature != "", "only a goal in a feature has an order")
	require(len(g.DependsOn) <= MaxDependencies, "a goal depends on at most %d others", MaxDependencies)
	require(isKnownQA, "there is no QA %.80q; %s", g.QA, suggest.Hint(string(g.QA), g.QA.Choices()))
	return errors.Join(problems...)
}

// Add stores a new goal.
func (g *Goal) Add(book Tx, brief Brief, actor string) {
	book.Save(g)
	book.SaveBrief(g, brief)
	book.SaveDependencies(g)
	book.Record(Act{Type: "goal_added", Actor: actor, At: g.CreatedAt, Goal: g, Result: string(g.State)})
}

// Task words a goal for an agent.
func (g *Goal) Task(brief Brief) string {
	parts := []string{g.Title, strings.TrimSpace(brief.Description)}
	if len(brief.Acceptance) > 0 {
		parts = append(parts, "Acceptance criteria:\n"+bullets(brief.Acceptance))
	}
	if brief.Comment != "" {
		heading := "What a person said about the last round, of which nothing that was merged has been reverted:"
		if g.Round == 0 {
			heading = "What a person added:"
		}
		parts = append(parts, heading+"\n"+brief.Comment)
	}
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), "\n\n")
}

func bullets(items []string) string {
	if len(items) == 0 {
		return ""
	}
	return "- " + strings.Join(items, "\n- ")
}

// Inputs returns the goal's params, with those of its fields that a workflow has an input for. An empty field leaves a default alone.
func (g *Goal) Inputs(brief Brief, w *templates.Workflow) (map[string]any, error) {
	_, isParam := brief.Params["qa"]
	if g.QA != "" && w.Inputs["qa"] == nil {
		return nil, fmt.Errorf("%s has no input qa, so choosing when QA runs would do nothing", w.Name)
	}
	if g.QA != "" && isParam {
		return nil, errors.New("qa is given twice: for the goal, and as a param")
	}
	inputs := map[string]any{}
	for name, text := range map[string]string{
		"goal_id": g.ID.String(), "title": g.Title, "description": brief.Description, "acceptance": bullets(brief.Acceptance),
		"comment": brief.Comment, "qa": string(g.QA), "task": g.Task(brief),
	} {
		switch input := w.Inputs[name]; {
		case input == nil || text == "" && input.Default != nil:
		case name == "acceptance" && input.Type == "list":
			criteria := make([]any, len(brief.Acceptance))
			for i, criterion := range brief.Acceptance {
				criteria[i] = criterion
			}
			inputs[name] = criteria
		case name == "qa":
			inputs[name] = cmp.Or(text, string(BeforeMerge))
		default:
			inputs[name] = text
		}
	}
	for name, value := range brief.Params {
		inputs[name] = value
	}
	return inputs, nil
}
