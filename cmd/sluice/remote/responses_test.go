package remote

import (
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"reflect"
	"testing"

	"sluice/engine/errs"
)

func TestAnAnswerBecomesTheEnginesError(t *testing.T) {
	for _, test := range []struct {
		status int
		body   string
		want   error
	}{
		{http.StatusNotFound, `{"code": "not_found", "error": "no"}`, errs.NotFound("")},
		{http.StatusBadRequest, `{"code": "bad_request", "error": "no"}`, errs.Invalid("")},
		{http.StatusForbidden, `{"code": "forbidden", "error": "no"}`, errs.Forbidden("")},
		{http.StatusConflict, `{"code": "refused", "error": "no"}`, errs.Refusal("")},
		{http.StatusServiceUnavailable, `{"code": "unavailable", "error": "no"}`, Unreachable{errors.New("")}},
		// Another program's 404 does not mean that the run is unknown.
		{http.StatusNotFound, `<h1>Not found</h1>`, errs.Refusal("")},
	} {
		stub := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			w.WriteHeader(test.status)
			_, _ = io.WriteString(w, test.body)
		}))
		client, err := New(stub.URL, "token")
		if err != nil {
			t.Fatal(err)
		}
		_, err = client.Runs.Get(t.Context(), "3f9a")
		if reflect.TypeOf(err) != reflect.TypeOf(test.want) {
			t.Errorf("%s came back as %T, want %T", test.body, err, test.want)
		}
		stub.Close()
	}
}
