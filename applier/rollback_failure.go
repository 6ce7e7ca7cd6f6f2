package applier

import (
	"context"
	"errors"
	"fmt"

	"github.com/alchemy/alchemy/schema"
)

// RollbackError is the error of an apply that failed with Options.RollbackOnFailure set, whether or not the rollback worked.
type RollbackError struct {
	// Apply is why the apply failed.
	Apply error
	// Rollback is why the rollback failed or could not start. It is nil if the rollback worked.
	Rollback error
	// To is the revision that the rollback went to, or zero if it could not start.
	To int
}

func (e *RollbackError) Error() string {
	switch {
	case e.To == 0:
		return fmt.Sprintf("the apply failed and was not rolled back, so its objects are left as they are: %v", e.Rollback)
	case e.Rollback != nil:
		return fmt.Sprintf("the apply failed, and so did the rollback to revision %d", e.To)
	}
	return fmt.Sprintf("the apply failed, and the stack was rolled back to revision %d", e.To)
}

// Unwrap returns the apply's own error.
func (e *RollbackError) Unwrap() error { return e.Apply }

// rollBackFailure returns to the last deployed revision after a failed apply. Its error is always a *RollbackError.
func (a *Applier) rollBackFailure(ctx context.Context, stack schema.Stack, failed *Result, failure error) (*Result, error) {
	o := a.options
	if o.BeforeRollback != nil {
		o.BeforeRollback(failed, failure)
	}
	if failed.Revision == 0 {
		return nil, &RollbackError{Apply: failure, Rollback: errors.New("the apply recorded no revision")}
	}
	// The options that selected the failed changes must not narrow the rollback, or let it lose data.
	o.Only, o.Rotate, o.Expect, o.JobDigest = nil, nil, "", ""
	o.Force, o.AllowDataLoss, o.FailFast = false, false, false
	o.Message = fmt.Sprintf("revision %d failed", failed.Revision)
	result, err := New(o).Rollback(ctx, stack, RollbackOptions{From: failed.Revision})
	if result == nil {
		return nil, &RollbackError{Apply: failure, Rollback: err}
	}
	return result, &RollbackError{Apply: failure, Rollback: err, To: result.Changes.RollbackTo}
}
