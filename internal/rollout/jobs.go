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
func (h *hearing) job(ctx context.Context, job *batchv1.Job) {
	h.row.State, h.row.Desired, h.row.Ready = Running, ptr.Deref(job.Spec.Completions, 1), job.Status.Succeeded
	h.row.UpToDate, h.row.Available = job.Status.Active+job.Status.Succeeded, ptr.Deref(job.Status.Ready, 0)
	if jobCondition(job, batchv1.JobComplete) != nil {
		h.row.pass(Complete)
		return
	}
	var pods podGroup
	for _, pod := range h.pods(ctx, job) {
		pods.add(pod, true)
	}
	if failure := jobCondition(job, batchv1.JobFailed); failure != nil {
		// A Job that gives up deletes its running pods, and the evidence with them.
		cause := cmp.Or(h.stall(ctx, pods), h.lastExit(ctx, pods), h.subject.row.Cause)
		h.row.fail(Failed, lines(cause, cmp.Or(failure.Message, failure.Reason, "the Job failed")))
		return
	}
	if ptr.Deref(job.Spec.Suspend, false) {
		h.row.Cause = "the Job is suspended"
		return
	}
	if job.Status.Failed > 0 {
		h.row.Detail = count(int(job.Status.Failed), "failed attempt")
	}
	h.row.Cause = h.stall(ctx, pods)
	if h.row.Cause == "" && len(pods.current) == 0 {
		h.row.Cause = cmp.Or(h.lastExit(ctx, pods), h.failedCreate(ctx, job, pods))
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

func (h *hearing) cronJob(cron *batchv1.CronJob) {
	h.row.pass(Ready)
	if ptr.Deref(cron.Spec.Suspend, false) {
		h.row.State = Paused
	}
	h.row.Detail = "runs at " + cron.Spec.Schedule
	if active := len(cron.Status.Active); active > 0 {
		h.row.Detail += fmt.Sprintf(", %d running", active)
	}
}

func (h *hearing) pod(ctx context.Context, pod *corev1.Pod) {
	h.row.Desired, h.row.UpToDate = 1, 1
	switch {
	case pod.Status.Phase == corev1.PodSucceeded:
		h.row.Ready = 1
		h.row.pass(Complete)
	case pod.Status.Phase == corev1.PodFailed:
		h.row.fail(Failed, h.exit(ctx, pod))
	case h.options.RunToCompletion:
		h.row.State, h.row.Cause = Running, h.stall(ctx, podGroup{current: []*corev1.Pod{pod}})
	case podutils.IsPodReady(pod):
		h.row.Ready, h.row.Available = 1, 1
		h.row.pass(Ready)
	default:
		h.stuck(h.stall(ctx, podGroup{current: []*corev1.Pod{pod}}))
	}
}

// lastExit says how the latest failed pod ended, if there is one.
func (h *hearing) lastExit(ctx context.Context, pods podGroup) string {
	if len(pods.failed) == 0 {
		return ""
	}
	return h.exit(ctx, slices.MaxFunc(pods.failed, func(a, b *corev1.Pod) int {
		return a.CreationTimestamp.Compare(b.CreationTimestamp.Time)
	}))
}

func (h *hearing) exit(ctx context.Context, pod *corev1.Pod) string {
	for _, container := range containerStatuses(pod) {
		if end := container.State.Terminated; end != nil && end.ExitCode != 0 {
			return lines(pod.Name+" ended: "+exitOf(container.Name, end), pod.Status.Message, h.lastWords(ctx, pod, container, end))
		}
	}
	return lines(pod.Name+" ended: "+cmp.Or(pod.Status.Reason, "it failed"), pod.Status.Message)
}
