package runs

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"

	"sluice/engine/errs"
	"sluice/engine/flow"
	"sluice/engine/store"
)

// Artifact is a kept file, and where it is kept.
type Artifact struct {
	flow.Artifact
	Run  string `json:"run"`
	Step int    `json:"step"`
	Node string `json:"node"`
	File string `json:"file"`
}

func (svc *Service) artifacts(run, node string, step int, result *flow.Result) (kept []Artifact) {
	for _, artifact := range result.Artifacts {
		file := filepath.Join(svc.Home.Step(run, step).Artifacts(), artifact.Path)
		kept = append(kept, Artifact{Artifact: artifact, Run: run, Step: step, Node: node, File: file})
	}
	return kept
}

// Artifacts lists the files that every attempt kept, oldest first.
// It includes those of called workflows, and of the work that a rewind carried over.
func (svc *Service) Artifacts(ctx context.Context, id string) ([]Artifact, error) {
	watcher, err := svc.Watch(ctx, id, "step_ended", "node_carried")
	if err != nil {
		return nil, err
	}
	kept := []Artifact{}
	err = watcher.Read(ctx, func(event flow.Event) error {
		if step, ok := event.Data.(flow.StepEnded); ok {
			kept = append(kept, svc.artifacts(event.Run, watcher.Path(event), step.Step, &step.Result)...)
		}
		carried, ok := event.Data.(flow.NodeCarried)
		if !ok {
			return nil
		}
		earlier, err := svc.carriedArtifacts(ctx, event.Node, carried.Tasks)
		kept = append(kept, earlier...)
		return err
	})
	return kept, err
}

func (svc *Service) carriedArtifacts(ctx context.Context, node string, tasks []flow.Task) (kept []Artifact, err error) {
	for _, task := range tasks {
		if task.Result != nil {
			kept = append(kept, svc.artifacts(task.From, node, task.Step, task.Result)...)
		}
		if task.Child == nil {
			continue
		}
		called, err := svc.Artifacts(ctx, task.Child.ID)
		// Retention may have removed the earlier run.
		if err != nil && !errors.Is(err, store.ErrNotFound) {
			return nil, err
		}
		for _, artifact := range called {
			artifact.Node = flow.StepName(node, task.Action.Label()) + "/" + artifact.Node
			kept = append(kept, artifact)
		}
	}
	return kept, nil
}

// OpenArtifact opens a file that an attempt is on record as having kept.
func (svc *Service) OpenArtifact(ctx context.Context, id string, step int, path string) (*Content, error) {
	_, ended, err := svc.FinishedStep(ctx, id, step)
	if err != nil {
		return nil, err
	}
	if !slices.ContainsFunc(ended.Result.Artifacts, func(kept flow.Artifact) bool { return kept.Path == path }) {
		return nil, errs.NotFoundf("step %d of run %s kept no file %.200q", step, id, path)
	}
	folder := svc.Home.Step(id, step).Artifacts()
	file, err := os.OpenInRoot(folder, path)
	if err == nil {
		return contentOf(file, 0, 0)
	}
	if !os.IsNotExist(err) {
		return nil, err
	}
	content, err := svc.sharedContent(ctx, id, filepath.Join(folder, path), 0, 0)
	if os.IsNotExist(err) {
		return nil, errs.NotFoundf("%.200q has been removed from the state directory", path)
	}
	return content, err
}

// FinishedStep returns the events with which an attempt started and ended.
func (svc *Service) FinishedStep(ctx context.Context, id string, step int) (started flow.StepStarted, ended flow.StepEnded, err error) {
	filter := store.EventFilter{After: step - 1, Types: []string{"step_started", "step_ended"}}
	err = svc.Events(ctx, id, filter, func(event flow.Event) error {
		switch data := event.Data.(type) {
		case flow.StepStarted:
			if event.Seq == step {
				started = data
			}
		case flow.StepEnded:
			if data.Step == step {
				ended = data
				return errEnough
			}
		}
		return nil
	})
	switch {
	case errors.Is(err, errEnough):
		return started, ended, nil
	case err != nil:
		return started, ended, err
	default:
		return started, ended, errs.NotFoundf("run %s has no finished step %d", id, step)
	}
}
