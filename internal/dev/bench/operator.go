package main

import (
	"fmt"
	"strconv"
	"strings"
)

// operatorChart has the shape of a monitoring operator's chart: ten large CRDs, 44 instances of two of
// them, 27 dashboards and eight workloads, which make 113 objects. Only the first workload reads logLevel.
func operatorChart() map[string]string {
	files := largeChart(0)
	files["values.yaml"] += "logLevel: info\n"
	for i, sections := range []int{2, 3, 5, 7, 40, 50, 55, 60, 60, 70} {
		files[fmt.Sprintf("crds/kind%d.yaml", i)] = fmt.Sprintf(crdTemplate, i, crdSections(sections))
	}
	add := func(name string, count int, template string) {
		for i := range count {
			files[fmt.Sprintf("templates/%s%d.yaml", name, i)] = strings.ReplaceAll(template, "NUMBER", strconv.Itoa(i))
		}
	}
	add("app", 8, appTemplate+"          args: [--log-level={{ if eq NUMBER 0 }}{{ .Values.logLevel }}{{ else }}info{{ end }}]\n")
	add("account", 8, templateOf("v1", "ServiceAccount", ""))
	add("role", 8, templateOf("rbac.authorization.k8s.io/v1", "Role", "rules: [{apiGroups: [''], resources: [pods], verbs: [get, list]}]\n"))
	add("dashboard", 27, templateOf("v1", "ConfigMap", "data:\n  dashboard.json: |\n"+strings.Repeat("    {\"expr\": \"sum(rate(requests_total[5m])) by (pod)\"}\n", 300)))
	add("rule", 32, templateOf("bench.example/v1", "Kind0", "spec: {section0: {group0: {field0: rule}}}\n"))
	add("monitor", 12, templateOf("bench.example/v1", "Kind4", "spec: {section0: {group0: {field0: monitor}}}\n"))
	return files
}

func templateOf(apiVersion, kind, rest string) string {
	return fmt.Sprintf("apiVersion: %s\nkind: %s\nmetadata:\n  name: {{ .Release.Name }}-NUMBER\n  labels: {{- include \"labels\" . | nindent 4 }}\n%s", apiVersion, kind, rest)
}

const crdTemplate = `apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: kind%[1]ds.bench.example}
spec:
  group: bench.example
  names: {kind: Kind%[1]d, plural: kind%[1]ds}
  scope: Namespaced
  versions:
  - name: v1
    served: true
    storage: true
    schema:
      openAPIV3Schema:
        type: object
        properties:
          spec:
            type: object
            properties:
%[2]s`

// crdSections writes about 12 kB of schema for each section.
func crdSections(sections int) string {
	var text strings.Builder
	line := func(depth int, format string, args ...any) {
		fmt.Fprintf(&text, strings.Repeat("  ", 7+depth)+format+"\n", args...)
	}
	object := func(depth int, name string, n int) {
		line(depth, "%s%d:", name, n)
		line(depth+1, "type: object")
		line(depth+1, "properties:")
	}
	for section := range sections {
		object(0, "section", section)
		for group := range 5 {
			object(2, "group", group)
			for field := range 7 {
				line(4, "field%d:", field)
				line(5, "type: string")
				line(5, "description: |-")
				line(6, "Field %d of group %d says how section %d of the workload is set up.", field, group, section)
				line(6, "When it is left out, the operator takes the value of the group above,")
				line(6, "and a change of it restarts the pods one after another.")
			}
		}
	}
	return text.String()
}
