package secrets_test

import (
	"slices"
	"strings"
	"testing"

	"sluice/engine/secrets"
)

const serviceAccount = `{
  "type": "service_account",
  "project_id": "acme-shop-42",
  "private_key": "-----BEGIN PRIVATE KEY-----\nMIIEvQIBADANBgkqhkiG9w0BAQEFAASC\nq83Hsk2lPzz81nNs=\n-----END PRIVATE KEY-----\n",
  "token_uri": "https://oauth2.example.com/token",
  "extra": {
    "pin": 90210,
    "stage": "production",
    "hook": "https://chat.example.com/T1/x9Yz"
  }
}
`

func TestThePartsOfADocument(t *testing.T) {
	const certificate = "-----BEGIN CERTIFICATE-----\nMIIBszCCAVmgAwIBAgIUSharedSubject\nT3duS2V5T2ZUaGlzT25l\n-----END CERTIFICATE-----\n"
	for name, c := range map[string]struct {
		secret string
		// A secret part is found in data. A common part is only masked in logs, and a public one nowhere.
		secretParts, commonParts, publicParts []string
	}{
		"JSON": {
			secret:      serviceAccount,
			secretParts: []string{"q83Hsk2lPzz81nNs=", "90210", "https://chat.example.com/T1/x9Yz", `"stage": "production",`},
			commonParts: []string{`"type": "service_account",`, `"extra": {`, "production"},
			publicParts: []string{"acme-shop-42", "https://oauth2.example.com/token", "-----BEGIN PRIVATE KEY-----"},
		},
		"JSON on one line": {secret: `{"user":"deployer","key":"k3y!"}`, secretParts: []string{"k3y!"}, publicParts: []string{"deployer"}},
		"variables": {
			secret:      "export DB_PASSWORD='open sesame'\nDB_HOST=db.example.com\nhost=postgres://ann:pw@db/shop\nuser:plainword\n",
			secretParts: []string{"open sesame", "postgres://ann:pw@db/shop", "user:plainword"},
			commonParts: []string{"DB_HOST=db.example.com"},
			publicParts: []string{"db.example.com"},
		},
		"YAML": {
			secret:      "apiVersion: v1\nclusters:\n- name: production\n  token: abcd.1234\n",
			secretParts: []string{"abcd.1234"},
			commonParts: []string{"apiVersion: v1", "clusters:"},
			publicParts: []string{"production"},
		},
		"certificate": {
			secret:      certificate,
			secretParts: []string{strings.TrimSpace(certificate)},
			commonParts: []string{"MIIBszCCAVmgAwIBAgIUSharedSubject"},
			publicParts: []string{"-----BEGIN CERTIFICATE-----\nT3RoZXI=\n-----END CERTIFICATE-----\n"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			masker := (*secrets.Masker)(nil).WithSecrets(map[string]string{"IT": c.secret})
			for _, text := range slices.Concat(c.secretParts, c.commonParts, c.publicParts) {
				isMasked := masker.Text(text) == secrets.Mask
				if isPublic := slices.Contains(c.publicParts, text); isPublic && masker.Text(text) != text || !isPublic && !isMasked {
					t.Errorf("in a log, %q becomes %q", text, masker.Text(text))
				}
				if found := masker.ForData().Find(text); slices.Equal(found, []string{"IT"}) != slices.Contains(c.secretParts, text) {
					t.Errorf("in data, %q is taken for %q", text, found)
				}
			}
		})
	}
}

func TestAValueIsCleanedOrRefused(t *testing.T) {
	for value, want := range map[string]string{
		"token\r\n": "token", "a key\nin lines\n": "a key\nin lines\n", "abc\n": "", " \n \n \n x\n": "", "nul\x00byte": "", "\xff\xfeabcd": "",
	} {
		if got, err := secrets.Clean(value); got != want || (err != nil) != (want == "") {
			t.Errorf("%q became %q, %v", value, got, err)
		}
	}
}
