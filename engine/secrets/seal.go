package secrets

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/rand"
	"encoding/base64"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"sluice/engine/home"
)

const keyBytes = 32

// Key seals secrets with AES-256-GCM. A sealed value opens only under its own project and name.
type Key struct{ cipher cipher.AEAD }

// ReadKey reads the key in a file.
func ReadKey(file string) (*Key, error) {
	raw, err := os.ReadFile(file)
	if err != nil {
		return nil, err
	}
	if len(raw) != keyBytes {
		return nil, fmt.Errorf("%s is not a key of %d bytes", file, keyBytes)
	}
	return NewKey(raw)
}

// NewKey makes a key from 32 bytes.
func NewKey(raw []byte) (*Key, error) {
	block, err := aes.NewCipher(raw)
	if err != nil {
		return nil, fmt.Errorf("making the cipher: %w", err)
	}
	sealer, err := cipher.NewGCMWithRandomNonce(block)
	if err != nil {
		return nil, fmt.Errorf("making the cipher: %w", err)
	}
	return &Key{sealer}, nil
}

// EnsureKey reads the key in a file, which it makes if there is none. Of two that do so at once, one wins.
func EnsureKey(file string) (*Key, error) {
	if key, err := ReadKey(file); !errors.Is(err, fs.ErrNotExist) {
		return key, err
	}
	raw := make([]byte, keyBytes)
	_, _ = rand.Read(raw) // It never fails.
	if err := home.WriteOnce(file, raw); err != nil {
		return nil, err
	}
	return ReadKey(file)
}

// Seal encrypts a value.
func (k *Key) Seal(project, name, value string) string {
	return base64.StdEncoding.EncodeToString(k.cipher.Seal(nil, nil, []byte(value), []byte(project+"\x00"+name)))
}

// Open decrypts one.
func (k *Key) Open(project, name, sealed string) (string, error) {
	raw, err := base64.StdEncoding.DecodeString(sealed)
	if err == nil {
		raw, err = k.cipher.Open(nil, nil, raw, []byte(project+"\x00"+name))
	}
	return string(raw), err
}
