package fields

import (
	"maps"
	"slices"
)

var handlers = []string{"exec", "httpGet", "tcpSocket", "grpc", "sleep"}

// alternatives lists, by the field that holds them, the fields of which only one may be set.
var alternatives = map[string][]string{
	"env":           {"value", "valueFrom"},
	"valueFrom":     {"configMapKeyRef", "secretKeyRef", "fieldRef", "resourceFieldRef", "fileKeyRef"},
	"livenessProbe": handlers, "readinessProbe": handlers, "startupProbe": handlers, "postStart": handlers, "preStop": handlers,
	"spec": {"minAvailable", "maxUnavailable"},
}

// Excluded names the live fields of holder that cannot stand beside the sent ones.
func Excluded(holder string, sent, live map[string]any) []string {
	choices := alternatives[holder]
	switch holder {
	case "volumes": // every field but the name is a source
		choices = slices.DeleteFunc(slices.AppendSeq(slices.Collect(maps.Keys(live)), maps.Keys(sent)), func(name string) bool { return name == "name" })
	case "strategy", "updateStrategy":
		if sent["type"] != nil && sent["type"] != "RollingUpdate" && sent["rollingUpdate"] == nil && live["rollingUpdate"] != nil {
			return []string{"rollingUpdate"}
		}
	}
	if !slices.ContainsFunc(choices, func(name string) bool { return sent[name] != nil }) {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(choices), func(name string) bool { return sent[name] != nil || live[name] == nil })
}
