package projects

import "sluice/templates"

// HasPublicBadges reports whether the project lets anyone see its badges. A project file with a mistake does not.
func (p *Project) HasPublicBadges() bool {
	loader, err := templates.NewLoader(p.Source)
	if err != nil {
		return false
	}
	settings, err := loader.Settings()
	return err == nil && settings.PublicBadges
}

// IsBadgePublic reports whether anyone may see a workflow's badge, as of the tip that this process last recorded.
// It reads nothing, so that a stranger can start no git process, and cannot tell a private project from none by the time that it takes.
func (svc *Service) IsBadgePublic(project, workflow string) bool {
	known, _ := svc.publicBadges.Load(project)
	workflows, _ := known.(map[string]Effective)
	_, isPublic := workflows[workflow]
	return isPublic
}

func (svc *Service) recordBadges(project string, p *Project, inForce InForce) {
	if p.HasPublicBadges() {
		svc.publicBadges.Store(project, inForce.Workflows)
	} else {
		svc.publicBadges.Delete(project)
	}
}
