package projects

import "testing"

func TestARemoteIsOneProjectHoweverItIsSpelt(t *testing.T) {
	registry := Registry{{Name: "ops", Path: "https://example.com/team/ops"}}
	for address, name := range map[string]string{
		"https://example.com/team/ops.git":        "ops",
		"git@example.com:team/ops.git":            "ops",
		"ssh://git@example.com:2222/team/ops.git": "ops",
		"https://example.com:8443/team/ops":       "",
		"https://example.com/team/ops-tools":      "",
	} {
		if got := registry.nameOfSame(address); got != name {
			t.Errorf("%s is taken for %q, and not for %q", address, got, name)
		}
	}
}
