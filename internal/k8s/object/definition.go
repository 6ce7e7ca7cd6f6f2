package object

import (
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// Definition is the kind that a CRD serves.
type Definition struct {
	Group      string   `json:"group"`
	Kind       string   `json:"kind"`
	Namespaced bool     `json:"namespaced,omitempty"`
	Versions   []string `json:"versions,omitempty"`
}

// GroupKind is the defined kind together with its group.
func (d *Definition) GroupKind() schema.GroupKind {
	return schema.GroupKind{Group: d.Group, Kind: d.Kind}
}

// APIs lists the definition as Helm's capabilities do: group/version and group/version/Kind.
func (d *Definition) APIs() []string {
	var apis []string
	for _, version := range d.Versions {
		apis = append(apis, d.Group+"/"+version, d.Group+"/"+version+"/"+d.Kind)
	}
	return apis
}

// Defined returns what body defines, or nil if it is no CRD.
func Defined(body map[string]any) *Definition {
	if !KeyOf(body).Is(CRD) {
		return nil
	}
	d := &Definition{
		Group:      Field[string](body, "spec", "group"),
		Kind:       Field[string](body, "spec", "names", "kind"),
		Namespaced: Field[string](body, "spec", "scope") != "Cluster",
	}
	for _, version := range Items(body, "spec", "versions") {
		if Field[bool](version, "served") {
			d.Versions = append(d.Versions, Field[string](version, "name"))
		}
	}
	return d
}
