package notify

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"time"

	"sluice/engine/flow"
	"sluice/engine/secrets"
	"sluice/engine/store"
	"sluice/expr"
	"sluice/templates"
)

// hookEvent is the body that a webhook gets.
type hookEvent struct {
	Type      string    `json:"type"`
	Timestamp time.Time `json:"timestamp"`
	Project   string    `json:"project"`
	Workflow  string    `json:"workflow,omitempty"`
	URL       string    `json:"url,omitempty"`
	Data      any       `json:"data"`
	// Run is set when a request opens, and says what its run was started on.
	Run expr.Values `json:"run,omitempty"`

	name string
	// order is its time, but never less than that of the run's event before it.
	order int64
}

// encode masks the data value by value, which cannot break the JSON.
func (h hookEvent) encode(masker *secrets.Masker) ([]byte, error) {
	data, err := json.Marshal(h.Data)
	if err != nil {
		return nil, err
	}
	var values expr.Values
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	if err := decoder.Decode((*map[string]any)(&values)); err != nil {
		return nil, err
	}
	h.Data = masker.Values(values)
	h.Run = masker.Values(h.Run)
	return json.Marshal(h)
}

// addEvents queues, for each webhook, the entries that belong to no run and the new events of every run.
// The journal has only a run's turning points, so from the first of those the run is followed by a trail.
func (m *mailing) addEvents(ctx context.Context, entries []store.Entry) error {
	hooks := m.settings.Names(templates.Webhook)
	if len(hooks) == 0 {
		return nil
	}
	var events []hookEvent
	trails := map[string]store.Trail{}
	for _, entry := range entries {
		if _, isKnown := trails[entry.Run]; entry.Run == "" {
			events = append(events, hookEvent{Type: entry.Type, Timestamp: entry.Time, Data: entry, name: fmt.Sprintf("aud_%d_%d", entry.Time.UnixMilli(), entry.ID), order: entry.Time.UnixMilli()})
		} else if !isKnown {
			trails[entry.Run] = store.Trail{RunID: entry.Run, Seq: entry.Seq - 1}
		}
	}
	stored, err := m.service.Store.Trails(ctx, m.Project, slices.Collect(maps.Keys(trails)))
	if err != nil {
		return err
	}
	for _, trail := range stored {
		trails[trail.RunID] = trail
	}
	for _, run := range slices.Sorted(maps.Keys(trails)) {
		some, err := m.follow(ctx, trails[run])
		if events = append(events, some...); err != nil {
			return err
		}
	}
	slices.SortStableFunc(events, func(a, b hookEvent) int { return int(a.order - b.order) })
	masker, err := m.service.Secrets.Masker(ctx, m.Project)
	for i := 0; i < len(events) && err == nil; i++ {
		var body []byte
		events[i].Project = m.settings.project.Name
		body, err = events[i].encode(masker)
		for _, hook := range hooks {
			m.Messages = append(m.Messages, store.Message{Channel: hook, Name: events[i].name, Body: string(body)})
		}
	}
	return err
}

// follow returns a page of the events after a trail, and moves it on.
func (m *mailing) follow(ctx context.Context, trail store.Trail) (events []hookEvent, err error) {
	page, err := m.service.Store.Events(ctx, trail.RunID, store.EventFilter{After: trail.Seq, Limit: entriesAtOnce + 1})
	if err != nil || len(page) == 0 {
		return nil, err
	}
	origin, err := m.service.Store.Origin(ctx, trail.RunID)
	if err != nil {
		return nil, err
	}
	isAll := len(page) <= entriesAtOnce
	page = page[:min(len(page), entriesAtOnce)]
	var order int64
	for _, event := range page {
		order = max(order, event.Time.UnixMilli())
		events = append(events, hookEvent{
			Type: event.Type, Timestamp: event.Time, Workflow: origin.Workflow, URL: m.site + "/runs/" + event.Run, Data: event, name: eventName(event.Run, event.Seq), order: order,
		})
		if opened, isRequest := event.Data.(flow.RequestOpened); isRequest {
			if events[len(events)-1].Run, err = m.startedOn(ctx, origin, &opened.Request); err != nil {
				return nil, err
			}
		}
	}
	last := page[len(page)-1]
	trail.Seq, trail.EndedAt = last.Seq, 0
	if _, hasEnded := last.Data.(flow.RunFinished); hasEnded && isAll {
		trail.EndedAt = m.service.Now().UnixMilli()
	}
	m.Trails = append(m.Trails, trail)
	return events, nil
}

// startedOn returns what a receiver needs, beside a request, in order to show it to a person.
func (m *mailing) startedOn(ctx context.Context, origin *flow.Origin, opened *flow.Request) (expr.Values, error) {
	root, err := m.service.Store.Origin(ctx, origin.Root())
	if err != nil {
		return nil, err
	}
	request := store.RequestOf(origin, root, opened)
	values := expr.Values{"inputs": map[string]any(request.Inputs), "branch": request.Branch, "commit": request.Commit, "note": request.Note}
	divergence, err := m.service.Diffs.Divergence(ctx, root.ID, 1)
	if divergence != nil {
		values["divergence"] = divergence.Summary
	}
	return values, err
}
