package compiler

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/alchemy/alchemy/compiler/internal/settings"
	"github.com/alchemy/alchemy/compiler/internal/shape"
	"github.com/alchemy/alchemy/compiler/internal/source"
	"github.com/alchemy/alchemy/compiler/internal/userkind"
)

// Schema returns the schema of a stack: as "cue", or as "json" for a YAML editor.
// If path is not empty, the schema includes the kinds of the stack there.
func Schema(ctx context.Context, path, format string) ([]byte, error) {
	if path == "" {
		return schemaWith(format, nil)
	}
	src, err := source.Open(path)
	if err != nil {
		return nil, exported(err)
	}
	// Only kinds is read, since a stack that is being edited may have any error.
	data := src.ForSettings().Evaluate(ctx, settings.DefaultStage, nil)
	if data.Root == nil {
		return nil, failure(ctx, data.Diagnostics)
	}
	catalog := userkind.Read(ctx, src.Dir, data.Root.Get("kinds"), true)
	if err := failure(ctx, catalog.Diagnostics); err != nil {
		return nil, err
	}
	inputs := map[string]json.RawMessage{}
	for name, kind := range catalog.Kinds {
		inputs[name] = kind.Schema
	}
	return schemaWith(format, inputs)
}

func schemaWith(format string, inputs map[string]json.RawMessage) ([]byte, error) {
	switch format {
	case "cue":
		return shape.CUESchema(inputs)
	case "json":
		return shape.JSONSchema(inputs)
	}
	return nil, fmt.Errorf("unknown schema format %q: the formats are cue and json", format)
}
