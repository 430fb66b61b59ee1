package agents

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"

	"sluice/lazy"
)

// failureReport is a failure as a runtime or its provider put it.
type failureReport struct {
	// class is set where the runtime itself says which it is, and status where it gives the HTTP status.
	class      FailureClass
	status     int
	text       string
	retryAfter time.Duration
}

var (
	statusInText = lazy.Regexp(`(?i)\b(?:status|code|error|http)\W{1,3}([45]\d\d)\b`)
	quotaWords   = lazy.Regexp(`(?i)rate.?limit|usage.?limit|quota|resource.?exhausted|too many requests|hit your .{0,20}limit` +
		`|credit balance|out of credits`)
	signInWords = lazy.Regexp(`(?i)unauthori[sz]ed|unauthenticated|authenticat(e|ion)|(invalid|incorrect|missing|no).api.?key` +
		`|api.?key.(is )?(not valid|invalid|missing|expired)|not (logged|signed) in|(log|sign) ?in again|/login`)
	refusalWords = lazy.Regexp(`(?i)content.?(filter|policy)|usage polic|safety|prohibited.content`)
	delayInText  = lazy.Regexp(`(?i)(?:retry|again|resets?) (?:in|after) ((?:[\d.]+ ?[a-z]+,? ?)+)`)
	delayPart    = lazy.Regexp(`([\d.]+) ?(ms|milli|[dhms])`)
)

func (c failureReport) classify() FailureClass {
	if match := statusInText().FindStringSubmatch(c.text); c.status == 0 && match != nil {
		c.status, _ = strconv.Atoi(match[1])
	}
	switch {
	case c.class != "":
		return c.class
	case c.status == http.StatusUnauthorized:
		return FailureSignIn
	case c.status == http.StatusTooManyRequests, c.status == http.StatusPaymentRequired:
		return FailureQuota
	case c.status == http.StatusRequestTimeout, c.status == http.StatusGatewayTimeout:
		return FailureTimeout
	case c.status >= http.StatusInternalServerError:
		return FailureOther
	case quotaWords().MatchString(c.text):
		return FailureQuota
	case c.status == http.StatusForbidden, signInWords().MatchString(c.text):
		return FailureSignIn
	case refusalWords().MatchString(c.text):
		return FailureRefusal
	}
	return FailureOther
}

// result words the report for the user of a runtime. howToSignIn completes "…could not sign in: ".
func (c failureReport) result(runtime, howToSignIn string) Result {
	result := Result{FailureClass: c.classify()}
	var format string
	switch result.FailureClass {
	case FailureSignIn:
		format = "%s could not sign in%s: " + strings.ReplaceAll(howToSignIn, "%", "%%")
	case FailureQuota:
		format = "%s has used up its quota%s: wait for it to return, or choose another model or provider"
		result.RetryAfter = c.retryAfter
		if c.retryAfter <= 0 {
			result.RetryAfter = delayIn(c.text)
		}
	case FailureTimeout:
		format = "%s ran out of time%s: raise the step's timeout, or give it less to do"
	case FailureRefusal:
		format = "%s refused to answer%s: change the prompt, or what the role may do"
	case FailureBudget:
		format = "%s stopped at the end of its budget%s: raise the budget to go on"
	case FailureOther:
		format = "%s failed%s: see the step's log"
	}
	detail := oneLine(c.text)
	if detail != "" {
		detail = " (" + detail + ")"
	}
	result.Reason = fmt.Sprintf(format, runtime, detail)
	return result
}

// crash is the report of a process that failed with nothing but its last words to say why.
func crash(code int, lastWords string) failureReport {
	return failureReport{text: exitText(code, lastWords), class: failureReport{text: lastWords}.classify()}
}

func exitText(code int, lastWords string) string {
	return strings.TrimSuffix(fmt.Sprintf("exit code %d, %s", code, lastWords), ", ")
}

// oneLine shortens a text by whole words, so that no part of a key is left that masking would miss.
func oneLine(text string) string {
	var line string
	for word := range strings.FieldsSeq(text) {
		if len(line)+len(word) > 300 {
			line += " …"
			break
		}
		line += " " + word
	}
	return strings.Trim(line, " .")
}

// delayIn reads such phrases as "try again in 2 hours 5 minutes" and "retry in 3.5s".
func delayIn(text string) (delay time.Duration) {
	match := delayInText().FindStringSubmatch(text)
	if match == nil {
		return 0
	}
	units := map[string]time.Duration{
		"d":     24 * time.Hour,
		"h":     time.Hour,
		"m":     time.Minute,
		"s":     time.Second,
		"ms":    time.Millisecond,
		"milli": time.Millisecond,
	}
	for _, part := range delayPart().FindAllStringSubmatch(strings.ToLower(match[1]), -1) {
		count, _ := strconv.ParseFloat(part[1], 64)
		delay += duration(count, units[part[2]])
	}
	return delay
}

// retryAfterHeader reads Retry-After, which holds seconds or a date.
func retryAfterHeader(value string) time.Duration {
	if date, err := http.ParseTime(value); err == nil {
		return max(time.Until(date), 0)
	}
	seconds, _ := strconv.ParseFloat(value, 64)
	return duration(seconds, time.Second)
}

// duration converts a count from outside, which may be anything, to at most a year.
func duration(count float64, unit time.Duration) time.Duration {
	const year = 365 * 24 * time.Hour
	if count > 0 {
		return time.Duration(min(count*float64(unit), float64(year)))
	}
	return 0
}

// interrupted is the result of a call whose context ended, or whose process or request could not start.
func interrupted(ctx context.Context, runtime string, err error) Result {
	switch {
	case errors.Is(context.Cause(ctx), context.DeadlineExceeded), errors.Is(ctx.Err(), context.DeadlineExceeded):
		return failureReport{class: FailureTimeout}.result(runtime, "")
	case ctx.Err() != nil:
		return Result{FailureClass: FailureOther, Reason: runtime + " was stopped before it answered"}
	}
	return Result{FailureClass: FailureOther, Reason: fmt.Sprintf("%s could not start (%v): run sluice doctor", runtime, err)}
}

func answerTooLong(runtime string) Result {
	return Result{FailureClass: FailureOther, Reason: runtime + " gave an answer of more than 1 MB: have it put long output in a file"}
}

// answered is the result of a turn that ended well, which still has to hold an answer.
func answered(runtime, answer string, toolsDenied bool) Result {
	switch answer = strings.TrimSpace(answer); {
	case len(answer) > maxAnswer:
		return answerTooLong(runtime)
	case answer != "":
		return Result{Answer: answer}
	case toolsDenied:
		return failureReport{class: FailureRefusal, text: "it stopped when a tool was denied"}.result(runtime, "")
	}
	return failureReport{class: FailureOther, text: "it ended without an answer"}.result(runtime, "")
}
