package splice

import (
	"slices"
	"strings"

	"sluice/lazy"

	"github.com/aymanbagabas/go-udiff/lcs"
)

// Conflict is a stretch that both sides changed in different ways.
type Conflict struct {
	// Line is where it starts in the draft, from 1.
	Line   int    `json:"line"`
	Base   string `json:"base"`
	Draft  string `json:"draft"`
	Branch string `json:"branch"`
}

// Merged is the result of a merge: its conflicts, and the text before, between and after them.
type Merged struct {
	Conflicts []Conflict
	between   []string
}

// Settle returns the text, with each conflict replaced by what choose says.
func (m Merged) Settle(choose func(i int, conflict Conflict) string) string {
	text := m.between[0]
	for i, conflict := range m.Conflicts {
		text += EndLines(choose(i, conflict)) + m.between[i+1]
	}
	return text
}

// Text returns the text with any conflict marked as git marks it.
func (m Merged) Text() string {
	return m.Settle(func(_ int, c Conflict) string {
		return "<<<<<<< yours\n" + c.Draft + "=======\n" + c.Branch + ">>>>>>> theirs\n"
	})
}

func clean(text string) Merged { return Merged{between: []string{text}} }

// Merge brings what the branch has changed since base into the draft. It merges the lines, and checks the result against
// a merge of the values: lines can merge cleanly into the wrong node, and can clash where the values do not.
func Merge(base, draft, branch string) Merged {
	if base == draft || draft == branch {
		return clean(branch)
	}
	if base == branch {
		return clean(draft)
	}
	byLines := mergeParts(linesOf(EndLines(base)), linesOf(EndLines(draft)), linesOf(EndLines(branch)))
	var docs []*Document
	for _, text := range []string{base, draft, branch} {
		doc, err := Open("", text)
		if err != nil {
			return byLines
		}
		docs = append(docs, doc)
	}
	want, agrees := mergeValues(docs[0].Root, docs[1].Root, docs[2].Root)
	merges := func(text string, settled bool) bool {
		doc, err := Open("", text)
		return err == nil && isMerge(doc.Root, docs[0].Root, docs[1].Root, docs[2].Root, settled)
	}
	holds := func(text string) bool { return merges(text, false) }
	if byLines.Conflicts == nil && holds(byLines.Text()) {
		return byLines
	}
	if agrees && want != nil {
		for _, text := range resolutions(byLines, want, docs[1], docs[2]) {
			if holds(text) && keepsComments(text, base, draft) && keepsComments(text, base, branch) {
				return clean(text)
			}
		}
	}
	// Offer the conflicts of the line merge only if choosing either side leaves every key in its own node.
	mine := byLines.Settle(func(_ int, c Conflict) string { return c.Draft })
	theirs := byLines.Settle(func(_ int, c Conflict) string { return c.Branch })
	if byLines.Conflicts != nil && merges(mine, true) && merges(theirs, true) {
		return byLines
	}
	// Each side takes in what the other changed elsewhere, so that the two differ only where they disagree.
	mine = favouring(docs[1], mine, mergeFavouring(docs[0].Root, docs[1].Root, docs[2].Root))
	theirs = favouring(docs[2], theirs, mergeFavouring(docs[0].Root, docs[2].Root, docs[1].Root))
	return differences(mine, theirs)
}

// resolutions returns texts that may spell the merged value want, the least disturbing first.
func resolutions(byLines Merged, want *Value, draft, branch *Document) (texts []string) {
	// If both sides only added lines, keep the lines of both, in either order.
	if !slices.ContainsFunc(byLines.Conflicts, func(c Conflict) bool { return c.Base != "" }) {
		texts = append(texts,
			byLines.Settle(func(_ int, c Conflict) string { return c.Branch + c.Draft }),
			byLines.Settle(func(_ int, c Conflict) string { return c.Draft + c.Branch }),
		)
	}
	if byWords, isClean := settleByWords(byLines); isClean {
		texts = append(texts, byWords)
	}
	for _, doc := range []*Document{draft, branch} {
		if rewritten, err := doc.Rewrite(detached(want)); err == nil {
			texts = append(texts, rewritten.Text)
		}
	}
	return texts
}

// favouring returns a text that holds want: the merge of the lines if that does, or else one side's own text, edited.
func favouring(own *Document, byLines string, want *Value) string {
	if doc, err := Open("", byLines); err == nil && Equal(doc.Root, want) {
		return byLines
	}
	edited, err := own.Rewrite(detached(want))
	if err != nil {
		return own.Text
	}
	return edited.Text
}

var comment = lazy.Regexp(`(?m)(^|\s)#.*$`)

// keepsComments reports whether text has every comment that one side has written since base.
func keepsComments(text, base, side string) bool {
	has := func(text string) map[string]bool {
		found := map[string]bool{}
		for _, match := range comment().FindAllString(text, -1) {
			found[strings.TrimSpace(match)] = true
		}
		return found
	}
	old, kept := has(base), has(text)
	for written := range has(side) {
		if !old[written] && !kept[written] {
			return false
		}
	}
	return true
}

// differences makes a conflict of each stretch of lines in which two texts differ.
func differences(draft, branch string) Merged {
	ours, theirs := linesOf(draft), linesOf(branch)
	var merged Merged
	done := 0
	for _, diff := range lcs.DiffLines(ours, theirs) {
		conflict := Conflict{Line: diff.Start + 1, Draft: join(ours[diff.Start:diff.End]), Branch: join(theirs[diff.ReplStart:diff.ReplEnd])}
		merged.Conflicts = append(merged.Conflicts, conflict)
		merged.between = append(merged.between, join(ours[done:diff.Start]))
		done = diff.End
	}
	merged.between = append(merged.between, join(ours[done:]))
	return merged
}

func join(lines []string) string { return strings.Join(lines, "") }

// side is one text's differences from the base, taken from the front.
type side struct {
	lines []string
	diffs []lcs.Diff
	// shift is how many lines longer it is than the base, up to the next difference.
	shift int
}

// take passes the next difference if it touches the stretch of the base from from to *to, and widens that.
func (s *side) take(from int, to *int) bool {
	if len(s.diffs) == 0 {
		return false
	}
	d := s.diffs[0]
	if d.Start >= *to && d.Start != from {
		return false
	}
	s.diffs = s.diffs[1:]
	s.shift = d.ReplEnd - d.End
	*to = max(*to, d.End)
	return true
}

// mergeParts merges three texts that have been cut into lines, or into words.
func mergeParts(base, draftParts, branchParts []string) Merged {
	draft, branch := &side{lines: draftParts}, &side{lines: branchParts}
	draft.diffs, branch.diffs = lcs.DiffLines(base, draft.lines), lcs.DiffLines(base, branch.lines)
	var merged Merged
	var text strings.Builder
	done := 0
	for len(draft.diffs)+len(branch.diffs) > 0 {
		from := len(base)
		for _, s := range []*side{draft, branch} {
			if len(s.diffs) > 0 {
				from = min(from, s.diffs[0].Start)
			}
		}
		to := from
		draftFrom := from + draft.shift
		branchFrom := from + branch.shift
		for more := true; more; {
			more = draft.take(from, &to) || branch.take(from, &to)
		}
		draftText := join(draft.lines[draftFrom : to+draft.shift])
		branchText := join(branch.lines[branchFrom : to+branch.shift])
		c := Conflict{draftFrom + 1, join(base[from:to]), draftText, branchText}
		text.WriteString(join(base[done:from]))
		done = to
		switch {
		case c.Draft == c.Base || c.Draft == c.Branch:
			text.WriteString(c.Branch)
		case c.Branch == c.Base:
			text.WriteString(c.Draft)
		default:
			merged.Conflicts = append(merged.Conflicts, c)
			merged.between = append(merged.between, text.String())
			text.Reset()
		}
	}
	merged.between = append(merged.between, text.String()+join(base[done:]))
	return merged
}
