{{- if .Capabilities.APIVersions.Has "parity.example.com/v1/Widget" }}
apiVersion: parity.example.com/v1
kind: Widget
metadata: {name: a}
spec: {size: {{ .Values.step }}, noSuchField: a}
{{- end }}
