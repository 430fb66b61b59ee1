package runs

import (
	"context"
	"strings"

	"sluice/engine/errs"
	"sluice/engine/flow"
	"sluice/engine/store"
	"sluice/engine/usertext"
)

// Find returns the id of the run whose id starts with a prefix.
func (svc *Service) Find(ctx context.Context, prefix string) (string, error) {
	return findOne(ctx, "run", strings.ToLower(prefix), nil, svc.Store.RunsStartingWith)
}

// Locate takes the start of a run's or a request's id. It returns the head of that run and, for a request, the request's id.
// It looks in the projects with the given paths, or with nil in all.
func (svc *Service) Locate(ctx context.Context, prefix string, paths []string) (head store.Head, request string, err error) {
	prefix = strings.ToLower(prefix)
	if !strings.HasPrefix(prefix, flow.RequestPrefix) {
		run, err := findOne(ctx, "run", prefix, paths, svc.Store.RunsStartingWith)
		if err != nil {
			return head, "", err
		}
		head, err = svc.Store.Head(ctx, run)
		return head, "", err
	}
	request, err = findOne(ctx, "request", prefix, paths, svc.Store.RequestsStartingWith)
	if err != nil {
		return head, "", err
	}
	run, _, err := svc.Store.RequestState(ctx, request)
	if err != nil {
		return head, "", err
	}
	head, err = svc.Store.Head(ctx, run)
	return head, request, err
}

// idSearch lists the ids that start with a prefix, in the projects with some paths.
type idSearch func(ctx context.Context, prefix string, paths []string) ([]string, error)

// findOne returns the only id that starts with a prefix. noun says what the id is of.
func findOne(ctx context.Context, noun, prefix string, paths []string, search idSearch) (string, error) {
	if prefix == "" || usertext.Check("an id", prefix, usertext.MaxKeyBytes) != nil {
		return "", UnknownID(prefix)
	}
	ids, err := search(ctx, prefix, paths)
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

// UnknownID returns the error of an id that stands for nothing.
func UnknownID(prefix string) error {
	if strings.HasPrefix(prefix, flow.RequestPrefix) {
		return errs.NotFoundf("there is no request %.80q; sluice approvals list lists them", prefix)
	}
	return errs.NotFoundf("there is no run %.80q; sluice runs lists them", prefix)
}

// RootOf returns the outermost run that a run belongs to.
func (svc *Service) RootOf(ctx context.Context, id string) (string, error) {
	head, err := svc.Store.Head(ctx, id)
	return head.Lease.Root, err
}
