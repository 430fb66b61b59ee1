package flow

import (
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"time"
)

// EngineActor is the actor of what no person did.
const EngineActor = "sluice"

// Event is one entry of a run's log.
type Event struct {
	Run     string    `json:"run"`
	Seq     int       `json:"seq"`
	Time    time.Time `json:"time"`
	Type    string    `json:"type"`
	Node    string    `json:"node,omitempty"`
	Actor   string    `json:"actor"`
	Version string    `json:"version"`
	Rule    string    `json:"rule,omitempty"`
	Reason  string    `json:"reason,omitempty"`
	Data    Payload   `json:"data"`
}

// Payload is what an event says. Applying payloads is the only way in which a State changes.
type Payload interface {
	apply(s *State, n *Node, e *Event)
}

// The names are part of the stored format.
var payloadTypes = map[string]reflect.Type{
	"run_started":        reflect.TypeFor[RunStarted](),
	"run_status":         reflect.TypeFor[StatusChanged](),
	"run_paused":         reflect.TypeFor[RunPaused](),
	"run_interrupted":    reflect.TypeFor[RunInterrupted](),
	"run_resumed":        reflect.TypeFor[RunResumed](),
	"run_ending":         reflect.TypeFor[RunEnding](),
	"run_finished":       reflect.TypeFor[RunFinished](),
	"workspace_wanted":   reflect.TypeFor[WorkspaceWanted](),
	"workspace_prepared": reflect.TypeFor[WorkspacePrepared](),
	"tree_changed":       reflect.TypeFor[TreeChanged](),
	"node_started":       reflect.TypeFor[NodeStarted](),
	"node_cut":           reflect.TypeFor[NodeAborted](),
	"node_finished":      reflect.TypeFor[NodeFinished](),
	"node_settled":       reflect.TypeFor[NodeSettled](),
	"node_reset":         reflect.TypeFor[NodeReset](),
	"loop_taken":         reflect.TypeFor[LoopTaken](),
	"wait_started":       reflect.TypeFor[WaitStarted](),
	"callback_issued":    reflect.TypeFor[CallbackIssued](),
	"callback_received":  reflect.TypeFor[CallbackReceived](),
	"lock_changed":       reflect.TypeFor[LockChanged](),
	"deployment_changed": reflect.TypeFor[DeploymentChanged](),
	"queue_changed":      reflect.TypeFor[QueueChanged](),
	"step_started":       reflect.TypeFor[StepStarted](),
	"step_ended":         reflect.TypeFor[StepEnded](),
	"step_interrupted":   reflect.TypeFor[StepInterrupted](),
	"step_queued":        reflect.TypeFor[StepQueued](),
	"child_changed":      reflect.TypeFor[ChildChanged](),
	"run_placed":         reflect.TypeFor[Placed](),
	"run_rewound":        reflect.TypeFor[RunRewound](),
	"node_carried":       reflect.TypeFor[NodeCarried](),
	"rebased":            reflect.TypeFor[Rebased](),
	"charged":            reflect.TypeFor[Charged](),
	"budget_raised":      reflect.TypeFor[BudgetRaised](),
	"endorsed":           reflect.TypeFor[Endorsement](),
	"policy_decided":     reflect.TypeFor[PolicyDecided](),
	"review_started":     reflect.TypeFor[ReviewStarted](),
	"restore_started":    reflect.TypeFor[RestoreStarted](),
	"restore_ended":      reflect.TypeFor[RestoreEnded](),
	"request_opened":     reflect.TypeFor[RequestOpened](),
	"request_answered":   reflect.TypeFor[RequestAnswered](),
	"request_closed":     reflect.TypeFor[RequestClosed](),
}

var payloadNames = func() map[reflect.Type]string {
	names := map[reflect.Type]string{}
	for name, t := range payloadTypes {
		names[t] = name
	}
	return names
}()

// EventTypes lists the types of event.
func EventTypes() []string { return slices.Sorted(maps.Keys(payloadTypes)) }

// DecodePayload reads the stored data of an event.
func DecodePayload(eventType string, data []byte) (Payload, error) {
	t, ok := payloadTypes[eventType]
	if !ok {
		return nil, fmt.Errorf("unknown event type %q", eventType)
	}
	payload := reflect.New(t)
	if err := json.Unmarshal(data, payload.Interface()); err != nil {
		return nil, fmt.Errorf("reading a %s event: %w", eventType, err)
	}
	return payload.Elem().Interface().(Payload), nil
}

// UnmarshalJSON implements json.Unmarshaler.
func (e *Event) UnmarshalJSON(data []byte) error {
	type fields Event
	raw := struct {
		*fields
		Data json.RawMessage `json:"data"`
	}{fields: (*fields)(e)}
	err := json.Unmarshal(data, &raw)
	if err == nil {
		e.Data, err = DecodePayload(e.Type, raw.Data)
	}
	return err
}

// Apply advances the state by one event.
func (s *State) Apply(e *Event) {
	if s.Nodes == nil {
		s.Nodes = map[string]*Node{}
	}
	if e.Node != "" && s.Nodes[e.Node] == nil {
		s.Nodes[e.Node] = &Node{}
	}
	s.Run.Seq, s.Run.UpdatedAt = e.Seq, e.Time
	e.Data.apply(s, s.Nodes[e.Node], e)
}

// Replay rebuilds a run's state from its log. It needs neither the workflow nor the rules.
func Replay(events []Event) *State {
	s := &State{}
	for i := range events {
		s.Apply(&events[i])
	}
	return s
}
