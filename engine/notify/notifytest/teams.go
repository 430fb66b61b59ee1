package notifytest

import (
	"encoding/json"
	"net/http"
	"strings"
	"testing"
)

// Teams is the webhook of a workflow that posts cards, at any path of URL. A message's Buttons hold the addresses that they open.
type Teams struct{ service }

type teamsMessage struct {
	Type        string
	Attachments []struct {
		ContentType string
		Content     struct {
			Type    string
			Body    []teamsElement
			Actions []struct{ Type, Title, URL string }
		}
	}
}

type teamsElement struct {
	Type, Text string
	Inlines    []teamsElement
}

// NewTeams starts a stand-in, which ends with the test. The test fails if a card has a text that Teams would read as Markdown.
func NewTeams(t testing.TB) *Teams {
	const longestMessage = 28_000
	teams := &Teams{}
	teams.start(t, func(w http.ResponseWriter, r *http.Request, body []byte) {
		var sent teamsMessage
		isMessage := json.Unmarshal(body, &sent) == nil && sent.Type == "message" && len(sent.Attachments) == 1
		if !isMessage || sent.Attachments[0].ContentType != "application/vnd.microsoft.card.adaptive" || len(body) > longestMessage {
			t.Errorf("Teams would not post these %d bytes: %.300s", len(body), body)
			return
		}
		card := sent.Attachments[0].Content
		var lines []string
		for _, block := range card.Body {
			if card.Type != "AdaptiveCard" || block.Type != "RichTextBlock" || len(block.Inlines) != 1 || block.Inlines[0].Type != "TextRun" {
				t.Errorf("this is no line of rich text in a card: %+v", block)
				return
			}
			lines = append(lines, block.Inlines[0].Text)
		}
		message := Message{Channel: r.URL.RequestURI(), Text: strings.Join(lines, "\n"), Buttons: map[string]string{}}
		for _, action := range card.Actions {
			message.Buttons[action.Title] = action.URL
		}
		teams.messages = append(teams.messages, message)
		w.WriteHeader(http.StatusAccepted)
	})
	return teams
}
