package flow

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"maps"

	"sluice/expr"
	"sluice/templates"
)

// ItemText returns the item of a for_each as a script gets it.
func (a Action) ItemText() string {
	item, _ := expr.ParseJSON(a.Item)
	return expr.Text(item)
}

// Label returns a short name for the item of a for_each or the leg of a matrix, or "" with neither.
func (a Action) Label() string {
	switch {
	case a.Leg != "":
		return fmt.Sprintf("%.120s", a.Leg)
	case a.Item != nil:
		return fmt.Sprintf("%.60s", cmp.Or(a.ItemText(), `""`))
	default:
		return ""
	}
}

// Title names the item or the leg in a message.
func (a Action) Title() string {
	if a.Leg != "" {
		return "leg " + a.Label()
	}
	return "item " + a.Label()
}

// itemName is a label that no other item has, since pull requests and caches go by it.
func (a Action) itemName() string {
	if label, whole := a.Label(), cmp.Or(a.Leg, a.ItemText()); len(label) < len(whole) {
		return fmt.Sprintf("%s…%.4x", label, sha256.Sum256([]byte(whole)))
	}
	return a.Label()
}

// Variables returns what the workflow adds to a step's environment.
func (a Action) Variables(inputs expr.Values) map[string]string {
	variables := make(map[string]string, len(inputs)+len(a.Env)+1)
	for name, value := range inputs {
		variables[templates.InputVariable(name)] = expr.Text(value)
	}
	if a.Item != nil && a.Leg == "" {
		variables["SLUICE_ITEM"] = a.ItemText()
	}
	maps.Copy(variables, a.Env)
	return variables
}
