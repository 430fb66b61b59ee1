package secrets

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"slices"

	"sluice/engine/cluster"
	"sluice/engine/errs"
	"sluice/engine/store"
)

const OtherKeyProblem = "it was sealed with another key than this state directory's; copy that secrets.key here, or set it again"

// OpensNone reports whether some secrets are stored, and this machine can open none of those.
func OpensNone(all []Secret) bool {
	stored := slices.DeleteFunc(slices.Clone(all), func(secret Secret) bool { return secret.Source != SourceStored })
	return len(stored) > 0 && !slices.ContainsFunc(stored, func(secret Secret) bool { return secret.Problem == "" })
}

// LockedProjects holds the projects that have stored secrets, none of which this machine can open. With no other machine, it is empty.
func (svc *Service) LockedProjects(ctx context.Context) (map[string]bool, error) {
	if !svc.Store.IsShared() {
		return nil, nil
	}
	stored, err := svc.Store.AllSecrets(ctx)
	key, keyErr := ReadKey(svc.Home.SecretsKey())
	locked := map[string]bool{}
	for _, row := range stored {
		if isLocked, isSeen := locked[row.Project]; isLocked || !isSeen {
			problem := keyErr
			if problem == nil {
				_, problem = key.Open(row.Project, row.Name, row.Sealed)
			}
			locked[row.Project] = problem != nil
		}
	}
	return locked, err
}

// checkNewKey refuses to make a second key while a machine with the first is up, since no machine could then open every secret.
func (svc *Service) checkNewKey(ctx context.Context) error {
	if _, err := os.Stat(svc.Home.SecretsKey()); !errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	machines, err := svc.Store.Machines(ctx, false)
	if i := slices.IndexFunc(machines, func(m store.Machine) bool { return m.IsServing && m.ID != svc.Store.Machine && cluster.KeyOf(m) != "" }); i >= 0 {
		return errs.Refusef("secrets are sealed with a key that this state directory lacks; copy secrets.key here from that of %s", machines[i].Name)
	}
	return err
}

func (svc *Service) IsSealedElsewhere(ctx context.Context, project, name string) bool {
	all, _ := svc.ListAll(ctx, project) // It only chooses the words of a refusal.
	return slices.ContainsFunc(all, func(secret Secret) bool { return secret.Name == name && secret.Problem == OtherKeyProblem })
}
