package normalize

import (
	"encoding/json"
	"fmt"
	"maps"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/runtime"
	"pgregory.net/rapid"

	"github.com/alchemy/alchemy/internal/k8s/object"
	"github.com/alchemy/alchemy/internal/source/manifest"
)

func parse(t *testing.T, text string) map[string]any {
	t.Helper()
	documents, err := manifest.Documents("", []byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return documents[0].Value.(map[string]any)
}

func wantBody(t *testing.T, got map[string]any, want string) {
	t.Helper()
	gotText, _ := json.Marshal(got)
	if wantText, _ := json.Marshal(parse(t, want)); string(gotText) != string(wantText) {
		t.Errorf("got  %s\nwant %s", gotText, wantText)
	}
}

func kind(apiVersion, name, rest string) string {
	return fmt.Sprintf("{apiVersion: %s, kind: %s, %s}", apiVersion, name, rest)
}

func pod(spec string) string { return kind("v1", "Pod", "spec: {"+spec+"}") }

func container(fields string) string { return pod("containers: [{" + fields + "}]") }

func TestWhatIsSent(t *testing.T) {
	const (
		rbac  = "rbac.authorization.k8s.io/v1"
		dump  = "metadata: {name: a, uid: u, resourceVersion: '1', generation: 2, creationTimestamp: '2020-01-01T00:00:00Z'}, "
		clean = "metadata: {name: a}, "
	)
	for name, c := range map[string][2]string{
		"a later variable builds on an earlier": {
			container(`env: [{name: O, value: -Xmx1g}, {name: O, value: "$(O) -Dx"}, {name: O, value: "$(O) $$(O)"}]`),
			container(`env: [{name: O, value: "-Xmx1g -Dx $$(O)"}]`),
		},
		"the earlier variable has no text": {
			container(`env: [{name: O, valueFrom: {a: b}}, {name: O, value: "$(O)!"}]`),
			container(`env: [{name: ALCHEMY_1_O, valueFrom: {a: b}}, {name: O, value: "$(ALCHEMY_1_O)!"}]`),
		},
		"a port's lost name in probes": {
			container("ports: [{name: http, containerPort: 93}, {name: metrics, containerPort: 93, protocol: TCP}, {name: udp, containerPort: 93, protocol: UDP}]," +
				" livenessProbe: {httpGet: {port: http}}, readinessProbe: {tcpSocket: {port: metrics}}, lifecycle: {preStop: {httpGet: {port: http}}}"),
			container("ports: [{name: metrics, containerPort: 93, protocol: TCP}, {name: udp, containerPort: 93, protocol: UDP}]," +
				" livenessProbe: {httpGet: {port: 93}}, readinessProbe: {tcpSocket: {port: metrics}}, lifecycle: {preStop: {httpGet: {port: 93}}}"),
		},
		"a port keeps its only name and its host port": {
			container("ports: [{name: http, containerPort: 93, hostPort: 80}, {containerPort: 93}]"),
			container("ports: [{name: http, containerPort: 93, hostPort: 80}]"),
		},
		"host aliases": {
			pod("hostAliases: [{ip: '::1', hostnames: [a, b]}, {ip: '::1', hostnames: [b, c]}]"),
			pod("hostAliases: [{ip: '::1', hostnames: [a, b, c]}]"),
		},
		"a CronJob's pull secrets": {
			kind("batch/v1", "CronJob", "spec: {jobTemplate: {spec: {template: {spec: {imagePullSecrets: [{name: a}, {name: a}]}}}}}"),
			kind("batch/v1", "CronJob", "spec: {jobTemplate: {spec: {template: {spec: {imagePullSecrets: [{name: a}]}}}}}"),
		},
		"finalizers and an account's secrets": {
			kind("v1", "ServiceAccount", "metadata: {finalizers: [a/b, a/b]}, secrets: [{name: a}, {name: a}], imagePullSecrets: []"),
			kind("v1", "ServiceAccount", "metadata: {finalizers: [a/b]}, secrets: [{name: a}]"),
		},
		"ports that may repeat": {
			kind("networking.k8s.io/v1", "NetworkPolicy", "spec: {ingress: [{ports: [{port: 1}, {port: 1, endPort: 2}]}]}"),
			kind("networking.k8s.io/v1", "NetworkPolicy", "spec: {ingress: [{ports: [{port: 1}, {port: 1, endPort: 2}]}]}"),
		},
		"an aggregated role": {kind(rbac, "ClusterRole", "aggregationRule: {}, rules: []"), kind(rbac, "ClusterRole", "aggregationRule: {}")},
		"a plain role":       {kind(rbac, "ClusterRole", "rules: []"), kind(rbac, "ClusterRole", "rules: []")},
		"blanks that the server fills": {
			kind("v1", "Service", "spec: {clusterIP: '', ports: [{port: 1, nodePort: 0}]}"), kind("v1", "Service", "spec: {ports: [{port: 1}]}"),
		},
		"a blank class is meant": {
			kind("v1", "PersistentVolumeClaim", "spec: {volumeName: '', storageClassName: ''}"), kind("v1", "PersistentVolumeClaim", "spec: {storageClassName: ''}"),
		},
		"a written address stays": {kind("v1", "Service", "spec: {clusterIP: 10.0.0.9}"), kind("v1", "Service", "spec: {clusterIP: 10.0.0.9}")},
		"a dumped Service": {
			kind("v1", "Service", dump+"spec: {clusterIP: 10.0.0.9, clusterIPs: [10.0.0.9], ports: [{port: 1, nodePort: 30001}]}, status: {loadBalancer: {}}"),
			kind("v1", "Service", clean+"spec: {ports: [{port: 1, nodePort: 30001}]}"),
		},
		"a dumped Service with its managers": {
			kind("v1", "Service", `metadata: {managedFields: [{fieldsV1: {"f:spec": {"f:clusterIP": {}, "f:ports": {'k:{"port":1,"protocol":"TCP"}': {"f:nodePort": {}}}}}}]},`+
				" spec: {clusterIP: 10.0.0.9, ports: [{port: 1, nodePort: 30001}, {port: 2, nodePort: 30002}]}"),
			kind("v1", "Service", "metadata: {}, spec: {clusterIP: 10.0.0.9, ports: [{port: 1, nodePort: 30001}, {port: 2}]}"),
		},
		"a dumped headless Service": {kind("v1", "Service", dump+"spec: {clusterIP: None}"), kind("v1", "Service", clean+"spec: {clusterIP: None}")},
		"a dumped claim": {
			kind("v1", "PersistentVolumeClaim", "metadata: {uid: u, finalizers: [kubernetes.io/pvc-protection], ownerReferences: [{uid: o}],"+
				" annotations: {pv.kubernetes.io/bound-by-controller: 'yes', mine: a}}, spec: {volumeName: pvc-1}"),
			kind("v1", "PersistentVolumeClaim", "metadata: {annotations: {mine: a}}, spec: {}"),
		},
		"a dumped Job": {
			kind("batch/v1", "Job", dump+"spec: {selector: {a: b}, template: {metadata: {labels: {controller-uid: u, app: a}}}}"),
			kind("batch/v1", "Job", clean+"spec: {template: {metadata: {labels: {app: a}}}}"),
		},
		"a custom kind may take a status": {kind("a.io/v1", "B", dump+"spec: {a: null}, status: {a: 1}"), kind("a.io/v1", "B", clean+"spec: {a: null}, status: {a: 1}")},
	} {
		t.Run(name, func(t *testing.T) {
			body := parse(t, c[0])
			if _, err := Object(body); err != nil {
				t.Fatal(err)
			}
			wantBody(t, body, c[1])
		})
	}
}

func TestTwoHostPortsForOnePortAreAnError(t *testing.T) {
	_, err := Object(parse(t, container("ports: [{containerPort: 93, hostPort: 80}, {containerPort: 93, hostPort: 443}]")))
	if err == nil || !strings.Contains(err.Error(), "repeats ports 93 with the host ports 80 and 443") {
		t.Errorf("got %v", err)
	}
}

func TestWhatNamedALostPortGetsItsNumber(t *testing.T) {
	lost := LostPorts(parse(t, kind("apps/v1", "Deployment", "spec: {template: {metadata: {labels: {app: a}},"+
		" spec: {containers: [{ports: [{name: http, containerPort: 93}, {name: metrics, containerPort: 93}]}]}}}")), "shop")
	for text, want := range map[string]string{
		kind("v1", "Service", "spec: {selector: {app: a}, ports: [{targetPort: PORT}, {targetPort: metrics}]}"):                                  "93",
		kind("v1", "Service", "spec: {selector: {app: b}, ports: [{targetPort: PORT}]}"):                                                         "http",
		kind("v1", "Service", "spec: {ports: [{targetPort: PORT}]}"):                                                                             "http",
		kind("v1", "Service", "metadata: {namespace: other}, spec: {selector: {app: a}, ports: [{targetPort: PORT}]}"):                           "http",
		kind("networking.k8s.io/v1", "NetworkPolicy", "spec: {podSelector: {}, ingress: [{ports: [{port: PORT}]}]}"):                             "93",
		kind("networking.k8s.io/v1", "NetworkPolicy", "spec: {egress: [{to: [{podSelector: {matchLabels: {app: a}}}], ports: [{port: PORT}]}]}"): "93",
		kind("networking.k8s.io/v1", "NetworkPolicy", "spec: {egress: [{to: [{podSelector: {matchLabels: {app: b}}}], ports: [{port: PORT}]}]}"): "http",
	} {
		body := parse(t, strings.Replace(text, "PORT", "http", 1))
		NumberPorts(body, "shop", lost)
		wantBody(t, body, strings.Replace(text, "PORT", want, 1))
	}
	monitor := parse(t, kind("monitoring.coreos.com/v1", "PodMonitor", "spec: {podMetricsEndpoints: [{port: http}]}"))
	NumberPorts(monitor, "shop", lost)
	wantBody(t, monitor, kind("monitoring.coreos.com/v1", "PodMonitor", "spec: {podMetricsEndpoints: [{targetPort: 93}]}"))
}

// environment is what the kubelet makes of a pod's first container, where A also comes from envFrom.
func environment(pod map[string]any) map[string]string {
	values := map[string]string{"A": "from envFrom"}
	for _, entry := range object.Items(object.Items(pod, "spec", "containers")[0], "env") {
		value := object.Field[string](entry, "valueFrom", "text")
		for rest := object.Field[string](entry, "value"); rest != ""; {
			length, text := 1, rest[:1]
			if end := strings.Index(rest, ")"); strings.HasPrefix(rest, "$(") && end > 0 {
				length, text = end+1, rest[:end+1]
				if known, ok := values[rest[2:end]]; ok {
					text = known
				}
			} else if strings.HasPrefix(rest, "$$") {
				length = 2
			}
			value, rest = value+text, rest[length:]
		}
		values[entry["name"].(string)] = value
	}
	maps.DeleteFunc(values, func(name, _ string) bool { return strings.HasPrefix(name, "ALCHEMY_") })
	return values
}

func TestRepeatedVariablesKeepTheirMeaning(t *testing.T) {
	words := rapid.SliceOfN(rapid.SampledFrom([]string{"x", "$(A)", "$(B)", "$(C)", "$$", "$", "(A)", "$(", ")"}), 0, 4)
	entries := rapid.SliceOfN(rapid.Custom(func(t *rapid.T) any {
		entry := map[string]any{"name": rapid.SampledFrom([]string{"A", "B", "C"}).Draw(t, "name")}
		if text := strings.Join(words.Draw(t, "value"), ""); rapid.IntRange(0, 4).Draw(t, "source") == 4 {
			entry["valueFrom"] = map[string]any{"text": text}
		} else {
			entry["value"] = text
		}
		return entry
	}), 1, 6)
	for seed := range 3000 {
		env := entries.Example(seed)
		written := map[string]any{"apiVersion": "v1", "kind": "Pod", "spec": map[string]any{"containers": []any{map[string]any{"env": env}}}}
		sent := runtime.DeepCopyJSON(written)
		if _, err := Object(sent); err != nil || !maps.Equal(environment(sent), environment(written)) {
			t.Fatalf("%v\nis sent as %v: %v", written, sent, err)
		}
	}
}
