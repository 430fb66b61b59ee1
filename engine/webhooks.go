package engine

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/base64"
	"errors"
	"fmt"
	"sync"

	"sluice/engine/auth/access"
	"sluice/engine/flow"
	"sluice/engine/home"
	"sluice/engine/store"
	"sluice/engine/triggers"
	"sluice/templates"
)

const (
	// WebhookActor starts the runs of deliveries.
	WebhookActor = "webhook"
	webhookKeys  = triggerKeys + WebhookActor + "/"
	// pushHookSecret signs a remote's word that it has been pushed to.
	pushHookSecret = "SLUICE_PUSH_HOOK"
)

// ErrUnsigned is all that a sender without the secret learns, so that it cannot tell what a server has.
var ErrUnsigned = errors.New("there is no such webhook, or the delivery is not signed with its secret")

// ErrTryLater answers a delivery that cannot be checked just now, as when no server has read its project yet.
var ErrTryLater = errors.New("the project cannot be read just now; try again later")

// Receipt answers a delivery. Run is empty if the workflow passed it over, or if it is kept.
type Receipt struct {
	Run string `json:"run,omitempty"`
	// IsRepeat says that the run is that of an earlier try.
	IsRepeat bool `json:"repeat,omitempty"`
	// IsKept says that the run cannot start just now, and that a server will start it when it can.
	IsKept bool `json:"kept,omitempty"`
}

func unsigned(err error) error {
	if err == nil || isRefusal(err) {
		return ErrUnsigned
	}
	return err
}

// ReceiveWebhook starts a workflow with the inputs in a delivery, once however often that is tried.
func (e *Engine) ReceiveWebhook(ctx context.Context, name, workflow string, delivery triggers.Delivery) (Receipt, error) {
	project, p, err := e.served(ctx, name)
	if errors.As(err, new(Unreadable)) {
		w, err := e.lastInForce(ctx, project.Path, workflow)
		if err != nil {
			return Receipt{}, err
		}
		receipt, err := e.receive(ctx, project, nil, w, delivery)
		// The commits that cannot be read may have given the workflow its webhook, or another secret.
		if errors.Is(err, ErrUnsigned) {
			err = ErrTryLater
		}
		return receipt, err
	}
	if err != nil {
		return Receipt{}, unsigned(err)
	}
	current, err := p.inForce(ctx, workflow)
	if err != nil {
		return Receipt{}, unsigned(err)
	}
	return e.receive(ctx, project, p, current.Entry.Workflow, delivery)
}

// receive checks a delivery, and starts its run or keeps it for later. p is nil while the project cannot be read.
func (e *Engine) receive(ctx context.Context, project store.Project, p *Project, w *templates.Workflow, delivery triggers.Delivery) (Receipt, error) {
	if w.On.Webhook == nil {
		return Receipt{}, ErrUnsigned
	}
	secrets, err := e.secretValues(ctx, project.Path)
	if err != nil {
		return Receipt{}, unsigned(err)
	}
	proven, isSigned := delivery.Verify(secrets[w.On.Webhook.Secret])
	if !isSigned {
		return Receipt{}, ErrUnsigned
	}
	earlier, err := e.store.RunWithKey(ctx, &flow.Origin{Project: project.Path, Workflow: w.Name, Key: webhookKeys + proven.ID})
	if earlier != "" || err != nil {
		return Receipt{Run: earlier, IsRepeat: true}, err
	}

	event, inputs, err := readDelivery(w, proven)
	firing := store.Firing{Project: project.Path, Workflow: w.Name, Kind: WebhookActor, ID: proven.ID, At: e.host.Now().UnixMilli(), Subject: event}
	var run RunSummary
	var isNew bool
	if err == nil && inputs != nil {
		err = ErrTryLater
		if p != nil {
			run, isNew, err = e.planAndStart(ctx, p, startOf(firing, inputs))
		}
	}
	if err != nil && !isRefusal(err) {
		if err = e.keepDelivery(ctx, w, firing, inputs, secrets); err == nil {
			return Receipt{IsKept: true}, nil
		}
	}
	firing.RunID = run.ID
	if err == nil && inputs == nil {
		firing.Reason = whyIgnored(w, event)
	}
	if unsettled := e.settle(ctx, firing, err); unsettled != nil {
		return Receipt{}, unsettled
	}
	return Receipt{Run: run.ID, IsRepeat: run.ID != "" && !isNew}, err
}

// readDelivery returns a delivery's event and the inputs that it gives. They are nil if it is to start no run.
func readDelivery(w *templates.Workflow, proven triggers.Proven) (event string, inputs map[string]any, err error) {
	event, payload, err := proven.Read()
	// A forge pings a new hook whatever events it is for.
	if err == nil && event != "ping" {
		inputs, err = w.On.Webhook.Read(w, event, payload)
	}
	if err != nil {
		err = Invalid(err.Error())
	}
	return storable(fmt.Sprintf("%.100s", event)), inputs, err
}

func whyIgnored(w *templates.Workflow, event string) string {
	if event == "ping" {
		return "a ping only tests the webhook"
	}
	return fmt.Sprintf("the webhook's condition does not hold: %.400s", w.On.Webhook.If)
}

func startOf(delivery store.Firing, inputs map[string]any) Start {
	return Start{
		Workflow: delivery.Workflow, Inputs: inputs, Key: webhookKeys + delivery.ID, Actor: WebhookActor, isTriggered: true,
		Meta: "A delivery of " + cmp.Or(delivery.Subject, "its webhook"),
	}
}

func (e *Engine) planAndStart(ctx context.Context, p *Project, start Start) (RunSummary, bool, error) {
	plan, err := p.Plan(ctx, start)
	if err != nil {
		return RunSummary{}, false, err
	}
	return e.Start(ctx, plan)
}

// NewPushHook makes the secret of a remote project's push webhook, in place of any earlier one. Every sender that Sluice knows takes its form.
func (e *Engine) NewPushHook(ctx context.Context, by access.Caller, name string) (secret string, err error) {
	project, err := e.remote(ctx, name)
	if err != nil {
		return "", err
	}
	key := make([]byte, 24)
	_, _ = rand.Read(key) // It never fails.
	secret = "whsec_" + base64.StdEncoding.EncodeToString(key)
	return secret, e.seal(ctx, by, project.Path, pushHookSecret, secret)
}

// ReceivePush has a remote project fetched, and its pull requests looked at, at once. Nothing in the payload is believed: the remote is asked.
func (e *Engine) ReceivePush(ctx context.Context, name string, delivery triggers.Delivery) error {
	project, err := e.registered(ctx, name)
	if err != nil || !home.IsRemote(project.Path) {
		return unsigned(err)
	}
	values, err := e.secretValues(ctx, project.Path)
	if _, isSigned := delivery.Verify(values[pushHookSecret]); err != nil || !isSigned {
		return unsigned(err)
	}
	// A project that has no fetcher yet is about to be fetched.
	for _, listeners := range []*sync.Map{&e.fetchers, &e.pullers} {
		if poke, found := listeners.Load(project.Path); found {
			nudge(poke.(chan struct{}))
		}
	}
	return nil
}
