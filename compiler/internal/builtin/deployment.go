package builtin

import (
	"cmp"
	"context"
	"fmt"
	"strconv"

	"github.com/alchemy/alchemy/compiler/internal/reference"
	"github.com/alchemy/alchemy/compiler/internal/tree"
	"github.com/alchemy/alchemy/schema"
)

const (
	mainPortName = "http"
	loadBalancer = "LoadBalancer"
)

func checkDeployment(r *resource) {
	taken := map[string]string{}
	for _, p := range r.ports() {
		address := fmt.Sprint(p.number.Int(), cmp.Or(p.protocol.String(), "TCP"))
		if other := taken[address]; other != "" && p.number.Is(tree.Int) {
			r.report.Add(p.number, "this port is called "+other+" already", "")
		}
		taken[address] = p.name.Text
	}
	selector := r.selector()
	if selector.Is(tree.Map) && len(selector.Fields) == 0 {
		r.report.Add(selector, "must have at least one label", "")
	}
	for _, f := range selector.Entries() {
		if label := r.spec.Get("labels", f.Key.Text); label != nil && !label.Broken && !f.Value.Broken && label.Text != f.Value.Text {
			r.report.Add(label, "the selector needs this label to be "+strconv.Quote(f.Value.Text), "set selector too, or use another label")
		}
	}
}

// deploymentObjects counts the Service only where there is sure to be one.
func deploymentObjects(spec *tree.Node) int {
	if port := spec.Get("port"); port == nil || port.Is(tree.Int) {
		return 3
	}
	return 2
}

func (r *resource) selector() *tree.Node { return cmp.Or(r.spec.Get("selector"), r.nameSelector()) }

func expandDeployment(ctx context.Context, r *resource) {
	port, ports, selector := r.spec.Get("port"), r.ports(), r.selector()
	var preset map[string]string
	if port.Is(tree.Int) {
		preset = map[string]string{"PORT": strconv.FormatInt(port.Int(), 10)}
	}
	w := newWorkload(ctx, r, mergeMaps(r.spec.Get("labels"), selector), preset)
	var containerPorts []any
	for _, p := range ports {
		containerPorts = append(containerPorts, fields{"name": p.name, "containerPort": p.number, "protocol": p.protocol})
	}
	setUnlessEmpty(w.container, "ports", containerPorts)
	r.copyFields(w.container, "readinessProbe", "livenessProbe", "startupProbe")
	if port.Is(tree.Int) {
		w.addService(selector, ports)
	}
	autoscale := r.spec.Get("autoscale")
	generated := w.template(w.labels)
	deployment := w.addWithTemplate(func(template any) fields {
		spec := fields{"selector": fields{"matchLabels": selector}, "template": template}
		r.copyFields(spec, "replicas", "strategy", "minReadySeconds", "revisionHistoryLimit", "progressDeadlineSeconds")
		return w.object("apps/v1", "Deployment", w.name, fields{"spec": spec})
	}, generated, w.patched(generated))
	r.plan.Objects[deployment].Container = w.name.Text
	if autoscale != nil {
		w.addAutoscaler(autoscale)
	}
	w.patchObjects()
}

type namedPort struct{ name, number, protocol *tree.Node }

// ports lists the main port, if there is one, and then the others by name.
func (r *resource) ports() []namedPort {
	var ports []namedPort
	if port := r.spec.Get("port"); port.Is(tree.Int) {
		ports = []namedPort{{name: r.text(mainPortName), number: port}}
	}
	for _, f := range r.spec.Get("ports").Sorted() {
		ports = append(ports, namedPort{f.Key, cmp.Or(f.Value.Get("port"), f.Value), f.Value.Get("protocol")})
	}
	return ports
}

func (w *workload) addService(selector *tree.Node, ports []namedPort) {
	var servicePorts []any
	for _, p := range ports {
		// The target is a number, so that the pods of an adopted Deployment, whose ports may have no names, go on serving.
		servicePorts = append(servicePorts, fields{"name": p.name, "port": p.number, "targetPort": p.number, "protocol": p.protocol})
	}
	serviceType := w.spec.Get("serviceType")
	draft := w.object("v1", "Service", w.name, fields{"spec": fields{"type": serviceType, "selector": selector, "ports": servicePorts}})
	setUnlessEmpty(draft["metadata"].(fields), "annotations", mergeMaps(w.spec.Get("serviceAnnotations")))
	service := w.add(draft)
	if serviceType.Text == loadBalancer {
		address := schema.Part{Kind: schema.PartAddress, Text: w.outputs["host"].Text, Resource: w.plan.ID, Object: service}
		w.outputs["url"] = w.lateOutput("url", reference.TextPart("http://"), address, reference.TextPart(":"+w.outputs["port"].Text))
	}
}

func (w *workload) addAutoscaler(autoscale *tree.Node) {
	target := fields{"type": "Utilization", "averageUtilization": autoscale.Get("cpu")}
	w.add(w.object("autoscaling/v2", "HorizontalPodAutoscaler", w.name, fields{"spec": fields{
		"scaleTargetRef": fields{"apiVersion": "apps/v1", "kind": "Deployment", "name": w.name},
		"minReplicas":    autoscale.Get("min"),
		"maxReplicas":    autoscale.Get("max"),
		"metrics":        []any{fields{"type": "Resource", "resource": fields{"name": "cpu", "target": target}}},
	}}))
}
