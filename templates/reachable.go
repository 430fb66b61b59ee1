package templates

import (
	"fmt"
	"math/big"
)

// Proving that a node can never start is as hard as satisfiability. This analysis only reports
// what it is sure of, and stops comparing branches once it has done this much work.
const reachabilityBudget = 500_000

// requirement is a list of what must happen for a node to start: each entry holds the ways on
// that one branching node may take. Lists share their tails, and an entry narrows those behind it.
type requirement struct {
	node   *Node
	ways   *big.Int
	tail   *requirement
	length int
}

func (r *requirement) and(n *Node, ways *big.Int) *requirement {
	return &requirement{n, ways, r, r.len() + 1}
}

func (r *requirement) len() int {
	if r == nil {
		return 0
	}
	return r.length
}

// waysOn has bit i set when n can take transition i, and one more bit for opening the way to the nodes that need it.
func waysOn(n *Node) *big.Int {
	ways := new(big.Int)
	var routes []Route
	for _, outcome := range Outcomes {
		routes = append(routes, n.Routes(outcome)...)
	}
	if n.If != nil {
		routes = append(routes, n.SkipRoute())
	}
	for _, route := range routes {
		if route.Opens {
			ways.SetBit(ways, len(n.Transitions), 1)
		} else if route.Via > 0 {
			ways.SetBit(ways, route.Via-1, 1)
		}
	}
	return ways
}

type reachability struct {
	*checker
	requires []*requirement
	ways     []*big.Int
	choosing map[[2]*Node]*big.Int
	work     int
}

func (c *checker) checkReachable() {
	r := &reachability{
		checker:  c,
		requires: make([]*requirement, len(c.Order)),
		ways:     make([]*big.Int, len(c.Order)),
		choosing: map[[2]*Node]*big.Int{},
	}
	for _, n := range c.sorted {
		if c.inCycle[n] {
			continue
		}
		r.ways[n.Index] = waysOn(n)
		for i, t := range n.Transitions {
			for _, target := range t.Targets {
				pair := [2]*Node{n, target}
				if !t.IsLoop() && r.ways[n.Index].Bit(i) == 1 {
					if r.choosing[pair] == nil {
						r.choosing[pair] = new(big.Int)
					}
					r.choosing[pair].SetBit(r.choosing[pair], i, 1)
				}
			}
		}
		if why, hint := r.analyse(n); why != "" {
			r.requires[n.Index] = nil // Its followers are not reported as well.
			c.report(n.key, hint, "node %q can never start: %s", n.ID, why)
		}
	}
}

// through returns what must hold for from to start and then take one of the given ways.
func (r *reachability) through(from *Node, ways *big.Int) *requirement {
	if len(from.Transitions) == 0 {
		return r.requires[from.Index]
	}
	return r.requires[from.Index].and(from, ways)
}

func (r *reachability) analyse(n *Node) (why, hint string) {
	var chosen *requirement
	sources := n.Choosers()
	possible := 0
	for _, source := range sources {
		if ways := r.choosing[[2]*Node{source, n}]; ways != nil {
			possible++
			if possible == 1 {
				chosen = r.through(source, ways)
			} else {
				chosen = r.either(chosen, r.through(source, ways))
			}
		}
	}
	if sources != nil && possible == 0 {
		why = fmt.Sprintf("an earlier transition of %s always matches first", quoted(sources...))
		return why, "reorder the transitions, or list several nodes under one to"
	}
	all := chosen
	for _, e := range n.Before {
		if !e.MustOpen() {
			continue
		}
		need := e.From
		switch opens := len(need.Transitions); {
		case need.Kind == KindEnd && r.ways[need.Index].Sign() == 0:
			return fmt.Sprintf("it needs %q, which ends the run", need.ID), "add always: true to run after the end"
		case r.ways[need.Index].Bit(opens) == 0 || e.Chosen && len(sources) == 1:
			return fmt.Sprintf("it needs %q, and a node that takes a transition does not start the nodes that need it", need.ID),
				fmt.Sprintf("remove the needs, and have a transition of %q lead here", need.ID)
		default:
			var branch *Node
			if all, branch = r.both(all, r.through(need, new(big.Int).Lsh(big.NewInt(1), uint(opens)))); branch != nil {
				why = fmt.Sprintf("it needs both sides of the branch at %q", branch.ID)
				return why, "rejoin branches with a transition from each side instead of needs"
			}
		}
	}
	r.requires[n.Index] = all
	return "", ""
}

// diverge returns the shared tail of two lists, and what each adds to it.
func (r *reachability) diverge(a, b *requirement) (tail *requirement, onlyA, onlyB map[*Node]*big.Int) {
	onlyA = map[*Node]*big.Int{}
	onlyB = map[*Node]*big.Int{}
	for ; a != b; r.work++ {
		list := &a
		only := onlyA
		if b.len() > a.len() {
			list = &b
			only = onlyB
		}
		if only[(*list).node] == nil {
			only[(*list).node] = (*list).ways
		}
		*list = (*list).tail
	}
	return a, onlyA, onlyB
}

// both joins two requirements that must hold together, or returns the node at which they conflict.
func (r *reachability) both(a, b *requirement) (*requirement, *Node) {
	if a.len() < b.len() {
		a, b = b, a
	}
	if b == nil || r.work > reachabilityBudget {
		return a, nil
	}
	_, onlyA, onlyB := r.diverge(a, b)
	var conflict *Node
	for n, ways := range onlyB {
		if onlyA[n] != nil {
			ways = new(big.Int).And(ways, onlyA[n])
		}
		a = a.and(n, ways)
		if ways.Sign() == 0 && (conflict == nil || n.rank < conflict.rank) {
			conflict = n
		}
	}
	return a, conflict
}

// either keeps what two alternatives have in common.
func (r *reachability) either(a, b *requirement) *requirement {
	if a == nil || b == nil || r.work > reachabilityBudget {
		return nil
	}
	common, onlyA, onlyB := r.diverge(a, b)
	for n, ways := range onlyA {
		if onlyB[n] == nil {
			continue
		}
		if ways = new(big.Int).Or(ways, onlyB[n]); ways.Cmp(r.ways[n.Index]) != 0 {
			common = common.and(n, ways)
		}
	}
	return common
}
