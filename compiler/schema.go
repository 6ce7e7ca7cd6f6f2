package compiler

import (
	"fmt"

	"github.com/alchemy/alchemy/compiler/internal/shape"
)

// Schema returns the schema of a stack: as "cue", or as "json" for a YAML editor.
func Schema(format string) ([]byte, error) {
	switch format {
	case "cue":
		return shape.Source(), nil
	case "json":
		return shape.JSONSchema()
	}
	return nil, fmt.Errorf("unknown schema format %q: the formats are cue and json", format)
}
