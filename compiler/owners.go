package compiler

import (
	"context"

	"github.com/alchemy/alchemy/compiler/internal/owners"
)

// Owners returns the stacks that the files or folders belong to, each once. A
// stack owns its own files and those that it reads, anywhere in the same
// repository. A folder that is no stack also stands for the stacks under it.
// It is an error if one of paths neither exists nor has an owner, but not if one of deleted has none.
func Owners(ctx context.Context, paths []string, deleted ...string) ([]string, error) {
	return owners.Of(ctx, paths, deleted)
}
