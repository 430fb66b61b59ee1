package flow

import (
	"cmp"
	"maps"
	"strings"

	"sluice/expr"
)

// OpenRequest is a request with the run that asks it.
type OpenRequest struct {
	*Request
	Root     string `json:"root"`
	Workflow string `json:"workflow"`
	// Item names the items of the for_each calls that lead to the run, outermost first.
	Item      string `json:"item,omitempty"`
	StartedBy string `json:"started_by"`
	Project   string `json:"project"`
	// Inputs holds those of the outermost run, and for a called workflow its own, which win.
	Inputs expr.Values `json:"inputs"`
	Branch string      `json:"branch,omitempty"`
	Commit string      `json:"commit,omitempty"`
	Note   string      `json:"note,omitempty"`
	// Deploys names the deployments that the request is about or leads to, as in "v1.2 to production".
	Deploys string `json:"deploys,omitempty"`
}

// RequestOf joins a request to its run, and to the outermost caller of that run.
func RequestOf(origin, root *Origin, request *Request) OpenRequest {
	inputs := expr.Values{}
	maps.Copy(inputs, root.Inputs)
	maps.Copy(inputs, origin.Inputs)
	return OpenRequest{
		Request: request, Root: root.ID, Workflow: origin.Workflow, Item: origin.Item,
		StartedBy: origin.Actor, Project: origin.Project,
		Inputs: inputs, Branch: origin.Branch, Commit: origin.Commit, Note: origin.Meta,
		Deploys: deploymentsInWords(origin, request),
	}
}

func deploymentsInWords(origin *Origin, request *Request) string {
	var all []string
	add := func(release, environment string) {
		words := release + " to " + environment
		if kind := origin.redeployKind(); kind != "" {
			words += ", as a " + string(kind)
		}
		all = append(all, words)
	}
	if scope := origin.Deployment; scope != nil {
		add(scope.Release, scope.Environment)
	}
	for _, next := range request.Next {
		if next.Environment != "" {
			add(cmp.Or(next.Release, "this release"), next.Environment)
		}
	}
	return strings.Join(all, "; ")
}
