image: valkey/valkey:8.1
replicas: 1
maxMemory: 64mb
