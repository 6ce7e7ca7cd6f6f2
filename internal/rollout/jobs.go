package rollout

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/kubectl/pkg/util/podutils"
	"k8s.io/utils/ptr"
)

// job counts completions as ready, as kubectl does.
func (sc *statusCheck) job(ctx context.Context, job *batchv1.Job) {
	sc.row.State, sc.row.Desired, sc.row.Ready = Running, ptr.Deref(job.Spec.Completions, 1), job.Status.Succeeded
	sc.row.UpToDate, sc.row.Available = job.Status.Active+job.Status.Succeeded, ptr.Deref(job.Status.Ready, 0)
	if jobCondition(job, batchv1.JobComplete) != nil {
		sc.row.pass(Complete)
		return
	}
	var pods podGroup
	for _, pod := range sc.pods(ctx, job) {
		pods.add(pod, true)
	}
	if failure := jobCondition(job, batchv1.JobFailed); failure != nil {
		// A Job that gives up deletes its running pods, and the evidence with them.
		cause := cmp.Or(sc.stall(ctx, pods), sc.lastExit(ctx, pods), sc.subject.row.Cause)
		sc.row.fail(Failed, lines(cause, cmp.Or(failure.Message, failure.Reason, "the Job failed")))
		return
	}
	if ptr.Deref(job.Spec.Suspend, false) {
		sc.row.Cause = "the Job is suspended"
		return
	}
	if job.Status.Failed > 0 {
		sc.row.Detail = count(int(job.Status.Failed), "failed attempt")
	}
	sc.row.Cause = sc.stall(ctx, pods)
	if sc.row.Cause == "" && len(pods.current) == 0 {
		sc.row.Cause = cmp.Or(sc.lastExit(ctx, pods), sc.failedCreate(ctx, job, pods))
	}
}

func jobCondition(job *batchv1.Job, kind batchv1.JobConditionType) *batchv1.JobCondition {
	for _, condition := range job.Status.Conditions {
		if condition.Type == kind && condition.Status == corev1.ConditionTrue {
			return &condition
		}
	}
	return nil
}

func (sc *statusCheck) cronJob(cron *batchv1.CronJob) {
	sc.row.pass(Ready)
	if ptr.Deref(cron.Spec.Suspend, false) {
		sc.row.State = Paused
	}
	sc.row.Detail = "runs at " + cron.Spec.Schedule
	if active := len(cron.Status.Active); active > 0 {
		sc.row.Detail += fmt.Sprintf(", %d running", active)
	}
}

func (sc *statusCheck) pod(ctx context.Context, pod *corev1.Pod) {
	sc.row.Desired, sc.row.UpToDate = 1, 1
	switch {
	case pod.Status.Phase == corev1.PodSucceeded:
		sc.row.Ready = 1
		sc.row.pass(Complete)
	case pod.Status.Phase == corev1.PodFailed:
		sc.row.fail(Failed, sc.exit(ctx, pod))
	case sc.options.RunToCompletion:
		sc.row.State, sc.row.Cause = Running, sc.stall(ctx, podGroup{current: []*corev1.Pod{pod}})
	case podutils.IsPodReady(pod):
		sc.row.Ready, sc.row.Available = 1, 1
		sc.row.pass(Ready)
	default:
		sc.markStuck(sc.stall(ctx, podGroup{current: []*corev1.Pod{pod}}))
	}
}

// lastExit says how the latest failed pod ended, if there is one.
func (sc *statusCheck) lastExit(ctx context.Context, pods podGroup) string {
	if len(pods.failed) == 0 {
		return ""
	}
	return sc.exit(ctx, slices.MaxFunc(pods.failed, func(a, b *corev1.Pod) int {
		return a.CreationTimestamp.Compare(b.CreationTimestamp.Time)
	}))
}

func (sc *statusCheck) exit(ctx context.Context, pod *corev1.Pod) string {
	for _, container := range containerStatuses(pod) {
		if end := container.State.Terminated; end != nil && end.ExitCode != 0 {
			return lines(pod.Name+" ended: "+exitOf(container.Name, end), pod.Status.Message, sc.exitOutput(ctx, pod, container, end))
		}
	}
	return lines(pod.Name+" ended: "+cmp.Or(pod.Status.Reason, "it failed"), pod.Status.Message)
}
