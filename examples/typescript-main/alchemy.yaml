# A TypeScript program, from source to running pods, with no Docker and no Node:
#
#   alchemy apply --set registry=registry.example.com/you
#
# Packages that it imports from node_modules are bundled with it.
name: typescript-main
params:
  registry: localhost:5000
  baseImage: gcr.io/distroless/nodejs24-debian13:nonroot
cluster:
  registry: ${params.registry}
resources:
  web:
    kind: Deployment
    main: ./src/server.ts
    baseImage: ${params.baseImage}
    readinessProbe:
      httpGet: {path: /, port: http}
