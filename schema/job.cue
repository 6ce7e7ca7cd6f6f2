package schema

// A Job, or with a schedule a CronJob, and its ServiceAccount.
#Job: {
	#Workload
	kind: "Job"

	// How many times a failed pod is tried again.
	backoffLimit?: #Count | #Ref

	// How long the Job may run.
	activeDeadlineSeconds?: #Positive | #Ref

	// How long a finished Job is kept.
	ttlSecondsAfterFinished?: #Count | #Ref

	// Whether a failed container is restarted in the same pod.
	restartPolicy?: "Never" | "OnFailure" | #Ref @default("Never")

	// A cron schedule, such as "0 3 * * *". It makes a CronJob.
	schedule?: #Filled

	// With schedule: its time zone, such as Europe/Berlin.
	timeZone?: #Filled

	// With schedule: what happens when the last run is still going.
	concurrencyPolicy?: "Allow" | "Forbid" | "Replace" | #Ref

	// With schedule: whether new runs are held back.
	suspend?: bool | #Ref
}
