package flow

import (
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Equipment is the tools, the image and the services of a step, with every expression filled in.
type Equipment struct {
	// Tools holds the version that was asked for, by the toolchain's name. A step in a container has none.
	Tools map[string]string `json:"tools,omitempty"`
	Image string            `json:"image,omitempty"`
	// Services lists those of the outermost scope first, in the order in which they start.
	Services []Service `json:"services,omitempty"`
}

// IsZero reports whether the step needs no tool, image or service.
func (e Equipment) IsZero() bool { return len(e.Tools) == 0 && e.Image == "" && len(e.Services) == 0 }

// seenFromInside returns the equipment of a group's or a plan's node as the steps in it have it: one scope further out.
func (e Equipment) seenFromInside() Equipment {
	e.Services = slices.Clone(e.Services)
	for i := range e.Services {
		e.Services[i].Scope++
	}
	return e
}

// seenFromOutside returns the equipment of a step in a group that has no services, as if that step stood beside the group.
func (e Equipment) seenFromOutside() Equipment {
	e.Services = slices.Clone(e.Services)
	for i, service := range e.Services {
		if service.Scope > WorkflowScope {
			e.Services[i].Scope--
		}
	}
	return e
}

// ServiceNames lists the names of the services.
func (e Equipment) ServiceNames() (names []string) {
	for _, service := range e.Services {
		names = append(names, service.Name)
	}
	return names
}

// Service is a process or a container that a step uses.
type Service struct {
	Name string `json:"name"`
	// Scope says whose service it is. It is NodeScope, WorkflowScope, or one more for each group between the step and that workflow.
	Scope int `json:"scope,omitempty"`
	// Run is empty if the image's own command runs.
	Run   ServiceCommand `json:"run,omitzero"`
	Ready ServiceCommand `json:"ready,omitzero"`
	Image string         `json:"image,omitempty"`
	// Port is 0 if Sluice chooses it.
	Port int               `json:"port,omitempty"`
	Env  map[string]string `json:"env,omitempty"`
	// Tools are those of the service's scope. A container has none.
	Tools map[string]string `json:"tools,omitempty"`
	// Dir is the working directory of a shared service, if its group has one. A node's own starts where the node does.
	Dir string `json:"dir,omitempty"`
	// HasNoFiles is set on a shared process whose steps all have sources. A file that it read would be in none of their keys.
	HasNoFiles bool `json:"no_files,omitempty"`
	// Limits is set for a service that steps share. A node's own has the node's sandbox.
	Limits ServiceLimits `json:"limits,omitzero"`
	// Timeout is how long it may take to become ready.
	Timeout time.Duration `json:"timeout"`
}

// The two innermost scopes of a service.
const (
	NodeScope     = 0
	WorkflowScope = 1
)

// ServiceCommand is a script, or a list of arguments.
type ServiceCommand struct {
	Script string   `json:"script,omitempty"`
	Args   []string `json:"args,omitempty"`
}

// IsZero reports whether there is no command.
func (c ServiceCommand) IsZero() bool { return c.Script == "" && c.Args == nil }

// String returns the script, or the arguments as one would type them.
func (c ServiceCommand) String() string {
	if c.Args != nil {
		return quoteAll(c.Args)
	}
	return strings.TrimRight(c.Script, "\n")
}

// Used says exactly what a step ran with. An image is written as NAME@DIGEST.
type Used struct {
	// Tools holds the installed version, by the toolchain's name.
	Tools map[string]string `json:"tools,omitempty"`
	Image string            `json:"image,omitempty"`
	// ServiceImages holds the image of each service that has one, by the service's name.
	ServiceImages map[string]string `json:"service_images,omitempty"`
}

// IsZero reports whether the step used no tool and no image.
func (u Used) IsZero() bool { return len(u.Tools) == 0 && u.Image == "" && len(u.ServiceImages) == 0 }

// PinnedTo returns the equipment with the exact versions and images that a step has used.
func (e Equipment) PinnedTo(used Used) Equipment {
	e.Tools = used.Tools
	e.Image = used.Image
	e.Services = slices.Clone(e.Services)
	for i, service := range e.Services {
		e.Services[i].Image = used.ServiceImages[service.Name]
	}
	return e
}

// ToolList writes each tool as NAME@VERSION, sorted.
func ToolList(tools map[string]string) (list []string) {
	for _, name := range slices.Sorted(maps.Keys(tools)) {
		list = append(list, name+"@"+tools[name])
	}
	return list
}

// describe returns the lines that show the equipment to a person who is asked to approve a step.
func (e Equipment) describe() (lines []string) {
	if len(e.Tools) > 0 {
		lines = append(lines, "# tools: "+strings.Join(ToolList(e.Tools), ", "))
	}
	if e.Image != "" {
		lines = append(lines, "# image: "+e.Image)
	}
	for _, service := range e.Services {
		lines = append(lines, service.describe()...)
	}
	return lines
}

func (s Service) describe() []string {
	lines := []string{"# service " + s.Name}
	add := func(key, value string) {
		if value != "" {
			// Each line is marked, so that no part of the service can pass for the step's own script.
			lines = append(lines, "#   "+key+": "+strings.ReplaceAll(value, "\n", "\n#     "))
		}
	}
	add("image", s.Image)
	if s.Port != 0 {
		add("port", strconv.Itoa(s.Port))
	}
	add("tools", strings.Join(ToolList(s.Tools), ", "))
	for _, name := range slices.Sorted(maps.Keys(s.Env)) {
		add("env", name+"="+quote(s.Env[name]))
	}
	add("run", s.Run.String())
	add("ready", s.Ready.String())
	return lines
}

// ScopeName names one of the scopes of a step that a merge repeats. Steps that shared a service get the same name.
func (l Launch) ScopeName(scope int) string {
	depth := 0
	for i := len(l.RepeatOf) - 1; i >= 0; i-- {
		switch char := l.RepeatOf[i]; {
		case char == ']':
			depth++
		case char == '[':
			depth--
		// A slash between brackets is a part of an item.
		case char == '/' && depth == 0:
			scope--
		}
		if scope == 0 {
			return l.RepeatOf[:i]
		}
	}
	return ""
}
