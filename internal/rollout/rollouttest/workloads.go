package rollouttest

import (
	"context"
	"errors"
	"maps"
	"strconv"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/rand"
	deploymentutil "k8s.io/kubectl/pkg/util/deployment"
)

// Roll takes a Deployment's rollout to its end, with healthy pods, and returns those.
func (s Stage) Roll(name string) ([]*corev1.Pod, error) { return s.roll(name, Healthy, true) }

// Stall gives the new pods of a Deployment's rollout a fate in which they are not ready, and returns them.
func (s Stage) Stall(name string, fate Fate) ([]*corev1.Pod, error) { return s.roll(name, fate, false) }

func (s Stage) roll(name string, fate Fate, finishes bool) (pods []*corev1.Pod, err error) {
	err = until("Deployment "+name, func(ctx context.Context) (bool, error) {
		d, err := s.Client.AppsV1().Deployments(s.Namespace).Get(ctx, name, metav1.GetOptions{})
		if err == nil && !s.Controllers {
			err = s.control(ctx, d, finishes)
		}
		if err != nil {
			return false, err
		}
		_, old, current, err := deploymentutil.GetAllReplicaSets(d, s.Client.AppsV1())
		if err != nil || current == nil {
			return false, err
		}
		pods, err = s.start(ctx, current, fate)
		total := len(pods)
		for _, set := range old {
			total += int(*set.Spec.Replicas)
		}
		status, count := d.Status, int32(len(pods))
		settled := status.ObservedGeneration == d.Generation && count > 0 && status.UpdatedReplicas == count && int(status.Replicas) == total
		return settled && (!finishes || status.Replicas == *d.Spec.Replicas && status.AvailableReplicas == count && count == status.Replicas), err
	})
	return pods, err
}

// control stands in for the Deployment and ReplicaSet controllers. An unfinished rollout has one new pod.
func (s Stage) control(ctx context.Context, d *appsv1.Deployment, finishes bool) error {
	sets := s.Client.AppsV1().ReplicaSets(s.Namespace)
	_, old, current, err := deploymentutil.GetAllReplicaSets(d, s.Client.AppsV1())
	if err != nil {
		return err
	}
	if current == nil {
		if current, err = sets.Create(ctx, replicaSetFor(d), metav1.CreateOptions{}); err != nil {
			return err
		}
	}
	d.Status = appsv1.DeploymentStatus{ObservedGeneration: d.Generation}
	resize := func(set *appsv1.ReplicaSet, pods, ready int32) error {
		d.Status.Replicas += pods
		d.Status.ReadyReplicas += ready
		set.Spec.Replicas = &pods
		set, err := sets.Update(ctx, set, metav1.UpdateOptions{})
		if err != nil {
			return err
		}
		set.Status = appsv1.ReplicaSetStatus{Replicas: pods, ReadyReplicas: ready, AvailableReplicas: ready}
		_, err = sets.UpdateStatus(ctx, set, metav1.UpdateOptions{})
		return errors.Join(err, s.makePods(ctx, set, appsv1.SchemeGroupVersion.WithKind("ReplicaSet"), set.Spec.Template, int(pods)))
	}
	var highest int64
	for _, set := range old {
		revision, _ := deploymentutil.Revision(set)
		highest = max(highest, revision)
		serving := set.Status.ReadyReplicas
		if finishes {
			serving = 0
		}
		err = errors.Join(err, resize(set, serving, serving))
	}
	current.Annotations = map[string]string{deploymentutil.RevisionAnnotation: strconv.FormatInt(highest+1, 10)}
	pods, ready := int32(1), int32(0)
	if finishes {
		pods, ready = *d.Spec.Replicas, *d.Spec.Replicas
	}
	if err := errors.Join(err, resize(current, pods, ready)); err != nil {
		return err
	}
	d.Status.UpdatedReplicas, d.Status.AvailableReplicas = pods, d.Status.ReadyReplicas
	_, err = s.Client.AppsV1().Deployments(s.Namespace).UpdateStatus(ctx, d, metav1.UpdateOptions{})
	return err
}

func replicaSetFor(d *appsv1.Deployment) *appsv1.ReplicaSet {
	hash, template := rand.String(8), d.Spec.Template.DeepCopy()
	template.Labels[appsv1.DefaultDeploymentUniqueLabelKey] = hash
	return &appsv1.ReplicaSet{
		ObjectMeta: metav1.ObjectMeta{
			Name: d.Name + "-" + hash, Labels: maps.Clone(template.Labels),
			OwnerReferences: []metav1.OwnerReference{*metav1.NewControllerRef(d, appsv1.SchemeGroupVersion.WithKind("Deployment"))},
		},
		Spec: appsv1.ReplicaSetSpec{Selector: d.Spec.Selector, Template: *template},
	}
}

// EndJob waits for a run of a Job whose backoffLimit is 0, makes its pod exit with that code, and waits for the Job to end.
func (s Stage) EndJob(name string, code int32) error {
	jobs := s.Client.BatchV1().Jobs(s.Namespace)
	begun := false
	return until("Job "+name, func(ctx context.Context) (bool, error) {
		job, err := jobs.Get(ctx, name, metav1.GetOptions{})
		if err != nil || len(job.Status.Conditions) > 1 {
			return begun, err
		}
		begun = true
		if !s.Controllers {
			err = s.makePods(ctx, job, batchv1.SchemeGroupVersion.WithKind("Job"), job.Spec.Template, 1)
		}
		if err == nil {
			_, err = s.start(ctx, job, Exited(code))
		}
		if err == nil && !s.Controllers {
			job.Status = endedStatus(code)
			_, err = jobs.UpdateStatus(ctx, job, metav1.UpdateOptions{})
		}
		return false, err
	})
}

// endedStatus has two conditions, as the controller's has: that the Job will end, and that it has.
func endedStatus(code int32) batchv1.JobStatus {
	now := Ago(0)
	if code == 0 {
		return batchv1.JobStatus{Succeeded: 1, StartTime: &now, CompletionTime: &now, Conditions: []batchv1.JobCondition{
			{Type: batchv1.JobSuccessCriteriaMet, Status: corev1.ConditionTrue},
			{Type: batchv1.JobComplete, Status: corev1.ConditionTrue},
		}}
	}
	return batchv1.JobStatus{Failed: 1, StartTime: &now, Conditions: []batchv1.JobCondition{
		{Type: batchv1.JobFailureTarget, Status: corev1.ConditionTrue},
		{Type: batchv1.JobFailed, Status: corev1.ConditionTrue, Message: "Job has reached the specified backoff limit"},
	}}
}
