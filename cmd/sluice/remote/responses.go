package remote

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"

	"sluice/server/api"
	"sluice/server/apierror"
)

// Unreachable is the error of a server that does not answer, or cannot just now.
type Unreachable struct{ error }

// check turns a failed call into the error that the engine would have returned.
func check(response *http.Response, err error) error {
	if failed, ok := errors.AsType[*url.Error](err); ok {
		return Unreachable{fmt.Errorf("the server cannot be reached: %w", failed.Err)}
	}
	if err != nil {
		return err
	}
	if response.StatusCode < http.StatusMultipleChoices {
		return nil
	}
	defer response.Body.Close()
	var problem api.Error
	if json.NewDecoder(response.Body).Decode(&problem) != nil || problem.Error == "" {
		problem = api.Error{Error: fmt.Sprintf("%s answers %s, which is no answer of Sluice's", response.Request.URL.Host, response.Status)}
	}
	if response.StatusCode >= http.StatusInternalServerError {
		return Unreachable{errors.New(problem.Error)}
	}
	return apierror.Decode(problem)
}

// read returns the JSON value that a call was answered with.
func read[T any](response *http.Response, err error) (value T, _ error) {
	if err := check(response, err); err != nil {
		return value, err
	}
	defer response.Body.Close()
	decoder := json.NewDecoder(response.Body)
	decoder.UseNumber()
	if err := decoder.Decode(&value); err != nil {
		return value, Unreachable{fmt.Errorf("reading the answer of %s: %w", response.Request.URL.Host, err)}
	}
	return value, nil
}

// noContent is read for a call whose answer is of no interest.
func noContent(response *http.Response, err error) error {
	if err := check(response, err); err != nil {
		return err
	}
	if err := response.Body.Close(); err != nil {
		return fmt.Errorf("closing the answer: %w", err)
	}
	return nil
}
