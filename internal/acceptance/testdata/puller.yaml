apiVersion: v1
kind: Pod
metadata:
  name: puller-NODE
spec:
  nodeName: NODE
  hostNetwork: true
  restartPolicy: Never
  containers:
    - name: direct
      image: registry.rack.test/busybox:lab
      imagePullPolicy: Always
      command: [sh, -c, exit]
    - name: mirrored
      image: mirrored.test/busybox:lab
      imagePullPolicy: Always
      command: [sh, -c, exit]
