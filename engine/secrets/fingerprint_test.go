package secrets

import (
	"encoding/base64"
	"encoding/json"
	"io"
	"net/url"
	"slices"
	"strings"
	"testing"
)

// maskerOfFingerprint knows a value only as a later process would.
func maskerOfFingerprint(t testing.TB, value string) *Masker {
	stored, _ := json.Marshal(fingerprintOf("NAME", value))
	var read Fingerprint
	if err := json.Unmarshal(stored, &read); err != nil {
		t.Fatal(err)
	}
	return (*Masker)(nil).WithFetched(&Fetched{recognizer: newRecognizer([]Fingerprint{read})})
}

func TestAFingerprintMasksWhatTheValueWould(t *testing.T) {
	document := "kind: Config\ntoken: 9f8e7d6c5b4a\n"
	for _, value := range []string{"pin7", `pa ss/"wörd"&`, strings.Repeat("0123456789abcdef", 9), document} {
		quoted, _ := json.Marshal(value)
		encoded := base64.StdEncoding.EncodeToString([]byte("user:" + value))
		text := strings.Join([]string{"a" + value + value, string(quoted), url.QueryEscape(value), encoded, "kind: Config", value}, " and ")
		known := MaskerOf(map[string]string{"NAME": value})
		masker := maskerOfFingerprint(t, value)
		if got, want := masker.ForData().Text(text), known.ForData().Text(text); got != want {
			t.Errorf("for data: got %q, want %q", got, want)
		}
		if got, want := masker.Text(text), known.Text(text); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
		for size := 1; size < 40; size++ {
			var got strings.Builder
			w := masker.Writer(&got)
			for piece := range slices.Chunk([]byte(text), size) {
				_, _ = w.Write(piece)
			}
			_ = w.Flush()
			// The lines of a document may get a mask each.
			isRight := got.String() == known.Text(text) || value == document && !strings.Contains(got.String(), "9f8e")
			if !isRight {
				t.Errorf("in writes of %d bytes: got %q", size, &got)
			}
		}
	}
}

func TestAFingerprintFindsBase64ThatIsWrapped(t *testing.T) {
	value := strings.Repeat("0123456789abcdef", 6)
	encoded := base64.StdEncoding.EncodeToString([]byte(value))
	if got := maskerOfFingerprint(t, value).Text("key:\n  " + encoded[:76] + "\n  " + encoded[76:] + "\n"); got != "key:\n  ***\n" {
		t.Errorf("got %q", got)
	}
}

func BenchmarkFingerprint(b *testing.B) {
	w := maskerOfFingerprint(b, "a-password-of-20-ish").Writer(io.Discard)
	log := []byte(strings.Repeat("ok  \tan/ordinary/line/of/a/log\t0.123s\n", 800))
	b.SetBytes(int64(len(log)))
	for b.Loop() {
		_, _ = w.Write(log)
	}
}
