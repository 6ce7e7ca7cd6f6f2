package schema

import "embed"

// ImportPath is what a CUE stack imports.
const ImportPath = "github.com/alchemy/alchemy/schema"

// Files are the CUE files that define a stack's fields, defaults and outputs.
//
//go:embed *.cue
var Files embed.FS
