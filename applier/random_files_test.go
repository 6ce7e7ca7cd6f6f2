package applier_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"sigs.k8s.io/yaml"
)

// The objects of a random history go by name alone, as no two share one.
const (
	theNamespace = "more"
	theCRD       = "crd"
	inNamespace  = "inside"
	theWidget    = "widget"
	immutable    = "frozen"
	// withArgs is a Manifest with a secret in a list. workload and its Secret come from a `kind: Deployment`.
	withArgs       = "api"
	workload       = "web"
	workloadSecret = "web-env"
	// No stack has these two.
	foreignPVC    = "their-claim"
	foreignWidget = "their-widget"
)

func kindOf(name string) string {
	switch name {
	case theNamespace:
		return "Namespace"
	case theCRD:
		return "CustomResourceDefinition"
	case theWidget, foreignWidget:
		return "Widget"
	case withArgs, workload:
		return "Deployment"
	case foreignPVC:
		return "PersistentVolumeClaim"
	case "s0", "s1", workloadSecret:
		return "Secret"
	}
	return "ConfigMap"
}

func holdsSecret(name string) bool { return kindOf(name) == "Secret" || name == withArgs }

// containerOf names the object whose deletion takes this one with it, if any.
func containerOf(name string) string {
	return map[string]string{inNamespace: theNamespace, foreignPVC: theNamespace, theWidget: theCRD, foreignWidget: theCRD}[name]
}

// stackFile is one version of a stack's files. Nothing changes it once a step has it.
type stackFile struct {
	resources map[string]resourceSpec
	// versions and keep are by object, so that all copies of an object in a stack are equal.
	versions map[string]int
	keep     map[string]string
}

type resourceSpec struct {
	kind                   string
	objects                []string
	retain, disabled, wait bool
	// after is a resource that it follows. A chart also takes a Manifest's UID, so it is pending while that is new.
	after string
	// A chart may have one hook, which may have the name of another resource's object.
	hook, hookPolicy string
}

func (f *stackFile) clone() *stackFile {
	next := &stackFile{maps.Clone(f.resources), maps.Clone(f.versions), maps.Clone(f.keep)}
	for id, r := range next.resources {
		r.objects = slices.Clone(r.objects)
		next.resources[id] = r
	}
	return next
}

func (f *stackFile) ids() []string { return slices.Sorted(maps.Keys(f.resources)) }

// owners lists the enabled resources that want the object.
func (f *stackFile) makers(name string) []string {
	return slices.DeleteFunc(f.ids(), func(id string) bool {
		return f.resources[id].disabled || !slices.Contains(f.resources[id].objects, name)
	})
}

func (f *stackFile) wants(name string) bool { return len(f.makers(name)) > 0 }

func (f *stackFile) wanted() []string {
	var names []string
	for _, r := range f.resources {
		if !r.disabled {
			names = append(names, r.objects...)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func (f *stackFile) hasHook(name string) bool {
	return slices.ContainsFunc(f.ids(), func(id string) bool { return f.resources[id].hook == name && !f.resources[id].disabled })
}

// content is what the file says of an object, in the form of contentOf.
func (f *stackFile) content(name, password string) string {
	version := fmt.Sprint("v", f.versions[name])
	switch {
	case name == theCRD:
		return ""
	case name == theNamespace:
		var labels []string
		for _, id := range f.makers(name) {
			if f.resources[id].kind != "HelmChart" {
				labels = append(labels, id+"="+version)
			}
		}
		return strings.Join(labels, " ")
	case name == workloadSecret:
		return password
	case holdsSecret(name):
		return version + " " + password
	}
	return version
}

func (f *stackFile) String() string {
	var text strings.Builder
	for _, id := range f.ids() {
		r := f.resources[id]
		fmt.Fprintf(&text, "       %s: %s", id, r.kind)
		for _, name := range r.objects {
			fmt.Fprintf(&text, " %s@v%d%s", name, f.versions[name], when(f.keep[name] != "", "(keep)"))
		}
		fmt.Fprintln(&text, when(r.hook != "", ", hook "+r.hook+" "+r.hookPolicy)+when(r.after != "", ", after "+r.after)+
			when(r.retain, ", retain")+when(r.wait, ", wait")+when(r.disabled, ", disabled"))
	}
	return text.String()
}

func when(holds bool, text string) string {
	if holds {
		return text
	}
	return ""
}

// objectTemplates are by kind. $NS is the history's namespace, and the other words in capitals are filled in by document.
var objectTemplates = map[string]string{
	"ConfigMap": `{apiVersion: v1, data: {v: VERSION}}`,
	"Secret":    `{apiVersion: v1, stringData: {v: VERSION, PW: "PASSWORD"}}`,
	"Widget":    `{apiVersion: $NS.test/v1, spec: {v: VERSION}}`,
	"Namespace": `{apiVersion: v1}`,
	"Deployment": `
apiVersion: apps/v1
spec:
  replicas: 0
  selector: {matchLabels: {app: api}}
  template:
    metadata: {labels: {app: api}}
    spec: {containers: [{name: api, image: VERSION, args: ["PASSWORD"]}]}`,
	"CustomResourceDefinition": `
apiVersion: apiextensions.k8s.io/v1
spec:
  group: $NS.test
  scope: Namespaced
  names: {kind: Widget, plural: widgets}
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]`,
}

// locate gives an object's real name, in the history whose namespace is home.
func locate(name, home string) objectID {
	switch {
	case name == theNamespace:
		return objectID{kindOf(name), "", home + "-more"}
	case name == theCRD:
		return objectID{kindOf(name), "", "widgets." + home + ".test"}
	case containerOf(name) == theNamespace:
		return objectID{kindOf(name), home + "-more", name}
	}
	return objectID{kindOf(name), home, name}
}

// document is the object as the resource id writes it.
func (f *stackFile) document(id, name string) map[string]any {
	r, at, version := f.resources[id], locate(name, "$NS"), fmt.Sprint("v", f.versions[name])
	password := "${secret.PW}"
	if r.kind == "HelmChart" {
		password = "{{ .Values.password }}"
	}
	var body map[string]any
	if err := yaml.Unmarshal([]byte(strings.NewReplacer("VERSION", version, "PASSWORD", password).Replace(objectTemplates[at.kind])), &body); err != nil {
		panic(err)
	}
	metadata, annotations := map[string]any{"name": at.name}, map[string]string{}
	body["kind"], body["metadata"] = at.kind, metadata
	if at.namespace != "" {
		metadata["namespace"] = at.namespace
	}
	if name == theNamespace {
		metadata["labels"] = map[string]string{id: version}
	}
	if name == immutable {
		body["immutable"] = true
	}
	if f.keep[name] != "" {
		annotations["helm.sh/resource-policy"] = f.keep[name]
	}
	if name == r.hook {
		annotations["helm.sh/hook"], annotations["helm.sh/hook-delete-policy"] = "pre-install,post-upgrade", r.hookPolicy
	}
	if len(annotations) > 0 {
		metadata["annotations"] = annotations
	}
	return body
}

// render gives the text of each file, by its path.
func (f *stackFile) render(stack string) map[string]string {
	files, resources := map[string]string{}, map[string]any{}
	documents := func(id string, names []string) (text string) {
		for _, name := range names {
			text += "---\n" + asJSON(f.document(id, name)) + "\n"
		}
		return text
	}
	for id, r := range f.resources {
		fields := map[string]any{"kind": r.kind, "retain": r.retain, "enabled": !r.disabled, "wait": r.wait}
		if resources[id] = fields; r.after != "" {
			fields["dependsOn"] = of(r.after)
		}
		switch r.kind {
		case "Manifest":
			fields["manifest"] = f.document(id, r.objects[0])
		case "ManifestSet":
			fields["path"], files[id+".yaml"] = id+".yaml", documents(id, r.objects)
		case "Deployment":
			maps.Copy(fields, map[string]any{"name": workload, "image": fmt.Sprint("v", f.versions[workload]), "replicas": 0, "port": false,
				"env": map[string]string{"PW": "${secret.PW}"}})
		case "HelmChart":
			names, values := slices.DeleteFunc(append(of(r.hook), r.objects...), func(name string) bool { return name == "" || name == theNamespace }), map[string]string{}
			if slices.ContainsFunc(names, holdsSecret) {
				values["password"] = "${secret.PW}"
			}
			if first := f.resources[r.after]; first.kind == "Manifest" && !first.disabled {
				values["uid"] = "${" + r.after + ".uid}"
			}
			if slices.Contains(r.objects, theNamespace) {
				fields["namespace"], fields["createNamespace"] = "$NS-more", true
			}
			fields["chart"], fields["values"] = "./"+id, values
			files[id+"/Chart.yaml"] = "{apiVersion: v2, name: app, version: 1.0.0}"
			files[id+"/templates/all.yaml"] = documents(id, names)
		}
	}
	files["alchemy.yaml"] = asJSON(map[string]any{"name": stack, "namespace": "$NS", "state": map[string]string{"namespace": "$NS"}, "resources": resources})
	return files
}

func asJSON(value any) string {
	text, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return string(text)
}
