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

// Find returns the id of the run whose id starts so.
func (svc *Service) Find(ctx context.Context, prefix string) (string, error) {
	return only(ctx, "run", strings.ToLower(prefix), nil, svc.Store.RunsStartingWith)
}

// Locate returns the head of the run that the start of an id stands for, or that asks the request which it stands for.
// It looks in the projects with the given paths, or with nil in all.
func (svc *Service) Locate(ctx context.Context, prefix string, projects []string) (head store.Head, request string, err error) {
	var run string
	if prefix = strings.ToLower(prefix); !strings.HasPrefix(prefix, flow.RequestPrefix) {
		run, err = only(ctx, "run", prefix, projects, svc.Store.RunsStartingWith)
	} else if request, err = only(ctx, "request", prefix, projects, svc.Store.RequestsStartingWith); err == nil {
		run, _, err = svc.Store.RequestState(ctx, request)
	}
	if err == nil {
		head, err = svc.Store.Head(ctx, run)
	}
	return head, request, err
}

// UnknownID returns the error of an id that stands for nothing.
func UnknownID(prefix string) error {
	if strings.HasPrefix(prefix, flow.RequestPrefix) {
		return errs.NotFoundf("there is no request %.80q; sluice approvals list lists them", prefix)
	}
	return errs.NotFoundf("there is no run %.80q; sluice runs lists them", prefix)
}

func only(ctx context.Context, noun, prefix string, projects []string, search func(context.Context, string, []string) ([]string, error)) (string, error) {
	var ids []string
	var err error
	if prefix != "" && usertext.Check("an id", prefix, usertext.MaxKeyBytes) == nil {
		ids, err = search(ctx, prefix, projects)
	}
	switch {
	case err != nil:
		return "", err
	case len(ids) == 0:
		return "", UnknownID(prefix)
	case len(ids) > 1:
		return "", errs.Refusef("%q fits several %ss; give more of the id", prefix, noun)
	default:
		return ids[0], nil
	}
}

// RootOf returns the outermost run that a run belongs to.
func (svc *Service) RootOf(ctx context.Context, id string) (string, error) {
	head, err := svc.Store.Head(ctx, id)
	return head.Lease.Root, err
}

// FindRequest returns the open request with an id that starts so, or the only one of the run whose id does.
func (svc *Service) FindRequest(ctx context.Context, prefix string) (request store.OpenRequest, err error) {
	head, wanted, err := svc.Locate(ctx, prefix, nil)
	if err == nil {
		head, err = svc.Runner.Reconcile(ctx, head.ID)
	}
	if err != nil {
		return request, err
	}
	open, err := svc.Store.OpenRequests(ctx, store.RequestFilter{Run: head.ID, ID: wanted})
	switch {
	case err != nil:
		return request, err
	case len(open) == 1:
		return open[0], nil
	case len(open) > 1:
		names := make([]string, len(open))
		for i, candidate := range open {
			names[i] = fmt.Sprintf("%s (%s)", candidate.ID, flow.StepName(candidate.Node, candidate.Item))
		}
		return request, errs.Refusef("run %s has %d open requests; name one: %s", head.ID, len(open), strings.Join(names, ", "))
	}
	var last flow.RequestClosed
	err = svc.EventsUpTo(ctx, head.ID, 0, store.EventFilter{Types: []string{"request_closed"}}, func(event flow.Event) {
		if closed := event.Data.(flow.RequestClosed); wanted == "" || closed.Request == wanted {
			last = closed
		}
	})
	if err != nil {
		return request, err
	}
	if wanted == "" && last.State != flow.RequestExpired {
		return request, errs.Refusef("run %s has no open request; its status is %s", head.ID, head.Status)
	}
	return request, svc.ClosedRequestError(ctx, head.ID, last.Request, last.State)
}

// ClosedRequestError says what became of a request.
func (svc *Service) ClosedRequestError(ctx context.Context, run, id string, state flow.RequestState) error {
	why := map[flow.RequestState]string{
		flow.RequestVoid:      "it is void, because the files changed; sluice approvals list shows what is asked now",
		flow.RequestExpired:   "it has expired",
		flow.RequestWithdrawn: "it was withdrawn",
	}[state]
	if why == "" {
		why = fmt.Sprintf("it was %s already", state)
		if deciders := svc.decidersOf(ctx, run, id); deciders != nil {
			why += ", by " + phrase.List(deciders)
		}
	} else if ended, err := svc.Store.Load(ctx, run); err == nil && state == flow.RequestWithdrawn && ended.Run.Ending != nil && ended.Run.Ending.Reason != "" {
		why += ", as the run is over: " + ended.Run.Ending.Reason
	}
	return errs.Refusef("request %s is no longer open: %s", id, why)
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
