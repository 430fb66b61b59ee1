package flow

import (
	"fmt"
	"maps"
	"math"
	"time"

	"sluice/templates"
)

// Spend is what work has cost, as far as that is known.
type Spend struct {
	USD    float64 `json:"usd,omitempty"`
	Tokens int     `json:"tokens,omitempty"`
	Millis int64   `json:"millis,omitempty"`
	// Calls counts the prompts given to agents, and Requests what those asked of their models, where they say.
	Calls    int `json:"calls,omitempty"`
	Requests int `json:"requests,omitempty"`
	// Unpriced and Uncounted count the calls whose dollars, or tokens, nobody knows.
	Unpriced  int `json:"unpriced,omitempty"`
	Uncounted int `json:"uncounted,omitempty"`
	// Unmetered counts the attempts that could not be held to a limit in dollars, for want of a price.
	Unmetered int `json:"unmetered,omitempty"`
}

// Plus adds two. Dollars are kept to the millionth, so that sums of cents compare exactly.
func (s Spend) Plus(other Spend) Spend {
	return Spend{
		toMillionths(s.USD + other.USD), s.Tokens + other.Tokens, s.Millis + other.Millis,
		s.Calls + other.Calls, s.Requests + other.Requests, s.Unpriced + other.Unpriced, s.Uncounted + other.Uncounted,
		s.Unmetered + other.Unmetered,
	}
}

func (s Spend) minus(other Spend) Spend {
	return s.Plus(Spend{
		USD:       -other.USD,
		Tokens:    -other.Tokens,
		Millis:    -other.Millis,
		Calls:     -other.Calls,
		Requests:  -other.Requests,
		Unpriced:  -other.Unpriced,
		Uncounted: -other.Uncounted,
		Unmetered: -other.Unmetered,
	})
}

// laterOf picks from two readings of a sum that only grows.
func laterOf(a, b Spend) Spend {
	if b.Calls > a.Calls || b.Calls == a.Calls && b.Millis > a.Millis {
		return b
	}
	return a
}

func toMillionths(usd float64) float64 { return math.Round(usd*1e6) / 1e6 }

// Time returns the working time.
func (s Spend) Time() time.Duration { return time.Duration(s.Millis) * time.Millisecond }

// Dollars words an amount, with more digits than cents only for less than one.
func Dollars(usd float64) string {
	if usd > 0 && usd < 0.01 {
		return fmt.Sprintf("$%.4f", usd)
	}
	return fmt.Sprintf("$%.2f", usd)
}

// Ledger is what a project has spent today, and with each provider in the period of its quota.
type Ledger struct {
	Today     Spend
	Providers map[string]Spend
}

// Add counts what was spent at some time towards the periods around now.
func (l *Ledger) Add(project *templates.Project, now, at time.Time, provider string, spend Spend) {
	if today, _ := templates.Day.Around(now); !at.Before(today) {
		l.Today = l.Today.Plus(spend)
	}
	if quota := project.Quotas[provider]; quota != nil {
		if start, _ := quota.Per.Around(now); !at.Before(start) {
			l.Providers[provider] = l.Providers[provider].Plus(spend)
		}
	}
}

// Charged adds to what a node and its run have spent.
type Charged struct {
	Spend
	Provider string `json:"provider,omitempty"`
	// Relayed is set when another run spent it, and has it in its own log too: a called workflow, or with Kin one of those.
	Relayed bool          `json:"relayed,omitempty"`
	Lineage *LineageSpend `json:"kin,omitempty"`
}

func (p Charged) apply(s *State, n *Node, _ *Event) {
	s.Run.Spent = s.Run.Spent.Plus(p.Spend)
	if p.Lineage != nil {
		s.Run.Lineage = *p.Lineage
	} else {
		n.Spent = n.Spent.Plus(p.Spend)
	}
}

// BudgetRaised allows a budget's amount again, from what had been spent by then.
type BudgetRaised struct {
	Budget string `json:"budget"`
	Spent  Spend  `json:"spent"`
}

func (p BudgetRaised) apply(s *State, _ *Node, _ *Event) {
	raised := map[string]Spend{}
	maps.Copy(raised, s.Run.Raised)
	raised[p.Budget], s.Run.Raised = p.Spent, raised
}

// Charge tells a run what happened to the budget in a workflow that its Node called.
type Charge struct {
	Node   string
	Spend  Spend
	Raised *BudgetRaised
	// Refused is set when a person would not raise it, which fails every caller too.
	Refused *Ending
	Actor   string
}

func (f Charge) handle(m *StateMachine) error {
	switch {
	case f.Raised != nil:
		m.record(nil, Event{Data: *f.Raised, Actor: f.Actor})
	case f.Refused != nil:
		m.endRun(*f.Refused, f.Actor)
	default:
		m.emit(m.Workflow.Nodes[f.Node], Charged{Spend: f.Spend, Relayed: true}, "")
	}
	return nil
}

func (m *StateMachine) charge(n *templates.Node, spend Spend) {
	if spend == (Spend{}) {
		return
	}
	charged := Charged{Spend: spend}
	if n.IsAgent() {
		charged.Provider = n.Role.Provider
	}
	m.emit(n, charged, "")
	m.unrelayed = m.unrelayed.Plus(spend)
	ledger := &m.world.Ledger
	ledger.Today = ledger.Today.Plus(spend)
	if ledger.Providers != nil {
		ledger.Providers[charged.Provider] = ledger.Providers[charged.Provider].Plus(spend)
	}
	m.relay(Charge{Spend: spend})
}

func (m *StateMachine) relay(charge Charge) {
	if m.State.Origin.Parent != nil {
		m.issue(Relay{Charge: charge})
	}
}
