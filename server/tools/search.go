package tools

import (
	"context"
	"strings"

	"sluice/engine/auth/access"
	"sluice/engine/errs"
	"sluice/engine/gallery"
)

const (
	searchDescription = "Rank workflows for a task in plain words, best first. " +
		"One whose catalog is \"project\" can be submitted by name. " +
		"Any other must first be installed with `sluice init --template ID`, and committed."
	mostFound = 10
)

type searchFor struct {
	projectChoice
	Task string `json:"task" jsonschema:"What is to be done, such as: fix this failing test."`
}

func (s *Session) searchWorkflows(ctx context.Context, in searchFor) (gallery.Gallery, error) {
	project, err := s.project(in.Project, access.Viewer)
	if err != nil {
		return gallery.Gallery{}, err
	}
	if strings.TrimSpace(in.Task) == "" {
		return gallery.Gallery{}, errs.Invalid("the task is empty")
	}
	found, err := s.Engine.Gallery.OfServed(ctx, project, in.Task)
	if err != nil {
		return gallery.Gallery{}, err
	}
	found.Workflows = found.Workflows[:min(len(found.Workflows), mostFound)]
	return found, nil
}
