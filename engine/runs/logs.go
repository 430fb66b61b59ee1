package runs

import (
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strings"
	"syscall"

	"sluice/engine/errs"
	"sluice/engine/flow"
	"sluice/engine/store"
	"sluice/expr/suggest"
	"sluice/lazy"
	"sluice/templates"
)

// SetupNode is the name under which the log of the project's setup is listed.
const SetupNode = "(setup)"

// Log is the log of one attempt.
type Log struct {
	Run  string `json:"run"`
	Step int    `json:"step"`
	// Node is a path, as Watcher.Path gives it.
	Node string `json:"node"`
	Item string `json:"item,omitempty"`
	// Visit and Attempt are 0 for the project's setup.
	Visit   int `json:"visit"`
	Attempt int `json:"attempt"`
	// Service is set on the log of a service that the attempt started.
	Service string `json:"service,omitempty"`
	// Transcript asks for an agent's events in place of the text.
	Transcript bool `json:"-"`
}

// Name names the node, with the item if there is one.
func (l Log) Name() string { return flow.StepName(l.Node, l.Item) }

// IsOf reports whether the log belongs to a node, to one of its items, or to a workflow that it called.
// A path without items, such as api/test, stands for that node in every leg.
func (l Log) IsOf(node string) bool {
	startsWithNode := func(name string) bool {
		rest, ok := strings.CutPrefix(name, node)
		return ok && (rest == "" || rest[0] == '/' || rest[0] == '[')
	}
	return node == "" || startsWithNode(l.Name()) || startsWithNode(itemInAName().ReplaceAllString(l.Name(), ""))
}

var itemInAName = lazy.Regexp(`\[[^\]]*\]`)

// LogEvents lists the types of event that begin or end a log.
var LogEvents = []string{"workspace_wanted", "workspace_prepared", "step_interrupted"}

// LogOf returns the log that an event begins. For an event that ends a log, it returns only that log's run and step.
func (w *Watcher) LogOf(event flow.Event) (log Log, begins, ends bool) {
	switch step := event.Data.(type) {
	case flow.WorkspaceWanted:
		return Log{Run: event.Run, Step: flow.PrepareStep, Node: w.Path(event) + SetupNode}, true, false
	case flow.StepStarted:
		log = Log{Run: event.Run, Step: event.Seq, Node: w.Path(event), Item: step.Label, Visit: step.Visit, Attempt: step.Attempt}
		isCall := step.Child != ""
		return log, !isCall, false
	case flow.WorkspacePrepared:
		return Log{Run: event.Run, Step: flow.PrepareStep}, false, true
	case flow.StepEnded:
		return Log{Run: event.Run, Step: step.Step}, false, true
	case flow.StepInterrupted:
		return Log{Run: event.Run, Step: step.Step}, false, true
	default:
		return Log{}, false, false
	}
}

// Is reports whether two values name the same log.
func (l Log) Is(other Log) bool {
	return l.Run == other.Run && l.Step == other.Step && l.Service == other.Service
}

// Logs lists the logs of a run and of the workflows that it called, in the order that they began.
func (svc *Service) Logs(ctx context.Context, id string) ([]Log, error) {
	watcher, err := svc.Watch(ctx, id, LogEvents...)
	if err != nil {
		return nil, err
	}
	var logs []Log
	err = watcher.Read(ctx, func(event flow.Event) error {
		if log, begins, _ := watcher.LogOf(event); begins && (log.Step != flow.PrepareStep || !slices.Contains(logs, log)) {
			logs = append(logs, log)
		}
		ofServices, err := svc.startedServices(ctx, watcher, event)
		logs = append(logs, ofServices...)
		return err
	})
	return logs, err
}

// cutShort ends a log whose step is over, and whose end has not been sent.
const cutShort = "\nsluice: this log is incomplete. The rest is on the machine that ran the step, which sends it when it can.\n"

// sharedLog opens a log that another machine has written. If its end is missing, the log says so.
func (svc *Service) sharedLog(ctx context.Context, log Log, path string, offset, length int64) (*Content, error) {
	file, err := svc.Files.Open(ctx, log.Run, path)
	if err != nil {
		return nil, err
	}
	notice := ""
	// A transcript has no room for the notice among its JSON.
	if !file.IsWhole() && !log.Transcript && svc.isOver(ctx, log) {
		// The step may have ended, and sent the rest, since the file was opened.
		if file, err = svc.Files.Open(ctx, log.Run, path); err != nil {
			return nil, err
		}
		if !file.IsWhole() {
			notice = cutShort
		}
	}
	size := file.Size() + int64(len(notice))
	offset, length = within(size, offset, length)
	part := file.Section(offset, min(length, file.Size()-offset))
	rest := io.NewSectionReader(strings.NewReader(notice), max(0, offset-file.Size()), length)
	return &Content{Reader: io.LimitReader(io.MultiReader(part, rest), length), Closer: part, Length: length, Size: size}, nil
}

// isOver reports whether a log's step is known to have ended.
// Setup can run again, and a service can go on, for as long as its run does.
func (svc *Service) isOver(ctx context.Context, log Log) bool {
	if log.Step == flow.PrepareStep || log.Service != "" {
		head, err := svc.Store.Head(ctx, log.Run)
		return err == nil && head.Status.IsFinal()
	}
	filter := store.EventFilter{After: log.Step, Types: []string{"step_ended", "step_interrupted"}}
	err := Feed{Events: svc.Store.Events}.Each(ctx, log.Run, filter, func(event flow.Event) error {
		if ended, _, _ := new(Watcher).LogOf(event); ended.Is(log) {
			return errEnough
		}
		return nil
	})
	return errors.Is(err, errEnough)
}

// CheckStep refuses a number that is not that of one of a run's attempts, or of its setup.
func (svc *Service) CheckStep(ctx context.Context, id string, step int) error {
	events, err := svc.Store.Events(ctx, id, store.EventFilter{After: step - 1, Limit: 1})
	if err != nil {
		return err
	}
	isAttempt := len(events) > 0 && events[0].Type == "step_started"
	if !isAttempt && step != flow.PrepareStep {
		return errs.NotFoundf("run %s has no step %d", id, step)
	}
	return nil
}

// OpenLog opens what an attempt has printed so far. A negative offset counts from the end, and length 0 is all the rest.
func (svc *Service) OpenLog(ctx context.Context, log Log, offset, length int64) (*Content, error) {
	files := svc.Home.Step(log.Run, log.Step)
	path := files.Log()
	if log.Transcript {
		path = files.Transcript()
	}
	if log.Service != "" {
		// The name becomes a part of a path.
		if !templates.IsValidName(log.Service) {
			return nil, errs.Refusef("%.80q is not the name of a service", log.Service)
		}
		path = files.ServiceLog(log.Service)
	}
	// Not blocking, since a step could have left a pipe there.
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NOFOLLOW|syscall.O_NONBLOCK, 0)
	if err == nil {
		return contentOf(file, offset, length)
	}
	if !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	content, err := svc.sharedLog(ctx, log, path, offset, length)
	if errors.Is(err, fs.ErrNotExist) {
		empty := io.NopCloser(strings.NewReader(""))
		return &Content{Reader: empty, Closer: empty}, nil
	}
	return content, err
}

// CheckNode refuses a path that does not start with one of a run's nodes.
func (r *Run) CheckNode(path string) error {
	name := path[:strings.IndexAny(path+"/", "/[")]
	if r.Nodes[name] != nil || path == "" || name == SetupNode {
		return nil
	}
	return errs.Refusef("%s has no node %q%s", r.Workflow, name, suggest.Clause(name, slices.Collect(maps.Keys(r.Nodes))))
}

// CheckItem refuses a path with an item or a leg that a finished run has no log of. logs holds all the run's logs.
func (r *Run) CheckItem(path string, logs []Log) error {
	node, _, hasItem := strings.Cut(path, "[")
	if !hasItem || !r.Status.IsFinal() || slices.ContainsFunc(logs, func(log Log) bool { return log.IsOf(path) }) {
		return nil
	}
	var names []string
	for _, log := range logs {
		if log.IsOf(node) {
			names = append(names, log.Name())
		}
	}
	if names == nil {
		return nil // The node has not run at all.
	}
	return errs.Refusef("run %s has no step %q; its steps there are %.400s", r.ID, path, strings.Join(slices.Compact(names), "; "))
}

// FailedLogs returns the last log of each step that made a run fail.
func (svc *Service) FailedLogs(ctx context.Context, id string) ([]Log, error) {
	return svc.failedLogs(ctx, id, "")
}

// failedLogs starts the names of the nodes with path, which leads to a called run.
func (svc *Service) failedLogs(ctx context.Context, id, path string) (logs []Log, err error) {
	state, err := svc.Store.Load(ctx, id)
	if err != nil {
		return nil, err
	}
	if !state.Run.Prepared {
		return []Log{{Run: id, Step: flow.PrepareStep, Node: path + SetupNode}}, nil
	}
	definition, err := svc.Projects.Definition(ctx, &state.Origin)
	if err != nil {
		return nil, err
	}
	for _, n := range definition.Workflow.Order {
		node := state.Node(n.ID)
		if node.Ended != flow.NodeFailed || n.Optional {
			continue
		}
		for _, task := range node.Tasks {
			if task.Result == nil || task.Result.Outcome == templates.Success {
				continue
			}
			log := Log{
				Run: cmp.Or(task.From, id), Step: task.Step,
				Node: path + n.ID, Item: task.Action.Label(), Visit: node.Visits, Attempt: task.Attempts,
			}
			if task.Child == nil {
				logs = append(logs, log)
				continue
			}
			called, err := svc.failedLogs(ctx, task.Child.ID, log.Name()+"/")
			if err != nil {
				return nil, err
			}
			logs = append(logs, called...)
		}
	}
	return logs, nil
}
