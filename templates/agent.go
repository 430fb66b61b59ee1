package templates

import (
	"fmt"
	"strings"

	"sluice/expr"
	"sluice/expr/suggest"
	"sluice/templates/yamldoc"
)

// The outputs that an agent has without declaring them.
const (
	OpenQuestions = "open_questions"
	// FreeText holds the answer of an agent that declares no outputs.
	FreeText = "text"
)

// checkRole looks at the role that a key names, and at its prompt.
func (c *checker) checkRole(n *Node, key, name string) {
	at := n.Source.Get(key)
	project := c.loader.Project
	n.Role = project.Role(name)
	names := project.RoleNames()
	if at.Kind == yamldoc.Scalar && project.Agents[name] == nil && string(n.Role.BasedOn) != name {
		c.report(at, suggest.Hint(name, names), "unknown role %q", name)
	}
	c.loader.pinRole(name)
	switch {
	case n.Has("prompt") && n.Has("prompt_file"):
		c.report(n.Source.Key("prompt_file"), "keep one", "node %q has both prompt and prompt_file", n.ID)
	case n.Has("prompt_file"):
		n.promptFile = c.loader.pin(c.File, n.Source.Get("prompt_file"))
		if n.promptFile != nil && n.promptFile.Text != "" && strings.TrimSpace(n.promptFile.Text) == "" {
			c.report(n.Source.Get("prompt_file"), "write the prompt in it", "%s is empty", n.PromptFile)
		}
	case n.Prompt == nil || n.Prompt.Source.Kind <= yamldoc.Scalar && strings.TrimSpace(n.Prompt.Source.Text) == "":
		c.report(n.Source.Key(key), "add prompt: or prompt_file:", "the agent has no prompt")
	}
}

func (c *checker) checkAgent(n *Node) {
	c.checkRole(n, "agent", n.Agent)
	if declared := n.Outputs[OpenQuestions]; declared != nil && declared.Kind != expr.KindList {
		c.report(n.Source.Get("outputs").Get(OpenQuestions), "any agent may add it; leave it out here", "%s is a list", OpenQuestions)
	}
	if n.Fallback == nil {
		return
	}
	if at := n.Fallback.Source; countExpressions(at) > 0 {
		c.report(at, "write the answer as it is", "${{ }} does not work in a fallback")
	} else if _, err := n.FallbackAnswer(); err != nil {
		c.report(at, "give it a value for each of the node's outputs, or text if there are none", "the fallback: %v", err)
	}
}

// UsesFallback reports whether the node's fallback stands in for an agent that the project does not have.
func (n *Node) UsesFallback() bool { return n.Fallback != nil && n.Role != nil && n.Role.Runtime == "" }

// IsAgent reports whether the node puts a real agent to work.
func (n *Node) IsAgent() bool { return n.Kind == KindAgent && !n.UsesFallback() }

// IsWritingAgent reports whether that agent may change files.
func (n *Node) IsWritingAgent() bool { return n.IsAgent() && n.Role.Writes() }

// FallbackAnswer returns the outputs that the fallback stands for.
func (n *Node) FallbackAnswer() (expr.Values, error) {
	at := n.Fallback.Source
	if len(n.Outputs) == 0 && at.Kind == yamldoc.Scalar {
		return n.ParseAnswer(at.Text)
	}
	if len(n.Outputs) == 0 {
		return nil, fmt.Errorf("it is %s, and the node declares no outputs", at.Kind)
	}
	values := expr.Values{}
	for _, field := range at.Entries() {
		values[field.Key.Text] = field.Value.Value()
		if field.Value.Kind == yamldoc.Scalar && n.Outputs[field.Key.Text] != nil && n.Outputs[field.Key.Text].Kind == expr.KindString {
			values[field.Key.Text] = field.Value.Text
		}
	}
	return n.ParseAnswer(expr.Text(values))
}

// ParseAnswer checks an agent's answer against the node's outputs. A code fence around the whole of it is passed over.
func (n *Node) ParseAnswer(answer string) (expr.Values, error) {
	if len(answer) > MaxOutputBytes {
		return nil, fmt.Errorf("the answer is larger than the limit of %d MB", MaxOutputBytes>>20)
	}
	answer = strings.TrimSpace(strings.TrimPrefix(answer, "\uFEFF"))
	var values expr.Values
	err := values.UnmarshalJSON([]byte(unfenced(answer)))
	if len(n.Outputs) == 0 {
		// In free text, the questions are an object on the last line.
		if err != nil {
			last := strings.TrimSpace(strings.TrimSuffix(answer, "```"))
			_ = values.UnmarshalJSON([]byte(last[strings.LastIndexByte(last, '\n')+1:]))
		}
		questions, _ := values[OpenQuestions].([]any)
		return expr.Values{FreeText: answer, OpenQuestions: append([]any{}, questions...)}, nil
	}
	if err != nil || values == nil {
		return nil, fmt.Errorf("the answer is not one JSON object: it starts %.80q", answer)
	}
	questions, isList := values[OpenQuestions].([]any)
	if !isList && values[OpenQuestions] != nil {
		return nil, fmt.Errorf("%s must be a list", OpenQuestions)
	}
	if n.Outputs[OpenQuestions] == nil {
		delete(values, OpenQuestions)
	}
	if values, err = n.checkOutputs(values, false); err != nil {
		return nil, err
	}
	values[OpenQuestions] = append([]any{}, questions...)
	return values, nil
}

func unfenced(text string) string {
	if first, rest, _ := strings.Cut(text, "\n"); strings.HasPrefix(first, "```") && strings.HasSuffix(rest, "```") {
		return strings.TrimSuffix(rest, "```")
	}
	return text
}

// AnswerSchema returns the JSON Schema of an agent's answer, or nil for free text.
func (n *Node) AnswerSchema() map[string]any {
	if len(n.Outputs) == 0 {
		return nil
	}
	properties := map[string]any{}
	required := []string{}
	for _, entry := range n.Source.Get("outputs").Entries() {
		name := entry.Key.Text
		property := map[string]any{"type": n.Outputs[name].Kind}
		if choices := n.Outputs[name].Choices; choices != nil {
			property["enum"] = choices
		} else if n.Outputs[name].Kind == expr.KindList {
			property["type"] = "array"
		}
		properties[name] = property
		required = append(required, name)
	}
	properties[OpenQuestions] = map[string]any{"type": "array", "items": map[string]any{"type": "string"}}
	return map[string]any{"type": "object", "properties": properties, "required": required, "additionalProperties": false}
}

// markAgentsWork finds the nodes that can see what an agent wrote whenever they run.
func (c *checker) markAgentsWork() {
	var starts []*Node
	for _, n := range c.Order {
		c.HasAgent = c.HasAgent || n.HasAgent()
		if n.HasAgent() {
			for _, edge := range n.After {
				starts = append(starts, edge.To)
			}
		}
	}
	for _, n := range Following(starts...) {
		n.AfterAgent = true
	}
}

// HasAgent reports whether the node is an agent, or calls a workflow that has one.
func (n *Node) HasAgent() bool { return n.IsAgent() || n.Called != nil && n.Called.HasAgent }
