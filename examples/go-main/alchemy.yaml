# A Go program, from source to running pods, with no Docker:
#
#   alchemy apply --set registry=registry.example.com/you
name: go-main
params:
  registry: localhost:5000
  baseImage: gcr.io/distroless/static-debian13:nonroot
cluster:
  registry: ${params.registry}
resources:
  api:
    kind: Deployment
    main: ./cmd/api
    baseImage: ${params.baseImage}
    readinessProbe:
      httpGet: {path: /, port: http}
