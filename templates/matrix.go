package templates

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"sluice/expr"
	"sluice/templates/yamldoc"
)

// The keys of a matrix that are not its variables.
const (
	includeKey = "include"
	excludeKey = "exclude"
)

// Leg is one combination of a matrix.
type Leg struct {
	Values expr.Values
	// Name tells the leg from the others, as in "go=1.25, db=16".
	Name string
}

// FansOut reports whether the node runs once for each item of a for_each, or for each leg of a matrix.
func (n *Node) FansOut() bool { return n.ForEach != nil || n.Matrix != nil }

// FanOut returns the node's for_each or matrix, or nil.
func (n *Node) FanOut() *Value { return cmp.Or(n.ForEach, n.Matrix) }

// MayHaveNoItems reports whether the node fans out to something that may be empty, so that it does no work at all.
func (n *Node) MayHaveNoItems() bool {
	if n.Matrix != nil {
		return !n.Matrix.IsLiteral()
	}
	return n.ForEach != nil && len(n.ForEach.Source.Items) == 0
}

// MatrixVariable returns the environment variable that holds a variable of a matrix.
func MatrixVariable(name string) string {
	return "MATRIX_" + strings.ToUpper(strings.ReplaceAll(name, "-", "_"))
}

// Legs works out the combinations of a node's matrix, from its value with the expressions filled in.
func (n *Node) Legs(value any) ([]Leg, error) {
	fields, isObject := value.(map[string]any)
	if !isObject {
		return nil, fmt.Errorf("%.80s is not an object of lists", expr.Text(value))
	}
	m, err := readMatrix(fields, n.Matrix.Source)
	if err != nil {
		return nil, err
	}
	legs, err := m.combinations()
	if err != nil {
		return nil, err
	}
	legs = m.withIncluded(legs)
	if len(legs) > MaxItems {
		return nil, errTooManyLegs
	}
	makeMixedValuesText(legs)
	return legs, checkLegs(legs)
}

var errTooManyLegs = fmt.Errorf("it has more than %d combinations", MaxItems)

// matrix holds the parts of a matrix key.
type matrix struct {
	// names lists the variables in the order in which they are written.
	names            []string
	values           map[string][]any
	include, exclude []map[string]any
}

func readMatrix(fields map[string]any, source *yamldoc.Node) (m matrix, err error) {
	m.values = map[string][]any{}
	for _, name := range keysAsWritten(fields, source) {
		list, isList := fields[name].([]any)
		if !isList && (name == "fail-fast" || name == "max-parallel") {
			return m, fmt.Errorf("there is no %s; every leg finishes, and concurrency says how many run at once", name)
		}
		if !isList {
			return m, fmt.Errorf("%s must be a list, not %.80s", name, expr.Text(fields[name]))
		}
		switch name {
		case includeKey:
			m.include, err = objectsOf(name, list)
		case excludeKey:
			m.exclude, err = objectsOf(name, list)
		default:
			m.names = append(m.names, name)
			m.values[name] = list
		}
		if err != nil {
			return m, err
		}
	}
	for _, excluded := range m.exclude {
		for _, name := range slices.Sorted(maps.Keys(excluded)) {
			if !slices.Contains(m.names, name) {
				return m, fmt.Errorf("exclude names %q, which is no variable of the matrix", name)
			}
		}
	}
	return m, nil
}

// keysAsWritten lists the keys of an object in the order of its YAML. Those of a computed object are sorted.
func keysAsWritten(fields map[string]any, source *yamldoc.Node) (keys []string) {
	if source.Kind != yamldoc.Map {
		return slices.Sorted(maps.Keys(fields))
	}
	for _, field := range source.Fields {
		keys = append(keys, field.Key.Text)
	}
	return keys
}

func objectsOf(key string, list []any) ([]map[string]any, error) {
	objects := make([]map[string]any, len(list))
	for i, item := range list {
		object, _ := item.(map[string]any)
		if len(object) == 0 {
			return nil, fmt.Errorf("each item of %s must give variables their values, as {go: 1.25}, not %.80s", key, expr.Text(item))
		}
		objects[i] = object
	}
	return objects, nil
}

// combinations returns every combination that is not excluded. The last variable changes fastest.
func (m matrix) combinations() ([]Leg, error) {
	if len(m.names) == 0 {
		return nil, nil
	}
	all := []expr.Values{{}}
	for _, name := range m.names {
		if len(all)*len(m.values[name]) > MaxItems {
			return nil, errTooManyLegs
		}
		var longer []expr.Values
		for _, values := range all {
			for _, value := range m.values[name] {
				next := maps.Clone(values)
				next[name] = value
				longer = append(longer, next)
			}
		}
		all = longer
	}
	var legs []Leg
	for _, values := range all {
		isExcluded := func(excluded map[string]any) bool { return m.agrees(excluded, values) }
		if !slices.ContainsFunc(m.exclude, isExcluded) {
			legs = append(legs, Leg{Values: values, Name: legName(m.names, values)})
		}
	}
	return legs, nil
}

// agrees reports whether an item of include or exclude has a combination's value for each variable of the matrix that it names.
func (m matrix) agrees(item map[string]any, combination expr.Values) bool {
	for name, value := range item {
		if slices.Contains(m.names, name) && !covers(value, combination[name]) {
			return false
		}
	}
	return true
}

// covers compares values by their text, so that 1.25 and "1.25" are one version. Of an object, it is enough to give some fields.
func covers(wanted, value any) bool {
	wantedFields, wantsObject := wanted.(map[string]any)
	fields, isObject := value.(map[string]any)
	if !wantsObject || !isObject {
		return expr.Text(wanted) == expr.Text(value)
	}
	for name, field := range wantedFields {
		if !covers(field, fields[name]) {
			return false
		}
	}
	return true
}

// withIncluded adds each item of include to the combinations that it agrees with. An item that agrees with none is a leg of its own.
func (m matrix) withIncluded(combinations []Leg) []Leg {
	var added []Leg
	for _, item := range m.include {
		isUsed := false
		for _, leg := range combinations {
			if m.agrees(item, leg.Values) {
				isUsed = true
				m.extend(leg, item)
			}
		}
		if !isUsed {
			added = append(added, Leg{Values: maps.Clone(item), Name: legName(m.namesOf(item), item)})
		}
	}
	return append(combinations, added...)
}

func (m matrix) extend(leg Leg, item map[string]any) {
	for name, value := range item {
		if !slices.Contains(m.names, name) {
			leg.Values[name] = value
		}
	}
}

// namesOf lists the names in an item of include: first the variables of the matrix, and then the others.
func (m matrix) namesOf(item map[string]any) []string {
	names := slices.DeleteFunc(slices.Clone(m.names), func(name string) bool { return item[name] == nil })
	for _, name := range slices.Sorted(maps.Keys(item)) {
		if !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}

func legName(names []string, values map[string]any) string {
	parts := make([]string, len(names))
	for i, name := range names {
		parts[i] = name + "=" + expr.Text(values[name])
	}
	return strings.Join(parts, ", ")
}

// makeMixedValuesText gives a variable one type. In [1.20, 1.21], YAML has a text and a number, and both are meant as versions.
func makeMixedValuesText(legs []Leg) {
	isText := map[string]bool{}
	for _, leg := range legs {
		for name, value := range leg.Values {
			isText[name] = isText[name] || expr.KindOf(value) == expr.KindString
		}
	}
	for _, leg := range legs {
		for name, value := range leg.Values {
			if isText[name] && expr.KindOf(value) == expr.KindNumber {
				leg.Values[name] = expr.Text(value)
			}
		}
	}
}

func checkLegs(legs []Leg) error {
	isNamed := map[string]bool{}
	variables := map[string]string{}
	for _, leg := range legs {
		if isNamed[leg.Name] {
			return fmt.Errorf("it has the combination %.200s twice", leg.Name)
		}
		isNamed[leg.Name] = true
		for _, name := range slices.Sorted(maps.Keys(leg.Values)) {
			if len(name) > 128 || !validInput().MatchString(name) {
				return fmt.Errorf("%.80q is not a valid name for a variable", name)
			}
			variable := MatrixVariable(name)
			if other := cmp.Or(variables[variable], name); other != name {
				return fmt.Errorf("%q and %q would both be %s", other, name, variable)
			}
			variables[variable] = name
		}
	}
	return nil
}

var errNoLegs = errors.New("it has no combination")

// checkMatrix checks a matrix whose expressions have been compiled, and notes the types of its variables.
func (c *checker) checkMatrix(n *Node) {
	const hint = "write matrix: {NAME: [a, b]}, or one ${{ }} that gives such an object"
	at := n.Source.Key("matrix")
	if n.ForEach != nil {
		c.report(at, "make the list a variable of the matrix", "node %q has both for_each and matrix", n.ID)
	}
	if kind := n.Matrix.Kind(); kind != expr.KindObject && (kind != expr.KindAny || n.Matrix.IsLiteral()) {
		c.report(at, hint, "matrix must be a map of lists")
		return
	}
	if !n.Matrix.IsLiteral() {
		n.matrixTypes = typesOfComputedMatrix(n.Matrix.Source)
		return
	}
	legs, err := n.Legs(n.Matrix.Source.Value())
	if err == nil && len(legs) == 0 {
		err = errNoLegs
	}
	if err != nil {
		c.report(at, hint, "matrix: %v", err)
		return
	}
	n.matrixTypes = typesOfLegs(legs)
}

// typesOfLegs gives each variable the type of its values, or any type if they differ or a leg has none.
func typesOfLegs(legs []Leg) map[string]*expr.Type {
	types := map[string]*expr.Type{}
	for _, leg := range legs {
		for name, value := range leg.Values {
			types[name] = &expr.Type{Kind: expr.KindOf(value)}
		}
	}
	for name, wanted := range types {
		if slices.ContainsFunc(legs, func(leg Leg) bool { return leg.Values[name] == nil || expr.KindOf(leg.Values[name]) != wanted.Kind }) {
			types[name] = expr.Any
		}
	}
	return types
}

// typesOfComputedMatrix returns nil if even the names of the variables are known only in a run.
func typesOfComputedMatrix(source *yamldoc.Node) map[string]*expr.Type {
	if source.Kind != yamldoc.Map || source.Key(includeKey) != nil {
		return nil
	}
	types := map[string]*expr.Type{}
	for _, field := range source.Fields {
		if field.Key.Text != excludeKey {
			types[field.Key.Text] = expr.Any
		}
	}
	return types
}

// legScope adds what each item or leg of a node can read. A leg also reads the variables of the matrices around it.
func (n *Node) legScope(scope *expr.Type) *expr.Type {
	if n.ForEach != nil {
		return scope.With(map[string]*expr.Type{"item": expr.Any})
	}
	if n.Matrix == nil {
		return scope
	}
	variables := &expr.Type{Kind: expr.KindObject}
	outer := cmp.Or(scope.Fields["matrix"], expr.Object("matrix variable", nil))
	if n.matrixTypes != nil && outer.Fields != nil {
		variables = outer.With(n.matrixTypes)
	}
	return scope.With(map[string]*expr.Type{"matrix": variables})
}
