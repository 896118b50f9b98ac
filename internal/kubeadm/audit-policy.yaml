# Who did what, and when. No rule records the body of a request or an answer.
apiVersion: audit.k8s.io/v1
kind: Policy
omitStages: [RequestReceived]
rules:
  # Anything that touches a credential is recorded, whoever asks.
  - level: Metadata
    resources:
      - group: ""
        resources: [secrets, serviceaccounts/token]
  # The rest of the cluster's own traffic would push all else out of the log within hours.
  - level: None
    nonResourceURLs: [/healthz*, /livez*, /readyz*, /version, /metrics, /api, /api/*, /apis, /apis/*, /openapi/*]
  - level: None
    userGroups: [system:nodes, system:serviceaccounts]
    resources: &routine
      - group: ""
        resources: [events, nodes/status, pods/status]
      - group: events.k8s.io
      - group: coordination.k8s.io
      - group: authentication.k8s.io
        resources: [tokenreviews]
      - group: authorization.k8s.io
        resources: [subjectaccessreviews]
  - level: None
    users: &components [system:apiserver, system:kube-controller-manager, system:kube-scheduler]
    resources: *routine
  # A session in a container begins with a get.
  - level: Metadata
    resources:
      - group: ""
        resources: [pods/exec, pods/attach, pods/portforward, pods/proxy, nodes/proxy, services/proxy]
  - level: None
    userGroups: [system:nodes, system:serviceaccounts]
    verbs: [get, list, watch]
  - level: None
    users: *components
    verbs: [get, list, watch]
  - level: Metadata
