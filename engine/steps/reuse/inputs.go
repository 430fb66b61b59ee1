package reuse

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path"
	"runtime"
	"slices"
	"strings"

	"sluice/engine/flow"
	"sluice/engine/proc"
	"sluice/engine/steps"
	"sluice/engine/steps/artifacts"
	"sluice/engine/steps/equip"
	"sluice/engine/workspace/sources"
	"sluice/expr"
	"sluice/templates"
)

// inputs is all that a step's result may depend on.
type inputs struct {
	// Parts holds a digest of each input, by its name in a message, such as "the tool go". The key is made of these alone.
	Parts map[string]string `json:"parts"`
	// Tree and PathFolders serve only to name the file or the program that differs.
	Tree        string            `json:"tree"`
	PathFolders map[string]string `json:"path_folders,omitempty"`
}

// The parts that a message says more about.
const (
	filesPart = "its files"
	pathPart  = "the programs on PATH"
)

// keyFormat changes when a result that an earlier release stored must not be used any more.
const keyFormat = 1

func (in inputs) key() string { return digestOf(in.Parts) }

func (in inputs) add(name string, values ...any) { in.Parts[name] = digestOf(values)[:32] }

func digestOf(value any) string {
	data, _ := json.Marshal(value) // It is plain data.
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}

func (s *step) gatherInputs(ctx context.Context) (inputs, error) {
	in := inputs{Parts: map[string]string{}, Tree: s.Tree}
	in.add("the system", keyFormat, runtime.GOOS, runtime.GOARCH)
	in.add(filesPart, sources.Digest(s.files.Files), s.Workspace.Prefix, s.Workspace.Sources().SkippedFilters())
	if s.Version.Entry.Project.Setup != nil {
		in.add("what setup made", s.setup.Digest)
	}
	if err := in.addStep(ctx, s.Attempt); err != nil {
		return in, err
	}
	for _, name := range s.Reuse.ServicesOnAllFiles {
		in.add("the files that the shared service "+name+" can read", s.Tree)
	}
	for _, preparer := range s.Reuse.Preparers {
		files := []string{s.Tree}
		if preparer.Sources != nil {
			files = nil
		}
		for _, globs := range preparer.Sources {
			files = append(files, sources.Digest(s.listing.Select(globs).Files))
		}
		name := "what " + preparer.Node + " may have left in its services"
		in.add(name, in.Parts[name], preparer.Text, files)
	}
	if s.Reuse.Group == "" {
		return in, nil
	}
	return in, s.addGroup(ctx, in)
}

// addGroup adds the steps that may have written to the folder before this one.
func (s *step) addGroup(ctx context.Context, in inputs) error {
	in.add("its group", s.Node.Owner.Text().Get("nodes").Value())
	for _, earlier := range s.Reuse.Earlier {
		own := inputs{Parts: map[string]string{}}
		gather := steps.ExecutorFunc(func(ctx context.Context, a *steps.Attempt) (flow.Result, error) {
			return flow.Result{Outcome: templates.Success}, own.addStep(ctx, a)
		})
		result, err := equip.Resolve(gather).Run(ctx, s.attemptOf(earlier))
		if err != nil {
			return err
		}
		if result.Outcome != templates.Success {
			return errors.New(earlier.Node + ": " + result.Reason)
		}
		// An input that both steps have would otherwise be named twice when it changes.
		maps.DeleteFunc(own.Parts, func(name, digest string) bool { return in.Parts[name] == digest })
		in.add("the step "+flow.StepName(earlier.Node, earlier.Action.Label())+" before it", own.Parts)
	}
	return nil
}

// attemptOf returns an earlier step of the group as a part of this attempt.
func (s *step) attemptOf(earlier flow.EarlierStep) *steps.Attempt {
	n := s.Node.Owner.Nodes[earlier.Node]
	launch := flow.Launch{Node: n, Item: earlier.Item, Step: s.Step, Visit: 1, Attempt: 1, Action: earlier.Action, Tree: s.Tree}
	launch.IsAfterAgent = s.IsAfterAgent
	launch.RepeatOf = s.RepeatOf
	launch.Sandboxed = s.Registry.WouldIsolate(n, s.IsAfterAgent || s.Origin.Untrusted)
	return s.Nested(launch, s.Origin.Inputs, s.ArtifactsDir()+".earlier")
}

// addStep adds what one step runs, and with what.
func (in *inputs) addStep(ctx context.Context, a *steps.Attempt) error {
	n := a.Node
	in.add("its command", n.ID, n.Kind, n.Command().Script, n.Shell, a.Action.Args, a.Action.Dir, a.Comment)
	in.add("what it declares", n.Outputs, n.Artifacts, n.Report, n.Secrets, n.Resources.String(), n.AttemptTimeout(), sandboxText(n))
	for name, value := range variablesOf(a) {
		in.add("the variable "+name, value)
	}
	for _, file := range a.Action.Consumes {
		name := "the artifacts that it consumes"
		in.add(name, in.Parts[name], file.Path, file.SHA256, file.Link, artifacts.IsExecutable(ctx, a, file))
	}
	for name, version := range a.Resolved.Tools.Versions {
		in.add("the tool "+name, version)
	}
	usesMachine := a.Resolved.Image == nil
	if !usesMachine {
		in.add("its image", a.Resolved.Image.Digest)
	}
	for _, service := range a.Resolved.Services {
		digest := ""
		if service.Pulled != nil {
			digest = service.Pulled.Digest
		}
		usesMachine = usesMachine || service.Pulled == nil
		in.add("the service "+service.Name, service.Run, service.Ready, service.Env, service.Toolset.Versions, digest)
	}
	if !usesMachine {
		return nil
	}
	return in.addPrograms(a)
}

func sandboxText(n *templates.Node) string {
	terms := n.Source
	if n.Offered != nil {
		terms = n.Offered.Source
	}
	if at := terms.Get("sandbox"); at != nil {
		return expr.Text(at.Value())
	}
	return ""
}

// placeVariables say who the user is, where things lie and how the network is reached. They differ from one terminal or machine
// to the next without changing a result. PATH counts by the programs that it leads to.
var placeVariables = strings.Fields(`
	PATH HOME USER LOGNAME SHELL TMPDIR TERM NO_COLOR XDG_* *_PROXY *_proxy
	SSL_CERT_FILE SSL_CERT_DIR *_CA_BUNDLE NODE_EXTRA_CA_CERTS *_CAINFO PIP_CERT
	GOPATH GOBIN GOCACHE GOMODCACHE GOPROXY CARGO_HOME PIP_CACHE_DIR UV_CACHE_DIR`)

func variablesOf(a *steps.Attempt) map[string]string {
	variables := map[string]string{}
	if a.Resolved.Image == nil {
		variables, _ = steps.Remember(a.Reusing.Machine, "inherited variables", func() (map[string]string, error) {
			return withoutPlaces(proc.Variables(a.Inherited), a.Version.Entry.Project.InheritEnv), nil
		})
		variables = maps.Clone(variables)
	}
	maps.Copy(variables, a.Action.Variables(a.Origin.Inputs))
	return variables
}

// withoutPlaces keeps the variables that the project asks for by name, whatever they are called.
func withoutPlaces(variables map[string]string, askedFor []string) map[string]string {
	maps.DeleteFunc(variables, func(name, _ string) bool {
		matches := func(pattern string) bool {
			isMatch, _ := path.Match(pattern, name) // The patterns are valid.
			return isMatch
		}
		return slices.ContainsFunc(placeVariables, matches) && !slices.Contains(askedFor, name)
	})
	return variables
}

// addPrograms adds the programs that the step can start by name.
func (in *inputs) addPrograms(a *steps.Attempt) error {
	search, isOwn := a.Action.Env["PATH"]
	machine := proc.Variables(a.Inherited)
	if !isOwn {
		search = machine["PATH"]
	}
	found, err := steps.Remember(a.Reusing.Machine, "PATH="+search, func() (programs, error) { return findPrograms(search, machine), nil })
	if err != nil {
		return fmt.Errorf("reading PATH: %w", err)
	}
	in.add(pathPart, found.digest)
	in.PathFolders = found.folders
	return nil
}
