package yamldoc

import (
	"fmt"
	"strings"

	"github.com/goccy/go-yaml/lexer"
	"github.com/goccy/go-yaml/token"
)

// The lexer spends about 200 bytes on a token, and any of these characters can make one. It is
// given a longer and longer prefix, so that a file past a limit is refused before it is all lexed.
const (
	tokenMarks   = "[]{},:-?&*!#\"'\n"
	firstPass    = 50_000
	marksPerPass = 300_000
)

// tokenize returns the tokens of the file without comments, or false after reporting why not.
func (f *File) tokenize() (token.Tokens, bool) {
	for end, marks := 0, firstPass; ; marks = marksPerPass {
		for ; end < len(f.Text) && marks > 0; end++ {
			if strings.IndexByte(tokenMarks, f.Text[end]) >= 0 {
				marks--
			}
		}
		tokens := lexer.Tokenize(f.Text[:end])
		kept := tokens[:0]
		for _, t := range tokens {
			if t.Type != token.CommentType {
				kept = append(kept, t)
			}
		}
		kept = joinAtColons(kept)
		if !f.withinLimits(kept) || !f.isOneDocument(kept) {
			return nil, false
		}
		if end == len(f.Text) {
			return kept, true
		}
	}
}

// joinAtColons mends a fault of the lexer, which splits the item of {hosts: [example.com:8443]} at its colon.
// In YAML, a colon ends a plain value only if a blank follows it.
func joinAtColons(tokens token.Tokens) token.Tokens {
	isPlain := func(t *token.Token) bool { return t.Indicator == token.NotIndicator }
	var brackets []token.Type
	joined := tokens[:0]
	for i := 0; i < len(tokens); i++ {
		t := tokens[i]
		switch t.Type { //nolint:exhaustive // Only brackets nest.
		case token.SequenceStartType, token.MappingStartType:
			brackets = append(brackets, t.Type)
		case token.SequenceEndType, token.MappingEndType:
			brackets = brackets[:max(0, len(brackets)-1)]
		}
		isInList := len(brackets) > 0 && brackets[len(brackets)-1] == token.SequenceStartType
		if isInList && isPlain(t) && isKey(tokens, i) && i+2 < len(tokens) {
			rest := tokens[i+2]
			if isPlain(rest) && strings.TrimLeft(rest.Origin, " \t\n") == rest.Origin {
				t.Type = token.StringType
				t.Origin = strings.TrimSuffix(t.Origin+tokens[i+1].Origin, ":") + ":" + rest.Origin
				t.Value = strings.TrimSpace(t.Origin)
				i += 2
			}
		}
		joined = append(joined, t)
	}
	return joined
}

// The parser moves every later token to make room for a value that is missing.
const maxBareKeys = 1000

// endsBareKey reports whether tokens[i], within braces, ends an entry that has no value.
func endsBareKey(tokens token.Tokens, i int) bool {
	if tokens[i].Type != token.CollectEntryType && tokens[i].Type != token.MappingEndType || tokens[i-1].Type == token.MappingStartType {
		return false
	}
	if tokens[i-1].Type == token.MappingValueType {
		return true
	}
	return tokens[i-2].Type == token.CollectEntryType || tokens[i-2].Type == token.MappingStartType
}

// withinLimits refuses what would make the parser recurse without bound, or take time out of all proportion.
func (f *File) withinLimits(tokens token.Tokens) bool {
	var columns []int
	var brackets []token.Type
	properties, bareKeys := 0, 0
	for i, t := range tokens {
		flowDepth := len(brackets)
		if flowDepth > 0 && brackets[flowDepth-1] == token.MappingStartType && endsBareKey(tokens, i) {
			bareKeys++
		}
		switch {
		case bareKeys > maxBareKeys:
			f.reportToken(t, fmt.Sprintf("more than %d keys inside { } have no value", maxBareKeys), "give them values, or write the map as a block")
			return false
		case t.Type == token.SequenceStartType || t.Type == token.MappingStartType:
			brackets = append(brackets, t.Type)
		case t.Type == token.SequenceEndType || t.Type == token.MappingEndType:
			brackets = brackets[:max(0, flowDepth-1)]
		case t.Type == token.SequenceEntryType || flowDepth == 0 && isKey(tokens, i):
			for len(columns) > 0 && columns[len(columns)-1] >= t.Position.Column {
				columns = columns[:len(columns)-1]
			}
			columns = append(columns, t.Position.Column)
		case t.Type == token.MappingKeyType:
			f.reportToken(t, "a key that starts with ? is not supported", "write the key as plain or quoted text")
			return false
		}
		// Anchors, tags and colons nest without brackets or indentation.
		if t.Type == token.AnchorType || t.Type == token.TagType || t.Type == token.MappingValueType {
			properties++
		} else if t.Type == token.CollectEntryType || t.Type == token.SequenceEntryType || flowDepth == 0 && isKey(tokens, i) {
			properties = 0
		}
		if len(brackets)+len(columns) > MaxDepth || properties > 3*MaxDepth {
			f.reportToken(t, fmt.Sprintf("the file is nested more than %d levels deep", MaxDepth), "flatten the value")
			return false
		}
	}
	if len(tokens) > MaxValues {
		const message = "the file holds more than a million keys, values and separators"
		f.reportToken(tokens[MaxValues], message, "split it into workflows that call each other")
		return false
	}
	return true
}

func (f *File) reportToken(t *token.Token, message, hint string) {
	f.reportAt(t.Position.Line, t.Position.Column, message, hint)
}

func isKey(tokens token.Tokens, i int) bool {
	return i+1 < len(tokens) && tokens[i+1].Type == token.MappingValueType
}

// hideLongKeys shortens the keys, and returns their text: the parser copies every key above a value into that value.
func hideLongKeys(tokens token.Tokens) map[*token.Token]string {
	const longest = 16
	hidden := map[*token.Token]string{}
	for i, t := range tokens {
		if len(t.Value) > longest && isKey(tokens, i) && tokens[max(i-1, 0)].Type != token.AliasType {
			hidden[t], t.Value = t.Value, "key"
		}
	}
	return hidden
}

const tokensPerPiece = 500

// cutLongBlocks keeps parsing linear: the parser's time grows with the square of a block's length.
// It returns the tokens with every long block map or list cut short, and the piece that continues
// each, keyed by the key or dash of the last entry before the cut.
func cutLongBlocks(tokens token.Tokens) (token.Tokens, map[*token.Token]*token.Tokens) {
	type block struct {
		column int
		isList bool
		last   *token.Token
		piece  *token.Tokens
	}
	var head token.Tokens
	rest := map[*token.Token]*token.Tokens{}
	open := []block{{column: -1, piece: &head}}
	flowDepth := 0
	for i, t := range tokens {
		isList := t.Type == token.SequenceEntryType
		switch {
		case t.Type == token.SequenceStartType || t.Type == token.MappingStartType:
			flowDepth++
		case t.Type == token.SequenceEndType || t.Type == token.MappingEndType:
			flowDepth--
		case t.Type == token.DocumentHeaderType || t.Type == token.DocumentEndType:
			open = open[:1]
		case flowDepth == 0 && (isList || startsEntry(tokens, i)):
			column := t.Position.Column
			// A list may stand in its key's column, so the next key there closes it.
			for top := open[len(open)-1]; top.column > column || top.column == column && top.isList && !isList; top = open[len(open)-1] {
				open = open[:len(open)-1]
			}
			if top := open[len(open)-1]; top.column != column || top.isList != isList {
				open = append(open, block{column: column, isList: isList, piece: top.piece})
			}
			top := &open[len(open)-1]
			if len(*top.piece) > tokensPerPiece && top.last != nil {
				top.piece = new(token.Tokens)
				rest[top.last] = top.piece
			}
			top.last = t
			if !isList && !isKey(tokens, i) {
				top.last = nil
			}
		}
		piece := open[len(open)-1].piece
		*piece = append(*piece, t)
	}
	return head, rest
}

// startsEntry reports whether tokens[i] is the first token of a map entry: its key, or the
// anchor, alias or tag in front of the key.
func startsEntry(tokens token.Tokens, i int) bool {
	line := tokens[i].Position.Line
	if i > 0 && tokens[i-1].Position.Line == line && tokens[i-1].Type != token.SequenceEntryType && !endsBlockScalar(tokens, i-1) {
		return false
	}
	for ; i < len(tokens) && tokens[i].Position.Line == line; i++ {
		switch {
		case isKey(tokens, i):
			return true
		case tokens[i].Type == token.AnchorType:
			i++
		case tokens[i].Type != token.TagType && tokens[i].Type != token.AliasType:
			return false
		}
	}
	return false
}

func endsBlockScalar(tokens token.Tokens, i int) bool {
	return i > 0 && (tokens[i-1].Type == token.LiteralType || tokens[i-1].Type == token.FoldedType)
}
