package normalize

import (
	"fmt"
	"reflect"
	"slices"

	"github.com/alchemy/alchemy/internal/k8s/object"
)

// foldPorts keeps the later name. A port of the node cannot be given up, so two of those are an error.
func foldPorts(earlier, later map[string]any) error {
	if object.Field[string](later, "name") == "" && earlier["name"] != nil {
		later["name"] = earlier["name"]
	}
	onHost := func(port map[string]any) bool { return object.Field[int64](port, "hostPort") != 0 }
	switch {
	case !onHost(earlier):
	case !onHost(later):
		later["hostPort"] = earlier["hostPort"]
		if earlier["hostIP"] != nil {
			later["hostIP"] = earlier["hostIP"]
		}
	case object.Field[int64](earlier, "hostPort") != object.Field[int64](later, "hostPort") || !reflect.DeepEqual(earlier["hostIP"], later["hostIP"]):
		return fmt.Errorf("with the host ports %v and %v, and server-side apply takes each container port once: give one another containerPort",
			earlier["hostPort"], later["hostPort"])
	}
	return nil
}

// lostNames has the numbers of the container's ports whose names go when repeats are merged.
func lostNames(container map[string]any) map[string]int64 {
	type number struct {
		port     int64
		protocol string
	}
	lost, kept := map[string]int64{}, map[number]string{}
	for _, port := range slices.Backward(object.Items(container, "ports")) {
		name, n := object.Field[string](port, "name"), number{object.Field[int64](port, "containerPort"), protocolOf(port)}
		if kept[n] == "" {
			kept[n] = name
		} else if name != "" && name != kept[n] {
			lost[name] = n.port
		}
	}
	return lost
}

// numberProbePorts gives the number to the container's own probes and handlers that use a lost name.
func numberProbePorts(container map[string]any) (warnings []string) {
	lost := lostNames(container)
	for name, number := range lost {
		warnings = append(warnings, fmt.Sprintf("loses the name %s of its port %d; what uses that name outside its chart, or outside the manifests of the stack, needs the number", name, number))
	}
	for _, path := range [][]string{{"livenessProbe"}, {"readinessProbe"}, {"startupProbe"}, {"lifecycle", "postStart"}, {"lifecycle", "preStop"}} {
		for _, kind := range []string{"httpGet", "tcpSocket"} {
			action := object.Field[map[string]any](container, append(path, kind)...)
			if number, ok := lost[object.Field[string](action, "port")]; ok {
				action["port"] = number
			}
		}
	}
	return warnings
}
