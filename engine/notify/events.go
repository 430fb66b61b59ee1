package notify

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"time"

	"sluice/engine/audit/auditlog"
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
		return nil, fmt.Errorf("encoding the data of %s: %w", h.Type, err)
	}
	var values map[string]any
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	if err := decoder.Decode(&values); err != nil {
		return nil, fmt.Errorf("decoding the data of %s: %w", h.Type, err)
	}
	h.Data = masker.Values(values)
	h.Run = masker.Values(h.Run)
	body, err := json.Marshal(h)
	if err != nil {
		return nil, fmt.Errorf("encoding %s: %w", h.Type, err)
	}
	return body, nil
}

// addEvents queues, for each webhook, the entries that belong to no run and the new events of every run.
func (m *mailing) addEvents(ctx context.Context, entries []auditlog.Entry) error {
	hooks := m.settings.Names(templates.Webhook)
	if len(hooks) == 0 {
		return nil
	}
	ofRuns, err := m.eventsOfRuns(ctx, entries)
	if err != nil {
		return err
	}
	events := append(eventsOfAudit(entries), ofRuns...)
	slices.SortStableFunc(events, func(a, b hookEvent) int { return cmp.Compare(a.order, b.order) })
	masker, err := m.service.Secrets.Masker(ctx, m.Project)
	if err != nil {
		return err
	}
	for _, event := range events {
		event.Project = m.settings.project.Name
		body, err := event.encode(masker)
		if err != nil {
			return err
		}
		for _, hook := range hooks {
			m.Messages = append(m.Messages, store.Message{Channel: hook, Name: event.name, Body: string(body)})
		}
	}
	return nil
}

func eventsOfAudit(entries []auditlog.Entry) (events []hookEvent) {
	for _, entry := range entries {
		if entry.Run == "" {
			millis := entry.Time.UnixMilli()
			name := fmt.Sprintf("aud_%d_%d", millis, entry.ID)
			events = append(events, hookEvent{Type: entry.Type, Timestamp: entry.Time, Data: entry, name: name, order: millis})
		}
	}
	return events
}

// eventsOfRuns returns the new events of runs. The journal has only a run's turning points.
// So from the first of those on, a trail remembers how far the run's own events have been queued.
func (m *mailing) eventsOfRuns(ctx context.Context, entries []auditlog.Entry) (events []hookEvent, err error) {
	trails := map[string]store.Trail{}
	for _, entry := range entries {
		if _, isKnown := trails[entry.Run]; entry.Run != "" && !isKnown {
			trails[entry.Run] = store.Trail{RunID: entry.Run, Seq: entry.Seq - 1}
		}
	}
	stored, err := m.service.Store.Trails(ctx, m.Project, slices.Collect(maps.Keys(trails)))
	if err != nil {
		return nil, err
	}
	for _, trail := range stored {
		trails[trail.RunID] = trail
	}
	for _, run := range slices.Sorted(maps.Keys(trails)) {
		page, err := m.follow(ctx, trails[run])
		if err != nil {
			return nil, err
		}
		events = append(events, page...)
	}
	return events, nil
}

// follow returns a page of the events after a trail, and moves the trail on.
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
		forHook := hookEvent{
			Type:      event.Type,
			Timestamp: event.Time,
			Workflow:  origin.Workflow,
			URL:       m.site + "/runs/" + event.Run,
			Data:      event,
			name:      eventName(event.Run, event.Seq),
			order:     order,
		}
		if opened, isRequest := event.Data.(flow.RequestOpened); isRequest {
			if forHook.Run, err = m.startedOn(ctx, origin, &opened.Request); err != nil {
				return nil, err
			}
		}
		events = append(events, forHook)
	}
	last := page[len(page)-1]
	trail.Seq = last.Seq
	trail.EndedAt = 0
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
	request := flow.RequestOf(origin, root, opened)
	values := expr.Values{
		"inputs": map[string]any(request.Inputs),
		"branch": request.Branch,
		"commit": request.Commit,
		"note":   request.Note,
	}
	divergence, err := m.service.Diffs.Divergence(ctx, root.ID, 1)
	if divergence != nil {
		values["divergence"] = divergence.Summary
	}
	return values, err
}
