package agents

import (
	"context"
	"strings"
	"testing"
	"time"
)

func script(text string) Settings {
	return Settings{Runtime: "command", Command: []string{"sh", "-c", text}, Model: "m"}
}

func TestCommandAnswersAndShowsItsWork(t *testing.T) {
	site := newSite(t)
	result := site.run(script(`
		echo '{"kind": "tool", "tool": "edit", "text": "main.go"}' >&2; echo '{"kind": "other"}' >&2
		echo '{"usd": 0.1, "tokens": 900, "input_tokens": 500, "output_tokens": 300}' > "$SLUICE_USAGE"
		echo "$(cat) $SLUICE_MODEL $SLUICE_READ_ONLY"`), Call{Prompt: "Hello", ReadOnly: true})
	wantAnswer(t, result, "Hello m true")
	if got := string(encode(result.Usage)); got != `{"model":"m","usd":0.1,"tokens":{"input":500,"output":300,"unsorted":100}}` {
		t.Errorf("got the usage %s", got)
	}
	if site.story() != "edit: main.go\n"+result.Answer || !site.saw(Notice, `{"kind": "other"}`) {
		t.Errorf("got %+v", site.events)
	}

	result = site.run(script("true"), Call{})
	if wantAnswer(t, result, ""); result.Usage.USD != nil || result.Usage.Tokens != nil {
		t.Errorf("the first call's usage stayed: %+v", result.Usage)
	}
}

func TestCommandTroubles(t *testing.T) {
	for text, want := range map[string]Result{
		`echo '{"retry_after": 90}' > $SLUICE_USAGE; exit 75`: {FailureClass: FailureQuota, RetryAfter: 90 * time.Second},
		`exit 77`: {FailureClass: FailureSignIn, Reason: "secrets"},
		`echo answer; echo over quota >&2; exit 3`: {FailureClass: FailureOther, Reason: "exit code 3, over quota"},
		`yes`:                                                     {FailureClass: FailureOther, Reason: "more than 1 MB"},
		`echo '{"usd": -1}' > $SLUICE_USAGE`:                      {FailureClass: FailureOther, Reason: "negative"},
		`echo '{"tokens": -1}' > $SLUICE_USAGE`:                   {FailureClass: FailureOther, Reason: "tokens cannot be the number -1"},
		`echo '{"usd": "1"}' > $SLUICE_USAGE`:                     {FailureClass: FailureOther, Reason: "usd cannot be the string"},
		`echo '{"usd": 1e308}' > $SLUICE_USAGE`:                   {FailureClass: FailureOther, Reason: "more than the limit"},
		`echo usd=1 > $SLUICE_USAGE`:                              {FailureClass: FailureOther, Reason: "not a JSON object"},
		`echo '{"tokens": 1, "input_tokens": 2}' > $SLUICE_USAGE`: {FailureClass: FailureOther, Reason: "less than"},
		`mkfifo $SLUICE_USAGE`:                                    {FailureClass: FailureOther, Reason: "not a regular file"},
		`echo {} > x; ln -s $PWD/x $SLUICE_USAGE`:                 {FailureClass: FailureOther, Reason: "symbolic links"},
	} {
		result := newSite(t).run(script(text), Call{})
		if wantTrouble(t, result, want.FailureClass, want.Reason); result.RetryAfter != want.RetryAfter {
			t.Errorf("%s: got %+v", text, result)
		}
	}
	wantTrouble(t, newSite(t).run(Settings{Runtime: "command", Command: []string{"no-such-program"}}, Call{}), FailureOther, "could not start")
}

func TestCommandIsHeardWhileItRunsAndCanBeStopped(t *testing.T) {
	site := newSite(t)
	ctx, cancel := context.WithCancel(t.Context())
	result := site.runtime(script(`echo '{"usd": 2}' > $SLUICE_USAGE; echo started >&2; sleep 600`)).Run(ctx, site.Env, Call{Emit: func(Event) { cancel() }})
	if wantTrouble(t, result, FailureOther, "was stopped"); *result.Usage.USD != 2 {
		t.Errorf("got %+v", result.Usage)
	}
}

func TestAReasonNeverEndsInPartOfAKey(t *testing.T) {
	result := newSite(t).run(script("echo "+strings.Repeat("word ", 58)+"key-0123456789abcdef >&2; exit 1"), Call{})
	if wantTrouble(t, result, FailureOther, "word …"); strings.Contains(result.Reason, "key-") {
		t.Error(result.Reason)
	}
}
