package receipts

import (
	"bytes"
	"context"
	"crypto"
	"crypto/ed25519"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"

	"github.com/secure-systems-lab/go-securesystemslib/dsse"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"sluice/engine/home"
)

const largestKeyFile = 1 << 20

// PublicKey checks signatures.
type PublicKey struct{ key ed25519.PublicKey }

// Key signs receipts.
type Key struct {
	PublicKey
	private ed25519.PrivateKey
}

// ID returns the key's fingerprint, as SSH writes it.
func (k PublicKey) ID() string {
	id, _ := k.KeyID() // Every Ed25519 key has one.
	return id
}

// PEM returns the key as others are given it.
func (k PublicKey) PEM() string {
	der, _ := x509.MarshalPKIXPublicKey(k.key) // Every Ed25519 key can be written.
	return string(pem.EncodeToMemory(&pem.Block{Type: "PUBLIC KEY", Bytes: der}))
}

// KeyID implements dsse.Verifier.
func (k PublicKey) KeyID() (string, error) {
	return dsse.SHA256KeyID(k.key) //nolint:wrapcheck // It cannot fail for an Ed25519 key.
}

// Public implements dsse.Verifier.
func (k PublicKey) Public() crypto.PublicKey { return k.key }

// Verify implements dsse.Verifier.
func (k PublicKey) Verify(_ context.Context, data, signature []byte) error {
	if !ed25519.Verify(k.key, data, signature) {
		return errors.New("the signature does not hold")
	}
	return nil
}

// Sign implements dsse.Signer.
func (k *Key) Sign(_ context.Context, data []byte) ([]byte, error) {
	return ed25519.Sign(k.private, data), nil
}

// readText reads a file as editors and shells save it: with a byte order mark, in UTF-16, or with CRLF.
func readText(file string, limit int) ([]byte, error) {
	in, err := os.Open(file)
	if err != nil {
		return nil, err
	}
	defer in.Close()
	decoded := transform.NewReader(in, unicode.BOMOverride(transform.Nop))
	text, err := io.ReadAll(io.LimitReader(decoded, int64(limit)+1))
	if err != nil {
		return nil, err //nolint:wrapcheck // It names the file and the operation already.
	}
	if len(text) > limit {
		return nil, fmt.Errorf("%s is larger than the limit of %d MB", file, limit>>20)
	}
	// Files that were joined have a mark each.
	text = bytes.ReplaceAll(text, []byte("\uFEFF"), nil)
	return bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n")), nil
}

// ReadKey reads an installation's key.
func ReadKey(file string) (*Key, error) {
	text, err := readText(file, largestKeyFile)
	if err != nil {
		return nil, err
	}
	if block, _ := pem.Decode(text); block != nil {
		parsed, _ := x509.ParsePKCS8PrivateKey(block.Bytes) // Whatever is wrong with it has one remedy.
		if private, ok := parsed.(ed25519.PrivateKey); ok {
			public := PublicKey{key: private.Public().(ed25519.PublicKey)}
			return &Key{PublicKey: public, private: private}, nil
		}
	}
	return nil, fmt.Errorf("%s is not an Ed25519 private key in PEM (PKCS #8); restore it, or remove it to have a new one made", file)
}

// EnsureKey reads an installation's key, which it makes if there is none.
func EnsureKey(file string) (*Key, error) {
	if key, err := ReadKey(file); !errors.Is(err, fs.ErrNotExist) {
		return key, err
	}
	_, private, err := ed25519.GenerateKey(nil)
	if err != nil {
		return nil, fmt.Errorf("making a signing key: %w", err)
	}
	der, err := x509.MarshalPKCS8PrivateKey(private)
	if err != nil {
		return nil, fmt.Errorf("encoding the signing key: %w", err)
	}
	if err := home.WriteOnce(file, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: der})); err != nil {
		return nil, err
	}
	// Another process may have written its key first.
	return ReadKey(file)
}

// ReadPublicKeys reads every key in a file.
func ReadPublicKeys(file string) (keys []PublicKey, err error) {
	text, err := readText(file, largestKeyFile)
	if err != nil {
		return nil, err
	}
	const remedy = "sluice key prints the one to trust"
	for block, rest := pem.Decode(text); block != nil; block, rest = pem.Decode(rest) {
		parsed, _ := x509.ParsePKIXPublicKey(block.Bytes) // Whatever is wrong with it has one remedy.
		public, isPublic := parsed.(ed25519.PublicKey)
		switch {
		case isPublic:
			keys = append(keys, PublicKey{key: public})
		case strings.HasSuffix(block.Type, "PRIVATE KEY"):
			return nil, fmt.Errorf("%s holds a private key, which is not to be passed around; %s", file, remedy)
		default:
			return nil, fmt.Errorf("%s holds something other than an Ed25519 public key; %s", file, remedy)
		}
	}
	// pem.Decode passes over a block that it cannot read, without a word.
	begun := bytes.Count(text, []byte("-----BEGIN"))
	if begun > len(keys) {
		return nil, fmt.Errorf("%s holds a key whose lines are cut, indented or joined; %s", file, remedy)
	}
	if begun == 0 {
		return nil, fmt.Errorf("%s holds no public key in PEM; %s", file, remedy)
	}
	return keys, nil
}
