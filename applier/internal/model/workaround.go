package model

import (
	"strconv"
	"strings"

	"github.com/alchemy/alchemy/internal/k8s/kube"
	"github.com/alchemy/alchemy/internal/k8s/object"
)

// Workaround is what is done first, so that the server takes an update which it would refuse.
type Workaround int

// The workarounds. The zero value is none.
const (
	// SwapStatefulSet grows a StatefulSet's PVCs, and replaces it under its running pods.
	SwapStatefulSet Workaround = iota + 1
	// RewriteInstances stores a CRD's instances at its storage version, so that the older versions can go.
	RewriteInstances
)

// VolumeOrigin says which of a StatefulSet's templates a PVC is from, and for which pod.
type VolumeOrigin struct {
	Template string
	Ordinal  int64
}

// OriginOf recognises a PVC that a StatefulSet made, by its name.
func OriginOf(volume, set *kube.Object) (origin VolumeOrigin, declared bool) {
	for _, template := range object.Items(set.Object, "spec", "volumeClaimTemplates") {
		name := object.Field[string](template, "metadata", "name")
		rest, found := strings.CutPrefix(volume.GetName(), name+"-"+set.GetName()+"-")
		if ordinal, err := strconv.ParseInt(rest, 10, 64); found && err == nil && volume.GetNamespace() == set.GetNamespace() {
			return VolumeOrigin{name, ordinal}, true
		}
	}
	return VolumeOrigin{}, false
}
