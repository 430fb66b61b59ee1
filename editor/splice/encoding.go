package splice

import (
	"bytes"
	"strings"

	"sluice/lazy"

	"github.com/aymanbagabas/go-udiff/lcs"
	"golang.org/x/text/encoding/unicode"

	"sluice/templates/yamldoc"
)

var (
	lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")
	anyLine  = lazy.Regexp(`[^\r\n]*(\r\n|\r|\n)|[^\r\n]+`)
)

// Decode returns a file's text with LF line ends, the last line's too.
func Decode(data []byte) (string, error) {
	text, err := yamldoc.ToText(data)
	return EndLines(text), err
}

// EndLines ends every line of a text with LF.
func EndLines(text string) string {
	if text == "" {
		return ""
	}
	return strings.TrimSuffix(lineEnds.Replace(text), "\n") + "\n"
}

func linesOf(text string) []string {
	lines := strings.SplitAfter(text, "\n")
	if last := len(lines) - 1; lines[last] == "" {
		return lines[:last]
	}
	return lines
}

// Encode gives text the encoding and the line endings of the original file. An unchanged line keeps its own ending.
func Encode(text string, original []byte) []byte {
	raw, _ := yamldoc.ToText(original) // Decode has accepted it.
	before := linesOf(EndLines(raw))
	after := linesOf(EndLines(text))
	saved := anyLine().FindAllString(raw, -1)
	end := "\n"
	returns := strings.Count(raw, "\r")
	pairs := strings.Count(raw, "\r\n")
	if pairs > 0 && 2*pairs > len(saved)-1 {
		end = "\r\n"
	} else if returns > 0 && !strings.Contains(raw, "\n") {
		end = "\r"
	}
	lacksLastEnd := raw != "" && !strings.ContainsAny(raw[len(raw)-1:], "\r\n")
	if lacksLastEnd {
		saved[len(saved)-1] += end
	}
	var lines []string
	done := 0
	for _, diff := range lcs.DiffLines(before, after) {
		lines = append(lines, saved[done:diff.Start]...)
		done = diff.End
		for _, line := range after[diff.ReplStart:diff.ReplEnd] {
			lines = append(lines, strings.TrimSuffix(line, "\n")+end)
		}
	}
	lines = append(lines, saved[done:]...)
	if last := len(lines) - 1; lacksLastEnd && last >= 0 && strings.TrimRight(lines[last], "\r\n") != "" {
		lines[last] = strings.TrimRight(lines[last], "\r\n")
	}
	return inEncodingOf(original, strings.Join(lines, ""))
}

func inEncodingOf(original []byte, text string) []byte {
	for mark, order := range map[string]unicode.Endianness{"\xff\xfe": unicode.LittleEndian, "\xfe\xff": unicode.BigEndian} {
		if bytes.HasPrefix(original, []byte(mark)) {
			data, _ := unicode.UTF16(order, unicode.IgnoreBOM).NewEncoder().Bytes([]byte(text)) // All text can be encoded.
			return append([]byte(mark), data...)
		}
	}
	if bytes.HasPrefix(original, []byte("\uFEFF")) {
		text = "\uFEFF" + text
	}
	return []byte(text)
}
