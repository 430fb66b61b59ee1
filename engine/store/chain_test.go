package store

import (
	"testing"
	"time"

	"sluice/engine/audit/auditlog"
	"sluice/engine/flow"
)

func TestAWriteThatIsTriedAgainKeepsTheChainWhole(t *testing.T) {
	each(t, func(f fixture) {
		d := f.start("r1", "{a: {run: x}}")
		head := must(f.ChainHead(f.Context(), "r1"))
		events := must(d.Step(flow.World{Now: time.Now()}, flow.Cancel{Actor: "ann", Reason: "naïve\n☃", Force: flow.StopSteps})).Events
		commit := func(events ...flow.Event) error {
			return f.Commit(f.Context(), Batch{Lease: d.lease, Updates: []RunUpdate{{State: d.State, Events: events, Head: &head}}})
		}
		if commit(append(events, events[len(events)-1])...) == nil {
			f.Fatal("an event was stored twice")
		}
		f.check(commit(events...))
		f.equal(must(f.CheckChain(f.Context(), ChainedRun{ID: "r1", Events: head.Seq}, func(auditlog.Link, string) {})), (*auditlog.Break)(nil))
		f.equal(must(f.ChainHead(f.Context(), "r1")), head)
	})
}
