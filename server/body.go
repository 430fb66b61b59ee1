package server

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"reflect"
	"strconv"
	"strings"

	"sluice/engine/callbacks"
	"sluice/templates"

	"github.com/gofiber/fiber/v2"
	"github.com/valyala/fasthttp"
)

// Limits on a request's body. MaxDeliveryBytes is for webhooks, and is the most that GitHub sends.
const (
	MaxBodyBytes     = 1 << 20
	MaxDeliveryBytes = 25 << 20
)

// bodyLimit returns the longest body that a request may have, from its headers alone.
func (s *Server) bodyLimit(header *fasthttp.RequestHeader) int {
	if !header.IsPost() {
		return MaxBodyBytes
	}
	path, _, _ := strings.Cut(string(header.RequestURI()), "?")
	if strings.HasPrefix(path, callbacks.Path) {
		return templates.MaxCallbackBytes
	}
	for _, op := range s.spec.operations {
		takesDeliveries := op.ID == "receiveWebhook" || op.ID == "receivePush"
		if takesDeliveries && fiber.RoutePatternMatch(path, op.route) {
			return MaxDeliveryBytes
		}
	}
	return MaxBodyBytes
}

func sizeInWords(limit int) string {
	if limit < 1<<20 {
		return fmt.Sprintf("%d KB", limit>>10)
	}
	return fmt.Sprintf("%d MB", limit>>20)
}

// decodeStrictly refuses a field that would otherwise be ignored.
func decodeStrictly(data []byte, into any) error {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.DisallowUnknownFields()
	err := decoder.Decode(into)
	if err == nil && len(bytes.TrimSpace(data[decoder.InputOffset():])) > 0 {
		err = errors.New("something follows the first value")
	}
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return explainMismatch(mismatch)
	}
	if err != nil {
		return fmt.Errorf("the body is not the JSON that the operation takes: %s", strings.TrimPrefix(err.Error(), "json: "))
	}
	return nil
}

// explainMismatch says what a field of a body takes, without the names of Go's types.
func explainMismatch(mismatch *json.UnmarshalTypeError) error {
	field := cmp.Or(mismatch.Field[strings.LastIndex(mismatch.Field, ".")+1:], "the body")
	number, isNumber := strings.CutPrefix(mismatch.Value, "number ")
	if isNumber {
		value, _ := strconv.ParseFloat(number, 64) // A number that is out of range reads as infinite.
		if math.Abs(value) > math.MaxInt32 {
			return fmt.Errorf("%s is out of range: %.40s has too many digits", field, number)
		}
	}
	wanted := cmp.Or(typeWords[mismatch.Type.Kind()], "a whole number")
	return fmt.Errorf("%s must be %s", field, wanted)
}

// typeWords says what a field of each Go type takes. The types that it leaves out are integers.
var typeWords = map[reflect.Kind]string{
	reflect.String:  "text",
	reflect.Bool:    "true or false",
	reflect.Float64: "a number",
	reflect.Slice:   "a list",
	reflect.Map:     "an object",
	reflect.Struct:  "an object",
}
