package containers

import (
	"errors"
	"strings"
	"testing"
)

func TestANameIsPulledFromARegistryAndNeverFromAFile(t *testing.T) {
	for name, want := range map[string]string{
		"node:22":               "docker.io/library/node:22",
		"docker.io/node":        "docker.io/library/node",
		"acme/build":            "docker.io/acme/build",
		"ghcr.io/acme/build:1":  "ghcr.io/acme/build:1",
		"localhost:5000/build":  "localhost:5000/build",
		"oci-archive:app":       "docker.io/library/oci-archive:app",
		"containers-storage:db": "docker.io/library/containers-storage:db",
	} {
		if got := fullName(name); got != want {
			t.Errorf("%s became %s; want %s", name, got, want)
		}
	}
}

func TestAProjectsSignInsCannotNameAProgram(t *testing.T) {
	settings, err := onlyAuths(`{"auths": {"ghcr.io": {"auth": "dTpw"}}, "credsStore": "evil", "credHelpers": {"ghcr.io": "evil"}}`)
	if err != nil || !strings.Contains(string(settings), "dTpw") || strings.Contains(string(settings), "evil") {
		t.Errorf("got %s, %v", settings, err)
	}
	if _, err := onlyAuths("user:password"); !errors.Is(err, ErrCredentials) {
		t.Errorf("got %v", err)
	}
}

func TestACommaInAPathAddsNoSettingToAMount(t *testing.T) {
	got := Mount{Source: "/srv/a,source=/", Target: "/b"}.option()
	if want := `--mount=type=bind,"source=/srv/a,source=/",target=/b`; got != want {
		t.Errorf("got %s; want %s", got, want)
	}
}
