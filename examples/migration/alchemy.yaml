# A migration that gates a release: web is not touched until the Job has succeeded.
# busybox stands in for your application, so that the stack runs on any cluster.
#
#   alchemy apply -f examples/migration --wait
#   alchemy apply -f examples/migration --set version=2 --set 'migration=echo no such table; exit 1'
#   alchemy apply -f examples/migration --set version=2 --wait
name: migration
params:
  image: busybox:1.37
  version: "1"
  migration: echo the schema is now at version $VERSION
resources:
  ns:
    kind: Manifest
    manifest: {apiVersion: v1, kind: Namespace, metadata: {name: migration}}

  migrate:
    kind: Job
    namespace: ${ns.name}
    image: ${params.image}
    command: [sh, -c, "${params.migration}"]
    env:
      VERSION: ${params.version} # a changed spec is a new Job, so each version migrates once
    backoffLimit: 0 # fail at the first error; the next apply tries again
    wait: true

  web:
    kind: Deployment
    namespace: ${ns.name}
    dependsOn: [migrate]
    image: ${params.image}
    command:
      - sh
      - -c
      - |
        echo serving version $VERSION | tee /tmp/index.html
        trap exit TERM
        httpd -f -p $PORT -h /tmp & wait
    env:
      VERSION: ${params.version}
    replicas: 3
    readinessProbe:
      httpGet: {path: /, port: http}
      periodSeconds: 2
