// Package builtin expands a resource of one of Alchemy's own kinds into objects and outputs. Each kind has a file.
package builtin

import (
	"context"
	"encoding/json"

	"github.com/alchemy/alchemy/compiler/internal/tree"
	"github.com/alchemy/alchemy/internal/source/kustomize"
	"github.com/alchemy/alchemy/schema"
)

// kind is what the compiler adds to a kind's definition in the schema.
type kind struct {
	// check holds the rules about the objects that the fields make. It runs even if some field has an error.
	check func(*resource)
	// expand sets the resource's identity, objects and outputs.
	expand func(context.Context, *resource)
	// minObjects is the least number of objects that a resource declares, as written.
	minObjects func(spec *tree.Node) int
}

var kinds = map[string]kind{
	"Deployment":  {checkDeployment, expandDeployment, deploymentObjects},
	"Job":         {expand: expandJob, minObjects: func(*tree.Node) int { return 2 }},
	"Manifest":    {expand: expandManifest, minObjects: func(*tree.Node) int { return 1 }},
	"ManifestSet": {expand: expandManifestSet},
	"HelmChart":   {expand: expandChart},
	"Stack":       {expand: expandStack},
	"Existing":    {expand: expandExisting},
}

// Input is one resource, with its references and its defaults filled in.
type Input struct {
	ID, Spec *tree.Node
	// Plan has what is common to all kinds.
	Plan     schema.Resource
	Stack    schema.Stack
	Progress func(string)
	Sources  Sources
	// Tracing asks for the Origins.
	Tracing bool
}

// Expanded is a resource's objects and outputs.
type Expanded struct {
	Plan    schema.Resource
	Outputs map[string]*tree.Node
	// Lacking says why it has fewer outputs than its kind.
	Lacking string
	// Origins holds the drafts that each object was made from.
	Origins [][]any
	// Inflated are the charts that a kustomization rendered, in no particular order.
	Inflated []kustomize.InflatedChart
}

// MinObjects is the least number of objects that a resource declares, as written.
func MinObjects(spec *tree.Node) int {
	if minObjects := kinds[spec.Get("kind").String()].minObjects; minObjects != nil {
		return minObjects(spec)
	}
	return 0
}

// Check reports what is wrong between a resource's fields.
func Check(in Input, report *tree.Report) {
	if check := kinds[in.Plan.Kind].check; check != nil {
		check(newResource(in, report))
	}
}

// Expand takes a resource that has passed Check. It returns nil if it has reported an error.
func Expand(ctx context.Context, in Input, report *tree.Report) *Expanded {
	r, before := newResource(in, report), len(report.Diagnostics)
	kinds[in.Plan.Kind].expand(ctx, r)
	r.checkCiphertext()
	if len(report.Diagnostics) > before {
		return nil
	}
	return r.finish()
}

func (r *resource) finish() *Expanded {
	r.plan.Outputs = make(map[string]schema.Output, len(r.outputs))
	for name, value := range r.outputs {
		r.plan.Outputs[name] = planOutput(value)
	}
	r.plan.Fingerprint = r.fingerprint()
	return &Expanded{Plan: r.plan, Outputs: r.outputs, Lacking: r.lacking, Origins: r.origins, Inflated: r.inflated}
}

// planOutput is a value as the plan holds it.
func planOutput(value *tree.Node) schema.Output {
	if value.Parts != nil {
		return schema.Output{Parts: value.Parts}
	}
	// A stack's values always encode.
	data, _ := json.Marshal(tree.Plain(value, tree.AsWritten))
	return schema.Output{Value: data}
}
