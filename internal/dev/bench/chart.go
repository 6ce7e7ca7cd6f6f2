package main

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"strconv"
	"strings"
)

const severalCharts = 4

func (b *bench) chart(ctx context.Context) error {
	generated, err := b.write("large-chart", largeChart(cmp.Or(b.size, 300)))
	if err != nil {
		return err
	}
	chart, err := filepath.Abs(cmp.Or(b.chartPath, generated))
	if err != nil {
		return err
	}
	if err := b.againstHelm(ctx, chart); err != nil {
		return err
	}
	// Copies of just any chart would clash over cluster-wide names.
	return b.inParallel(ctx, generated)
}

// againstHelm leaves hooks out on both sides, since Alchemy never prints a test or a delete hook.
func (b *bench) againstHelm(ctx context.Context, chart string) error {
	helm, err := b.findPeer(ctx, "helm")
	if err != nil {
		return err
	}
	stack, err := b.write("against-helm", chartStack(chart, 1))
	if err != nil {
		return err
	}
	template := []string{"template", "chart0", chart, "--namespace", "chart0", "--include-crds", "--no-hooks"}
	_, rendered, err := b.measure(ctx, helm, template...)
	if err != nil {
		return err
	}
	objects, err := parse(rendered)
	if err != nil {
		return err
	}
	theirs := contender{name: "helm template", command: append([]string{helm}, template...)}
	ours := contender{"alchemy build", []string{b.alchemy, "build", "-f", stack}, len(objects)}
	results, err := b.timeInTurns(ctx, fmt.Sprintf("%s, with %d objects", filepath.Base(chart), len(objects)), b.rounds, theirs, ours)
	if err != nil {
		return err
	}
	atMost("build, times helm template", ratio(results[ours.name].time, results[theirs.name].time), 1.1)
	return nil
}

func (b *bench) inParallel(ctx context.Context, chart string) error {
	var commands []contender
	for _, copies := range []int{1, severalCharts} {
		stack, err := b.write(fmt.Sprint("copies-", copies), chartStack(chart, copies))
		if err != nil {
			return err
		}
		commands = append(commands, contender{name: strconv.Itoa(copies), command: []string{b.alchemy, "build", "-f", stack}})
	}
	results, err := b.timeInTurns(ctx, "build of copies of "+filepath.Base(chart), b.rounds, commands...)
	if err != nil {
		return err
	}
	fmt.Printf("  %d charts take %.2f times as long as one\n", severalCharts, ratio(results[commands[1].name].time, results[commands[0].name].time))
	return nil
}

func chartStack(chart string, copies int) map[string]string {
	stack := stackHeader
	for i := range copies {
		stack += fmt.Sprintf("  chart%d: {kind: HelmChart, chart: %q, namespace: chart%d, hooks: false}\n", i, chart, i)
	}
	return map[string]string{"alchemy.yaml": stack}
}

// largeChart uses what real charts spend their time on: include, tpl, toYaml and checksums.
func largeChart(templates int) map[string]string {
	files := map[string]string{
		"Chart.yaml": chartFile,
		"values.yaml": `image: {repository: example.test/app, tag: "1"}
resources: {requests: {cpu: 100m, memory: 64Mi}, limits: {memory: 128Mi}}
env: {MODE: bench, RELEASE: "{{ .Release.Name }}"}
`,
		"templates/_helpers.tpl": `{{- define "labels" -}}
app.kubernetes.io/instance: {{ .Release.Name }}
helm.sh/chart: {{ printf "%s-%s" .Chart.Name .Chart.Version | trunc 63 | trimSuffix "-" }}
{{- end }}
`,
	}
	for i := range templates {
		files[fmt.Sprintf("templates/app%d.yaml", i)] = strings.ReplaceAll(appTemplate, "NUMBER", strconv.Itoa(i))
	}
	return files
}

const appTemplate = `apiVersion: v1
kind: Service
metadata:
  name: {{ .Release.Name }}-appNUMBER
  labels: {{- include "labels" . | nindent 4 }}
spec:
  selector: {app: appNUMBER}
  ports: [{name: http, port: 80, targetPort: 8080}]
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ .Release.Name }}-appNUMBER
  labels: {{- include "labels" . | nindent 4 }}
spec:
  selector:
    matchLabels: {app: appNUMBER}
  template:
    metadata:
      labels:
        app: appNUMBER
        {{- include "labels" . | nindent 8 }}
      annotations:
        checksum/env: {{ toJson .Values.env | sha256sum | quote }}
    spec:
      containers:
        - name: app
          image: "{{ .Values.image.repository }}:{{ .Values.image.tag }}"
          resources: {{- toYaml .Values.resources | nindent 12 }}
          env:
            {{- range $name, $value := .Values.env }}
            - {name: {{ $name }}, value: {{ tpl $value $ | quote }}}
            {{- end }}
`
