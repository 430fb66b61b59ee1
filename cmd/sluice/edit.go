package main

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/spf13/cobra"

	"sluice/editor"
	"sluice/editor/splice"
	"sluice/engine/projects"
	"sluice/expr/suggest"
)

var editOperands = map[string][]string{"set": {"PATH", "VALUE"}, "delete": {"PATH"}, "rename": {"NODE", "NEW"}}

func (a *app) editCommand() *cobra.Command {
	var asText bool
	cmd := &cobra.Command{
		Use:   "edit WORKFLOW set PATH VALUE | delete PATH | rename NODE NEW",
		Short: "Change a workflow's file, and leave the rest of it as it is written",
		Long: "Change a workflow's file, and leave the rest of it as it is written.\n\n" +
			"PATH is dotted, with indexes from 0, and \\. for a dot in a key. VALUE is taken as typed,\n" +
			"unless it is a YAML list, map or quoted text.",
		Example: "  sluice edit ci set nodes.test.timeout 10m\n" +
			"  sluice edit ci set nodes.lint '{check: make lint}'\n" +
			"  sluice edit ci rename test unit",
		Annotations:       onlyLocal,
		ValidArgsFunction: completeWorkflows,
		Args: func(cmd *cobra.Command, args []string) error {
			switch {
			case len(args) < 2:
				return arguments("WORKFLOW", "set, delete or rename")(cmd, args)
			case editOperands[args[1]] == nil:
				hint := suggest.Hint(args[1], []string{"set", "delete", "rename"})
				return usageError(cmd, fmt.Sprintf("unknown operation %q; %s", args[1], hint))
			case asText && args[1] != "set":
				return usageError(cmd, "--text is for set")
			}
			return arguments(editOperands[args[1]]...)(cmd, args[2:])
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			project, err := projects.Find(cmd.Context(), ".")
			if err != nil {
				return err
			}
			file, err := project.FileOf(args[0])
			if err != nil {
				return err
			}
			patch, err := applyEdit(project.Root, file, args[1:], asText)
			if err != nil {
				return err
			}
			return a.reportEdit(project, file, patch)
		},
	}
	cmd.Flags().BoolVar(&asText, "text", false, "take VALUE as text, whatever it looks like")
	return cmd
}

// applyEdit carries out an operation, given with its operands, and returns the lines that changed.
func applyEdit(root, file string, operation []string, asText bool) (string, error) {
	if operation[0] == "rename" {
		return editor.RenameOnDisk(root, file, operation[1], operation[2])
	}
	return editor.EditFile(file, func(doc *splice.Document) (*splice.Document, error) {
		if operation[0] == "set" {
			return editor.Set(doc, dottedPath(operation[1]), typedValue(operation[2], asText))
		}
		return editor.Delete(doc, dottedPath(operation[1]))
	})
}

func dottedPath(text string) (path splice.Path) {
	for part := range strings.SplitSeq(strings.ReplaceAll(text, `\.`, "\x00"), ".") {
		path = append(path, strings.ReplaceAll(part, "\x00", "."))
	}
	return path
}

// A test such as [ -f x ], and a group such as { a; }, are YAML too, but never meant as that.
var shellSyntax = regexp.MustCompile(`^\[\[? [^,]* [^,]* \]\]?$|^\{ .*; *\}$`)

func typedValue(text string, asText bool) *splice.Value {
	if asText || text == "" {
		return splice.Text(text)
	}
	looksLikeYAML := strings.ContainsAny(text[:1], `[{"'`) && !shellSyntax.MatchString(text)
	if !looksLikeYAML {
		return splice.Plain(text)
	}
	if value, err := splice.Parse(text); err == nil {
		return value
	}
	return splice.Plain(text)
}

// reportEdit shows the lines that changed. A script's edits can pass through a state with mistakes, so those do not fail it.
func (a *app) reportEdit(project *projects.Project, file, patch string) error {
	result, err := project.Validate([]string{file})
	if err != nil {
		return err
	}
	if here, err := os.Getwd(); err == nil {
		if relative, err := filepath.Rel(here, file); err == nil {
			file = relative
		}
	}
	report := map[string]any{"file": file, "changed": patch != "", "diff": patch, "valid": result.Valid, "diagnostics": result.Diagnostics}
	return a.show(report, func() {
		a.out.Diff(patch)
		if patch == "" {
			a.out.Printf("%s is as it was.\n", file)
		}
		if !result.Valid {
			a.errs.Diagnostics(result.Diagnostics)
		}
	})
}
