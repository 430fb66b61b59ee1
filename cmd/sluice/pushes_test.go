package main

import (
	"testing"

	"sluice/engine/flow"
	"sluice/engine/store/storetest"
)

const testsAPush = `
on: {push: {}}
workspace: none
nodes:
  test:
    env: {FILES: "${{ join(change.files, ' ') }}"}
    check: echo "<testsuite><testcase name='TestPush'><failure>$HERE saw $FILES.</failure></testcase></testsuite>" > report.xml
    report: report.xml`

// The worker starts late, so its copy of the remote never had the commit that the forced push overwrote.
func TestAWorkerKnowsWhatAForcedPushChangedAndSharesItsTests(t *testing.T) {
	t.Parallel()
	r := newRig(t, storetest.Postgres(t), map[string]string{".sluice/workflows/ci.yaml": testsAPush})
	server := r.server("server")
	for i, commands := range []string{"touch dropped", "git reset -q --hard HEAD^; touch kept"} {
		r.run("admin", "sh", "-ec", "cd source; "+commands+"; git add -A; git commit -qm change; git push -qf ../remote.git main")
		_, err := server.Projects.FetchByName(r.Context(), "shop")
		r.check(err)
		r.await("the push has its run", func() bool { return len(r.runIDs()) == i+1 })
	}
	r.worker("late")
	forced := r.runIDs()[0]
	r.until(server, forced, flow.Failed)
	r.expect(r.on(server, "results", forced), "late saw dropped kept.")
}
