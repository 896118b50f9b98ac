---
# Container machines have their host's cgroups, and Kubernetes refuses version 1 unless told otherwise.
kind: KubeletConfiguration
failCgroupV1: false
---
kind: InitConfiguration
nodeRegistration:
  ignorePreflightErrors: [SystemVerification]
---
kind: JoinConfiguration
nodeRegistration:
  ignorePreflightErrors: [SystemVerification]
