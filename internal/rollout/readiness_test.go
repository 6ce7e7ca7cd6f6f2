package rollout_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	k8sschema "k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/yaml"

	"github.com/alchemy/alchemy/internal/k8s/object"
	"github.com/alchemy/alchemy/internal/rollout"
	"github.com/alchemy/alchemy/internal/rollout/watch"
	"github.com/alchemy/alchemy/schema"
)

// created is an object that a test has applied as Alchemy does.
type created struct {
	rollout.Target
	s        scene
	resource k8sschema.GroupVersionResource
}

// create retries until the object's kind is served.
func (s scene) create(plural, text string) created {
	body := parse(text)
	namespace := s.Namespace
	if namespaced, known := object.BuiltinScope(body.GroupVersionKind().GroupKind()); known && !namespaced {
		namespace = ""
	}
	c := created{s: s, resource: body.GroupVersionKind().GroupVersion().WithResource(plural)}
	s.eventually(plural+" to be served", func() bool {
		written, err := s.cluster.Dynamic.Resource(c.resource).Namespace(namespace).Apply(s.t.Context(), body.GetName(), body, metav1.ApplyOptions{FieldManager: "alchemy"})
		if apierrors.IsNotFound(err) {
			return false
		}
		c.Target = s.target(body.GetAPIVersion(), body.GetKind(), must(written, err))
		return true
	})
	return c
}

func (c created) setStatus(status string) {
	patch := must(yaml.YAMLToJSON([]byte("status: " + status)))
	must(c.s.cluster.Dynamic.Resource(c.resource).Namespace(c.Namespace).Patch(c.s.t.Context(), c.Name, types.MergePatchType, patch, metav1.PatchOptions{}, "status"))
}

func (c created) await(o watch.Options) *waiter { return c.s.await(c.s.watcher(), o, c.Target) }

// cactus creates a custom resource, and a CRD of the test's own. columns and status are the CRD's.
func (s scene) cactus(columns, status string) created {
	s.create("customresourcedefinitions", fmt.Sprintf(`{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: cacti.%s.test},
		spec: {group: %[1]s.test, scope: Namespaced, names: {kind: Cactus, plural: cacti}, versions: [{name: v1, served: true, storage: true, subresources: {status: {}},
		additionalPrinterColumns: [%s], schema: {openAPIV3Schema: {type: object, properties: {status: {type: object, x-kubernetes-preserve-unknown-fields: true, %s}}}}}]}}`,
		s.Namespace, columns, status))
	return s.create("cacti", "{apiVersion: "+s.Namespace+".test/v1, kind: Cactus, metadata: {name: a}}")
}

func (s scene) snapshot(config *rest.Config, targets ...rollout.Target) (text string) {
	for _, status := range must(s.watcherWith(config).Snapshot(s.t.Context(), targets, patience)) {
		text += status.Summary() + ";"
	}
	return text
}

func TestACustomResourceIsReadyByItsConditions(t *testing.T) {
	s := newScene(t)
	cactus := s.cactus("", "")
	cactus.await(watch.Options{}).passes()
	if listed := s.snapshot(s.cluster.Config, cactus.Target); listed != "" {
		t.Errorf("a ready one is listed as %s", listed)
	}
	watered := cactus.await(watch.Options{Condition: "Watered"})
	watered.says("no condition Watered yet")
	cactus.setStatus(`{conditions: [{type: Watered, status: "True"}, {type: Synced, status: "False", message: too dry}]}`)
	watered.says("not ready: its condition Synced is False: too dry")
	wantText(t, s.snapshot(s.cluster.Config, cactus.Target), "too dry")
	cactus.setStatus(`{conditions: [{type: Watered, status: "True"}]}`)
	watered.passes()

	unserved := rollout.Target{APIVersion: "gone.test/v1", Kind: "Fern", Namespace: s.Namespace, Name: "a"}
	wantText(t, s.snapshot(s.user([]string{"get", "list"}, "deployments", "replicasets"), cactus.Target, unserved), "unknown: this user may not read it;missing: the cluster does not serve Fern")
}

func TestAStatusColumnMeansThatAControllerMustAnswer(t *testing.T) {
	s := newScene(t)
	cactus := s.cactus(`{name: Phase, type: string, jsonPath: .status.phase}`, `default: {}, properties: {phase: {type: string, default: Pending}}`)
	w := cactus.await(watch.Options{})
	w.says("has not written a status yet")
	cactus.setStatus(`{phase: Growing}`)
	w.passes()
}

// skewedClock puts the server's time a minute ahead.
type skewedClock struct{ next http.RoundTripper }

func (c skewedClock) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := c.next.RoundTrip(request)
	if err == nil {
		response.Header.Set("Date", time.Now().Add(time.Minute).UTC().Format(http.TimeFormat))
	}
	return response, err
}

func TestDeclaredConditionsMayNeverBeWritten(t *testing.T) {
	s := newScene(t)
	cactus := s.cactus("", `properties: {conditions: {type: array, items: {type: object}}}`)
	cactus.await(watch.Options{}).says("has not written a status yet")
	later := rest.CopyConfig(s.cluster.Config)
	later.Wrap(func(next http.RoundTripper) http.RoundTripper { return skewedClock{next} })
	var note string
	s.await(s.watcherWith(later), watch.Options{Warn: func(line string) { note = line }}, cactus.Target).passes()
	wantText(t, note, "no status after 30s")
}

func pvcIsReadyWhenBound(s scene) {
	pvc := func(name string) created {
		return s.create("persistentvolumeclaims", fmt.Sprintf(`{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: %s},
			spec: {storageClassName: %[1]s, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}`, name))
	}
	eager := pvc("eager")
	w := eager.await(watch.Options{})
	w.says("not bound")
	eager.setStatus("{phase: Bound}")
	w.passes()

	lazy := pvc("lazy")
	w = lazy.await(watch.Options{})
	w.says("not bound")
	s.create("storageclasses", `{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: lazy}, provisioner: none.test/disks, volumeBindingMode: WaitForFirstConsumer}`)
	w.passes()
	s.create("persistentvolumeclaims", `{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: named},
		spec: {storageClassName: lazy, volumeName: missing, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}`).await(watch.Options{}).says("not bound")

	w = s.await(s.watcherWith(s.user([]string{"get", "list", "watch"}, "*")), watch.Options{}, lazy.Target)
	w.says("not bound")
	check(s.Event(s.t.Context(), &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: lazy.Name, UID: types.UID(lazy.UID)}}, "WaitForFirstConsumer", "waiting", 0))
	w.passes()
}

func servicesMustAnswer(s scene) {
	service := func(kind string) created {
		return s.create("services", fmt.Sprintf(`{apiVersion: v1, kind: Service, metadata: {name: %s}, spec: {type: %s, ports: [{port: 443}]}}`, strings.ToLower(kind), kind))
	}
	service("ClusterIP").await(watch.Options{}).passes()
	balancer := service("LoadBalancer")
	w := balancer.await(watch.Options{})
	w.says("no address yet")
	balancer.setStatus("{loadBalancer: {ingress: [{hostname: shop.test}]}}")
	w.passes()

	s.await(s.watcher(), watch.Options{}, rollout.Target{APIVersion: "apiregistration.k8s.io/v1", Kind: "APIService", Name: "v1.apps"}).passes()
	api := func(service string) created {
		return s.create("apiservices", `{apiVersion: apiregistration.k8s.io/v1, kind: APIService, metadata: {name: v1.down.test},
			spec: {group: down.test, version: v1, groupPriorityMinimum: 1, versionPriority: 1, `+service+`}}`)
	}
	api("").await(watch.Options{}).passes()
	api("service: {namespace: default, name: missing}").await(watch.Options{}).says("Available is False")
}

func TestOnlyTheStacksOwnPausePasses(t *testing.T) {
	s := newScene(t)
	var note string
	options := watch.Options{Warn: func(line string) { note = line }}
	s.await(s.watcher(), options, s.apply(paused)).passes()
	wantText(t, note, "the stack sets spec.paused")

	target := s.apply()
	must(s.Client.AppsV1().Deployments(s.Namespace).Patch(t.Context(), "web", types.MergePatchType, []byte(`{"spec": {"paused": true}}`), metav1.PatchOptions{FieldManager: "kubectl"}))
	s.await(s.watcher(), watch.Options{}, target).says("only when the Deployment is resumed")

	job := s.create("jobs", `{apiVersion: batch/v1, kind: Job, metadata: {name: a}, spec: {suspend: true, template: {spec: {restartPolicy: Never, containers: [{name: a, image: a}]}}}}`)
	job.await(options).passes()
	wantText(t, note, "the stack sets spec.suspend")
	job.await(watch.Options{RunToCompletion: true}).says("the Job is suspended")
}

func TestAHealthRuleReplacesAWorkloadsReadiness(t *testing.T) {
	s := newScene(t)
	s.release()
	target := s.apply(image("shop/web:2"))
	must(s.Stall("web", unpullable))
	target.Health = []schema.HealthRule{{Ready: "status.updatedReplicas == 2"}}
	s.wantSummary(target, "stuck", "cannot pull")
	target.Health = []schema.HealthRule{{Ready: "status.updatedReplicas == 1"}}
	s.await(s.watcher(), watch.Options{}, target).passes()
}
