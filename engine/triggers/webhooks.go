package triggers

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/base64"
	"errors"
	"fmt"

	"sluice/engine/auth/access"
	"sluice/engine/errs"
	"sluice/engine/home"
	"sluice/engine/launch"
	"sluice/engine/projects"
	"sluice/engine/projects/projectref"
	"sluice/engine/store"
	"sluice/engine/usertext"
	"sluice/templates"
)

// WebhookActor starts the runs of deliveries.
const WebhookActor = "webhook"

// ErrUnsigned is all that a sender without the secret learns, so that it cannot tell what a server has.
var ErrUnsigned = errors.New("there is no such webhook, or the delivery is not signed with its secret")

// ErrTryLater answers a delivery that cannot be checked just now, as when no server has read its project yet.
var ErrTryLater = errors.New("the project cannot be read just now; try again later")

// WebhookResult answers a delivery. Run is empty if the workflow passed it over, or if it is kept.
type WebhookResult struct {
	Run string `json:"run,omitempty"`
	// IsRepeat says that the run is that of an earlier try.
	IsRepeat bool `json:"repeat,omitempty"`
	// IsKept says that the run cannot start just now, and that a server will start it when it can.
	IsKept bool `json:"kept,omitempty"`
}

func unsigned(err error) error {
	if err == nil || errs.IsRefusal(err) {
		return ErrUnsigned
	}
	return err
}

// ReceiveWebhook starts a workflow with the inputs in a delivery, once however often that is tried.
func (svc *Service) ReceiveWebhook(ctx context.Context, name, workflow string, delivery Delivery) (WebhookResult, error) {
	project, p, err := svc.Projects.AtTipByName(ctx, name)
	if errors.As(err, new(projects.Unreadable)) {
		w, err := svc.Projects.LastValidWorkflow(ctx, project.Path, workflow)
		if errors.Is(err, projects.ErrNeverRead) {
			return WebhookResult{}, ErrTryLater
		}
		if err != nil {
			return WebhookResult{}, err
		}
		receipt, err := svc.receive(ctx, project, nil, w, delivery)
		// The commits that cannot be read may have given the workflow its webhook, or another secret.
		if errors.Is(err, ErrUnsigned) {
			err = ErrTryLater
		}
		return receipt, err
	}
	if err != nil {
		return WebhookResult{}, unsigned(err)
	}
	current, err := p.Effective(ctx, workflow)
	if err != nil {
		return WebhookResult{}, unsigned(err)
	}
	return svc.receive(ctx, project, p, current.Entry.Workflow, delivery)
}

// receive checks a delivery, and starts its run or keeps it for later. p is nil while the project cannot be read.
func (svc *Service) receive(
	ctx context.Context, project projectref.Project, p *projects.Project, w *templates.Workflow, delivery Delivery,
) (WebhookResult, error) {
	if w.On.Webhook == nil {
		return WebhookResult{}, ErrUnsigned
	}
	values, err := svc.Secrets.Values(ctx, project.Path)
	if err != nil {
		return WebhookResult{}, unsigned(err)
	}
	proven, isSigned := delivery.Verify(values[w.On.Webhook.Secret])
	if !isSigned {
		return WebhookResult{}, ErrUnsigned
	}
	firing := store.Firing{Project: project.Path, Workflow: w.Name, Kind: WebhookActor, ID: proven.ID, At: svc.Now().UnixMilli()}
	// No refusal is announced, since the sender is told in the answer.
	e := eventOf(firing)
	earlier, err := svc.runOf(ctx, e)
	if err != nil || earlier != "" {
		return WebhookResult{Run: earlier, IsRepeat: true}, err
	}

	subject, inputs, readErr := readDelivery(w, proven)
	firing.Subject = subject
	e.prepare = func(request launch.Request) (*launch.PreparedRun, error) {
		switch {
		case readErr != nil:
			return nil, readErr
		case inputs == nil:
			return nil, ignored(whyIgnored(w, subject))
		case p == nil:
			return nil, ErrTryLater
		default:
			return prepareDelivery(ctx, p, firing, inputs, request)
		}
	}
	result, err := svc.start(ctx, e)
	if err != nil && inputs != nil {
		keepErr := svc.keepDelivery(ctx, w, firing, inputs, values)
		if keepErr == nil {
			return WebhookResult{IsKept: true}, nil
		}
		result, err = svc.decline(ctx, e, keepErr)
	}
	if err != nil {
		return WebhookResult{}, err
	}
	if err := svc.settle(ctx, firing, result, nil); err != nil {
		return WebhookResult{}, err
	}
	return WebhookResult{Run: result.runID, IsRepeat: result.runID != "" && !result.created.IsNew()}, result.refusal
}

// readDelivery returns a delivery's event and the inputs that it gives. They are nil if it is to start no run.
func readDelivery(w *templates.Workflow, proven Proven) (event string, inputs map[string]any, err error) {
	event, payload, err := proven.Read()
	// A forge pings a new hook whatever events it is for.
	if err == nil && event != "ping" {
		inputs, err = w.On.Webhook.Read(w, event, payload)
	}
	if err != nil {
		err = errs.Invalid(err.Error())
	}
	return usertext.Storable(fmt.Sprintf("%.100s", event)), inputs, err
}

func whyIgnored(w *templates.Workflow, event string) string {
	if event == "ping" {
		return "a ping only tests the webhook"
	}
	return fmt.Sprintf("the webhook's condition does not hold: %.400s", w.On.Webhook.If)
}

// prepareDelivery prepares a run with the inputs of a delivery, if the workflow in force still has a webhook.
func prepareDelivery(
	ctx context.Context, p *projects.Project, firing store.Firing, inputs map[string]any, request launch.Request,
) (*launch.PreparedRun, error) {
	request.Inputs = inputs
	request.Meta = "A delivery of " + cmp.Or(firing.Subject, "its webhook")
	plan, err := launch.Prepare(ctx, p, request)
	if err != nil {
		return nil, err
	}
	if plan.Version.Entry.Workflow.On.Webhook == nil {
		return nil, errs.Refusef("%s no longer has a webhook", firing.Workflow)
	}
	return plan, nil
}

// NewPushHook makes the secret of a remote project's push webhook, in place of any earlier one.
// Every sender that Sluice knows takes its form.
func (svc *Service) NewPushHook(ctx context.Context, by access.Caller, name string) (secret string, err error) {
	project, err := svc.Projects.RemoteByName(ctx, name)
	if err != nil {
		return "", err
	}
	key := make([]byte, 24)
	_, _ = rand.Read(key) // It never fails.
	secret = "whsec_" + base64.StdEncoding.EncodeToString(key)
	return secret, svc.Secrets.SetUnchecked(ctx, by, project.Path, projects.PushHookSecret, secret)
}

// ReceivePush has a remote project fetched, and its pull requests looked at, at once.
// Nothing in the payload is believed: the remote is asked.
func (svc *Service) ReceivePush(ctx context.Context, name string, delivery Delivery) error {
	project, err := svc.Projects.ByName(ctx, name)
	if err != nil || !home.IsRemote(project.Path) {
		return unsigned(err)
	}
	values, err := svc.Secrets.Values(ctx, project.Path)
	if _, isSigned := delivery.Verify(values[projects.PushHookSecret]); err != nil || !isSigned {
		return unsigned(err)
	}
	// A project that has no follower yet is about to be fetched.
	if found, isFollowed := svc.followers.Load(project.Path); isFollowed {
		found.(*follower).wakeFetch.Send()
		found.(*follower).wakePulls.Send()
	}
	return nil
}
