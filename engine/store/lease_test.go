package store

import "testing"

func TestEveryCombinationOfLeaseColumnsHasAState(t *testing.T) {
	rows := map[LeaseState]run{
		LeaseReleased:          {},
		LeaseDriven:            {Driven: true},
		LeaseRequeued:          {ReadyAt: 1},
		LeaseQueued:            {IsOpen: true, ReadyAt: 1},
		LeaseSuspended:         {IsOpen: true},
		LeaseOrphaned:          {Driven: true, IsOpen: true, ReadyAt: 1},
		LeaseOrphanedSuspended: {Driven: true, IsOpen: true},
		LeaseDrivenRequeued:    {Driven: true, ReadyAt: 1},
	}
	for state, row := range rows {
		// A portable run may require nothing.
		for _, required := range []*Requirements{nil, new(Requirements("")), new(Requirements("gpu"))} {
			for _, idle := range []bool{false, true} {
				row.Requirements = required
				row.Idle = idle
				lease := row.lease()
				if lease.State != state || lease.Idle != idle || lease.IsPortable() != (required != nil) {
					t.Errorf("%+v reads as %+v, want state %d", row, lease, state)
				}
				written := run{Idle: idle}
				written.setLease(lease)
				if lease.State.HasJob() {
					written.ReadyAt = 1
				}
				if written != row {
					t.Errorf("state %d is written as %+v, want %+v", state, written, row)
				}
			}
		}
	}
}
