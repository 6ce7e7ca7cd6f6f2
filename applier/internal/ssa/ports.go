package ssa

import (
	"cmp"
	"maps"
	"slices"

	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/alchemy/alchemy/internal/k8s/object"
)

// portConflicts finds the live ports, of a Service or a container, that a sent port takes the place of.
// The server pairs ports by number, so it would keep both, and then refuse the two.
func portConflicts(path fieldpath.Path, sent, live []map[string]any) (found []conflict) {
	for _, old := range live {
		if slices.ContainsFunc(sent, func(port map[string]any) bool { return portKey(port).Equals(portKey(old)) }) {
			continue
		}
		if n := slices.IndexFunc(sent, func(port map[string]any) bool { return portsClash(port, old) }); n >= 0 {
			found = append(found, conflict{append(slices.Clone(path), portKey(old)), sent[n], old})
		}
	}
	return found
}

func protocolOf(port map[string]any) string {
	return cmp.Or(object.Field[string](port, "protocol"), "TCP")
}

func portKey(port map[string]any) fieldpath.PathElement {
	number := "containerPort"
	if port["port"] != nil {
		number = "port"
	}
	return fieldpath.KeyElementByFields(number, object.Field[int64](port, number), "protocol", protocolOf(port))
}

func portsClash(a, b map[string]any) bool {
	sameOnNode := func(field string) bool {
		number := object.Field[int64](a, field)
		return number != 0 && number == object.Field[int64](b, field) && protocolOf(a) == protocolOf(b)
	}
	first, second := object.Field[string](a, "name"), object.Field[string](b, "name")
	// A Service's port may go without a name only if it is the only one.
	mustBeAlone := a["port"] != nil && (first == "" || second == "")
	return mustBeAlone || (first != "" && first == second) || sameOnNode("nodePort") || sameOnNode("hostPort")
}

// replacePort makes of a live port what the server makes of the sent one. It keeps a node port, which goes by the name.
func replacePort(sent, live map[string]any) {
	nodePort := live["nodePort"]
	if live["name"] != sent["name"] {
		nodePort = nil
	}
	clear(live)
	live["protocol"] = protocolOf(sent)
	for name, value := range map[string]any{"nodePort": nodePort, "targetPort": sent["port"]} {
		if value != nil {
			live[name] = value
		}
	}
	maps.Copy(live, sent)
}
