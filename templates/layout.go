package templates

import (
	"encoding/json"

	"sluice/templates/yamldoc"
)

// Point is the top left corner of a node in a drawing.
type Point struct {
	X float64 `json:"x"`
	Y float64 `json:"y"`
}

// LayoutOf returns the file that says where the nodes of a workflow's file stand.
func LayoutOf(workflow string) string {
	return ProjectDir + "/layouts/" + NameOf(workflow) + ".json"
}

// ParseLayout returns the places of nodes by name. It takes a file that it cannot read for none: the nodes are then laid out automatically.
func ParseLayout(data []byte) map[string]Point {
	text, err := yamldoc.ToText(data)
	if err != nil {
		return nil
	}
	var file struct{ Nodes map[string]Point }
	if err := json.Unmarshal([]byte(text), &file); err != nil {
		return nil
	}
	return file.Nodes
}
