package runs

import (
	"context"
	"slices"
	"strings"
	"time"

	"sluice/engine/flow"
	"sluice/engine/store"
)

// QueuedMerge is a change in the queue of a branch.
type QueuedMerge struct {
	Branch string `json:"branch"`
	// Position counts from 1.
	Position int              `json:"position"`
	State    store.QueueState `json:"state"`
	Title    string           `json:"title"`
	Run      string           `json:"run"`
	Workflow string           `json:"workflow"`
	Node     string           `json:"node"`
	JoinedAt time.Time        `json:"joined_at"`
	// CheckedBy is the run whose merge checks it, alone or in a batch.
	CheckedBy string `json:"checked_by,omitempty"`
}

// MergeQueue lists the changes that wait to be merged in the project at a path, by branch and in order.
func (svc *Service) MergeQueue(ctx context.Context, project string) ([]QueuedMerge, error) {
	entries, err := svc.Store.MergeQueue(ctx, project, "")
	if err != nil {
		return nil, err
	}
	queue := []QueuedMerge{}
	lengths := map[string]int{}
	for _, entry := range entries {
		if entry.IsLost || !entry.IsRecent() {
			entry.State = store.Away
			entry.Leader = 0
		}
		// The place of a step that was stopped matters only while its run is waiting to be resumed.
		if entry.State == store.Landed || entry.State == store.Away && entry.Status != flow.Paused {
			continue
		}
		lengths[entry.Branch]++
		title, _, _ := strings.Cut(entry.Change.Message, "\n")
		merge := QueuedMerge{
			Branch:   entry.Branch,
			Position: lengths[entry.Branch],
			State:    entry.State,
			Title:    title,
			Run:      entry.RunID,
			Workflow: entry.Workflow,
			Node:     entry.Node,
			JoinedAt: time.UnixMilli(entry.JoinedAt).UTC(),
		}
		if i := slices.IndexFunc(entries, func(other store.QueueEntry) bool { return other.ID == entry.Leader }); i >= 0 {
			merge.CheckedBy = entries[i].RunID
		}
		queue = append(queue, merge)
	}
	return queue, nil
}
