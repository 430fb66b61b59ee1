package templates

import (
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"sluice/expr/suggest"
	"sluice/templates/yamldoc"
)

// This file reads the environments of the project file. deployments.go checks the nodes that deploy to them.

// Environment is a place that releases are deployed to, with the terms that hold whatever a workflow says.
//
//nolint:lll // A struct tag cannot be wrapped.
type Environment struct {
	yamldoc.Origin
	URL       string `json:"url,omitempty" jsonschema:"Where people find what is deployed there."`
	After     string `json:"after,omitempty" jsonschema:"The environment in which the same release must have succeeded first."`
	Approvers Names  `json:"approvers,omitempty" jsonschema:"People or groups, of whom one must approve each deployment. Default: nobody is asked."`
	Branches  Names  `json:"branches,omitempty" jsonschema:"Globs of the branches whose commits it admits. Default: the tracked branch."`
	Tags      Names  `json:"tags,omitempty" jsonschema:"Globs of tags. A commit must also carry one of them."`
}

// EnvironmentNames lists the project's environments in the order of the file.
func (p *Project) EnvironmentNames() (names []string) {
	for _, entry := range p.Source.Get("environments").Entries() {
		names = append(names, entry.Key.Text)
	}
	return names
}

// UnknownEnvironment says that the project has no environment with a name, and what to do about it.
func (p *Project) UnknownEnvironment(name string) (problem, hint string) {
	problem = fmt.Sprintf("there is no environment %.80q", name)
	if len(p.Environments) == 0 {
		return problem, "declare it under environments in " + ProjectDir + "/project.yaml"
	}
	return problem, suggest.Hint(name, slices.Sorted(maps.Keys(p.Environments)))
}

// HasApprovers reports whether a person must approve each deployment. e may be nil.
func (e *Environment) HasApprovers() bool { return e != nil && len(e.Approvers) > 0 }

// AdmittedBranches returns the globs of the branches whose commits the environment admits.
func (e *Environment) AdmittedBranches(tracked string) []string {
	if len(e.Branches) == 0 {
		return []string{tracked}
	}
	return e.Branches
}

// FirstMatch returns the first of some branches or tags that one of the globs covers, or "".
func FirstMatch(globs, names []string) string {
	for _, name := range names {
		if slices.ContainsFunc(globs, func(glob string) bool { return glob == name || MatchesBranch(glob, name) }) {
			return name
		}
	}
	return ""
}

// IsFor reports whether a deployment to an environment may have the secret. "" stands for no deployment. s may be nil.
func (s *Secret) IsFor(environment string) bool {
	return s == nil || s.Environments == nil || slices.Contains(s.Environments, environment)
}

func (p *Project) checkEnvironments(f *yamldoc.File) {
	for _, entry := range p.Source.Get("environments").Entries() {
		if !IsValidName(entry.Key.Text) {
			f.Report(entry.Key, fmt.Sprintf("%.80q is not a valid name for an environment", entry.Key.Text), "use letters, digits, _ and -")
		}
		p.checkEnvironment(f, entry.Key.Text, entry.Value)
	}
	for _, entry := range p.Source.Get("secrets").Entries() {
		reportEmptyList(f, entry.Value, "environments", "name some, or remove the key to let any step have the secret")
		for _, name := range entry.Value.Get("environments").Each() {
			p.checkEnvironmentName(f, name)
		}
	}
}

func (p *Project) checkEnvironment(f *yamldoc.File, name string, at *yamldoc.Node) {
	if address := at.Get("url"); address != nil && !isWebAddress(address.Text) {
		f.Report(address, fmt.Sprintf("%.200q is not a web address", address.Text), "start it with https:// or http://")
	}
	reportEmptyList(f, at, "approvers", "name people or groups, or remove the key to ask nobody")
	reportEmptyList(f, at, "branches", "name some, or remove the key for the tracked branch")
	reportEmptyList(f, at, "tags", "name some, or remove the key if a commit needs no tag")
	for _, glob := range slices.Concat(at.Get("branches").Each(), at.Get("tags").Each()) {
		if !doublestar.ValidatePattern(glob.Text) || strings.HasPrefix(glob.Text, "!") {
			f.Report(glob, fmt.Sprintf("%q is not a valid glob", glob.Text), "write a name, with * for any text")
		}
	}
	after := at.Get("after")
	if after == nil {
		return
	}
	p.checkEnvironmentName(f, after)
	if p.comesAfterItself(name) {
		f.Report(after, fmt.Sprintf("%s would come after itself, so no release could reach it", name), "remove after from the first one")
	}
}

func (p *Project) checkEnvironmentName(f *yamldoc.File, at *yamldoc.Node) {
	if at.Kind <= yamldoc.Scalar && p.Environments[at.Text] == nil {
		problem, hint := p.UnknownEnvironment(at.Text)
		f.Report(at, problem, hint)
	}
}

func (p *Project) comesAfterItself(name string) bool {
	earlier := p.Environments[name]
	for range p.Environments {
		if earlier == nil {
			return false
		}
		if earlier.After == name {
			return true
		}
		earlier = p.Environments[earlier.After]
	}
	return false
}

func reportEmptyList(f *yamldoc.File, parent *yamldoc.Node, key, hint string) {
	if at := parent.Get(key); at != nil && (at.Kind == yamldoc.Null || len(at.Each()) == 0) {
		f.Report(parent.Key(key), key+" is empty", hint)
	}
}

func isWebAddress(text string) bool {
	address, err := url.Parse(text)
	return err == nil && address.Host != "" && (address.Scheme == "https" || address.Scheme == "http")
}
