package secrets

import (
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"
)

// Clean returns a value as steps get it, or says why it cannot be a secret.
// It drops the blank space that ends a single line, which comes with a paste. Several lines, as in a key file, stay as they are.
func Clean(value string) (string, error) {
	if line := strings.TrimRight(value, "\r\n\t "); !strings.Contains(line, "\n") {
		value = line
	}
	switch {
	case len(value) > MaxBytes:
		return "", fmt.Errorf("the value is longer than the limit of %d bytes", MaxBytes)
	case !utf8.ValidString(value) || strings.ContainsRune(value, 0):
		return "", errors.New("the value is not UTF-8 text; store it as base64")
	case len(strings.TrimSpace(value)) < MinBytes:
		return "", fmt.Errorf("a secret has at least %d bytes, or it could not be masked", MinBytes)
	default:
		return value, nil
	}
}
