package preserve

import (
	"fmt"
	"strings"

	kuberuntime "k8s.io/apimachinery/pkg/runtime"

	"github.com/alchemy/alchemy/applier/internal/list"
	"github.com/alchemy/alchemy/applier/internal/model"
	"github.com/alchemy/alchemy/internal/k8s/kube"
	"github.com/alchemy/alchemy/internal/k8s/object"
)

// withLiveSizes keeps the size of a PVC, or of a StatefulSet's volume claim templates.
func withLiveSizes(o *model.DesiredObject, live *kube.Object) (body model.Body, note string) {
	content := kuberuntime.DeepCopyJSON(o.Body.Content())
	pvcs, livePVCs := []map[string]any{content}, []map[string]any{live.Object}
	if o.ID.Is(object.StatefulSet) {
		pvcs, livePVCs = object.Items(content, "spec", "volumeClaimTemplates"), object.Items(live.Object, "spec", "volumeClaimTemplates")
	}
	name := func(pvc map[string]any) string { return object.Field[string](pvc, "metadata", "name") }
	requests := func(pvc map[string]any) map[string]any {
		return object.Field[map[string]any](pvc, "spec", "resources", "requests")
	}
	var kept []string
	for _, pvc := range pvcs {
		for _, livePVC := range list.Filter(livePVCs, func(other map[string]any) bool { return name(other) == name(pvc) }) {
			if size := requests(livePVC)["storage"]; size != nil && requests(pvc) != nil && requests(pvc)["storage"] != size {
				requests(pvc)["storage"], kept = size, append(kept, fmt.Sprint(size))
			}
		}
	}
	if len(kept) > 0 {
		note = fmt.Sprintf("%s keeps its live size of %s", o.ID.Key, strings.Join(kept, " and "))
	}
	return o.Body.WithContent(content), note
}
