package builtin

import (
	"cmp"
	"context"
	"slices"

	"github.com/alchemy/alchemy/compiler/internal/tree"
	"github.com/alchemy/alchemy/internal/source/image"
	"github.com/alchemy/alchemy/schema"
)

// image is the container's image: as given, or late if it is to be built.
func (w *workload) image(ctx context.Context) *tree.Node {
	if plain := w.spec.Get("image"); plain != nil {
		return plain
	}
	source := schema.ImageSource{
		Main:       w.spec.Get("main").String(),
		BaseImage:  w.spec.Get("baseImage").String(),
		Context:    w.spec.Get("context").String(),
		Dockerfile: w.spec.Get("dockerfile").String(),
		Platform:   w.spec.Get("platform").String(),
	}
	if arguments := w.spec.Get("buildArgs").Entries(); len(arguments) > 0 {
		source.BuildArgs = map[string]string{}
		for _, f := range arguments {
			source.BuildArgs[f.Key.Text] = f.Value.Text
		}
	}
	fingerprint := image.Fingerprint
	if w.sources.Root.Dir != "" {
		fingerprint = image.FingerprintWithoutGit
	}
	var err error
	if source.Fingerprint, err = fingerprint(ctx, w.dir, source); err != nil {
		w.fail(cmp.Or(w.spec.Get("main"), w.spec.Get("context")), err)
	}
	w.plan.Workload = &schema.Workload{Name: w.name.Text, Image: &source}
	w.meaning = append(w.meaning, w.sourceFingerprint())
	return w.lateOutput("image", schema.Part{Kind: schema.PartImage, Resource: w.plan.ID})
}

// sourceFingerprint is that of the image to build, if there is one.
func (w *workload) sourceFingerprint() string {
	if w.plan.Workload == nil || w.plan.Workload.Image == nil {
		return ""
	}
	return w.plan.Workload.Image.Fingerprint
}

func (w *workload) setIdentity() {
	policies := w.spec.Get("identity", "managedPolicyArns")
	if policies == nil {
		return
	}
	arns := []string{}
	for _, arn := range policies.Items {
		arns = append(arns, arn.Text)
	}
	slices.Sort(arns)
	w.plan.Workload = cmp.Or(w.plan.Workload, &schema.Workload{Name: w.name.Text})
	w.plan.Workload.Identity = &schema.Identity{ManagedPolicyARNs: slices.Compact(arns)}
	w.meaning = append(w.meaning, w.plan.Workload.Identity)
}
