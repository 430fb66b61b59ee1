package splice

import (
	"slices"
	"strings"

	"sluice/templates/yamldoc"
)

// mergeValues merges three values, any of which may be missing, and reports whether the two sides agree.
// Where they disagree, the result has the draft's value.
func mergeValues(base, draft, branch *Value) (*Value, bool) {
	switch {
	case Equal(base, draft) || Equal(draft, branch):
		return branch, true
	case Equal(base, branch):
		return draft, true
	case draft == nil || branch == nil || draft.Kind != yamldoc.Map || branch.Kind != yamldoc.Map || !base.CanBeMap():
		return draft, false
	}
	base, draft, branch = withSameKeys(base, draft, branch)
	old := fieldsOf(base)
	ours, theirs := fieldsOf(draft), fieldsOf(branch)
	onlyTheirs := slices.DeleteFunc(slices.Clone(branch.Fields), func(field yamldoc.Field) bool { return ours[field.Key.Text] != nil })
	merged, allAgree := Map(), true
	for _, field := range slices.Concat(draft.Fields, onlyTheirs) {
		key := field.Key.Text
		value, agrees := mergeValues(old[key], ours[key], theirs[key])
		// What both sides added under one name, such as a node, is two things and not two halves of one.
		if old[key] == nil && ours[key] != nil && theirs[key] != nil && !Equal(ours[key], theirs[key]) {
			value, agrees = ours[key], false
		}
		allAgree = allAgree && agrees
		if value != nil {
			merged.Fields = append(merged.Fields, yamldoc.Field{Key: field.Key, Value: value})
		}
	}
	return merged, allAgree
}

// mergeFavouring merges three values, and takes the favoured side's wherever the two disagree.
func mergeFavouring(base, favoured, other *Value) *Value {
	merged, _ := mergeValues(base, favoured, other)
	return merged
}

// withSameKeys gives a key that one side renamed its new name in all three maps. Otherwise the rename would count as a deletion.
func withSameKeys(base, draft, branch *Value) (newBase, newDraft, newBranch *Value) {
	names := map[string]string{}
	for _, sides := range [][2]*Value{{draft, branch}, {branch, draft}} {
		renamer, other := sides[0], sides[1]
		for old, name := range RenamedKeys(base, renamer) {
			if other.Get(old) != nil && other.Get(name) == nil {
				names[old] = name
			}
		}
	}
	if len(names) == 0 {
		return base, draft, branch
	}
	renamed := func(m *Value) *Value {
		fields := slices.Clone(m.Entries())
		for i, field := range fields {
			if name, isRenamed := names[field.Key.Text]; isRenamed {
				fields[i].Key = Plain(name)
			}
		}
		return &Value{Kind: yamldoc.Map, Fields: fields}
	}
	return renamed(base), renamed(draft), renamed(branch)
}

// isMerge reports whether got is a merge of three values. It accepts whatever the line merge made of two changes to one script,
// or to different items of one list. If a person has settled the conflicts, one side may win where the two disagree.
func isMerge(got, base, draft, branch *Value, settled bool) bool {
	if want, agrees := mergeValues(base, draft, branch); agrees {
		return Equal(got, want)
	}
	areAlike := !slices.ContainsFunc([]*Value{got, base, draft, branch}, func(v *Value) bool { return v == nil || v.Kind != got.Kind })
	// One side never wins a whole map, since the other may have changed keys of it that are not in dispute.
	areMaps := areAlike && got.Kind == yamldoc.Map
	if settled && !areMaps && (Equal(got, draft) || Equal(got, branch)) {
		return true
	}
	if !areAlike {
		return false
	}
	switch got.Kind {
	case yamldoc.Map:
		base, draft, branch = withSameKeys(base, draft, branch)
		have := fieldsOf(got)
		old := fieldsOf(base)
		ours := fieldsOf(draft)
		theirs := fieldsOf(branch)
		return !slices.ContainsFunc(slices.Concat(got.Fields, draft.Fields, branch.Fields), func(field yamldoc.Field) bool {
			key := field.Key.Text
			return !isMerge(have[key], old[key], ours[key], theirs[key], settled)
		})
	case yamldoc.List:
		return isListMerge(got.Items, base.Items, draft.Items, branch.Items, settled)
	case yamldoc.Null, yamldoc.Scalar:
	}
	return strings.Contains(base.Text, "\n")
}

// isListMerge reports whether each item of got comes from one side, or is a merge of the items at its index.
func isListMerge(got, base, draft, branch []*Value, settled bool) bool {
	sides := slices.Concat(draft, branch)
	sameLength := len(got) == len(base) && len(draft) == len(base) && len(branch) == len(base)
	for i, item := range got {
		if slices.ContainsFunc(sides, func(other *Value) bool { return Equal(item, other) }) {
			continue
		}
		if !sameLength || !isMerge(item, base[i], draft[i], branch[i], settled) {
			return false
		}
	}
	return true
}
