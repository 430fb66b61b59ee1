package receipts

import (
	"crypto/ed25519"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/secure-systems-lab/go-securesystemslib/dsse"
)

// signedRecord is a value that the installation keeps in its database, where anyone else could write one too.
type signedRecord struct {
	Key       string          `json:"key"`
	Body      json.RawMessage `json:"body"`
	Signature []byte          `json:"signature"`
}

// signedBytes includes the kind, so that a record cannot pass for one of another kind or for a receipt.
func signedBytes(kind string, body []byte) []byte { return dsse.PAE("urn:sluice:"+kind, body) }

// ErrUnknownKey says that a record names a key that is not trusted.
var ErrUnknownKey = errors.New("it is signed with a key that this machine does not trust")

// SignRecord returns a value with its signature, as text.
func (k *Key) SignRecord(kind string, value any) (string, error) {
	body, err := json.Marshal(value)
	if err != nil {
		return "", fmt.Errorf("encoding the record: %w", err)
	}
	signature := ed25519.Sign(k.private, signedBytes(kind, body))
	text, err := json.Marshal(signedRecord{Key: k.ID(), Body: body, Signature: signature})
	if err != nil {
		return "", fmt.Errorf("encoding the signed record: %w", err)
	}
	return string(text), nil
}

// OpenRecord reads what SignRecord returned into value, if a trusted key signed it.
func (t Trust) OpenRecord(kind, text string, value any) error {
	var record signedRecord
	if json.Unmarshal([]byte(text), &record) != nil {
		return errors.New("it cannot be read")
	}
	for _, key := range t {
		if key.ID() != record.Key {
			continue
		}
		if !ed25519.Verify(key.key, signedBytes(kind, record.Body), record.Signature) {
			return errors.New("its signature does not hold")
		}
		if err := json.Unmarshal(record.Body, value); err != nil {
			return fmt.Errorf("its body cannot be read: %w", err)
		}
		return nil
	}
	return fmt.Errorf("%w, %.60q", ErrUnknownKey, record.Key)
}
