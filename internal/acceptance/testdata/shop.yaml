apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
spec:
  replicas: 1
  selector:
    matchLabels: {app: web}
  template:
    metadata:
      labels: {app: web}
    spec:
      terminationGracePeriodSeconds: 0
      containers:
        - name: web
          image: registry.k8s.io/busybox:lab
          command: [pause]
          envFrom:
            - secretRef: {name: login}
---
apiVersion: v1
kind: Namespace
metadata:
  name: shop
