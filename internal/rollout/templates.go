package rollout

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/json"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// Templates is what a stack's state remembers of a workload's pod templates. They may hold secrets, so it has only keyed hashes.
type Templates struct {
	Key []byte
	// Sent sums up the template that was last applied. If it is set, a wait fails when the workload has another.
	Sent []byte
	// Ready is the last template that an apply found rolled out. Kubernetes keeps no record of that.
	Ready []byte
}

// After is what to remember once a Deployment, a StatefulSet or a DaemonSet is applied. before is nil for a new one.
func (t Templates) After(before, written *unstructured.Unstructured) Templates {
	t.Sent = sentDigest(t.Key, before, written)
	if before == nil {
		return t
	}
	if workload := typed(before.DeepCopy()); allUpToDate(workload) {
		ready := templateHash(t.Key, podTemplate(workload))
		t.Ready = ready[:]
	}
	return t
}

// WasReady reports whether an apply found that template rolled out.
func (t Templates) WasReady(template corev1.PodTemplateSpec) bool {
	return len(t.Ready) == hashSize && hash(t.Ready) == templateHash(t.Key, template)
}

func podTemplate(workload metav1.Object) corev1.PodTemplateSpec {
	switch w := workload.(type) {
	case *appsv1.Deployment:
		return w.Spec.Template
	case *appsv1.StatefulSet:
		return w.Spec.Template
	case *appsv1.DaemonSet:
		return w.Spec.Template
	}
	return corev1.PodTemplateSpec{}
}

// hashSize is a multiple of 3, so that equal hashes read the same in base64, and a state of many workloads compresses.
const hashSize = 6

type hash [hashSize]byte

func hashOf(key []byte, parts ...any) hash {
	mac := hmac.New(sha256.New, key)
	_ = json.NewEncoder(mac).Encode(parts) // they came from JSON
	return hash(mac.Sum(nil))
}

// templateHash is equal for two templates that differ by no more than a restart.
func templateHash(key []byte, template corev1.PodTemplateSpec) hash {
	bare := withoutHash(template)
	delete(bare.Annotations, RestartedAt)
	return hashOf(key, bare)
}
