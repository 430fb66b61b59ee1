package templates

import (
	"cmp"
	"fmt"
	"iter"
	"strings"

	"sluice/expr"
)

// Graph is a workflow, for drawing.
type Graph struct {
	Nodes []GraphNode `json:"nodes"`
	Edges []GraphEdge `json:"edges"`
}

// GraphNode is a node as it is written.
type GraphNode struct {
	ID          string   `json:"id"`
	Kind        Kind     `json:"kind"`
	Line        int      `json:"line"`
	Description string   `json:"description,omitempty"`
	Action      string   `json:"action,omitempty"`
	If          string   `json:"if,omitempty"`
	Optional    bool     `json:"optional,omitempty"`
	Always      bool     `json:"always,omitempty"`
	ForEach     bool     `json:"for_each,omitempty"`
	Retries     int      `json:"retries,omitempty"`
	Lock        string   `json:"lock,omitempty"`
	Resources   string   `json:"resources,omitempty"`
	Risk        Risk     `json:"risk,omitempty"`
	Tags        []string `json:"tags,omitempty"`
	// Environment is the one that the node deploys to, or an expression.
	Environment string `json:"environment,omitempty"`
	// Matrix is an expression, or JSON. Tools holds each as NAME@VERSION, and Services their names.
	Matrix   string   `json:"matrix,omitempty"`
	Dir      string   `json:"dir,omitempty"`
	Sources  []string `json:"sources,omitempty"`
	Tools    []string `json:"tools,omitempty"`
	Image    string   `json:"image,omitempty"`
	Services []string `json:"services,omitempty"`
	// Prompt, Runtime and Fallback describe an agent. Fallback says that its answer stands in for one.
	Prompt   string  `json:"prompt,omitempty"`
	Runtime  Runtime `json:"runtime,omitempty"`
	Fallback bool    `json:"fallback,omitempty"`
}

// GraphEdge is a need, or one target of a transition.
type GraphEdge struct {
	ID   string    `json:"id"`
	From string    `json:"from"`
	To   string    `json:"to"`
	Kind string    `json:"kind"`
	On   []Outcome `json:"on,omitempty"`
	When string    `json:"when,omitempty"`
	Max  int       `json:"max,omitempty"`
	// Via numbers the transition from 1, and is 0 for a need.
	Via int `json:"-"`
}

// Graph describes the workflow as far as it can be, even with mistakes in it.
func (w *Workflow) Graph() *Graph {
	graph := &Graph{Nodes: []GraphNode{}, Edges: []GraphEdge{}}
	for _, n := range w.Order {
		var words []string
		for _, part := range n.Source.Get(string(n.Form())).Each() {
			words = append(words, part.Text)
		}
		if n.IsGroup() {
			words = []string{strings.Join(IDs(n.Called.Order), ", ")}
		}
		node := GraphNode{
			ID:          n.ID,
			Kind:        cmp.Or(n.Form(), KindDecision),
			Line:        n.key.Line,
			Description: n.Description,
			Action:      strings.Join(words, " "),
			If:          n.If.String(),
			Resources:   n.Resources.String(),
			Optional:    n.Optional, Always: n.Always, ForEach: n.FansOut(), Lock: n.Lock, Risk: n.EffectiveRisk(), Tags: n.Tags,
		}
		node.addSettings(n)
		if n.Role != nil {
			node.Runtime = n.Role.Runtime
			node.Fallback = n.UsesFallback()
		}
		if n.Prompt != nil {
			node.Prompt = fmt.Sprintf("%.2000s", n.Prompt.Source.Text)
		}
		if n.IsDeployment() {
			node.Environment = n.Environment.Source.Text
		}
		if n.Retry != nil {
			node.Retries = n.Retry.Max
		}
		graph.Nodes = append(graph.Nodes, node)
	}
	for edge := range w.Edges() {
		graph.Edges = append(graph.Edges, edge)
	}
	return graph
}

// addSettings says where and with what a node's steps run.
func (node *GraphNode) addSettings(n *Node) {
	if n.Matrix != nil {
		node.Matrix = fmt.Sprintf("%.2000s", expr.Text(n.Matrix.Source.Value()))
	}
	if dir := n.Source.Get("dir"); dir != nil {
		node.Dir = dir.Text
	}
	for _, glob := range n.Source.Get("sources").Each() {
		node.Sources = append(node.Sources, glob.Text)
	}
	equipped := n.Source
	if n.IsGroup() {
		equipped = n.body
	}
	for _, tool := range equipped.Get("tools").Entries() {
		node.Tools = append(node.Tools, tool.Key.Text+"@"+tool.Value.Text)
	}
	if image := equipped.Get("image"); image != nil {
		node.Image = image.Text
	}
	for _, service := range equipped.Get("services").Entries() {
		node.Services = append(node.Services, service.Key.Text)
	}
}

// String returns the condition as it is written, or "" for none.
func (c *Condition) String() string {
	if c == nil || c.Source == nil {
		return ""
	}
	return strings.TrimSpace(c.Source.Text)
}

// Edges yields the needs, and each target of each transition.
func (w *Workflow) Edges() iter.Seq[GraphEdge] {
	return func(yield func(GraphEdge) bool) {
		for _, n := range w.Order {
			for _, edge := range n.After {
				if edge.Needed && !yield(GraphEdge{ID: n.ID + ">" + edge.To.ID, From: n.ID, To: edge.To.ID, Kind: "needs"}) {
					return
				}
			}
			if !yieldTransitions(n, yield) {
				return
			}
		}
	}
}

// yieldTransitions yields each target of each of a node's transitions, and reports whether to go on.
func yieldTransitions(n *Node, yield func(GraphEdge) bool) bool {
	for i, t := range n.Transitions {
		edge := GraphEdge{From: n.ID, Kind: "transition", On: t.On, When: t.When.String(), Max: t.Max, Via: i + 1}
		if t.IsLoop() {
			edge.Kind = "loop"
		}
		for _, target := range t.Targets {
			edge.To = target.ID
			edge.ID = fmt.Sprint(n.ID, ">", edge.To, "#", edge.Via)
			if !yield(edge) {
				return false
			}
		}
	}
	return true
}
