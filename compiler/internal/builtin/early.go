package builtin

import (
	"strconv"

	"github.com/alchemy/alchemy/compiler/internal/tree"
)

// EarlyFields lists the fields that a workload's output is made from, or nothing if there is more to it than fields.
// serviceType has its params filled in.
func EarlyFields(kind, output string, spec, serviceType *tree.Node) []string {
	switch isInternal := serviceType == nil || serviceType.Is(tree.String) && serviceType.Text != loadBalancer; {
	case kind != "Deployment" && kind != "Job", output == "url" && !isInternal:
		return nil
	case output != "image":
		return []string{"name", "namespace", "port"}
	case spec.Get("image") == nil:
		return nil
	}
	return []string{"image"}
}

// Early works out the outputs of a workload that need none of its objects.
func Early(id, spec *tree.Node) *Expanded {
	name, namespace, port := spec.Get("name"), spec.Get("namespace"), spec.Get("port")
	outputs := map[string]*tree.Node{"name": name, "namespace": namespace, "serviceAccountName": name, "image": spec.Get("image")}
	if port.Is(tree.Int) {
		host, number := name.String()+"."+namespace.String()+".svc", strconv.FormatInt(port.Int(), 10)
		outputs["serviceName"], outputs["host"], outputs["port"] = name, tree.NewString(id.At, host), tree.NewScalar(id.At, number, port.Int())
		outputs["internalUrl"] = tree.NewString(id.At, "http://"+host+":"+number)
		outputs["url"] = outputs["internalUrl"]
	}
	return &Expanded{Outputs: outputs, Lacking: "that Deployment has port: false, and so no Service"}
}
