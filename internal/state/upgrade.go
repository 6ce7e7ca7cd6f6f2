package state

import (
	"slices"

	"github.com/alchemy/alchemy/internal/k8s/object"
)

// freeTextFields are where a pod template passes values to a program. A position stands for any item of its list.
var freeTextFields = func() []string {
	paths := []string{"spec.template.metadata.annotations"}
	for _, container := range []string{"spec.template.spec.containers[0].", "spec.template.spec.initContainers[0]."} {
		paths = append(paths, container+"env[0].value", container+"args", container+"command")
		for _, probe := range []string{"livenessProbe", "readinessProbe", "startupProbe"} {
			paths = append(paths, container+probe+".httpGet.httpHeaders[0].value")
		}
	}
	return paths
}()

// upgrade fills in what earlier releases did not record, so that no other code depends on a state's age.
func (s *State) upgrade() {
	for _, resource := range s.Resources {
		// Before format 3, only the lack of a fingerprint said that a resource must be applied again.
		if resource.Fingerprint == "" && resource.Reapply == "" {
			resource.Reapply = Unfinished
		}
		for _, entry := range resource.Objects {
			if s.Version < 3 && (entry.Is(object.Namespace, object.CRD) || (entry.Is(object.Secret) && resource.Kind == "HelmChart")) {
				entry.Provenance = Unrecorded
			}
			// The first release did not record which fields of a workload's old revisions hold secrets.
			if entry.EverMasked == nil && entry.Is(object.Revisioned...) && len(resource.Secrets)+len(entry.Masked) > 0 {
				entry.EverMasked = slices.Concat(entry.Masked, freeTextFields)
			}
		}
	}
}
