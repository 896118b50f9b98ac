apiVersion: v1
kind: PersistentVolume
metadata:
  name: ledger
spec:
  capacity: {storage: 1Gi}
  accessModes: [ReadWriteOnce]
  local: {path: /data/app}
  claimRef: {namespace: default, name: ledger}
  nodeAffinity:
    required:
      nodeSelectorTerms:
        - matchExpressions: [{key: kubernetes.io/hostname, operator: In, values: [w1]}]
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: ledger
spec:
  accessModes: [ReadWriteOnce]
  storageClassName: ""
  volumeName: ledger
  resources: {requests: {storage: 1Gi}}
