variable "database_password" {
  type      = string
  ephemeral = true
}

resource "liveboot_manifests" "shop" {
  depends_on = [liveboot_controller.all]

  cluster   = liveboot_cluster.main.spec
  name      = "shop"
  namespace = "shop"

  manifests = concat(
    [yamlencode({ apiVersion = "v1", kind = "Namespace", metadata = { name = "shop" } })],
    [for name in fileset(path.module, "shop/*.yaml") : file("${path.module}/${name}")],
  )
  wait_for_ready = true

  # Raise the version to send a new password.
  secret_manifests_wo_version = 1
  secret_manifests_wo = [yamlencode({
    apiVersion = "v1"
    kind       = "Secret"
    metadata   = { name = "database" }
    stringData = { password = var.database_password }
  })]
}
