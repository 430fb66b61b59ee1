package agents

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"syscall"
	"time"
)

// UsageFile is the name of $SLUICE_USAGE in a site's scratch folder.
const UsageFile = "usage.json"

// The most that one call is believed to have spent. Sums of more could overflow.
const (
	MaxPlausibleUSD    = 1_000_000
	MaxPlausibleTokens = 1 << 40
)

// Plausible leaves out, as unknown, an amount that no call can have spent.
func (u Usage) Plausible() Usage {
	if u.USD != nil && !(*u.USD >= 0 && *u.USD <= MaxPlausibleUSD) {
		u.USD = nil
	}
	if t := u.Tokens; t != nil {
		counts := []int{t.Input, t.Output, t.CacheRead, t.CacheWrite, t.Unsorted}
		if slices.Min(counts) < 0 || slices.Max(counts) > MaxPlausibleTokens {
			u.Tokens = nil
		}
	}
	return u
}

// ReadUsage reads what a command says that it spent, and when its quota returns. With no file, both are unknown.
func ReadUsage(path string) (Usage, time.Duration, error) {
	data, err := readSmall(os.OpenFile, path, syscall.O_NOFOLLOW)
	if errors.Is(err, fs.ErrNotExist) || err == nil && len(bytes.TrimSpace(data)) == 0 {
		return Usage{}, 0, nil
	}
	var report usageReport
	if err == nil {
		err = report.parse(data)
	}
	if err != nil {
		return Usage{}, 0, fmt.Errorf(`$SLUICE_USAGE cannot be read (%w): write one object to it, such as {"usd": 0.1, "tokens": 900}`, err)
	}
	return Usage{Model: report.Model, USD: report.USD, Tokens: report.tokens()}, duration(report.RetryAfter, time.Second), nil
}

// usageReport is the file. Its counts are small enough that sums of them cannot overflow.
type usageReport struct {
	USD        *float64 `json:"usd"`
	Total      *uint32  `json:"tokens"`
	Input      *uint32  `json:"input_tokens"`
	Output     *uint32  `json:"output_tokens"`
	Model      string   `json:"model"`
	RetryAfter float64  `json:"retry_after"`
}

func (r *usageReport) parse(data []byte) error {
	var mistyped *json.UnmarshalTypeError
	switch err := json.Unmarshal(data, r); {
	case errors.As(err, &mistyped) && mistyped.Field != "":
		return fmt.Errorf("%s cannot be the %s", mistyped.Field, mistyped.Value)
	case err != nil:
		return errors.New("it is not a JSON object")
	case r.USD != nil && *r.USD < 0, r.RetryAfter < 0:
		return errors.New("it holds a negative number")
	case r.USD != nil && *r.USD > MaxPlausibleUSD:
		return fmt.Errorf("usd is more than the limit of %d", MaxPlausibleUSD)
	case r.Total != nil && r.tokens().Unsorted < 0:
		return errors.New("tokens is less than input_tokens and output_tokens together")
	}
	return nil
}

func (r *usageReport) tokens() *Tokens {
	if r.Total == nil && r.Input == nil && r.Output == nil {
		return nil
	}
	var tokens Tokens
	if r.Input != nil {
		tokens.Input = int(*r.Input)
	}
	if r.Output != nil {
		tokens.Output = int(*r.Output)
	}
	if r.Total != nil {
		tokens.Unsorted = int(*r.Total) - tokens.Total()
	}
	return &tokens
}

// add counts more tokens. It leaves the earlier count as it was, since Spent may have kept it.
func (u *Usage) add(more Tokens) {
	var sum Tokens
	if u.Tokens != nil {
		sum = *u.Tokens
	}
	sum.Input += max(more.Input, 0)
	sum.Output += max(more.Output, 0)
	sum.CacheRead += max(more.CacheRead, 0)
	sum.CacheWrite += max(more.CacheWrite, 0)
	sum.Unsorted += max(more.Unsorted, 0)
	u.Tokens = &sum
}
