package policies

import (
	"maps"
	"slices"
	"strings"

	"sluice/expr"
	"sluice/policies/hazards"
	"sluice/templates"
)

// describeEquipment fills in what is written of a node's tools, image and services.
// It returns the fields of the step that a run may yet change.
func (f *Facts) describeEquipment(project *templates.Project, w *templates.Workflow, n *templates.Node) (unknown []string) {
	if !n.Kind.StartsProcess() {
		return nil
	}
	step := &f.Step
	if image := w.ImageOf(n); image != nil {
		step.Image = image.Source.Text
	} else {
		step.Tools = writtenTools(w.ToolsOver(project.Tools), n.Tools)
	}
	for _, scope := range append(w.Scopes(), n.Equipment()) {
		for _, name := range scope.Services.InOrder(scope.Source) {
			step.Services = append(step.Services, name)
			step.addWrittenService(scope.Services[name], w.Workspace != templates.InPlace)
		}
	}
	written := map[string][]string{
		"image":            {step.Image},
		"tools":            step.Tools,
		"service_images":   step.ServiceImages,
		"service_commands": step.ServiceCommands,
	}
	for field, texts := range written {
		if strings.Contains(strings.Join(texts, " "), expr.Open) {
			unknown = append(unknown, field)
		}
	}
	return unknown
}

// writtenTools lists tools as NAME@VERSION. A later scope replaces the version of an earlier one.
func writtenTools(scopes ...templates.Tools) (list []string) {
	tools := templates.Tools{}
	for _, scope := range scopes {
		maps.Copy(tools, scope)
	}
	for _, name := range slices.Sorted(maps.Keys(tools)) {
		list = append(list, name+"@"+tools[name].Source.Text)
	}
	return list
}

func (s *Step) addWrittenService(service *templates.ServiceSpec, isDisposable bool) {
	if service.Image != nil {
		s.ServiceImages = append(s.ServiceImages, service.Image.Source.Text)
	}
	env := map[string]string{}
	for name, value := range service.Env {
		env[name] = value.Source.Text
	}
	for _, command := range []*templates.Command{service.Run, service.Ready} {
		if command == nil {
			continue
		}
		written := hazards.Command{Script: command.Script, Env: env, Disposable: isDisposable}
		for _, arg := range command.Args {
			written.Args = append(written.Args, arg.Source.Text)
		}
		s.ServiceCommands = append(s.ServiceCommands, strings.TrimRight(command.Script, "\n")+strings.Join(written.Args, " "))
		if s.Hazard == "" {
			s.Hazard = hazards.Find(written)
		}
	}
}
