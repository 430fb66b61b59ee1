package splice

import (
	"strings"

	"sluice/lazy"
)

// A word is a run of letters and digits. Every other character stands alone.
var word = lazy.Regexp(`(?s)[\pL\pN_]+|.`)

// MergeText merges two edits of plain text, such as a script. It reports false if both changed the same word.
func MergeText(base, ours, theirs string) (string, bool) {
	return settleByWords(mergeParts(linesOf(base), linesOf(ours), linesOf(theirs)))
}

// settleByWords merges each conflict between lines again, word by word.
func settleByWords(byLines Merged) (text string, isClean bool) {
	text = byLines.between[0]
	for i, lines := range byLines.Conflicts {
		byWords := mergeParts(word().FindAllString(lines.Base, -1), word().FindAllString(lines.Draft, -1), word().FindAllString(lines.Branch, -1))
		text += byWords.between[0]
		for j, words := range byWords.Conflicts {
			if !canKeepBoth(words) {
				return "", false
			}
			first, second := words.Branch, words.Draft
			// What goes on with the line comes before what starts a new one.
			if strings.HasPrefix(first, "\n") && !strings.HasPrefix(second, "\n") {
				first, second = second, first
			}
			text += first + second + byWords.between[j+1]
		}
		text += byLines.between[i+1]
	}
	return text, true
}

// canKeepBoth reports whether both sides added words in one place, and those words would not run into each other.
func canKeepBoth(c Conflict) bool {
	if c.Base != "" {
		return false
	}
	startsApart := func(text string) bool { return strings.TrimLeft(text, " \n") != text }
	endsApart := func(text string) bool { return strings.TrimRight(text, " \n") != text }
	return startsApart(c.Draft) && startsApart(c.Branch) || endsApart(c.Draft) && endsApart(c.Branch)
}
