package model

import "github.com/alchemy/alchemy/internal/state"

// Stored is what is fixed for the resources of a plan that comes from the history. It is all by id.
type Stored struct {
	// Clusters are where they went, whatever their connections lead to for today's user.
	Clusters map[string]state.Cluster
	Images   map[string]state.Image
	// SecretSwitches is that of state.Revision.
	SecretSwitches []string
	// Unknown resources have only an id and a kind in the plan, and are left alone.
	Unknown map[string]bool
}

// NotAccepted starts the note on a custom resource that a rollback cannot apply.
const NotAccepted = "left as it is, since the current CRD does not accept it: "

// LeftObject is an object that a resource wants, but that the run leaves as it is, even if it is missing.
type LeftObject struct {
	*DesiredObject
	Note string
	// Mark is its entry's Skipped.
	Mark string
	// UnusedCopy means that it is a CRD of a crds folder, and that another chart's copy is used.
	UnusedCopy bool
}
