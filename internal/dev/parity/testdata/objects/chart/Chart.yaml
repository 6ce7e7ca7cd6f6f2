apiVersion: v2
name: objects
version: 1.0.0
