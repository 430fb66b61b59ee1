package git

import (
	"context"
	"fmt"
	"strings"

	"sluice/lazy"
)

// Setting is one line of git's settings. In Name, the section and the key are in lower case.
type Setting struct {
	Name, Value string
	// IsLocal is set if the setting is the repository's own, and not the user's or the system's.
	IsLocal bool
}

// Settings lists the settings that hold in the repository. Of two with one name, the later counts.
func (r Repo) Settings(ctx context.Context) (settings []Setting, err error) {
	out, err := r.run(ctx, "config", "-z", "--list", "--show-scope")
	if err != nil {
		return nil, err
	}
	// Each setting is its scope, and then its name and its value on two lines.
	for fields := strings.Split(out, "\x00"); len(fields) > 1; fields = fields[2:] {
		scope := fields[0]
		name, value, hasValue := strings.Cut(fields[1], "\n")
		if !hasValue {
			value = "true"
		}
		if scope != "command" {
			settings = append(settings, Setting{Name: name, Value: value, IsLocal: scope == "local" || scope == "worktree"})
		}
	}
	return settings, nil
}

// Parts splits a name such as remote.origin.url. The subsection is "" if the name has none.
func (s Setting) Parts() (section, subsection, key string) {
	section, rest, _ := strings.Cut(s.Name, ".")
	last := strings.LastIndexByte(rest, '.')
	return section, rest[:max(last, 0)], rest[last+1:]
}

// FormatSettings writes settings as a file that git reads.
func FormatSettings(settings []Setting) string {
	var text strings.Builder
	lastHeader := ""
	for _, setting := range settings {
		header, subsection, key := setting.Parts()
		if subsection != "" {
			header += " " + quoted(subsection)
		}
		if header != lastHeader {
			fmt.Fprintf(&text, "[%s]\n", header)
		}
		lastHeader = header
		fmt.Fprintf(&text, "\t%s = %s\n", key, quoted(setting.Value))
	}
	return text.String()
}

var loginInURL = lazy.Regexp(`^(https?://)[^/]*@|^(\w+://[^/:@]*):[^/]*(@)`)

// WithoutLogin takes the token or the password out of a remote's address. The user of an ssh address stays.
func WithoutLogin(address string) string { return loginInURL().ReplaceAllString(address, "$1$2$3") }
