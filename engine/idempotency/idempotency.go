// Package idempotency carries a request out once, however often its sender sends it with the same key.
// The first try claims the key in the database, and stores its answer there. A later try waits for that answer.
package idempotency

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"time"

	"sluice/engine/background"
	"sluice/engine/clock"
	"sluice/engine/errs"
	"sluice/engine/secrets"
	"sluice/engine/store"
	"sluice/engine/usertext"
)

// Service remembers the answers to requests that have a key.
type Service struct {
	Store *store.Store
	Now   clock.Clock
	Tasks *background.Group
}

const (
	// An answer is kept for this long.
	answersKeptFor = 24 * time.Hour
	// A server that works on a request says so this often. After requestLostAfter of silence, it is taken for dead.
	requestBeat      = time.Second
	requestLostAfter = 10 * time.Second
)

// Request is a request that its sender may send again.
type Request struct {
	// Credential is the caller's token or session, so that nobody gets another's answer.
	Credential string
	Key        string
	// Content is all that the request asks for.
	Content []byte
}

// derive makes a value that only someone with both the credential and the key can make again.
func (r Request) derive(purpose string, data []byte) []byte {
	mac := hmac.New(sha256.New, []byte(r.Credential))
	mac.Write([]byte(purpose + "\x00" + r.Key + "\x00"))
	mac.Write(data)
	return mac.Sum(nil)
}

// Do carries a request out, unless it has succeeded before. Then it returns the earlier answer.
// The answer is stored sealed, since it can hold a new token. A request that fails may be sent again.
func (svc *Service) Do(ctx context.Context, request Request, do func() (answer []byte, err error)) ([]byte, error) {
	if err := usertext.Check("the key", request.Key, usertext.MaxKeyBytes); err != nil {
		return nil, err
	}
	seal, err := secrets.NewKey(request.derive("seal", nil))
	if err != nil {
		return nil, err
	}
	own := store.KeyedRequest{ID: hex.EncodeToString(request.derive("id", nil))}
	own.Digest = hex.EncodeToString(request.derive("content", request.Content))
	sealed, err := svc.claimRequest(ctx, own)
	if err != nil {
		return nil, err
	}
	if sealed != "" {
		answer, err := seal.Open("", own.ID, sealed)
		return []byte(answer), err
	}

	heartbeat := svc.Tasks.Child()
	defer heartbeat.Stop(nil)
	beat := func(ctx context.Context) error {
		_ = svc.Store.UpdateRequest(ctx, own.ID, "", svc.Now.Stamp()) // The next beat tries again.
		return nil
	}
	heartbeat.Start(background.Loop{Name: "holding a request's key", Delay: requestBeat, Round: background.Every(requestBeat, beat)})
	answer, err := do()
	// If either of these writes fails, a retry is told that the result is unknown. It is never carried out twice.
	if err != nil {
		_ = svc.Store.ReleaseRequest(ctx, own.ID)
		return nil, err
	}
	_ = svc.Store.UpdateRequest(ctx, own.ID, seal.Seal("", own.ID, string(answer)), svc.Now.Stamp())
	return answer, nil
}

// claimRequest returns "" if the caller is to carry the request out. Otherwise it waits for the sealed answer of whoever does.
func (svc *Service) claimRequest(ctx context.Context, own store.KeyedRequest) (sealed string, err error) {
	for {
		own.AliveAt = svc.Now.Stamp().UnixMilli()
		if err := svc.Store.ClaimRequest(ctx, own, svc.Now.Stamp().Add(-answersKeptFor)); !errors.Is(err, store.ErrTaken) {
			return "", err
		}
		earlier, err := svc.Store.KeyedRequest(ctx, own.ID)
		switch {
		case err != nil:
			return "", err
		case earlier.ID == "":
			continue // It has just failed, which freed its key.
		case earlier.Digest != own.Digest:
			return "", errs.Refusef("the key belongs to another request; choose another key")
		case earlier.Answer != "":
			return earlier.Answer, nil
		case svc.Now.Stamp().Sub(time.UnixMilli(earlier.AliveAt)) > requestLostAfter:
			const message = "the server stopped during this request, which may or may not have taken effect; look before you ask again"
			return "", errs.Refusef(message)
		}
		if err := background.Sleep(ctx, 100*time.Millisecond, nil); err != nil {
			return "", err
		}
	}
}
