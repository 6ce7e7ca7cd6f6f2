maxMemory: 128mb
