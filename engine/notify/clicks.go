package notify

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"sluice/engine/errs"
	"sluice/engine/flow"
	"sluice/engine/notify/transport"
	"sluice/engine/phrase"
	"sluice/engine/projects/projectref"
	"sluice/templates"
)

const (
	// Both services give up on an answer after three seconds.
	acknowledgeWithin = 1500 * time.Millisecond
	clickTaskName     = "taking a click"
	clicksKept        = 24 * time.Hour
)

// SignedCall is a call that claims to come from a chat service.
type SignedCall struct {
	Service templates.Service
	Header  http.Header
	Body    []byte
}

// Clicked is what became of a click.
type Clicked struct {
	User, Person, Request string
	// Verdict is what the user is told. Err is a fault that they are not told of, or that kept them from being told.
	Verdict string
	Err     error
	// Unfilled is set if the click would approve, and came without the values of these fields.
	Unfilled templates.Fields
}

// unfilledError refuses an approval that has none of its values.
type unfilledError struct{ fields templates.Fields }

func (e unfilledError) Error() string {
	return "it takes values for " + phrase.List(e.fields.Names()) + "; fill them in, or approve it in Sluice"
}

// Click decides a request for the person who pressed a button, and returns the body that the service expects in answer.
// A slow decision goes on after that, until done is called. The error is one of package transport if no project's app signed the call.
func (svc *Service) Click(ctx context.Context, call SignedCall, done func(Clicked)) ([]byte, error) {
	deadline := time.After(acknowledgeWithin)
	signers, click, err := svc.signers(ctx, call)
	if errors.Is(err, transport.ErrOld) && click.Request != "" {
		svc.Tasks.Go(clickTaskName, func(ctx context.Context) error {
			done(svc.turnAwayOld(ctx, signers[0], call.Service, click))
			return nil
		})
	}
	if err != nil {
		return nil, err
	}
	chat, _, _ := signers[0].app(call.Service)
	if click.Request == "" {
		answer, _ := chat.Acknowledge(click, "Sluice takes only the buttons of its own messages.")
		return answer, nil
	}
	// The verdict goes into the answer if it comes in time, and if the service's answer has room for it. Otherwise it is sent after.
	verdict := make(chan Clicked, 1)
	isInAnswer := make(chan bool, 1)
	svc.Tasks.Go(clickTaskName, func(ctx context.Context) error {
		keys, clicked := svc.takeClick(ctx, signers, call, click)
		verdict <- clicked
		if !<-isInAnswer {
			tellErr := keys.tell(ctx, call.Service, click, clicked.Verdict)
			clicked.Err = errors.Join(clicked.Err, tellErr)
		}
		done(clicked)
		return nil
	})
	var known Clicked
	select {
	case known = <-verdict:
	case <-deadline:
	}
	answer, hasVerdict := answerTo(chat, click, known)
	isInAnswer <- hasVerdict
	return answer, nil
}

// answerTo returns the body that a service expects, and whether that is all that the user needs to be told.
func answerTo(chat transport.Chat, click transport.Click, clicked Clicked) (body []byte, told bool) {
	if dialog, hasDialogs := chat.(transport.Dialog); hasDialogs && clicked.Unfilled != nil {
		if form := dialog.Form(click, clicked.Unfilled); form != nil {
			return form, true
		}
	}
	return chat.Acknowledge(click, clicked.Verdict)
}

// takeClick decides a click's request, and words the verdict. It also returns the keys with which the user can be told.
func (svc *Service) takeClick(ctx context.Context, signers []*keyring, call SignedCall, click transport.Click) (*keyring, Clicked) {
	clicked := Clicked{User: click.User, Request: click.Request}
	keys, err := svc.signerOf(ctx, signers, click.Request)
	if err == nil {
		clicked.Person, clicked.Verdict, err = svc.decideClick(ctx, keys.project, call)
	}
	unfilled, isUnfilled := errors.AsType[unfilledError](err)
	clicked.Unfilled = unfilled.fields
	if isUnfilled || errs.IsRefusal(err) {
		clicked.Verdict = "Nothing was decided: " + keys.word(err) + "."
	} else if err != nil {
		clicked.Verdict = "Sluice could not take the decision; the server's log has the cause."
		clicked.Err = err
	}
	return keys, clicked
}

// signers returns the projects whose app signed a call. An app has one address for its clicks, and may serve several.
func (svc *Service) signers(ctx context.Context, call SignedCall) (signers []*keyring, click transport.Click, err error) {
	registry, err := svc.Projects.Registry(ctx)
	if err != nil {
		return nil, click, err
	}
	refusal := transport.ErrSignature
	for _, project := range registry {
		// Anyone can call, so this starts no git process for a project that has been read.
		settings := svc.knownNotify(project.Path)
		if settings == nil {
			settings = svc.readNotify(ctx, project)
		}
		if settings.Notify == nil {
			continue
		}
		keys, err := svc.keyring(ctx, settings)
		if err != nil {
			return nil, click, err
		}
		if chat, _, _ := keys.app(call.Service); chat != nil {
			if read, err := chat.Read(call.Header, call.Body); !errors.Is(err, transport.ErrSignature) {
				signers = append(signers, keys)
				click = read
				refusal = err
			}
		}
	}
	return signers, click, refusal
}

// isFirstClick remembers a click for longer than its signature is good.
func (svc *Service) isFirstClick(ctx context.Context, click transport.Click) (bool, error) {
	return svc.Store.IsFirstClick(ctx, click.ID, time.Now(), time.Now().Add(-clicksKept))
}

// turnAwayOld tells a user why their click was refused, if the service has a way beside the answer.
// The cause is most often this machine's clock.
func (svc *Service) turnAwayOld(ctx context.Context, keys *keyring, service templates.Service, click transport.Click) Clicked {
	clicked := Clicked{User: click.User, Request: click.Request, Verdict: "Nothing was decided: " + transport.ErrOld.Error() + "."}
	chat, _, _ := keys.app(service)
	_, onlyByAnswer := chat.Acknowledge(click, clicked.Verdict)
	isFirst, err := svc.isFirstClick(ctx, click)
	clicked.Err = err
	if isFirst && !onlyByAnswer {
		clicked.Err = keys.tell(ctx, service, click, clicked.Verdict)
	}
	return clicked
}

func (k *keyring) tell(ctx context.Context, service templates.Service, click transport.Click, verdict string) error {
	chat, _, _ := k.app(service)
	if err := heedingRate(ctx, func() error { return chat.Tell(ctx, click, verdict) }); err != nil {
		return fmt.Errorf("telling the user: %s", k.word(err))
	}
	return nil
}

// signerOf returns the signer whose request it is. With an error it returns one that can say so.
func (svc *Service) signerOf(ctx context.Context, signers []*keyring, request string) (*keyring, error) {
	var paths []string
	for _, keys := range signers {
		paths = append(paths, keys.project.Path)
	}
	head, found, err := svc.Runs.Locate(ctx, request, paths)
	if errs.IsRefusal(err) || err == nil && found != request {
		return signers[0], errs.Refusef("no project that uses this app has that request")
	}
	if err != nil {
		return signers[0], err
	}
	return signers[slices.Index(paths, head.Project)], nil
}

// decideClick goes by the project's settings as they are now: whoever has just been taken off the list decides nothing.
func (svc *Service) decideClick(ctx context.Context, project projectref.Project, call SignedCall) (person, verdict string, err error) {
	click, person, err := svc.authenticateClick(ctx, project, call)
	if err != nil {
		return "", "", err
	}
	request, err := svc.Runs.FindRequest(ctx, click.Request)
	if err != nil {
		return person, "", err
	}
	if request.Digest != click.Digest {
		return person, "", errs.Refusal("the message does not show what is asked now; open the request in Sluice")
	}
	decision := flow.Decision{Choice: click.Choice, Actor: person}
	if click.Choice == flow.Approve {
		decision.Outputs = click.Outputs
	}
	// Someone who may not approve is told so, and gets no form.
	if click.Choice == flow.Approve && request.Fields != nil && len(click.Outputs) == 0 {
		if why := request.Excludes(decision); why != "" {
			return person, "", errs.Refusal(why)
		}
		return person, "", unfilledError{request.Fields}
	}
	state, err := svc.Control.Decide(ctx, request, decision)
	switch {
	case err != nil:
		return person, "", err
	case state == flow.RequestOpen:
		return person, "Your approval counts, as " + person + ". The request takes more.", nil
	case state == flow.RequestVoid || state == flow.RequestWithdrawn || state == flow.RequestExpired:
		return person, "", svc.Runs.ClosedRequestError(ctx, request.Run, request.ID, state)
	default:
		return person, "It is " + click.Choice.InWords() + ", by you as " + person + ".", nil
	}
}

// authenticateClick checks a call's signature again, refuses a replay, and returns the person behind the click.
func (svc *Service) authenticateClick(ctx context.Context, project projectref.Project, call SignedCall) (transport.Click, string, error) {
	const unsigned = errs.Refusal("the project no longer takes this signature")
	keys, err := svc.keyring(ctx, svc.readNotify(ctx, project))
	if err != nil {
		return transport.Click{}, "", err
	}
	if keys.problem != nil {
		return transport.Click{}, "", errs.Refusal("the project file on the tracked branch cannot be used; sluice notify status says why")
	}
	chat, people, _ := keys.app(call.Service)
	if chat == nil {
		return transport.Click{}, "", unsigned
	}
	click, err := chat.Read(call.Header, call.Body)
	if err != nil {
		return click, "", unsigned
	}
	isFirst, err := svc.isFirstClick(ctx, click)
	switch {
	case err != nil:
		return click, "", err
	case !isFirst:
		return click, "", errs.Refusal("this click has been received before")
	case people[click.User] == "":
		const refusal = "you are not known to Sluice; an admin can add %s under notify.%s.people in the project file"
		return click, "", errs.Refusef(refusal, click.User, call.Service)
	default:
		return click, people[click.User], nil
	}
}
