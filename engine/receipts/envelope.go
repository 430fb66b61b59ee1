package receipts

import (
	"bytes"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/secure-systems-lab/go-securesystemslib/dsse"
)

// Largest bounds an envelope, a file of them, and a commit that is read for one.
const Largest = 16 << 20

// Envelope is a DSSE envelope, as JSON.
type Envelope = json.RawMessage

// Receipt is what an envelope says, and which key it names. Only a receipt that comes from Trust.Open is known to be true.
type Receipt struct {
	Key       string    `json:"key"`
	Statement Statement `json:"statement"`
}

// Seal signs a statement. The envelope is one line.
func (k *Key) Seal(ctx context.Context, subjects []Subject, evidence Evidence) (Envelope, error) {
	payload, err := json.Marshal(Statement{Type: StatementType, Subject: subjects, PredicateType: PredicateType, Predicate: evidence})
	if err != nil {
		return nil, fmt.Errorf("encoding the statement: %w", err)
	}
	if len(payload) > Largest/2 {
		return nil, fmt.Errorf("its statement is larger than the limit of %d MB", Largest/2>>20)
	}
	signer, err := dsse.NewEnvelopeSigner(k)
	if err != nil {
		return nil, fmt.Errorf("preparing to sign the statement: %w", err)
	}
	envelope, err := signer.SignPayload(ctx, payloadType, payload)
	if err != nil {
		return nil, fmt.Errorf("signing the statement: %w", err)
	}
	data, err := json.Marshal(envelope)
	if err != nil {
		return nil, fmt.Errorf("encoding the envelope: %w", err)
	}
	return data, nil
}

var errUnreadable = errors.New("is not a receipt that this version of Sluice can read")

// decode parses an envelope and its statement. It does not check the signature.
func decode(data Envelope) (*dsse.Envelope, *Receipt, error) {
	var envelope dsse.Envelope
	if err := json.Unmarshal(data, &envelope); err != nil {
		return nil, nil, errUnreadable
	}
	if envelope.PayloadType != payloadType || len(envelope.Signatures) != 1 {
		return nil, nil, errUnreadable
	}
	payload, err := envelope.DecodeB64Payload()
	if err != nil {
		return nil, nil, errUnreadable
	}
	var statement Statement
	if err := json.Unmarshal(payload, &statement); err != nil {
		return nil, nil, errUnreadable
	}
	if statement.Type != StatementType || statement.PredicateType != PredicateType {
		return nil, nil, errUnreadable
	}
	return &envelope, &Receipt{Key: envelope.Signatures[0].KeyID, Statement: statement}, nil
}

// Read returns what an envelope claims, without checking its signature.
func Read(data Envelope) (*Receipt, error) {
	_, receipt, err := decode(data)
	return receipt, err
}

// isAsSealed reports whether an envelope is spelt as Seal spells it. Any other spelling would be room for unsigned bytes.
func isAsSealed(data Envelope) bool {
	envelope, _, err := decode(data)
	if err != nil {
		return false
	}
	for _, text := range []*string{&envelope.Payload, &envelope.Signatures[0].Sig} {
		raw, _ := base64.StdEncoding.DecodeString(*text) // What cannot be decoded does not come out the same.
		*text = base64.StdEncoding.EncodeToString(raw)
	}
	again, err := json.Marshal(envelope)
	return err == nil && bytes.Equal(again, data)
}

// Trust is the keys that a verifier believes.
type Trust []PublicKey

// Open returns an envelope's receipt if a trusted key signed it. If not, the finding says why.
func (t Trust) Open(ctx context.Context, data Envelope) (*Receipt, Finding) {
	envelope, receipt, err := decode(data)
	if err != nil {
		return nil, Finding{Status: Forged, Reason: "what it has for a receipt " + err.Error()}
	}
	i := slices.IndexFunc(t, func(key PublicKey) bool { return key.ID() == receipt.Key })
	if i < 0 {
		reason := fmt.Sprintf("its receipt names the key %.60s, which is not trusted here", receipt.Key)
		return nil, Finding{Status: Untrusted, Reason: reason}
	}
	if !t[i].hasSigned(ctx, envelope) {
		return nil, Finding{Status: Forged, Reason: "the signature of its receipt does not hold: the receipt was altered or forged"}
	}
	return receipt, Finding{}
}

func (k PublicKey) hasSigned(ctx context.Context, envelope *dsse.Envelope) bool {
	verifier, err := dsse.NewEnvelopeVerifier(k)
	if err != nil {
		return false
	}
	_, err = verifier.Verify(ctx, envelope)
	return err == nil
}

// ReadBundle reads a file of envelopes, one after another.
func ReadBundle(file string) (envelopes []Envelope, err error) {
	text, err := readText(file, Largest)
	if err != nil {
		return nil, err
	}
	values := json.NewDecoder(bytes.NewReader(text))
	for {
		var envelope Envelope
		err := values.Decode(&envelope)
		if errors.Is(err, io.EOF) && envelopes != nil {
			return envelopes, nil
		}
		if err != nil || !bytes.HasPrefix(envelope, []byte("{")) {
			return nil, fmt.Errorf("%s does not hold receipts; sluice receipts RUN --bundle prints them", file)
		}
		envelopes = append(envelopes, envelope)
	}
}
