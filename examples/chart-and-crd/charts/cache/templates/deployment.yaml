apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ .Release.Name }}
spec:
  replicas: {{ .Values.replicas }}
  selector:
    matchLabels:
      app.kubernetes.io/name: {{ .Release.Name }}
  template:
    metadata:
      labels:
        app.kubernetes.io/name: {{ .Release.Name }}
    spec:
      containers:
        - name: valkey
          image: {{ .Values.image | quote }}
          args: [--maxmemory, {{ .Values.maxMemory | quote }}]
          ports:
            - {name: valkey, containerPort: 6379}
