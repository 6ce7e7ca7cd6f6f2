package watch

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/kubectl/pkg/util/podutils"
	"k8s.io/utils/ptr"

	"github.com/alchemy/alchemy/internal/rollout"
)

// job counts completions as ready, as kubectl does.
func (sc *statusCheck) job(ctx context.Context, job *batchv1.Job) {
	sc.status.State, sc.status.Desired, sc.status.Ready = Running, ptr.Deref(job.Spec.Completions, 1), job.Status.Succeeded
	sc.status.UpToDate, sc.status.Available = job.Status.Active+job.Status.Succeeded, ptr.Deref(job.Status.Ready, 0)
	if rollout.JobCondition(job, batchv1.JobComplete) != nil {
		sc.status.pass(Complete)
		return
	}
	var pods podGroup
	for _, pod := range sc.pods(ctx, job) {
		pods.add(pod, true)
	}
	if failure := rollout.JobCondition(job, batchv1.JobFailed); failure != nil {
		// A Job that gives up deletes its running pods, and the evidence with them.
		cause := cmp.Or(sc.stall(ctx, pods), sc.lastExit(ctx, pods), sc.object.status.Cause)
		sc.status.fail(Failed, lines(cause, cmp.Or(failure.Message, failure.Reason, "the Job failed")))
		return
	}
	if ptr.Deref(job.Spec.Suspend, false) {
		if !sc.passIfPausedByStack(ctx, job, "suspend") {
			sc.status.Cause = "the Job is suspended"
		}
		return
	}
	if job.Status.Failed > 0 {
		sc.status.Detail = rollout.Count(int(job.Status.Failed), "failed attempt")
	}
	sc.status.Cause = sc.stall(ctx, pods)
	if sc.status.Cause == "" && len(pods.current) == 0 {
		sc.status.Cause = cmp.Or(sc.lastExit(ctx, pods), sc.failedCreate(ctx, job, pods))
	}
}

func (sc *statusCheck) cronJob(cron *batchv1.CronJob) {
	sc.status.pass(Ready)
	if ptr.Deref(cron.Spec.Suspend, false) {
		sc.status.State = Paused
	}
	sc.status.Detail = "runs at " + cron.Spec.Schedule
	if active := len(cron.Status.Active); active > 0 {
		sc.status.Detail += fmt.Sprintf(", %d running", active)
	}
}

func (sc *statusCheck) pod(ctx context.Context, pod *corev1.Pod) {
	sc.status.Desired, sc.status.UpToDate = 1, 1
	switch {
	case pod.Status.Phase == corev1.PodSucceeded:
		sc.status.Ready = 1
		sc.status.pass(Complete)
	case pod.Status.Phase == corev1.PodFailed:
		sc.status.fail(Failed, sc.exit(ctx, pod))
	case sc.options.RunToCompletion:
		sc.status.State, sc.status.Cause = Running, sc.stall(ctx, podGroup{current: []*corev1.Pod{pod}})
	case podutils.IsPodReady(pod):
		sc.status.Ready, sc.status.Available = 1, 1
		sc.status.pass(Ready)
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
	for _, container := range rollout.ContainerStatuses(pod) {
		if end := container.State.Terminated; end != nil && end.ExitCode != 0 {
			return lines(pod.Name+" ended: "+exitOf(container.Name, end), pod.Status.Message, sc.exitOutput(ctx, pod, container, end))
		}
	}
	return lines(pod.Name+" ended: "+cmp.Or(pod.Status.Reason, "it failed"), pod.Status.Message)
}
