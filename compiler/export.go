package compiler

import (
	"cmp"
	"context"
	"encoding/base64"
	"slices"
	"strings"
	"sync"

	"github.com/alchemy/alchemy/compiler/internal/layout"
	"github.com/alchemy/alchemy/compiler/internal/tree"
	"github.com/alchemy/alchemy/internal/k8s/object"
	"github.com/alchemy/alchemy/internal/source/kustomize"
	"github.com/alchemy/alchemy/schema"
)

// Exported is a stage's objects, fit to be committed for Argo CD or Flux.
type Exported struct {
	schema.Stack
	// Objects are in apply order. They include those that Options.Only leaves out.
	Objects []ExportedObject
	// Selected has the ids of the resources that Options.Only selects. It is nil if there is no Only.
	Selected map[string]bool
	// ManifestFolders are the real paths of the folders in which the stack takes every manifest.
	ManifestFolders []string
}

// ExportedObject is one object. Its Body is nil if Options.Only leaves it out.
type ExportedObject struct {
	Resource                     string
	Group, Kind, Namespace, Name string
	Body                         map[string]any
}

// Export compiles and renders a stack. It refuses an object whose content is secret, is not known yet, or differs between builds.
func Export(ctx context.Context, path string, o Options) (*Exported, error) {
	o.sources.Charts.Generated = kustomize.Refuse
	var mu sync.Mutex
	var folders []string
	o.sources.Listed = func(folder string) {
		mu.Lock()
		defer mu.Unlock()
		folders = append(folders, folder)
	}
	plan, err := Compile(ctx, path, o)
	if err != nil {
		return nil, err
	}
	l, err := layout.New(ctx, plan, o.rendering())
	if err = cmp.Or(exported(err), failure(ctx, l.Diagnostics)); err != nil {
		return nil, err
	}
	selected, err := o.selection(plan.Resources, l.Edges)
	if err != nil {
		return nil, err
	}
	var diags []tree.Diagnostic
	for _, r := range plan.Resources {
		if selected[r.ID] {
			found, err := notExportable(ctx, &l, &r)
			if diags = append(diags, found...); err != nil {
				return nil, err
			}
		}
	}
	result, isLeftOut, seen := &Exported{Stack: plan.Stack, ManifestFolders: folders}, isOutside(&l, selected), map[object.Key]bool{}
	if len(o.Only) > 0 {
		result.Selected = selected
	}
	var first *schema.Resource
	for _, m := range l.InOrder(plan) {
		one := ExportedObject{Resource: m.Resource.ID, Group: m.Key.Group, Kind: m.Key.Kind, Namespace: m.Key.Namespace, Name: m.Key.Name}
		if !isLeftOut(m) {
			one.Body, first = m.Body, cmp.Or(first, m.Resource)
			switch {
			case !sameCluster(first.Cluster, m.Resource.Cluster):
				diags = append(diags, m.Diagnostic("goes to another cluster than "+first.ID+", and a folder is for one cluster: use --only, with a folder for each"))
			case seen[m.Key]:
				diags = append(diags, m.Diagnostic(m.Key.String()+" is rendered more than once, as a hook, and a kustomization can list it only once: set hooks: false"))
			case object.Field[string](m.Body, "metadata", "annotations", "helm.sh/hook") != "" && o.Warn != nil:
				o.Warn(m.Resource.ID + ": " + m.Key.String() + " is a Helm hook. Argo CD runs it as one, but Flux applies it as an ordinary object")
			}
			seen[m.Key] = true
		}
		result.Objects = append(result.Objects, one)
	}
	return result, failure(ctx, diags)
}

func sameCluster(a, b schema.Connection) bool {
	a.Registry, a.ID = b.Registry, b.ID
	return a == b
}

func notExportable(ctx context.Context, l *layout.Layout, r *schema.Resource) (diags []tree.Diagnostic, err error) {
	refuse := func(at schema.Position, what, has, alternative string) {
		diags = append(diags, tree.Diagnostic{At: at, Path: tree.Path{"resources", r.ID}, Message: what + " has " + has + ", so it cannot be committed", Fix: alternative})
	}
	for _, m := range l.Objects[r.ID] {
		if len(m.LateValues) > 0 {
			has, alternative := describeLate(m.LateValues)
			refuse(m.Source, m.Key.String(), has, alternative)
		}
		if local := object.Field[string](m.Body, "metadata", "annotations", "config.kubernetes.io/local-config"); local != "" && local != "false" {
			refuse(m.Source, m.Key.String(), "the annotation config.kubernetes.io/local-config, for which kustomize leaves it out", "remove the annotation, or the object")
		}
		// Flux decrypts a whole object or a whole file, but a generator has split this file into keys.
		if object.Field[string](m.Body, "data", "sops_mac") != "" {
			refuse(m.Source, m.Key.String(), "the lines of an encrypted env file, which no cluster can decrypt", "write the Secret as a manifest, and encrypt that")
		}
	}
	if r.Chart != nil && len(r.Chart.LateValues) > 0 {
		has, alternative := describeLate(r.Chart.LateValues)
		refuse(r.Source, lateObjects(l.Objects[r.ID], r.Chart), has, alternative)
	}
	unstable, err := l.Unstable(ctx, r.ID)
	for _, key := range unstable {
		refuse(r.Source, key.String(), "a value that the chart generates, or a time", "set that in the chart's values, or point the chart at an existing Secret")
	}
	return diags, err
}

func describeLate(lateValues []schema.LateValue) (has, alternative string) {
	hasPart := func(kind schema.PartKind) bool {
		return slices.ContainsFunc(lateValues, func(v schema.LateValue) bool {
			return slices.ContainsFunc(v.Parts, func(part schema.Part) bool { return part.Kind == kind })
		})
	}
	switch {
	case hasPart(schema.PartEncrypted):
		return "a decrypted value", "put it in an encrypted Secret, in a ManifestSet with decrypt: false, and let the cluster decrypt that"
	case hasPart(schema.PartSecret):
		return "a secret", "refer to a Secret that is created in the cluster, as by External Secrets or Sealed Secrets"
	case hasPart(schema.PartImage):
		return "an image that apply builds", "build the image first, and pass it as a param"
	}
	return "a value that is known only at apply time", "pass the value as a param, or leave the resource out with --only"
}

// lateObjects names the objects in which a chart's late values show, plain or in base64, or else the chart.
func lateObjects(objects []*layout.Object, c *schema.Chart) string {
	var names []string
	for _, m := range objects {
		text, _ := object.Marshal(m.Body) // a body always encodes
		if slices.ContainsFunc(c.LateValues, func(v schema.LateValue) bool {
			written, _ := object.At(c.Values, object.PointerSteps(v.Pointer)...).(string)
			return strings.Contains(string(text), written) || strings.Contains(string(text), base64.StdEncoding.EncodeToString([]byte(written)))
		}) {
			names = append(names, m.Key.String())
		}
	}
	return cmp.Or(strings.Join(names, " and "), "the chart")
}
