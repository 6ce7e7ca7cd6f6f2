package schema

// Creates a Job whose name ends in a hash of its spec, so a changed spec runs a new Job and prunes the old one.
#Job: {
	#Workload
	kind: "Job"

	// How many times a failed pod is retried.
	backoffLimit?: #Count | #Ref

	// How long the Job may run.
	activeDeadlineSeconds?: #Positive | #Ref

	// How long a finished Job is kept.
	ttlSecondsAfterFinished?: #Count | #Ref

	// Whether a failed container is restarted in the same pod.
	restartPolicy?: "Never" | "OnFailure" | #Ref @default("Never")

	// A cron schedule, such as `0 3 * * *`. It creates a CronJob instead, with no hash in its name.
	schedule?: #Filled

	// With `schedule`: the time zone, such as `Europe/Berlin`.
	timeZone?: #Filled

	// With `schedule`: what happens if the previous run is still active.
	concurrencyPolicy?: "Allow" | "Forbid" | "Replace" | #Ref

	// With `schedule`: whether new runs are paused.
	suspend?: bool | #Ref
}
