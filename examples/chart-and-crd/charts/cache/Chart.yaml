apiVersion: v2
name: cache
description: A Valkey cache
version: 0.1.0
