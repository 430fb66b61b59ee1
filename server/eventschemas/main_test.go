package main

import (
	"os"
	"testing"
)

func TestTheSchemasOfEventsAreUpToDate(t *testing.T) {
	spec, err := os.ReadFile("../openapi.yaml")
	if err != nil {
		t.Fatal(err)
	}
	updated, err := regenerate(string(spec))
	if err != nil {
		t.Fatal(err)
	}
	if updated != string(spec) {
		t.Error("the events of engine/flow differ from those in openapi.yaml; run make generate")
	}
}
