package applier

import (
	"cmp"
	"context"
	"encoding/base64"
	"fmt"
	"slices"
	"strconv"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/alchemy/alchemy/internal/chart"
	"github.com/alchemy/alchemy/internal/kube"
	"github.com/alchemy/alchemy/internal/object"
)

// history settles whether the chart's release exists already: in the state, under any id, or as Helm's own.
func (r *run) history(ctx context.Context, s *step) (*render, error) {
	if s.extent != wholly && s.record.Release != nil {
		return &render{isUpgrade: s.record.Release.IsUpgrade}, nil
	}
	for _, record := range r.before.Resources {
		if record.Release != nil && record.Identity == s.Identity && record.Cluster == s.site.label {
			return &render{isUpgrade: true}, nil
		}
	}
	records, err := s.site.Client.Probing().List(ctx, kube.Secrets.In(s.Namespace), helmRecords(s), kube.Whole)
	if apierrors.IsForbidden(err) {
		s.warn("cannot tell whether Helm has this release: you may not list Secrets in %s", s.Namespace)
		return &render{}, nil
	}
	if err != nil || len(records) == 0 {
		return &render{}, err
	}
	revision := func(record *kube.Object) int { n, _ := strconv.Atoi(record.GetLabels()["version"]); return n }
	latest := slices.MaxFunc(records, func(a, b *kube.Object) int { return cmp.Compare(revision(a), revision(b)) })
	packed, _ := base64.StdEncoding.DecodeString(object.Field[string](latest.Object, "data", "release")) // the server's own base64
	objects, deployed, err := chart.Installed(packed)
	if err != nil {
		return nil, fmt.Errorf("reading Helm's record, Secret %s: %w", latest.GetName(), err)
	}
	found := &render{isUpgrade: deployed}
	for _, o := range objects {
		found.takenOver = append(found.takenOver, object.KeyOf(o.Body))
	}
	return found, nil
}

func helmRecords(s *step) string { return "owner=helm,name=" + s.Chart.ReleaseName }

// adviseTakeover says what stays Helm's, and how to keep Helm from deleting the rest.
func (r *run) adviseTakeover(s *step) {
	if s.render == nil || !s.render.isUpgrade || s.render.takenOver == nil || s.pending {
		return
	}
	var leftOut []string
	for _, key := range s.render.takenOver {
		wanted := func(namespace string) bool {
			return len(r.wanted.by(place{s.site.label, object.Key{Group: key.Group, Kind: key.Kind, Namespace: namespace, Name: key.Name}})) > 0
		}
		if !wanted(cmp.Or(key.Namespace, s.Namespace)) && !wanted("") {
			leftOut = append(leftOut, key.String())
		}
	}
	if len(leftOut) > 0 {
		s.warn("the stack leaves out these objects of Helm's release, and they stay: %s", strings.Join(leftOut, ", "))
	}
	s.warn("this takes over Helm's release %s. Afterwards remove Helm's record, or a `helm uninstall` would delete it all: kubectl delete secret -n %s -l %s",
		s.Chart.ReleaseName, s.Namespace, helmRecords(s))
}
