package agents

import (
	"strings"

	"sluice/lazy"
)

// Price is what a million tokens cost, in US dollars.
type Price struct{ Input, Output, CacheRead, CacheWrite float64 }

// listPrices holds the makers' standard prices for short prompts, as found in December 2026. A project's prices override them.
// Where an introductory price ended with that year, it holds the one that followed.
var listPrices = map[string]Price{
	"claude-fable-5-1":  {10, 50, 0.25, 12.5},
	"claude-fable-5":    {10, 50, 1, 12.5},
	"claude-opus-5-5":   {4, 20, 0.2, 5},
	"claude-opus-5":     {5, 25, 0.5, 6.25},
	"claude-opus-4-8":   {5, 25, 0.5, 6.25},
	"claude-opus-4-7":   {5, 25, 0.5, 6.25},
	"claude-opus-4-6":   {5, 25, 0.5, 6.25},
	"claude-opus-4-5":   {5, 25, 0.5, 6.25},
	"claude-sonnet-5-5": {2, 10, 0.1, 2.5},
	"claude-sonnet-5":   {2, 10, 0.2, 2.5},
	"claude-sonnet-4-6": {3, 15, 0.3, 3.75},
	"claude-sonnet-4-5": {3, 15, 0.3, 3.75},
	"claude-haiku-4-5":  {1, 5, 0.1, 1.25},

	"gpt-6.3-astra": {8, 40, 0.4, 10},
	"gpt-6.2-astra": {8, 40, 0.4, 10},
	"gpt-6.1-sol":   {2, 10, 0.1, 2.5},
	"gpt-6.1-terra": {1, 5, 0.05, 1.25},
	"gpt-6-astra":   {10, 50, 1, 12.5},
	"gpt-6-sol":     {2, 10, 0.2, 2.5},
	"gpt-6-luna":    {0.1, 0.5, 0.01, 0.125},
	"gpt-5.6-sol":   {4, 20, 0.4, 5},
	"gpt-5.6-terra": {2, 12, 0.2, 2.5},
	"gpt-5.6-luna":  {0.2, 1.2, 0.02, 0.25},

	// These charge no more for input that they cache.
	"gpt-5.5":                            {5, 30, 0.5, 5},
	"gpt-5.4":                            {2.5, 15, 0.25, 2.5},
	"gpt-5.4-mini":                       {0.75, 4.5, 0.075, 0.75},
	"gpt-5":                              {1.25, 10, 0.125, 1.25},
	"gemini-4-argon":                     {4, 20, 0.2, 4},
	"gemini-4-carbon":                    {4, 20, 0.2, 4},
	"gemini-4-neon":                      {3, 15, 0.15, 3},
	"gemini-4-hydrogen":                  {1.5, 7.5, 0.075, 1.5},
	"gemini-3.8-flash":                   {1.5, 7.5, 0.15, 1.5},
	"gemini-3.7-flash":                   {1.5, 7.5, 0.15, 1.5},
	"gemini-3.6-flash":                   {1.5, 7.5, 0.15, 1.5},
	"gemini-3.1-pro":                     {2, 12, 0.2, 2},
	"gemini-3.5-flash":                   {1.5, 9, 0.15, 1.5},
	"gemini-3.1-pro-preview":             {2, 12, 0.2, 2},
	"gemini-3.1-pro-preview-customtools": {2, 12, 0.2, 2},
	"gemini-3.1-flash-lite":              {0.25, 1.5, 0.025, 0.25},
	"gemini-2.5-pro":                     {1.25, 10, 0.125, 1.25},
	"gemini-2.5-flash":                   {0.3, 2.5, 0.03, 0.3},
	"gemini-2.5-flash-lite":              {0.1, 0.4, 0.01, 0.1},
}

var (
	dateSuffix = lazy.Regexp(`[-@]20\d\d-?\d\d-?\d\d$`)
	// agy names a model together with how hard it thinks, which changes the number of tokens and not their price.
	effortSuffix = lazy.Regexp(`-(minimal|extra-low|low|medium|high|xhigh|thinking)$`)
)

// Cost prices tokens. A model is known by its exact name, with or without a provider before it and a date or an effort after it.
func Cost(model string, tokens Tokens, overrides map[string]Price) (usd float64, known bool) {
	price, known := priceOf(model, overrides)
	if !known || tokens.Unsorted > 0 {
		return 0, false
	}
	return (float64(tokens.Input)*price.Input + float64(tokens.Output)*price.Output +
		float64(tokens.CacheRead)*price.CacheRead + float64(tokens.CacheWrite)*price.CacheWrite) / 1e6, true
}

// HasPrice reports whether Cost knows a model.
func HasPrice(model string, overrides map[string]Price) bool {
	_, known := priceOf(model, overrides)
	return known
}

func priceOf(model string, overrides map[string]Price) (Price, bool) {
	bare := model[strings.LastIndex(model, "/")+1:]
	slug := slugOf(bare)
	names := []string{
		model,
		dateSuffix().ReplaceAllString(model, ""),
		bare,
		dateSuffix().ReplaceAllString(bare, ""),
		slug,
		effortSuffix().ReplaceAllString(slug, ""),
	}
	for _, table := range []map[string]Price{overrides, listPrices} {
		for _, name := range names {
			if price, ok := table[name]; ok {
				return price, true
			}
		}
	}
	return Price{}, false
}

// slugOf turns a name as agy displays it, such as "Claude Opus 4.6 (Thinking)", into its id. agy takes either.
func slugOf(name string) string {
	slug := strings.NewReplacer(" ", "-", "(", "", ")", "").Replace(strings.ToLower(name))
	if strings.HasPrefix(slug, "claude-") {
		return strings.ReplaceAll(slug, ".", "-")
	}
	return slug
}
