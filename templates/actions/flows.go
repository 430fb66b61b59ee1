package actions

// A sink is somewhere that a script sends text: a variable, a command's input, or code that is run.
// The order of the script's lines plays no part, so a variable holds all that it is ever given.
type sink struct {
	// variable is the name, if the sink is one.
	variable string
	sources  []*sink
	// isRun is set by markRun, and through names the last variable on the way from here to the code.
	isRun   bool
	through string
}

// takes records that the text in a source comes here too. Nil is a sink that nobody follows.
func (s *sink) takes(source *sink) {
	if s != nil && source != nil {
		s.sources = append(s.sources, source)
	}
}

// markRun marks a sink and all whose text reaches it.
func (s *sink) markRun(through string) {
	if s.isRun {
		return
	}
	if through == "" {
		through = s.variable
	}
	s.isRun, s.through = true, through
	for _, source := range s.sources {
		source.markRun(through)
	}
}
