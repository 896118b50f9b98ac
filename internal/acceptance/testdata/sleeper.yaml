apiVersion: v1
kind: Pod
metadata:
  name: NAME
  labels: {edition: EDITION}
spec:
  terminationGracePeriodSeconds: 0
  containers:
    - name: sleeper
      image: registry.k8s.io/busybox:lab
      command: [pause]
