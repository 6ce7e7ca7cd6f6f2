package applier

import (
	"strconv"

	"github.com/alchemy/alchemy/applier/internal/model"
)

// Each command is the same pipeline in another mode.
var (
	applyMode   = model.Mode{Command: []string{"apply"}, Deploys: true}
	destroyMode = model.Mode{Command: []string{"destroy"}, DeleteOwnData: true, DeleteState: true}
	// inspectMode is for drift and history, which compare with what was last applied.
	inspectMode = model.Mode{
		Command:   []string{"drift", "--revert"},
		AsApplied: true, NoRemovals: true, NoWaits: true, UpdatesOnly: true, OptionalSecrets: true, ReadOnly: true, KeepProtection: true,
	}
)

func rollbackMode(revision int, rerunJobs bool) model.Mode {
	return model.Mode{
		Command: []string{"rollback", strconv.Itoa(revision)},
		Deploys: true, OptionalSecrets: true, KeepLiveSecrets: true, KeepProtection: true, KeepData: true,
		SkipJobs: !rerunJobs, HookEvent: model.OnRollback, RestoredRevision: revision,
	}
}
