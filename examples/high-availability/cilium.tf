# Helm only renders the chart. It needs no cluster and no credential, so a plan
# works while no controller answers.
data "helm_template" "cilium" {
  name         = "cilium"
  namespace    = "kube-system"
  repository   = "https://helm.cilium.io"
  chart        = "cilium"
  version      = "1.18.4"
  kube_version = local.kubernetes_version
  include_crds = true

  values = [yamlencode({
    # Each Node's share of the cluster's pod_cidr.
    ipam = { mode = "kubernetes" }

    # Without kube-proxy, no Service leads to the API until Cilium runs.
    kubeProxyReplacement = true
    k8sServiceHost       = local.virtual_ip
    k8sServicePort       = 6443

    # For Hubble, the chart would make new keys in every plan, and Terraform
    # would store them with this data source.
    hubble = { enabled = false }
  })]
}

resource "liveboot_manifests" "cilium" {
  depends_on = [liveboot_controller.all, liveboot_worker.all]

  cluster        = liveboot_cluster.main.spec
  name           = "cilium"
  namespace      = "kube-system"
  manifests      = [data.helm_template.cilium.manifest]
  wait_for_ready = true
  wait_for_nodes = true

  # Pods need it to stop, so it stays while a destroy drains the nodes.
  keep_on_destroy = true
}
