{{- $first := eq (int .Values.step) 1 }}
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  selector: {matchLabels: {app: web}}
  strategy: {type: RollingUpdate}
  template:
    metadata:
      labels: {app: web}
      annotations: {restart: "{{ randAlpha 8 }}"}
    spec:
      nodeSelector:
      containers:
        - name: web
          image: web:{{ .Values.step }}
          ports: [{name: http, containerPort: {{ ternary 80 8080 $first }}}]
          env:
            - {name: KEPT, value: a}
            - {name: {{ ternary "OLD" "NEW" $first }}, value: b}
---
apiVersion: v1
kind: Service
metadata: {name: web}
spec:
  type: NodePort
  selector: {app: web}
  ports: [{name: http, port: {{ ternary 80 8080 $first }}, targetPort: http}]
---
apiVersion: v1
kind: Service
metadata: {name: odd}
spec:
  clusterIP: ""
  noSuchField: true
  ports: [{port: 1, nodePort: null, noSuchField: {a: b}}]
---
apiVersion: v1
kind: Secret
metadata: {name: login}
stringData: {password: "{{ randAlpha 16 }}"}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: kept
  annotations: {helm.sh/resource-policy: keep}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: only-in-{{ .Values.step }}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: parity-aggregate}
aggregationRule:
  clusterRoleSelectors: [{matchLabels: {step: "{{ .Values.step }}"}}]
rules: []
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: data}
spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
