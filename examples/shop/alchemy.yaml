# A web shop: a front end, its API, a worker and a nightly job.
# The same stack in CUE is in ../shop-cue.
name: shop

params:
  tag: "6.9.2"
  replicas: 2

stages:
  prod:
    params: {replicas: 5}
    resources:
      web: {serviceType: LoadBalancer}
  pr-*:
    params: {replicas: 1}
    resources:
      ns:
        manifest:
          metadata:
            name: shop-${stack.stage}
      report: {enabled: false}

resources:
  ns:
    kind: Manifest
    manifest:
      apiVersion: v1
      kind: Namespace
      metadata: {name: shop}

  settings:
    kind: Manifest
    manifest:
      apiVersion: v1
      kind: ConfigMap
      metadata:
        name: settings
        namespace: ${ns.name}
      data: {currency: EUR}

  api:
    kind: Deployment
    namespace: ${ns.name}
    image: ghcr.io/stefanprodan/podinfo:${params.tag}
    port: 9898
    env:
      CURRENCY:
        valueFrom:
          configMapKeyRef: {name: "${settings.name}", key: currency}
    resources:
      requests: {cpu: 50m, memory: 32Mi}
    readinessProbe:
      httpGet: {path: /readyz, port: http}
    podTemplate:
      metadata:
        annotations:
          checksum/settings: ${settings.digest} # rolls the pods when the settings change

  web:
    kind: Deployment
    namespace: ${ns.name}
    image: ghcr.io/stefanprodan/podinfo:${params.tag}
    replicas: ${params.replicas}
    port: 9898
    env:
      PODINFO_BACKEND_URL: ${api.internalUrl}/echo
    readinessProbe:
      httpGet: {path: /readyz, port: http}

  worker:
    kind: Deployment
    namespace: ${ns.name}
    image: busybox:1.37
    port: false
    command: [sh, -c, 'while sleep 60; do wget -qO- "$API/healthz"; done']
    env:
      API: ${api.internalUrl}

  report:
    kind: Job
    namespace: ${ns.name}
    schedule: "0 3 * * *"
    image: busybox:1.37
    command: [wget, -qO-, "${api.internalUrl}/api/info"]
