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

// Label returns a short name for the item of a for_each, or "" without one.
func (a Action) Label() string {
	if a.Item == nil {
		return ""
	}
	return fmt.Sprintf("%.60s", cmp.Or(a.ItemText(), `""`))
}

// itemName is a label that no other item has, since pull requests and caches go by it.
func (a Action) itemName() string {
	if label, whole := a.Label(), a.ItemText(); len(label) < len(whole) {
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
	if a.Item != nil {
		variables["SLUICE_ITEM"] = a.ItemText()
	}
	maps.Copy(variables, a.Env)
	return variables
}
