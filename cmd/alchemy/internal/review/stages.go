package review

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/alchemy/alchemy/applier"
)

// Group is the stages that have the same changes.
type Group struct {
	Stages []string
	// Changes has all their names for its stage. A digest is one stage's, so it has none if they are several.
	Changes *applier.Changes
}

// SameChanges groups the stages of one stack, in the order of the first of each group.
func SameChanges(all []*applier.Changes) []Group {
	return each(groups(all, shownOf), func(same []*applier.Changes) Group {
		stages := each(same, func(c *applier.Changes) string { return c.Stage })
		shared := *same[0]
		if len(same) > 1 {
			shared.Stage, shared.Digest = strings.Join(stages, ", "), ""
		}
		return Group{stages, &shared}
	})
}

// shownOf is equal for stages whose plans read the same. It leaves out the names of the objects that are only counted.
func shownOf(changes *applier.Changes) string {
	c := *changes
	c.Stage, c.Digest, c.Resources = "", "", slices.Clone(c.Resources)
	for i, r := range c.Resources {
		c.Resources[i].Objects = slices.Clone(r.Objects)
		for j, o := range r.Objects {
			if isOnlyCounted(o) {
				c.Resources[i].Objects[j] = applier.ObjectChange{}
			}
		}
	}
	text, _ := json.Marshal(c) // changes always encode
	return string(text)
}
