package checklist

import (
	"fmt"
	"regexp"
	"strings"
)

// page is Markdown in which a workflow's texts are always code, so that none can pass for a step or end a stop.
type page struct{ strings.Builder }

func (p *page) line(format string, args ...any) { fmt.Fprintf(p, format+"\n", args...) }

// item adds a line to the current step.
func (p *page) item(format string, args ...any) { p.line("  - "+format, args...) }

// block adds a text under the last item.
func (p *page) block(language, text string) {
	const margin = "    "
	fence := strings.Repeat("`", max(3, longestTicks(text)+1))
	text = strings.NewReplacer("\n", "\n"+margin, "\r", "\r"+margin).Replace(strings.TrimRight(text, "\n"))
	p.line("%s%s%s\n%[1]s%[4]s\n%[1]s%[2]s", margin, fence, language, text)
}

var (
	ticks      = regexp.MustCompile("`+")
	lineBreaks = regexp.MustCompile(`\s*[\r\n]\s*`)
)

func longestTicks(text string) (longest int) {
	for _, run := range ticks.FindAllString(text, -1) {
		longest = max(longest, len(run))
	}
	return longest
}

// code sets a text on one line.
func code(text string) string {
	text = lineBreaks.ReplaceAllString(strings.Trim(text, "\r\n"), " ")
	if longest := longestTicks(text); longest > 0 {
		fence := strings.Repeat("`", longest+1)
		return fence + " " + text + " " + fence
	}
	if text == "" {
		return "(empty)"
	}
	return "`" + text + "`"
}

func codes(texts []string, between string) string {
	set := make([]string, len(texts))
	for i, text := range texts {
		set[i] = code(text)
	}
	return strings.Join(set, between)
}
