package sandbox_test

import (
	"testing"

	"sluice/engine/sandbox"
)

// caches are the user's Go and cargo caches, and one that the user lacks.
const caches = "for cache in $GOCACHE $GOPATH/pkg/mod $CARGO_HOME/registry $PIP_CACHE_DIR; do mkdir -p $cache; cd $cache; "

func newMachineWithCaches(t *testing.T) *machine {
	return newMachine(t, "home/.cache/go-build/old", "user", "home/go/pkg/mod/old", "user", "home/.cargo/registry/old", "user")
}

func (m *machine) as(writer sandbox.Writer) *machine {
	m.policy.Layer.Writer = writer
	return m
}

func TestTheUsersCachesAreNeverWritten(t *testing.T) {
	m := newMachineWithCaches(t)
	if hasNamespaces() {
		m.allows("grep user $GOCACHE/old; grep user $GOPATH/pkg/mod/old; grep user $CARGO_HOME/registry/old")
	}
	m.allows(caches+"echo step > old; mkdir -p a/b; echo step > a/b/new; chmod a-w a/b; done",
		caches+"grep step old; grep step a/b/new; rm old; touch a/newer; done",
		caches+"test ! -e old; test -e a/newer; test -e a/b/new; done")
	for _, cache := range []string{"home/.cache/go-build", "home/go/pkg/mod", "home/.cargo/registry"} {
		if m.read(cache+"/old") != "user" || m.read(cache+"/a/b/new") != "" {
			t.Errorf("%s was written", cache)
		}
	}
}

func TestWhatAnAgentWritesToACacheReachesNoCheck(t *testing.T) {
	m := newMachineWithCaches(t)
	m.as(sandbox.Project).allows(caches + "echo project > entry; done")
	m.as(sandbox.Agent).allows(caches + "echo agent > entry; done")
	m.as(sandbox.AfterAgent).allows(caches + "! grep agent entry || exit 1; done")

	// The agent's code can write too, when a check runs it. That lasts until the agent changes the code again.
	m.allows(caches+"echo code > entry; done", caches+"grep code entry; done")
	m.policy.ReadOnly = true
	m.as(sandbox.Agent).allows("true")
	m.policy.ReadOnly = false
	m.as(sandbox.AfterAgent).allows(caches + "grep code entry; done")
	m.as(sandbox.Agent).allows("true")
	m.as(sandbox.AfterAgent).allows(caches + "! grep code entry || exit 1; echo code > entry; done")

	m.policy.Layer.Run = "2"
	m.as(sandbox.Project).allows(caches + "grep project entry; done")
}
