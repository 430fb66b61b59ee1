package driver

import (
	"context"

	"sluice/engine/secrets"
	"sluice/engine/steps/agent"
)

// stepSecrets holds the secrets that steps may get, and what is masked in all that any step gives out.
type stepSecrets struct {
	secrets map[string]string
	fetched *secrets.Fetched
	masker  *secrets.Masker
}

// loadSecrets reads the secrets the first time, and again if they are wanted fresh. What a secret was before stays masked.
func (d *Driver) loadSecrets(ctx context.Context, fresh bool) error {
	if d.secrets != nil && !fresh {
		return nil
	}
	if d.secrets == nil {
		if err := d.loadFetched(ctx); err != nil {
			return err
		}
	}
	values, err := d.host.Secrets(ctx, d.root.State.Origin.Project)
	if err != nil {
		return err
	}
	d.secrets, d.masker = values, d.masker.WithSecrets(values)
	if !d.version.Entry.Workflow.HasAgent {
		return nil
	}
	// An agent can write its key into a file, which any later step can print.
	for n := range d.version.Nodes() {
		if !n.IsAgent() {
			continue
		}
		if runtime, err := agent.AdapterOf(n.Role, values, ""); err == nil {
			d.masker = d.masker.With(runtime.Credentials(d.host.Environ)...)
		}
	}
	return nil
}

// loadFetched masks what the commands of secrets gave the run under its earlier drivers, or gave the run that it was rewound from.
// The addresses of callbacks are masked in the same way.
func (d *Driver) loadFetched(ctx context.Context) (err error) {
	origin := &d.root.State.Origin
	if origin.From != nil {
		if err := d.host.Store.CopyFingerprints(ctx, origin.From.Run, origin.ID); err != nil {
			return err
		}
	} else if !d.version.Entry.Project.FetchesSecrets() && d.version.FirstCallback() == nil {
		return nil
	}
	d.fetched, err = secrets.LoadFetched(ctx, d.host.Store, origin.ID)
	if err != nil {
		return err
	}
	d.masker = d.masker.WithFetched(d.fetched)
	return nil
}
