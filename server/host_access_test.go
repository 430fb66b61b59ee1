package server

import (
	"net/http"
	"testing"

	"sluice/engine/projects"
	"sluice/server/api"
)

func TestChangesOfHostAccessAreAudited(t *testing.T) {
	s := newSite(t)
	s.project("p", "workflows/gated.yaml", gated)
	changed := s.want(http.StatusOK, s.admin, "PUT /api/v1/projects/p/host-access", api.HostAccess{HostAccess: false})
	equal(t, as[projects.Served](changed).HostAccess, false)
	contains(t, s.want(http.StatusOK, s.admin, "GET /api/v1/audit", nil).body, "host_access_granted", "host_access_withdrawn")
}
