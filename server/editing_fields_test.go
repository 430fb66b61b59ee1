package server

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"sluice/editor"
	"sluice/engine/auth/access"
)

const anchored = `x-defaults: &defaults {timeout: 5m, retry: {max: 1}}
nodes:
  build:
    <<: *defaults
    run: |
      one
      two
  test:
    # It took 8 in March.
    timeout: &long '10m'   # at most
    check: make
  lint: {check: lint, timeout: *long}
  route:
    transitions:
      - {when: "1 == 1", to: build} # first
      - {when: "2 == 2", to: test} # second
      - {when: "3 == 3", to: lint} # third
`

// id returns the identity that the tab last saw at a dotted path.
func (t *tab) id(path string) string {
	id := t.view.IDs
	for step := range strings.SplitSeq(path, ".") {
		id = id.Parts[step]
	}
	return id.ID
}

// retype changes a field as a form does, and returns the refusal. Empty text takes the key out.
func (t *tab) retype(item, key, was, text string) string {
	op := editor.Operation{Op: "delete", Item: item, Path: []string{key}, Was: must(json.Marshal(was))}
	if text != "" {
		op.Op, op.Value = "set", must(json.Marshal(text))
	}
	return t.try("%s", must(json.Marshal(op)))
}

func twoEditors(t *testing.T, workflow string) (s *site, ann, bo *tab) {
	s = newSite(t)
	s.project("p", "workflows/ci.yaml", workflow)
	return s, s.tab(s.token("ann", access.Editor), ciFile), s.tab(s.token("bo", access.Editor), ciFile)
}

func TestWhatIsTypedOnTheWayToAValueLeavesNoTrace(t *testing.T) {
	_, ann, bo := twoEditors(t, anchored)
	typeInTurn := func(node string, texts ...string) {
		for i := range texts[1:] {
			equal(t, ann.retype(ann.id("nodes."+node), "timeout", texts[i], texts[i+1]), "")
		}
	}
	typeInTurn("test", "10m", "", "1", "a: b", "10m")
	typeInTurn("build", "5m", "", "5", "5m")
	equal(t, ann.text, anchored)
	contains(t, ann.try(`{"op":"undo"}`), "nothing of yours")

	typeInTurn("build", "5m", "")
	bo.set("nodes.test.check", `"make all"`)
	typeInTurn("build", "", "7m")
	equal(t, ann.text, strings.NewReplacer("      two\n", "      two\n    timeout: 7m\n", "make", "make all").Replace(anchored))
}

func TestAnEditFollowsItsItemAndItsNode(t *testing.T) {
	s, ann, bo := twoEditors(t, anchored)
	first, second := ann.id("nodes.route.transitions.0"), ann.id("nodes.route.transitions.1")
	test := ann.id("nodes.test")
	bo.do(`{"op":"remove","nodes":["build"]}`)
	bo.do(`{"op":"rename","from":"test","name":"unit"}`)
	equal(t, ann.retype(second, "when", "2 == 2", "2 == 4"), "")
	contains(t, ann.retype(first, "when", "1 == 1", "1 == 4"), "deleted")
	contains(t, ann.text, `{when: "2 == 4", to: unit} # second`, `{when: "3 == 3", to: lint} # third`, "!first")

	ann.do(`{"op":"raise","item":%q}`, ann.id("nodes.route.transitions.1"))
	contains(t, ann.text, "to: lint} # third\n      - {when: \"2 == 4\", to: unit} # second\n")
	ann.do(`{"op":"remove","edges":["route>test#2"],"ids":{"test":%q,"route>test#2":%q}}`, test, second)
	contains(t, ann.text, "# third", "!# second")

	// Identities outlast the server, and a commit that is made while it is down.
	ann.commitTo(http.StatusOK, "")
	s.stop()
	s.commit("p", "workflows/ci.yaml", strings.ReplaceAll(ann.text, "unit", "fast"))
	after := s.another(0).tab(s.admin, ciFile)
	equal(t, after.retype(test, "check", "make", "make fast"), "")
	contains(t, after.text, "  fast:\n", "check: make fast")
}

func TestTwoEditsOfOneFieldMergeOrAreRefused(t *testing.T) {
	_, ann, bo := twoEditors(t, anchored)
	build := ann.id("nodes.build")
	const once = `{"op":"set","key":"k","item":%q,"path":["run"],"was":"one\ntwo\n","value":"one 1\ntwo\n"}`
	ann.do(once, build)
	equal(t, bo.retype(build, "run", "one\ntwo\n", "one\ntwo 2\n"), "")
	contains(t, bo.text, "one 1\n      two 2\n")

	// An operation that is sent again, after its reply was lost, changes nothing.
	equal(t, bo.retype(build, "run", "one 1\ntwo 2\n", "one\ntwo 2\n"), "")
	ann.do(once, build)
	contains(t, ann.text, "one\n      two 2\n")

	equal(t, ann.retype(build, "timeout", "5m", "7m"), "")
	contains(t, bo.retype(build, "timeout", "5m", "5h"), "someone else")
}

func TestEqualItemsAreToldApart(t *testing.T) {
	_, ann, bo := twoEditors(t, "nodes:\n  a:\n    run: x\n    tags:\n      - same # first\n      - same # second\n")
	second := ann.id("nodes.a.tags.1")
	bo.do(`{"op":"delete","item":%q}`, bo.id("nodes.a.tags.0"))
	ann.do(`{"op":"set","item":%q,"was":"same","value":"other"}`, second)
	for i, who := range []*tab{ann, bo, ann} {
		who.do(`{"op":"set","item":%q,"path":["tags"],"adds":%[2]q,"value":%[2]q}`, who.id("nodes.a"), fmt.Sprint("new", i%2))
	}
	equal(t, ann.text, "nodes:\n  a:\n    run: x\n    tags:\n      - other # second\n      - new0\n      - new1\n")
}

func TestADraftThatWasStoredWithoutIdentitiesOpensWhole(t *testing.T) {
	const committed, drafted = "nodes:\n  test: {check: a}\n", "nodes:\n  unit: {check: a} # renamed\n"
	s := newSite(t)
	s.project("p", "workflows/ci.yaml", committed)
	stored := args{
		"text": drafted, "positions": args{"unit": args{"x": 1, "y": 2}}, "version": 7, "authors": []string{"bo"},
		"base": args{"data": []byte(committed), "positions": args{}},
	}
	repository := s.Engine.Authoring.Repository(must(s.Engine.Projects.Registry(t.Context()))[0])
	must(0, repository.SaveDraft(t.Context(), ciFile, must(json.Marshal(stored))))
	ann := s.tab(s.admin, ciFile)
	equal(t, fmt.Sprint(ann.text, ann.view.Positions), drafted+"map[unit:{1 2}]")
	contains(t, ann.preview().Message, "rename node test to unit")
	equal(t, ann.retype(ann.id("nodes.unit"), "check", "a", "b"), "")
	contains(t, ann.text, "unit: {check: b} # renamed")
}
