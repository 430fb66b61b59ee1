package driver

import (
	"context"
	"strings"

	"sluice/engine/flow"
)

// issueAddresses returns what puts a step's callback addresses in place of their placeholders, or nil if it has none.
// The addresses are masked from then on, as a fetched secret is. The secrets must have been loaded.
func (d *Driver) issueAddresses(ctx context.Context, launch flow.Launch) (*strings.Replacer, error) {
	if launch.Callbacks == nil {
		return nil, nil
	}
	var pairs []string
	for _, id := range launch.Callbacks {
		address, token, err := d.host.Callbacks.Issue(ctx, d.Root(), id)
		if err != nil {
			return nil, err
		}
		if err := d.fetched.Add(ctx, "callbacks."+id.Node, token); err != nil {
			return nil, err
		}
		pairs = append(pairs, id.Placeholder(), address)
	}
	return strings.NewReplacer(pairs...), nil
}
