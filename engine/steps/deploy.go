package steps

import (
	"context"
	"errors"
	"fmt"
	"io/fs"

	"sluice/engine/flow"
	"sluice/engine/forge"
	"sluice/engine/git"
	"sluice/engine/receipts"
	"sluice/engine/workspace"
	"sluice/templates"
)

// deploy runs a step that is tagged so, and signs for it if it succeeds. Whatever can keep it from its receipt is found out first.
func (a *attempt) deploy(ctx context.Context, step work) (flow.Result, error) {
	// Whoever can start one of these must not get the installation's signature on files of their choosing.
	if a.Origin.Draft || a.Origin.PullRequest != nil {
		a.say("The run of a draft or a pull request gets no receipt.")
		return step(a, ctx)
	}
	key, err := a.signingKey()
	if err != nil {
		a.say("The step did not start: %v.", err)
		return failure("%v", err), nil
	}
	evidence, err := a.evidence(ctx, receipts.Deploy)
	if err != nil {
		return failure("no receipt can be made: %v", err), nil
	}
	result, err := step(a, ctx)
	if err != nil || result.Outcome != templates.Success {
		return result, err
	}
	subjects, problem := a.shipped()
	fail(&result, problem)
	if result.Outcome != templates.Success {
		return result, nil
	}
	evidence.Time = signedAt()
	envelope, err := key.Seal(ctx, subjects, evidence)
	if err == nil {
		result.Receipt = &flow.Receipt{Envelope: envelope}
		err = a.fileDeploy(context.WithoutCancel(ctx), envelope)
	}
	// It has taken effect, and to fail it now would have it run twice or rolled back.
	if err != nil {
		result.Reason = fmt.Sprintf("its receipt is not on the branch %s: %.500s", receipts.Branch, storable(err.Error()))
		a.say("The step succeeded, but %s", result.Reason)
	}
	return result, nil
}

// shipped returns the subjects of the receipt: the artifacts that the step consumes.
// If it names none, they are the tree, or with no workspace the workflow itself, and the artifacts that it is bound to.
func (a *attempt) shipped() ([]receipts.Subject, error) {
	var subjects []receipts.Subject
	files := a.Action.Consumes
	if files == nil {
		files = a.boundFiles()
		subjects = append(subjects, a.filesAsSubject())
	}
	if len(files) == 0 {
		return subjects, nil
	}
	root, err := a.openFolder()
	if err != nil {
		return nil, err
	}
	defer root.Close()
	listed := map[string]bool{}
	for _, artifact := range files {
		// A receipt must not name other bytes than may have shipped. A deploy is free to move its files away.
		err := compareInWorkspace(root, artifact.Artifact)
		hasChanged := err != nil && !errors.Is(err, fs.ErrNotExist)
		if hasChanged && a.Action.Consumes != nil {
			return nil, fmt.Errorf("the artifact %s changed while it was deployed, so there is no receipt for what shipped", artifact.Path)
		}
		if hasChanged {
			a.say("%s changed while it was deployed, so the receipt does not vouch for it.", artifact.Path)
		} else if !listed[artifact.Path] {
			listed[artifact.Path] = true
			subjects = append(subjects, receipts.FileSubject(artifact.Path, artifact.SHA256))
		}
	}
	if subjects == nil {
		subjects = append(subjects, a.filesAsSubject())
	}
	return subjects, nil
}

func (a *attempt) filesAsSubject() receipts.Subject {
	if a.Evidence.Tree != "" {
		return receipts.TreeSubject(a.Evidence.Tree)
	}
	return receipts.Subject{Name: a.Origin.Workflow, Digest: map[string]string{"sluiceVersion": a.Origin.Version.Digest}}
}

// fileDeploy puts a receipt where the project's others are: on its remote, else on its forge, else in its repository, if it has one.
func (a *attempt) fileDeploy(ctx context.Context, envelope receipts.Envelope) error {
	repo, err := git.Find(ctx, a.Home.Folder(a.Origin.Project))
	if errors.Is(err, git.ErrNoRepository) {
		return nil
	}
	if err != nil {
		return err
	}
	shelf := receipts.Store{Repo: repo, Tip: repo.TipIfAny, Move: repo.MoveOrCreateBranch}
	if mirror := workspace.Mirror(a.Home, a.Origin.Project, a.Secrets); mirror != nil {
		shelf.Move, shelf.Tip = mirror.MoveBranch, func(ctx context.Context, branch string) (string, error) {
			if err := mirror.Fetch(ctx); err != nil {
				return "", err
			}
			return repo.TipIfAny(ctx, branch)
		}
	} else if settings := a.Version.Entry.Project.Forge; settings != nil {
		if _, err := forge.New(settings, a.Secrets); err != nil {
			return err
		}
		shelf = shelfOn(git.Upstream{Repo: repo, URL: settings.CloneURL(), Token: a.Secrets[settings.Token]})
	}
	return a.file(ctx, shelf, envelope)
}
