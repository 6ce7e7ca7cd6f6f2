package ui

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/alchemy/alchemy/applier"
)

// helmRecords gives the commands that delete Helm's records of the releases that the run took over.
// Each is for one namespace, since a release of the same name in another may still be Helm's.
func (p *page) helmRecords(result *applier.Result) {
	type place struct{ cluster, namespace string }
	clusters, releases := map[string]string{}, map[place][]string{}
	for _, r := range result.Changes.Resources {
		clusters[r.ID] = r.Cluster
	}
	for _, outcome := range result.Resources {
		if record := outcome.HelmRecord; record != nil {
			at := place{clusters[outcome.ID], record.Namespace}
			releases[at] = append(releases[at], record.Release)
		}
	}
	if len(releases) == 0 {
		return
	}
	p.line(0)
	p.line(0, yellow("Delete Helm's records"), plain(", so that `helm uninstall` cannot delete the objects:"))
	for _, at := range slices.SortedFunc(maps.Keys(releases), func(a, b place) int {
		return cmp.Or(cmp.Compare(a.cluster, b.cluster), cmp.Compare(a.namespace, b.namespace))
	}) {
		selector := "owner=helm,name in (" + strings.Join(slices.Sorted(slices.Values(releases[at])), ",") + ")"
		p.line(2, plain("kubectl delete secret -n "+at.namespace+" -l '"+selector+"'"), dim(when(at.cluster != "", "  # on "+at.cluster)))
	}
}
