package compiler

import (
	"slices"

	"github.com/go-openapi/jsonpointer"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/alchemy/alchemy/compiler/internal/digest"
	"github.com/alchemy/alchemy/internal/k8s/object"
	"github.com/alchemy/alchemy/internal/secret/secrets"
	"github.com/alchemy/alchemy/internal/secret/sops"
	"github.com/alchemy/alchemy/schema"
)

// changedMark follows a late value that is written as before, and will have another value.
const changedMark = "-changed"

// latePlace is where a late value is. The key is zero in a chart's values.
type latePlace struct {
	resource string
	key      object.Key
	pointer  string
}

// withChangedLateValues returns after, with a mark on each late value whose ciphertext or image source differs from before.
// That needs no key, and the mark reaches whatever depends on the value, such as a pod template's checksum.
func withChangedLateValues(before, after *schema.Plan) *schema.Plan {
	if before == nil || after == nil {
		return after
	}
	old, now, earlier := newLateInputs(before), newLateInputs(after), map[latePlace]string{}
	for _, r := range before.Resources {
		eachBody(&r, func(key object.Key, _ *map[string]any, lateValues []schema.LateValue) {
			for _, v := range lateValues {
				earlier[latePlace{r.ID, key, v.Pointer}] = old.of(v)
			}
		})
	}
	marked := *after
	marked.Resources = slices.Clone(after.Resources)
	for i := range marked.Resources {
		r := &marked.Resources[i]
		if r.Objects = slices.Clone(r.Objects); r.Chart != nil {
			r.Chart = new(*r.Chart)
		}
		eachBody(r, func(key object.Key, body *map[string]any, lateValues []schema.LateValue) {
			for _, v := range lateValues {
				if was, existed := earlier[latePlace{r.ID, key, v.Pointer}]; existed && was != now.of(v) {
					*body = runtime.DeepCopyJSON(*body)
					written, _ := object.At(*body, object.PointerSteps(v.Pointer)...).(string)
					pointer, _ := jsonpointer.New(v.Pointer) // the compiler wrote it
					_, _ = pointer.Set(*body, written+changedMark)
				}
			}
		})
	}
	return &marked
}

func eachBody(r *schema.Resource, visit func(key object.Key, body *map[string]any, lateValues []schema.LateValue)) {
	for i, o := range r.Objects {
		visit(object.KeyOf(o.Body), &r.Objects[i].Body, o.LateValues)
	}
	if r.Chart != nil {
		visit(object.Key{}, &r.Chart.Values, r.Chart.LateValues)
	}
}

// lateInputs finds what a plan's late values depend on, as far as the plan tells.
type lateInputs struct {
	resources map[string]*schema.Resource
	// secrets are the encrypted files, with the one that wins first.
	secrets []*secrets.File
	// ciphertexts is by a file's content.
	ciphertexts map[string]map[string]string
}

func newLateInputs(plan *schema.Plan) lateInputs {
	in := lateInputs{resources: map[string]*schema.Resource{}, ciphertexts: map[string]map[string]string{}}
	for i, r := range plan.Resources {
		in.resources[r.ID] = &plan.Resources[i]
	}
	for _, planned := range slices.Backward(plan.Secrets) {
		if planned.Ciphertext == "" {
			continue
		}
		if file, err := secrets.Open(plan.Dir, planned); err == nil { // the compiler has opened it once
			in.secrets = append(in.secrets, file)
		}
	}
	return in
}

// of leaves out the text parts, which show as they are.
func (in lateInputs) of(v schema.LateValue, within ...schema.Part) string {
	var inputs []any
	for _, part := range v.Parts {
		switch from := in.resources[part.Resource]; {
		case part.Kind == schema.PartSecret:
			if i := slices.IndexFunc(in.secrets, func(f *secrets.File) bool { return f.Has(part.Text) }); i >= 0 {
				inputs = append(inputs, in.secrets[i].Stored(part.Text))
			}
		case from == nil || slices.Contains(within, part):
		case part.Kind == schema.PartEncrypted:
			file := from.Encrypted[part.Object]
			if in.ciphertexts[file.Ciphertext] == nil {
				in.ciphertexts[file.Ciphertext] = sops.Ciphertexts(file)
			}
			inputs = append(inputs, in.ciphertexts[file.Ciphertext][part.Text])
		case part.Kind == schema.PartImage:
			inputs = append(inputs, from.Workload.Image.Fingerprint)
		case part.Kind == schema.PartDigest:
			inputs = append(inputs, from.Objects[part.Object].Body)
			for _, inner := range from.Objects[part.Object].LateValues {
				inputs = append(inputs, in.of(inner, append(within, part)...))
			}
		}
	}
	return digest.Of(inputs)
}
