package secrets

import (
	"bytes"
	"encoding/json"
	"strings"

	"sluice/lazy"
)

// part is a piece of a secret that a program may print by itself: a line, or the value of a field.
type part struct {
	text string
	// isCommon is set if files that hold no secret have the part too, such as the line `kind: Config`.
	isCommon bool
	// isLine is set if the part is only looked for as it is. A key has many lines, and each form of each would slow every log down.
	isLine bool
}

var (
	pemArmor  = lazy.Regexp(`^-----(BEGIN|END) (.+)-----$`)
	publicPEM = lazy.Regexp(`CERTIFICATE|PUBLIC KEY|PARAMETERS`)
	// fieldLine is a line of indented JSON, YAML, INI or a file of variables.
	fieldLine = lazy.Regexp(`^(?:export |- )?(?:"([^"]+)"\s*:\s*|([\w.-]+)(?::\s+|:$|\s*=\s*))(.*?),?$`)
	// layoutLine only starts or ends a section.
	layoutLine = lazy.Regexp(`^(?:(?:- )?[\w.-]+:|"[^"]+"\s*:\s*[\[{]|\[[\w. -]+\])$`)

	// The fields that say whose credential it is and where it is used.
	publicField = lazy.Regexp(`(?i)(^|[_.-])(type|kind|(api)?version|region|host(name)?|server|port|user(name)?|email|name(space)?|` +
		`project(_id)?|domain|database|dbname|cluster|context|(auth|token)_uri|cert_url)$|endpoint(url)?$`)
	secretField = lazy.Regexp(`(?i)(key|secret|token|password|passwd|passphrase|pwd|(^|[_.-])(pass|pin|auth)|credentials?)$`)
	// plainValue is a name or an address, with no password or query in it.
	plainValue = lazy.Regexp(`^(\w+://[\w.:-]+(/[\w./%-]*)?|[\w.@/-]*(:\d+)?)$`)
	plainWords = lazy.Regexp(`^[A-Za-z][a-z]*([ _.-][a-z]+)*$`)
)

// Every key in OpenSSH's format starts with a line that only names that format.
const openSSHStart = "b3BlbnNzaC1rZXktdjEA"

// partsOf returns the pieces of a secret that is a document, such as a key file or the JSON of a service account.
func partsOf(value string) []part {
	parts := linesOf(value)
	var document any
	decoder := json.NewDecoder(strings.NewReader(value))
	decoder.UseNumber()
	var compact bytes.Buffer
	if json.Compact(&compact, []byte(value)) != nil || decoder.Decode(&document) != nil {
		return parts
	}
	switch document.(type) {
	case map[string]any, []any:
		parts = append(parts, part{text: compact.String()})
		return append(parts, fieldsOf("", document)...)
	default:
		return parts
	}
}

func linesOf(value string) (parts []part) {
	if !strings.Contains(strings.TrimSpace(value), "\n") {
		return nil
	}
	isInPublicBlock := false
	for line := range strings.Lines(value) {
		line = strings.TrimSpace(line)
		// Every block of its kind starts and ends with the same lines.
		if armor := pemArmor().FindStringSubmatch(line); armor != nil {
			isInPublicBlock = armor[1] == "BEGIN" && publicPEM().MatchString(armor[2])
			continue
		}
		isCommon := isInPublicBlock || strings.HasPrefix(line, openSSHStart) || layoutLine().MatchString(line)
		if field := fieldLine().FindStringSubmatch(line); field != nil && !isCommon {
			name, text := field[1]+field[2], strings.Trim(field[3], `"'`)
			// The end of a line of base64 can look like a field with no value.
			if strings.Trim(text, "=") != "" {
				isCommon = isPublic(name, text)
				parts = append(parts, fieldsOf(name, text)...)
			}
		}
		if len(line) >= shortestPart {
			parts = append(parts, part{text: line, isCommon: isCommon, isLine: true})
		}
	}
	return parts
}

// fieldsOf returns the values in a field that could be credentials.
func fieldsOf(name string, value any) (parts []part) {
	switch v := value.(type) {
	case map[string]any:
		for key, item := range v {
			parts = append(parts, fieldsOf(key, item)...)
		}
	case []any:
		for _, item := range v {
			parts = append(parts, fieldsOf(name, item)...)
		}
	case json.Number:
		return fieldsOf(name, v.String())
	case string:
		text := strings.TrimSpace(v)
		if isCredential(name, text) {
			return append(linesOf(text), part{text: text})
		}
		if len(text) >= shortestPart && !isPublic(name, text) {
			return []part{{text: text, isCommon: true}}
		}
	}
	return parts
}

func isPublic(name, text string) bool {
	isSwitch := text == "true" || text == "false" || text == "null"
	return isSwitch || publicField().MatchString(name) && plainValue().MatchString(text)
}

// isCredential goes by a field's name. Where that says nothing, it takes any value that is not ordinary words.
func isCredential(name, text string) bool {
	if isPublic(name, text) {
		return false
	}
	if secretField().MatchString(name) {
		return len(text) >= MinBytes
	}
	return len(text) >= shortestPart && !plainWords().MatchString(text)
}
