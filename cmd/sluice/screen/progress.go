package screen

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/charmbracelet/x/ansi"
	"golang.org/x/term"

	"sluice/engine/flow"
	"sluice/engine/phrase"
	"sluice/engine/runs"
	"sluice/templates"
)

// ProgressEvents lists the types of event that a Progress shows.
var ProgressEvents = []string{
	"run_started", "run_paused", "run_interrupted", "run_resumed", "run_ending", "run_finished",
	"workspace_wanted", "workspace_prepared", "queue_changed",
	"node_settled", "node_reset", "loop_taken", "wait_started", "lock_changed", "step_interrupted", "step_queued", "restore_ended",
	"request_opened", "request_answered", "request_closed", "callback_received",
}

// Progress shows a run as it happens: a line for each thing that is over, and on a terminal,
// below those, a live line for each thing that is not.
type Progress struct {
	*Screen
	run  string
	logs LogOpener
	live bool
	// pending holds what is yet to be printed, and drawn counts the live lines on the screen.
	pending strings.Builder
	drawn   int
	frame   int
	active  map[activityKey]*activity
	// told holds the nodes whose end a step's own line has said already.
	told map[activityKey]bool
}

type activityKey struct {
	run, node string
	item      int
}

// activity is a running step, or something that a node waits for.
type activity struct {
	// waitsForLock is set while the node waits for a lock.
	waitsForLock bool
	name, note   string
	log          runs.Log
	since, until time.Time
	order        int
	waits        bool
}

// ofNode is the item of an activity that belongs to the node as a whole.
const ofNode = -1

// inQueue is the item of a node's wait for capacity, which can go on beside its running items.
const inQueue = -2

// NewProgress returns the display of a run.
func NewProgress(s *Screen, run string, logs LogOpener) *Progress {
	live := s.terminal && os.Getenv("TERM") != "dumb"
	return &Progress{Screen: s, run: run, logs: logs, live: live, active: map[activityKey]*activity{}, told: map[activityKey]bool{}}
}

// Note takes an event in without showing it.
func (p *Progress) Note(w *runs.Watcher, e flow.Event) {
	p.Show(w, e)
	p.pending.Reset()
}

// IsBlank reports whether no step runs and no node waits.
func (p *Progress) IsBlank() bool { return len(p.active) == 0 }

// WaitsForLock reports whether a node waits for a lock.
func (p *Progress) WaitsForLock() bool {
	for _, a := range p.active {
		if a.waitsForLock {
			return true
		}
	}
	return false
}

// Waits says what holds up the run as a whole.
func (p *Progress) Waits(summary string) { p.say("waiting", "", "%s", summary) }

func (p *Progress) say(status, name, format string, args ...any) {
	text := oneLine(fmt.Sprintf(format, args...), 300)
	if status == "skipped" || status == "not_reached" {
		text = p.paint(faint, text)
	}
	parts := []string{sign(p.Screen, status), p.paint(bold, name), text}
	parts = slices.DeleteFunc(parts, func(part string) bool { return part == "" })
	p.pending.WriteString(strings.Join(parts, " ") + "\n")
}

// begin shows the start of something: as a live line if it can, and otherwise as a plain one.
func (p *Progress) begin(key activityKey, a activity, status, words string) {
	p.frame++
	a.order = p.frame
	p.active[key] = &a
	if !p.live && words != "" {
		p.say(status, a.name, "%s", words)
	}
}

// Show takes an event in. Draw prints it.
func (p *Progress) Show(w *runs.Watcher, e flow.Event) {
	name := oneLine(w.Path(e), 200)
	key := activityKey{run: e.Run, node: e.Node, item: ofNode}
	switch data := e.Data.(type) {
	case flow.StepStarted, flow.StepEnded, flow.StepInterrupted, flow.StepQueued:
		p.showStep(w, e, name)
	case flow.RequestOpened, flow.RequestAnswered, flow.RequestClosed:
		p.showRequest(e, name)
	case flow.WorkspaceWanted:
		log, _, _ := w.LogOf(e)
		p.begin(key, activity{name: name + "preparing the workspace", since: e.Time, log: log}, "", "")
	case flow.WorkspacePrepared:
		delete(p.active, key)
		if data.Ready && e.Reason != "" {
			p.say("interrupted", name, "%s", e.Reason)
		}
	case flow.WaitStarted:
		note := "waits"
		if e.Reason == flow.ForCallback {
			note += " " + e.Reason
		}
		p.begin(key, activity{name: name, note: note, until: data.Until, waits: true}, "waiting", note+" until "+clock(data.Until))
	case flow.CallbackReceived:
		p.say("waiting", name, "got its callback%s", phrase.With(data.Outputs))
	case flow.DeploymentChanged:
		if data.Path != nil && !data.Status.IsOpen() {
			p.say(string(data.Status), name, "%s", runs.DeploymentInWords(&data.Deployment))
		}
	case flow.LockChanged:
		delete(p.active, key)
		if data.State == flow.LockWanted {
			a := activity{name: name, note: "is in line for lock " + safe(data.Lock), since: e.Time, waits: true, waitsForLock: true}
			p.begin(key, a, "waiting", "is in line for lock "+data.Lock)
		}
	case flow.QueueChanged:
		p.showQueue(e, data, name)
	case flow.LoopTaken:
		p.say("retrying", name, "loops back to %s (%d of %d)", strings.Join(data.To, ", "), data.Round, max(data.Max, data.Round))
	case flow.RestoreEnded:
		delete(p.told, key)
		p.say("retrying", name, "had its changes undone")
	case flow.NodeReset:
		delete(p.active, key)
		delete(p.active, activityKey{run: e.Run, node: e.Node, item: inQueue})
		delete(p.told, key)
	case flow.NodeSettled:
		p.showSettled(e, data, name)
	default:
		if e.Run == p.run {
			p.showRun(e)
		}
	}
}

func (p *Progress) showQueue(e flow.Event, data flow.QueueChanged, name string) {
	key := activityKey{run: e.Run, node: e.Node, item: inQueue}
	delete(p.active, key)
	if e.Node == "" {
		name += "the workspace"
	}
	if data.Waiting {
		note := "is queued: " + safe(e.Reason)
		p.begin(key, activity{name: name, note: note, since: e.Time, waits: true}, "waiting", note)
	}
}

func (p *Progress) showRun(e flow.Event) {
	switch data := e.Data.(type) {
	case flow.RunStarted:
		title := p.paint(bold, fmt.Sprintf("Run %s of %s", e.Run, safe(data.Workflow)))
		how := fmt.Sprintf("(%s mode, workspace: %s)", data.Mode, data.Workspace.Kind)
		fmt.Fprintf(&p.pending, "%s %s\n", title, p.paint(faint, how))
		if from := data.From; from != nil {
			p.say("running", "", "Starts from %s %s in run %s", from.When, from.Node, from.Run)
		}
	case flow.RunPaused:
		if data.Restored {
			p.say("paused", "", "Paused, since it was restored from a backup")
		} else {
			p.say("paused", "", "Paused by %s; running steps finish first", e.Actor)
		}
	case flow.RunResumed:
		if e.Reason == "" {
			p.say("running", "", "Resumed by %s", e.Actor)
		}
	case flow.RunEnding:
		if data.Status == flow.Cancelled && data.Force == flow.StopEverything {
			p.say("cancelled", "", "Stopping every step: %s", e.Reason)
		} else if data.Status == flow.Cancelled {
			p.say("cancelled", "", "Stopping: %s", e.Reason)
		}
	}
}

func (p *Progress) showStep(w *runs.Watcher, e flow.Event, name string) {
	node := activityKey{run: e.Run, node: e.Node, item: ofNode}
	key := activityKey{run: e.Run, node: e.Node, item: e.Data.(interface{ Task() int }).Task()}
	started := cmp.Or(p.active[key], &activity{name: name, since: e.Time})
	delete(p.active, key)
	switch data := e.Data.(type) {
	case flow.StepStarted:
		log, _, _ := w.LogOf(e)
		a := activity{name: oneLine(log.Name(), 200), since: e.Time, log: log}
		if data.Attempt > 1 {
			a.note = fmt.Sprintf("(attempt %d)", data.Attempt)
		}
		p.begin(key, a, "running", "started "+a.note)
	case flow.StepEnded:
		took := phrase.Elapsed(e.Time.Sub(started.since))
		p.told[node] = started.name == name
		switch data.Result.Outcome {
		case templates.Success:
			p.say("succeeded", started.name, "%s", successInWords(data.Result, took))
		case "":
			p.say("cancelled", started.name, "was stopped after %s", took)
		case templates.Rejected:
			if started.name != name {
				p.say("rejected", started.name, "was rejected: %s", e.Reason)
			}
		case templates.Failure, templates.Timeout, templates.Exhausted:
			class := data.Result.FailureClass
			if class == flow.FailureQuota || class == flow.FailureBudget || class == flow.FailureRebuild {
				p.say("waiting", started.name, "stopped after %s: %s", took, e.Reason)
				break
			}
			p.say("failed", started.name, "failed after %s: %s%s", took, e.Reason, whyRan(data.Result))
		}
	case flow.StepInterrupted:
		p.say("interrupted", started.name, "was interrupted")
	case flow.StepQueued:
		delete(p.told, node)
		switch {
		case data.Held:
			p.say("waiting", name, "is held until %s: %s", clock(data.At), e.Reason)
			p.begin(key, activity{name: name, note: "is held", until: data.At, waits: true}, "", "")
		case !data.At.IsZero():
			p.say("retrying", name, "%s, in %s", e.Reason, phrase.Elapsed(data.At.Sub(e.Time)))
			p.begin(key, activity{name: name, note: "retries", until: data.At, waits: true}, "", "")
		case data.Retry > 0:
			p.say("retrying", name, "%s", e.Reason)
		}
	}
}

func (p *Progress) showRequest(e flow.Event, name string) {
	key := activityKey{run: e.Run, node: e.Node, item: ofNode}
	switch data := e.Data.(type) {
	case flow.RequestOpened:
		delete(p.told, key)
		id := data.Request.ID
		a := activity{name: name, note: "waits for a person (" + id + ")", since: e.Time, waits: true}
		p.begin(key, a, "waiting_approval", fmt.Sprintf("asks (%s): %s", id, e.Reason))
	case flow.RequestAnswered:
		p.say("running", name, "%s by %s%s%s", data.Choice.InWords(), e.Actor, phrase.With(data.Outputs), suffix(data.Comment))
	case flow.RequestClosed:
		delete(p.active, key)
		if data.State == flow.RequestVoid || data.State == flow.RequestExpired {
			p.say("interrupted", name, "request %s is %s%s", data.Request, data.State, suffix(e.Reason))
		}
	}
}

func suffix(text string) string {
	if text == "" {
		return ""
	}
	return ": " + text
}

func (p *Progress) showSettled(e flow.Event, data flow.NodeSettled, name string) {
	key := activityKey{run: e.Run, node: e.Node, item: ofNode}
	told := p.told[key] && !data.Broken && data.Status != flow.NodeRejected
	delete(p.told, key)
	delete(p.active, key)
	maps.DeleteFunc(p.active, func(k activityKey, a *activity) bool { return a.waits && k.run == e.Run && k.node == e.Node })
	if to := strings.Join(data.Route.To, ", "); to != "" && data.Status != flow.NodeSkipped {
		p.say("running", name, "%s, and leads to %s", data.Status.InWords(), to)
	} else if !told {
		p.say(string(data.Status), name, "%s%s", data.Status.InWords(), suffix(e.Reason))
	}
}

var spinner = []rune("⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏")

// Draw prints what has happened since it last did, and redraws the live lines.
func (p *Progress) Draw() {
	var lines []string
	if p.live {
		lines = p.liveLines()
	}
	p.flush(lines)
}

// Clear is Draw without the live lines, for when something else is to be printed.
func (p *Progress) Clear() { p.flush(nil) }

func (p *Progress) flush(lines []string) {
	var out strings.Builder
	if p.drawn > 0 {
		out.WriteString("\r" + ansi.CursorUp(p.drawn) + ansi.EraseScreenBelow)
	}
	out.WriteString(p.pending.String())
	p.pending.Reset()
	for _, line := range lines {
		out.WriteString(line + "\n")
	}
	p.drawn = len(lines)
	if out.Len() > 0 {
		p.Printf("%s", out.String())
	}
}

func (p *Progress) liveLines() (lines []string) {
	width, height, err := term.GetSize(int(p.Fd()))
	if err != nil || width == 0 {
		width, height = 80, 24
	}
	all := slices.SortedFunc(maps.Values(p.active), func(a, b *activity) int { return a.order - b.order })
	room := max(1, min(height-3, 16))
	for _, a := range all[:min(len(all), room)] {
		frame := time.Now().UnixMilli() / 100 % int64(len(spinner))
		mark := p.paint(cyan, string(spinner[frame]))
		when := phrase.Elapsed(time.Since(a.since))
		if a.waits {
			mark = sign(p.Screen, "waiting")
		}
		if !a.until.IsZero() {
			when = phrase.Elapsed(time.Until(a.until)) + " left"
		}
		last := ""
		if a.log.Run != "" {
			last = oneLine(strings.Join(p.logs.lastLines(a.log, 1), ""), width)
		}
		line := strings.Join([]string{mark, p.paint(bold, a.name), strings.TrimSpace(a.note + " " + when), " " + p.paint(faint, last)}, " ")
		// A line that wrapped would throw off the count of lines to redraw.
		lines = append(lines, ansi.Truncate(line, width-1, "…"))
	}
	if len(all) > room {
		lines = append(lines, p.paint(faint, fmt.Sprintf("  and %d more", len(all)-room)))
	}
	return lines
}

func successInWords(result flow.Result, took string) string {
	if result.ReusedFrom != "" {
		return "reused from run " + result.ReusedFrom
	}
	return "succeeded in " + took + suffix(result.Reason) + whyRan(result)
}

func whyRan(result flow.Result) string {
	if result.WhyRan == "" {
		return ""
	}
	return " (it ran because " + result.WhyRan + ")"
}
