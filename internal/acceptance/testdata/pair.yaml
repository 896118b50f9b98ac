apiVersion: apps/v1
kind: Deployment
metadata:
  name: pair
spec:
  replicas: 2
  selector:
    matchLabels: {app: pair}
  template:
    metadata:
      labels: {app: pair}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
        - name: pair
          image: registry.k8s.io/busybox:lab
          command: [pause]
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: pair
spec:
  minAvailable: 1
  selector:
    matchLabels: {app: pair}
