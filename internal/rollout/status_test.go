package rollout_test

import (
	"strings"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/yaml"

	"github.com/alchemy/alchemy/internal/dev/testcluster"
	"github.com/alchemy/alchemy/internal/rollout"
	"github.com/alchemy/alchemy/internal/rollout/rollouttest"
	"github.com/alchemy/alchemy/internal/rollout/watch"
)

// TestWrittenStatuses holds statuses still that a controller would soon replace.
func TestWrittenStatuses(t *testing.T) {
	t.Parallel()
	cluster := testcluster.Start(t, testcluster.Options{NoControllers: true})
	for name, test := range map[string]func(scene){
		"older than the spec": olderThanTheSpec, "quota": quota, "progress deadline": progressDeadline,
		"StatefulSet": statefulSet, "DaemonSet": daemonSet, "Job's quota": quotaOfAJob,
		"minReadySeconds": minReadySeconds, "outdated pods": outdatedPods, "no old pod": wayBackWithNoOldPod,
		"PVC": pvcIsReadyWhenBound, "Service and APIService": servicesMustAnswer,
	} {
		t.Run(name, func(t *testing.T) { test(sceneIn(t, cluster)) })
	}
}

func (s scene) wantSummary(target rollout.Target, parts ...string) {
	s.t.Helper()
	wantText(s.t, s.row(target).Summary(), parts...)
}

func (s scene) setCondition(condition appsv1.DeploymentCondition) {
	d := s.live()
	d.Status.Conditions = []appsv1.DeploymentCondition{condition}
	must(s.Client.AppsV1().Deployments(s.Namespace).UpdateStatus(s.t.Context(), d, metav1.UpdateOptions{}))
}

func olderThanTheSpec(s scene) {
	s.wantSummary(s.release(), "ready")
	s.wantSummary(s.apply(image("shop/web:2")), "rolling: its controller has not seen the change")
	s.wantSummary(s.apply(paused), "paused")
}

const overQuota = `pods "web-1" is forbidden: exceeded quota: small, requested: pods=1`

func quota(s scene) {
	s.release()
	target := s.apply(image("shop/web:2"))
	must(s.Stall("web", creating))
	refusal := appsv1.DeploymentCondition{Type: appsv1.DeploymentReplicaFailure, Status: corev1.ConditionTrue, Message: overQuota}
	refusal.LastTransitionTime = rollouttest.Ago(notYet)
	s.setCondition(refusal)
	s.wantSummary(target, "rolling")
	refusal.LastTransitionTime = rollouttest.Ago(11 * time.Second)
	s.setCondition(refusal)
	s.wantSummary(target, "stuck: cannot create a pod: exceeded quota: small")
}

func quotaOfAJob(s scene) {
	target := s.job("migrate")
	job := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: target.Name, UID: types.UID(target.UID)}}
	check(s.Event(s.t.Context(), job, "FailedCreate", "Error creating: "+overQuota, time.Minute))
	check(s.Event(s.t.Context(), job, "FailedCreate", "Error creating: "+overQuota, 0))
	s.wantSummary(target, "running: cannot create a pod: exceeded quota")
}

func progressDeadline(s scene) {
	s.release()
	target := s.apply(image("shop/web:2"))
	must(s.Stall("web", unpullable))
	passed := appsv1.DeploymentCondition{Type: appsv1.DeploymentProgressing, Status: corev1.ConditionFalse, Reason: "ProgressDeadlineExceeded"}
	s.setCondition(passed)
	wantError(s.t, <-s.await(s.watcher(), watch.Options{}, target).result, "cannot pull shop/web:2", "progress deadline of 600s")

	// The controller keeps the condition for a moment after a return to the pods that still serve.
	target = s.apply()
	d := s.live()
	d.Status.ObservedGeneration = d.Generation
	must(s.Client.AppsV1().Deployments(s.Namespace).UpdateStatus(s.t.Context(), d, metav1.UpdateOptions{}))
	s.wantSummary(target, "rolling")
}

func (s scene) ownedPod(owner metav1.Object, kind, name string, labels map[string]string, fate rollouttest.Fate) {
	pod := must(s.Client.CoreV1().Pods(s.Namespace).Create(s.t.Context(), &corev1.Pod{Spec: template("db").Spec, ObjectMeta: metav1.ObjectMeta{
		Name: name, Labels: labels, OwnerReferences: []metav1.OwnerReference{*metav1.NewControllerRef(owner, appsv1.SchemeGroupVersion.WithKind(kind))},
	}}, metav1.CreateOptions{}))
	check(s.Set(s.t.Context(), pod, fate))
}

var selectsDB = &metav1.LabelSelector{MatchLabels: map[string]string{"app": "db"}}

func statefulSet(s scene) {
	sets := s.Client.AppsV1().StatefulSets(s.Namespace)
	set := must(sets.Create(s.t.Context(), &appsv1.StatefulSet{
		ObjectMeta: metav1.ObjectMeta{Name: "db"},
		Spec:       appsv1.StatefulSetSpec{Replicas: new(int32(2)), Selector: selectsDB, Template: template("db")},
	}, metav1.CreateOptions{}))
	target := s.target("apps/v1", "StatefulSet", set)
	s.ownedPod(set, "StatefulSet", "db-0", map[string]string{appsv1.StatefulSetRevisionLabel: "a"}, rollouttest.Healthy)
	s.ownedPod(set, "StatefulSet", "db-1", map[string]string{appsv1.StatefulSetRevisionLabel: "b"}, unpullable)
	for number, name := range []string{"a", "b"} {
		must(s.Client.AppsV1().ControllerRevisions(s.Namespace).Create(s.t.Context(), &appsv1.ControllerRevision{
			ObjectMeta: metav1.ObjectMeta{Name: name, OwnerReferences: []metav1.OwnerReference{*metav1.NewControllerRef(set, appsv1.SchemeGroupVersion.WithKind("StatefulSet"))}},
			Revision:   int64(number + 1), Data: runtime.RawExtension{Raw: []byte("{}")},
		}, metav1.CreateOptions{}))
	}
	set.Status = appsv1.StatefulSetStatus{ObservedGeneration: 1, Replicas: 2, ReadyReplicas: 1, UpdatedReplicas: 1, CurrentRevision: "a", UpdateRevision: "b"}
	set = must(sets.UpdateStatus(s.t.Context(), set, metav1.UpdateOptions{}))
	wantError(s.t, <-s.await(s.watcher(), watch.Options{FailFast: true}, target).result, "db-1 cannot pull", "1 old pod still serves", "undo db --to-revision 1")
	// The first revision is called current even if it never worked.
	check(s.Client.CoreV1().Pods(s.Namespace).Delete(s.t.Context(), "db-0", metav1.DeleteOptions{}))
	s.wantNoWayBack(target)
	set.Status.UpdateRevision = "a"
	set = must(sets.UpdateStatus(s.t.Context(), set, metav1.UpdateOptions{}))
	wantText(s.t, s.row(target).Cause, "db-1 cannot pull", "delete the pod")
	check(s.Client.CoreV1().Pods(s.Namespace).Delete(s.t.Context(), "db-1", metav1.DeleteOptions{}))
	set.Status.ReadyReplicas, set.Status.AvailableReplicas, set.Status.UpdatedReplicas = 2, 2, 2
	must(sets.UpdateStatus(s.t.Context(), set, metav1.UpdateOptions{}))
	s.wantSummary(target, "ready")
}

func daemonSet(s scene) {
	sets := s.Client.AppsV1().DaemonSets(s.Namespace)
	set := must(sets.Create(s.t.Context(), &appsv1.DaemonSet{
		ObjectMeta: metav1.ObjectMeta{Name: "db"},
		Spec: appsv1.DaemonSetSpec{
			Selector: selectsDB, Template: template("db"), UpdateStrategy: appsv1.DaemonSetUpdateStrategy{Type: appsv1.OnDeleteDaemonSetStrategyType},
		},
	}, metav1.CreateOptions{}))
	target := s.target("apps/v1", "DaemonSet", set)
	s.ownedPod(set, "DaemonSet", "db-x", map[string]string{"pod-template-generation": "1"}, rollouttest.Crashing(2))
	set.Status = appsv1.DaemonSetStatus{ObservedGeneration: 1, DesiredNumberScheduled: 1, CurrentNumberScheduled: 1}
	set = must(sets.UpdateStatus(s.t.Context(), set, metav1.UpdateOptions{}))
	s.wantSummary(target, "stuck: db-x is in a crash loop")
	check(s.Set(s.t.Context(), must(s.Pods(s.t.Context(), set))[0], rollouttest.Healthy))
	set.Status.NumberReady, set.Status.NumberAvailable = 1, 1
	set = must(sets.UpdateStatus(s.t.Context(), set, metav1.UpdateOptions{}))
	s.wantSummary(target, "outdated: 0 of 1 pod up to date: with the OnDelete strategy")
	set.Status.UpdatedNumberScheduled = 1
	must(sets.UpdateStatus(s.t.Context(), set, metav1.UpdateOptions{}))
	s.wantSummary(target, "ready")
}

// statefulSetWith makes a StatefulSet of two pods, whose controller has seen it.
func (s scene) statefulSetWith(name string, spec appsv1.StatefulSetSpec, status appsv1.StatefulSetStatus) rollout.Target {
	sets := s.Client.AppsV1().StatefulSets(s.Namespace)
	spec.Replicas, spec.Selector, spec.Template = new(int32(2)), selectsDB, template("db")
	set := must(sets.Create(s.t.Context(), &appsv1.StatefulSet{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: spec}, metav1.CreateOptions{}))
	set.Status, set.Status.ObservedGeneration, set.Status.Replicas = status, 1, 2
	return s.target("apps/v1", "StatefulSet", must(sets.UpdateStatus(s.t.Context(), set, metav1.UpdateOptions{})))
}

var onDelete = appsv1.StatefulSetUpdateStrategy{Type: appsv1.OnDeleteStatefulSetStrategyType}

func partition(n int32) appsv1.StatefulSetUpdateStrategy {
	return appsv1.StatefulSetUpdateStrategy{Type: appsv1.RollingUpdateStatefulSetStrategyType, RollingUpdate: &appsv1.RollingUpdateStatefulSetStrategy{Partition: &n}}
}

func minReadySeconds(s scene) {
	for name, strategy := range map[string]appsv1.StatefulSetUpdateStrategy{"rolling": {}, "on-delete": onDelete} {
		target := s.statefulSetWith(name, appsv1.StatefulSetSpec{MinReadySeconds: 30, UpdateStrategy: strategy}, appsv1.StatefulSetStatus{ReadyReplicas: 2, UpdatedReplicas: 2})
		s.wantSummary(target, "rolling: 0 of 2 available", "ready for 30s (minReadySeconds)")
	}
}

func outdatedPods(s scene) {
	for reason, strategy := range map[string]appsv1.StatefulSetUpdateStrategy{"partition": partition(2), "OnDelete": onDelete} {
		target := s.statefulSetWith(strings.ToLower(reason), appsv1.StatefulSetSpec{UpdateStrategy: strategy},
			appsv1.StatefulSetStatus{ReadyReplicas: 2, AvailableReplicas: 2, CurrentRevision: "a", UpdateRevision: "b"})
		s.wantSummary(target, "outdated: 0 of 2 pods up to date", reason)
		var warning string
		s.await(s.watcher(), watch.Options{Warn: func(line string) { warning = line }}, target).passes()
		wantText(s.t, warning, "passes with 0 of 2 pods up to date", reason)
	}
}

func TestStatusHasARowForEachWorkload(t *testing.T) {
	s := newScene(t)
	cron := &batchv1.CronJob{ObjectMeta: metav1.ObjectMeta{Name: "report"}, Spec: batchv1.CronJobSpec{Schedule: "0 3 1 1 *"}}
	cron.Spec.JobTemplate.Spec.Template = template("report")
	cron.Spec.JobTemplate.Spec.Template.Spec.RestartPolicy = corev1.RestartPolicyNever
	rows := must(s.watcher().Snapshot(t.Context(), []rollout.Target{
		s.release(),
		{APIVersion: "v1", Kind: "Service", Namespace: s.Namespace, Name: "web"},
		s.job("migrate"),
		s.target("batch/v1", "CronJob", must(s.Client.BatchV1().CronJobs(s.Namespace).Create(t.Context(), cron, metav1.CreateOptions{}))),
		{APIVersion: "apps/v1", Kind: "StatefulSet", Namespace: s.Namespace, Name: "db"},
	}, patience))
	got := ""
	for _, row := range rows {
		got += row.Name + " " + string(row.State) + "; "
	}
	if got != "web ready; migrate running; report ready; db missing; " {
		t.Error(got)
	}
}

func parse(text string) *unstructured.Unstructured {
	var body unstructured.Unstructured
	check(yaml.Unmarshal([]byte(text), &body))
	return &body
}

func TestAddress(t *testing.T) {
	workload := func(resource, kind, name string) rollout.Target {
		return rollout.Target{Resource: resource, APIVersion: "apps/v1", Kind: kind, Namespace: "shop", Name: name}
	}
	all := []rollout.Target{
		workload("web", "Deployment", "site"), workload("db", "Deployment", "proxy"), workload("db", "StatefulSet", "a"), workload("db", "DaemonSet", "a"),
		{Resource: "web", APIVersion: "v1", Kind: "Service", Name: "site"},
	}
	for i, want := range []string{"web", "db/proxy", "db/StatefulSet/shop/a", "db/DaemonSet/shop/a"} {
		if got := all[i].Address(all); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
