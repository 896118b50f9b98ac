ephemeral "liveboot_kubeconfig" "admin" {
  cluster    = liveboot_cluster.main.spec
  depends_on = [liveboot_controller.all]

  # It must outlast the apply.
  lifetime = "4h"
}

provider "helm" {
  kubernetes = {
    host                   = ephemeral.liveboot_kubeconfig.admin.host
    cluster_ca_certificate = ephemeral.liveboot_kubeconfig.admin.cluster_ca_certificate
    client_certificate     = ephemeral.liveboot_kubeconfig.admin.client_certificate
    client_key             = ephemeral.liveboot_kubeconfig.admin.client_key
  }
}
