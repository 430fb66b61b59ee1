// Package fetch gets the values of the secrets that have a command, just before the step that names them.
//
// The command is the project file's. It sees none of the run's files, inputs or variables, and what it prints is never logged.
package fetch

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"strings"

	"sluice/engine/flow"
	"sluice/engine/secrets"
	"sluice/engine/steps"
	"sluice/engine/steps/equip"
	"sluice/engine/steps/runtimes"
	"sluice/templates"
)

// Secrets is the wrapper that fetches an attempt's secrets. If it cannot, the step fails.
func Secrets(next steps.Executor) steps.Executor {
	return steps.ExecutorFunc(func(ctx context.Context, a *steps.Attempt) (flow.Result, error) {
		for _, name := range a.Node.Secrets {
			secret := a.Version.Entry.Project.Secrets[name]
			if !secret.IsFetched() {
				continue
			}
			var value string
			var err error
			// The command has a time limit of its own.
			a.OffTheClock(func() { value, err = valueOf(ctx, a.Execution, name, secret) })
			if ctx.Err() != nil {
				return steps.Stopped, nil //nolint:nilerr // A step that was stopped has no outcome.
			}
			if err != nil {
				return a.NotStarted(fmt.Errorf("the secret %s could not be fetched: %w", name, err)), nil //nolint:nilerr // It fails the step.
			}
			if err := a.Fetched.Add(context.WithoutCancel(ctx), name, value); err != nil {
				return flow.Result{}, err
			}
			// Other steps share the map.
			a.Secrets = maps.Clone(a.Secrets)
			a.Secrets[name] = value
		}
		return next.Run(ctx, a)
	})
}

// valueOf runs a secret's command.
func valueOf(ctx context.Context, x *steps.Execution, name string, secret *templates.Secret) (string, error) {
	session, err := openSession(ctx, x, secret)
	if err != nil {
		return "", err
	}
	defer session.Close()

	var printed boundedBuffer
	// Its errors are dropped. They could quote a value that it never printed in full, and which therefore cannot be masked.
	spec := steps.Spec{Name: name, Script: secret.Command.Script, Stdout: &printed, Stderr: io.Discard}
	for _, arg := range secret.Command.Args {
		spec.Args = append(spec.Args, arg.Source.Text)
	}
	limited, stop := context.WithTimeout(ctx, secret.TimeLimit())
	defer stop()
	result, err := steps.RunProcess(limited, session, spec)
	switch {
	case err != nil:
		return "", err
	case result.Outcome == "":
		return "", errors.New("its command " + flow.TimeoutReason(secret.TimeLimit()))
	case result.Outcome != templates.Success:
		return "", fmt.Errorf("its command failed (%s); what it printed could hold the value, so run it yourself to see that", result.Reason)
	case strings.TrimSpace(printed.text.String()) == "":
		return "", errors.New("its command printed nothing")
	case printed.text.Len() >= mostBytes:
		return "", fmt.Errorf("its command printed more than the limit of %d bytes", secrets.MaxBytes)
	default:
		return secrets.Clean(printed.text.String())
	}
}

// openSession gives a secret's command the project's tools, and the stored secrets that it names.
func openSession(ctx context.Context, x *steps.Execution, secret *templates.Secret) (steps.Session, error) {
	var variables []string
	for _, name := range secret.Secrets {
		value, err := x.Secret(name)
		if err != nil {
			return nil, err
		}
		variables = append(variables, name+"="+value)
	}
	versions := map[string]string{}
	for name, version := range x.Version.Entry.Project.Tools {
		versions[name] = version.Source.Text
	}
	tools, err := equip.Tools(ctx, x, versions)
	if err != nil {
		return nil, err
	}
	return runtimes.OpenSecretCommand(x, tools, variables)
}

// mostBytes leaves room for the blank space that may follow the longest value.
const mostBytes = 2 * secrets.MaxBytes

// boundedBuffer keeps the start of what a command prints.
type boundedBuffer struct{ text bytes.Buffer }

func (b *boundedBuffer) Write(data []byte) (int, error) {
	if b.text.Len() < mostBytes {
		b.text.Write(data)
	}
	return len(data), nil
}
