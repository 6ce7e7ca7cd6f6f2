{{- define "job" }}
---
apiVersion: batch/v1
kind: Job
metadata: {{ toJson . }}
spec:
  template:
    spec:
      restartPolicy: Never
      containers: [{name: run, image: run:1}]
{{- end }}
{{- define "hook" }}
{{- $annotations := dict "helm.sh/hook" (index . 2) "helm.sh/hook-weight" (index . 3) "helm.sh/hook-delete-policy" (index . 4) }}
{{- include "job" (dict (index . 0) (index . 1) "annotations" $annotations) }}
{{- end }}
{{- $every := "pre-install,post-install,pre-upgrade,post-upgrade,pre-rollback,post-rollback,pre-delete,post-delete" }}
{{- include "hook" (list "name" "every" $every "5" "before-hook-creation,hook-succeeded") }}
{{- include "hook" (list "name" "b-kept" "pre-install,pre-upgrade" "0" "before-hook-creation") }}
{{- include "hook" (list "name" "z-light" "pre-install,pre-delete" "-1" "hook-succeeded") }}
{{- include "hook" (list "generateName" "once-" "post-install,post-upgrade" "0" "hook-failed") }}
{{- include "hook" (list "name" "check" "test" "0" "hook-succeeded") }}
{{- include "job" (dict "name" (print "migrate-" .Release.Revision) "labels" (dict "app" "migrate")) }}
{{- range $name := list "a" "b-kept" "c" }}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ $name }}
  annotations: {helm.sh/hook: "pre-install,pre-upgrade,pre-delete"}
{{- end }}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: step}
data: {step: "{{ .Values.step }}", upgrade: "{{ .Release.IsUpgrade }}"}
