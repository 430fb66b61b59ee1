package projects

import (
	"context"

	"sluice/engine/home"
	"sluice/templates"
)

// DeclaredSecrets returns what a project's file says about its secrets, or nil if that cannot be read.
// A server reads the tracked branch, and the command line the checkout, as their runs do.
func (svc *Service) DeclaredSecrets(ctx context.Context, project string, isServing bool) map[string]*templates.Secret {
	var p *Project
	var err error
	if isServing || home.IsRemote(project) {
		p, err = svc.AtTipByPath(ctx, project)
	} else {
		p, err = Find(ctx, svc.Home.Folder(project))
	}
	if err != nil {
		return nil
	}
	loader, err := templates.NewLoader(p.Source)
	if err != nil {
		return nil
	}
	return loader.Project.Secrets
}
