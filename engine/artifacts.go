package engine

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"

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

func (e *Engine) artifacts(run, node string, step int, result *flow.Result) (kept []Artifact) {
	for _, artifact := range result.Artifacts {
		kept = append(kept, Artifact{artifact, run, step, node, filepath.Join(e.config.Home.Step(run, step).Artifacts(), artifact.Path)})
	}
	return kept
}

// Artifacts lists the files that every attempt kept, those of called workflows and of the work that a rewind carried over too, oldest first.
func (e *Engine) Artifacts(ctx context.Context, id string) ([]Artifact, error) {
	watcher, err := e.Watch(ctx, id, "step_ended", "node_carried")
	if err != nil {
		return nil, err
	}
	kept := []Artifact{}
	err = watcher.Read(ctx, func(event flow.Event) error {
		if step, ok := event.Data.(flow.StepEnded); ok {
			kept = append(kept, e.artifacts(event.Run, watcher.Path(event), step.Step, &step.Result)...)
		}
		carried, ok := event.Data.(flow.NodeCarried)
		if !ok {
			return nil
		}
		earlier, err := e.carriedArtifacts(ctx, event.Node, carried.Tasks)
		kept = append(kept, earlier...)
		return err
	})
	return kept, err
}

func (e *Engine) carriedArtifacts(ctx context.Context, node string, tasks []flow.Task) (kept []Artifact, err error) {
	for _, task := range tasks {
		if task.Result != nil {
			kept = append(kept, e.artifacts(task.From, node, task.Step, task.Result)...)
		}
		if task.Child == nil {
			continue
		}
		called, err := e.Artifacts(ctx, task.Child.ID)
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
func (e *Engine) OpenArtifact(ctx context.Context, id string, step int, path string) (*Content, error) {
	_, ended, err := e.step(ctx, id, step)
	if err != nil {
		return nil, err
	}
	if !slices.ContainsFunc(ended.Result.Artifacts, func(kept flow.Artifact) bool { return kept.Path == path }) {
		return nil, notFound("step %d of run %s kept no file %.200q", step, id, path)
	}
	folder := e.config.Home.Step(id, step).Artifacts()
	file, err := os.OpenInRoot(folder, path)
	if err == nil {
		return contentOf(file, 0, 0)
	}
	if !os.IsNotExist(err) {
		return nil, err
	}
	content, err := e.sharedContent(ctx, id, filepath.Join(folder, path), 0, 0)
	if os.IsNotExist(err) {
		return nil, notFound("%.200q has been removed from the state directory", path)
	}
	return content, err
}

// step returns the start and the end of a finished attempt.
func (e *Engine) step(ctx context.Context, id string, step int) (started flow.StepStarted, ended flow.StepEnded, err error) {
	filter := store.EventFilter{After: step - 1, Types: []string{"step_started", "step_ended"}}
	err = e.Events(ctx, id, filter, func(event flow.Event) error {
		if start, ok := event.Data.(flow.StepStarted); ok && event.Seq == step {
			started = start
		} else if end, ok := event.Data.(flow.StepEnded); ok && end.Step == step {
			ended = end
			return errEnough
		}
		return nil
	})
	if ended.Step != 0 {
		return started, ended, nil
	}
	if err == nil {
		err = notFound("run %s has no finished step %d", id, step)
	}
	return started, ended, err
}
