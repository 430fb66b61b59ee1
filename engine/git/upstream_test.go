package git

import (
	"strings"
	"testing"
)

func TestATokenLeavesTheUsersOwnSettings(t *testing.T) {
	environment() // It is read once, and must not keep this test's count for the others.
	t.Setenv("GIT_CONFIG_COUNT", "1")
	own := []string{"GIT_CONFIG_KEY_0=http.sslCAInfo", "GIT_CONFIG_VALUE_0=ours.pem"}
	settings, err := Repo{WorkTree: t.TempDir(), variables: append(own, tokenVariables("a:b")...)}.run(t.Context(), "config", "--list")
	for _, want := range []string{"http.sslcainfo=ours.pem", "http.extraheader=Authorization: Basic YTpi"} {
		if !strings.Contains(settings, want) {
			t.Errorf("%s is not among %s (%v)", want, settings, err)
		}
	}
}
