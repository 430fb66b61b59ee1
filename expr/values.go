package expr

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"strconv"
	"strings"
)

// Values holds named JSON values. Whole numbers are ints, before and after storage,
// so an expression gives the same result in a fresh run and in a resumed one.
type Values map[string]any

// UnmarshalJSON implements json.Unmarshaler.
func (v *Values) UnmarshalJSON(data []byte) error {
	value, err := ParseJSON(data)
	if err != nil || value == nil {
		return err
	}
	object, ok := value.(map[string]any)
	if !ok {
		return errors.New("not a JSON object")
	}
	*v = object
	return nil
}

// ParseJSON reads exactly one JSON value.
func ParseJSON(data []byte) (any, error) {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	var value any
	if err := decoder.Decode(&value); err != nil {
		return nil, err //nolint:wrapcheck // Callers say what they were reading, and show this to people as the reason.
	}
	if _, err := decoder.Token(); !errors.Is(err, io.EOF) {
		return nil, errors.New("text follows the JSON value")
	}
	return convertNumbers(value)
}

// convertNumbers replaces each json.Number in a value with an int or a float64.
func convertNumbers(value any) (any, error) {
	switch v := value.(type) {
	case json.Number:
		return ParseNumber(string(v))
	case []any:
		for i, item := range v {
			converted, err := convertNumbers(item)
			if err != nil {
				return nil, err
			}
			v[i] = converted
		}
	case map[string]any:
		for key, item := range v {
			converted, err := convertNumbers(item)
			if err != nil {
				return nil, err
			}
			v[key] = converted
		}
	}
	return value, nil
}

// ParseNumber reads a finite decimal number.
func ParseNumber(text string) (any, error) {
	if whole, err := strconv.Atoi(text); err == nil {
		return whole, nil
	}
	number, err := strconv.ParseFloat(text, 64)
	if err != nil || strings.Trim(text, "0123456789+-.eE") != "" {
		return nil, fmt.Errorf("%q is not a number", text)
	}
	const largestExact = 1 << 53
	if number == math.Trunc(number) && math.Abs(number) <= largestExact {
		return int(number), nil
	}
	return number, nil
}

// Plain returns value as it would read back from storage.
func Plain(value any) (any, error) {
	data, err := json.Marshal(value)
	if err != nil {
		return nil, fmt.Errorf("the value cannot be stored: %w", err)
	}
	if len(data) > MaxValueBytes {
		return nil, errTooLarge
	}
	return ParseJSON(data)
}

// KindOf returns the kind of a plain value.
func KindOf(value any) Kind {
	switch value.(type) {
	case string:
		return KindString
	case int, float64:
		return KindNumber
	case bool:
		return KindBoolean
	case []any:
		return KindList
	case map[string]any:
		return KindObject
	default:
		return KindAny
	}
}

// Text spells a plain value for a message or an environment variable: a string as it is, the rest as JSON.
func Text(value any) string {
	switch text := value.(type) {
	case string:
		return text
	case Pending:
		return string(text)
	}
	var out strings.Builder
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		return fmt.Sprint(value)
	}
	return strings.TrimSuffix(out.String(), "\n")
}
