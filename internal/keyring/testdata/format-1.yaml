# liveboot: {"format":1,"done":3,"clean":true,"written":"ZKQ5VW2ETT7YOFHN3LDMB4XCRA"}
apiVersion: apiserver.config.k8s.io/v1
kind: EncryptionConfiguration
resources:
- providers:
  - secretbox:
      keys:
      - name: key2-version3-bbbbbbbb
        secret: AQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQE=
      - name: key1-version0-aaaaaaaa
        secret: AAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA=
  - identity: {}
  resources:
  - secrets
