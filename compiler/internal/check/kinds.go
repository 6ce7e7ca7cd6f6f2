package check

import (
	"strings"

	"github.com/robfig/cron/v3"
	kubeschema "k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/alchemy/alchemy/internal/k8s/object"
)

// checkKind has the rules of the built-in kinds that go beyond their types. None asks for a
// field merely because a new object needs it: an apply may send only a part of a live one.
func checkKind(root node, kind kubeschema.GroupKind) {
	spec := root.field("spec")
	switch kind {
	case object.ConfigMap, object.Secret:
		for _, data := range []string{"data", "binaryData", "stringData"} {
			root.field(data).keysMust(dataKey)
		}
	case object.Service:
		checkService(spec)
	case object.Pod:
		checkPodSpec(spec)
	case object.Deployment, object.ReplicaSet, object.DaemonSet:
		checkController(spec)
		checkPodSpec(spec.field("template", "spec"))
		checkSurge(spec, kind)
	case object.StatefulSet:
		// Many releases leave a StatefulSet's pod spec unchecked.
		checkController(spec)
	case object.Job:
		checkJob(spec)
		// The name becomes the value of a label on the pods.
		if spec.field("manualSelector").value != true {
			root.field("metadata", "name").must(subdomainUpTo(63))
		}
	case object.CronJob:
		checkSchedule(spec.field("schedule"))
		checkJob(spec.field("jobTemplate", "spec"))
	case object.CRD:
		checkDefinitionName(root)
	}
}

func checkService(spec node) {
	checkLabels(spec.field("selector"))
	for _, port := range spec.field("ports").items() {
		checkPortNumber(port.field("port"))
		if name := port.field("name"); name.value != "" {
			name.must(dnsLabel)
		}
		if target := port.field("targetPort"); target.value != "" {
			target.must(portName)
		}
	}
}

func checkJob(spec node) {
	checkMetadata(spec.field("template", "metadata"))
	checkPodSpec(spec.field("template", "spec"))
	policy := spec.field("template", "spec", "restartPolicy")
	if text, known := policy.text(); known && text != "Never" && text != "OnFailure" {
		policy.fail("must be Never or OnFailure in a Job")
	}
}

// checkSchedule uses the server's own parser.
func checkSchedule(schedule node) {
	text, known := schedule.text()
	// Whether a time zone in the schedule is allowed depends on the live object.
	if !known || strings.Contains(text, "TZ=") {
		return
	}
	if _, err := cron.ParseStandard(text); err != nil {
		schedule.fail("%q is not a cron schedule: %v", text, err)
	}
}

func checkDefinitionName(root node) {
	name := root.field("metadata", "name")
	plural, hasPlural := root.field("spec", "names", "plural").text()
	group, hasGroup := root.field("spec", "group").text()
	if want := plural + "." + group; hasPlural && hasGroup && name.value != want {
		name.fail("must be the plural and the group: %q", want)
	}
}
