variable "password" {
  type      = string
  ephemeral = true
}

resource "liveboot_manifests" "network" {
  depends_on = [liveboot_controller.all, liveboot_worker.all]

  cluster         = liveboot_cluster.main.spec
  name            = "network"
  manifests       = [file("pod-network.yaml")]
  wait_for_ready  = true
  wait_for_nodes  = true
  keep_on_destroy = true
  timeouts        = { create = "3m" }
}

resource "liveboot_manifests" "shop" {
  depends_on = [liveboot_manifests.network]

  cluster        = liveboot_cluster.main.spec
  name           = "shop"
  namespace      = "shop"
  manifests      = [for name in fileset(".", "shop*.yaml") : file(name)]
  wait_for_ready = true
  timeouts       = { create = "3m", update = "2m" }

  secret_manifests_wo_version = 1
  secret_manifests_wo = [
    yamlencode({ apiVersion = "v1", kind = "Secret", metadata = { name = "login" }, stringData = { password = var.password } }),
  ]
}
