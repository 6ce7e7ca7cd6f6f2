package tree

import (
	"fmt"
	"sync"

	"github.com/alchemy/alchemy/internal/source/userfile"
)

var valuesLimit = fmt.Sprintf("the limit of %d million values", userfile.MaxValues/1_000_000)

// Budget adds up the values that are put into a stack, so that a small input cannot expand without end.
// It is safe for concurrent use.
type Budget struct {
	// MaxSize bounds the sum of the values' Size.
	MaxSize int

	mu          sync.Mutex
	size, count int
	passed      string
}

// Spend adds a value. It reports true only for the one that goes past a limit.
func (b *Budget) Spend(n *Node) (goesPast bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.passed != "" || n == nil {
		return false
	}
	switch b.size, b.count = b.size+n.Size(), b.count+1+n.Count; {
	case b.size > b.MaxSize:
		b.passed = fmt.Sprintf("the limit of %d MiB", b.MaxSize>>20)
	case b.count > userfile.MaxValues:
		b.passed = valuesLimit
	case n.Depth > userfile.MaxDepth:
		b.passed = fmt.Sprintf("the limit of %d levels", userfile.MaxDepth)
	}
	return b.passed != ""
}

// Passed names the limit that has been passed, or is empty.
func (b *Budget) Passed() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.passed
}
