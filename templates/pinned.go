package templates

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"path/filepath"

	"sluice/templates/yamldoc"
)

// pin reads the text file that a value names, which becomes part of Files. It returns nil, after reporting why, if it cannot.
func (l *Loader) pin(f *yamldoc.File, at *yamldoc.Node) *yamldoc.File {
	name := path.Clean(at.Text)
	if at.Kind != yamldoc.Scalar {
		return nil
	}
	if known, ok := l.texts[name]; ok {
		return known
	}
	if !filepath.IsLocal(name) {
		f.Report(at, fmt.Sprintf("%q is outside the project", at.Text), "write a path from the project's folder, without ..")
		return nil
	}
	data, err := l.source.Read(name)
	if errors.Is(err, fs.ErrNotExist) {
		f.Report(at, "there is no file "+name, "write its path from the project's folder, and commit it")
		return nil
	}
	if err != nil {
		f.Report(at, err.Error(), "name a text file")
		return nil
	}
	text := yamldoc.ReadText(name, data)
	l.files = append(l.files, text)
	l.texts[name] = text
	return text
}

// pinRole pins the context files and scripts of a role that a node uses.
func (l *Loader) pinRole(name string) {
	if l.pinnedRoles[name] {
		return
	}
	l.pinnedRoles[name] = true
	settings := l.Project.Source.Get("agents")
	command := l.Project.Role(name).Command
	for _, role := range []string{DefaultRole, name} {
		for _, at := range settings.Get(role).Get("context").Each() {
			l.pin(l.settings, at)
		}
	}
	at := settings.Get(name).Get("command")
	if at == nil {
		at = settings.Get(DefaultRole).Get("command")
	}
	for _, arg := range command {
		if IsPinnedArgument(arg) {
			l.pin(l.settings, &yamldoc.Node{Kind: yamldoc.Scalar, Text: arg, Line: at.Line, Column: at.Column})
		}
	}
}
