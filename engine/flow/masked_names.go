package flow

import (
	"fmt"
	"slices"

	"sluice/expr"
	"sluice/templates"
)

// checkFileNames refuses to give a step change.files as data if a secret is in one of the names. It would get the mask instead.
func (m *StateMachine) checkFileNames(n *templates.Node) error {
	if !slices.ContainsFunc(m.dataPrograms(n), readsFileNames) {
		return nil
	}
	for _, name := range m.world.Change.Files {
		if masked := m.mask(name); masked != name {
			return fmt.Errorf("change.files cannot be passed on, since a secret is in the name of %s; have the step ask git for the names", masked)
		}
	}
	return nil
}

// dataPrograms lists the expressions whose values a node's program or called workflow gets.
func (m *StateMachine) dataPrograms(n *templates.Node) (programs []*expr.Program) {
	if n.ForEach != nil {
		programs = append(programs, n.ForEach.Programs()...)
	}
	for _, arg := range n.Arguments() {
		programs = append(programs, arg.Programs...)
	}
	for _, value := range n.With {
		programs = append(programs, value.Programs()...)
	}
	if !n.Kind.StartsProcess() {
		return programs
	}
	for _, variables := range []map[string]*templates.Text{m.Workflow.Env, n.Env} {
		for _, text := range variables {
			programs = append(programs, text.Programs...)
		}
	}
	return programs
}

func readsFileNames(program *expr.Program) bool {
	return slices.ContainsFunc(program.Reads, func(read expr.Read) bool {
		return read.Path[0] == "change" && (len(read.Path) == 1 || read.Path[1] == "files")
	})
}
