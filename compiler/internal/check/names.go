package check

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/validate/content"
	kubeschema "k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/alchemy/alchemy/internal/k8s/object"
)

// textRule is one of the server's tests for a string, with plainer words than the server's.
type textRule struct {
	diags func(string) []string
	wants string
}

const lowerEnds = "starting and ending with a letter or digit"

var (
	subdomain   = textRule{validation.IsDNS1123Subdomain, "a valid name: at most 253 lower-case letters, digits, '-' or '.', " + lowerEnds}
	dnsLabel    = textRule{validation.IsDNS1123Label, "a valid name: at most 63 lower-case letters, digits or '-', " + lowerEnds}
	serviceName = textRule{validation.IsDNS1035Label, "a valid name: at most 63 lower-case letters, digits or '-', starting with a letter and not ending with '-'"}
	pathSegment = textRule{content.IsPathSegmentName, "a valid name: it cannot hold '/' or '%'"}
	portName    = textRule{validation.IsValidPortName, "a valid port name: at most 15 lower-case letters, digits or single '-', with at least one letter"}
	dataKey     = textRule{validation.IsConfigMapKey, "a valid key: at most 253 letters, digits, '-', '_' or '.'"}
	labelValue  = textRule{content.IsLabelValue, "a valid label value: at most 63 letters, digits, '-', '_' or '.', " + lowerEnds}
	labelKey    = textRule{content.IsLabelKey, "a valid key: an optional DNS name and '/', then at most 63 letters, digits, '-', '_' or '.', " + lowerEnds}
	// The prefix of an annotation's key, unlike a label's, may have capitals.
	annotationKey = textRule{func(key string) []string { return content.IsLabelKey(strings.ToLower(key)) }, labelKey.wants}
)

func (n node) must(rule textRule) {
	if text, known := n.text(); known && len(rule.diags(text)) > 0 {
		n.fail("%q is not %s", text, rule.wants)
	}
}

func (n node) keysMust(rule textRule) {
	for key := range n.fields() {
		if len(rule.diags(key)) > 0 {
			n.record(Problem{Path: n.field(key).path, Message: fmt.Sprintf("%q is not %s", key, rule.wants), InKey: true})
		}
	}
}

func subdomainUpTo(limit int) textRule {
	return textRule{
		func(name string) []string {
			if len(name) > limit {
				return []string{"too long"}
			}
			return subdomain.diags(name)
		},
		fmt.Sprintf("a valid name: at most %d lower-case letters, digits, '-' or '.', %s", limit, lowerEnds),
	}
}

var subdomainKinds = []string{
	"ConfigMap", "Secret", "ServiceAccount", "Pod", "PersistentVolume", "PersistentVolumeClaim", "ResourceQuota", "LimitRange",
	"Endpoints", "EndpointSlice", "Deployment", "DaemonSet", "ReplicaSet", "StatefulSet", "Job", "HorizontalPodAutoscaler",
	"Ingress", "IngressClass", "NetworkPolicy", "StorageClass", "PriorityClass", "Lease", "CustomResourceDefinition",
	"MutatingWebhookConfiguration", "ValidatingWebhookConfiguration",
}

// nameRule falls back on what the server asks of every name.
func (c *checker) nameRule(kind kubeschema.GroupKind) textRule {
	switch {
	case kind == object.Service && !c.atLeast(34):
		return serviceName
	// From 1.34 a feature gate lets a Service's name start with a digit.
	case kind == object.Service, kind == object.Namespace, kind == object.StatefulSet && c.atLeast(30):
		return dnsLabel
	case kind == object.CronJob:
		return subdomainUpTo(52)
	case slices.Contains(subdomainKinds, kind.Kind):
		return subdomain
	}
	return pathSegment
}

func checkMetadata(metadata node) {
	checkLabels(metadata.field("labels"))
	metadata.field("annotations").keysMust(annotationKey)
}

func checkLabels(labels node) {
	labels.keysMust(labelKey)
	for key := range labels.fields() {
		labels.field(key).must(labelValue)
	}
}
