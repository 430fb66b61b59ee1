package forge

import (
	"regexp"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"sluice/lazy"
)

// joiner has no width, and no forge takes it for a space or for part of a name.
const joiner = "\u2060"

// triggers match what a forge acts on. Each has two groups, and the joiner goes between them.
var triggers = []func() *regexp.Regexp{
	lazy.Regexp(`((?:\B|_)@)()`),
	lazy.Regexp(`([#!])(\d)`),
	lazy.Regexp(`(?i)(\bG[HL]-)(\d)`),
	lazy.Regexp(`(?i)(/)(issues|work_items|pulls?|merge_requests)\b`),
	// The issues of an outside tracker, such as SHOP-12.
	lazy.Regexp(`\b((?i:clos|fix|resolv|implement|reopen))(\w*:?\s+(?i:issues?\s+)?[A-Z][A-Z\d_]*-\d)`),
	// Quick actions, and the words that keep the forge's own CI from running.
	lazy.Regexp(`(?m)(^\s*)(/)`),
	lazy.Regexp(`(?i)(\[)(skip|ci|no ci|actions)`),
}

// Defuse makes text unable to mention people, refer to or close issues, or run quick actions. It looks as it did.
func Defuse(text string) string {
	text = strings.NewReplacer("\r\n", "\n", "\r", "\n", "\x00", "").Replace(strings.ToValidUTF8(text, "\uFFFD"))
	for _, trigger := range triggers {
		text = trigger().ReplaceAllString(text, "${1}"+joiner+"${2}")
	}
	return text
}

// Quote makes a block of Markdown in which text has no links, images or HTML either.
// A code block alone would not do: a squash can copy the description into a commit's message, where it is plain text.
func Quote(text string) string {
	const width = 100
	text = Defuse(ansi.Wordwrap(strings.TrimSpace(text), width, ""))
	return "```text\n" + strings.ReplaceAll(text, "``", "`"+joiner+"`"+joiner) + "\n```\n"
}
