package notify

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"sluice/engine/audit/auditlog"
	"sluice/engine/diffs"
	"sluice/engine/flow"
	"sluice/engine/launch"
	"sluice/engine/notify/transport"
	"sluice/engine/phrase"
	"sluice/engine/runs"
	"sluice/engine/store"
	"sluice/policies"
)

const (
	// More of a patch is read than is shown, so that it is the service's limit that cuts it.
	excerptBytes = 16 << 10
	excerptLines = 40
	// Escaped, this still fits a part of either service.
	longestInlineInChat = 550
)

// notice words a topic, with the project's secrets masked.
func (n *notifier) notice(ctx context.Context, keys *keyring, about topic) (notice transport.Notice, err error) {
	if about.Trouble != nil {
		return n.troubleNotice(keys, about.Trouble), nil
	}
	origin, err := n.service.Store.Origin(ctx, about.Run)
	if err != nil {
		return notice, err
	}
	if about.Request != "" {
		notice, err = n.requestNotice(ctx, origin, about)
	} else {
		notice, err = n.endNotice(ctx, origin, about.Seq)
	}
	notice.Title += " in " + keys.project.Name
	notice.Footer = fmt.Sprintf("Run %s, started by %s", origin.ID, origin.Actor)
	if origin.Draft {
		notice.Footer += " from a draft"
	} else if origin.Branch != "" {
		notice.Footer += " on " + origin.Branch
	}
	for _, text := range []*string{&notice.Title, &notice.Status, &notice.Footer, &notice.Diff} {
		*text = keys.masker.Text(*text)
	}
	for i, part := range notice.Parts {
		notice.Parts[i].Text = keys.masker.Text(part.Text)
	}
	return notice, err
}

func (n *notifier) troubleNotice(keys *keyring, entry *auditlog.Entry) transport.Notice {
	notice := transport.Notice{Tone: transport.Bad, Footer: "On " + keys.masker.Text(entry.Subject), Link: n.site + "/workflows"}
	details := keys.masker.Text(entry.Comment)
	if entry.Workflow == "" {
		notice.Title = keys.project.Name + " has mistakes"
		notice.Status = fmt.Sprintf("Since %.12s, the workflows that they concern keep their last good versions.", entry.Result)
		notice.Parts = []transport.Part{{Label: "Files", Text: details}}
		return notice
	}
	notice.Title = entry.Workflow + " could not start in " + keys.project.Name
	notice.Status = "Its " + entry.Actor + " was refused at " + utc(entry.Time) + "."
	notice.Parts = []transport.Part{{Label: "Reason", Text: details}}
	return notice
}

// endNotice words the event with which a run has failed, or has succeeded after a failure.
func (n *notifier) endNotice(ctx context.Context, origin *flow.Origin, seq int) (transport.Notice, error) {
	events, err := n.service.Store.Events(ctx, origin.ID, store.EventFilter{After: seq - 1, Limit: 1})
	if err != nil {
		return transport.Notice{}, err
	}
	if len(events) == 0 {
		return transport.Notice{}, fmt.Errorf("run %s has no event %d", origin.ID, seq)
	}
	notice := transport.Notice{Link: n.site + "/runs/" + origin.ID}
	if end, _ := events[0].Data.(flow.RunFinished); end.Status == flow.Succeeded {
		notice.Tone = transport.Good
		notice.Title = origin.Workflow + " has recovered"
		notice.Status = "It succeeded, after its last run had failed."
		return notice, nil
	}
	notice.Tone = transport.Bad
	notice.Title = origin.Workflow + " failed"
	notice.Status = "It failed at " + utc(events[0].Time) + "."
	notice.Parts = []transport.Part{{Label: "Reason", Text: events[0].Reason}}
	return notice, nil
}

func utc(t time.Time) string { return t.UTC().Format("2006-01-02 15:04 UTC") }

// requestStory is a request as it last stood, and the event that closed it, if one has.
type requestStory struct {
	*flow.Request
	closed *flow.Event
}

func (svc *Service) requestStory(ctx context.Context, about topic) (story requestStory, err error) {
	state := &flow.State{}
	filter := store.EventFilter{Nodes: []string{about.Node}, Types: []string{"request_opened", "request_answered", "request_closed"}}
	err = runs.Feed{Events: svc.Store.Events}.Each(ctx, about.Run, filter, func(event flow.Event) error {
		state.Apply(&event)
		if request := state.Nodes[about.Node].Request; request != nil && request.ID == about.Request {
			story.Request = request
		} else if closed, ok := event.Data.(flow.RequestClosed); ok && closed.Request == about.Request {
			story.closed = &event
		}
		return nil
	})
	if err == nil && story.Request == nil {
		err = fmt.Errorf("run %s has no request %s", about.Run, about.Request)
	}
	return story, err
}

func (n *notifier) requestNotice(ctx context.Context, origin *flow.Origin, about topic) (transport.Notice, error) {
	r, err := n.service.requestStory(ctx, about)
	if err != nil {
		return transport.Notice{}, err
	}
	root, err := n.service.Store.Origin(ctx, origin.Root())
	if err != nil {
		return transport.Notice{}, err
	}
	request := flow.RequestOf(origin, root, r.Request)
	changes, divergence := n.service.excerpt(ctx, request)
	notice := transport.Notice{Diff: changes}
	headline := r.question()
	if r.closed != nil {
		notice.Tone, headline, notice.Status = r.outcome()
		notice.Link = n.site + "/runs/" + origin.ID
	} else {
		r.ask(&notice, origin)
		notice.Link = n.site + "/inbox/" + r.ID
	}
	notice.Title = fmt.Sprintf("%s: %s of %s", headline, r.Node, flow.StepName(origin.Workflow, origin.Item))
	notice.Parts = []transport.Part{
		{Label: "Reason", Text: r.Reason},
		{Label: "Run", Text: runInWords(request, divergence)},
		{Label: "Action", Text: r.actions()},
		{Label: "Checks", Text: checksInWords(r.Checks)},
		{Label: "Answer", Text: strings.Join(r.Answer.InWords(), "\n")},
		{Label: "Values", Text: strings.Join(phrase.Inputs(r.Outputs, 200), "\n")},
		{Label: "Comment", Text: r.Comment},
	}
	return notice, nil
}

// ask gives the notice of an open request its status and its buttons.
func (r requestStory) ask(notice *transport.Notice, origin *flow.Origin) {
	notice.Tone = transport.Asking
	notice.Status = r.progress()
	// The text of an inline workflow is all that there is to approve, so none of it may be cut off.
	isCut := origin.Draft && origin.Workflow == launch.InlineWorkflow && len(r.actions()) > longestInlineInChat
	if isCut {
		notice.Status += " It is too long to approve here; the link has all of it."
	}
	// To send work back takes a comment, which a button does not have. Only these two kinds of retry need none.
	mayRetry := r.Kind == flow.AskExhausted || r.Kind == flow.AskInterrupted
	for _, choice := range r.Choices {
		if choice == flow.Approve && isCut || choice == flow.Retry && !mayRetry {
			continue
		}
		if choice == flow.Approve {
			notice.Fields = r.Fields
		}
		notice.Buttons = append(notice.Buttons, transport.Button{Choice: choice, Request: r.ID, Digest: r.Digest})
	}
}

func (r requestStory) question() string {
	switch {
	case r.Budget == flow.Unpriced:
		return "Unknown cost"
	case r.Budget != "":
		return "Out of budget"
	case r.Kind == flow.AskExhausted:
		return "Out of rounds"
	case r.Kind == flow.AskInterrupted:
		return "Interrupted"
	case r.Stage == policies.After:
		return "Review needed"
	default:
		return "Approval needed"
	}
}

func (r requestStory) progress() string {
	text := "Waiting for " + r.WaitsFor() + "."
	if count := len(r.Approvals); count > 0 {
		text = fmt.Sprintf("Approved by %s (%d of %d). %s", strings.Join(r.Approvals, ", "), count, max(r.Quorum, count+1), text)
	}
	for _, choice := range r.Choices {
		if r.Kind == flow.AskExhausted || r.Kind == flow.AskInterrupted {
			text += fmt.Sprintf(" With %s, %s.", choice, r.Meaning(choice))
		}
	}
	if !r.ExpiresAt.IsZero() {
		text += " It expires at " + utc(r.ExpiresAt) + "."
	}
	return text
}

func (r requestStory) outcome() (tone transport.Tone, headline, status string) {
	when := " at " + utc(r.closed.Time)
	switch r.closed.Data.(flow.RequestClosed).State {
	case flow.RequestApproved:
		return transport.Good, "Approved", "Approved by " + strings.Join(r.Approvals, " and ") + when + "."
	case flow.RequestRejected:
		return transport.Bad, "Rejected", "Rejected by " + r.closed.Actor + when + "."
	case flow.RequestRetried:
		return transport.Neutral, "Sent back", "Sent back by " + r.closed.Actor + when + "."
	case flow.RequestExpired:
		return transport.Neutral, "Expired", "Expired" + when + ", undecided."
	case flow.RequestVoid:
		return transport.Neutral, "Void", "Void" + when + phrase.Because(r.closed.Reason) + "."
	case flow.RequestWithdrawn, flow.RequestOpen:
	}
	return transport.Neutral, "Withdrawn", "Withdrawn" + when + phrase.Because(r.closed.Reason) + "."
}

// actions words the request's own action, and those that an approval lets start.
func (r requestStory) actions() string {
	var lines []string
	if r.Action != "" {
		lines = append(lines, r.Action)
	}
	for _, next := range r.Next {
		if next.Digest == "" {
			lines = append(lines, "# then "+next.Node+", whose action is not known yet")
		} else {
			lines = append(lines, "# then "+next.Node, next.Action)
		}
	}
	for _, artifact := range r.Artifacts {
		lines = append(lines, fmt.Sprintf("# artifact %q, sha256 %s", artifact.Path, artifact.SHA256))
	}
	return strings.Join(lines, "\n")
}

// checksInWords puts the bad news first, where it is never cut off.
func checksInWords(checks policies.Checks) string {
	var lines []string
	add := func(label string, names []string) {
		if len(names) > 0 {
			lines = append(lines, label+": "+strings.Join(names, ", "))
		}
	}
	add("failed", checks.Failed)
	add("stale", checks.Stale)
	add("skipped", checks.Skipped)
	add("passed", checks.Passed)
	return strings.Join(lines, "\n")
}

// runInWords says what a request's run was started on, and with what. Each input is cut short by itself, so that none hides the others.
func runInWords(request flow.OpenRequest, divergence *diffs.Divergence) string {
	var lines []string
	if code := diffs.CodeInWords(request.Branch, request.Commit, divergence); code != "" {
		lines = append(lines, code)
	}
	lines = append(lines, phrase.Inputs(request.Inputs, 80)...)
	if request.Note != "" {
		lines = append(lines, "note: "+request.Note)
	}
	return strings.Join(lines, "\n")
}

// excerpt returns the files that a request is about, and the start of their patch. What the run changed comes first.
func (svc *Service) excerpt(ctx context.Context, request flow.OpenRequest) (string, *diffs.Divergence) {
	diff, err := svc.Diffs.OfRequest(ctx, request, excerptBytes)
	if err != nil {
		return "The diff cannot be shown here.", nil
	}
	all, stat := diff.TreeDiff, diff.Stat
	if code := diff.Divergence; code != nil && code.Diff.Stat != "" {
		stat += "Not on the tracked branch:\n" + code.Diff.Stat
		all.Patch += code.Diff.Patch
		all.Truncated = all.Truncated || code.Diff.Truncated
	}
	isIndexLine := func(line string) bool { return strings.HasPrefix(line, "index ") }
	lines := slices.DeleteFunc(slices.Collect(strings.Lines(all.Patch)), isIndexLine)
	if len(lines) > excerptLines || all.Truncated {
		lines = append(lines[:min(len(lines), excerptLines)], "… the link has the rest")
	}
	return strings.TrimSpace(strings.ReplaceAll(stat, "\n ", "\n") + "\n" + strings.Join(lines, "")), diff.Divergence
}
