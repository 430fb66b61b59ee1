package server

import (
	"context"
	_ "embed"
	"encoding/json"
	"fmt"
	"path"
	"regexp"
	"strings"

	"github.com/goccy/go-yaml"
	"github.com/gofiber/fiber/v2"

	"sluice/engine/auth/access"
	"sluice/server/api"
)

//go:embed openapi.yaml
var specSource []byte

// apiSpec is openapi.yaml, which is also where the server reads who may call what.
type apiSpec struct {
	json       []byte
	operations []*operation
}

// operation is what the server needs to know of one operation. The head of openapi.yaml explains the x- keys.
type operation struct {
	ID         string                           `json:"operationId"`
	Security   []any                            `json:"security"`
	Role       access.Role                      `json:"x-role"`
	Everywhere bool                             `json:"x-everywhere"`
	ForAgents  bool                             `json:"x-for-agents"`
	AnyQuery   bool                             `json:"x-any-query"`
	Repeatable bool                             `json:"x-repeatable"`
	Parameters []parameter                      `json:"parameters"`
	Body       struct{ Content map[string]any } `json:"requestBody"`
	method     string
	route      string
	query      map[string]parameter
}

func (op *operation) isPublic() bool { return op.Security != nil && len(op.Security) == 0 }

type parameter struct {
	Ref      string `json:"$ref"`
	Name, In string
	Schema   struct{ Minimum, Maximum *int64 }
}

var pathParameter = regexp.MustCompile(`\{(\w+)\}`)

func readSpec() (*apiSpec, error) {
	var whole any
	if err := yaml.Unmarshal(specSource, &whole); err != nil {
		return nil, fmt.Errorf("openapi.yaml: %w", err)
	}
	asJSON, err := json.Marshal(whole)
	if err != nil {
		return nil, fmt.Errorf("openapi.yaml: %w", err)
	}
	var parts struct {
		Paths      map[string]map[string]json.RawMessage
		Components struct{ Parameters map[string]parameter }
	}
	if err := json.Unmarshal(asJSON, &parts); err != nil {
		return nil, fmt.Errorf("openapi.yaml: %w", err)
	}
	spec := &apiSpec{json: asJSON}
	for route, methods := range parts.Paths {
		delete(methods, "parameters")
		for method, source := range methods {
			op, err := readOperation(method, route, source, parts.Components.Parameters)
			if err != nil {
				return nil, err
			}
			spec.operations = append(spec.operations, op)
		}
	}
	return spec, nil
}

// readOperation looks up in shared the parameters that an operation refers to.
func readOperation(method, route string, source json.RawMessage, shared map[string]parameter) (*operation, error) {
	op := &operation{
		method: strings.ToUpper(method),
		route:  pathParameter.ReplaceAllString(route, ":$1"),
		query:  map[string]parameter{},
	}
	if err := json.Unmarshal(source, op); err != nil {
		return nil, fmt.Errorf("openapi.yaml: %s %s: %w", method, route, err)
	}
	if op.isPublic() == op.Role.IsValid() {
		return nil, fmt.Errorf("openapi.yaml: %s %s needs either x-role or an empty security", method, route)
	}
	for _, p := range op.Parameters {
		if p.Ref != "" {
			p = shared[path.Base(p.Ref)]
		}
		if p.In == "query" {
			op.query[p.Name] = p
		}
	}
	return op, nil
}

func (h handlers) GetDescription(context.Context, api.GetDescriptionRequestObject) (api.GetDescriptionResponseObject, error) {
	return rawJSON(h.spec.json), nil
}

// rawJSON is an answer that is JSON already.
type rawJSON []byte

func (r rawJSON) VisitGetDescriptionResponse(c *fiber.Ctx) error { return c.Type("json").Send(r) }
func (r rawJSON) VisitGetSchemaResponse(c *fiber.Ctx) error      { return c.Type("json").Send(r) }
