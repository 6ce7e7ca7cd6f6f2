package state

import (
	"time"

	"github.com/alchemy/alchemy/internal/k8s/object"
)

// Release says how a chart was last applied in full.
type Release struct {
	IsUpgrade bool `json:"isUpgrade,omitempty"`
	// Revision is .Release.Revision. Zero means 1.
	Revision int `json:"revision,omitempty"`
	// DeleteHooks means that it has hooks for an uninstall. If Render is nil, false means that this is not known.
	DeleteHooks bool `json:"deleteHooks,omitempty"`
	// Render is nil if the chart was last applied with a state of format 1 or 2.
	Render *Render `json:"render,omitempty"`
}

// Render is what a later run needs to tell whether a chart still renders the same objects.
type Render struct {
	// Digest is a keyed digest of the objects and hooks, with repeatable text for each generated value.
	Digest string `json:"digest"`
	// Time is what the templates saw as now, if they asked.
	Time time.Time `json:"time,omitzero"`
	// Inputs has a keyed digest of each input, by the name that a plan gives it.
	Inputs map[string]string `json:"inputs,omitempty"`
	// Lookups are the objects that it looked up. A list has no name.
	Lookups []object.Key `json:"lookups,omitempty"`
	// APIs are those that it tested for, or AllAPIs.
	APIs []string `json:"apis,omitempty"`
	// Unseen are its own objects that it asked about before they existed.
	Unseen []object.Key `json:"unseen,omitempty"`
	// UnseenKeys has keyed digests of the keys that it added to the data of the others.
	UnseenKeys []string `json:"unseenKeys,omitempty"`
	// Answers is a keyed digest of the other resources' entries that bear on Lookups and APIs.
	Answers string `json:"answers,omitempty"`
	// SecretSwitches means that a secret decides which objects or fields there are.
	SecretSwitches bool `json:"secretSwitches,omitempty"`
	// OnlyFills means that its values from the cluster and from other stacks only fill fields in, so a render without them has all the others.
	OnlyFills bool `json:"onlyFills,omitempty"`
}

// AllAPIs stands for any API in Render.APIs.
const AllAPIs = "*"

// LastRender is nil unless the resource is a chart with a record of its render. The record may be nil.
func (r *Resource) LastRender() *Render {
	if r == nil || r.Release == nil {
		return nil
	}
	return r.Release.Render
}

// Generated is a keyed digest of a password. With no Length, it is of the rest of a field that depends on one,
// of the path of such a field that also depends on a secret, or of the place in the chart of a password that the object does not show.
type Generated struct {
	Length int    `json:"length,omitempty"`
	Digest string `json:"digest"`
	// Site, Item and Names are keyed digests of a password's funcs.Generated. Spaces separate those of the names.
	Site  string `json:"site,omitempty"`
	Item  string `json:"item,omitempty"`
	Names string `json:"names,omitempty"`
}
