package parity_test

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/alchemy/alchemy/compiler"
	"github.com/alchemy/alchemy/internal/k8s/fields"
	"github.com/alchemy/alchemy/internal/k8s/object"
	"github.com/alchemy/alchemy/schema"
)

// expected knows the differences that come by chance, and those that docs/internals/helm.md lists.
type expected struct {
	// random has "Kind name path" of each field that differs between two renders.
	random map[string]bool
	// fromCRDFolder has the names of the CRDs that Helm touches only in an install.
	fromCRDFolder map[string]bool
	// unread plans are rendered only if there is a difference to explain, since a large chart takes seconds.
	unread []*schema.Plan
}

func newExpected() *expected {
	return &expected{random: map[string]bool{}, fromCRDFolder: map[string]bool{}}
}

func (e *expected) learn(ctx context.Context, kubeVersion string) (err error) {
	for _, plan := range e.unread {
		err = errors.Join(err, e.read(ctx, plan, kubeVersion))
	}
	e.unread = nil
	return err
}

func (e *expected) read(ctx context.Context, plan *schema.Plan, kubeVersion string) error {
	first, firstErr := compiler.Objects(ctx, plan, compiler.Options{KubeVersion: kubeVersion})
	second, secondErr := compiler.Objects(ctx, plan, compiler.Options{KubeVersion: kubeVersion})
	if err := errors.Join(firstErr, secondErr); err != nil {
		return err
	}
	for n, o := range first {
		key := object.KeyOf(o.Body)
		for _, d := range fields.Compare(o.Body, second[n].Body) {
			e.random[key.Kind+" "+key.Name+" "+strings.Replace(d.Path, "stringData", "data", 1)] = true
		}
		if key.Is(object.CRD) && !strings.Contains(o.Source.File, "/templates/") {
			e.fromCRDFolder[key.Name] = true
		}
	}
	return nil
}

func (e *expected) isFromCRDFolder(id objectID) bool {
	return id.kind == object.CRD.Kind && e.fromCRDFolder[id.name]
}

var (
	assignedByServer = regexp.MustCompile(`^spec\.(clusterIPs?(\[0\])?|healthCheckNodePort|ports\[.*\]\.nodePort)$|controller-uid|job-name|^metadata\.name$`)
	addedByHelm      = regexp.MustCompile(`^metadata\.(annotations\["meta\.helm\.sh/|labels\["app\.kubernetes\.io/managed-by"\])`)
)

// others lists the differences that are not expected after a step.
func (e *expected) others(helm, alchemy map[objectID]*unstructured.Unstructured, verb string) (found []string) {
	for id := range alchemy {
		if helm[id] == nil && (verb != "upgrade" || !e.isFromCRDFolder(id)) {
			found = append(found, fmt.Sprintf("only Alchemy has %v", id))
		}
	}
	for id, o := range helm {
		_, isHook := o.GetAnnotations()["helm.sh/hook"]
		switch {
		case verb != "install" && e.isFromCRDFolder(id):
		case verb != "install" && isHook && alchemy[id] == nil: // Helm never prunes a hook
		case alchemy[id] == nil:
			found = append(found, fmt.Sprintf("only Helm has %v", id))
		default:
			for _, d := range fields.Compare(o.Object, alchemy[id].Object) {
				byChance := assignedByServer.MatchString(d.Path) || e.random[id.kind+" "+id.name+" "+d.Path]
				if !addedByHelm.MatchString(d.Path) && (!byChance || d.Before == nil || d.After == nil) {
					found = append(found, fmt.Sprintf("%v %s: Helm has %.300s, and Alchemy %.300s", id, d.Path, fmt.Sprint(d.Before), fmt.Sprint(d.After)))
				}
			}
		}
	}
	slices.Sort(found)
	return found
}
