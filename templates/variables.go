package templates

import (
	"fmt"
	"slices"
	"strings"

	"sluice/lazy"

	"sluice/templates/yamldoc"
)

// checkVariables checks an env. hasScript says that the steps which get it can set variables in a script of their own.
func (c *checker) checkVariables(env *yamldoc.Node, hasScript bool) {
	for _, entry := range env.Entries() {
		name := entry.Key.Text
		switch {
		case !validVariable().MatchString(name):
			c.report(entry.Key, "use letters, digits and _", "%q is not a valid name for an environment variable", name)
		case slices.Contains(StepVariables, name):
			c.report(entry.Key, "choose another name", "%s is set by Sluice", name)
		case !c.loader.IsOfStoredRun && entry.Value.Kind == yamldoc.Scalar:
			c.checkNotExpanded(name, entry.Value, hasScript)
		}
	}
}

var (
	shellReference = lazy.Regexp(`\$(?:([A-Za-z_]\w*)|\{([A-Za-z_]\w*)[^}]*\})`)
	// The programs that read these take them for paths, and expand nothing in them.
	pathVariable = lazy.Regexp(`^(|GO|PYTHON|CLASS|MAN|NODE_|GEM_|LIBRARY_|PKG_CONFIG_)PATH$|^(JAVA|CARGO|GEM|RUSTUP)_HOME$|^GOBIN$`)
)

// checkNotExpanded reports a value that can only have been meant for a shell to expand.
// Any other $ is left alone, since a step may well pass it on to a shell or a template.
func (c *checker) checkNotExpanded(name string, value *yamldoc.Node, hasScript bool) {
	for _, match := range shellReference().FindAllStringSubmatch(value.Text, -1) {
		reference := match[0]
		referenced := match[1] + match[2]
		if referenced != name && !pathVariable().MatchString(name) {
			continue
		}
		hint := fmt.Sprintf(`remove it here, and start the script with: export %s="%s"`, name, value.Text)
		if !hasScript || strings.Contains(value.Text, "${{") {
			hint = "write the value in full, or export the variable in a script"
		}
		message := fmt.Sprintf("%s is not expanded in env, so %s would hold that very text", reference, name)
		c.File.ReportNear(value, reference, message, hint)
		return
	}
}
