package templates

import (
	"path"
	"slices"
	"strings"

	"sluice/expr"
	"sluice/templates/yamldoc"
)

// Command is a script, or a list of arguments that is run without a shell.
type Command struct {
	Source *yamldoc.Node
	Script string
	Args   []*Text
}

// DecodeYAML implements yamldoc.Unmarshaler.
func (c *Command) DecodeYAML(f *yamldoc.File, name string, n *yamldoc.Node) {
	c.Source = n
	switch {
	case n.Kind == yamldoc.Map:
		const hint = `a script with ": " or a leading { in it needs quotes, or a | block`
		f.Report(n, name+" must be a script or a list of arguments, but it is a map", hint)
	case len(n.Items) > 0:
		f.Decode(name, n, &c.Args)
	case n.Kind == yamldoc.Scalar && strings.TrimSpace(n.Text) != "":
		c.Script = n.Text
	default:
		f.Report(n, name+" is empty", "give it a script, or a list of arguments")
	}
}

var posixShells = []string{"sh", "bash", "dash", "ash", "zsh", "ksh", "mksh"}

// IsShell reports whether program takes POSIX shell syntax.
func IsShell(program string) bool { return slices.Contains(posixShells, path.Base(program)) }

// scriptFlags holds, for each interpreter, the short flags that make an argument its script.
var scriptFlags = map[string]string{
	"fish": "c", "csh": "c", "tcsh": "c", "su": "c", "python": "c", "pwsh": "c",
	"node": "ep", "perl": "eE", "ruby": "e", "php": "r",
}

var longScriptFlags = []string{"--command", "-Command", "--eval", "--print"}

// InlineScript returns the index of the argument that args[0] runs as a script, as sh does with -c, or -1.
func InlineScript(args []string) int {
	letters, known := scriptFlags[strings.TrimRight(path.Base(args[0]), "0123456789.")]
	if IsShell(args[0]) || strings.Contains(args[0], expr.Open) {
		letters = "c"
		known = true
	}
	expectScript := false
	for i := 1; known && i < len(args); i++ {
		arg := args[i]
		isFlag := len(arg) > 1 && (arg[0] == '-' || arg[0] == '+')
		isShort := isFlag && arg[1] != '-'
		switch {
		case !isFlag && expectScript:
			return i
		case !isFlag && path.Base(args[0]) != "su":
			return -1
		case slices.Contains(longScriptFlags, arg):
			expectScript = true
		case isFlag && slices.Contains(longScriptFlags, strings.SplitN(arg, "=", 2)[0]):
			return i
		case isShort && strings.ContainsAny(arg, letters):
			if strings.ContainsAny(arg, " $(") {
				return i // The script is joined to its flag.
			}
			expectScript = true
		}
		if isShort && strings.HasSuffix(strings.ToLower(arg), "o") {
			i++ // The name of a shell option.
		}
	}
	return -1
}
