package driver

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"sluice/engine/flow"
	"sluice/engine/git"
	"sluice/engine/steps"
	"sluice/engine/steps/agent"
	"sluice/engine/steps/registry"
	"sluice/engine/steps/services"
	"sluice/engine/workspace"
	"sluice/templates"
)

// noteFault leaves word for the next driver, since this one may be unable to store anything.
func (d *Driver) noteFault(err error) {
	text := fmt.Appendf(nil, "%.500s", d.masker.Text(err.Error()))
	_ = os.WriteFile(d.host.Home.DriverFault(d.Root()), text, 0o600) // The next driver can do without.
}

// causeOfLoss says what became of the last driver, if that is known. It says so once.
func (d *Driver) causeOfLoss() string {
	file := d.host.Home.DriverFault(d.Root())
	fault, _ := os.ReadFile(file) // A driver that was killed leaves none.
	_ = os.Remove(file)
	if last := d.root.State.Run.Placed; last.Machine != "" && last.Machine != d.host.Store.Machine {
		return "the machine " + last.Name + " was lost"
	}
	return strings.ToValidUTF8(string(fault), "")
}

// recover confirms that the processes of a lost driver are dead, and only then says so.
func (d *Driver) recover(ctx context.Context, cause string) error {
	// lost lists the steps that were under way.
	var lost, gitProcesses []steps.StepID
	lostAgents := map[*run]map[int]*templates.Role{}
	for _, r := range d.runs {
		gitProcesses = append(gitProcesses, steps.StepID{Run: r.id(), Number: workspace.GitStep})
		if r.State.Run.Preparing {
			lost = append(lost, steps.StepID{Run: r.id(), Number: flow.PrepareStep})
		}
		lostAgents[r] = map[int]*templates.Role{}
		for id, state := range r.State.Nodes {
			n := r.Workflow.Nodes[id]
			for _, task := range state.Tasks {
				if task.Status != flow.TaskRunning || task.Child != nil {
					continue
				}
				lost = append(lost, steps.StepID{Run: r.id(), Number: task.Step})
				if n.IsAgent() {
					lostAgents[r][task.Step] = n.Role
				}
				// The next snapshot must know what sort of step left the new files.
				r.workspace.enter(n)
				r.workspace.leave(n)
			}
		}
	}
	if err := d.reap(ctx, slices.Concat(lost, gitProcesses)); err != nil {
		return err
	}
	d.settleCheckout(ctx)
	for _, id := range lost {
		d.runs[id.Run].workspace.cleanUpAfterLostStep(ctx)
	}
	err := d.reconcile(ctx, func(r *run) flow.Fact {
		spent := map[int]flow.Spend{}
		for step, role := range lostAgents[r] {
			spent[step] = agent.SpentBy(d.host.Home.Step(r.id(), step), role, r.Project)
		}
		return flow.Recovered{Spent: spent, Cause: cause}
	})
	if err != nil {
		return err
	}
	for _, id := range lost {
		if err := steps.RemoveTemporaryFiles(d.host.Home.Step(id.Run, id.Number)); err != nil {
			return err
		}
	}
	return nil
}

// reap ends what a lost driver has left running: some steps, and all of its services.
func (d *Driver) reap(ctx context.Context, lost []steps.StepID) error {
	if err := registry.Default.Reap(ctx, d.host.machine(), lost...); err != nil {
		return err
	}
	return services.Reap(ctx, registry.Default, d.host.machine(), d.Root())
}

// settleCheckout puts the user's checkout right if a merge was cut off while it updated it.
func (d *Driver) settleCheckout(ctx context.Context) {
	if d.root.Workflow.Target == "" {
		return
	}
	if repo, err := git.Find(ctx, d.host.Home.Folder(d.root.State.Origin.Project)); err == nil {
		_ = repo.SettleMove(ctx) // If it fails, the next move of a branch tries again and says why.
	}
}

// reconcile gives every run a fact without starting anything, called runs first.
func (d *Driver) reconcile(ctx context.Context, factFor func(*run) flow.Fact) error {
	d.unattended = true
	defer func() { d.unattended = false }()
	for _, r := range slices.Backward(d.live()) {
		d.feed(ctx, r, factFor(r))
	}
	return d.flush(ctx)
}

// Reconcile puts the record of a root run right if no process drives it: it marks what a lost
// driver left as interrupted, and lets overdue approvals expire. It starts nothing.
func Reconcile(ctx context.Context, host *Host, root string) error {
	lock, err := TryLock(host.Home, root)
	if errors.Is(err, ErrDriven) || errors.Is(err, ErrElsewhere) {
		return nil
	}
	if err != nil {
		return err
	}
	head, err := host.Store.Head(ctx, root)
	if err != nil {
		return errors.Join(err, Unlock(lock))
	}
	needsReconciling := head.Lease.State.HasDriver() || head.Lease.IsOverdue(host.Now())
	if !needsReconciling || !head.Lease.IsAt(host.Store.Machine) {
		return Unlock(lock)
	}
	claimed, err := claim(ctx, host, head.Lease, lock, false)
	if err != nil {
		return err
	}
	d, err := claimed.Open(ctx)
	if err != nil {
		return err
	}
	return d.Release(ctx)
}
