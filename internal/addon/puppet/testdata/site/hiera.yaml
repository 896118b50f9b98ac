version: 5
hierarchy:
  - name: Common
    path: common.yaml
