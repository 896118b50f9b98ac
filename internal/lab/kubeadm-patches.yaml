# The table's size belongs to the host's kernel.
kind: KubeProxyConfiguration
conntrack:
  maxPerCore: 0
---
# So does swap.
kind: KubeletConfiguration
failSwapOn: false
