package editor

import (
	"cmp"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"sluice/editor/splice"
	"sluice/expr"
	"sluice/templates"
)

// Renames holds the new names of a workflow and its nodes, which the project's other files are to follow.
type Renames struct {
	Workflow string
	// NewName is empty if the workflow keeps its name.
	NewName string
	// Nodes maps the old addresses of nodes to their new names.
	Nodes map[string]string
}

// Follow returns the calling workflows, tests and policies that change with the names. A file that goes is nil.
// A file that is not YAML is left as it is, since it has its mistakes already.
func (r Renames) Follow(project templates.Source) (map[string][]byte, error) {
	f := &referenceFollower{Renames: r, project: project, workflows: map[string]*splice.Value{}, changed: map[string][]byte{}}
	if r.NewName == "" && len(r.Nodes) == 0 {
		return f.changed, nil
	}
	if err := f.editEach(templates.WorkflowsDir, f.remember); err != nil {
		return nil, err
	}
	if err := f.editEach(templates.WorkflowsDir, f.workflow); err != nil {
		return nil, err
	}
	if err := f.editEach(templates.TestsDir, f.test); err != nil {
		return nil, err
	}
	if err := f.editEach(templates.PoliciesDir, f.policy); err != nil {
		return nil, err
	}
	return f.changed, f.moveTests()
}

type referenceFollower struct {
	Renames
	project templates.Source
	// workflows holds each workflow by name, as it was. It holds each group too, as workflow/group.
	workflows map[string]*splice.Value
	changed   map[string][]byte
	// testsToMove lists the tests that find their workflow by their own file name.
	testsToMove []string
	// edited remembers what became of each value of the current file, for the anchors that share it.
	edited map[*splice.Value]*splice.Value
}

func (f *referenceFollower) editEach(dir string, edit func(file string, root *splice.Value) *splice.Value) error {
	files, err := f.project.List(dir)
	if err != nil {
		return err
	}
	for _, file := range files {
		data, _ := read(f.project, file)
		text, _ := splice.Decode(data)
		doc, err := splice.Open(file, text)
		if err != nil {
			continue
		}
		f.edited = map[*splice.Value]*splice.Value{}
		want := edit(file, doc.Root)
		if splice.Equal(want, doc.Root) {
			continue
		}
		for _, field := range want.Entries() {
			if strings.HasPrefix(field.Key.Text, "x-") {
				want = splice.Put(want, field.Key.Text, renamer{done: f.edited}.value(field.Value, inShared))
			}
		}
		doc, err = doc.Rewrite(want)
		if err != nil {
			return refuse("%s cannot follow the new name: %v", file, err)
		}
		f.changed[file] = splice.Encode(doc.Text, data)
	}
	return nil
}

// update returns v with a change made to each value at a path. A * in the path stands for every item or entry.
func (f *referenceFollower) update(v *splice.Value, at string, change func(*splice.Value) *splice.Value) *splice.Value {
	result := *v
	if at == "" {
		result = *change(v)
	} else {
		step, rest, _ := strings.Cut(at, ".")
		result.Items, result.Fields = slices.Clone(v.Items), slices.Clone(v.Fields)
		for i, item := range v.Items {
			if step == "*" {
				result.Items[i] = f.update(item, rest, change)
			}
		}
		for i, field := range v.Fields {
			if step == "*" || step == field.Key.Text {
				result.Fields[i].Value = f.update(field.Value, rest, change)
			}
		}
	}
	if splice.Equal(&result, v) {
		return v
	}
	for original, latest := range f.edited {
		if latest == v {
			f.edited[original] = &result
		}
	}
	f.edited[v] = &result
	return &result
}

// inText makes a change of a scalar out of a change of its text.
func inText(change func(string) string) func(*splice.Value) *splice.Value {
	return func(v *splice.Value) *splice.Value {
		if text := change(v.Text); text != v.Text {
			return splice.Text(text)
		}
		return v
	}
}

// inKeys makes a change of a map out of a change of its keys. A key keeps its position, by which a rewrite knows it.
func inKeys(change func(string) string) func(*splice.Value) *splice.Value {
	return func(v *splice.Value) *splice.Value {
		result := *v
		result.Fields = slices.Clone(v.Fields)
		for i, field := range v.Fields {
			key := *field.Key
			key.Text = change(key.Text)
			result.Fields[i].Key = &key
		}
		return &result
	}
}

func (f *referenceFollower) workflowName(name string) string {
	if name == f.Workflow {
		return cmp.Or(f.NewName, name)
	}
	return name
}

// remember notes a workflow and its groups, and changes nothing.
func (f *referenceFollower) remember(file string, root *splice.Value) *splice.Value {
	name := templates.NameOf(file)
	f.workflows[name] = root
	for address, node := range allNodesOf(root) {
		if isGroup(node) {
			f.workflows[joinAddress(name, address)] = node
		}
	}
	return root
}

func (f *referenceFollower) workflow(file string, root *splice.Value) *splice.Value {
	name := templates.NameOf(file)
	if name == f.Workflow {
		return root
	}
	for _, address := range slices.Sorted(maps.Keys(allNodesOf(root))) {
		group, _ := splitAddress(address)
		at := strings.Join(pathOfNode(address), ".")
		consumed := inText(func(producer string) string { return f.producer(joinAddress(name, group), producer) })
		root = f.update(root, at+".workflow", inText(f.workflowName))
		root = f.update(root, at+".consumes", consumed)
		root = f.update(root, at+".consumes.*", consumed)
	}
	return root
}

// producer returns the new name of what a node consumes. That is a step of the node's own group, or of a group around it.
func (f *referenceFollower) producer(group, name string) string {
	first, _, _ := strings.Cut(name, "/")
	group = strings.TrimSuffix(group, "/")
	for group != "" && f.workflows[group].Get("nodes").Get(first) == nil {
		group, _ = splitAddress(group)
	}
	return f.step(group, name)
}

// A step is named as node, node[item] or call/node.
var stepName = regexp.MustCompile(`(?s)^([^/\[]+)(\[.*?\])?(?:/(.*))?$`)

// step returns the new name of a step of a workflow, which may lie in a group or in a workflow that it calls.
func (f *referenceFollower) step(workflow, name string) string {
	parts := stepName.FindStringSubmatch(name)
	if parts == nil || workflow == "" {
		return name
	}
	node := parts[1]
	item := parts[2]
	inner := parts[3]
	called := textOf(splice.At(f.workflows[workflow], "nodes", node), "workflow")
	whole := joinAddress(workflow, node)
	if f.workflows[whole] != nil {
		called = whole
	}
	if address, isRenamedFile := strings.CutPrefix(whole, f.Workflow+"/"); isRenamedFile {
		node = cmp.Or(f.Nodes[address], node)
	}
	if inner == "" {
		return node + item
	}
	return node + item + "/" + f.step(called, inner)
}

func (f *referenceFollower) test(file string, root *splice.Value) *splice.Value {
	workflow := textOf(root, "workflow")
	if workflow == "" {
		workflow = templates.NameOf(file)
		if workflow == f.Workflow && f.NewName != "" {
			f.testsToMove = append(f.testsToMove, file)
		}
	}
	step := func(name string) string { return f.step(workflow, name) }
	for _, at := range []string{"steps", "decisions", "expect.attempts", "expect.nodes"} {
		root = f.update(root, "cases.*."+at, inKeys(step))
	}
	for _, at := range []string{"expect.path.*", "expect.requests.*", "expect.requests.*.node"} {
		root = f.update(root, "cases.*."+at, inText(step))
	}
	return f.update(root, "workflow", inText(f.workflowName))
}

func (f *referenceFollower) moveTests() error {
	for _, file := range f.testsToMove {
		target := path.Join(path.Dir(file), f.NewName+path.Ext(file))
		if there, _ := read(f.project, target); there != nil {
			return refuse("its tests in %s are named after it, and there is a %s already", file, target)
		}
		data, err := read(f.project, file)
		if err != nil {
			return err
		}
		if f.changed[file] != nil {
			data = f.changed[file]
		}
		f.changed[target] = data
		f.changed[file] = nil
	}
	return nil
}

func (f *referenceFollower) policy(_ string, root *splice.Value) *splice.Value {
	for _, at := range []string{"rules.*.when", "invariants.*.nodes", "invariants.*.harmless"} {
		root = f.update(root, at, inText(f.condition))
	}
	return root
}

func (f *referenceFollower) condition(text string) string {
	text = expr.RenameCompared(text, "step", "id", f.nodeInPolicy)
	text = expr.RenameCompared(text, "checks", "", f.nodeInPolicy)
	return expr.RenameCompared(text, "run", "workflow", func(old string) (string, bool) {
		if old == f.Workflow {
			return f.NewName, false
		}
		return "", false
	})
}

// nodeInPolicy renames a step in a policy. A policy judges every workflow, so it keeps a name that another workflow uses too.
func (f *referenceFollower) nodeInPolicy(old string) (name string, keepsOld bool) {
	first, _, _ := strings.Cut(old, "/")
	for _, workflow := range slices.Sorted(maps.Keys(f.workflows)) {
		renamed := f.step(workflow, old)
		if renamed != old {
			name = renamed
		} else if splice.At(f.workflows[workflow], "nodes", first) != nil {
			keepsOld = true
		}
	}
	return name, keepsOld && name != ""
}
