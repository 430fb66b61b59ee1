package apierror

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"reflect"
	"testing"

	"github.com/gofiber/fiber/v2"

	"sluice/editor"
	"sluice/engine/auth"
	"sluice/engine/errs"
	"sluice/engine/flow"
	"sluice/engine/runner"
	"sluice/server/api"
	"sluice/templates"
	"sluice/templates/yamldoc"
)

func TestAnErrorKeepsItsKindAcrossHTTP(t *testing.T) {
	mistakes := yamldoc.Diagnostics{{File: "ci.yaml", Line: 2, Column: 3, Message: "unknown key"}}
	tooLate := flow.TooLate{Why: "deploy was rolled back", Node: "deploy"}
	for _, test := range []struct {
		sent     error
		status   int
		received error
	}{
		{errs.Refusal("no"), http.StatusConflict, errs.Refusal("no")},
		{errs.Invalid("no"), http.StatusBadRequest, errs.Invalid("no")},
		{errs.NotFound("no"), http.StatusNotFound, errs.NotFound("no")},
		{errs.Forbidden("no"), http.StatusForbidden, errs.Forbidden("no")},
		{mistakes, http.StatusUnprocessableEntity, mistakes},
		{tooLate, http.StatusConflict, tooLate},
		{fmt.Errorf("looking: %w", errs.NotFound("no")), http.StatusNotFound, errs.NotFound("looking: no")},
		{templates.NoWorkflow("no"), http.StatusNotFound, errs.NotFound("no")},
		{editor.Refusal("no"), http.StatusConflict, errs.Refusal("no")},
		{editor.Forbidden("no"), http.StatusForbidden, errs.Forbidden("no")},
		{auth.ErrBadCredential, http.StatusUnauthorized, errs.Refusal(auth.ErrBadCredential.Error())},
		{fiber.NewError(http.StatusTooManyRequests, "no"), http.StatusTooManyRequests, errs.Refusal("no")},
	} {
		status, body := Encode(test.sent)
		text, err := json.Marshal(body)
		if err != nil {
			t.Fatal(err)
		}
		var arrived api.Error
		if err := json.Unmarshal(text, &arrived); err != nil {
			t.Fatal(err)
		}
		received := Decode(arrived)
		if status != test.status || !reflect.DeepEqual(received, test.received) || received.Error() != test.sent.Error() {
			t.Errorf("%#v came back as %#v, with status %d", test.sent, received, status)
		}
	}
}

func TestTheServersOwnFailures(t *testing.T) {
	for err, want := range map[error]api.ErrorCode{
		runner.ErrDraining:    api.ErrorCodeUnavailable,
		errors.New("unknown"): api.ErrorCodeInternal,
	} {
		if _, body := Encode(err); body.Code != want {
			t.Errorf("%v has the code %s, want %s", err, body.Code, want)
		}
	}
}
