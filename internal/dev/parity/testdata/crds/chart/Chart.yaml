apiVersion: v2
name: crds
version: 1.0.0
dependencies: [{name: later, version: 1.0.0, condition: later.enabled}]
