package attest

import (
	"context"
	"errors"
	"fmt"
	"io/fs"

	"sluice/engine/flow"
	"sluice/engine/forge"
	"sluice/engine/git"
	"sluice/engine/receipts"
	"sluice/engine/steps"
	"sluice/engine/steps/artifacts"
	"sluice/engine/workspace"
	"sluice/templates"
)

// deploy finds out first whatever could keep the step from its receipt, and only then runs the step.
func (a attempt) deploy(ctx context.Context, next steps.Executor) (flow.Result, error) {
	// Whoever can start a draft or open a pull request must not get the installation's signature on files of their choosing.
	if a.Origin.Draft || a.Origin.PullRequest != nil {
		a.Logf("The run of a draft or a pull request gets no receipt.")
		return next.Run(ctx, a.Attempt)
	}
	key, err := SigningKey(a.Home)
	if err != nil {
		return a.NotStarted(err), nil
	}
	evidence, err := Gather(ctx, a.Attempt, receipts.Deploy)
	if err != nil {
		return steps.Failure("no receipt can be made: %v", err), nil
	}
	result, err := next.Run(ctx, a.Attempt)
	if err != nil || result.Outcome != templates.Success {
		return result, err
	}
	subjects, problem := a.shipped()
	steps.Fail(&result, problem)
	if result.Outcome != templates.Success {
		return result, nil
	}
	evidence.Time = Now()
	envelope, err := key.Seal(ctx, subjects, evidence)
	if err != nil {
		return a.withoutFiledReceipt(result, err), nil
	}
	result.Receipt = &flow.Receipt{Envelope: envelope}
	if err := FileWithDeploys(context.WithoutCancel(ctx), a.Attempt, envelope); err != nil {
		return a.withoutFiledReceipt(result, err), nil
	}
	return result, nil
}

// withoutFiledReceipt leaves a deploy a success. It has taken effect, and to fail it now would have it run twice or rolled back.
func (a attempt) withoutFiledReceipt(result flow.Result, problem error) flow.Result {
	result.Reason = fmt.Sprintf("its receipt is not on the branch %s: %.500s", receipts.Branch, steps.Storable(problem.Error()))
	a.Logf("The step succeeded, but %s", result.Reason)
	return result
}

// shipped returns the subjects of the receipt: the artifacts that the step consumes.
// If it names none, they are the tree, or with no workspace the workflow itself, and the artifacts that it is bound to.
func (a attempt) shipped() ([]receipts.Subject, error) {
	var subjects []receipts.Subject
	files := a.Action.Consumes
	if files == nil {
		files = a.BoundFiles()
		subjects = append(subjects, a.filesAsSubject())
	}
	if len(files) == 0 {
		return subjects, nil
	}
	root, err := a.OpenProjectDir()
	if err != nil {
		return nil, err
	}
	defer root.Close()
	listed := map[string]bool{}
	for _, artifact := range files {
		// A receipt must not name other bytes than may have shipped. A deploy is free to move its files away.
		err := artifacts.Compare(root, artifact.Artifact)
		hasChanged := err != nil && !errors.Is(err, fs.ErrNotExist)
		if hasChanged && a.Action.Consumes != nil {
			return nil, fmt.Errorf("the artifact %s changed while it was deployed, so there is no receipt for what shipped", artifact.Path)
		}
		if hasChanged {
			a.Logf("%s changed while it was deployed, so the receipt does not vouch for it.", artifact.Path)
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

func (a attempt) filesAsSubject() receipts.Subject {
	if a.Evidence.Tree != "" {
		return receipts.TreeSubject(a.Evidence.Tree)
	}
	return receipts.Subject{Name: a.Origin.Workflow, Digest: map[string]string{"sluiceVersion": a.Origin.Version.Digest}}
}

// FileWithDeploys puts a receipt where the project's others are: on its remote, else on its forge, else in its repository, if it has one.
func FileWithDeploys(ctx context.Context, a *steps.Attempt, envelope receipts.Envelope) error {
	repo, err := git.Find(ctx, a.Home.Folder(a.Origin.Project))
	if errors.Is(err, git.ErrNoRepository) {
		return nil
	}
	if err != nil {
		return err
	}
	store := receipts.Store{Repo: repo, Tip: repo.TipIfAny, Move: repo.MoveOrCreateBranch}
	if mirror := workspace.Mirror(a.Home, a.Origin.Project, a.Secrets); mirror != nil {
		store.Move = mirror.MoveBranch
		store.Tip = func(ctx context.Context, branch string) (string, error) {
			if err := mirror.Fetch(ctx); err != nil {
				return "", err
			}
			return repo.TipIfAny(ctx, branch)
		}
	} else if settings := a.Version.Entry.Project.Forge; settings != nil {
		if _, err := forge.New(settings, a.Secrets); err != nil {
			return err
		}
		store = StoreOn(git.Upstream{Repo: repo, URL: settings.CloneURL(), Token: a.Secrets[settings.Token]})
	}
	return File(ctx, a, store, envelope)
}

// SignDeploy gives a step that is tagged deploy a receipt if it succeeds.
func SignDeploy(next steps.Executor) steps.Executor {
	return steps.ExecutorFunc(func(ctx context.Context, a *steps.Attempt) (flow.Result, error) {
		if a.Evidence == nil {
			return next.Run(ctx, a)
		}
		return attempt{a}.deploy(ctx, next)
	})
}
