package simulate

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"runtime"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"sluice/engine/pin"
	"sluice/templates"
	"sluice/templates/yamldoc"
)

// Report is what came of a project's tests.
type Report struct {
	Passed int          `json:"passed"`
	Failed int          `json:"failed"`
	Cases  []CaseReport `json:"cases"`
	// Coverage has every workflow if all the tests ran, and otherwise those that were under test.
	Coverage []WorkflowCoverage `json:"coverage"`
	Rules    Coverage           `json:"rules"`
}

// CaseReport is what came of one case.
type CaseReport struct {
	File     string   `json:"file"`
	Line     int      `json:"line"`
	Workflow string   `json:"workflow"`
	Name     string   `json:"name"`
	Passed   bool     `json:"passed"`
	Failures []string `json:"failures"`
	RunSummary
	Took time.Duration `json:"-"`
}

// suite holds what the cases of a project share.
type suite struct {
	source   templates.Source
	versions map[string]loaded
	usage    *usage
	// tested holds the files of the workflows under test, and of those that they call.
	tested map[string]bool
}

type loaded struct {
	*pin.Version
	err error
	// read holds the files that loading it asked for.
	read map[string]bool
}

// watched is a source that notes what is read from it.
type watched struct {
	templates.Source
	read map[string]bool
}

func (w watched) Read(name string) ([]byte, error) {
	w.read[name] = true
	return w.Source.Read(name)
}

// Test plays the cases in some of a project's test files. Mistakes in those, or in the project, come back as yamldoc.Diagnostics.
func Test(source templates.Source, files []string, isAll bool) (*Report, error) {
	s := &suite{source, map[string]loaded{}, newUsage(), map[string]bool{}}
	report := &Report{Cases: []CaseReport{}, Coverage: []WorkflowCoverage{}}
	var problems yamldoc.Diagnostics
	var all []prepared
	for _, name := range files {
		data, err := source.Read(name)
		if err != nil {
			return nil, err
		}
		f := yamldoc.Parse(name, data)
		file, first := read(f), len(all)
		for i, isSound := 0, len(f.Problems) == 0; isSound && i < len(file.Cases); i++ {
			ready, others := s.prepare(f, file, file.Cases[i])
			all, problems = append(all, ready), append(problems, others...)
		}
		checkRead(f, f.Root.Get("files"), all[first:]...)
		problems = append(problems, f.Problems...)
	}
	if len(problems) > 0 {
		return nil, problems.Sorted()
	}
	report.Cases = make([]CaseReport, len(all))
	var players errgroup.Group
	players.SetLimit(runtime.GOMAXPROCS(0))
	for i, ready := range all {
		players.Go(func() error { report.Cases[i] = s.play(ready); return nil })
	}
	_ = players.Wait() // None fails.
	for _, result := range report.Cases {
		if result.Passed {
			report.Passed++
		} else {
			report.Failed++
		}
	}
	return report, s.cover(report, isAll)
}

func (s *suite) version(workflow string, replaced map[string]string) loaded {
	key, files := workflow, map[string][]byte{}
	for _, name := range slices.Sorted(maps.Keys(replaced)) {
		key, files[name] = key+"\x00"+name+"\x00"+replaced[name], []byte(replaced[name])
	}
	if _, isKnown := s.versions[key]; !isKnown {
		source := watched{templates.Overlay{Source: s.source, Files: files}, map[string]bool{}}
		version, err := pin.Load(source, workflow, false)
		s.versions[key] = loaded{version, err, source.read}
	}
	return s.versions[key]
}

// prepared is a case with the version that it is of.
type prepared struct {
	*Case
	loaded
	report CaseReport
}

// prepare reports the case's own mistakes in its file, and returns those in other files that keep it from being played.
func (s *suite) prepare(f *yamldoc.File, file *File, c *Case) (prepared, yamldoc.Diagnostics) {
	replaced := map[string]string{}
	maps.Copy(replaced, file.Files)
	maps.Copy(replaced, c.Files)
	report := CaseReport{
		File:       f.Path,
		Line:       c.Source.Key("name").Line,
		Workflow:   cmp.Or(file.Workflow, templates.NameOf(f.Path)),
		Name:       c.Name,
		RunSummary: courseOf(nil),
	}
	version := s.version(report.Workflow, replaced)
	problems, isBroken := errors.AsType[yamldoc.Diagnostics](version.err)
	switch {
	case isBroken && len(c.Expect.Refused) == 0:
		return prepared{}, problems
	case version.err == nil:
		c.checkNames(f, version.Entry.Workflow)
		for _, w := range version.Entry.Workflow.WithCalled() {
			s.tested[w.File.Path] = true
		}
	case !isBroken:
		message, hint, _ := strings.Cut(version.err.Error(), "; ")
		f.Report(f.Root.Get("workflow"), message, "name the workflow under test with workflow:; "+hint)
	}
	ready := prepared{c, version, report}
	checkRead(f, c.Source.Get("files"), ready)
	return ready, nil
}

// checkRead reports the texts under files that none of some cases reads, such as a policy in a misspelt folder.
func checkRead(f *yamldoc.File, files *yamldoc.Node, cases ...prepared) {
	for _, entry := range files.Entries() {
		// A version with a mistake may not have been read to its end.
		mayRead := func(c prepared) bool { return c.Version == nil || c.read[entry.Key.Text] }
		if len(cases) > 0 && !slices.ContainsFunc(cases, mayRead) {
			const hint = "correct the path, or remove it; only workflows, policies, prompts and the project file count"
			f.Report(entry.Key, fmt.Sprintf("%s does not read %s", cases[0].report.Workflow, entry.Key.Text), hint)
		}
	}
}

func (s *suite) play(c prepared) CaseReport {
	begun := time.Now()
	report := c.report
	refusal := c.err
	var p *player
	if refusal == nil {
		p, refusal = c.begin(c.Version)
	}
	if refusal != nil {
		report.Refusals = []string{inBrief(refusal)}
	} else if err := p.play(); err != nil {
		report.Failures = []string{err.Error()}
	} else {
		report.RunSummary, report.Failures = p.course(), p.unused()
		s.usage.add(p.entries)
	}
	report.Failures = append(append([]string{}, c.Expect.differences(report.RunSummary)...), report.Failures...)
	report.Passed, report.Took = len(report.Failures) == 0, time.Since(begun)
	return report
}

func inBrief(err error) string {
	problems, _ := errors.AsType[yamldoc.Diagnostics](err)
	if problems == nil {
		return err.Error()
	}
	messages := make([]string, len(problems))
	for i, problem := range problems {
		messages[i] = fmt.Sprintf("%s:%d: %s", problem.File, problem.Line, problem.Message)
	}
	return strings.Join(messages, "; ")
}

func (s *suite) cover(report *Report, isAll bool) error {
	loader, rules, err := pin.Open(s.source)
	if err != nil {
		return err
	}
	report.Rules = s.usage.ofRules(rules)
	files, err := s.source.List(templates.WorkflowsDir)
	for _, file := range files {
		if !isAll && !s.tested[file] {
			continue
		}
		// A workflow that cannot be read is for validate to report.
		if w, err := loader.Load(file); err == nil && w.IsSound() {
			report.Coverage = append(report.Coverage, s.usage.ofWorkflow(w))
		}
	}
	return err
}
