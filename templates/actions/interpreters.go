package actions

import (
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// An interpreter is known by its name, and by the options that say where its script is.
type interpreter struct {
	name *regexp.Regexp
	// inline gives the script, in the rest of the word or in the next. With takesAll, every later word is part of it.
	inline   *regexp.Regexp
	takesAll bool
	// valued takes the next word, which is thus no script file. After module or fromInput, the words are the script's own.
	valued, module, fromInput *regexp.Regexp
}

var interpreters = sync.OnceValue(compileInterpreters)

func compileInterpreters() []interpreter {
	re := regexp.MustCompile
	return []interpreter{
		{
			name:      re(`^(ba|da|a|z|k)?sh$`),
			inline:    re(`^-[a-zA-Z]*c[a-zA-Z]*$`),
			valued:    re(`^([-+][a-zA-Z]*[oO]|--rcfile|--init-file)$`),
			fromInput: re(`^-[a-zA-Z]*s[a-zA-Z]*$`),
		},
		{
			name:   re(`^python[\d.]*$`),
			inline: re(`^-[bBdEiIOPqRsSuvx]*c`),
			valued: re(`^-[bBdEiIOPqRsSuvx]*[WX]$`),
			module: re(`^-[bBdEiIOPqRsSuvx]*m`),
		},
		{
			name:   re(`^node$`),
			inline: re(`^(-e|-p|-pe|--eval|--print)(=|$)`),
			valued: re(`^(-r|-C|--require|--import|--(experimental-)?loader|--input-type|--conditions|--env-file)$`),
		},
		{
			name:   re(`^perl$`),
			inline: re(`^-[acilnpsStTuUwWX\d]*[eE]`),
			valued: re(`^-I$`),
		},
		{
			name:   re(`^ruby$`),
			inline: re(`^-[acdlnpsSvwW\d]*e`),
			valued: re(`^-[rICE]$`),
		},
		{
			name:     re(`^pwsh$`),
			inline:   re(`(?i)^--?(c|command|e|ec|encodedcommand)$`),
			takesAll: true,
			valued:   re(`(?i)^--?(ep|executionpolicy|wd|workingdirectory|inputformat|outputformat)$`),
		},
	}
}

var (
	// After a launcher, a later word may be a program. "run" and "exec" are also the verbs of docker, kubectl, uv and the like.
	launchers = []string{"sudo", "doas", "env", "exec", "run", "ssh", "chroot", "time", "timeout", "nice", "nohup", "xargs", "xvfb-run"}
	// What follows one of these is a name, also when that is "node".
	namingOptions = []string{"--name", "--user", "--hostname", "--network"}
	standardInput = []string{"-", "/dev/stdin", "/dev/fd/0"}
)

// markScripts marks the words of a command that are a script, and reports whether its input is one.
// An interpreter may stand anywhere, since any program may start one.
func (t *tracer) markScripts(words []argument) (runsInput bool) {
	if program := words[0].text; (program == "source" || program == ".") && len(words) > 1 {
		return t.markFile(words[1])
	}
	isLaunched := false
	for i := 0; i < len(words); i++ {
		text, isEntryPoint := strings.CutPrefix(words[i].text, "--entrypoint=")
		name, before := path.Base(text), ""
		if i > 0 {
			before = words[i-1].text
		}
		kind := slices.IndexFunc(interpreters(), func(in interpreter) bool { return in.name.MatchString(name) })
		if kind < 0 || slices.Contains(namingOptions, before) {
			isLaunched = isLaunched || slices.Contains(launchers, name)
			continue
		}
		read, script := t.markOptions(interpreters()[kind], words[i+1:], isEntryPoint || before == "--entrypoint")
		// A bare name says little: in grep node, nothing is run.
		runsInput = runsInput || script == inInput || script == notGiven && (i == 0 || isLaunched)
		i += read
	}
	return runsInput
}

// origin says where an interpreter finds its script.
type origin int

const (
	notGiven origin = iota
	inInput
	elsewhere
)

// markOptions reads an interpreter's words up to the first that is the script's own, and returns how many it has read.
// An entry point's options come after an image, so there an operand ends nothing.
func (t *tracer) markOptions(in interpreter, words []argument, isEntryPoint bool) (read int, script origin) {
	awaitsScript := false
	for ; read < len(words); read++ {
		word := words[read]
		inline := in.inline.FindString(word.text)
		switch isOption := len(word.text) > 1 && strings.ContainsAny(word.text[:1], "-+"); {
		case awaitsScript && word.text == "-":
			return read, inInput
		case awaitsScript && (in.takesAll || !isOption || strings.Contains(word.text, expanded)):
			word.at.isCode = true
			awaitsScript = in.takesAll
			script = elsewhere
		case inline != "" && inline != word.text:
			word.at.isCode, script = true, elsewhere
		case matches(in.module, word.text):
			return read, elsewhere
		case isOption:
			awaitsScript = awaitsScript || inline != ""
			if matches(in.fromInput, word.text) {
				script = inInput
			}
			if in.valued.MatchString(word.text) {
				read++
			}
		case isEntryPoint:
		case script != notGiven:
			return read, script
		case t.markFile(word):
			return read, inInput
		case word.text == expanded && !isProcess(word.word) && read+1 < len(words) && in.inline.MatchString(words[read+1].text):
			// In bash $FLAGS -c, the variable may hold options.
		default:
			return read, elsewhere
		}
	}
	return read, script
}

// markFile takes a word as the file of a script, and reports whether that is the command's input.
func (t *tracer) markFile(file argument) bool {
	if isProcess(file.word) {
		file.at.text = t.code
	}
	return slices.Contains(standardInput, file.text)
}

func matches(option *regexp.Regexp, text string) bool {
	return option != nil && option.MatchString(text)
}
