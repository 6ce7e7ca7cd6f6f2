package builtin

import (
	"context"

	"github.com/alchemy/alchemy/compiler/internal/digest"
)

const (
	// A Job's name becomes a label of its pods, and a CronJob's is made longer for each run.
	longestJobName     = 63
	longestCronJobName = 52
)

func expandJob(ctx context.Context, r *resource) {
	w := newWorkload(ctx, r, mergeMaps(r.nameSelector(), r.spec.Get("labels")), nil)
	defer w.patchObjects()
	r.copyFields(w.pod, "restartPolicy")
	// The pods do without the name label, or the Service of a Deployment of the same name would send them traffic.
	generated := w.template(mergeMaps(r.spec.Get("labels")))
	patched := w.patched(generated)
	spec := func(template any) fields {
		return r.copyFields(fields{"template": template}, "backoffLimit", "activeDeadlineSeconds", "ttlSecondsAfterFinished")
	}
	if r.spec.Get("schedule") != nil {
		name := r.text(digest.Fit(w.name.Text, longestCronJobName))
		w.addWithTemplate(func(template any) fields {
			cron := fields{"jobTemplate": fields{"metadata": fields{"labels": w.labels}, "spec": spec(template)}}
			r.copyFields(cron, "schedule", "timeZone", "concurrencyPolicy", "suspend")
			return w.object("batch/v1", "CronJob", name, fields{"spec": cron})
		}, generated, patched)
		return
	}
	suffix := "-" + digest.Short(append([]any{r.withoutOwnID(spec(patched)), w.sourceFingerprint()}, patchesMeaning(r.patches())...))
	name := r.text(digest.Fit(w.name.Text, longestJobName-len(suffix)) + suffix)
	job := w.addWithTemplate(func(template any) fields {
		return w.object("batch/v1", "Job", name, fields{"spec": spec(template)})
	}, generated, patched)
	r.plan.Objects[job].Disposable = true
}
