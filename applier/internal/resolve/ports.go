package resolve

import (
	"fmt"
	"slices"

	kuberuntime "k8s.io/apimachinery/pkg/runtime"

	"github.com/alchemy/alchemy/applier/internal/normalize"
	"github.com/alchemy/alchemy/schema"
)

// WithNumberedPorts returns the plan, which may be nil, with the number in each place where an object names a port whose name another
// object loses. A resource's fingerprint then covers that number, since it comes from outside the resource.
func WithNumberedPorts(plan *schema.Plan) *schema.Plan {
	if plan == nil {
		return nil
	}
	lost := map[schema.Connection][]normalize.LostPort{}
	for _, r := range plan.Resources {
		for _, o := range r.Objects {
			if ports := normalize.LostPorts(o.Body, r.Namespace); len(ports) > 0 {
				lost[r.Cluster] = append(lost[r.Cluster], ports...)
			}
		}
	}
	if len(lost) == 0 {
		return plan
	}
	numbered := *plan
	numbered.Resources = slices.Clone(plan.Resources)
	for i := range numbered.Resources {
		r := &numbered.Resources[i]
		r.Objects = slices.Clone(r.Objects)
		for n := range r.Objects {
			r.Objects[n].Body = kuberuntime.DeepCopyJSON(r.Objects[n].Body)
			for _, number := range normalize.NumberPorts(r.Objects[n].Body, r.Namespace, lost[r.Cluster]) {
				r.Fingerprint += fmt.Sprint("+", number)
			}
		}
	}
	return &numbered
}
