package store

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"sluice/engine/flow"
	"sluice/templates"
)

func TestARunLoadsWholeWhateverEventsAreUnapplied(t *testing.T) {
	each(t, func(f fixture) {
		const steps = 80
		nodes := []string{"s0: {run: x}"}
		for i := 1; i < steps; i++ {
			nodes = append(nodes, fmt.Sprintf("s%d: {needs: s%d, run: x}", i, i-1))
		}
		d, most := f.start("r1", fmt.Sprintf("{%s, gate: {needs: s%d, approval: ok}}", strings.Join(nodes, ", "), steps-1)), 0
		for i := range steps {
			// Each commit is that of a new driver, which has only what is stored.
			state, unapplied, err := f.LoadWithUnapplied(f.Context(), "r1")
			f.check(err)
			f.equal(whole(state), whole(d.State))
			most = max(most, len(unapplied))
			id := fmt.Sprint("s", i)
			out := must(d.Step(flow.World{Now: time.Now()}, flow.Exited{Node: id, Step: d.State.Node(id).Tasks[0].Step, Result: flow.Result{Outcome: templates.Success}}))
			change := RunUpdate{State: d.State, Events: out.Events}
			unapplied.Admit(&change)
			f.check(f.Commit(f.Context(), Batch{Lease: d.lease, Updates: []RunUpdate{change}}))
		}
		state, unapplied, err := f.LoadWithUnapplied(f.Context(), "r1")
		f.check(err)
		f.equal(whole(state), whole(d.State))
		f.equal([]any{len(unapplied), most > mostUnapplied/2, most <= mostUnapplied}, []any{0, true, true})
		f.equal(must(f.OpenRequests(f.Context(), RequestFilter{}))[0].Node, "gate")

		for _, damage := range []string{"UPDATE runs SET arrears = 100000", "UPDATE runs SET arrears = 7; DELETE FROM nodes"} {
			for statement := range strings.SplitSeq(damage, ";") {
				f.check(f.db.Exec(statement).Error)
			}
			_, err := f.Load(f.Context(), "r1")
			f.equal(strings.Contains(fmt.Sprint(err), "the record of run r1 is damaged"), true)
		}
	})
}
