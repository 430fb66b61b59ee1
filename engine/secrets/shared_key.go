package secrets

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"slices"

	"sluice/engine/cluster"
	"sluice/engine/errs"
)

// OtherKeyProblem is the Problem of a stored secret that this machine cannot unseal.
const OtherKeyProblem = "it was sealed with another key than this state directory's; copy that secrets.key here, or set it again"

// OpensNone reports whether a list has stored secrets, and this machine can unseal none of them.
func OpensNone(all []Secret) bool {
	stored := slices.DeleteFunc(slices.Clone(all), func(secret Secret) bool { return secret.Source != SourceStored })
	return len(stored) > 0 && !slices.ContainsFunc(stored, func(secret Secret) bool { return secret.Problem == "" })
}

// LockedProjects returns true for each project that has stored secrets, none of which this machine can unseal.
// On SQLite it returns nothing, since no other machine could do better.
func (svc *Service) LockedProjects(ctx context.Context) (map[string]bool, error) {
	if !svc.Store.IsShared() {
		return nil, nil
	}
	rows, err := svc.Store.AllSecrets(ctx)
	if err != nil {
		return nil, err
	}
	isLocked := map[string]bool{}
	for _, row := range rows {
		wasLocked, isSeen := isLocked[row.Project]
		if wasLocked || !isSeen {
			_, problem := svc.unseal(row)
			isLocked[row.Project] = problem != nil
		}
	}
	return isLocked, nil
}

// checkNewKey refuses to make a second key while a machine with the first is up. No machine could then unseal every secret.
func (svc *Service) checkNewKey(ctx context.Context) error {
	if _, err := os.Stat(svc.Home.SecretsKey()); !errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	machines, err := svc.Store.Machines(ctx, false)
	if err != nil {
		return err
	}
	for _, machine := range machines {
		if machine.IsServing && machine.ID != svc.Store.Machine && cluster.KeyOf(machine) != "" {
			const message = "secrets are sealed with a key that this state directory lacks; copy secrets.key here from that of %s"
			return errs.Refusef(message, machine.Name)
		}
	}
	return nil
}

// IsSealedElsewhere reports whether a secret is stored, but under another machine's key.
func (svc *Service) IsSealedElsewhere(ctx context.Context, project, name string) bool {
	all, _ := svc.ListAll(ctx, project) // It only chooses the words of a refusal.
	return slices.ContainsFunc(all, func(secret Secret) bool { return secret.Name == name && secret.Problem == OtherKeyProblem })
}
