package reuse

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"

	"sluice/engine/flow"
	"sluice/engine/home"
	"sluice/engine/steps"
	"sluice/engine/steps/artifacts"
	"sluice/engine/store"
	"sluice/expr"
	"sluice/templates"
)

// stored is what a later step takes over, beside the log.
type stored struct {
	// Run is the run that people know the result by. For a step of a group, that is the run of its workflow.
	Run string `json:"run"`
	// HasFailed is set on a failure. It is stored only to keep an earlier success with its key from being reused.
	HasFailed  bool            `json:"failed,omitempty"`
	Outputs    expr.Values     `json:"outputs,omitempty"`
	Artifacts  []flow.Artifact `json:"artifacts,omitempty"`
	Reports    []flow.Artifact `json:"reports,omitempty"`
	Tests      *flow.Tests     `json:"tests,omitempty"`
	TestReport string          `json:"test_report,omitempty"`
	HasLog     bool            `json:"has_log,omitempty"`
}

// bringBack puts the step's artifacts and reports in the workspace. It has the result stored, but a success only from a clean folder.
func (s *step) bringBack(within *steps.Attempt, result *flow.Result, isClean bool) error {
	reports, err := artifacts.KeepReports(within)
	kept := slices.Concat(result.Artifacts, reports)
	if err == nil {
		err = artifacts.PutInWorkspace(s.Attempt, kept, within.Workspace.Dir)
	}
	if home.IsFull(err) {
		return err
	}
	steps.Fail(result, err)
	// Only a masked copy of such a file is kept, which is not what the step made.
	holdsSecret := slices.ContainsFunc(kept, func(file flow.Artifact) bool { return file.Masked != "" })
	if s.Reuse.Never != "" {
		return nil
	}
	s.OnEnd = func(ctx context.Context, final flow.Result) error {
		if final.Outcome.Failed() {
			s.keep(stored{HasFailed: true})
		}
		if final.Outcome != templates.Success || !isClean || holdsSecret {
			return nil
		}
		return s.keepSuccess(ctx, final, reports)
	}
	return nil
}

func (s *step) keepSuccess(ctx context.Context, result flow.Result, reports []flow.Artifact) error {
	if err := s.Blobs.SendArtifacts(ctx, s.Lease, s.StepID.Run, s.StepID.Number, reports); err != nil {
		return err
	}
	_, noLog := os.Stat(s.Files.Log())
	s.keep(stored{
		Outputs:    result.Outputs,
		Artifacts:  result.Artifacts,
		Reports:    reports,
		Tests:      result.Tests,
		TestReport: result.TestReport,
		HasLog:     noLog == nil,
	})
	return nil
}

// keep has a result stored together with the end of the step.
func (s *step) keep(result stored) {
	result.Run = s.Origin.WorkflowRun()
	value, _ := json.Marshal(result) // Both are plain data.
	inputs, _ := json.Marshal(s.inputs)
	s.Reusing.Keep(store.ReusableResult{
		Project: s.Origin.Project,
		Scope:   s.Reusing.Scope,
		Key:     s.inputs.key(),
		Name:    s.Reuse.Name,
		RunID:   s.StepID.Run,
		Step:    s.StepID.Number,
		Result:  string(value),
		Inputs:  string(inputs),
	})
}

// takeOver makes an earlier result the step's own. If there is none to use, it says why the step must run.
func (s *step) takeOver(ctx context.Context) (result flow.Result, why string, err error) {
	steady := context.WithoutCancel(ctx)
	found, err := s.Store.ReusableResult(steady, s.Origin.Project, s.inputs.key(), s.Reusing.Readable)
	if err != nil {
		return result, "", err
	}
	if found == nil {
		why, err = s.explainMiss(steady)
		return result, why, err
	}
	var earlier stored
	if err := json.Unmarshal([]byte(found.Result), &earlier); err != nil {
		return result, fmt.Sprintf("the result of run %s cannot be read: %v", found.RunID, err), nil
	}
	if earlier.HasFailed {
		return result, "it failed in run " + earlier.Run, nil
	}
	if err := s.takeFiles(steady, found, earlier); err != nil {
		if home.IsFull(err) || store.IsOutage(err) {
			return result, "", err
		}
		return result, fmt.Sprintf("run %s has its result, but %v", earlier.Run, err), nil
	}
	return flow.Result{
		Outcome:    templates.Success,
		ExitCode:   new(0),
		Outputs:    earlier.Outputs,
		Artifacts:  earlier.Artifacts,
		KeptAt:     artifacts.KeptNow(earlier.Artifacts),
		Tests:      earlier.Tests,
		TestReport: earlier.TestReport,
		ReusedFrom: earlier.Run,
	}, "", nil
}

// takeFiles gives the step the earlier log, artifacts and reports. The log comes last, as it cannot be taken back.
func (s *step) takeFiles(ctx context.Context, found *store.ReusableResult, earlier stored) error {
	log := io.NopCloser(strings.NewReader(""))
	if earlier.HasLog {
		var err error
		if log, err = s.openLog(ctx, found); err != nil {
			return err
		}
	}
	defer log.Close()
	kept := slices.Concat(earlier.Artifacts, earlier.Reports)
	if err := artifacts.TakeOver(ctx, s.Attempt, found.RunID, found.Step, kept); err != nil {
		return err
	}
	if s.IsNested() {
		s.Logf("Reused from run %s.", earlier.Run)
		return nil
	}
	if _, err := io.Copy(s.Log, log); err != nil {
		return fmt.Errorf("its log cannot be read: %w", err)
	}
	return nil
}

var errLogRemoved = errors.New("its log has been removed")

func (s *step) openLog(ctx context.Context, found *store.ReusableResult) (io.ReadCloser, error) {
	path := s.Home.Step(found.RunID, found.Step).Log()
	if file, err := os.Open(path); err == nil {
		return file, nil
	}
	shared, err := s.Blobs.Open(ctx, found.RunID, path)
	if errors.Is(err, fs.ErrNotExist) || err == nil && !shared.IsWhole() {
		return nil, errLogRemoved
	}
	if err != nil {
		return nil, err
	}
	return shared.Section(0, shared.Size()), nil
}
