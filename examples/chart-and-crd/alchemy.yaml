# A local Helm chart, a CRD and an instance of it.
# No dependsOn is needed: backup follows the resources that make its CRD and its Namespace.
name: chart-and-crd
namespace: storage

resources:
  cache:
    kind: HelmChart
    chart: ./charts/cache
    createNamespace: true
    valuesFiles: [cache-values.yaml]
    values: {replicas: 2}

  crds:
    kind: ManifestSet
    path: ./crds

  backup:
    kind: Manifest
    manifest:
      apiVersion: example.com/v1
      kind: Backup
      metadata: {name: nightly}
      spec:
        service: cache
        keep: 7
