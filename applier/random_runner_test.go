package applier_test

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/alchemy/alchemy/applier"
	"github.com/alchemy/alchemy/compiler"
	"github.com/alchemy/alchemy/internal/dev/testcluster"
	"github.com/alchemy/alchemy/internal/k8s/object"
	"github.com/alchemy/alchemy/internal/state"
	"github.com/alchemy/alchemy/schema"
)

// snapshot is the cluster at one moment.
type snapshot struct {
	objects map[string]liveObject
	// recorded has the objects in each state.
	recorded map[target][]string
	// settled has those of which some state has an entry that is no unfinished adoption.
	settled set
	// revisions has the number of each state's newest, and blobs counts the Secrets that hold them.
	revisions, blobs map[target]int
}

type liveObject struct {
	uid, content string
	markedToKeep bool
}

// outcome is all that was seen of one step.
type outcome struct {
	// acted is false if there was nothing to do by hand, or the question never came. before follows the act.
	acted         bool
	before, after snapshot
	err           error
	// struck is false if the run ended before its mishap.
	struck bool
	// sent has the objects that the run tried to write, and applied and deleted those for which it heard of a success.
	sent, applied, deleted set
	// orphaned has the Namespace or the CRD, if the run said that a chart had found it, or that it holds what stays,
	// and the hooks that it left to the same release in another stack.
	orphaned    set
	writes      []string
	placeholder string
	// again has the writes and the error of a second apply, after one that succeeded.
	again []string
}

type set map[string]bool

func (o outcome) String() string {
	text := "     wrote: " + strings.Join(o.writes, ", ") + "\n"
	if o.err != nil {
		text += "     failed: " + strings.ReplaceAll(o.err.Error(), "\n", " | ") + "\n"
	}
	text += "     live:"
	for _, name := range slices.Sorted(maps.Keys(o.after.objects)) {
		text += fmt.Sprintf(" %s[%s]", name, o.after.objects[name].content)
	}
	return text + fmt.Sprintf("; recorded: %v\n", o.after.recorded)
}

// runner takes steps on a cluster with no controllers, and plays the few that it needs.
type runner struct {
	*world
	admin admin
	now   snapshot
	plans map[planKey]*schema.Plan
	// seen has the objects that may exist, so that a snapshot reads no other kind.
	seen set
}

type planKey struct {
	file   *stackFile
	target target
}

func newRunner(t *testing.T) *runner {
	w := worldOn(t, testcluster.Bare(t))
	r := &runner{world: w, admin: admin{w.cluster, w.ns}, plans: map[planKey]*schema.Plan{}, seen: set{}}
	t.Cleanup(func() { _ = r.admin.delete(locate(theCRD, r.ns)) }) // if there is one, it slows every other history
	return r
}

func (r *runner) take(s step) outcome {
	o := outcome{before: r.now}
	for _, name := range s.file.wanted() {
		r.seen[name] = true
	}
	byHand := func() {
		if !o.acted && r.act(s.byHand) {
			o.acted, o.before = true, r.snapshot()
			r.playDeploymentController(s)
		}
	}
	if !s.atQuestion {
		byHand()
	}
	if r.now.objects[workload].uid != "" {
		r.playDeploymentController(s)
	}
	r.secrets["PW"] = s.password
	r.options.Only, r.options.Force, r.options.Recreate = strings.Fields(s.only), s.force, s.recreate
	r.options.AllowEmpty, r.options.AllowDataLoss, r.options.TakeOver = true, s.allowDataLoss, s.takeOver
	r.options.WaitTimeout = time.Minute // a killed run's wait goes on trying to read
	r.options.Approve = func(*applier.Changes) error { byHand(); return nil }

	ctx, interrupt := context.WithCancel(r.Context())
	defer interrupt()
	struck := r.arrange(s, interrupt)
	plan, started := asJSON(r.compile(s)), time.Now()
	o.err = r.perform(ctx, s)
	if asJSON(r.compile(s)) != plan {
		r.Error("the run changed the plan that it was given")
	}
	r.proxy.Intercept(nil)
	// On a starved machine a run may lose its lock, which must be as safe as a kill.
	o.struck = struck() || (errors.Is(o.err, state.ErrLockLost) && time.Since(started) > 10*time.Second)
	r.readRequests(&o)
	o.orphaned = set{}
	for name, kind := range map[string]string{theNamespace: "Namespace", theCRD: "CustomResourceDefinition"} {
		o.orphaned[name] = regexp.MustCompile(kind + ` \S+ kept: (deleting it would take|it existed before)`).MatchString(r.said())
	}
	for _, hook := range regexp.MustCompile(`/(\S+) kept: the same release in another stack`).FindAllStringSubmatch(r.said(), -1) {
		o.orphaned[hook[1]] = true
	}
	if o.struck {
		r.must(r.admin.expireLease(r.ns, s.target.stack, s.target.stage))
	}
	// What --only selects can grow once a chart is known to need a Namespace or a CRD.
	mayGrow := s.only != "" && slices.ContainsFunc(of(inNamespace, theWidget), s.file.wants)
	if s.verb == applyVerb && o.err == nil && !mayGrow && !s.lacksSecret() {
		r.options.Force, r.options.Approve = false, nil
		err := r.perform(r.Context(), s)
		o.again = r.allWrites()
		if err != nil {
			o.again = append(o.again, err.Error())
		}
	}
	r.finishDeletions(o)
	r.now = r.snapshot()
	o.after = r.now
	return o
}

func (r *runner) perform(ctx context.Context, s step) (err error) {
	switch {
	case s.revision != 0:
		_, err = r.applier().Rollback(ctx, r.compile(s).Stack, applier.RollbackOptions{To: s.revision})
	case s.verb == applyVerb:
		_, err = r.applier().Apply(ctx, r.compile(s))
	case s.verb == driftVerb:
		_, err = r.applier().Drift(ctx, r.compile(s), applier.DriftOptions{Repair: true, Revert: true})
	case s.verb == destroyVerb:
		_, err = r.applier().Destroy(ctx, r.compile(s))
	}
	return err
}

func (r *runner) compile(s step) *schema.Plan {
	key := planKey{s.file, s.target}
	if r.plans[key] == nil {
		for name, text := range s.file.render(s.target.stack) {
			r.file(name, strings.ReplaceAll(text, "$NS", r.ns))
		}
		plan, err := compiler.Compile(r.Context(), r.dir, compiler.Options{Stage: s.target.stage})
		r.must(err)
		r.plans[key] = plan
	}
	return r.plans[key]
}

// arrange has the proxy bring the step's mishap about. The result tells whether it did.
func (r *runner) arrange(s step, interrupt func()) (struck func() bool) {
	var mu sync.Mutex
	writes, hit := 0, s.mishap.kind == neverReady
	r.proxy.Intercept(func(request testcluster.Request) (fault testcluster.Fault) {
		mu.Lock()
		defer mu.Unlock()
		if request.IsWrite() {
			writes++
		}
		switch kind, due := s.mishap.kind, writes > s.mishap.writes; {
		case (kind == killed || kind == killedUnseen) && due:
			fault, hit = testcluster.Fault{Status: http.StatusBadRequest, Message: "killed", After: kind == killedUnseen && !hit}, true
		case kind == interrupted && due:
			hit = true
			interrupt()
		case kind == refused && request.Method != http.MethodGet && r.nameIn(request) == s.mishap.object:
			fault, hit = testcluster.Fault{Status: http.StatusUnprocessableEntity, Message: "refused"}, true
		}
		if request.IsWrite() && describe(request) == "PATCH deployments/"+workload {
			fault.Answered = func(int) { r.playDeploymentController(s) }
		}
		return fault
	})
	return func() bool {
		mu.Lock()
		defer mu.Unlock()
		return hit
	}
}

// playDeploymentController says that the workload's rollout has ended, well or badly. It may run on the proxy's goroutine.
func (r *runner) playDeploymentController(s step) {
	id, conditions := locate(workload, r.ns), "null"
	if s.mishap.kind == neverReady {
		conditions = "[{type: Progressing, status: 'False', reason: ProgressDeadlineExceeded}]"
	}
	live, err := r.admin.get(id)
	if live != nil {
		err = r.admin.patch(id, fmt.Sprintf("status: {observedGeneration: %d, conditions: %s}", live.GetGeneration(), conditions), "status")
	}
	if err != nil {
		r.Error(err)
	}
}

// finishDeletions plays the namespace controller, and waits for a deleted CRD to go.
func (r *runner) finishDeletions(o outcome) {
	if o.sent[theNamespace] {
		namespaces := r.cluster.Client.CoreV1().Namespaces()
		if more, err := namespaces.Get(r.Context(), r.ns+"-more", metav1.GetOptions{}); err == nil && more.DeletionTimestamp != nil {
			for _, kind := range of("ConfigMap", "PersistentVolumeClaim") {
				r.must(r.admin.api(kind, more.Name).DeleteCollection(r.Context(), metav1.DeleteOptions{}, metav1.ListOptions{}))
			}
			more.Spec.Finalizers = nil
			_, err = namespaces.Finalize(r.Context(), more, metav1.UpdateOptions{})
			r.must(err)
		}
	}
	if id := locate(theCRD, r.ns); o.sent[theCRD] {
		r.eventually("the CRD is gone, or stays", func() bool {
			crd, err := r.admin.api(id.kind, "").Get(r.Context(), id.name, metav1.GetOptions{})
			return apierrors.IsNotFound(err) || (err == nil && crd.GetDeletionTimestamp() == nil)
		})
	}
}

// act reports whether there was anything to act on.
func (r *runner) act(a act) bool {
	id := locate(a.object, r.ns)
	_, exists := r.now.objects[a.object]
	_, hasPlace := r.now.objects[containerOf(a.object)]
	switch {
	case a.kind == makesAnew || a.kind == makesAnewWithAlchemy:
		if containerOf(a.object) != "" && !hasPlace {
			return false
		}
		if r.seen[a.object] = true; exists {
			r.must(r.admin.delete(id))
		}
		r.must(r.admin.create(id, map[bool]string{false: "someone", true: "alchemy"}[a.kind == makesAnewWithAlchemy], foreignFields[id.kind]))
	case a.kind == "" || !exists:
		return false
	case a.kind == deletes:
		r.must(r.admin.delete(id))
	case a.kind == marksToKeep:
		r.must(r.admin.patch(id, "metadata: {annotations: {helm.sh/resource-policy: keep}}"))
	case a.object == workload:
		r.must(r.admin.patch(id, "[{op: replace, path: /spec/template/spec/containers/0/image, value: edited}]"))
	default:
		r.must(r.admin.patch(id, handEdits[id.kind]))
	}
	return true
}

var (
	foreignFields = map[string]string{"ConfigMap": "data: {v: theirs}", "Widget": "spec: {v: theirs}", "PersistentVolumeClaim": pvcSpec}
	handEdits     = map[string]string{
		"ConfigMap": "data: {v: edited}", "Widget": "spec: {v: edited}", "Secret": "data: {PW: null}",
		"Deployment": "[{op: add, path: /spec/template/spec/containers/0/args/0, value: --debug}]",
	}
)

// shortName undoes locate. It is empty for an object that the model leaves out.
func (r *runner) shortName(kind, name string) string {
	switch {
	case kind == "ServiceAccount" || kind == "Lease" || strings.HasPrefix(name, "alchemy."):
		return ""
	case name == r.ns+"-more":
		return theNamespace
	case name == "widgets."+r.ns+".test":
		return theCRD
	}
	return name
}

func (r *runner) nameIn(request testcluster.Request) string {
	if request.Method == http.MethodPost || path.Base(request.Path) == "secrets" || strings.Contains(request.Path, "/serviceaccounts/") {
		return ""
	}
	return r.shortName("", path.Base(request.Path))
}

func (r *runner) readRequests(o *outcome) {
	o.sent, o.applied, o.deleted, o.placeholder = set{}, set{}, set{}, writeWithPlaceholder(r.proxy.Requests())
	for _, request := range r.proxy.Requests() {
		name := r.nameIn(request)
		if !request.IsWrite() || name == "" {
			continue
		}
		succeeded := request.Status/100 == 2
		o.sent[name], o.writes = true, append(o.writes, request.Method+" "+name+when(!succeeded, fmt.Sprintf(" (%d)", request.Status)))
		if succeeded && request.Method == http.MethodDelete {
			o.deleted[name] = true
		} else if succeeded {
			o.applied[name] = true
		}
	}
}

func (r *runner) snapshot() snapshot {
	now := snapshot{map[string]liveObject{}, map[target][]string{}, set{}, map[target]int{}, map[target]int{}}
	places := map[objectID]bool{{kind: "Secret", namespace: r.ns}: true, {kind: "ConfigMap", namespace: r.ns}: true}
	for name := range r.seen {
		id := locate(name, r.ns)
		places[objectID{id.kind, id.namespace, when(id.namespace == "", id.name)}] = true
	}
	for at := range places {
		list, err := r.admin.api(at.kind, at.namespace).List(r.Context(), metav1.ListOptions{FieldSelector: when(at.name != "", "metadata.name="+at.name)})
		if apierrors.IsNotFound(err) {
			continue // the CRD is gone
		}
		r.must(err)
		for _, o := range list.Items {
			if state.NameOf(&o) != "" {
				r.readState(&o, now)
			} else if labels := o.GetLabels(); labels["alchemy/pack"] != "" {
				r.unpack(&o, "pack")
				now.blobs[target{labels["alchemy/stack"], labels["alchemy/stage"]}]++
			} else if name := r.shortName(at.kind, o.GetName()); name != "" {
				policy := o.GetAnnotations()["helm.sh/resource-policy"]
				now.objects[name] = liveObject{string(o.GetUID()), contentOf(&o), policy != ""}
			}
		}
	}
	return now
}

// unpack reads a state or a revision. Neither may hold a secret.
func (r *runner) unpack(secret *unstructured.Unstructured, key string) []byte {
	text := r.unzip(object.Field[string](secret.Object, "data", key))
	if anyPassword.MatchString(text) {
		r.Errorf("%s holds the password", secret.GetName())
	}
	return []byte(text)
}

func (r *runner) readState(secret *unstructured.Unstructured, into snapshot) {
	var record state.State
	r.must(json.Unmarshal(r.unpack(secret, "state"), &record))
	names := set{}
	for _, resource := range record.Resources {
		for _, entry := range resource.Objects {
			name := r.shortName(entry.Kind, entry.Name)
			names[name], into.settled[name] = true, into.settled[name] || !entry.IsAdoption()
		}
	}
	delete(names, "")
	t := target{record.Stack, record.Stage}
	into.recorded[t], into.revisions[t] = slices.Sorted(maps.Keys(names)), record.History.Last
}

// contentOf gives the fields that the files set, as words.
func contentOf(o *unstructured.Unstructured) string {
	var words []string
	switch o.GetKind() {
	case "ConfigMap":
		words = of(object.Field[string](o.Object, "data", "v"))
	case "Widget":
		words = of(object.Field[string](o.Object, "spec", "v"))
	case "Secret":
		for _, key := range of("v", "PW") {
			value, _ := base64.StdEncoding.DecodeString(object.Field[string](o.Object, "data", key))
			words = append(words, string(value))
		}
	case "Deployment":
		container := object.Items(o.Object, "spec", "template", "spec", "containers")[0]
		args, _, _ := unstructured.NestedStringSlice(container, "args")
		words = append(of(object.Field[string](container, "image")), args...)
	case "Namespace":
		for _, key := range slices.Sorted(maps.Keys(o.GetLabels())) {
			words = append(words, when(!strings.Contains(key, "/"), key+"="+o.GetLabels()[key]))
		}
	}
	return strings.Join(strings.Fields(strings.Join(words, " ")), " ")
}
