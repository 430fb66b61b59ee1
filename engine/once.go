package engine

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"time"

	"sluice/engine/secrets"
	"sluice/engine/store"
)

const (
	// An answer is kept for this long.
	answersKeptFor = 24 * time.Hour
	// A server that works on a request says so this often. After requestLostAfter of silence, it is taken for dead.
	requestBeat      = time.Second
	requestLostAfter = 10 * time.Second
)

// KeyedRequest is a request that its sender may send again.
type KeyedRequest struct {
	// Credential is the caller's token or session, so that nobody gets another's answer.
	Credential string
	Key        string
	// Content is all that the request asks for.
	Content []byte
}

// derive makes a value that only someone with both the credential and the key can make again.
func (r KeyedRequest) derive(purpose string, data []byte) []byte {
	mac := hmac.New(sha256.New, []byte(r.Credential))
	mac.Write([]byte(purpose + "\x00" + r.Key + "\x00"))
	mac.Write(data)
	return mac.Sum(nil)
}

// Once carries a request out, unless it has succeeded before. Then it returns the earlier answer.
// The answer is stored sealed, since it can hold a new token. A request that fails may be sent again.
func (e *Engine) Once(ctx context.Context, request KeyedRequest, do func() (answer []byte, err error)) ([]byte, error) {
	if err := checkText("the key", request.Key, MaxKeyBytes); err != nil {
		return nil, err
	}
	seal, err := secrets.NewKey(request.derive("seal", nil))
	if err != nil {
		return nil, err
	}
	own := store.KeyedRequest{ID: hex.EncodeToString(request.derive("id", nil))}
	own.Digest = hex.EncodeToString(request.derive("content", request.Content))
	sealed, err := e.claimRequest(ctx, own)
	if err != nil {
		return nil, err
	}
	if sealed != "" {
		answer, err := seal.Open("", own.ID, sealed)
		return []byte(answer), err
	}

	working, stop := context.WithCancel(ctx)
	defer stop()
	go func() {
		for pause(working, requestBeat, nil) == nil {
			_ = e.store.UpdateRequest(working, own.ID, "", e.now()) // The next beat tries again.
		}
	}()
	answer, err := do()
	// If either of these writes fails, a retry is told that the result is unknown. It is never carried out twice.
	if err != nil {
		_ = e.store.ReleaseRequest(ctx, own.ID)
		return nil, err
	}
	_ = e.store.UpdateRequest(ctx, own.ID, seal.Seal("", own.ID, string(answer)), e.now())
	return answer, nil
}

// claimRequest returns "" if the caller is to carry the request out. Otherwise it waits for the sealed answer of whoever does.
func (e *Engine) claimRequest(ctx context.Context, own store.KeyedRequest) (sealed string, err error) {
	for {
		own.AliveAt = e.now().UnixMilli()
		if err := e.store.ClaimRequest(ctx, own, e.now().Add(-answersKeptFor)); !errors.Is(err, store.ErrTaken) {
			return "", err
		}
		earlier, err := e.store.KeyedRequest(ctx, own.ID)
		switch {
		case err != nil:
			return "", err
		case earlier.ID == "":
			continue // It has just failed, which freed its key.
		case earlier.Digest != own.Digest:
			return "", refuse("the key belongs to another request; choose another key")
		case earlier.Answer != "":
			return earlier.Answer, nil
		case e.now().Sub(time.UnixMilli(earlier.AliveAt)) > requestLostAfter:
			return "", refuse("the server stopped during this request, which may or may not have taken effect; look before you ask again")
		}
		if err := pause(ctx, 100*time.Millisecond, nil); err != nil {
			return "", err
		}
	}
}
