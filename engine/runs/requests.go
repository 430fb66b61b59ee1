package runs

import (
	"context"
	"fmt"
	"strings"

	"sluice/engine/errs"
	"sluice/engine/flow"
	"sluice/engine/phrase"
	"sluice/engine/store"
	"sluice/engine/usertext"
)

// Requests returns the open requests that match, oldest first.
func (svc *Service) Requests(ctx context.Context, filter store.RequestFilter) ([]flow.OpenRequest, error) {
	if err := usertext.Check("the cursor", filter.After.ID, 2*usertext.MaxKeyBytes); err != nil {
		return nil, err
	}
	if err := svc.Runner.ReconcileAll(ctx); err != nil {
		return nil, err
	}
	return svc.Store.OpenRequests(ctx, filter)
}

// CountRequests counts what Requests would return on all its pages.
func (svc *Service) CountRequests(ctx context.Context, filter store.RequestFilter) (int64, error) {
	return svc.Store.CountOpenRequests(ctx, filter)
}

// FindRequest takes the start of an id. It returns the open request with that id, or the only open request of the run with that id.
func (svc *Service) FindRequest(ctx context.Context, prefix string) (flow.OpenRequest, error) {
	head, wanted, err := svc.Locate(ctx, prefix, nil)
	if err != nil {
		return flow.OpenRequest{}, err
	}
	head, err = svc.Runner.Reconcile(ctx, head.ID)
	if err != nil {
		return flow.OpenRequest{}, err
	}
	open, err := svc.Store.OpenRequests(ctx, store.RequestFilter{Run: head.ID, ID: wanted})
	switch {
	case err != nil:
		return flow.OpenRequest{}, err
	case len(open) == 0:
		return flow.OpenRequest{}, svc.noOpenRequestError(ctx, head, wanted)
	case len(open) == 1:
		return open[0], nil
	}
	names := make([]string, len(open))
	for i, candidate := range open {
		names[i] = fmt.Sprintf("%s (%s)", candidate.ID, flow.StepName(candidate.Node, candidate.Item))
	}
	return flow.OpenRequest{}, errs.Refusef("run %s has %d open requests; name one: %s", head.ID, len(open), strings.Join(names, ", "))
}

// noOpenRequestError says what became of the wanted request or, if none was named, of the run.
func (svc *Service) noOpenRequestError(ctx context.Context, head store.Head, wanted string) error {
	var last flow.RequestClosed
	err := svc.EventsUpTo(ctx, head.ID, 0, store.EventFilter{Types: []string{"request_closed"}}, func(event flow.Event) {
		if closed := event.Data.(flow.RequestClosed); wanted == "" || closed.Request == wanted {
			last = closed
		}
	})
	if err != nil {
		return err
	}
	if wanted == "" && last.State != flow.RequestExpired {
		return errs.Refusef("run %s has no open request; its status is %s", head.ID, head.Status)
	}
	return svc.ClosedRequestError(ctx, head.ID, last.Request, last.State)
}

// ClosedRequestError returns the refusal that says what became of a request.
func (svc *Service) ClosedRequestError(ctx context.Context, run, id string, state flow.RequestState) error {
	return errs.Refusef("request %s is no longer open: %s", id, svc.whyClosed(ctx, run, id, state))
}

func (svc *Service) whyClosed(ctx context.Context, run, id string, state flow.RequestState) string {
	switch state {
	case flow.RequestVoid:
		return "it is void, because the files changed; sluice approvals list shows what is asked now"
	case flow.RequestExpired:
		return "it has expired"
	case flow.RequestWithdrawn:
		ended, err := svc.Store.Load(ctx, run)
		if err != nil || ended.Run.Ending == nil || ended.Run.Ending.Reason == "" {
			return "it was withdrawn"
		}
		return "it was withdrawn, as the run is over: " + ended.Run.Ending.Reason
	case flow.RequestOpen, flow.RequestApproved, flow.RequestRejected, flow.RequestRetried:
	}
	why := fmt.Sprintf("it was %s already", state)
	if deciders := svc.decidersOf(ctx, run, id); deciders != nil {
		why += ", by " + phrase.List(deciders)
	}
	return why
}

// decidersOf names those whose answers closed a request. A message does without them if they cannot be read.
func (svc *Service) decidersOf(ctx context.Context, run, request string) (people []string) {
	_ = svc.EventsUpTo(ctx, run, 0, store.EventFilter{Types: []string{"request_answered"}}, func(event flow.Event) {
		answer := event.Data.(flow.RequestAnswered)
		if answer.Request != request {
			return
		}
		// Approvals add up, while any other answer decides alone.
		if answer.Choice != flow.Approve {
			people = nil
		}
		people = append(people, event.Actor)
	})
	return people
}
