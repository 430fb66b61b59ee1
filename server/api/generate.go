// Package api holds the types, the Fiber routes and the Go client that are generated from openapi.yaml.
package api

//go:generate go run ../eventschemas ../openapi.yaml
//go:generate go run github.com/oapi-codegen/oapi-codegen/v2/cmd/oapi-codegen@v2.9.0 -config codegen.yaml ../openapi.yaml
