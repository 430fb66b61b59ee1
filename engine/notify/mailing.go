package notify

import (
	"context"
	"encoding/json"
	"fmt"

	"sluice/engine/audit/auditlog"
	"sluice/engine/flow"
	"sluice/engine/store"
	"sluice/policies"
	"sluice/templates"
)

const (
	entriesAtOnce = 200
	// When a project's channels change, this many of its newest open requests get a message if they have none.
	requestsAdopted = 10
)

// topic is what a chat message in the outbox is about. It is worded when it is sent, and so is never out of date.
type topic struct {
	Run string `json:"run"`
	// Either a request with its node, or the event with which the run ended.
	Request string `json:"request,omitempty"`
	Node    string `json:"node,omitempty"`
	Seq     int    `json:"seq,omitempty"`
	// Or, with no run, trouble that the audit log has.
	Trouble *auditlog.Entry `json:"trouble,omitempty"`
}

// mailing works out a project's messages for a stretch of the journal.
type mailing struct {
	*notifier
	store.Mailing
	settings *notifySettings
}

// collect queues a project's messages up to the journal's entry settled, and reports whether there are more.
// A project that has had no channels so far starts after the entry first.
func (n *notifier) collect(ctx context.Context, settings *notifySettings, first, settled int64) (hasMore bool, err error) {
	path := settings.project.Path
	hasMoved := n.served[path] != settings.commit
	// While the project file has a mistake, the bookmark stays where it is.
	if settings.problem != nil || settings.Notify == nil && !hasMoved {
		return false, nil //nolint:nilerr // The problem is shown with the project's channels.
	}
	bookmark, err := n.service.Store.Bookmark(ctx, path)
	if err != nil {
		return false, err
	}
	if bookmark.Turn == 0 {
		bookmark.Entry = first
	} else if hasMoved {
		hasWebhook := len(settings.Names(templates.Webhook)) > 0
		if err := n.service.Store.KeepChannels(ctx, path, settings.channels(), hasWebhook); err != nil {
			return false, err
		}
	}
	if settings.Notify != nil {
		empty := store.Mailing{Bookmark: bookmark, Alarms: map[store.Alarm]bool{}, Posts: map[string]string{}}
		m := &mailing{notifier: n, Mailing: empty, settings: settings}
		if hasMore, err = m.queue(ctx, settled, hasMoved); err != nil {
			return hasMore, err
		}
	}
	n.served[path] = settings.commit
	return hasMore, nil
}

// queue stores the messages for the next page of the journal, and moves the bookmark on with them.
func (m *mailing) queue(ctx context.Context, settled int64, hasMoved bool) (hasMore bool, err error) {
	entries, err := m.service.Store.Journal(ctx, m.Project, m.Entry, settled, entriesAtOnce)
	if err != nil {
		return false, err
	}
	m.Entry = max(m.Entry, settled)
	hasMore = len(entries) == entriesAtOnce
	if hasMore {
		m.Entry = entries[len(entries)-1].ID
	}
	for _, entry := range entries {
		if err := m.addChat(ctx, entry); err != nil {
			return false, err
		}
	}
	if hasMoved {
		if err := m.adoptRequests(ctx); err != nil {
			return false, err
		}
	}
	if err := m.addEvents(ctx, entries); err != nil {
		return false, err
	}
	// The first bookmark is stored even with nothing new, so that a later server knows where to start.
	if m.Turn > 0 && len(entries)+len(m.Messages) == 0 {
		return false, nil
	}
	return hasMore, m.service.Store.Queue(ctx, m.Mailing, m.service.Now())
}

func (m *mailing) add(channel, name string, about topic) error {
	body, err := json.Marshal(about)
	if err != nil {
		return fmt.Errorf("encoding the message %s: %w", name, err)
	}
	m.Messages = append(m.Messages, store.Message{Channel: channel, Name: name, Body: string(body)})
	return nil
}

// addChat queues the chat message that an entry of the journal calls for, if any.
func (m *mailing) addChat(ctx context.Context, entry auditlog.Entry) error {
	about := topic{Run: entry.Run, Request: entry.Subject, Node: entry.Node}
	// After a long time without a server, what is over is no news.
	isRecent := m.service.Now().Sub(entry.Time) < giveUpAfter
	switch {
	case entry.Type == "request_opened" && isRecent:
		return m.addRequest(ctx, about, true)
	case entry.Type == "request_opened":
		_, state, err := m.service.Store.RequestState(ctx, about.Request)
		if err != nil {
			return err
		}
		return m.addRequest(ctx, about, state == flow.RequestOpen)
	case entry.Type == "request_answered", entry.Type == "request_closed":
		return m.addRequest(ctx, about, false)
	case m.settings.Failures != "" && isRecent:
		return m.addFailure(ctx, entry)
	default:
		return nil
	}
}

// addFailure queues a message for the channel of failures, if the entry is about a failure or a recovery.
func (m *mailing) addFailure(ctx context.Context, entry auditlog.Entry) error {
	status := flow.RunStatus(entry.Result)
	switch {
	case entry.Type == "run_finished" && (status == flow.Failed || status == flow.Succeeded):
		return m.addEnd(ctx, entry, status == flow.Failed)
	case entry.Type == "run_finished" && status == flow.Rejected:
		// A person who rejects a run knows of it. Nobody may be watching when a policy does.
		isDenied, err := m.wasDenied(ctx, entry.Run)
		if err != nil || !isDenied {
			return err
		}
		return m.addEnd(ctx, entry, true)
	case entry.Type == "trigger_refused", entry.Type == "branch_broken":
		if entry.Workflow != "" {
			m.Alarms[store.Alarm{Workflow: entry.Workflow, Branch: entry.Subject}] = true
		}
		return m.add(m.settings.Failures, fmt.Sprint("trouble_", entry.ID), topic{Trouble: &entry})
	default:
		return nil
	}
}

// addRequest has a request's message rewritten, or posted if it may have a new one.
func (m *mailing) addRequest(ctx context.Context, about topic, mayBeNew bool) error {
	if m.Posts[about.Request] != "" {
		return nil
	}
	post, err := m.service.Store.Post(ctx, about.Request)
	if err != nil {
		return err
	}
	if post.Channel == "" && mayBeNew {
		// A run whose files cannot be read goes to the default channel, and holds up no other.
		var named string
		if _, definition, err := m.service.Projects.Pinned(ctx, about.Run); err == nil && definition.Workflow.Nodes[about.Node] != nil {
			named = definition.Workflow.Nodes[about.Node].Channel
		}
		post.Channel = m.settings.ChannelFor(named)
	}
	if post.Channel == "" {
		return nil
	}
	m.Posts[about.Request] = post.Channel
	return m.add(post.Channel, about.Request, about)
}

// adoptRequests gives a message to the newest open requests that have none, as when a channel has just been added.
func (m *mailing) adoptRequests(ctx context.Context) error {
	open, err := m.service.Store.OpenRequests(ctx, store.RequestFilter{Projects: []string{m.Project}})
	if err != nil {
		return err
	}
	for _, request := range open[max(0, len(open)-requestsAdopted):] {
		post, err := m.service.Store.Post(ctx, request.ID)
		if err != nil {
			return err
		}
		if post.Place != "" {
			continue
		}
		if err := m.addRequest(ctx, topic{Run: request.Run, Request: request.ID, Node: request.Node}, true); err != nil {
			return err
		}
	}
	return nil
}

func (m *mailing) wasDenied(ctx context.Context, run string) (isDenied bool, err error) {
	watcher, err := m.service.Runs.Watch(ctx, run, "policy_decided")
	if err != nil {
		return false, err
	}
	err = watcher.Read(ctx, func(event flow.Event) error {
		decided, _ := event.Data.(flow.PolicyDecided)
		isDenied = isDenied || decided.Effect == policies.Deny
		return nil
	})
	return isDenied, err
}

// addEnd tells of every failure, and of the first success after one.
func (m *mailing) addEnd(ctx context.Context, entry auditlog.Entry, hasFailed bool) error {
	origin, err := m.service.Store.Origin(ctx, entry.Run)
	if err != nil || origin.Parent != nil || origin.Draft {
		return err
	}
	alarm := store.Alarm{Workflow: origin.Workflow, Branch: origin.Branch}
	wasRaised, isKnown := m.Alarms[alarm]
	if !isKnown {
		wasRaised, err = m.service.Store.IsRaised(ctx, m.Project, alarm)
	}
	if err != nil || !hasFailed && !wasRaised {
		return err
	}
	m.Alarms[alarm] = hasFailed
	return m.add(m.settings.Failures, eventName(entry.Run, entry.Seq), topic{Run: entry.Run, Seq: entry.Seq})
}

func eventName(run string, seq int) string { return fmt.Sprintf("evt_%s_%d", run, seq) }
