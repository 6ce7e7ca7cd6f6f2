# A workload that takes its host from an operator's custom resource, and its password from that operator's Secret.
# Run the operator beside the apply: go run ./examples/operator/controller
name: shop
namespace: shop

# An autoscaler or a person may scale the workload.
ignore:
  - {target: {kind: Deployment}, fields: [spec.replicas]}

resources:
  ns:
    kind: Manifest
    manifest: {apiVersion: v1, kind: Namespace, metadata: {name: shop}}

  crd:
    kind: ManifestSet
    path: crd.yaml

  db:
    kind: Manifest
    manifest:
      apiVersion: example.com/v1
      kind: Database
      metadata: {name: shop}
      spec: {size: small}
    health: [{ready: status.phase == "Healthy", failed: status.phase == "Failed"}]
    outputs: {host: status.endpoint}

  login:
    kind: Existing
    object: {apiVersion: v1, kind: Secret, name: shop-app}
    outputs: {password: data.password}
    dependsOn: [db]

  web:
    kind: Deployment
    image: ghcr.io/stefanprodan/podinfo:6.9.1
    port: 9898
    env:
      DB_HOST: ${db.host}
      DB_PASSWORD: ${login.password}
