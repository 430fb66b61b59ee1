package agent

import (
	"cmp"
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"slices"

	"sluice/engine/agents"
	"sluice/engine/flow"
	"sluice/engine/home"
	"sluice/templates"
)

// meter adds up what the calls of one attempt spend, and keeps that in a file for whoever recovers it after a crash.
type meter struct {
	// Settled is what the calls that have ended spent, and Running what the one under way has so far.
	Settled, Running flow.Spend

	file, model string
	role        *templates.Role
	project     *templates.Project
	// needsPrice is set while a limit in dollars binds the attempt.
	needsPrice bool
}

// price turns usage into money. What cannot be priced is counted as unknown.
func (m *meter) price(usage agents.Usage) flow.Spend {
	usage = usage.Plausible()
	spend := flow.Spend{Calls: 1, Requests: usage.Requests, Unpriced: 1, Uncounted: 1}
	m.model = cmp.Or(usage.Model, m.model, m.role.Model)
	if usage.USD != nil {
		spend.USD = *usage.USD
		spend.Unpriced = 0
	}
	if usage.Tokens == nil {
		return spend
	}
	spend.Tokens = usage.Tokens.Total()
	spend.Uncounted = 0
	prices := m.ownPrices()
	// The project's own price comes first, then the cost that the agent reports, and then the built-in price.
	for _, model := range []string{m.role.Model, m.model} {
		usd, known := agents.Cost(model, *usage.Tokens, prices)
		listed, isListed := agents.Cost(model, *usage.Tokens, nil)
		isOwn := !isListed || usd != listed
		if known && (isOwn || spend.Unpriced > 0) {
			spend.USD = usd
			spend.Unpriced = 0
		}
	}
	return spend
}

func (m *meter) ownPrices() map[string]agents.Price {
	prices := map[string]agents.Price{}
	for model, price := range m.project.Prices {
		prices[model] = agents.Price{Input: price.Input, Output: price.Output, CacheRead: price.CacheRead, CacheWrite: price.CacheWrite}
	}
	return prices
}

// reportsOnlyTokens lists the runtimes that never report dollars, so that their cost is known only if their model has a price.
var reportsOnlyTokens = []templates.Runtime{"agy", "codex", "gemini", templates.RuntimeHTTP}

// geminiAlias matches the names for which Gemini CLI chooses a model, which it then reports.
var geminiAlias = regexp.MustCompile(`^(auto.*|pro|flash|flash-lite)$`)

// willLackPrice reports whether it is plain, before any call, that the role's cost cannot be known.
func (m *meter) willLackPrice() bool {
	isChosenLater := m.role.Model == "" || m.role.Runtime == "gemini" && geminiAlias.MatchString(m.role.Model)
	return slices.Contains(reportsOnlyTokens, m.role.Runtime) && !isChosenLater && !agents.HasPrice(m.role.Model, m.ownPrices())
}

// lacksPrice reports whether the call under way has used tokens whose cost will not be known at its end either.
func (m *meter) lacksPrice() bool {
	// OpenCode reports dollars with each request or not at all. The others that report any do so last.
	mayReportLater := !slices.Contains(reportsOnlyTokens, m.role.Runtime) && m.role.Runtime != "opencode"
	return m.Running.Unpriced > 0 && m.Running.Tokens > 0 && !mayReportLater
}

func (m *meter) report(usage agents.Usage) {
	m.Running = m.price(usage)
	m.save()
}

func (m *meter) settle(ended agents.Result) {
	// A call that the provider refused at once cost nothing.
	wasRefused := ended.FailureClass == agents.FailureQuota || ended.FailureClass == agents.FailureSignIn
	if !wasRefused || ended.Usage.USD != nil || ended.Usage.Tokens != nil {
		spend := m.price(ended.Usage)
		// A call that failed before it used anything says nothing about the next.
		if m.needsPrice && spend.Unpriced > 0 && (ended.FailureClass == "" || spend.Tokens > 0) {
			spend.Unmetered = 1
		}
		m.Settled = m.Settled.Plus(spend)
	}
	m.Running = flow.Spend{}
	m.save()
}

func (m *meter) save() {
	data, _ := json.Marshal(m) // It is plain data.
	// Without the file, a crash leaves the cost unknown, and is recorded so.
	_ = os.WriteFile(m.file, data, 0o600)
}

func (m *meter) hasUsedUp(allowance flow.Allowance) bool {
	spent := m.Settled.Plus(m.Running)
	return allowance.USD > 0 && spent.USD >= allowance.USD || allowance.Tokens > 0 && spent.Tokens >= allowance.Tokens
}

// SpentBy returns what an agent whose driver was lost is known to have spent.
func SpentBy(files home.Step, role *templates.Role, project *templates.Project) flow.Spend {
	m := meter{role: role, project: project}
	if data, err := os.ReadFile(files.Spend()); err != nil || json.Unmarshal(data, &m) != nil {
		m.Running.Calls = 1
	}
	if m.Running.Calls == 0 {
		return m.Settled
	}
	if usage, _, err := agents.ReadUsage(filepath.Join(files.Scratch(), agents.UsageFile)); err == nil && usage != (agents.Usage{}) {
		return m.Settled.Plus(m.price(usage))
	}
	m.Running.Unpriced = 1
	m.Running.Uncounted = 1
	return m.Settled.Plus(m.Running)
}
