package flow

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"sluice/policies"
	"sluice/policies/hazards"
	"sluice/templates"
)

// renderFunc fills in the expressions of a text.
type renderFunc func(*templates.Text) (string, error)

// equipmentOf returns the tools, the image and the services of a node. Of each, the nearest declaration wins.
func (v exprView) equipmentOf(n *templates.Node, render renderFunc) (Equipment, error) {
	if !n.Kind.StartsProcess() && !n.PassesEquipmentOn() {
		return Equipment{}, nil
	}
	equipment, err := v.workflowEquipment(render)
	if err != nil {
		return equipment, err
	}
	if err := v.placeOwnServices(equipment.Services); err != nil {
		return equipment, err
	}
	if n.PassesEquipmentOn() {
		return equipment, nil
	}
	equipment, err = equipment.with(n.Equipment(), NodeScope, render)
	if err != nil {
		return equipment, err
	}
	// An agent's program is the machine's, so it never runs in the workflow's image.
	if n.Command() == nil {
		equipment.Image = ""
	}
	if equipment.Image != "" {
		equipment.Tools = nil
	}
	return equipment, nil
}

// workflowEquipment returns what every step of the run starts from.
func (v exprView) workflowEquipment(render renderFunc) (Equipment, error) {
	outer := v.State.Origin.Equipment
	if outer.Tools == nil {
		outer.Tools = v.projectTools()
	}
	return outer.with(v.Workflow.Equipment(), WorkflowScope, render)
}

func (v exprView) projectTools() map[string]string {
	if len(v.Project.Tools) == 0 {
		return nil
	}
	tools := map[string]string{}
	for name, version := range v.Project.Tools {
		tools[name] = version.Source.Text
	}
	return tools
}

// SetupTools returns the tools that the project's setup gets: the project's and the workflow's.
func (m *StateMachine) SetupTools() (map[string]string, error) {
	v := m.exprs()
	render := func(text *templates.Text) (string, error) { return text.Render(v.env(text.Programs...)) }
	equipment, err := v.workflowEquipment(render)
	return equipment.Tools, err
}

// with returns the equipment of an inner scope, which adds to e or replaces parts of it.
func (e Equipment) with(declared templates.Equipment, scope int, render renderFunc) (Equipment, error) {
	if declared.IsEmpty() {
		return e, nil
	}
	var err error
	e.Tools, err = resolveTools(e.Tools, declared.Tools, render)
	if err != nil {
		return e, err
	}
	if declared.Image != nil {
		e.Image, err = resolveImage(declared.Image, render)
		if err != nil {
			return e, err
		}
	}
	e.Services = slices.Clone(e.Services)
	for _, name := range declared.Services.InOrder(declared.Source) {
		service, err := resolveService(declared.Services[name], render)
		if err != nil {
			return e, fmt.Errorf("service %s: %w", name, err)
		}
		service.Name = name
		service.Scope = scope
		if service.Image == "" {
			service.Tools = e.Tools
		}
		e.Services = append(e.Services, service)
	}
	return e, nil
}

func resolveTools(outer map[string]string, declared templates.Tools, render renderFunc) (map[string]string, error) {
	if len(declared) == 0 {
		return outer, nil
	}
	tools := map[string]string{}
	maps.Copy(tools, outer)
	for _, name := range slices.Sorted(maps.Keys(declared)) {
		version, err := render(declared[name])
		if err != nil {
			return nil, fmt.Errorf("tool %s: %w", name, err)
		}
		if err := templates.CheckToolVersion(version); err != nil {
			return nil, fmt.Errorf("tool %s: %w", name, err)
		}
		tools[name] = version
	}
	return tools, nil
}

// resolveImage returns "" only for image: "". An expression that gives no name must not move a step out of its container.
func resolveImage(declared *templates.Text, render renderFunc) (string, error) {
	if declared.Source.Text == "" {
		return "", nil
	}
	name, err := render(declared)
	if err != nil {
		return "", fmt.Errorf("image: %w", err)
	}
	return name, templates.CheckImage(name)
}

func resolveService(declared *templates.ServiceSpec, render renderFunc) (service Service, err error) {
	service.Timeout = templates.DefaultServiceTimeout
	if declared.Timeout != nil {
		service.Timeout = time.Duration(*declared.Timeout)
	}
	if declared.Image != nil {
		service.Image, err = resolveImage(declared.Image, render)
		if err != nil {
			return service, err
		}
	}
	service.Port, err = resolvePort(declared.Port, render)
	if err != nil {
		return service, fmt.Errorf("port: %w", err)
	}
	service.Run, err = resolveServiceCommand(declared.Run, render)
	if err != nil {
		return service, fmt.Errorf("run: %w", err)
	}
	service.Ready, err = resolveServiceCommand(declared.Ready, render)
	if err != nil {
		return service, fmt.Errorf("ready: %w", err)
	}
	if len(declared.Env) > 0 {
		service.Env = map[string]string{}
	}
	for _, name := range slices.Sorted(maps.Keys(declared.Env)) {
		service.Env[name], err = render(declared.Env[name])
		if err != nil {
			return service, fmt.Errorf("env %s: %w", name, err)
		}
	}
	return service, nil
}

func resolvePort(declared *templates.Text, render renderFunc) (int, error) {
	if declared == nil {
		return 0, nil
	}
	text, err := render(declared)
	if err != nil {
		return 0, err
	}
	return templates.ParsePort(text)
}

func resolveServiceCommand(declared *templates.Command, render renderFunc) (command ServiceCommand, err error) {
	if declared == nil {
		return command, nil
	}
	command.Script = declared.Script
	for _, arg := range declared.Args {
		text, err := render(arg)
		if err != nil {
			return command, err
		}
		command.Args = append(command.Args, text)
	}
	return command, nil
}

// addEquipment tells the rules what a step works with. A dangerous command in a service counts as the step's own.
func (v policyView) addEquipment(step *policies.Step, equipment Equipment) {
	step.Image = equipment.Image
	step.Tools = ToolList(equipment.Tools)
	step.Services = equipment.ServiceNames()
	for _, service := range equipment.Services {
		if service.Image != "" {
			step.ServiceImages = append(step.ServiceImages, service.Image)
		}
		for _, command := range []ServiceCommand{service.Run, service.Ready} {
			if command.IsZero() {
				continue
			}
			step.ServiceCommands = append(step.ServiceCommands, command.String())
			if step.Hazard == "" {
				step.Hazard = hazards.Find(hazards.Command{
					Script:     command.Script,
					Args:       command.Args,
					Env:        service.Env,
					Disposable: v.State.Origin.Workspace.Kind != templates.InPlace,
				})
			}
		}
	}
}
