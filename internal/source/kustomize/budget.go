package kustomize

import (
	"context"
	"fmt"
	"sync/atomic"

	"github.com/alchemy/alchemy/internal/source/userfile"
)

// maxUses is the most kustomizations in one build. A base counts once for each path that leads to it.
const maxUses = 5000

// budget bounds the first pass, which runs outside the worker's limits. It is safe for concurrent use.
type budget struct {
	// stop cancels the pass.
	stop                context.CancelCauseFunc
	uses, size, entries atomic.Int64
}

func (b *budget) spendFile(text []byte) {
	if b.uses.Add(1) > maxUses {
		b.stop(fmt.Errorf("the number of kustomizations is %w of %d, counting a base each time that it is used", userfile.ErrLimit, maxUses))
	}
	if b.size.Add(int64(len(text))) > userfile.MaxSize {
		b.stop(fmt.Errorf("the kustomizations' text is %w of %d MiB, counting a base each time that it is used", userfile.ErrLimit, userfile.MaxSize>>20))
	}
}

func (b *budget) spendEntries(count int) {
	if b.entries.Add(int64(count)) > userfile.MaxObjects {
		b.stop(fmt.Errorf("the number of entries in the kustomizations is %w of %d", userfile.ErrLimit, userfile.MaxObjects))
	}
}
