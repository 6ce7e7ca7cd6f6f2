package diff

import (
	"fmt"
	"slices"
	"strings"

	"github.com/alchemy/alchemy/applier/internal/list"
	"github.com/alchemy/alchemy/applier/internal/model"
	"github.com/alchemy/alchemy/internal/k8s/fields"
	"github.com/alchemy/alchemy/internal/k8s/object"
)

// preflight goes through one resource's dry runs. They give the fields that
// change, find what must be recreated, and stop the resource before it does harm.
type preflight struct {
	Input
	resource  *model.ResourceChange
	obstacles obstacles
	ask       *model.Questions
}

func (p preflight) run() {
	// What exists goes first, since it may turn out to need recreating, which has the rest tried too.
	for _, o := range p.resource.Objects {
		if o.Action != model.Create {
			p.tryExisting(o)
		}
	}
	if p.Request.UpdatesOnly {
		return
	}
	// A rollback must end as its dry run did, so it tries all that a preview does.
	triesAll := p.Request.Preview || ((isRisky(p.resource) || p.Request.KeepData) && !p.Request.NoPreflight)
	if triesAll {
		for _, o := range list.Filter(p.resource.Objects, func(o *model.ObjectChange) bool { return o.Action == model.Create }) {
			p.tryCreation(o)
		}
	}
	p.findPredecessors(triesAll)
	if p.Request.KeepData {
		p.leaveUnaccepted()
	}
	p.decide()
}

// isRisky reports whether the resource prunes, recreates or adopts anything.
func isRisky(r *model.ResourceChange) bool {
	return slices.ContainsFunc(slices.Concat(r.Prunes(), r.Blockers), (*model.Removal).Deletes) ||
		slices.ContainsFunc(r.Objects, func(o *model.ObjectChange) bool { return o.Action == model.Adopt || o.Action == model.Recreate })
}

// dryRun returns the server's answer, or asks for it.
func (p preflight) dryRun(o *model.ObjectChange, kind model.DryRunKind) (answer model.DryRun, answered bool) {
	key := model.DryRunKey{Object: o.DesiredObject, Kind: kind}
	answer, answered = p.Observed.DryRuns[key]
	if answered {
		o.HasUnknownFields = len(answer.Unknown) > 0
		for _, path := range answer.Unknown {
			p.resource.Warn("%s", o.UnknownFieldWarning(path))
		}
		return answer, true
	}
	request := model.DryRunRequest{DryRunKey: key, Live: o.Live, Autoscaled: o.Autoscaled, Patient: p.Replan != nil}
	// A field may be unknown only because its CRD is still to be updated.
	request.Lenient = o.Index == model.FromChart && !p.Wanted.Definition(o.ID).Outstanding()
	request.MayWorkAround = !p.Request.UpdatesOnly
	for _, blocker := range p.resource.Blockers {
		request.FreedPorts = append(request.FreedPorts, portsOf(blocker)...)
	}
	if kind == model.TryRecreate {
		request.FreedPorts = append(request.FreedPorts, model.NodePorts(o.ID.Key, o.Live.Object)...)
	}
	p.ask.DryRuns = append(p.ask.DryRuns, request)
	return answer, false
}

// canBeTried is false while the object's kind or Namespace is still to come.
func (p preflight) canBeTried(o *model.ObjectChange) bool {
	namespace := p.Wanted.Write(o.ID.NamespaceID())
	o.Unverified = o.Ref.Version != o.Version || (namespace.Absent && !namespace.Applied)
	return !o.Unverified
}

func (p preflight) tryCreation(o *model.ObjectChange) {
	switch {
	case !p.canBeTried(o):
	case o.Live != nil:
		p.tryRecreation(o)
	default:
		answer, _ := p.dryRun(o, model.TryCreate)
		o.DryRunErr = answer.Err
	}
}

func (p preflight) tryRecreation(o *model.ObjectChange) {
	if !p.Request.NoPreflight {
		answer, _ := p.dryRun(o, model.TryRecreate)
		o.DryRunErr = answer.Err
	}
}

func (p preflight) tryExisting(o *model.ObjectChange) {
	if p.Request.MissingOnly || (o.Untouched && o.Action == model.Update) {
		o.Action = model.None
		return
	}
	if problem := containerMismatch(o); problem != "" && p.Request.Recreate {
		p.recreate(o, problem, nil)
	} else if problem != "" {
		o.Refused = fmt.Errorf("%s; write it as a Manifest, or delete and create it with --recreate", problem)
	}
	if o.Refused != nil {
		return
	}
	if p.canBeTried(o) && o.Action != model.Recreate && p.tryUpdate(o) {
		return
	}
	// With no result from the server, the change is what is sent over what is there.
	o.Differences = fields.Compare(o.Live.Object, fields.Overlay(o.Live.Object, o.Body.Content()))
	if o.Action == model.Recreate && !o.Unverified {
		p.tryRecreation(o)
	}
}

// tryUpdate reports false if the server refused the update.
func (p preflight) tryUpdate(o *model.ObjectChange) (passed bool) {
	answer, answered := p.dryRun(o, model.TryUpdate)
	switch {
	case !answered:
		return true
	case answer.Err == nil:
		o.Live, o.NextSpec, o.Differences = answer.Live, answer.NextSpec, answer.Differences
		if answer.Workaround != 0 || answer.Note != "" {
			p.workAround(o, answer)
		} else if len(o.Differences) == 0 && o.Action == model.Update && o.KeptReplicas == nil {
			o.Action = model.None
		}
		return true
	case answer.Obstacle != nil && (!p.Request.Recreate || len(answer.Immutable) == 0):
		o.Refused = answer.Obstacle
	case len(answer.Immutable) == 0:
		if o.DryRunErr = answer.Err; p.passesOnlyAsCreate(o) {
			problem := fmt.Sprintf("the server would create it, but refuses the update (%v)", answer.Err)
			if o.DryRunErr = nil; p.recreate(o, problem, nil) {
				o.Note = problem
			}
		}
	case p.recreate(o, strings.Join(answer.Immutable, ", ")+" cannot be changed", answer.Immutable):
		o.Note = strings.Join(answer.Immutable, ", ") + " cannot be changed in place"
	case o.Body.HasPlaceholders() && !p.Request.UpdatesOnly:
		o.DryRunErr, o.Refused = o.Refused, nil // the real value may be the live one
	}
	return false
}

// passesOnlyAsCreate reports whether validation or admission refuses the update, and accepts the same body as a new object.
func (p preflight) passesOnlyAsCreate(o *model.ObjectChange) bool {
	// A CRD's refusals are about its stored instances, which a recreate would delete.
	if p.Request.UpdatesOnly || o.ID.Is(object.CRD) || !isDenial(o.DryRunErr) || p.mayPassLater(o) || p.obstacles.webhookBehind(o.DryRunErr) != nil {
		return false
	}
	answer, answered := p.dryRun(o, model.TryRecreate)
	return answered && answer.Err == nil
}

// recreate has the object deleted and created, or else refuses it.
func (p preflight) recreate(o *model.ObjectChange, problem string, immutable []string) bool {
	if p.Request.Recreate || o.Disposable {
		p.ask.Others = p.Observed.Others == nil
	}
	o.Refused = p.rules().RefuseRecreate(o, problem, immutable, p.Observed.Others)
	// Between the delete and the create, the password would be only in this process.
	if o.HoldsPassword && !p.resource.Release.Rotates {
		o.Refused = fmt.Errorf("%s, and recreating it could lose its generated password: pass --recreate --rotate %s to generate a new one, "+
			"or set the live one in the chart's values first", problem, o.Resource)
	}
	if o.Refused == nil {
		o.Action = model.Recreate
	}
	return o.Refused == nil
}

// containerMismatch objects to adopting a workload whose container has another name: lists merge by name.
func containerMismatch(o *model.ObjectChange) string {
	if o.Action != model.Adopt || o.Container == "" {
		return ""
	}
	names := list.Map(object.Items(o.Live.Object, "spec", "template", "spec", "containers"), func(container map[string]any) string {
		return object.Field[string](container, "name")
	})
	if slices.Contains(names, o.Container) {
		return ""
	}
	return fmt.Sprintf("cannot be adopted: its containers are %s, and none is named %s, so it would gain a second one", strings.Join(names, ", "), o.Container)
}
