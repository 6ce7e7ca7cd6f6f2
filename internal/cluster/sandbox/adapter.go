package sandbox

import (
	"context"
	"fmt"

	"github.com/alchemy/alchemy/internal/cluster"
	"github.com/alchemy/alchemy/schema"
)

// Adapter connects to the named sandbox. With start it brings the sandbox up.
// Without, one that was taken down is gone, and one that is stopped is unreachable.
func Adapter(name string, start bool, progress func(string)) cluster.Adapter {
	return adapter{name, start, progress}
}

type adapter struct {
	name     string
	start    bool
	progress func(string)
}

func (adapter) Cloud() cluster.Cloud { return nil }

func (a adapter) Connect(ctx context.Context) (*cluster.Access, error) {
	box, err := a.open(ctx)
	if err != nil {
		return nil, err
	}
	config, err := loadConfig(box.Kubeconfig)
	if err != nil {
		return nil, fmt.Errorf("reading the kubeconfig of the sandbox %q: %w", a.name, err)
	}
	if !box.Controllers {
		if err := emulateNamespaceController(ctx, config); err != nil {
			return nil, fmt.Errorf("sandbox %q: %w", a.name, err)
		}
	}
	return &cluster.Access{Config: config, Name: "sandbox " + a.name, Route: schema.Connection{Sandbox: a.name}, Sandbox: true}, nil
}

func (a adapter) open(ctx context.Context) (*Sandbox, error) {
	if a.start {
		return Up(ctx, a.name, a.progress)
	}
	return find(ctx, a.name)
}
