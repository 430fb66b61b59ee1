package engine

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"slices"
	"strings"

	"sluice/engine/secrets"
	"sluice/engine/store"
)

const otherKey = "it was sealed with another key than this state directory's; copy that secrets.key here, or set it again"

func (e *Engine) keyHeld() string {
	key, err := os.ReadFile(e.config.Home.SecretsKey())
	if err != nil {
		return ""
	}
	return fingerprint(keyHolding, "sluice secrets key ", key)
}

// keyOf tells apart the keys that machines seal secrets with. It is "" for one that has none.
func keyOf(m store.Machine) string {
	for _, name := range m.Capabilities {
		if key, found := strings.CutPrefix(name, keyHolding); found {
			return key
		}
	}
	return ""
}

// unsealing stands for the key to a project's secrets where that key is not at hand to be named.
func unsealing(project string) string { return fingerprint(unsealHolding, project) }

// opensNone reports whether some secrets are stored, and this machine can open none of those.
func opensNone(all []Secret) bool {
	stored := slices.DeleteFunc(slices.Clone(all), func(secret Secret) bool { return secret.Source != "stored" })
	return len(stored) > 0 && !slices.ContainsFunc(stored, func(secret Secret) bool { return secret.Problem == "" })
}

// lockedOut holds the projects that have stored secrets, none of which this machine can open. With no other machine, it is empty.
func (e *Engine) lockedOut(ctx context.Context) (map[string]bool, error) {
	if !e.store.IsShared() {
		return nil, nil
	}
	stored, err := e.store.AllSecrets(ctx)
	key, keyErr := secrets.ReadKey(e.config.Home.SecretsKey())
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
func (e *Engine) checkNewKey(ctx context.Context) error {
	if _, err := os.Stat(e.config.Home.SecretsKey()); !errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	machines, err := e.store.Machines(ctx, false)
	if i := slices.IndexFunc(machines, func(m store.Machine) bool { return m.IsServing && m.ID != e.store.Machine && keyOf(m) != "" }); i >= 0 {
		return refuse("secrets are sealed with a key that this state directory lacks; copy secrets.key here from that of %s", machines[i].Name)
	}
	return err
}

func (e *Engine) isSealedElsewhere(ctx context.Context, project, name string) bool {
	all, _ := e.allSecrets(ctx, project) // It only chooses the words of a refusal.
	return slices.ContainsFunc(all, func(secret Secret) bool { return secret.Name == name && secret.Problem == otherKey })
}
