package runs

import (
	"context"
	"slices"

	"sluice/engine/flow"
	"sluice/engine/phrase"
	"sluice/engine/store"
)

// LockHolder is the open request that keeps a run from a lock.
type LockHolder struct {
	Lock    string `json:"lock"`
	Run     string `json:"run"`
	Node    string `json:"node"`
	Request string `json:"request"`
	// Interrupted is set if the request asks whether an interrupted step took effect.
	Interrupted bool `json:"interrupted,omitempty"`
}

// lockHolder finds the request on which a lock that a root run is in line for depends, or returns nil.
func (svc *Service) lockHolder(ctx context.Context, root string) (*LockHolder, error) {
	holders, err := svc.Store.Holders(ctx, root)
	if err != nil {
		return nil, err
	}
	for _, holder := range holders {
		requests, err := svc.Store.OpenRequests(ctx, store.RequestFilter{Run: holder.RootID})
		if err != nil {
			return nil, err
		}
		// A call holds its lock for the steps of the workflow that it runs.
		i := slices.IndexFunc(requests, func(r flow.OpenRequest) bool {
			return r.Run == holder.RunID && r.Node == holder.Node || r.Run != holder.RunID && r.Kind == flow.AskInterrupted
		})
		if i >= 0 {
			r := requests[i]
			return &LockHolder{Lock: holder.Name, Run: r.Run, Node: r.Node, Request: r.ID, Interrupted: r.Kind == flow.AskInterrupted}, nil
		}
	}
	return nil, nil
}

// InWords says what the run waits for.
func (h *LockHolder) InWords() string {
	step := h.Node + " of run " + h.Run
	if h.Interrupted {
		step += " was interrupted, and"
	}
	return phrase.Sentence("Waiting for lock " + h.Lock + ": " + step + " holds it until someone decides " + h.Request)
}
