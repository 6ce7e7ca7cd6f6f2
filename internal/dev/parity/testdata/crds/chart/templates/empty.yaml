{{- $full := "{size: 1, free: {a: {b: c}, d: [1]}, box: {inner: {text: a}}, tags: {a: b}, set: [a], parts: [{name: a, tags: {a: b}}]}" }}
{{- $nulls := "{size: null, colour: null, port: null, box: {inner: null}, tags: {a.b/c: null}, set: null, parts: [{name: a, tags: null}]}" }}
{{- $steps := dict
  "meant" (list "{maybe: null, free: {a: null}, size: null}" "{maybe: null, free: {a: null}, size: 2}")
  "filled" (list $nulls $full)
  "nulled" (list $full "{size: null, box: {inner: null}, tags: null, set: null, parts: [{name: a, tags: null}]}")
  "default-sent" (list "{lid: {text: a, shape: round}}" "{lid: {}}")
  "default-changed" (list "{lid: {shape: square}}" "{lid: {}}")
  "default-nulled" (list "{size: 1, lid: {text: a}}" "{size: 1, lid: null}")
  "null-replaced" (list "{free: {a: null}}" "{free: {}}")
  "emptied" (list $full "{size: 2, free: {}, box: {}, tags: {}, set: [], parts: []}")
  "emptied-inside" (list $full "{free: {a: {}, d: []}, box: {inner: {}}, parts: [{name: a, tags: {}}]}")
}}
{{- range $name, $specs := $steps }}
---
apiVersion: parity.example.com/v1
kind: Widget
metadata: {name: {{ $name }}}
spec: {{ index $specs (sub $.Values.step 1) }}
{{- end }}
