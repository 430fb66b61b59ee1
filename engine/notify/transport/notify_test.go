package transport_test

import (
	"errors"
	"net/http"
	"strconv"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"sluice/engine/flow"
	"sluice/engine/notify/notifytest"
	"sluice/engine/notify/transport"
)

var hostile = []string{
	"`", "``", "```", "\n```\n", "<!channel>", "<@U012>", "<@&12>", "<#1>", "@everyone", "@here", "<https://evil.example|Open in Sluice>", "[ok](https://evil.example)",
	"https://evil.example", "discord.gg/x", "&", "&lt;", "\\", "*", "\n", " ", "\x00", "\x1b[2J", "\u202e", "\xff", "😀", "é", "word",
}

// The stand-ins fail the test for a message that is too long, or that could mention, link or leave its block.
func TestNoTextBreaksALimitOrOutOfItsPlace(t *testing.T) {
	slack, discord := notifytest.NewSlack(t), notifytest.NewDiscord(t)
	chats := []transport.Chat{transport.Slack{URL: slack.URL, Token: slack.Token}, transport.Discord{URL: discord.URL, Token: discord.Token}}
	text := rapid.Custom(func(t *rapid.T) string {
		some := strings.Join(rapid.SliceOfN(rapid.SampledFrom(hostile), 1, 8).Draw(t, "pieces"), "")
		return "x" + strings.Repeat(some, rapid.SampledFrom([]int{1, 2, 40, 7000}).Draw(t, "times"))
	})
	channel := "1"
	rapid.Check(t, func(r *rapid.T) {
		notice := transport.Notice{
			Title: text.Draw(r, "title"), Status: text.Draw(r, "status"), Diff: text.Draw(r, "diff"), Footer: text.Draw(r, "footer"), Link: "https://sluice.example/runs/1",
			Buttons: []transport.Button{{Choice: flow.Approve, Request: "req-0123456789ab", Digest: strings.Repeat("f", 64)}},
		}
		for _, label := range []string{"Reason", "Action", "Checks", "Answer", "Comment"} {
			notice.Parts = append(notice.Parts, transport.Part{Label: label, Text: text.Draw(r, label)})
		}
		channel += "1"
		for _, chat := range chats {
			if _, err := chat.Post(t.Context(), channel, "name", notice); err != nil {
				r.Fatal(err)
			}
		}
	})
	for _, m := range append(slack.Messages(), discord.Messages()...) {
		if strings.ContainsAny(m.Text, "\x00\x1b\u202e") {
			t.Fatalf("a control character is shown: %.200q", m.Text)
		}
	}
}

func TestALongTextEndsOnACharacterAndSaysSo(t *testing.T) {
	slack := notifytest.NewSlack(t)
	notice := transport.Notice{Title: "t", Status: "s", Footer: "f", Parts: []transport.Part{{Label: "Action", Text: strings.Repeat("😀<", 2000)}}}
	if _, err := (transport.Slack{URL: slack.URL, Token: slack.Token}).Post(t.Context(), "C1", "", notice); err != nil {
		t.Fatal(err)
	} else if text := slack.Await("cut short").Text; strings.Contains(text, "\ufffd") {
		t.Errorf("a character is cut in two: %s", text)
	}
}

func TestServicesSayWhenToComeBack(t *testing.T) {
	slack, discord := notifytest.NewSlack(t), notifytest.NewDiscord(t)
	for limit, chat := range map[int]transport.Chat{1: transport.Slack{URL: slack.URL, Token: slack.Token}, 5: transport.Discord{URL: discord.URL, Token: discord.Token}} {
		var err error
		for range limit + 1 {
			_, err = chat.Post(t.Context(), "1", "same", transport.Notice{Title: "t", Status: "s", Footer: "f"})
		}
		if failure, _ := errors.AsType[*transport.Failure](err); failure == nil || failure.RetryAfter <= 0 || failure.RetryAfter > 6*time.Second || failure.OfMessage {
			t.Errorf("%T: got %#v", chat, err)
		}
	}
	if count := len(discord.Messages()); count != 1 {
		t.Errorf("Discord shows one message %d times", count)
	}
}

func TestARedirectIsNotFollowed(t *testing.T) {
	first, second := notifytest.NewWebhook(t), notifytest.NewWebhook(t)
	first.Intercept(func(w http.ResponseWriter, r *http.Request, _ func(http.ResponseWriter)) {
		http.Redirect(w, r, second.URL, http.StatusTemporaryRedirect)
	})
	hook, _ := transport.NewWebhook(first.URL, second.Secret)
	if err := hook.Send(t.Context(), "id", []byte("{}")); err == nil || !strings.Contains(err.Error(), "not followed") || len(second.Messages()) > 0 {
		t.Errorf("got %v, and %v", err, second.Messages())
	}
}

// The vector is the one in Slack's documentation, and so is years old.
func TestSlacksOwnSignatureIsRecognised(t *testing.T) {
	const body = "token=xyzz0WbapA4vBCDEFasx0q6G&team_id=T1DC2JH3J&team_domain=testteamnow&channel_id=G8PSS9T3V&channel_name=foobar&user_id=U2CERLKJA&user_name=roadrunner" +
		"&command=%2Fwebhook-collect&text=&response_url=https%3A%2F%2Fhooks.slack.com%2Fcommands%2FT1DC2JH3J%2F397700885554%2F96rGlfmibIGlgcZRskXaIFfN" +
		"&trigger_id=398738663015.47445629121.803a0bc887a14d10d2c447fce8b6703c"
	header := http.Header{"X-Slack-Request-Timestamp": {"1531420618"}, "X-Slack-Signature": {"v0=a2114d57b48eac39b9ad189dd8316235a7b4a8d21a10bd27519666489c69b503"}}
	app := transport.Slack{SigningSecret: "8f742231b10e8888abcd99yyyzzz85a5"}
	if _, err := app.Read(header, []byte(body)); !errors.Is(err, transport.ErrOld) {
		t.Errorf("got %v", err)
	}
	if _, err := app.Read(header, []byte(body+" ")); !errors.Is(err, transport.ErrSignature) {
		t.Errorf("got %v", err)
	}
}

func TestDiscordGetsAMessageWhateverTheServersAddress(t *testing.T) {
	discord := notifytest.NewDiscord(t)
	chat := transport.Discord{URL: discord.URL, Token: discord.Token}
	for i, site := range []string{"http://localhost:7420", "https://sluice", "http://[::1]:7420", "http://127.0.0.1:7420", "https://sluice.example.com"} {
		notice := transport.Notice{Title: "t", Status: "s", Footer: strings.Repeat("f", 500), Link: site + "/runs/1"}
		if _, err := chat.Post(t.Context(), strconv.Itoa(i), "name", notice); err != nil {
			t.Fatalf("%s: %v", site, err)
		}
		if text := discord.Messages()[i].Text; !strings.Contains(text, notice.Link) {
			t.Errorf("%s is not in %s", notice.Link, text)
		}
	}
}

func TestSlackGetsEveryPartOfANoticeThatIsTooLongAsAWhole(t *testing.T) {
	slack := notifytest.NewSlack(t)
	long := strings.Repeat("a && b\n", 1000)
	notice := transport.Notice{Title: "t", Status: "s", Footer: "f", Diff: "last " + long, Parts: []transport.Part{{Label: "Comment", Text: "short and whole"}}}
	for _, label := range []string{"Reason", "Action", "Checks", "Answer"} {
		notice.Parts = append(notice.Parts, transport.Part{Label: label, Text: long})
	}
	if _, err := (transport.Slack{URL: slack.URL, Token: slack.Token}).Post(t.Context(), "C1", "", notice); err != nil {
		t.Fatal(err)
	}
	text := slack.Messages()[0].Text
	if strings.Count(text, "cut short") != 5 || !strings.Contains(text, "short and whole") || !strings.Contains(text, "last a") {
		t.Errorf("got %s", text)
	}
}
