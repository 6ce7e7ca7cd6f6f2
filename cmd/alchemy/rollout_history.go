package main

import (
	"encoding/json"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/alchemy/alchemy/cmd/alchemy/internal/ui"
	"github.com/alchemy/alchemy/internal/rollout"
	"github.com/alchemy/alchemy/internal/secret/mask"
)

func newRolloutHistoryCommand(term *ui.Terminal) *cli.Command {
	return newWorkloadCommand(term, "history", "List the revisions that are kept, with what changed in each", func(c *cli.Context, p pickedWorkload) error {
		revisions, err := p.History(c.Context)
		if err != nil {
			return err
		}
		for i := range revisions {
			p.maskRevision(&revisions[i])
		}
		switch {
		case p.isJSON:
			return term.JSON(struct {
				workloadReport
				Revisions []rollout.Revision `json:"revisions"`
			}{p.report(), revisions})
		case len(revisions) == 0:
			term.Note(p.String() + " has no revisions yet")
		default:
			term.RolloutHistory(revisions, time.Now())
		}
		return nil
	})
}

func (p pickedWorkload) maskRevision(revision *rollout.Revision) {
	revision.ChangeCause = p.mask(revision.ChangeCause)
	secret := slices.Concat(p.entry.Masked, p.entry.EverMasked)
	for i := range revision.Images {
		if mask.Holds(secret, "spec.template.spec.containers[0].image") {
			revision.Images[i] = mask.Hidden
		}
	}
	keys := mask.FieldsOf(nil, nil, nil, secret)
	for i := range revision.Changes {
		change := &revision.Changes[i]
		if !p.mayBeSecret(*change, secret) {
			continue
		}
		change.Path = keys.Path(change.Path)
		for _, side := range []*json.RawMessage{&change.Before, &change.After} {
			if *side != nil {
				*side = json.RawMessage(strconv.Quote(mask.Hidden))
			}
		}
	}
}

// freeText matches the fields in which a template passes values to a program.
var freeText = regexp.MustCompile(`\]\.(value|args|command)$|\.annotations\b`)

// mayBeSecret goes by the field as well as the value: old revisions hold old secrets, which no mask knows.
func (p pickedWorkload) mayBeSecret(change rollout.Change, secret []string) bool {
	values := string(change.Before) + " " + string(change.After)
	unrecorded := p.entry.EverMasked == nil && p.takesSecrets && freeText.MatchString(change.Path)
	return mask.Holds(secret, change.Path) || unrecorded || !strings.HasSuffix(change.Path, "].image") && p.mask(values) != values
}
