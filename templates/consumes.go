package templates

import (
	"fmt"
	"slices"
)

// checkConsumes makes sure that each node whose artifacts another takes has some, and has ended by then.
func (c *checker) checkConsumes() {
	for _, n := range c.Order {
		at := n.Source.Get("consumes")
		if at != nil && len(at.Each()) == 0 {
			c.report(n.Source.Key("consumes"), "name the nodes whose artifacts the step gets, or remove the key", "consumes is empty")
		}
		for _, name := range at.Each() {
			for _, producer := range c.lookUp(name) {
				switch {
				case slices.Contains(n.Producers, producer), c.inCycle[n]:
				case producer == n || c.Precedes(n, producer):
					const hint = "name a node that comes before this one"
					c.report(name, hint, "node %q consumes %q, which cannot have run yet", n.ID, producer.ID)
				case !c.Precedes(producer, n):
					hint := fmt.Sprintf("add %s to the needs of %s", producer.ID, n.ID)
					c.report(name, hint, "node %q consumes %q, which may not have run yet", n.ID, producer.ID)
				case len(producer.Artifacts) == 0:
					hint := fmt.Sprintf("list the files that %s makes under its artifacts", producer.ID)
					c.report(name, hint, "node %q consumes %q, which keeps no artifacts", n.ID, producer.ID)
				default:
					n.Producers = append(n.Producers, producer)
					n.Uses = append(n.Uses, producer)
				}
			}
		}
	}
}
