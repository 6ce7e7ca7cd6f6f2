apiVersion: apps/v1
kind: Deployment
metadata: {name: web, labels: {app: web}, annotations: {Example.com/Note: any text}}
spec:
  replicas: 2
  selector: {matchLabels: {app: web}}
  strategy: {rollingUpdate: {maxSurge: 1, maxUnavailable: 0}}
  template:
    metadata: {labels: {app: web}}
    spec:
      nodeSelector: {disk: ssd}
      volumes: [{name: scratch, emptyDir: {}}]
      containers:
        - name: web
          image: web:1
          env: [{name: A, value: "1"}]
          ports: [{name: http, containerPort: 80}]
          resources: {requests: {cpu: 0.5}, limits: {cpu: "1", memory: 1Gi}}
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: agent}
spec:
  selector: {matchExpressions: [{key: app, operator: In, values: [agent]}]}
  updateStrategy: {type: RollingUpdate, rollingUpdate: {maxUnavailable: 1}}
  template:
    metadata: {labels: {app: agent}}
    spec: {containers: [{name: agent, image: agent}]}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: db}
spec:
  selector: {matchLabels: {app: db}}
  template:
    metadata: {labels: {app: db}}
    spec: {containers: [{name: db, image: db}]}
---
apiVersion: batch/v1
kind: CronJob
metadata: {name: nightly}
spec:
  schedule: "*/5 1-3 ? JAN mon"
  jobTemplate:
    spec:
      template:
        metadata: {labels: {app: nightly}}
        spec: {restartPolicy: Never, containers: [{name: run, image: run}]}
---
apiVersion: batch/v1
kind: Job
metadata: {name: once}
spec: {template: {spec: {restartPolicy: OnFailure, containers: [{name: run, image: run}]}}}
---
apiVersion: v1
kind: Service
metadata: {name: web}
spec:
  selector: {app: web}
  ports: [{name: http, port: 80, targetPort: http}]
---
apiVersion: v1
kind: Secret
metadata: {name: keys, creationTimestamp: null}
data: {a.txt: aGk=}
stringData: {b: plain}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: "System:Reader", namespace: Ignored}
rules: [{apiGroups: [""], resources: [pods], verbs: [get]}]
---
apiVersion: example.com/v1
kind: Widget
metadata: {name: one}
status: {note: dropped}
spec:
  size: 3
  ratio: 1
  host: a.b
  since: "2020-01-02T03:04:05Z"
  odd: x
  maybe: null
  port: http
  tags: [a]
  limits: {a: 1}
  bare: {}
  names: [a, b]
  hosts: {a: x, a.b: z}
  store: {type: remote, bucket: b}
  free: {typed: true, other: [1], inner: {a: b}}
  embedded: {apiVersion: v1, kind: Thing, metadata: {name: x}, data: text}
  source: {url: x}
