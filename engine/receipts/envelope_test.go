package receipts

import (
	"bytes"
	"crypto/ed25519"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/secure-systems-lab/go-securesystemslib/dsse"
)

// The keys are fixed, so that the fuzzer's processes agree on what is signed.
var (
	ourKey   = keyFrom(1)
	otherKey = keyFrom(2)
	trust    = Trust{ourKey.PublicKey}
)

func keyFrom(seed byte) *Key {
	private := ed25519.NewKeyFromSeed(bytes.Repeat([]byte{seed}, ed25519.SeedSize))
	return &Key{PublicKey: PublicKey{key: private.Public().(ed25519.PublicKey)}, private: private}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func writeFile(t *testing.T, name, content string) string {
	t.Helper()
	file := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(file, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return file
}

func sealed(t testing.TB, key *Key) Envelope {
	return must(key.Seal(t.Context(), []Subject{TreeSubject("abc")}, Evidence{Kind: Merge, Run: Run{ID: "run1"}}))
}

func edited(data Envelope, edit func(*dsse.Envelope)) Envelope {
	envelope, _, err := decode(data)
	edit(must(envelope, err))
	return must(json.Marshal(envelope))
}

func withPayloadText(data Envelope, from, to string) Envelope {
	return edited(data, func(e *dsse.Envelope) {
		payload := strings.Replace(string(must(e.DecodeB64Payload())), from, to, 1)
		e.Payload = base64.StdEncoding.EncodeToString([]byte(payload))
	})
}

type envelopeCase struct {
	name     string
	envelope Envelope
	// fault is "" for an envelope that opens.
	fault Status
}

func envelopeCases(t testing.TB) []envelopeCase {
	good := sealed(t, ourKey)
	foreign := sealed(t, otherKey)
	return []envelopeCase{
		{"as sealed", good, ""},
		{"another key", foreign, Untrusted},
		{"another key under our id", edited(foreign, func(e *dsse.Envelope) { e.Signatures[0].KeyID = ourKey.ID() }), Forged},
		{"no key id", edited(good, func(e *dsse.Envelope) { e.Signatures[0].KeyID = "" }), Untrusted},
		{"altered run", withPayloadText(good, "run1", "run2"), Forged},
		{"altered subject", withPayloadText(good, "abc", "abd"), Forged},
		{"another statement type", withPayloadText(good, StatementType, "x"), Forged},
		{"another predicate type", withPayloadText(good, PredicateType, "x"), Forged},
		{"another payload type", edited(good, func(e *dsse.Envelope) { e.PayloadType = "text/plain" }), Forged},
		{"payload not in base64", edited(good, func(e *dsse.Envelope) { e.Payload = "!" }), Forged},
		{"no signature", edited(good, func(e *dsse.Envelope) { e.Signatures = nil }), Forged},
		{"two signatures", edited(good, func(e *dsse.Envelope) { e.Signatures = append(e.Signatures, e.Signatures[0]) }), Forged},
		{"empty signature", edited(good, func(e *dsse.Envelope) { e.Signatures[0].Sig = "" }), Forged},
		{"short signature", edited(good, func(e *dsse.Envelope) { e.Signatures[0].Sig = "AAAA" }), Forged},
		{"cut short", good[:len(good)/2], Forged},
		{"empty", nil, Forged},
		{"null", Envelope("null"), Forged},
		{"a list", Envelope("[]"), Forged},
	}
}

func TestOnlyAnEnvelopeThatATrustedKeySignedOpens(t *testing.T) {
	t.Parallel()
	for _, c := range envelopeCases(t) {
		receipt, finding := trust.Open(t.Context(), c.envelope)
		if finding.Status != c.fault || (receipt != nil) != (c.fault == "") {
			t.Errorf("%s: got %v and %+v, want the fault %q", c.name, receipt, finding, c.fault)
		}
	}
}

func TestABundleIsReadHoweverItWasSaved(t *testing.T) {
	t.Parallel()
	one := string(sealed(t, ourKey))
	inUTF16 := "\xff\xfe" + strings.Join(strings.Split(one, ""), "\x00") + "\x00"
	for _, c := range []struct {
		name, text string
		// count is 0 for a file that is refused.
		count int
	}{
		{"one", one, 1},
		{"two, with CRLF", one + "\r\n" + one + "\r\n", 2},
		{"joined, with byte order marks", "\uFEFF" + one + "\uFEFF" + one, 2},
		{"UTF-16", inUTF16, 1},
		{"empty", "", 0},
		{"a list", "[" + one + "]", 0},
		{"text after it", one + "\nthanks", 0},
		{"cut short", one + one[:20], 0},
		{"too large", one + strings.Repeat(" ", Largest), 0},
	} {
		envelopes, err := ReadBundle(writeFile(t, "bundle", c.text))
		if len(envelopes) != c.count || (err != nil) != (c.count == 0) {
			t.Errorf("%s: got %d envelopes and %v", c.name, len(envelopes), err)
		}
		verifier := Verifier{Trust: trust, Given: envelopes}
		for _, finding := range verifier.Signatures(t.Context(), "bundle") {
			if finding.Status != Verified {
				t.Errorf("%s: got %+v", c.name, finding)
			}
		}
	}
}

func TestAFileOfPublicKeysIsTakenWholeOrNotAtAll(t *testing.T) {
	t.Parallel()
	privateFile := filepath.Join(t.TempDir(), "signing.key")
	made := must(EnsureKey(privateFile))
	if again := must(EnsureKey(privateFile)); again.ID() != made.ID() {
		t.Error("the key was made anew")
	}
	keys := must(ReadPublicKeys(writeFile(t, "keys", ourKey.PEM()+made.PEM())))
	if len(keys) != 2 || keys[0].ID() != ourKey.ID() || keys[1].ID() != made.ID() {
		t.Errorf("got %v", keys)
	}
	for want, text := range map[string]string{
		"holds no public key":     "ssh-ed25519 AAAA",
		"holds a private key":     string(must(os.ReadFile(privateFile))),
		"cut, indented or joined": ourKey.PEM() + made.PEM()[:40],
		"something other than":    "-----BEGIN PUBLIC KEY-----\nAAAA\n-----END PUBLIC KEY-----\n",
	} {
		if _, err := ReadPublicKeys(writeFile(t, "keys", text)); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestARecordOpensOnlyAsItWasSigned(t *testing.T) {
	t.Parallel()
	record := must(ourKey.SignRecord("removal", "run1"))
	var value string
	if err := trust.OpenRecord("removal", record, &value); err != nil || value != "run1" {
		t.Errorf("got %q, %v", value, err)
	}
	if err := trust.OpenRecord("removal", must(otherKey.SignRecord("removal", "run1")), &value); !errors.Is(err, ErrUnknownKey) {
		t.Errorf("another key: got %v", err)
	}
	for _, c := range []struct{ name, kind, text string }{
		{"another kind", "rewind", record},
		{"altered", "removal", strings.Replace(record, "run1", "run2", 1)},
		{"cut short", "removal", record[:20]},
	} {
		if trust.OpenRecord(c.kind, c.text, &value) == nil {
			t.Errorf("%s: it opens", c.name)
		}
	}
}

// FuzzVerify reads its input as an envelope, a record and a commit. Nothing may pass but what the seeds have signed.
func FuzzVerify(f *testing.F) {
	const headers, message = "tree abc\nauthor A <a@a> 1 +0000", "\n\nShip it\n"
	binding := parseCommit([]byte(headers + message)).Binding
	carried := must(ourKey.Seal(f.Context(), []Subject{TreeSubject("abc")}, Evidence{Kind: Merge, Commit: &binding}))
	signedCommit := headers + "\n" + header + string(carried) + message
	first, second := must(Read(sealed(f, ourKey))), must(Read(carried))

	f.Add([]byte(signedCommit))
	f.Add([]byte(must(ourKey.SignRecord("removal", "run1"))))
	for _, c := range envelopeCases(f) {
		f.Add([]byte(c.envelope))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		receipt, fault := trust.Open(t.Context(), data)
		if receipt == nil && (fault.Status.Holds() || fault.Reason == "") {
			t.Errorf("it is refused as %+v", fault)
		}
		if receipt != nil && !reflect.DeepEqual(receipt, first) && !reflect.DeepEqual(receipt, second) {
			t.Errorf("a statement that nobody signed opens: %+v", receipt)
		}

		var value string
		if trust.OpenRecord("removal", string(data), &value) == nil && value != "run1" {
			t.Errorf("a record that nobody signed opens: %q", value)
		}

		// With envelopes given and no second parent, the verifier needs no repository.
		c := parseCommit(data)
		if len(c.Parents) > 1 {
			return
		}
		verifier := Verifier{Trust: trust, Given: []Envelope{carried}}
		finding := must(verifier.check(t.Context(), c))
		if finding.Status.Holds() != (string(data) == signedCommit) {
			t.Errorf("the commit is %+v", finding)
		}
	})
}
