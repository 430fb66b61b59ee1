package tools

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

type schema = map[string]any

// withSingleTypes rewrites the schemas that clients are shown, so that none has a list of types.
// The SDK writes "type": ["null", "array"] for a slice, and over that Gemini's API rejects a client's every request.
// Calls are still checked against the SDK's own schemas, so an argument may be null.
func withSingleTypes(next mcp.MethodHandler) mcp.MethodHandler {
	return func(ctx context.Context, method string, request mcp.Request) (mcp.Result, error) {
		result, err := next(ctx, method, request)
		list, isList := result.(*mcp.ListToolsResult)
		if err != nil || !isList {
			return result, err
		}
		for i, original := range list.Tools {
			tool := *original
			if tool.InputSchema, err = rewritten(tool.InputSchema, dropNull); err != nil {
				return nil, err
			}
			if tool.OutputSchema, err = rewritten(tool.OutputSchema, splitTypes); err != nil {
				return nil, err
			}
			list.Tools[i] = &tool
		}
		return list, nil
	}
}

// rewritten returns a copy of a schema in which rewrite has been applied to each part that has a list of types.
func rewritten(original any, rewrite func(part schema, types []any)) (any, error) {
	data, err := json.Marshal(original)
	if err != nil {
		return nil, fmt.Errorf("copying a schema: %w", err)
	}
	var copied any
	if err := json.Unmarshal(data, &copied); err != nil {
		return nil, fmt.Errorf("copying a schema: %w", err)
	}
	var visit func(value any)
	visit = func(value any) {
		part, _ := value.(schema)
		for _, inner := range part {
			visit(inner)
		}
		if types, isList := part["type"].([]any); isList {
			rewrite(part, types)
		}
	}
	visit(copied)
	return copied, nil
}

// dropNull is for an argument, which a client can leave out instead.
func dropNull(part schema, types []any) {
	part["type"] = slices.DeleteFunc(types, func(name any) bool { return name == "null" })[0]
}

// splitTypes is for a result, which may really be null, and which clients check against the schema.
func splitTypes(part schema, types []any) {
	var alternatives []schema
	for _, name := range types {
		alternative := schema{"type": name}
		if name == "array" {
			alternative["items"] = part["items"]
			delete(part, "items")
		}
		alternatives = append(alternatives, alternative)
	}
	delete(part, "type")
	part["anyOf"] = alternatives
}
