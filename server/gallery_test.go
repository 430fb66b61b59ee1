package server

import (
	"fmt"
	"net/http"
	"testing"

	"sluice/engine/auth/access"
	"sluice/engine/gallery"
	"sluice/templates/catalog"
)

func TestAnEntryIsInstalledThroughItsDraft(t *testing.T) {
	const install, policy = `{"op":"install","name":"release"}`, ".sluice/policies/deploys-are-gated.yaml"
	s := newSite(t)
	s.project("p", "workflows/ci.yaml", commented)
	equal(t, get[gallery.Gallery](s, "/projects/p/gallery?task=roll+back+a+deploy").Workflows[0].ID, "release")
	contains(t, s.tab(s.admin, ciFile).try(`{"op":"install","name":"ci"}`), "exists already")
	contains(t, s.tab(s.admin, ".sluice/workflows/other.yaml").try(install), "is installed as")

	ann := s.tab(s.token("ann", access.Editor), ".sluice/workflows/release.yaml")
	ann.do(install)
	ann.do(`{"op":"undo"}`)
	equal(t, fmt.Sprint(ann.view.Changed, ann.view.Brings), "false []")
	ann.do(`{"op":"redo"}`)
	contains(t, ann.try(install), "has a draft already")
	contains(t, ann.try(`{"op":"rename_file","name":"ship"}`), "under this name first")

	// The invariant that it brings holds before it is committed.
	ann.do(`{"op":"remove","nodes":["approve"]}`)
	equal(t, len(ann.view.Breaches), 1)
	ann.do(`{"op":"undo"}`)
	ann.commitTo(http.StatusForbidden, "")

	// It overwrites nothing that the branch has gained, and a policy that is there takes no admin.
	s.commit("p", "policies/deploys-are-gated.yaml", "rules: []")
	contains(t, ann.post(http.StatusConflict, "preview", nil).body, "now has with another text")
	s.commit("p", "policies/deploys-are-gated.yaml", catalog.Fitted(catalog.Repository{}, "release").Files[policy])
	ann.commitTo(http.StatusOK, "")
	equal(t, s.git("p", "show", "--name-only", "--format=", "main"), ".sluice/tests/release.yaml\n.sluice/workflows/release.yaml\n.sluice/workflows/rollout.yaml")
	equal(t, fmt.Sprint(ann.view.Changed, ann.view.Brings), "false []")
}
