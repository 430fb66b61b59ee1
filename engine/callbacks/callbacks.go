// Package callbacks makes the addresses at which a wait is called back, and finds the wait that an address is for.
//
// An address ends in a token, which is a keyed hash of the run, the node and the visit. The key stays in the state directory,
// and the database has only a digest of the token. So a machine gives the same address again after a restart,
// and any server can check an address without being able to make it.
package callbacks

import (
	"context"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"sluice/engine/errs"
	"sluice/engine/flow"
	"sluice/engine/home"
	"sluice/engine/machines"
	"sluice/engine/secrets"
	"sluice/engine/store"
	"sluice/lazy"
)

// Path is where a server takes callbacks. The token follows it.
const Path = "/api/v1/callbacks/"

const tokenPrefix = "sluice_cb_"

// Service makes and looks up addresses.
type Service struct {
	Store    *store.Store
	Home     home.Dir
	Machines *machines.Service
}

// Issue makes an address work, and returns it with its token. A server that is down now may be back when the callback comes.
func (svc *Service) Issue(ctx context.Context, root string, id flow.CallbackID) (address, token string, err error) {
	server, _, err := svc.Machines.ServerURL(ctx)
	if err != nil {
		return "", "", err
	}
	if server == "" {
		return "", "", errors.New("no server is known that could take the callback")
	}
	token, err = svc.tokenOf(id)
	if err != nil {
		return "", "", err
	}
	row := store.Callback{Digest: digestOf(token), RootID: root, RunID: id.Run, Node: id.Node, Serial: id.Serial}
	if err := svc.Store.AddCallback(ctx, row); err != nil {
		return "", "", fmt.Errorf("storing the callback's address: %w", err)
	}
	return server + Path + token, token, nil
}

// Find returns the wait that a token is for.
func (svc *Service) Find(ctx context.Context, token string) (store.Callback, error) {
	row, err := svc.Store.Callback(ctx, digestOf(token))
	if err == nil && row.Digest == "" {
		return row, errs.NotFound("there is no such callback")
	}
	return row, err
}

var anyToken = lazy.Regexp(tokenPrefix + `\w+`)

// HideTokens masks whatever looks like a token in a text, such as the path of a request.
func HideTokens(text string) string { return anyToken().ReplaceAllString(text, secrets.Mask) }

func (svc *Service) tokenOf(id flow.CallbackID) (string, error) {
	key, err := svc.key()
	if err != nil {
		return "", fmt.Errorf("reading the key for callbacks: %w", err)
	}
	mac := hmac.New(sha256.New, key)
	fmt.Fprintf(mac, "%s/%s/%s", id.Run, id.Node, id.Serial)
	return fmt.Sprintf("%s%.20x", tokenPrefix, mac.Sum(nil)), nil
}

// key returns this machine's key, which it makes at the first use.
func (svc *Service) key() ([]byte, error) {
	file := svc.Home.CallbacksKey()
	key, err := os.ReadFile(file)
	if !errors.Is(err, fs.ErrNotExist) {
		return key, err
	}
	if err := home.WriteOnce(file, []byte(rand.Text())); err != nil {
		return nil, err
	}
	return os.ReadFile(file)
}

func digestOf(token string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(token))) }
