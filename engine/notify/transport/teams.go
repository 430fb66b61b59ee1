package transport

import (
	"context"
	"net/http"
	"strings"
	"time"

	"github.com/atc0005/go-teams-notify/v2/adaptivecard"
)

const (
	// Teams takes about 28 kB, including what it wraps a card in.
	longestTeamsMessage = 20_000
	longestTeamsLine    = 500
	longestTeamsPart    = 2400
	teamsCardVersion    = "1.4"
)

// Teams is the webhook of a workflow in Microsoft Teams, which posts the Adaptive Cards that it gets. It implements Poster.
type Teams struct {
	// URL is a credential, and decides the channel.
	URL string
}

// Post implements Poster.
func (t Teams) Post(ctx context.Context, _, _ string, notice Notice) (Receipt, error) {
	body := teamsMessage(notice, longestTeamsPart)
	// Each line takes an element of its own, so the size of a message does not follow from the length of its texts.
	for limit := longestTeamsPart / 2; len(body) > longestTeamsMessage && limit > len(cutShort); limit /= 2 {
		body = teamsMessage(notice, limit)
	}
	a, err := call(ctx, http.MethodPost, t.URL, http.Header{"User-Agent": {"Sluice"}}, body)
	if err != nil {
		return Receipt{}, err
	}
	if failure := a.failure(); failure != nil {
		return Receipt{}, failure
	}
	return Receipt{Rest: time.Second}, nil
}

// teamsCard is a card whose body is rich text, which the library's elements cannot hold.
type teamsCard struct {
	adaptivecard.Card
	Body []richText `json:"body"`
}

// richText is one line. It is the only kind of text in a card that is not read as Markdown.
type richText struct {
	adaptivecard.Element
	Inlines []textRun `json:"inlines"`
}

type textRun struct {
	adaptivecard.Element
	FontType string `json:"fontType,omitempty"`
}

var teamsColors = map[Tone]string{Asking: adaptivecard.ColorWarning, Good: adaptivecard.ColorGood, Bad: adaptivecard.ColorAttention}

// teamsMessage cuts each part of a notice to a limit.
func teamsMessage(notice Notice, limit int) []byte {
	card := teamsCard{Card: adaptivecard.NewCard()}
	card.Version = teamsCardVersion
	card.SetFullWidth()
	title := adaptivecard.Element{Weight: adaptivecard.WeightBolder, Size: adaptivecard.SizeMedium, Color: teamsColors[notice.Tone]}
	card.addLine(notice.Title, title)
	card.addLine(notice.Status, adaptivecard.Element{})
	for _, part := range shownParts(notice) {
		card.addLine(part.Label, adaptivecard.Element{Weight: adaptivecard.WeightBolder})
		card.addCode(fit(strings.Trim(part.Text, "\n"), limit, cutShort, inTextRun))
	}
	card.addLine(notice.Footer, adaptivecard.Element{Size: adaptivecard.SizeSmall, IsSubtle: true})
	if notice.Link != "" {
		card.Actions = []adaptivecard.Action{{Type: adaptivecard.TypeActionOpenURL, Title: linkLabel(notice), URL: notice.Link}}
	}
	attachment := object{"contentType": adaptivecard.AttachmentContentType, "content": card}
	return encode(object{"type": adaptivecard.TypeMessage, "attachments": []object{attachment}})
}

func (c *teamsCard) addLine(text string, style adaptivecard.Element) {
	if style.Text = line(text, longestTeamsLine, inTextRun); style.Text != "" {
		c.add(textRun{Element: style}, "")
	}
}

func (c *teamsCard) addCode(text string) {
	for text := range strings.SplitSeq(text, "\n") {
		// A run must have a text, and a space keeps an empty line.
		if text == "" {
			text = " "
		}
		c.add(textRun{Element: adaptivecard.Element{Text: text}, FontType: "monospace"}, adaptivecard.SpacingNone)
	}
}

func (c *teamsCard) add(run textRun, spacing string) {
	run.Type = adaptivecard.TypeElementTextRun
	block := adaptivecard.Element{Type: adaptivecard.TypeElementRichTextBlock, Spacing: spacing}
	c.Body = append(c.Body, richText{Element: block, Inlines: []textRun{run}})
}

// inTextRun breaks up what Teams would still act on: a mention, which starts with <at>, and a function such as {{DATE()}}.
func inTextRun(before, r rune) string {
	if before == '<' && r != ' ' || before == '{' && r == '{' {
		return zeroWidth + string(r)
	}
	return string(r)
}
