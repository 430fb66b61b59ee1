package blobstore

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// onlyKeysOfTheTest hides the machine's own keys, and names a service on loopback as the last place to ask.
// With that variable set, the client never turns to a cloud's metadata address.
func onlyKeysOfTheTest(t *testing.T, service http.HandlerFunc) {
	for _, name := range strings.Fields(`AWS_ACCESS_KEY_ID AWS_ACCESS_KEY AWS_SECRET_ACCESS_KEY AWS_SECRET_KEY AWS_SESSION_TOKEN AWS_PROFILE
		AWS_WEB_IDENTITY_TOKEN_FILE AWS_CONTAINER_CREDENTIALS_RELATIVE_URI AWS_CONTAINER_AUTHORIZATION_TOKEN AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE`) {
		t.Setenv(name, "")
	}
	server := httptest.NewServer(service)
	t.Cleanup(server.Close)
	t.Setenv("HOME", t.TempDir())
	t.Setenv("AWS_SHARED_CREDENTIALS_FILE", filepath.Join(t.TempDir(), "credentials"))
	t.Setenv("AWS_CONFIG_FILE", filepath.Join(t.TempDir(), "config"))
	t.Setenv("AWS_CONTAINER_CREDENTIALS_FULL_URI", server.URL)
}

// signerOf returns the key id and the session token that a bucket is reached with, or the error.
func signerOf(t *testing.T, keyID, secret string) string {
	signer := make(chan string, 1)
	storage := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		_, credential, _ := strings.Cut(r.Header.Get("Authorization"), "Credential=")
		id, _, _ := strings.Cut(credential, "/")
		signer <- strings.TrimSpace(id + " " + r.Header.Get("X-Amz-Security-Token"))
	}))
	defer storage.Close()
	bucket, err := OpenBucket(storage.URL+"/files?region=here", keyID, secret)
	if err == nil {
		err = bucket.Check(t.Context())
	}
	if err != nil {
		return err.Error()
	}
	return <-signer
}

func TestABucketsKeysComeFromTheFirstPlaceThatHasAny(t *testing.T) {
	expect := func(got, want string) {
		t.Helper()
		if !strings.Contains(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
	onlyKeysOfTheTest(t, http.NotFound)
	expect(signerOf(t, "", ""), "there are no keys for the bucket")
	expect(signerOf(t, "own", ""), "set both")

	onlyKeysOfTheTest(t, func(w http.ResponseWriter, _ *http.Request) {
		expiry := time.Now().Add(time.Hour).Format(time.RFC3339)
		fmt.Fprintf(w, `{"AccessKeyId": "role", "SecretAccessKey": "s", "Token": "session", "Expiration": %q}`, expiry)
	})
	expect(signerOf(t, "", ""), "role session")

	const profile = "[default]\naws_access_key_id = file\naws_secret_access_key = s\n"
	if err := os.WriteFile(os.Getenv("AWS_SHARED_CREDENTIALS_FILE"), []byte(profile), 0o600); err != nil {
		t.Fatal(err)
	}
	expect(signerOf(t, "", ""), "file")

	t.Setenv("AWS_ACCESS_KEY_ID", "variable")
	t.Setenv("AWS_SECRET_ACCESS_KEY", "s")
	expect(signerOf(t, "", ""), "variable")
	expect(signerOf(t, "own", "s"), "own")
}
