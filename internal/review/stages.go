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
	var groups []Group
	index := map[string]int{}
	for _, changes := range all {
		shared := *changes
		shared.Stage, shared.Digest = "", ""
		key := shownOf(shared)
		i, isKnown := index[key]
		if !isKnown {
			index[key], groups = len(groups), append(groups, Group{[]string{changes.Stage}, changes})
			continue
		}
		groups[i].Stages = append(groups[i].Stages, changes.Stage)
		shared.Stage = strings.Join(groups[i].Stages, ", ")
		groups[i].Changes = &shared
	}
	return groups
}

// shownOf leaves out the names of the objects that are only counted.
func shownOf(c applier.Changes) string {
	c.Resources = slices.Clone(c.Resources)
	for i, r := range c.Resources {
		c.Resources[i].Objects = slices.Clone(r.Objects)
		for j, o := range r.Objects {
			if o.Action == applier.None && o.Note == "" {
				c.Resources[i].Objects[j] = applier.ObjectChange{}
			}
		}
	}
	text, _ := json.Marshal(c) // changes always encode
	return string(text)
}
