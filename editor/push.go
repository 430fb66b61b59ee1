package editor

import (
	"context"
)

// recall is what it takes to turn a draft's unpushed commits on the tracked branch back into its changes.
type recall struct {
	// Parent is the commit before the first of them, and Commit the last.
	Parent  string            `json:"parent"`
	Commit  string            `json:"commit"`
	Base    base              `json:"base"`
	Content content           `json:"content"`
	Origins map[string]string `json:"origins,omitempty"`
}

// recallOf returns the recall for a commit that has just landed on the tracked branch.
func (d *draft) recallOf(landed *landing) *recall {
	latest := recall{Parent: landed.Parent, Base: d.Base, Origins: d.Origins}
	if d.Recall != nil && d.Recall.Commit == landed.Parent {
		latest = *d.Recall
	}
	latest.Commit, latest.Content = landed.Commit, d.content
	return &latest
}

// Push tries again to push the draft's commit.
func (r *Room) Push(ctx context.Context, by Committer) (Committed, error) {
	r.committing.Lock()
	defer r.committing.Unlock()
	r.mutex.Lock()
	unpushed := r.draft.unpushed()
	r.mutex.Unlock()
	if unpushed == nil {
		return Committed{}, refuse("there is nothing to push")
	}
	return r.push(ctx, by, Committed{Commit: unpushed.Commit, Branch: unpushed.Branch, File: r.file})
}

// push does not lock the draft while it waits for the remote, so that people can go on editing.
func (r *Room) push(ctx context.Context, by Committer, done Committed) (Committed, error) {
	hasRemote, pushErr := r.repository.Push(ctx, done.Branch, by.Person)
	done.Pushed = hasRemote && pushErr == nil
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if pushErr != nil {
		if err := r.withdraw(ctx, by, done); err != nil {
			return Committed{}, err
		}
		done.Unpushed = &Unpushed{done.Commit, done.Branch, pushErr.Error()}
	}
	next := r.draft
	next.mark(done.Unpushed, done.Branch)
	if pushErr == nil && done.Branch == r.branch {
		next.Recall = nil
	}
	// The work is safe on its own branch now, so the draft goes back to the tracked one.
	if pushErr == nil && done.Branch != r.branch && next.CommittedAt == next.Version {
		next.content = next.Base.content()
	}
	if err := r.advance(ctx, next, nil, nil); err != nil {
		return done, err
	}
	_, err := r.catchUp(ctx)
	return done, err
}

// withdraw takes a commit off the tracked branch if it conflicts with newer commits on the remote.
// Left there, the commit would block every later push. Its changes go back into the draft, where a person can merge them.
// It returns a refusal that says so, or nil if the commit stays.
func (r *Room) withdraw(ctx context.Context, by Committer, done Committed) error {
	committed, earlier := r.draft, r.draft.Recall
	if earlier == nil || done.Branch != r.branch {
		return nil
	}
	next := r.draft
	next.Base, next.Origins = earlier.Base, earlier.Origins
	next.Brings = earlier.Content.Brings
	if earlier.Content.Deleted || earlier.Content.RenameTo != "" {
		next.content = earlier.Content
	}
	// The draft is stored first. A crash in between then leaves the changes in two places, not in none.
	isStored := false
	err := r.repository.Withdraw(ctx, earlier.Parent, earlier.Commit, by.Person, func() error {
		isStored = true
		return r.advance(ctx, next, nil, nil)
	})
	if !isStored {
		return nil
	}
	if err != nil {
		committed.Version, committed.IDs = r.draft.Version, r.draft.IDs
		return r.advance(ctx, committed, nil, nil)
	}
	next = r.draft
	next.mark(nil, done.Branch)
	next.Recall, next.LastCommit = nil, nil
	next.Event = nil
	if err := r.advance(ctx, next, []Update{{Changes: []TextChange{}}}, nil); err != nil {
		return err
	}
	if _, err := r.catchUp(ctx); err != nil {
		return err
	}
	return refuse("someone has pushed changes to the same files of %s, so the commit is back in the draft; "+
		"look again, and commit", done.Branch)
}
