package chart

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"helm.sh/helm/v3/pkg/release"
	"helm.sh/helm/v3/pkg/releaseutil"
	"helm.sh/helm/v3/pkg/storage/driver"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"

	"github.com/alchemy/alchemy/internal/k8s/object"
)

// HelmRelease is what Helm's records say of a release.
type HelmRelease struct {
	// Revision is the latest, whatever became of it.
	Revision int
	// Installed is false after `helm uninstall --keep-history`. A release whose last step failed is installed.
	Installed bool
	// Busy means that Helm is at work on it, or was killed.
	Busy bool
	// Objects are those that Helm may have created and not deleted, with their namespaces as rendered.
	Objects []object.Key
	// Deployed is nil unless the latest revision succeeded.
	Deployed *Deployed
}

// Deployed is a revision that Helm deployed, and what it was rendered from.
type Deployed struct {
	ChartVersion string
	Values       map[string]any
	release      *release.Release
}

// Objects returns new copies of the revision's objects, and of its hooks if asked. It leaves out what cannot be read.
func (d *Deployed) Objects(withHooks bool) (objects []Object) {
	manifests := []string{d.release.Manifest}
	for _, hook := range d.release.Hooks {
		if withHooks {
			manifests = append(manifests, hook.Manifest)
		}
	}
	documents, _ := decodeTemplate(d.release.Name, strings.Join(manifests, "\n---\n"))
	for _, document := range documents {
		body, _ := document.Value.(map[string]any)
		generateName(body, d.release.Name, d.release.Version, nil)
		found, _ := document.Objects()
		for _, o := range found {
			objects = append(objects, Object{Object: o})
		}
	}
	return objects
}

// HelmRecords is the label selector of the Secrets in which Helm records a release.
func HelmRecords(releaseName string) string { return "owner=helm,name=" + releaseName }

// ReadHelmRelease decodes the Secrets that HelmRecords selects. With none, it returns the zero value.
func ReadHelmRelease(secrets []map[string]any) (HelmRelease, error) {
	var history []*release.Release
	for _, secret := range secrets {
		revision, err := readRecord(secret)
		if err != nil {
			return HelmRelease{}, fmt.Errorf("reading Helm's record, Secret %s: %w", object.KeyOf(secret).Name, err)
		}
		history = append(history, revision)
	}
	if len(history) == 0 {
		return HelmRelease{}, nil
	}
	releaseutil.Reverse(history, releaseutil.SortByRevision)
	status := history[0].Info.Status
	found := HelmRelease{
		Revision: history[0].Version, Installed: status != release.StatusUninstalled,
		Busy: status.IsPending() || status == release.StatusUninstalling,
	}
	if latest := history[0]; status == release.StatusDeployed && latest.Chart != nil && latest.Chart.Metadata != nil {
		found.Deployed = &Deployed{latest.Chart.Metadata.Version, latest.Config, latest}
	}
	// A failed upgrade prunes nothing, so the objects are those of every revision since the last that was deployed.
	for _, revision := range history {
		if revision.Info.Status == release.StatusUninstalled {
			break
		}
		if err := found.addObjects(revision); err != nil {
			return HelmRelease{}, fmt.Errorf("reading revision %d of Helm's release: %w", revision.Version, err)
		}
		if revision.Info.Status == release.StatusDeployed {
			break
		}
	}
	return found, nil
}

func (r *HelmRelease) addObjects(revision *release.Release) error {
	documents, err := decodeTemplate(revision.Name, revision.Manifest)
	if err != nil {
		return err
	}
	for _, document := range documents {
		objects, err := document.Objects()
		if err != nil {
			return inChart("", err)
		}
		for _, o := range objects {
			if key := object.KeyOf(o.Body); !slices.Contains(r.Objects, key) {
				r.Objects = append(r.Objects, key)
			}
		}
	}
	return nil
}

// readRecord takes one Secret at a time, since Helm passes over a record that it cannot decode.
func readRecord(body map[string]any) (*release.Release, error) {
	var store oneSecret
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(body, &store.secret); err != nil {
		return nil, err
	}
	found, err := driver.NewSecrets(store).List(func(r *release.Release) bool { return r.Info != nil })
	if err != nil {
		return nil, err
	}
	if len(found) == 0 {
		return nil, errDamagedRecord
	}
	return found[0], nil
}

var errDamagedRecord = errors.New("it is damaged; delete it to go on")

// oneSecret puts a Secret behind the one method that Helm's storage calls to list releases.
type oneSecret struct {
	typedcorev1.SecretInterface
	secret corev1.Secret
}

func (s oneSecret) List(context.Context, metav1.ListOptions) (*corev1.SecretList, error) {
	return &corev1.SecretList{Items: []corev1.Secret{s.secret}}, nil
}
