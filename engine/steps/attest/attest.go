// Package attest gathers the evidence for a receipt, and files signed receipts in git.
//
// [Gather] reads the evidence from the launch and from the event logs. [SignDeploy] is the wrapper that signs for a deploy.
// Package delivery signs for merges and pull requests, whose receipts are part of their commits.
package attest

import (
	"context"
	"fmt"
	"time"

	"github.com/gofrs/flock"

	"sluice/engine/git"
	"sluice/engine/home"
	"sluice/engine/receipts"
	"sluice/engine/steps"
)

// attempt adds this package's methods to an attempt.
type attempt struct{ *steps.Attempt }

const lockPoll = 40 * time.Millisecond

// SigningKey returns the installation's key, and creates it if there is none.
func SigningKey(dir home.Dir) (*receipts.Key, error) {
	key, err := receipts.EnsureKey(dir.SigningKey())
	if err != nil {
		return nil, git.Obstacle("no receipt can be signed: " + err.Error())
	}
	return key, nil
}

// Now returns the present time as a receipt holds it.
func Now() time.Time { return time.Now().UTC().Truncate(time.Millisecond) }

// StoreOn returns the receipts' branch on a forge.
func StoreOn(upstream git.Upstream) receipts.Store {
	return receipts.Store{Repo: upstream.Repo, Tip: upstream.Branch, Move: upstream.MoveBranch}
}

// File adds a receipt to a store. It takes turns with this machine's other steps, which would keep moving the branch under it.
func File(ctx context.Context, a *steps.Attempt, to receipts.Store, envelope receipts.Envelope) error {
	lock := flock.New(a.Home.MergeLock(a.Origin.Project, receipts.Branch))
	defer lock.Close()
	if _, err := lock.TryLockContext(ctx, lockPoll); err != nil {
		return fmt.Errorf("locking the receipts' branch: %w", err)
	}
	return to.File(ctx, envelope)
}
