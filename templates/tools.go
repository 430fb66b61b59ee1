package templates

import (
	"fmt"
	"strings"

	"sluice/expr"
	"sluice/lazy"
	"sluice/templates/yamldoc"
)

// Tools holds the version of each toolchain, by the toolchain's name.
type Tools map[string]*Text

var (
	// A name is one of mise's registry, or a release that mise only downloads. Its other backends run a package's scripts.
	validTool = lazy.Regexp(`^([a-z0-9][a-z0-9._-]{0,63}|(aqua|github):\w[\w.-]{0,63}(/\w[\w.-]{0,63}){1,3})$`)
	// A version has no colon, so it cannot be one of mise's path: or ref: forms.
	validToolVersion = lazy.Regexp(`^[A-Za-z0-9][A-Za-z0-9._+-]{0,63}$`)
)

// IsToolName reports whether text can name a toolchain.
func IsToolName(text string) bool { return validTool().MatchString(text) }

// CheckToolVersion says why text cannot be the version of a toolchain, or returns nil.
func CheckToolVersion(version string) error {
	// To mise, system means whatever the machine has.
	if !validToolVersion().MatchString(version) || version == "system" {
		return fmt.Errorf("%.80q is not a version; write one such as 22 or 1.25.3", version)
	}
	return nil
}

// checkTools checks the names and the fixed versions under a tools key.
func checkTools(f *yamldoc.File, tools *yamldoc.Node) {
	for _, entry := range tools.Entries() {
		if !IsToolName(entry.Key.Text) {
			const hint = "write a name that mise registry lists, aqua:OWNER/REPO or github:OWNER/REPO; install a package in setup"
			f.Report(entry.Key, fmt.Sprintf("%q is not a tool that Sluice installs", entry.Key.Text), hint)
		}
		if !isFixedText(entry.Value) {
			continue
		}
		if err := CheckToolVersion(entry.Value.Text); err != nil {
			f.ReportError(entry.Value, err)
		}
	}
}

// isFixedText reports whether a value is a single one, or left empty, and holds no expression.
func isFixedText(at *yamldoc.Node) bool {
	return at != nil && at.Kind <= yamldoc.Scalar && !strings.Contains(at.Text, expr.Open)
}

func (p *Project) checkTools(f *yamldoc.File) {
	tools := p.Source.Get("tools")
	checkTools(f, tools)
	for _, entry := range tools.Entries() {
		if strings.Contains(entry.Value.Text, expr.Open) {
			f.ReportNear(entry.Value, expr.Open, "${{ }} does not work in the project's tools", "name this tool in the workflow")
		}
	}
}
