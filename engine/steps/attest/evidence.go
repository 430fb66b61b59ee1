package attest

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"

	"sluice/engine/flow"
	"sluice/engine/pin"
	"sluice/engine/receipts"
	"sluice/engine/steps"
	"sluice/engine/store"
	"sluice/lazy"
	"sluice/templates"
)

// publicText makes text fit for a receipt, which is public. It removes secrets and this machine's folders.
func (a attempt) publicText(text string) string {
	return strings.NewReplacer(string(a.Home)+"/", "", a.Home.Folder(a.Origin.Project)+"/", "").Replace(a.Masker.Text(text))
}

// history reads the event logs, since the state forgets the visits that a loop reset.
type history struct {
	attempt
	*receipts.Evidence
	// callers holds this run, and those that led to it.
	callers map[string]bool
	// calls holds, for each run that led to this one, the node that did.
	calls  map[string]string
	listed map[any]bool
	// started holds the place in Agents of each node's latest attempt.
	started map[string]int
	// hasEquipment remembers whether any step of the run can have a tool or an image.
	hasEquipment func() bool
}

func (h *history) isNew(entry any) bool {
	defer func() { h.listed[entry] = true }()
	return !h.listed[entry]
}

var historyEvents = []string{"node_started", "step_started", "step_ended", "request_opened", "request_closed"}

// read takes in a run, the run that it was rewound from, and the runs that it called. upTo is the last event that counts, or 0 for all.
func (h *history) read(ctx context.Context, id, path string, upTo int) error {
	if !h.isNew(id) {
		return nil
	}
	origin, err := h.Store.Origin(ctx, id)
	if err != nil {
		return err
	}
	if origin.From != nil {
		snapshot, _ := strconv.Atoi(strings.TrimPrefix(origin.From.Snapshot, "s")) // A snapshot is named after its event.
		if err := h.read(ctx, origin.From.Run, path, snapshot); err != nil {
			return err
		}
	}
	head, err := h.Store.ChainHead(ctx, id)
	if err != nil {
		return err
	}
	h.Logs = append(h.Logs, receipts.Log{Run: id, Seq: head.Seq, SHA256: head.Hash})
	definition, err := h.definitionOf(ctx, origin)
	if err != nil {
		return err
	}
	log := runLog{id: id, path: path, definition: definition, requests: map[string]flow.Request{}}
	return h.readEvents(ctx, log, cmp.Or(upTo, head.Seq))
}

// runLog is the log of one run, as it is being read.
type runLog struct {
	id string
	// path names the calls that lead to the run.
	path       string
	definition flow.Definition
	requests   map[string]flow.Request
}

func (h *history) readEvents(ctx context.Context, log runLog, last int) error {
	filter := store.EventFilter{Types: historyEvents}
	for {
		events, err := h.Store.Events(ctx, log.id, filter)
		if err != nil {
			return err
		}
		for _, event := range events {
			if event.Seq > last {
				return nil
			}
			if err := h.addEvent(ctx, log, event); err != nil {
				return err
			}
			filter.After = event.Seq
		}
		if len(events) < store.EventsPerPage {
			return nil
		}
	}
}

func (h *history) addEvent(ctx context.Context, log runLog, event flow.Event) error {
	name := h.publicText(log.path + event.Node)
	switch p := event.Data.(type) {
	case flow.NodeStarted:
		h.addArtifacts(name, log.path, p.Actions)
	case flow.StepStarted:
		if p.Child != "" && h.counts(log.definition, log.id, event.Node, p) {
			return h.read(ctx, p.Child, flow.StepName(name, p.Label)+"/", 0)
		}
		if p.Child != "" && h.calls[log.id] != event.Node {
			return h.addEquipmentOfItem(ctx, p.Child, flow.StepName(name, p.Label)+"/")
		}
		if p.Child == "" && p.Agent {
			h.addAgent(name, log.definition, event.Node, nil)
		}
	case flow.StepEnded:
		h.addAgent(name, log.definition, event.Node, &p.Result)
		h.addEquipment(name, p.Result.Used)
		if reused := (receipts.Reused{Node: name, Run: p.Result.ReusedFrom}); reused.Run != "" && h.isNew(reused) {
			h.Reused = append(h.Reused, reused)
		}
	case flow.RequestOpened:
		log.requests[p.Request.ID] = p.Request
	case flow.RequestClosed:
		h.addApproval(name, log.requests[p.Request], p, event)
	}
	return nil
}

// counts reports whether a called run is part of what ships. What the items of a for_each made can reach the caller through
// their outputs, so their agents and approvals count. But an item that ships does not vouch for the items beside it.
func (h *history) counts(definition flow.Definition, run, node string, call flow.StepStarted) bool {
	if call.Label == "" || h.callers[call.Child] {
		return true
	}
	if h.calls[run] == node {
		return false
	}
	n := definition.Workflow.Nodes[node]
	return n != nil && n.IsOrCalls(func(step *templates.Node) bool { return step.IsAgent() || step.Kind == templates.KindApproval })
}

// definitionOf also knows the earlier version of a run that was rewound to a newer one.
func (h *history) definitionOf(ctx context.Context, origin *flow.Origin) (flow.Definition, error) {
	if origin.Version.Digest == h.Version.Digest {
		return h.Version.DefinitionOf(origin)
	}
	root, err := h.Store.Origin(ctx, origin.Root())
	if err != nil {
		return flow.Definition{}, err
	}
	files, err := h.Store.Files(ctx, origin.Version.Digest)
	if err != nil {
		return flow.Definition{}, err
	}
	earlier, err := pin.Restore(files, root)
	if err != nil {
		return flow.Definition{}, err
	}
	return earlier.DefinitionOf(origin)
}

// addAgent lists an agent from its start, as one that was interrupted has no end. Its result may then name the model that answered.
func (h *history) addAgent(name string, definition flow.Definition, node string, result *flow.Result) {
	n := definition.Workflow.Nodes[node]
	if n == nil || !n.IsAgent() || n.UsesFallback() {
		return
	}
	agent := receipts.Agent{Node: name, Role: n.Agent, Runtime: string(n.Role.Runtime), Model: h.modelName(n.Role.Model)}
	if result == nil {
		h.started[name] = len(h.Agents)
		h.Agents = append(h.Agents, agent)
	} else if i, ok := h.started[name]; ok && result.Model != "" {
		h.Agents[i].Model = h.modelName(result.Model)
	}
}

// modelName leaves out where a local server keeps its weights.
func (h *history) modelName(model string) string {
	if filepath.IsAbs(model) {
		model = filepath.Base(model)
	}
	return fmt.Sprintf("%.200s", h.publicText(model))
}

func (h *history) addApproval(name string, request flow.Request, closed flow.RequestClosed, event flow.Event) {
	if closed.State == flow.RequestApproved {
		h.Approvals = append(h.Approvals, receipts.Approval{
			Node:    name,
			Request: request.ID,
			Rule:    request.Rule,
			By:      closed.Grant.By,
			Time:    event.Time,
			Digest:  closed.Grant.Digest,
			Tree:    request.Tree,
			Outputs: h.Masker.Values(closed.Grant.Outputs),
		})
	}
	if closed.State == flow.RequestVoid {
		h.Approvals = slices.DeleteFunc(h.Approvals, func(approval receipts.Approval) bool {
			return approval.Request == closed.Request && approval.Node == name
		})
	}
}

// addArtifacts keeps what the latest visit to a node consumed.
func (h *history) addArtifacts(name, path string, actions []flow.Action) {
	if len(actions) == 0 || actions[0].Consumes == nil {
		return
	}
	h.Artifacts = slices.DeleteFunc(h.Artifacts, func(artifact receipts.Artifact) bool { return artifact.Node == name })
	for _, consumed := range actions[0].Consumes {
		from := h.publicText(producerPath(path, consumed.Node))
		artifact := receipts.Artifact{Path: consumed.Path, SHA256: consumed.SHA256, From: from, Node: name}
		h.Artifacts = append(h.Artifacts, artifact)
	}
}

// producerPath returns the path of an artifact's node from the root run. calls is the path of the run that consumed it.
func producerPath(calls, node string) string {
	for strings.HasPrefix(node, "../") {
		node = strings.TrimPrefix(node, "../")
		calls = lastCall().ReplaceAllString(calls, "")
	}
	return calls + node
}

// lastCall matches the end of a path of calls, whose item may itself hold slashes.
var lastCall = lazy.Regexp(`[^/\[]+(\[[^\]]*\])?/$`)

// Gather returns what a receipt says of the run, up to the start of a step.
func Gather(ctx context.Context, step *steps.Attempt, kind receipts.Kind) (receipts.Evidence, error) {
	a := attempt{step}
	e := a.evidenceOfLaunch(kind)
	h := history{
		attempt:  a,
		Evidence: &e,
		callers:  map[string]bool{a.Origin.ID: true},
		calls:    map[string]string{},
		listed:   map[any]bool{},
		started:  map[string]int{},

		hasEquipment: sync.OnceValue(a.mayHaveEquipment),
	}
	for parent := a.Origin.Parent; parent != nil; {
		caller, err := a.Store.Origin(ctx, parent.Run)
		if err != nil {
			return e, err
		}
		h.callers[caller.ID] = true
		h.calls[caller.ID] = parent.Node
		parent = caller.Parent
	}
	if err := h.read(ctx, a.Origin.Root(), "", 0); err != nil {
		return e, err
	}
	h.addEquipment(e.Run.Node, a.Resolved.Used())
	for _, bound := range a.BoundFiles() {
		artifact := receipts.Artifact{Path: bound.Path, SHA256: bound.SHA256, From: a.publicText(bound.Node), Node: e.Run.Node}
		e.Artifacts = append(e.Artifacts, artifact)
	}
	e.Agents = slices.DeleteFunc(e.Agents, func(agent receipts.Agent) bool { return !h.isNew(agent) })
	return e, nil
}

// evidenceOfLaunch returns the part of the evidence that needs no event log.
func (a attempt) evidenceOfLaunch(kind receipts.Kind) receipts.Evidence {
	origin := a.Origin
	e := receipts.Evidence{Kind: kind, Branch: a.Node.Target(), Tree: a.Evidence.Tree}
	e.Run = receipts.Run{
		ID:        origin.ID,
		Node:      a.publicText(flow.StepName(a.Node.ID, a.Action.Label())),
		Step:      a.Step,
		StartedBy: origin.Actor,
		Mode:      string(origin.Mode),
		Commit:    origin.Commit,
		Tag:       a.publicText(origin.Tag),
		Untrusted: origin.Untrusted,
		InPlace:   origin.Workspace.Kind == templates.InPlace,
	}
	e.Workflow = receipts.Workflow{
		Name:   origin.Workflow,
		Digest: origin.Version.Digest,
		Commit: origin.Version.Commit,
		Dirty:  origin.Version.Dirty,
		Files:  map[string]string{},
	}
	for name, content := range a.Version.Files {
		if !filepath.IsLocal(name) {
			name = filepath.Base(name)
		}
		e.Workflow.Files[name] = fmt.Sprintf("%x", sha256.Sum256([]byte(content)))
	}
	for _, proof := range a.Evidence.Checks {
		e.Checks = append(e.Checks, CheckOf(a.Attempt, proof))
	}
	for _, review := range a.Evidence.Reviews {
		e.Reviews = append(e.Reviews, receipts.Review{Node: review.Node, Tree: review.Tree, Accepted: !review.Objects})
	}
	return e
}

// CheckOf returns a check's result as a receipt lists it.
func CheckOf(a *steps.Attempt, proof flow.CheckResult) receipts.Check {
	tests := cmp.Or(proof.Tests, &flow.Tests{})
	return receipts.Check{
		Name:       attempt{a}.publicText(proof.Name),
		Result:     cmp.Or(string(proof.Finding), "unfinished"),
		Tree:       proof.Tree,
		Optional:   proof.Optional,
		Tests:      tests.Total - tests.Skipped,
		ReusedFrom: proof.ReusedFrom,
	}
}
