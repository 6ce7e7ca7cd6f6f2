package applier

import (
	"cmp"
	"encoding/json"
	"slices"
)

// Result is what a run did. Secrets in it are masked.
type Result struct {
	// Changes is what was approved.
	Changes *Changes `json:"changes"`
	// Revision is the one that the run recorded, if any.
	Revision int `json:"revision,omitempty"`
	// Resources has an entry for each resource that had work to do.
	Resources []Outcome `json:"resources"`
	// Outputs maps a resource's id to its outputs.
	Outputs map[string]map[string]json.RawMessage `json:"outputs,omitempty"`
	// Rollback is what Options.RollbackOnFailure did after this run failed, if the rollback started.
	Rollback *Result `json:"rollback,omitempty"`
}

// add counts a later pass of the same run.
func (r *Result) add(later *Result) {
	r.Outputs = later.Outputs
	for _, outcome := range later.Resources {
		n := slices.IndexFunc(r.Resources, func(o Outcome) bool { return o.ID == outcome.ID })
		if n < 0 {
			r.Resources = append(r.Resources, outcome)
			continue
		}
		earlier := r.Resources[n]
		if earlier.Action != None {
			outcome.Action = earlier.Action
		}
		outcome.Notes, outcome.HelmRecord = cmp.Or(outcome.Notes, earlier.Notes), cmp.Or(outcome.HelmRecord, earlier.HelmRecord)
		r.Resources[n] = outcome
	}
}

// Outcome is how one resource's work ended.
type Outcome struct {
	ID     string `json:"id"`
	Action Action `json:"action"`
	Status Status `json:"status"`
	// Reason says why it failed or was skipped.
	Reason string `json:"reason,omitempty"`
	// OutOfBand means that a wait failed because someone deleted or edited an object, which only a refresh restores.
	OutOfBand bool `json:"outOfBand,omitempty"`
	// Notes are a chart's.
	Notes string `json:"notes,omitempty"`
	// HelmRecord is set if the resource is done, and Helm's record of its release is left for the user to delete.
	HelmRecord *HelmRecord `json:"helmRecord,omitempty"`
}

// HelmRecord names the Secrets in which Helm records a release.
type HelmRecord struct {
	Namespace string `json:"namespace"`
	Release   string `json:"release"`
}

// Status is the end of a resource's work.
type Status string

// The statuses.
const (
	Done    Status = "done"
	Failed  Status = "failed"
	Skipped Status = "skipped"
)

// DriftOptions say what Drift looks for and what it repairs.
type DriftOptions struct {
	// MissingOnly ignores fields.
	MissingOnly bool
	// Repair recreates missing objects.
	Repair bool
	// Revert applies changed objects again.
	Revert bool
}

// DriftReport lists the objects that were deleted or changed out of band.
type DriftReport struct {
	Stack   string  `json:"stack"`
	Stage   string  `json:"stage"`
	Objects []Drift `json:"objects"`
	// Unapplied names the resources with changes not yet applied.
	Unapplied []string `json:"unapplied,omitempty"`
	// Unchecked names those whose applied content is not known. Only their objects' existence was checked.
	Unchecked []string `json:"unchecked,omitempty"`
	// Failures are the objects that could not be checked at all.
	Failures []DriftFailure `json:"failures,omitempty"`
	// Result is set if anything was to be repaired.
	Result *Result `json:"result,omitempty"`
}

// DriftFailure is one object that could not be checked.
type DriftFailure struct {
	Resource string `json:"resource"`
	ObjectRef
	Error string `json:"error"`
}

// Drift is one object that differs from what was applied.
type Drift struct {
	Resource string `json:"resource"`
	// Cluster names where it is, if the stack has several.
	Cluster string `json:"cluster,omitempty"`
	ObjectRef
	Missing bool `json:"missing,omitempty"`
	// Fields have the live value in Before and the stack's in After.
	Fields []FieldChange `json:"fields,omitempty"`
	Note   string        `json:"note,omitempty"`
	// Repaired is set once the object was repaired or reverted.
	Repaired bool `json:"mended,omitempty"`
}
